"""Gemini CLI with its prompt on stdin."""

import glob
import os
import signal
from collections.abc import Sequence

from context_harness.assistants.gemini.editing import GeminiHistory, is_in_store
from context_harness.assistants.gemini.transcript import projects_folder
from context_harness.assistants.headless import Closing
from context_harness.assistants.tools.call import Json, as_string, dig

PROGRAM = "gemini"
REPORTS_COST = False
RESULT_MARK = b'"functionResponse"'
# Stopped politely in mid-request, Gemini rewinds its transcript to the prompt, and the work since is lost.
STOP_SIGNAL = getattr(signal, "SIGKILL", signal.SIGTERM)
open_history = GeminiHistory


def arguments(conversation: str, budget: float, own: Sequence[str]) -> list[str]:
    return ["--output-format", "stream-json", *(["--resume", conversation] if conversation else []), *own]


def conversation_of(event: Json) -> str:
    return as_string(event.get("session_id"))


def transcript_of(conversation: str) -> str | None:
    pattern = os.path.join(glob.escape(projects_folder()), "*", "chats", f"session-*-{conversation[:8]}.jsonl")
    return min(glob.iglob(pattern), default=None)  # A resume also makes a later, short-lived file.


def closing(events: Sequence[Json]) -> Closing:
    result = next((event for event in reversed(events) if event.get("type") == "result"), {})
    return Closing(as_string(dig(result, "error", "message")))


def resume_words(conversation: str, path: str) -> list[str]:
    return [PROGRAM, "--resume", conversation] if is_in_store(path) else [PROGRAM, "--session-file", path]
