"""Saved conversations, laid out in a throw-away HOME as each assistant does."""

import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from datetime import date, timedelta

from support.project import CHECKOUT

SAMPLES = CHECKOUT / "tests/samples"
CURSOR_ID = "3f6b1c52-8d0e-4a77-9c21-5e4d7a90b1aa"
KIRO_ID = "7c2e9a14-5b3d-4e60-8f17-d2a6c4b8e033"
KIRO_0 = "{config}/Kiro/User/globalStorage/kiro.kiroagent/workspace-sessions/L2hvbWU"
# For each layout, where its samples go; the transcript itself comes first.
LAYOUTS = {
    "claude-code": {"claude-code/transcript.jsonl": ".claude/projects/{slug}/cc06.jsonl"},
    "codex": {"codex/transcript.jsonl": ".codex/sessions/2026/12/25/rollout-1.jsonl"},
    "gemini": {"gemini/transcript.jsonl": ".gemini/tmp/shop/chats/session-1.jsonl"},
    "copilot": {"copilot/transcript.jsonl": ".copilot/session-state/989d/events.jsonl"},
    "cursor": {
        "cursor/transcripts/agent-transcript.jsonl": ".cursor/projects/{bare_slug}/agent-transcripts/"
        f"{CURSOR_ID}/{CURSOR_ID}.jsonl"
    },
    "cursor database": {"cursor/transcripts/state.vscdb.sql": "{config}/Cursor/User/globalStorage/state.vscdb"},
    "kiro": {
        "kiro/transcripts/v1/messages.jsonl": ".kiro/sessions/abc/sess_1/messages.jsonl",
        "kiro/transcripts/v1/session.json": ".kiro/sessions/abc/sess_1/session.json",
    },
    "kiro v2": {
        "kiro/transcripts/cli-v2/session.jsonl": ".kiro/sessions/cli/1.jsonl",
        "kiro/transcripts/cli-v2/session.json": ".kiro/sessions/cli/1.json",
    },
    "kiro 0.x": {
        "kiro/transcripts/ide-0.x/session.json": f"{KIRO_0}/{KIRO_ID}.json",
        "kiro/transcripts/ide-0.x/sessions.json": f"{KIRO_0}/sessions.json",
    },
    "kiro classic": {"kiro/transcripts/classic.sql": "{data}/kiro-cli/data.sqlite3"},
}
CONFIG, DATA = {
    "win32": ("AppData/Roaming", "AppData/Local"),
    "darwin": ("Library/Application Support",) * 2,
}.get(sys.platform, (".config", ".local/share"))


def stage_history(project, layout, start=None):
    """Save a sample conversation as if it had been started in `start`, and return its path."""
    start = (start or project.root).as_posix()
    slug = re.sub("[^A-Za-z0-9]", "-", start)
    paths = []
    for sample, place in LAYOUTS[layout].items():
        paths.append(project.home / place.format(slug=slug, bare_slug=slug.lstrip("-"), config=CONFIG, data=DATA))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        text = (SAMPLES / sample).read_text(encoding="utf-8").replace("/home/dev/shop", start)
        text = re.sub(r'"\d{4}-\d\d-\d\dT', f'"{date.today() - timedelta(days=2)}T', text)  # Old work is not offered.
        if sample.endswith(".sql"):
            with closing(sqlite3.connect(paths[-1])) as database:
                database.executescript(text.replace("1793613660000", str(int(os.path.getmtime(paths[-1]) * 1000))))
        else:
            paths[-1].write_text(text, encoding="utf-8")
    if layout == "gemini":
        (paths[0].parents[1] / ".project_root").write_text(start)
    return paths[0]


def append_rows(path, *rows):
    with open(path, "a", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def claude_row(role, content, uuid="", parent=None, **more):
    message = {"role": role, "content": content}
    return {"type": role, "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "message": message, **more}


def claude_tool(call, name, arguments, output="", failed=False):
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    use = {"type": "tool_use", "id": call, "name": name, "input": arguments}
    return claude_row("assistant", [use]), claude_row("user", [result], toolUseResult={"stdout": output})
