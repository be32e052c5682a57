import os
from unittest import mock

import pytest
from support.project import Project

from context_harness.config import load_config
from context_harness.guards.commands import judge_command


class Guarded(Project):
    """A pushed project with a changed src/app.py and an untracked notes.txt."""

    def __init__(self, base):
        super().__init__(base)
        self.git("init", "-q", "-b", "main")
        self.write({"build/app.o": "", "dist/app.whl": ""})
        self.commit({".gitignore": "build/\ndist/\n", "docs/guide.md": "# Guide\n", "src/app.py": "a = 1\nb = 2\n"})
        self.git("branch", "feature")
        self.git("init", "-q", "--bare", "-b", "main", str(base / "origin.git"))
        self.git("remote", "add", "origin", str(base / "origin.git"))
        self.git("push", "-q", "-u", "origin", "main", "feature")
        self.git("remote", "set-head", "origin", "main")
        self.write({"src/app.py": "a = 1\nb = 3\n", "notes.txt": "To do\n"})

    def judge(self, command, **options):
        with mock.patch.dict(os.environ, self.env, clear=True):
            return judge_command(load_config(self.root), command, str(self.root), **options)

    def action(self, command, **options):
        verdict = self.judge(command, **options)
        return verdict and verdict.action


@pytest.fixture
def guarded(tmp_path):
    return Guarded(tmp_path)


@pytest.fixture(scope="module")
def unchanging(tmp_path_factory):
    """One project for all the tests that only ask."""
    return Guarded(tmp_path_factory.mktemp("guarded"))
