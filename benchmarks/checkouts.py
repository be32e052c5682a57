"""Localisation cases, and throw-away checkouts of the commit before each fix.

A case is one JSON line: `id`, `suite`, `repo` (owner/name), `commit`, `prompt`, and `sites`, which maps each file
that the fix changed to the lines that it changed or inserted after.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from context_harness.base import git as harness_git
from context_harness.base.errors import HarnessError


def git(folder, *arguments, stdin=""):
    output = harness_git.run(str(folder), *arguments, seconds=600, stdin=os.fsencode(stdin))
    return output.decode("utf-8", "replace")


def each_checkout(repository, cases):
    """Yield each case with a checkout that has no later history. The repository is only read."""
    objects = git(repository, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    shallow = Path(git(repository, "rev-parse", "--path-format=absolute", "--git-path", "shallow").strip())
    hashing = git(repository, "rev-parse", "--show-object-format").strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "-q", "--template=", f"--object-format={hashing}")
        git(folder, "config", "core.hooksPath", os.devnull)
        (folder / ".git/objects/info/alternates").write_bytes(objects.encode())
        if shallow.exists():
            (folder / ".git/shallow").write_bytes(shallow.read_bytes())
        for case in cases:
            _check_out(folder, case["commit"])
            yield case, folder


def orchestrate(folder, prompt, *options, env=None):
    command = [sys.executable, "-P", "-m", "context_harness", "orchestrate", "--new-session", "--json", "--prompt", "-"]
    done = subprocess.run(
        [*command, *options], cwd=folder, env=env, input=prompt, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise HarnessError(f"harness-cli failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


def covers(path, start, end, sites):
    return any(start <= line <= end for line in sites.get(path, ()))


def _check_out(folder, commit):
    try:
        git(folder, "checkout", "-q", "-f", "--detach", commit)
    except harness_git.GitError:  # A clone that lacks its largest files will do.
        if git(folder, "rev-parse", "HEAD").strip() != commit:
            raise
        absent = git(folder, "ls-files", "-z", "--deleted")
        git(folder, "update-index", "--skip-worktree", "-z", "--stdin", stdin=absent)
