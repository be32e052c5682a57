import base64
import random

from context_harness.base import git
from context_harness.collect.changes import collect_changes
from context_harness.config import load_config


def changes_of(project, named=(), folder=".", review=""):
    config = load_config(project.root / folder)
    return collect_changes(config, git.status(config.workspace), named, review)


def hunks_of(changes):
    return [hunk for file in changes.files for hunk in file.read_hunks()]


def test_staged_unstaged_and_untracked_work_is_collected(project):
    project.commit({"a.py": "a = 1\n", "café menu.py": "b = 1\n", "gone.py": "c = 1\n"})
    project.write({"a.py": "a = 2\n"})
    project.git("add", "a.py")
    project.write({"café menu.py": b"b = '\xe9'\r\n", "new [1].py": "d = 1\n"})
    (project.root / "gone.py").unlink()

    assert {hunk.path: hunk.text for hunk in hunks_of(changes_of(project))} == {
        "a.py": "@@ -1 +1 @@\n-a = 1\n+a = 2",
        "café menu.py": "@@ -1 +1 @@\n-b = 1\n+b = 'é'",
        "gone.py": "@@ -1 +0,0 @@\n-c = 1",
        "new [1].py": "@@ -0,0 +1,1 @@\n+d = 1",
    }


def test_a_clean_tree_gives_the_last_commit_but_never_the_first(project):
    project.commit({"a.py": "a = 1\n"})
    assert changes_of(project).paths == ()

    project.commit({"a.py": "a = 2\n", "logo.png": b"\0\1"}, "Raise a")
    changes = changes_of(project)

    assert changes.commits[0].endswith(" Raise a")
    assert (changes.committed, changes.paths, len(hunks_of(changes))) == (True, ("a.py", "logo.png"), 1)


def test_before_the_first_commit_everything_is_new(project):
    project.write({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    project.git("add", "a.py")

    assert {hunk.path for hunk in hunks_of(changes_of(project))} == {"a.py", "b.py"}


def test_a_shallow_clone_and_a_worktree(project):
    project.commit({"a.py": "a = 1\n"})
    project.commit({"a.py": "a = 2\n"})
    project.git("clone", "-q", "--no-local", "--depth=1", ".", "../shallow")
    project.git("worktree", "add", "-q", "--detach", "../other")

    assert changes_of(project, folder="../shallow").paths == ()
    assert changes_of(project, folder="../other").paths == ("a.py",)


def test_a_merge_shows_its_conflict_and_then_what_it_brought(project):
    project.commit({"a.py": "a = 1\n"})
    project.git("switch", "-qc", "side")
    project.commit({"a.py": "a = 2\n"})
    project.git("switch", "-q", "main")
    project.commit({"a.py": "a = 3\n"})
    try:
        project.git("merge", "side")
    except AssertionError:
        pass
    assert "+<<<<<<< HEAD" in hunks_of(changes_of(project))[0].text

    project.commit({"a.py": "a = 5\n"})
    assert hunks_of(changes_of(project))[0].text.endswith("-a = 3\n+a = 5")


def test_a_submodule_gives_its_own_edits_commits_and_new_files(project):
    project.commit({"a.py": "a = 1\n"})
    project.add_submodule(project.root, "lib")
    project.commit()
    project.write({"lib/a.py": "a = 2\n"})
    project.git("-C", "lib", "commit", "-qam", "Raise a")
    project.write({"lib/a.py": "a = 3\n", "lib/b.py": "b = 1\n"})

    for review in ("", "branch"):
        assert {hunk.path: hunk.text for hunk in hunks_of(changes_of(project, review=review))} == {
            "lib/a.py": "@@ -1 +1 @@\n-a = 1\n+a = 3",
            "lib/b.py": "@@ -0,0 +1,1 @@\n+b = 1",
        }


def test_a_submodules_commit_on_the_branch_is_not_called_uncommitted(project):
    project.commit({"a.py": "a = 1\n"})
    project.add_submodule(project.root, "lib")
    project.commit()
    project.git("switch", "-qc", "raise")
    project.write({"lib/a.py": "a = 2\n"})
    project.git("-C", "lib", "commit", "-qam", "Raise a")
    project.commit()
    project.write({"lib/b.py": "b = 1\n"})

    changes = changes_of(project)

    assert (set(changes.paths), changes.uncommitted) == ({"lib/a.py", "lib/b.py"}, {"lib/b.py"})


def test_the_users_diff_settings_change_nothing(project):
    project.commit({"a.py": "\na = 1\n", ".gitattributes": "*.py diff=odd\n"})
    for setting in ("noprefix=true", "external=false", "odd.textconv=false", "context=0", "suppressBlankEmpty=true"):
        project.git("config", *f"diff.{setting}".split("="))
    project.git("config", "color.diff", "always")
    project.write({"a.py": "\na = 2\n"})

    assert hunks_of(changes_of(project)) == [("a.py", 1, 2, "@@ -1,2 +1,2 @@\n \n-a = 1\n+a = 2")]


def test_noise_is_named_at_most_and_private_files_not_even_that(project):
    noise = {"package-lock.json": "{}\n", "big.txt": "line\n" * 300_000, "pb.go": "// Code generated. DO NOT EDIT.\n"}
    private = {".env": "A=1\n", "notes/plan.md": "plan\n", ".cursor/hooks.json": "{}\n", "app.log": "up\n"}
    project.commit({".harnessignore": "notes/\n"} | dict.fromkeys(noise | private, ""))
    project.write(noise | private)

    for _ in ("uncommitted", "committed"):
        changes = changes_of(project)
        assert (set(changes.paths), hunks_of(changes)) == (set(noise), [])
        assert ".cursor/hooks.json" in changes_of(project, [".cursor/hooks.json", ".env"]).paths
        project.commit()


def test_the_middle_of_a_private_key_does_not_leak_through_a_hunk(project):
    old, new = (base64.encodebytes(random.Random(seed).randbytes(900)).decode().split() for seed in (1, 2))
    armour = "-----{} PRIVATE" + " KEY-----"
    for lines in (old, [*old[:8], new[8], *old[9:]]):
        project.commit({"tls.py": "\n".join(['KEY = """', armour.format("BEGIN"), *lines, armour.format("END")])})

    (hunk,) = hunks_of(changes_of(project))

    assert {line[1:] for line in hunk.text.split("\n")[1:]} == {"[REDACTED]"}
    assert hunk.text.partition("\n")[0].endswith("@@")


def test_a_huge_commit_is_read_only_in_part(project):
    project.commit({"a.py": "a = 1\n"})
    project.commit({f"m{n:03}.py": "value = 1\n" * 1000 for n in range(200)})

    changes = changes_of(project)

    assert len(changes.paths) == 200
    assert 0 < len(hunks_of(changes)) < 60
