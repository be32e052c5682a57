"""What a rollback does to the files, and what it leaves alone."""

import os
import time

import pytest

from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.sculpt.snapshots import Snapshots

REF = "refs/context-harness/abandoned/test"


@pytest.fixture
def snapshots(project, monkeypatch):
    for name in ("HOME", "USERPROFILE", "GIT_CONFIG_NOSYSTEM"):
        monkeypatch.setenv(name, project.env[name])
    project.commit({".gitattributes": "* text=auto\n", ".gitignore": "*.key\n", "cart.py": "one\n", "tax.py": "one\n"})
    project.write({"tax.py": "stashed\n"})
    project.git("stash")
    project.write({"cart.py": "mine\r\n", "café 1.txt": "untracked\n", "own.key": "ignored\n"})
    project.git("add", "cart.py")
    return Snapshots(Workspace(str(project.root)))


def test_files_return_byte_for_byte_and_the_work_stays_recoverable(project, snapshots):
    before = (project.root / ".git/index").read_bytes(), project.git("stash", "list"), project.git("rev-parse", "HEAD")
    project.write({"cart.py": "wrong\n", "new/extra.py": "extra\n"})
    (project.root / "café 1.txt").unlink()
    snapshots.record(1, commands_since=0)

    restored = snapshots.restore(0, REF)

    assert restored.paths == ["café 1.txt", "cart.py", "new/extra.py"]
    assert (project.root / "cart.py").read_bytes() == b"mine\r\n"
    assert project.read("café 1.txt") == "untracked\n"
    assert not (project.root / "new/extra.py").exists()
    assert project.git("show", f"{REF}:new/extra.py") == "extra\n"
    after = (project.root / ".git/index").read_bytes(), project.git("stash", "list"), project.git("rev-parse", "HEAD")
    assert after == before


def test_nothing_is_undone_if_the_work_cannot_be_kept(project, snapshots):
    project.git("update-ref", f"{REF}/in-the-way", "HEAD")
    project.write({"cart.py": "the run's\n"})
    snapshots.record(1, {"cart.py"})

    with pytest.raises(HarnessError, match="No file was restored"):
        snapshots.restore(0, REF)

    assert project.read("cart.py") == "the run's\n"


def test_what_the_user_changed_meanwhile_is_left(project, snapshots):
    project.write({"cart.py": "the run's\n", "tax.py": "the user's\n"})
    snapshots.record(1, {"cart.py"}, commands_since=time.time() + 60)
    project.write({"cart.py": "the user's, on top\n"})

    restored = snapshots.restore(0, REF)

    assert (restored.paths, restored.left) == ([], ["cart.py"])
    assert (project.read("cart.py"), project.read("tax.py")) == ("the user's, on top\n", "the user's\n")


def test_a_file_that_only_stopped_being_ignored_is_not_deleted(project, snapshots):
    project.write({".gitignore": ""})
    snapshots.record(1, {".gitignore"})

    snapshots.restore(0, REF)

    assert (project.read(".gitignore"), project.read("own.key")) == ("*.key\n", "ignored\n")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")
def test_a_link_is_replaced_and_not_followed(project, snapshots):
    (project.home / "outside").write_text("outside\n")
    (project.root / "cart.py").unlink()
    (project.root / "cart.py").symlink_to(project.home / "outside")
    (project.root / "tax.py").chmod(0o755)
    snapshots.record(1, commands_since=0)

    snapshots.restore(0, REF)

    assert (project.read("cart.py"), (project.home / "outside").read_text()) == ("mine\n", "outside\n")
    assert (project.root / "tax.py").stat().st_mode & 0o111 == 0
