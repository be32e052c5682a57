"""A throw-away project, driven through the installed command."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from unittest import SkipTest

CHECKOUT = Path(__file__).parents[2]
SCRIPTS = sysconfig.get_path("scripts")
HARNESS = os.path.join(SCRIPTS, "harness-cli")
# Under Wine, OpenSSL cannot start without WINEUSERNAME.
INHERITED = ("SYSTEMROOT", "PATHEXT", "COMSPEC", "TEMP", "TMP", "TMPDIR", "WINEUSERNAME")


class Project:
    def __init__(self, base, name="shop"):
        self.home = base.resolve() / "home"
        self.root = self.home / "work" / name
        self.root.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "PATH": SCRIPTS + os.pathsep + os.environ["PATH"],
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "APPDATA": str(self.home / "AppData/Roaming"),
            "LOCALAPPDATA": str(self.home / "AppData/Local"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HARNESS_DEBUG": "1",
            "HARNESS_HOOK_SECONDS": "60",  # A busy machine must not fail a test.
        }

    def write(self, files):
        """Write text, bytes, or anything else as JSON."""
        for name, content in files.items():
            content = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def configure(self, **settings):
        self.write({".context-harness/config.json": settings})

    def add_submodule(self, source, name):
        if os.environ.get("UNDER_WINE"):
            raise SkipTest("`git submodule` is a shell script, and Wine has no shell for it")
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source.as_posix(), name)

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, env=self.env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, files=None, message="Work"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def run(self, *arguments, stdin="", cwd=".", env=None, exit_code=0):
        """Run harness-cli and check its exit code; None accepts any."""
        done = subprocess.run(
            [HARNESS, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            cwd=self.root / cwd,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=180,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert exit_code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def orchestrate(self, prompt, *arguments, **options):
        return self.json("orchestrate", "--prompt", "-", *arguments, stdin=prompt, **options)

    def hook(self, assistant, payload, *arguments, **options):
        """Send one hook payload, from this project unless it says otherwise."""
        payload = json.dumps({"cwd": str(self.root)} | payload)
        return self.run("hook", "--assistant", assistant, *arguments, stdin=payload, **options)

    def journal(self):
        """Return the events of all work as they are stored, without the fields that have their defaults."""
        files = sorted(self.root.glob(".git/context-harness/journals/*.jsonl"), key=os.path.getmtime)
        return [json.loads(line) for file in files for line in file.read_bytes().splitlines()[1:]]
