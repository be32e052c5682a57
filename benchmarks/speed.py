"""Time whole processes, interleaved, as multiples of a floor: `python -c pass` plus `git status`.

    python benchmarks/speed.py DJANGO_CLONE [--copies 10] [--year] [--beside OTHER_HARNESS_CLI]

The tree is cloned into a temporary folder, with a throw-away HOME. The tasks are about Django; for another tree, give
--task and --edit. Install the package normally: an editable install starts more slowly.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

HARNESS = os.path.join(sysconfig.get_path("scripts"), "harness-cli")
TASK = "the admin changelist loses its ordering after filtering by a related field"
REPORT = """Admin changelist crashes when ordering by an annotation after filtering on a related field

After upgrading, our `OrderAdmin` raises an error as soon as a user picks a value in the sidebar filter and then
clicks a column header. Without the filter the same column sorts correctly, and the queryset works in the shell.
It seems that the changelist rebuilds the queryset to remove duplicates and loses the annotation on the way.

```python
class OrderAdmin(admin.ModelAdmin):
    list_display = ["number", "customer", "line_count"]
    list_filter = [("lines__product", admin.RelatedOnlyFieldListFilter)]

    def get_queryset(self, request):
        return super().get_queryset(request).annotate(line_count=Count("lines", distinct=True))

    @admin.display(ordering="line_count")
    def line_count(self, order):
        return order.line_count
```

Traceback (most recent call last):
  File "/app/.venv/lib/python3.11/site-packages/django/contrib/admin/options.py", line 1926, in changelist_view
    cl = self.get_changelist_instance(request)
  File "/app/.venv/lib/python3.11/site-packages/django/contrib/admin/views/main.py", line 580, in get_queryset
    qs = qs.order_by(*ordering)
  File "/app/.venv/lib/python3.11/site-packages/django/db/models/sql/query.py", line 1724, in names_to_path
    raise FieldError(
django.core.exceptions.FieldError: Cannot resolve keyword 'line_count' into field. Choices are: customer, id, lines

I expected the filtered page to keep the ordering. Searching shows the same failure, but only when `search_fields`
spans a many-to-many relation. We use PostgreSQL, and pagination is left at its default.
"""


class Tree:
    """A clone that one installation of harness-cli serves."""

    def __init__(self, harness, args, folder):
        self.harness, self.args = harness, args
        self.root, home = folder / "tree", folder / "home"
        home.mkdir(parents=True)
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "HARNESS_HOOK_SECONDS": "60"}
        subprocess.run(["git", "clone", "-q", "--shared", args.clone.resolve(), self.root], check=True)
        for number in range(1, args.copies):
            self.run(["git", "read-tree", "-u", f"--prefix=copy{number}/", "HEAD"])
        self.cli("init")
        self.run(["git", "add", "-A"])
        self.run(["git", "commit", "-q", "-m", "Set up"])
        time.sleep(1.1)  # Git rereads every file that is as new as its index, which would flatter us.
        self.run(["git", "update-index", "--really-refresh", "--force-write-index"])
        self.write_journal("20261201-today", args.events, days_ago=0)
        for number in range(1000 if args.year else 0):
            self.write_journal(f"20260101-{number:04}", 100, days_ago=1 + number * 0.365)
        for number in range(20 if args.year else 0):
            self.run(["git", "worktree", "add", "-q", "--no-checkout", "-b", f"job{number}", folder / f"job{number}"])
        self.cli("history")
        self.cli("status", "--resume", "20261201-today")
        self.prompt("continue", "## Handoff", session_id="speed")

    def run(self, command, stdin="", expect=""):
        started = time.perf_counter()
        done = subprocess.run(command, cwd=self.root, env=self.env, input=stdin, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode or expect not in done.stdout:
            sys.exit(f"{command} failed:\n{done.stdout[-500:]}{done.stderr[-500:]}")
        return seconds

    def cli(self, *words, expect=""):
        return self.run([self.harness, *words], expect=expect)

    def hook(self, event, expect="", **fields):
        payload = {"hook_event_name": event, "session_id": "speed", "cwd": str(self.root), **fields}
        return self.run([self.harness, "hook", "--assistant", "claude-code"], json.dumps(payload), expect)

    def prompt(self, text, expect="", **fields):
        seconds = self.hook("UserPromptSubmit", expect, prompt=text, **fields)
        time.sleep(0.2 * self.args.copies)  # A prompt leaves `git status` and a search for .env files running.
        return seconds

    def write_journal(self, name, events, days_ago):
        """Write a journal as heavy use leaves it, ten events a turn. It is in format 1, which every release opens."""
        edited = self.args.edit
        code = (self.root / edited).read_text().splitlines()
        files = sorted(path.relative_to(self.root).as_posix() for path in (self.root / edited).parents[1].glob("*.py"))
        sentences = [line for line in REPORT.splitlines() if line[:1].isalpha()]
        started = time.time() - days_ago * 86400 - 8 * 3600
        lines = [{"version": 1, "sessionId": name, "branch": "", "created": started}]
        for turn in range(events // 10):
            at, file = turn % max(len(code) - 60, 1), (files or [edited])[turn % max(len(files), 1)]
            text = "\n".join(code[at : at + 60])
            steps = [
                {"kind": "prompt", "text": f"{sentences[turn % len(sentences)]} Ticket {name}-{turn}."},
                *({"kind": "read", "path": path, "start": at + 1, "end": at + 60} for path in (file, edited)),
                *[{"kind": "command", "text": f"grep -n order {file}", "output": text, "exit_code": 0}] * 3,
                {"kind": "edit", "path": edited, "old": code[at + 1], "new": "\n".join(code[at : at + 3])},
                {"kind": "command", "text": "pytest tests", "output": f"{text}\n9 passed in 1s", "exit_code": 0},
                {"kind": "reply", "text": "\n".join(sentences)},
                {"kind": "stop"},
            ]
            when = started + 8 * 3600 * turn * 10 / events
            lines += [step | {"assistant": "codex", "conversation": name, "time": when} for step in steps]
        path = self.root / ".context-harness/sessions" / f"{name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        os.utime(path, (started + 8 * 3600,) * 2)

    def first_index(self):
        for path in self.root.glob("*context-harness/cache/index*"):
            path.unlink()
        for path in self.root.glob(".git/context-harness/cache/index*"):
            path.unlink()
        return self.cli("orchestrate", "--prompt", self.args.task, expect="## Task")

    def bundle(self, task):
        with (self.root / self.args.edit).open("a") as file:
            file.write("\n")
        return self.prompt(f"/harness {task}", "## Task", session_id="bundles")

    def cases(self):
        def command(line):
            return {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": os.urandom(8).hex()}

        def opening(text, expect=""):
            return self.prompt(text, expect, session_id=os.urandom(8).hex())

        listing, passed = {"stdout": "a.py\n" * 50}, {"stdout": "9 passed in 1s"}
        return {
            "python": lambda: self.run([sys.executable, "-c", "pass"]),
            "git status": lambda: self.run(["git", "status"]),
            "continue": lambda: opening("continue", "## Handoff"),
            "a first prompt": lambda: opening("translate the welcome mail into Spanish"),
            "a prompt after others": lambda: self.prompt("what is left to do"),
            "a later prompt": lambda: self.prompt("now do the same for the search box"),
            "before a command": lambda: self.hook("PreToolUse", **command("cd tests && pytest admin_views | tail")),
            "after ls": lambda: self.hook("PostToolUse", **command("ls tests"), tool_response=listing),
            "after a test run": lambda: self.hook("PostToolUse", **command("pytest tests"), tool_response=passed),
            "stop": lambda: self.hook("Stop", last_assistant_message="The ordering is lost in get_queryset."),
            "start": lambda: self.hook("SessionStart", source="startup"),
            "/harness, one line": lambda: self.bundle(self.args.task),
            "/harness, a report": lambda: self.bundle(REPORT),
            "orchestrate": lambda: self.cli("orchestrate", "--prompt", self.args.task),
            "handoff": lambda: self.cli("handoff"),
            "status": lambda: self.cli("status"),
            "note": lambda: self.cli("note", "the cache is not the cause"),
            "history": lambda: self.cli("history"),
            "history WORDS": lambda: self.cli("history", "queryset", "annotation"),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="make the tree this many times as large")
    parser.add_argument("--events", type=int, default=2000, help="in the work that is continued")
    parser.add_argument("--year", action="store_true", help="add 1,000 earlier pieces of work and 20 work trees")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--beside", help="another harness-cli, such as an earlier release's, to time in the same run")
    parser.add_argument("--task", default=TASK)
    parser.add_argument("--edit", default="django/contrib/admin/views/main.py", help="the file that the work edits")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        programs = [HARNESS, *filter(None, [args.beside])]
        trees = [Tree(program, args, Path(folder).resolve() / str(n)) for n, program in enumerate(programs)]
        first_indexes = [[tree.first_index() for tree in trees] for _ in range(5)]
        times = {"first index": list(zip(*first_indexes, strict=True))}
        for _ in range(args.rounds):
            for name in trees[0].cases():
                for tree, seconds in zip(trees, times.setdefault(name, [[] for _ in trees]), strict=True):
                    seconds.append(tree.cases()[name]())

    medians = {name: list(map(statistics.median, columns)) for name, columns in times.items()}
    python = medians["python"][0]
    floor = python + medians["git status"][0]
    print(f"{'':22}" + f"{'ms':>9}{'x floor':>9}{'x python':>10}" * len(trees))
    for name, columns in medians.items():
        print(f"{name:22}" + "".join(f"{1000 * s:9.1f}{s / floor:9.1f}{s / python:10.1f}" for s in columns))


if __name__ == "__main__":
    main()
