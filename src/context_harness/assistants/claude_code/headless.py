"""Claude Code under `-p`."""

import glob
import json
import os
import signal
from collections.abc import Sequence

from context_harness.assistants.claude_code.editing import ClaudeHistory
from context_harness.assistants.claude_code.transcript import projects_folder
from context_harness.assistants.headless import Closing
from context_harness.assistants.tools.call import Json, as_string, text_of

PROGRAM = "claude"
REPORTS_COST = True
RESULT_MARK = b'"tool_result"'
STOP_SIGNAL = signal.SIGINT  # the one after which it still reports its cost
open_history = ClaudeHistory
# The transcript lags. A hook that only waits lets it catch up before the next request, and adds no text.
_SETTINGS = {"hooks": {"PostToolBatch": [{"hooks": [{"type": "command", "command": "sleep 0.3"}]}]}}


def arguments(conversation: str, budget: float, own: Sequence[str]) -> list[str]:
    words = ["-p", "--output-format", "stream-json", "--verbose", "--settings", json.dumps(_SETTINGS)]
    words += ["--max-budget-usd", f"{max(budget, 0.000001):.6f}"]
    return [*words, *(["--resume", conversation] if conversation else []), *own]


def conversation_of(event: Json) -> str:
    return as_string(event.get("session_id"))


def transcript_of(conversation: str) -> str | None:
    return next(glob.iglob(os.path.join(glob.escape(projects_folder()), "*", f"{conversation}.jsonl")), None)


def closing(events: Sequence[Json]) -> Closing:
    result = next((event for event in reversed(events) if event.get("type") == "result"), {})
    error = text_of(result.get("result") or result.get("errors") or result.get("subtype"))
    over_budget = result.get("subtype") == "error_max_budget_usd"
    return Closing(error if result.get("is_error") else "", result.get("total_cost_usd") or 0, over_budget)


def resume_words(conversation: str, path: str) -> list[str]:
    return [PROGRAM, "--resume", conversation]
