"""Real assistants in a test's project, with a scripted model, a dummy key and no network but loopback.

    run = RealAssistant(project, "codex").ask("fix the test", [{"shell": "pytest -q"}, {"text": "Done."}])
    assert "1 passed" in run.sent()

Needs Linux, `unshare`, `ip`, Node, and the programs that .ci/assistants.sh installs. The file system is not isolated:
scripted commands really run.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.project import CHECKOUT, HARNESS, SCRIPTS
from support.real.clients import CLIENTS
from support.real.dialects import history, strings
from support.real.model import URL

TERMINAL = [sys.executable, CHECKOUT / "tests/support/real/terminal.py"]


class Run(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str
    requests: list  # the bodies of the requests that offered tools
    side_requests: list  # titles, summaries and the like
    outer_requests: list  # to the stand-in for Ollama
    strays: list  # command lines of the processes that outlived the program

    def sent(self, index=-1):
        """Return the text of every message in one request."""
        return "\n".join(strings(history(self.requests[index])))


def _environment(project, programs):
    (project.home / "tmp").mkdir(exist_ok=True)
    path = [SCRIPTS, str(programs), os.path.dirname(shutil.which("node")), "/usr/bin", "/bin"]
    env = project.env | {"PATH": ":".join(path), "TMPDIR": str(project.home / "tmp")}
    return env | {"SHELL": "/bin/bash", "TERM": "xterm-256color", "OLLAMA_HOST": URL, "SCRIPTED_MODEL": URL}


class RealAssistant:
    """`trust` accepts the folder and its hooks, and `approve` its tools, as a user would have done."""

    def __init__(self, project, name, trust=True, approve=True, model=None):
        self.project, self.name = project, name
        self.program, set_up, self.ready, folder = CLIENTS[name]
        programs = Path(os.environ.get("REAL_CLIENTS_CACHE", ""), folder, "node_modules/.bin").resolve()
        assert (programs / self.program).exists(), "Set REAL_CLIENTS_CACHE to a folder, and run .ci/assistants.sh."
        env, self.flags = set_up(project.home, project.root, trust, approve, model)
        self.env = _environment(project, programs) | env

    def ask(self, prompt, script=(), *arguments, **options):
        """Run one prompt headless. `arguments` are the assistant's own, such as `--resume ID` or `resume ID`."""
        subcommand = {"codex": "exec", "opencode": "run"}.get(self.program)
        words = [subcommand, *self.flags, *arguments] if subcommand else [*self.flags, *arguments, "-p"]
        return self.run([self.program, *words, prompt], script, **options)

    def converse(self, turns, script, **options):
        """Start the program's own UI. Each turn is a line to type, and the model's reply that ends the turn."""
        lines, replies = zip(*turns, strict=True)
        steps = list(zip([self.ready, *replies], [*lines, ""], strict=True))
        return self.run([*TERMINAL, json.dumps(steps), self.program, *self.flags], script, **options)

    def harness(self, *arguments, script=(), **options):
        """Run harness-cli where it can start this assistant."""
        return self.run([HARNESS, *arguments], script, **options)

    def run(self, command, script=(), outer=(), cwd=".", env=None, exit_code=0, timeout=180, linger=0):
        """Run any command and check its exit code; None accepts any. Others get `linger` seconds to end after it."""
        folder = str(self.project.root / cwd)
        job = {"command": [*map(str, command)], "cwd": folder, "env": self.env | {"PWD": folder} | (env or {})}
        job |= {"script": script, "outer": outer, "timeout": timeout, "linger": linger}
        # Every process of the run ends with the namespace.
        unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        unshare += ["--map-root-user"] if os.geteuid() else []
        inside = [*unshare, sys.executable, "-c", "from support.real.inside import main; main()"]
        done = subprocess.run(inside, input=json.dumps(job), cwd=CHECKOUT / "tests", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        run = Run(*json.loads(done.stdout))
        assert exit_code in (None, run.exit_code), f"exit {run.exit_code}\n{run.stdout[-5000:]}\n{run.stderr[-5000:]}"
        return run


class RealVSCode(RealAssistant):
    """VS Code's own agent, in the code-server that .ci/vscode.sh installs."""

    def __init__(self, project):
        self.project, self.cache = project, Path(os.environ.get("VSCODE_CACHE", ""))
        assert (self.cache / "installed").exists(), "Run these tests with .ci/vscode.sh."
        self.env = _environment(project, self.cache / "node/bin")
        # VS Code gives hooks the PATH of a login shell.
        (project.home / ".profile").write_text(f"PATH={shlex.quote(self.env['PATH'])}\n")

    def converse(self, turns, script):
        driver = [sys.executable, CHECKOUT / "tests/support/real/vscode.py"]
        command = [*driver, self.cache / "package", URL, json.dumps(turns)]
        with tempfile.TemporaryDirectory() as short:  # A test's own folder has too long a path for a socket.
            return self.run(command, script, env={"TMPDIR": short}, timeout=900)
