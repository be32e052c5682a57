"""Time the command guard's whole hook against a bare Python start, and on its worst inputs.

usage: guard_speed.py [--cases FILE] [--runs N]

FILE has one JSON object a line, with a `command`. Commands are only ever text in a payload.
Exits 1 if the median verdict takes more than 4 bare starts, or a worst input more than 1 s.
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

HOOK = [os.path.join(sysconfig.get_path("scripts"), "harness-cli"), "hook", "--assistant", "claude-code"]
EVERYDAY = [
    "ls -la",
    "cd src && grep -rn 'def main' . | head -20",
    "python -m pytest tests -q 2>&1 | tail -30",
    "sed -n '1,80p' src/app.py",
    "cat > check.py <<'EOF'\nimport sys\nprint(sys.path)\nEOF\npython check.py",
    "git diff --stat",
    "find . -name '*.py' | xargs wc -l",
    "rm -rf build && make",
    "git checkout -- .",
]
WORST = {
    "a megabyte of statements": "echo a; " * 125_000,
    "a megabyte of deletions": "".join(f"rm -rf build/{number}\n" for number in range(52_000)),
    "a megabyte of quotes": "echo " + "'a'\"$b\"" * 140_000,
    "a megabyte of heredoc": "cat > big.txt <<EOF\n" + "line\n" * 200_000 + "EOF",
    "a thousand nested substitutions": "echo " + '"$(echo ' * 1000 + ')"' * 1000,
    "a syntax error": "if ( then 'open",
}


def seconds(command, folder, stdin=""):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def verdict(text, folder):
    payload = {"hook_event_name": "PreToolUse", "session_id": "timed", "cwd": str(folder), "tool_name": "Bash"}
    return seconds(HOOK, folder, json.dumps(payload | {"tool_input": {"command": text}}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--runs", type=int, default=90)
    options = parser.parse_args()
    commands = EVERYDAY * options.runs
    if options.cases:
        commands = [json.loads(line)["command"] for line in options.cases.read_text(encoding="utf-8").splitlines()]
        commands = commands[:: max(len(commands) // options.runs, 1)]

    with tempfile.TemporaryDirectory() as home:
        folder = Path(home).resolve() / "app"
        subprocess.run(["git", "init", "-q", folder], check=True)
        seconds([HOOK[0], "init", "--assistant", "claude-code"], folder)
        pairs = [
            (verdict(text, folder)[0], seconds([sys.executable, "-c", "pass"], folder)[0])
            for text in commands[: options.runs]
        ]
        worst = {name: verdict(f"{text}\nrm -rf ~", folder) for name, text in WORST.items()}

    hook, bare = map(statistics.median, zip(*pairs, strict=True))
    print(f"median verdict: {hook * 1000:.0f} ms, {hook / bare:.1f} times a bare start")
    for name, (taken, reply) in worst.items():
        print(f"{name}: {taken:.2f} s, {'caught' if 'deny' in reply else 'MISSED'} the catastrophe after it")
    return hook > 4 * bare or any(taken > 1 or "deny" not in reply for taken, reply in worst.values())


if __name__ == "__main__":
    sys.exit(main())
