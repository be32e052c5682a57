#!/usr/bin/env python3
"""Install Context Harness in .venv, stage a small crash in a temporary repository, and show its bundle."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from environment import CHECKOUT, PROGRAMS, VENV, install, require_python_and_git, run

EXAMPLE = CHECKOUT / "examples" / "demo-app"
TASK = "debug the crash in demo-app/UserList.tsx — API now returns { items: [] }"
OLD_RESPONSE, NEW_RESPONSE = "Response.json(USERS)", "Response.json({ items: USERS, total: USERS.length })"


def main():
    require_python_and_git()
    harness = installed_program()
    folder = Path(tempfile.mkdtemp(prefix="harness-demo-"))
    stage(folder)
    say(f'$ harness-cli orchestrate "{TASK}"\n')
    run([harness, "orchestrate", TASK], "The demo failed.", cwd=folder)
    say(f"\nThe demo's repository is {folder}\nTo use it on your own project, run there: {harness} init")


def installed_program():
    """Return the path of harness-cli, installing it first if .venv has none."""
    if not shutil.which("harness-cli", path=str(PROGRAMS)):
        say(f"Installing Context Harness in {VENV} (once)...")
        install()
    return shutil.which("harness-cli", path=str(PROGRAMS))


def stage(folder):
    """Commit the app as it worked, then leave the API change and the crash's log uncommitted."""
    app = folder / "demo-app"
    shutil.copytree(EXAMPLE, app, ignore=shutil.ignore_patterns("logs", "node_modules", "package-lock.json"))
    broken = (app / "api.ts").read_bytes()
    (app / "api.ts").write_bytes(broken.replace(NEW_RESPONSE.encode(), OLD_RESPONSE.encode()))

    # The user's own git settings could ask to sign this commit, or run hooks on it.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "init.defaultBranch=main"]
    for arguments in (["init", "-q"], ["add", "demo-app"], ["commit", "-q", "-m", "Show the team directory"]):
        run([*git, *arguments], "git could not stage the demo.", cwd=folder, env=env)

    (app / "api.ts").write_bytes(broken)
    (folder / "logs").mkdir()
    shutil.copyfile(EXAMPLE / "logs" / "error.log", folder / "logs" / "error.log")


def say(text):
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
