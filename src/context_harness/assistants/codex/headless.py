"""Codex under `exec`."""

import glob
import os
import signal
from collections.abc import Sequence

from context_harness.assistants.codex.editing import CodexHistory
from context_harness.assistants.codex.transcript import sessions_folder
from context_harness.assistants.headless import Closing
from context_harness.assistants.tools.call import Json, as_string, dig

PROGRAM = "codex"
REPORTS_COST = False
RESULT_MARK = b'_call_output"'
STOP_SIGNAL = signal.SIGTERM
open_history = CodexHistory


def arguments(conversation: str, budget: float, own: Sequence[str]) -> list[str]:
    return ["exec", "--json", *own, *(["resume", conversation] if conversation else []), "-"]


def conversation_of(event: Json) -> str:
    return as_string(event.get("thread_id"))


def transcript_of(conversation: str) -> str | None:
    pattern = os.path.join(glob.escape(sessions_folder()), "*", "*", "*", f"rollout-*-{conversation}.jsonl")
    return next(glob.iglob(pattern), None)


def closing(events: Sequence[Json]) -> Closing:
    failure = next((event for event in reversed(events) if event.get("type") == "turn.failed"), {})
    return Closing(as_string(dig(failure, "error", "message")))


def resume_words(conversation: str, path: str) -> list[str]:
    return [PROGRAM, "resume", conversation]
