import os
import time

import pytest

from context_harness.base import git
from context_harness.base.workspace import Workspace


@pytest.mark.parametrize("git_knows_no_lazy_fetch", ["1", "0"])
def test_a_blobless_clone_is_never_fetched(project, git_knows_no_lazy_fetch):
    project.commit({"a.txt": "first\n"})
    project.commit({"a.txt": "second\n"})
    project.git("config", "uploadpack.allowfilter", "true")
    clone = project.home / "clone"
    project.git("clone", "-q", "--no-local", "--filter=blob:none", ".", str(clone))

    with pytest.raises(git.GitError):
        git.run(str(clone), "show", "HEAD~:a.txt", env={"GIT_NO_LAZY_FETCH": git_knows_no_lazy_fetch})


@pytest.mark.skipif(os.name != "posix", reason="needs a shell script")
def test_a_hanging_git_status_is_given_up_and_other_commands_still_answer(project):
    project.commit({"a.txt": ""})
    monitor = project.home / "monitor"
    monitor.write_text('#!/bin/sh\nwhile kill -0 "$PPID"; do sleep 0.1; done\n')
    monitor.chmod(0o755)
    project.git("config", "core.fsmonitor", str(monitor))
    workspace = Workspace(str(project.root))
    git.share_deadline(time.monotonic() + 0.2)

    assert git.status_if_any(workspace) is None
    assert git.timed_out() == ["git status"]

    git.share_deadline(None)
    assert git.run(workspace.root, "ls-files") == b"a.txt\n"


@pytest.mark.skipif(os.name != "posix", reason="the git that is built for Wine has no bisect")
def test_a_bisect_stays_on_its_branch(project):
    for number in range(4):
        project.commit({"a.txt": str(number)})
    workspace = Workspace(str(project.root))

    project.git("bisect", "start", "HEAD", "HEAD~3")
    assert git.branch(workspace) == "main"

    project.git("bisect", "reset", "HEAD~")
    assert git.branch(workspace) == git.DETACHED
