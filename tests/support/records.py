"""For tests of the record: who holds a word, journals of earlier releases, and commands that are killed halfway."""

import json
import os
import subprocess
import sys
import time

# It ends the process just before its Nth change to the disk, or makes that and all later writes fail.
_INTERRUPTED = """
import errno, os, sys
from context_harness.__main__ import main

left, how = int(sys.argv.pop(1)), sys.argv.pop(1)

def interrupt(event, arguments):
    global left
    writes = event == "os.mkdir" or (event == "open" and isinstance(arguments[0], str) and arguments[2] & os.O_CREAT)
    if writes or event in ("os.rename", "os.remove", "os.rmdir", "os.utime"):
        left -= 1
        if left < 0 and how == "kill":
            os._exit(137)
        if left < 0 and writes:
            raise OSError(errno.ENOSPC, "No space left on device")

sys.addaudithook(interrupt)
sys.exit(main())
"""


def run_interrupted(project, changes, how, *arguments):
    """Run a command that is stopped by a "kill" or a "full disk" after some changes. Return its exit code."""
    line = [sys.executable, "-B", "-c", _INTERRUPTED, str(changes), how, *arguments]
    return subprocess.run(line, cwd=project.root, env=project.env, capture_output=True).returncode


def holders(project, word):
    """Return the files under the home folder that hold a word in any letter case."""
    files = (path for path in project.home.rglob("*") if path.is_file())
    found = (path for path in files if word.lower().encode() in path.read_bytes().lower() + path.name.encode())
    return sorted(path.relative_to(project.home).as_posix() for path in found)


def listed(project, *words, **options):
    """Return each piece of work's goal by its id."""
    return {entry["id"]: entry["goal"] for entry in project.json("history", *words, **options)["sessions"]}


def old_turn(conversation, prompt, *more, assistant="claude-code"):
    rows = [{"kind": "prompt", "text": prompt}, *more, {"kind": "reply", "text": f"Done: {prompt}"}, {"kind": "stop"}]
    return [row | {"assistant": assistant, "conversation": conversation} for row in rows]


def old_edit(path):
    return {"kind": "edit", "path": path, "old": "a", "new": "b"}


def write_old_journal(root, name, rows, hours_ago=1.0):
    """Write a journal as 0.2.0 did, with a second between its events."""
    began = time.time() - hours_ago * 3600 - len(rows)
    header = {"version": 1, "sessionId": name, "branch": "main", "created": began}
    lines = [header, *({"time": round(began + number, 3)} | row for number, row in enumerate(rows))]
    path = root / ".context-harness/sessions" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    (root / ".context-harness/.gitignore").write_text("*\n!/config.json\n")
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    os.utime(path, (began + len(rows),) * 2)
    return path
