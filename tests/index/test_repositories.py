import json
import os
import subprocess

import pytest

TASK = "the coupon discount is applied twice"
LINE = "return total - total * rate"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, FIFOs or limits")


def test_without_git_ignore_files_still_count(folder, files):
    folder.write(files | {".gitignore": "out/\n", "out/cart.py": files["src/cart.py"], "node_modules/a.js": "coupon"})

    assert [path for path in folder.orchestrate(TASK)["files"] if path.endswith(("cart.py", "a.js"))] == [
        "src/cart.py",
        "tests/test_cart.py",
    ]


def test_an_empty_repository_and_one_without_commits(project, files):
    assert project.orchestrate(TASK)["files"] == []
    project.write(files)

    assert LINE in project.orchestrate(TASK)["bundle"]


def test_a_shallow_clone_a_worktree_and_a_detached_head(shop):
    shop.commit({"más notas.txt": "x"})
    shop.git("clone", "-q", "--no-local", "--depth=1", ".", "../shallow clone")
    shop.git("worktree", "add", "-q", "--detach", "../árbol")

    for folder in ("../shallow clone", "../árbol"):
        assert LINE in shop.orchestrate(TASK, cwd=folder)["bundle"]
        assert (shop.root / folder / ".context-harness/session.json").exists()


def test_a_merge_in_progress(shop):
    shop.git("switch", "-qc", "other")
    shop.commit({"src/cart.py": "def apply_discount():\n    return 1\n"})
    shop.git("switch", "-q", "main")
    shop.commit({"src/cart.py": "def apply_discount():\n    return 2\n"})
    subprocess.run(["git", "merge", "other"], cwd=shop.root, env=shop.env, capture_output=True)

    assert "<<<<<<< HEAD" in shop.orchestrate(TASK)["bundle"]


def test_a_submodule_is_searched_and_followed_as_it_changes(shop):
    shop.git("clone", "-q", ".", "../library")
    shop.add_submodule(shop.root / "../library", "lib")
    shop.commit()
    shop.orchestrate(TASK)
    shop.write({"lib/src/mailer.py": "def rotate_turbine():\n    pass\n"})

    assert shop.orchestrate("rotate the turbine")["files"][0] == "lib/src/mailer.py"
    shop.write({"lib/src/new.py": "def fold_sails():\n    pass\n"})
    assert shop.orchestrate("fold the sails")["files"][0] == "lib/src/new.py"


@pytest.mark.parametrize("name", ["料金\u3000計算.py", "می\u200cشود.py", "tax\u00a0due.py"])
def test_a_name_with_a_wide_space_or_a_joiner_is_searched_and_can_be_named(shop, name):
    shop.commit({name: "def fold_sails():\n    pass\n"})

    assert shop.orchestrate("fold the sails")["files"][0] == name
    assert shop.orchestrate(f"the coupon in {name}")["files"][0] == name


@pytest.mark.parametrize("rules", [".git/info/exclude", "../../.config/git/ignore"])
def test_what_git_ignores_for_this_user_stays_out_when_git_fails(shop, rules):
    shop.write({rules: "mine.py\r\n", "mine.py": "coupon_discount = 'private words'\n", ".git/index": "junk"})

    bundle = shop.orchestrate(TASK)["bundle"]

    assert LINE in bundle
    assert "private words" not in bundle


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebook_is_read_as_cells_without_outputs(project, indent):
    output = {"output_type": "stream", "text": ["coupon printed\n"] * 100_000}
    source = ["def apply_discount(total):\n", '    return total["net"]']
    text = json.dumps({"cells": [{"cell_type": "code", "outputs": [output], "source": source}]}, indent=indent)
    project.commit({"study.ipynb": text})

    result = project.orchestrate(TASK)

    assert "# %% cell 1 [code]\n" + "".join(source) in result["bundle"]
    assert "printed" not in result["bundle"]
    assert "net" in text.split("\n")[result["snippets"][0]["end"] - 1 if indent else 0]


def test_one_long_line_does_not_make_a_file_minified(project, files):
    project.commit({"cart.py": f"LOGO = [{'12, ' * 5000}]\n\n\n{files['src/cart.py']}"})

    assert LINE in project.orchestrate(TASK)["bundle"]


def test_a_path_with_spaces_and_accents_can_be_named(shop):
    shop.commit({"mis páginas/año nuevo.py": "x = 1\n"})

    assert "### mis páginas/año nuevo.py:1" in shop.orchestrate("revisa mis páginas/año nuevo.py")["bundle"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_source_as_windows_saves_it_gives_the_same_quote(project, encoding):
    text = "# Descuento del cupón “año”\ndef apply_discount(total):\n    return total\n"
    project.commit({"cart.py": text.replace("\n", "\r\n").encode(encoding)})

    assert f"### cart.py:1-3\n```py\n{text}```" in project.orchestrate(TASK)["bundle"]


@pytest.mark.parametrize("last", ["\r", "\n"])
def test_a_source_with_cr_line_ends_gives_the_same_quote(project, last):
    text = "# Coupons\ndef apply_discount(total):\n    return total"
    project.commit({"cart.py": "x = 1\ry = 2\r"})
    project.write({"cart.py": text.replace("\n", "\r") + last})

    bundle = project.orchestrate(f"review {TASK}")["bundle"]

    assert f"### cart.py:1-3\n```py\n{text}\n```" in bundle
    assert "\r" not in bundle


def test_a_stray_cr_moves_no_line(project):
    project.commit({"cart.py": "# Coupons\r and more\ndef apply_discount(total):\n    return total\n"})

    assert project.orchestrate(TASK)["snippets"][0]["end"] == 3


def test_what_is_skipped_is_listed_and_never_quoted(shop):
    shop.commit(
        {
            "a.bin": b"coupon\0discount",
            "b.js": "coupon(discount);" * 500,
            "c.go": "// Code generated by a tool. DO NOT EDIT.\nvar coupon = discount\n",
            "d.sql": "coupon discount\n" * 70_000,
            ".env": "COUPON_DISCOUNT=twice\n",
        }
    )
    shop.commit()

    result = shop.orchestrate(TASK, "--explain")

    skipped = {"a.bin": "binary", "b.js": "minified", "c.go": "generated", "d.sql": "over 1 MB", ".env": "secret"}
    for path, reason in skipped.items():
        assert f"{reason}, 1 file: {path}" in result["explanation"]
    assert {snippet["path"] for snippet in result["snippets"]} <= {"src/cart.py", "tests/test_cart.py"}
    assert shop.orchestrate("read .env")["warnings"][0] == ".env is not quoted (secret)."


def test_globs_limit_the_search_but_a_named_file_joins_for_that_run(shop):
    shop.configure(context_sources={"source_files": ["src/**/*.{py,ts}"]})

    assert shop.orchestrate("explain tests/test_cart.py")["files"][0] == "tests/test_cart.py"
    assert shop.orchestrate(TASK)["files"] == ["src/cart.py", "src/mailer.py"]


@pytest.mark.parametrize("rules", ["\ufeffSRC/cart.py\r\n\r\n", "# private\rsrc/cart.py\r"])
def test_harnessignore_hides_a_file_even_when_named(shop, rules):
    shop.orchestrate(TASK)
    shop.write({".harnessignore": rules})

    assert LINE not in shop.orchestrate("fix src/cart.py")["bundle"]


def test_our_own_files_count_only_when_named(shop):
    shop.run("init")

    assert not [path for path in shop.orchestrate("harness bundle hooks")["files"] if "harness" in path]
    assert shop.orchestrate("explain .claude/settings.json")["files"][0] == ".claude/settings.json"


@posix
def test_links_out_of_the_project_are_not_followed(shop):
    (shop.home / "private.py").write_text("coupon_discount = 'private words'\n")
    (shop.root / "src/coupon.py").symlink_to(shop.home / "private.py")
    os.mkfifo(shop.root / "src/discount.py")

    assert "private words" not in shop.orchestrate("coupon discount in src/coupon.py and src/discount.py")["bundle"]


@posix
def test_our_folder_as_a_link_out_of_the_project_is_not_used(shop):
    (shop.home / "elsewhere").mkdir()
    (shop.root / ".context-harness").symlink_to(shop.home / "elsewhere")

    assert LINE in shop.orchestrate(TASK)["bundle"]
    assert list((shop.home / "elsewhere").iterdir()) == []


@posix
def test_a_full_disk_still_gives_a_bundle_and_loses_no_record(shop):
    shop.orchestrate("the first task")
    before = shop.journal()
    shop.write({"src/new.py": "coupon = 1\n"})

    command = ["sh", "-c", 'ulimit -f 0; exec harness-cli orchestrate --prompt "$0"', TASK]
    done = subprocess.run(command, cwd=shop.root, env=shop.env, capture_output=True, encoding="utf-8")

    assert LINE in done.stdout
    assert "was not saved" in done.stderr
    assert shop.journal() == before
