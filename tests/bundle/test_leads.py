import re

import pytest

from context_harness.base.workspace import Workspace
from context_harness.collect.project import find_dependency


def test_a_rename_lists_every_file_that_uses_the_name_in_any_style(shop):
    shop.commit({f"src/shop{n}.py": "import cart\ncart.apply_discount(1, 2)\n" for n in range(40)})
    shop.commit({"web/cart.js": "applyDiscount(total)\n", "src/other.py": "apply_discount_twice = 1\n"})

    bundle = shop.orchestrate("rename apply_discount to take_off")["bundle"]

    assert "`apply_discount` is in 43 files." in bundle
    assert [n for n in range(40) if f"src/shop{n}.py (2 lines): `apply_discount` at 2\n" not in bundle] == []
    assert "web/cart.js (1 line): `apply_discount` at 1\n" in bundle
    assert re.findall("### (.*)", bundle) == ["src/cart.py:4-7"]
    assert "src/other.py (1 line): the longer name `apply_discount_twice` at 1\n" in bundle


def test_users_that_do_not_fit_are_counted(shop):
    shop.commit({f"src/part{n}/view.py": "cart_total([])\n" for n in range(99)})

    bundle = shop.orchestrate("who calls cart_total?", "--budget", 2000)["bundle"]

    listing = bundle.partition("`cart_total` is in 100 files.\n")[2].partition("\n```")[0].split("\n")
    assert listing[-1] == f"[… {100 - len(listing[:-1])} more files]"


def test_a_plain_word_can_be_renamed(shop):
    shop.commit({"Owner.java": "String getCoupon() {}\n", "notes.py": "couponing = 1\n"})

    bundle = shop.orchestrate("rename the coupon field to voucher")["bundle"]

    assert "Owner.java (1 line): `coupon` at 1\n" in bundle
    assert "src/cart.py (11 lines): `coupon` at 4, 5, 6\n" in bundle


@pytest.mark.parametrize("question", ["what does this project do?", "how do I run this app locally"])
def test_a_question_about_the_project_gets_the_readme_the_manifest_and_a_map(shop, question):
    shop.commit({"package.json": {"name": "shop"}, "src/project.py": "def run_app():\n    'the project, locally'\n"})

    result = shop.orchestrate(question)

    assert {snippet["path"] for snippet in result["snippets"]} == {"README.md", "package.json"}
    assert "src/  cart.py, mailer.py, project.py" in result["bundle"]
    assert result["warnings"] == []


def test_a_dependency_gets_its_manifest_line_and_its_users(shop):
    manifest = {"dependencies": {"react": "^18.0.0", "@tanstack/react-query": "^5.1.0"}}
    users = {"web/a.ts": 'import { useQuery } from "@tanstack/react-query"\n', "web/b.ts": 'import "react"\n'}
    shop.commit({"web/package.json": manifest} | users)

    bundle = shop.orchestrate("upgrade react query")["bundle"]

    assert "### web/package.json:" in bundle
    assert '"@tanstack/react-query": "^5.1.0"' in bundle
    assert "`react-query` is imported in 1 file." in bundle
    assert "web/a.ts (1 line): `react-query` at 1\n" in bundle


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

    assert find_dependency(Workspace(project.root), [manifest], ["bump", "lumen"])[:2] == ("lumen", {manifest: [1]})


def test_a_feature_is_shown_the_most_similar_commit_and_its_files(shop):
    registry = "PROVIDERS = [\n    Email(),\n{}]\n"
    shop.commit({"src/registry.py": registry.format("")}, "List the providers")
    slack = {"src/slack.py": "class Slack:\n    pass\n", "src/registry.py": registry.format("    Slack(retries=3),\n")}
    shop.commit(slack, "Add a notification provider for Slack")
    shop.commit({"src/registry.py": "import slack\n\n" + slack["src/registry.py"]}, "Tidy up")

    bundle = shop.orchestrate("add a notification provider for Zulip")["bundle"]

    commit = re.search(r"A similar past commit: (\w+) Add a notification provider for Slack\n", bundle)[1]
    assert re.search(rf"\nsrc/registry.py \(6 lines\): .*changed by {commit}\n", bundle)
    assert re.search(rf"\nsrc/slack.py \(2 lines\): .*changed by {commit}\n", bundle)


def test_a_rename_finds_accessors_and_names_the_longer_names(shop):
    finder = "Owner findByLastNameLike(String text);\n"
    shop.commit({"Person.java": "String lastName;\n", "Page.java": "p.getLastName();\n", "Owners.java": finder})
    shop.commit({"web/types.gen.ts": "last_name: string\n"})

    bundle = shop.orchestrate("rename lastName to surname")["bundle"]

    assert "`lastName` is in 2 files, besides 1 generated or vendored." in bundle
    assert "Page.java (1 line): `lastName` at 1\n" in bundle
    assert "Owners.java (1 line): the longer name `findByLastNameLike` at 1\n" in bundle


def test_a_longer_name_that_is_a_secret_is_not_listed(shop):
    shop.commit({"src/keys.py": 'PASSWORD = "cart_total_x9Fq2LmZ81"\n'})

    assert "x9Fq2LmZ81" not in shop.orchestrate("rename cart_total to total")["bundle"]


def test_a_rename_does_not_hide_the_rest_of_the_task(shop):
    shop.commit({"src/view.py": "cart_total([])\n"})

    bundle = shop.orchestrate("rename cart_total to total, and notify newsletter readers only once")["bundle"]

    assert "`cart_total` is in 2 files" in bundle
    assert "reader.notify()" in bundle


def test_a_dependency_gets_every_line_that_declares_it(shop):
    manifest = {"dependencies": {f"@lumen/part{n}": "^2.0.0" for n in range(20)}}
    shop.commit({"package.json": manifest, "web/a.ts": 'import "./lumen"\n', "web/b.ts": 'import "@lumen/part1"\n'})

    bundle = shop.orchestrate("bump lumen to v3")["bundle"]

    assert [n for n in range(20) if f'"@lumen/part{n}"' not in bundle] == []
    assert "`lumen` is imported in 1 file." in bundle
    assert "web/b.ts (1 line): `lumen` at 1\n" in bundle


def test_a_dependency_without_imports_says_so_and_gets_its_version(shop):
    pom = "<lumen.version>2.1</lumen.version>\n" + "<!-- a comment -->\n" * 90 + "<artifactId>lumen</artifactId>\n"
    shop.commit({"pom.xml": pom, "layout.html": '<script src="/lumen/all.js"></script>\n'})

    bundle = shop.orchestrate("upgrade lumen")["bundle"]

    assert "No import of `lumen` was found." in bundle
    assert "layout.html (1 line): `lumen` at 1\n" in bundle
    assert "<lumen.version>2.1" in bundle


def test_a_python_package_is_found_under_the_name_of_its_module(shop):
    shop.commit({"requirements.txt": "pyjwt==2.3\n", "src/tokens.py": "import jwt\n"})

    assert "src/tokens.py (1 line): `jwt` at 1\n" in shop.orchestrate("upgrade pyjwt")["bundle"]


def test_a_quoted_text_brings_its_line_though_other_code_has_more_of_its_words(shop):
    helper = "def check_email_password{0}(email, password):\n    return message(incorrect(password), email)\n\n\n"
    shop.commit({f"src/email_password{n}.py": "".join(map(helper.format, range(30))) for n in range(12)})
    shop.commit({"src/door.py": "def enter():\n    raise Refused('Incorrect email or password')\n"})

    bundle = shop.orchestrate('reword the "Incorrect email or password" message', "--budget", 2000)["bundle"]

    assert "raise Refused(" in bundle


def test_how_to_run_it_gets_the_sections_that_say_so(shop):
    readme = "# Shop\n\nA shop.\n\n## Sponsors\n\nAcme pays.\n\n## Tour\n\n" + "It sells things.\n\n" * 400
    guide = "## Style\n\nUse tabs.\n\n## Local setup\n\n```\nmake db\n\n# then\nmake serve\n```\n"
    shop.commit({"README.md": readme, "development.md": guide})

    bundle = shop.orchestrate("how do I run this locally?")["bundle"]

    assert "A shop." in bundle
    assert "make db\n\n# then\nmake serve" in bundle
    assert "Acme" not in bundle
    assert "Use tabs" not in bundle


@pytest.mark.parametrize(
    "task", ["how does the app's installer work?", "explain this project\nabove all the installer"]
)
def test_a_question_about_one_part_is_searched_for(shop, task):
    shop.commit({"src/installer.py": "def run_installer():\n    pass\n"})

    assert "src/installer.py" in shop.orchestrate(task)["bundle"]


@pytest.mark.parametrize("task", ["clean this up", "make it faster", "looks good?"])
def test_a_vague_task_gets_the_work_in_hand_and_a_warning(shop, task):
    shop.commit({"src/misc.py": "def clean_up():\n    'Make it look good, and fast.'\n"})
    shop.write({"src/mailer.py": "def send_newsletter(readers):\n    return readers\n"})

    bundle = shop.orchestrate(task)["bundle"]

    assert "The task names nothing to search for" in bundle
    assert "+    return readers" in bundle
    assert "harness-cli orchestrate" in bundle
    assert "src/  cart.py, " in bundle
    assert "def clean_up" not in bundle
