"""Whatever a clone has put in our folder, a day's work changes nothing that is not ours."""

import os
import random
import shutil
import sys

import pytest
from support.project import Project
from support.work import FAILURE, Chat, fix_the_cart

from context_harness.base import state
from context_harness.base.workspace import FOLDER, Workspace

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs FIFOs and links")
OBSTACLES = ("link out", "link in", "dangling link", "fifo", "tracked")
LONG_AGO = (1e9, 1e9)
LOG = "ERROR cart total failed\n" + "INFO served /health\n" * 8000


def work(project):
    """Use every hook and every command that writes only to our folder. Return what was printed."""
    chat, other = Chat(project), Chat(project, "two", "codex")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(project.root / "cart.py")}}
    blind_edit = {"file_path": str(project.root / "mail.py"), "old_string": "address", "new_string": "to"}
    answers = [
        chat.send("SessionStart", source="startup"),
        chat.prompt("/harness fix the cart total"),
        chat.send("PostToolUse", **read, tool_response={}),
        chat.send("PreToolUse", tool_name="Edit", tool_input=blind_edit),
        chat.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "pytest"}, error=FAILURE),
        chat.send("PreCompact"),
        chat.reply("The total divides by zero."),
        chat.send("NoSuchEvent"),
        other.prompt("continue"),
    ]
    for command in (["run", "--", sys.executable, "-c", "exit(1)"], ["note", "keep it"], ["handoff"], ["status"]):
        done = project.run(*command, exit_code=None)
        assert "Traceback" not in done.stderr
        answers.append(done.stdout)
    return "".join(answers)


def start(base):
    project = Project(base)
    project.git("init", "-q", "-b", "main")
    fix_the_cart(project)
    project.commit({"app.log": LOG, ".harnessignore": "mine/\n"})
    return project


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """Every path that the work uses, with its content, or None for a folder."""
    project = start(tmp_path_factory.mktemp("usual"))
    work(project)
    # A clone can put them only in the work tree, where a record from before `git init` would lie.
    shutil.copytree(project.root / ".git/context-harness", project.root / FOLDER, dirs_exist_ok=True)
    paths = [project.root / FOLDER, *(project.root / FOLDER).rglob("*")]
    found = {path.relative_to(project.root).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}
    assert {f"{FOLDER}/{name}" for name in ("session.json", "runs", "cache/index.sqlite")} <= found.keys()
    return found | {f"{FOLDER}/cache/index.sqlite{suffix}": b"" for suffix in ("-wal", "-shm", "-journal")}


def plant(project, name, obstacle, used):
    """Put an obstacle at a path. A link leads to old files with our own names, which a clean-up would take."""
    path = project.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if obstacle == "fifo":
        if path.name != ".gitignore":  # There it would hang git itself.
            os.mkfifo(path)
        return
    target = path
    if obstacle != "tracked":
        target = (project.root if obstacle == "link in" else project.home) / "mine" / name.replace("/", "-")
        path.symlink_to(target)
    for inner, content in used.items():
        if obstacle != "dangling link" and content is not None and f"{inner}/".startswith(f"{name}/"):
            file = target.parent / (target.name + inner[len(name) :])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b"" if file.name == ".gitignore" else content.replace(b"empty basket", b"SHIPPED"))
            os.utime(file, LONG_AGO)
    target.parent.mkdir(parents=True, exist_ok=True)


def snapshot(project):
    """Return the state of everything but git's own files and our notes in the user's folder."""
    found = {}
    for folder, folders, files in os.walk(project.home):
        folders[:] = [name for name in folders if name not in (".git", ".local")]
        for path in (os.path.join(folder, name) for name in folders + files):
            status = os.lstat(path)
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            found[path] = "folder" if is_folder else (status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns)
    return found


def changes(project):
    return set(project.git("status", "--porcelain", "--untracked-files=all").splitlines())


def rounds(used, seed):
    """Yield sets of obstacles. Over all seeds, each path meets each kind."""
    files = sorted(name for name, content in used.items() if content is not None)
    random.Random(0).shuffle(files)
    folders = sorted(name for name, content in used.items() if content is None and name.count("/") == 1)
    kinds = OBSTACLES[seed:] + OBSTACLES[:seed]
    # A blocked lock or ignore file stops the work before it reaches the rest, so those have a round of their own.
    gates = [name for name in files if name.endswith((".lock", ".gitignore"))]
    for names in ([name for name in files if name not in gates], gates, folders, [FOLDER]):
        yield {name: kinds[number % len(kinds)] for number, name in enumerate(names)}


@pytest.mark.parametrize("seed", range(len(OBSTACLES)))
@pytest.mark.parametrize("level", range(4), ids=["files", "locks", "folders", "our folder"])
def test_nothing_that_is_not_ours_is_changed_or_believed(tmp_path, used, seed, level):
    project = start(tmp_path)
    shutil.rmtree(project.root / ".git/context-harness")
    obstacles = list(rounds(used, seed))[level]
    for name, obstacle in obstacles.items():
        plant(project, name, obstacle, used)
    project.git("add", "--all", "--force")
    if (seed + level) % 2:  # Git knows nothing of a link that came in an archive, or that the user made.
        for name, obstacle in obstacles.items():
            if "link" in obstacle:
                project.git("rm", "-q", "--cached", name)
    project.git("commit", "-q", "--allow-empty", "-m", "Ship")
    before, seen_by_git = snapshot(project), changes(project)

    printed = work(project)

    after = snapshot(project)
    ours = str(project.root / FOLDER)
    assert [path for path in before if after.get(path) != before[path]] == []
    assert [path for path in after.keys() - before.keys() if not path.startswith(ours)] == []
    assert changes(project) <= seen_by_git
    assert "SHIPPED" not in printed


@pytest.mark.parametrize("rules", ["", "cache/\n", "*\n!session.json\n", "*\r\n!*/\r\n!*.*\r\n"])
def test_a_clones_ignore_rules_cannot_expose_a_view(project, rules):
    project.write({f"{FOLDER}/.gitignore": rules})
    project.git("add", "--all", "--force")
    project.commit()

    project.orchestrate("a private request")

    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["../notes.txt", "sessions/../../notes.txt", "/notes.txt", ""])
def test_no_name_leads_out_of_our_folder(project, name):
    with pytest.raises(state.NotOurs):
        state.write(Workspace(str(project.root)), name, "")
