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


class Team(Guarded):
    """It also has new code in backend/, a changed submodule, a changed and a clean worktree, a journal and rules."""

    def __init__(self, base):
        super().__init__(base)
        self.configure(
            guards={
                "deny": ["npm publish", "git push --no-verify", "make deploy"],
                "protected": ["migrations/", "*.lock", "!dev.lock"],
            }
        )
        self.write({"migrations/0001.sql": "select 1;\n", "poetry.lock": "a\n", "libs/codes/codes.py": "n = 10\n"})
        self.write({".gitmodules": '[submodule "codes"]\npath = libs/codes\nurl = ./codes\n'})
        for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Codes")):
            self.git("-C", "libs/codes", *arguments)
        self.git("add", "migrations", "poetry.lock", "libs", ".gitmodules", ".context-harness/config.json")
        self.git("commit", "-qm", "Rules")
        self.git("worktree", "add", "-q", "--detach", "../shop-wip")
        self.git("worktree", "add", "-q", "--detach", "../shop-done")
        self.write({"libs/codes/codes.py": "n = 11\n", "../shop-wip/src/app.py": "a = 7\n", "coverage.xml": "<c/>"})
        self.write(
            {"backend/invoices.py": "TAX = 2\n", "backend/__pycache__/a.pyc": "x", "node_modules/a/yarn.lock": "x"}
        )
        self.run("note", "Invoices round down")


class Web(Guarded):
    """It also has ignored databases and secrets, and lies beside a changed repository and a clean one."""

    def __init__(self, base):
        super().__init__(base)
        ignored = "node_modules/ .next/ dist/ build/ coverage/ *.log *.db *.sqlite3 .env"
        self.write({".gitignore": ignored.replace(" ", "\n"), ".env.example": "KEY=\n", "src/cart.ts": "1\n"})
        self.commit({"package-lock.json": "{}", "prisma/schema.prisma": "//\n", "src/components/Cart.tsx": "1\n"})
        self.write({"src/cart.ts": "2\n", "src/components/Gift.tsx": "1\n", ".env": "KEY=1\n", "server.log": "up\n"})
        self.write(dict.fromkeys(["db.sqlite3", "prisma/dev.db", "test.db", ".next/cache/a.db"], "SQLite format 3\0"))
        self.write({"node_modules/a/.env": "A=1\n", "coverage/index.html": "x"})
        for name in ("blog", "old-clone"):
            self.git("clone", "-q", str(base / "origin.git"), f"../{name}")
        self.write({"../blog/docs/guide.md": "# Draft\n", "../blog/node_modules/a/index.js": "x"})
        for name in ("Documents/taxes.pdf", "Desktop/plan.txt", "Downloads/node-v22.tar.gz"):
            self.write({str(self.home / name): "x"})


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    return Web(tmp_path_factory.mktemp("web"))


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return Team(tmp_path_factory.mktemp("team"))


@pytest.fixture
def guarded(tmp_path):
    return Guarded(tmp_path)


@pytest.fixture(scope="module")
def unchanging(tmp_path_factory):
    """One project for all the tests that only ask."""
    return Guarded(tmp_path_factory.mktemp("guarded"))
