"""Time whole processes in one tree, interleaved, as multiples of a floor: `python -c pass` plus `git status`.

    python benchmarks/speed.py DJANGO_CLONE [--copies 10] [--aider PROGRAM] [--repomix PROGRAM]

The tree is cloned into a temporary folder, with a throw-away HOME. Memory is summed over the process and its
children, and needs Linux. The tasks are about Django; for another tree, give --task, --report and --edit.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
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
    def __init__(self, source, folder, copies):
        self.root, home = folder / "tree", folder / "home"
        home.mkdir()
        self.settling_seconds = 0.1 * copies
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "HARNESS_HOOK_SECONDS": "60"}
        subprocess.run(["git", "clone", "-q", "--shared", source, self.root], check=True)
        for number in range(1, copies):
            self.run(["git", "read-tree", "-u", f"--prefix=copy{number}/", "HEAD"])
        self.run([HARNESS, "init"])
        self.run(["git", "add", "-A"])
        self.run(["git", "commit", "-q", "-m", "Set up"])
        time.sleep(1.1)  # Git rereads every file that is as new as its index, which would flatter us.
        self.run(["git", "update-index", "--really-refresh", "--force-write-index"])

    def run(self, command, stdin="", expect=""):
        started = time.perf_counter()
        done = subprocess.run(command, cwd=self.root, env=self.env, input=stdin, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode or expect not in done.stdout:
            sys.exit(f"{command} failed:\n{done.stdout[-500:]}{done.stderr[-500:]}")
        return seconds

    def hook(self, event, expect="", assistant="claude-code", **fields):
        payload = {"hook_event_name": event, "session_id": "speed", "cwd": str(self.root), **fields}
        return self.run([HARNESS, "hook", "--assistant", assistant], json.dumps(payload), expect)

    def prompt(self, text, expect="", **fields):
        seconds = self.hook("UserPromptSubmit", expect, prompt=text, **fields)
        time.sleep(self.settling_seconds)  # A prompt leaves a `git status` running.
        return seconds

    def peak_megabytes(self, command):
        process = subprocess.Popen(
            command, cwd=self.root, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        peak = 0
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process.pid))
            time.sleep(0.02)
        return peak

    def forget(self, name=".context-harness/cache"):
        for path in self.root.glob(name):
            shutil.rmtree(path)


def resident_megabytes(pid):
    try:
        children = [c for file in Path(f"/proc/{pid}/task").glob("*/children") for c in file.read_text().split()]
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    except OSError:
        return 0
    return own + sum(map(resident_megabytes, children))


def quick_cases(tree, args):
    def harness(task):
        with (tree.root / args.edit).open("a") as file:
            file.write("\n")
        return tree.hook("UserPromptSubmit", "## Code", prompt=f"/harness {task}")

    command = {"tool_name": "Bash", "tool_input": {"command": "cd tests && python runtests.py admin_views | tail -20"}}
    report = args.report.read_text() if args.report else REPORT
    return {
        "python": lambda: tree.run([sys.executable, "-c", "pass"]),
        "git status": lambda: tree.run(["git", "status"]),
        "/harness, one line": lambda: harness(args.task),
        "/harness, full report": lambda: harness(report),
        "orchestrate": lambda: tree.run([HARNESS, "orchestrate", "--prompt", args.task], expect="## Code"),
        "hook: before a command": lambda: tree.hook("PreToolUse", **command),
        "hook: after a command": lambda: tree.hook("PostToolUse", **command, tool_response={"stdout": "OK\n" * 50}),
        "hook: stop": lambda: tree.hook("Stop", last_assistant_message="The ordering is lost in get_queryset."),
        "hook: ordinary prompt": lambda: tree.prompt("now do the same for the search box"),
    }


def write_session(tree, name, events, edited):
    """Write a journal as heavy use leaves it: ten events a turn, about 2 KB each."""
    code = (tree.root / edited).read_text().splitlines()
    files = sorted(path.relative_to(tree.root).as_posix() for path in (tree.root / edited).parent.parent.glob("*.py"))
    sentences = [line for line in REPORT.splitlines() if line[:1].isalpha()]
    started = time.time() - 8 * 3600
    lines = [{"version": 1, "sessionId": name, "branch": "", "created": started}]
    for turn in range(events // 10):
        at, file = turn % (len(code) - 60), files[turn % len(files)]
        text = "\n".join(code[at : at + 60])
        steps = [
            {"kind": "prompt", "text": f"{sentences[turn % len(sentences)]} Ticket {name}-{turn}."},
            *({"kind": "read", "path": path, "start": at + 1, "end": at + 60} for path in (file, edited)),
            *({"kind": "command", "text": f"grep -n order {file}", "output": text, "exit_code": 0} for _ in range(3)),
            {"kind": "edit", "path": edited, "old": code[at + 1], "new": "\n".join(code[at : at + 3])},
            {
                "kind": "command",
                "text": "pytest tests/admin_views",
                "output": f"{text}\n9 passed in 1s",
                "exit_code": 0,
            },
            {"kind": "reply", "text": "\n".join(sentences)},
            {"kind": "stop"},
        ]
        when = started + 8 * 3600 * turn * 10 / events
        lines += [step | {"assistant": "codex", "conversation": name, "time": when} for step in steps]
    path = tree.root / ".context-harness/sessions" / f"{name}.jsonl"
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    return path


def journal_cases(tree, args, events):
    """Each case starts from the same day's work, which is the branch's session."""
    tree.run([HARNESS, "orchestrate", "--new-session", "--prompt", args.task])
    journal = max((tree.root / ".context-harness/sessions").glob("*.jsonl"))
    day = write_session(tree, journal.stem, events, args.edit).read_bytes()

    def go_on():
        journal.write_bytes(day)
        return tree.prompt("continue", "## Code", session_id=os.urandom(8).hex())

    def hook(name, **fields):
        return lambda: tree.hook(name, assistant="codex", session_id=journal.stem, **fields)

    command = {"tool_name": "Bash", "tool_input": {"command": "pytest tests/admin_views"}}
    return {
        f"{events:,} events: continue": go_on,
        f"{events:,} events: prompt": lambda: tree.prompt("and the filter", assistant="codex", session_id=journal.stem),
        f"{events:,} events: before": hook("PreToolUse", **command),
        f"{events:,} events: after": hook("PostToolUse", **command, tool_response="9 passed in 1s"),
        f"{events:,} events: stop": hook("Stop", last_assistant_message="Done."),
    }


def history_cases(tree, args):
    tree.forget(".context-harness/sessions")
    (tree.root / ".context-harness/sessions").mkdir()
    for number in range(1000):
        write_session(tree, f"20260101-{number:04}", 100, args.edit)
    tree.run([HARNESS, "history"])
    return {
        "history, a rare word": lambda: tree.run([HARNESS, "history", "0500-7"], expect="Ticket"),
        "history, common words": lambda: tree.run([HARNESS, "history", "queryset", "annotation"], expect="980 more"),
    }


def slow_cases(tree, args):
    def first_index():
        tree.forget()
        return tree.run([HARNESS, "orchestrate", "--prompt", args.task], expect="## Code")

    cases = {"first index": first_index}
    if args.aider:
        # Offline: no update check, no analytics, and a model whose tokenizer and limits ship with it.
        tree.env |= {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "OPENAI_API_KEY": "unused",
            "HTTPS_PROXY": "http://127.0.0.1:9",
        }
        quiet = ["--no-check-update", "--no-analytics", "--no-gitignore", "--no-show-release-notes", "--yes-always"]
        aider = [args.aider, "--show-repo-map", "--model", "gpt-4", "--map-tokens", "2500", *quiet]
        cases["aider, cold"] = lambda: tree.forget(".aider.tags.cache*") or tree.run(aider, expect="⋮")
        cases["aider, warm"] = lambda: tree.run(aider, expect="⋮")
    if args.repomix:
        cases["repomix"] = lambda: tree.run([args.repomix, "--quiet", "-o", str(tree.root.parent / "repomix.xml")])
    if args.aider:
        with (tree.root / ".git/info/exclude").open("a") as file:
            file.write(".aider*\n")
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="make the tree this many times as large")
    parser.add_argument(
        "--rounds", type=int, default=3, help="each runs the slow cases once and the quick ones 7 times"
    )
    parser.add_argument("--task", default=TASK)
    parser.add_argument("--report", type=Path, help="a file with a full bug report")
    parser.add_argument("--edit", default="django/contrib/admin/views/main.py", help="the file to edit before /harness")
    parser.add_argument("--aider")
    parser.add_argument("--repomix")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tree = Tree(args.clone.resolve(), Path(folder).resolve(), args.copies)
        cold = tree.hook("UserPromptSubmit", "## Code", prompt=f"/harness {args.task}")
        tree.run([HARNESS, "orchestrate", "--prompt", args.task])  # Waits for the background index.
        time.sleep(1)
        tree.forget()
        memory = tree.peak_megabytes([HARNESS, "orchestrate", "--prompt", args.task])
        quick, slow = quick_cases(tree, args), slow_cases(tree, args)
        times = {name: [] for name in quick | slow} | {"/harness, no index yet": [cold]}
        for _ in range(args.rounds):
            for name, case in [*slow.items(), *list(quick.items()) * 7]:
                times[name].append(case())
        yardsticks = {name: quick[name] for name in ("python", "git status")}
        for prepare in (partial(journal_cases, events=2000), partial(journal_cases, events=20_000), history_cases):
            for name, case in list((yardsticks | prepare(tree, args)).items()) * 3 * args.rounds:
                times.setdefault(name, []).append(case())

    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    floor = medians["python"] + medians["git status"]
    print(f"{'':26}{'ms':>9}{'x floor':>9}{'x python':>10}")
    for name, seconds in medians.items():
        print(f"{name:26}{1000 * seconds:9.1f}{seconds / floor:9.1f}{seconds / medians['python']:10.1f}")
    print(f"first index: {memory:.0f} MB at most")


if __name__ == "__main__":
    main()
