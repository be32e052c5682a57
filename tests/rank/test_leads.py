"""What leads from a task to a file, other than their shared words."""

import json

import pytest

FILLER = {f"src/part_{n}.js": f"export const part{n} = (cart, item) => cart.add(item);\n" for n in range(6)}
LOCALES = {
    "json": ("locales/{}.json", '{{\n  "basket": {{\n    "nothing_yet": "{}"\n  }}\n}}\n', "t('basket.nothing_yet')"),
    "rails": ("config/locales/{}.yml", "xx:\n  basket:\n    nothing_yet: {}\n", "t('basket.nothing_yet')"),
    "laravel": ("lang/{}/shop.php", "<?php\nreturn [\n    'nothing_yet' => '{}',\n];\n", "__('shop.nothing_yet')"),
    "android": ("res/values-{}/strings.xml", '<string name="nothing_yet">{}</string>\n', "R.string.nothing_yet"),
    "gettext": ("locale/{}/shop.po", 'msgid "Nothing yet"\nmsgstr "{}"\n', "_('Nothing yet')"),
    "java": ("i18n/messages_{}.properties", "basket.nothingYet={}\n", "text('basket.nothingYet')"),
}


@pytest.mark.parametrize("form", LOCALES)
def test_text_on_the_screen_leads_by_its_key_to_the_code(project, form):
    path, entry, call = LOCALES[form]
    project.commit({"src/zeta.js": f"render({call});\n"})
    project.commit(FILLER | {path.format("en"): entry.format("Your cart has no items")})

    assert project.orchestrate('"Your cart has no items" shows for a moment')["files"][0] == "src/zeta.js"


@pytest.mark.parametrize("task", ["why do I see 'Der Einkaufskorb enthält nichts'?", "「買い物かごは空です」 flickers"])
def test_so_does_text_in_one_of_many_translations(project, task):
    texts = dict.fromkeys(["en", "fr", "it", "nl", "pl", "pt", "ro", "ru", "sv", "tr", "uk", "vi"], "Lorem ipsum")
    texts |= {"de": "Der Einkaufskorb enthält nichts", "ja": "買い物かごは空です"}
    locales = {f"locales/{code}.json": json.dumps({"nothing_yet": text}, indent=2) for code, text in texts.items()}
    project.commit({"src/zeta.js": "render(t('nothing_yet'));\n"})
    project.commit(FILLER | locales)

    assert project.orchestrate(task)["files"][0] == "src/zeta.js"


def test_generated_clients_translations_and_old_migrations_rank_below_code(project):
    text = "// reset the password of a user by email\nresetPassword(user, email);\n"
    others = ["src/client/sdk.gen.ts", "src/locales/de.ts", "db/migrate/20200101_reset_password.rb"]
    project.commit(dict.fromkeys(others, text) | {"src/zeta.ts": "function forgot(user) { reset(user.password) }\n"})

    assert project.orchestrate("reset the password by email")["files"][0] == "src/zeta.ts"


@pytest.mark.parametrize("task", ["fix the failing test", "test_duty is failing"])
def test_a_failing_test_brings_the_code_that_it_calls(project, task):
    test = "from depot.zeta import gross_price\n\n\ndef test_duty():\n    assert gross_price(100) == 109\n"
    project.commit({"depot/zeta.py": "def gross_price(net):\n    return net * 1.08\n", "tests/test_shop.py": test})
    project.commit(FILLER)
    project.write({"run.log": "E       assert 108 == 109\n\ntests/test_shop.py:5: AssertionError\n"})
    options = ["--log", "run.log"] if task.startswith("fix") else []

    result = project.orchestrate(task, *options)

    assert set(result["files"][:2]) == {"depot/zeta.py", "tests/test_shop.py"}
    assert "return net * 1.08" in result["bundle"]
    assert "== 109" in result["bundle"]


@pytest.mark.parametrize(
    ("task", "path"),
    [
        ("cache the cart build in CI", ".github/workflows/main.yml"),
        ("add redis to docker compose for the cart", "compose.yml"),
        ("make the docker image of the cart smaller", "Dockerfile"),
        ("add an npm script to seed the cart", "package.json"),
    ],
)
def test_a_task_about_how_the_project_is_built_gets_that_file(project, task, path):
    names = [".github/workflows/main.yml", "compose.yml", "Dockerfile", "package.json"]
    project.commit(FILLER | dict.fromkeys(names, "# settings\n"))

    assert project.orchestrate(task)["files"][0] == path


def test_the_words_that_state_a_request_are_not_its_subject(project):
    pets = "class Pets {\n  void addPet() { add(); }\n  void addNewField() { add(); }\n}\n"
    project.commit({"src/Pets.java": pets, "src/Zeta.java": "class Zeta {\n  Person owner;\n}\n"})

    assert project.orchestrate("please add a new email to owner")["files"][0] == "src/Zeta.java"


def test_a_similar_commit_leads_to_its_files_even_after_a_move(project):
    project.commit(FILLER | {"old/registry.js": "list = [];\n"}, "Start")
    project.commit({"old/registry.js": "list = [1];\n"}, "Add a provider for Slack")
    project.git("mv", "old", "lib")
    project.commit(dict.fromkeys(FILLER, "x = 1;\n"), "Tidy")

    assert project.orchestrate("add a provider for Zulip")["files"][0] == "lib/registry.js"


def test_a_file_that_changes_with_the_best_match_comes_next(project):
    project.commit({"src/voucher.js": "voucher(0);\n", "src/zeta.js": "x = 0;\n"} | FILLER)
    for number in (1, 2):
        project.commit({"src/voucher.js": f"voucher({number});\n", "src/zeta.js": f"x = {number};\n"})
    project.commit(dict.fromkeys(FILLER, "x = 1;\n"))

    assert project.orchestrate("let a voucher expire")["files"][:2] == ["src/voucher.js", "src/zeta.js"]


@pytest.mark.parametrize(
    ("task", "is_weak"), [("the coupon discount is too low", False), ("shard kafka readers across brokers", True)]
)
def test_a_task_that_shares_little_with_the_project_is_called_weak(shop, task, is_weak):
    assert bool(shop.orchestrate(task)["warnings"]) == is_weak
