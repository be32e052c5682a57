import pytest

from context_harness.base.workspace import Workspace
from context_harness.collect.project import find_dependency


def test_a_rename_lists_every_file_that_uses_the_name_in_any_style(shop):
    shop.commit({f"src/shop{n}.py": "import cart\ncart.apply_discount(1, 2)\n" for n in range(40)})
    shop.commit({"web/cart.js": "applyDiscount(total)\n", "src/other.py": "apply_discount_twice = 1\n"})

    bundle = shop.orchestrate("rename apply_discount to take_off")["bundle"]

    assert "`apply_discount` is in 43 files:" in bundle
    assert [n for n in range(40) if f"src/shop{n}.py:2\n" not in bundle] == []
    assert "web/cart.js:1\n" in bundle
    assert "src/other.py" not in bundle.partition("## Code")[0]


def test_users_that_do_not_fit_are_counted(shop):
    shop.commit({f"src/part{n}/view.py": "cart_total([])\n" for n in range(99)})

    bundle = shop.orchestrate("who calls cart_total?", "--budget", 2000)["bundle"]

    listing = bundle.partition("`cart_total` is in 100 files:\n```\n")[2].partition("\n```")[0].split("\n")
    assert listing[-1] == f"[… {100 - len(listing[:-1])} more files]"


def test_a_plain_word_can_be_renamed(shop):
    shop.commit({"Owner.java": "String getCoupon() {}\n", "notes.py": "couponing = 1\n"})

    bundle = shop.orchestrate("rename the coupon field to voucher")["bundle"]

    assert "`coupon` is in 2 files:\n```\nOwner.java:1\nsrc/cart.py:4,5,6\n" in bundle


@pytest.mark.parametrize("question", ["what does this project do?", "how do I run this app locally"])
def test_a_question_about_the_project_gets_the_readme_the_manifest_and_a_map(shop, question):
    shop.commit({"package.json": {"name": "shop"}, "src/project.py": "def run_app():\n    'the project, locally'\n"})

    result = shop.orchestrate(question)

    assert {snippet["path"] for snippet in result["snippets"]} == {"README.md", "package.json"}
    assert "src/  3 files .py" in result["bundle"]
    assert result["warnings"] == []


def test_a_dependency_gets_its_manifest_line_and_its_users(shop):
    manifest = {"dependencies": {"react": "^18.0.0", "@tanstack/react-query": "^5.1.0"}}
    users = {"web/a.ts": 'import { useQuery } from "@tanstack/react-query"\n', "web/b.ts": 'import "react"\n'}
    shop.commit({"web/package.json": manifest} | users)

    bundle = shop.orchestrate("upgrade react query")["bundle"]

    assert "### web/package.json:" in bundle
    assert '"@tanstack/react-query": "^5.1.0"' in bundle
    assert "`react-query` is in 1 file:\n```\nweb/a.ts:1\n" in bundle


@pytest.mark.parametrize(
    ("manifest", "line"),
    [
        ("requirements.txt", "Lumen==2.3"),
        ("requirements.txt", "\ufefflumen\r"),
        ("pyproject.toml", 'dependencies = ["click>=8", "lumen[all]>=0.1"]'),
        ("Cargo.toml", 'lumen = { version = "1", features = [] }'),
        ("go.mod", "\tgithub.com/acme/lumen/v4 v4.1.0"),
        ("pom.xml", "  <artifactId>lumen</artifactId>"),
        ("build.gradle", "  implementation 'com.acme:lumen:1.2'"),
        ("Gemfile", 'gem "lumen"'),
        ("mix.exs", '      {:lumen, "~> 1.7"},'),
        ("Shop.csproj", '<PackageReference Include="Lumen" Version="13.0.1" />'),
        ("pubspec.yaml", "  lumen: ^1.2.0"),
        ("Package.swift", '.package(url: "https://example.com/acme/Lumen.git", from: "1.0.0"),'),
    ],
)
def test_each_kind_of_manifest_declares_a_dependency(project, manifest, line):
    project.write({manifest: f"{line}\n# lumen is nice\n"})

    assert find_dependency(Workspace(project.root), [manifest], ["bump", "lumen"]) == ("lumen", {manifest: [1]})


def test_a_feature_is_shown_the_most_similar_commit_and_where_it_stands_today(shop):
    registry = "PROVIDERS = [\n    Email(),\n{}]\n"
    shop.commit({"src/registry.py": registry.format("")}, "List the providers")
    slack = {"src/slack.py": "class Slack:\n    pass\n", "src/registry.py": registry.format("    Slack(retries=3),\n")}
    shop.commit(slack, "Add a notification provider for Slack")
    shop.commit({"src/registry.py": "import slack\n\n" + slack["src/registry.py"]}, "Tidy up")

    bundle = shop.orchestrate("add a notification provider for Zulip")["bundle"]

    assert " Add a notification provider for Slack\n  src/registry.py:5\n  src/slack.py (new)\n" in bundle
    assert "Slack(retries=3)" in bundle
