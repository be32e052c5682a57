"""Looking at what `init` wrote."""

import json
import os
import re
import shutil
import subprocess

from context_harness.assistants import ASSISTANTS
from support.project import SCRIPTS

ALL = [word for name in ASSISTANTS for word in ("--assistant", name)]


def snapshot(project, folder=None):
    """Return every file's bytes and mode, every link's target and every folder, outside .git."""
    folder = folder or project.root
    paths = (path for path in folder.rglob("*") if ".git" not in path.relative_to(folder).parts)
    return {path.relative_to(folder).as_posix(): _content(path) for path in paths}


def _content(path):
    if path.is_symlink():
        return os.readlink(path)
    return (path.read_bytes(), path.stat().st_mode) if path.is_file() else "folder"


def hooks(project, path):
    return json.loads(project.read(path))["hooks"]


def line_of(entry):
    """Return the command in a hook entry of any format."""
    return json.loads(re.search(r'"(?:command|bash)": ("(?:[^"\\]|\\.)*")', json.dumps(entry))[1])


def run_line(project, line, stdin=b"", env=None, cwd="."):
    """Run a hook's line as its host does. `stdin` is bytes, or a descriptor."""
    source = {"input": stdin} if isinstance(stdin, bytes) else {"stdin": stdin}
    options = {"cwd": project.root / cwd, "env": project.env | (env or {}), "capture_output": True, "timeout": 120}
    return subprocess.run(line, shell=True, **source, **options)


def path_with_git_only(project):
    """Return a PATH on which no harness-cli and no assistant is found."""
    folder = project.home / "bare-path"
    folder.mkdir(exist_ok=True)
    for name in ("git", "sh"):
        if not (folder / name).exists():
            (folder / name).symlink_to(shutil.which(name))
    return str(folder)


def put_on_login_path(project):
    (project.home / ".profile").write_text(f'PATH="{SCRIPTS}:$PATH"\n')


def problems(project, exit_code=0, **options):
    """Return each of doctor's warnings and failures as one line."""
    report = project.json("doctor", exit_code=exit_code, **options)
    found = [check for check in report["checks"] if check["status"] != "ok"]
    assert report["ok"] == (exit_code == 0)
    assert all(check["fix"] for check in found)
    lines = ["{status} {area}: {message} {fix}".format(**check) for check in found]
    # On Windows these depend on the machine: on its shells, and on the PATH in its registry.
    return [line for line in lines if os.name != "nt" or not re.search("were not tried|from the desktop", line)]
