"""Replay recorded Claude Code sessions through all three guards, set to block, and count the refusals.

usage: guard_replay.py CASES CLONES [--every N]

CASES holds cases.jsonl.gz (each session's `id`, `repo` and `commit`) and runs/<id>.jsonl.gz. CLONES/owner+name is a
clone of each project. Each tool call goes to the hook's handlers in this process, as a payload before and one after.
Edits are applied to a checkout of the session's commit, also after a refusal. Commands are never run, so only the
files that they plainly write appear in the tree. Refusals go to stderr, to be read; the last line gives the rates.
"""

import argparse
import contextlib
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from context_harness.assistants.tools import ToolCall
from context_harness.assistants.tools.actions import events_of
from context_harness.base.workspace import Workspace
from context_harness.faults import recent_faults
from context_harness.hooks import serve
from context_harness.hooks.run import HookRun

HOST = "claude-code"
RECORDED_ROOT = "/home/dev/shop"
STRICT = {"guards": {"commands": "block", "unread_edits": "block", "done": "block", "checks": ["pytest"]}}


def git(folder, *arguments, check=True):
    command = ["git", "-C", folder, *arguments]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout.strip()


def read_rows(path, root=RECORDED_ROOT):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line.replace(RECORDED_ROOT, root)) for line in file]


def stage(case, clones, home):
    """Return a checkout of the session's commit that borrows the clone's objects."""
    name = case["repo"].replace("/", "+")
    root, clone = home / name / "shop", clones / name
    if not root.exists():
        root.mkdir(parents=True)
        git(root, "init", "-q")
        clone = clone / "repo" if (clone / "repo").is_dir() else clone
        objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (root / ".git/objects/info/alternates").write_text(objects + "\n")
    git(root, "checkout", "-q", "-f", "--detach", case["commit"], check=False)  # A clone may lack its largest files.
    assert git(root, "rev-parse", "HEAD") == case["commit"], f"{clone} lacks {case['commit']}"
    git(root, "clean", "-q", "-ffdx")
    shutil.rmtree(root / ".git/context-harness", ignore_errors=True)  # Each session is alone in its tree.
    (root / ".context-harness").mkdir(exist_ok=True)
    (root / ".context-harness/.gitignore").write_text("*\n")
    (root / ".context-harness/config.local.json").write_text(json.dumps(STRICT))
    return root


def tool_calls(rows):
    """Return each call with the block and the row that hold its result."""
    waiting = {}
    for row in rows:
        content = row["message"]["content"]
        for block in content if isinstance(content, list) else []:
            if block["type"] == "tool_use":
                waiting[block["id"]] = block
            elif block["type"] == "tool_result" and block["tool_use_id"] in waiting:
                yield waiting.pop(block["tool_use_id"]), block, row


def text_of(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def apply(edit, root):
    """Make an edit in the tree, and tell whether it fitted."""
    path = root / edit.path
    text = path.read_text(errors="replace") if path.is_file() else ""
    if edit.whole or edit.append:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(edit.new if edit.whole else text + edit.new)
    elif edit.old and edit.old in text:
        path.write_text(text.replace(edit.old, edit.new, -1 if edit.all else 1))
    else:
        return False
    return True


def replay(session, rows, root, counts):
    def send(event, **fields):
        run = HookRun(HOST)
        serve(run, {"hook_event_name": event, "session_id": session, "cwd": str(root), **fields})
        return run.reply

    def judge(kind, reply, what):
        counts[kind] += 1
        if reply.decision:
            counts[f"{kind}_refused"] += 1
            print(f"{session} {kind}: {json.dumps(what)[:400]}\n    {reply.reason}", file=sys.stderr)

    send("UserPromptSubmit", prompt=text_of(rows[0]["message"]["content"]))
    with contextlib.suppress(ChildProcessError):
        os.wait()  # for the listing of the tree that a prompt starts
    for call, result, row in tool_calls(rows):
        tool = {"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]}
        failed, output = result.get("is_error"), text_of(result.get("content", ""))
        if call["name"] == "Bash":
            judge("commands", send("PreToolUse", **tool), call["input"].get("command"))
        elif call["name"] in ("Edit", "MultiEdit", "Write") and not failed:
            judge("edits", send("PreToolUse", **tool), call["input"])
        if failed:
            send("PostToolUseFailure", error=output, **tool)
            continue
        events = events_of(ToolCall(call["name"], call["input"], cwd=str(root), assistant=HOST), Workspace(str(root)))
        counts["edits_not_rebuilt"] += sum(not apply(event, root) for event in events if event.kind == "edit")
        # The recordings keep a tool's text in the result block only.
        details = row.get("toolUseResult")
        details = details if isinstance(details, dict) else {}
        send("PostToolUse", tool_response=details | {"stdout": output, "stderr": "", "content": output}, **tool)
    judge("stops", send("Stop", stop_hook_active=False), "")
    counts["second_stops_refused"] += bool(send("Stop", stop_hook_active=False).decision)
    counts["faults"] += len(recent_faults(Workspace(str(root))))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth session")
    arguments = parser.parse_args()

    cases = list({case["id"]: case for case in read_rows(arguments.cases / "cases.jsonl.gz")}.values())
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        for case in cases[:: arguments.every]:
            root = stage(case, arguments.clones, Path(folder).resolve())
            rows = read_rows(arguments.cases / "runs" / f"{case['id']}.jsonl.gz", root.as_posix())
            replay(case["id"], rows, root, counts)
            counts["sessions"] += 1
    kinds = ("commands", "edits", "stops")
    rates = {f"{kind}_refused_pct": round(100 * counts[f"{kind}_refused"] / max(counts[kind], 1), 2) for kind in kinds}
    print(json.dumps(dict(sorted(counts.items())) | rates))


if __name__ == "__main__":
    main()
