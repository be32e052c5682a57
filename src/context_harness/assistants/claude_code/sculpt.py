"""Sculpting Claude Code: running it under `-p`, and editing its transcript, where each row names its parent."""

import json
import os
import uuid
from collections.abc import Sequence
from typing import Any

from context_harness.assistants.claude_code.transcript import projects_folder
from context_harness.assistants.sculpt import Closing, EditableHistory, Exchange, Headless, Usage, now, token_counts
from context_harness.assistants.transcripts import saved
from context_harness.assistants.values import Json, as_objects, as_string, dig, text_of, texts_of

# These describe the old chain: `call-started` would bring an abandoned call back, and `cost-state` an old total.
_OUTDATED = ("api-request", "call-started", "cost-state", "last-prompt", "queue-operation", "summary")
_HOSTS_OWN = ("<system-reminder>", "[Request interrupted")
# The transcript lags. A hook that only waits lets it catch up before the next request, and adds no text.
_SETTINGS = {"hooks": {"PostToolBatch": [{"hooks": [{"type": "command", "command": "sleep 0.3"}]}]}}


class ClaudeHistory(EditableHistory):
    assistant = "claude-code"

    def _in_effect(self, records: list[Json]) -> list[Json]:
        links = {row["uuid"]: row for row in records if as_string(row.get("uuid")) and not row.get("isSidechain")}
        chain = [row for row in links.values() if row.get("type") != "progress"]
        start = max((n for n, row in enumerate(chain) if row.get("subtype") == "compact_boundary"), default=0)
        loose = [row for row in records if "uuid" not in row and not as_string(row.get("type")).startswith(_OUTDATED)]
        self._compacted, self._loose = chain[:start], loose
        self.id = next((as_string(row["sessionId"]) for row in reversed(chain) if "sessionId" in row), "")
        self.cwd = next((as_string(row["cwd"]) for row in chain if "cwd" in row), "")
        return _current_branch(chain[start:])

    def _take(self, number: int, row: Json) -> None:
        if row.get("type") == "assistant" and dig(row, "message", "model") != "<synthetic>":
            self._take_answer(number, row)
        elif row.get("type") == "user":
            for block in _blocks(row, "tool_result"):
                self._take_result(block.get("tool_use_id"), text_of(block.get("content")), bool(block.get("is_error")))
            if not row.get("isMeta"):
                texts = texts_of(dig(row, "message", "content"))
                self.waiting += [text for text in texts if not text.startswith(_HOSTS_OWN)]
        elif dig(row, "attachment", "type") == "queued_command":  # typed while the model was working
            self.waiting += texts_of(dig(row, "attachment", "prompt"))

    def _take_answer(self, number: int, row: Json) -> None:
        turn_id = as_string(dig(row, "message", "id")) or row["uuid"]
        if not self.turns or self.turns[-1].id != turn_id:
            self._start_turn(turn_id, number, row.get("timestamp"))
        turn = self.turns[-1]
        turn.text += text_of(dig(row, "message", "content"))
        turn.thinking += "".join(as_string(block.get("thinking")) for block in _blocks(row, "thinking"))
        keys = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
        fresh, written, cached, output = token_counts(dig(row, "message", "usage"), *keys)
        turn.usage = Usage(fresh + written + cached, cached, output)
        for block in _blocks(row, "tool_use"):
            self._add_call(number, block.get("id"), block.get("name"), block.get("input"), as_string(row.get("cwd")))

    def _add_result(self, exchange: Exchange, text: str, position: int) -> None:
        result = {"type": "tool_result", "tool_use_id": exchange.call.id, "content": text, "is_error": True}
        self.rows.insert(position, self._message([result]))

    def _replace_results(self, row: Json, texts: dict[str, str]) -> None:
        for block in _blocks(row, "tool_result"):
            if text := texts.get(as_string(block.get("tool_use_id"))):
                block["content"] = text
                row.pop("toolUseResult", None)

    def _message(self, text: Any) -> Json:
        return self._row("user", message={"role": "user", "content": text})

    def _row(self, kind: str, **fields: Json) -> Json:
        return {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": self.id, "timestamp": now(), **fields}

    def _to_save(self) -> list[Json]:
        chain = [*self.rows, *self._pause()]
        parents = [None, *(row["uuid"] for row in chain)]
        linked = [row | {"parentUuid": parent} for row, parent in zip(chain, parents, strict=False)]
        rows = [*self._compacted, *linked, *self._loose]
        return [row | {"sessionId": self.id} if "sessionId" in row else row for row in rows]

    def _pause(self) -> list[Json]:
        """Mark a stop in mid-work, or a resume would have the model say "No response requested."."""
        last = next((row for row in reversed(self.rows) if row.get("type") in ("user", "assistant")), {})
        if last.get("type") != "user":
            return []
        pause = {"type": "max_turns_reached", "maxTurns": 1, "turnCount": 2, "exitCommitted": False}
        return [self._row("attachment", attachment=pause)]

    def _fork(self, folder: str) -> str:
        home = os.path.dirname(self.path)
        if os.path.realpath(os.path.dirname(home)) != os.path.realpath(projects_folder()):
            home = os.path.join(projects_folder(), saved.slug(folder))
        return os.path.join(home, f"{self.id}.jsonl")


def _blocks(row: Json, kind: str) -> list[Json]:
    return [block for block in as_objects(dig(row, "message", "content")) if block.get("type") == kind]


def _current_branch(chain: list[Json]) -> list[Json]:
    """Leave out what the user rewound, and results whose call is gone. Parallel calls branch too, and are kept."""
    positions = {row["uuid"]: number for number, row in enumerate(chain)}
    ancestors, number = set(), len(chain) - 1
    while number >= 0:
        ancestors.add(number)
        number = min(positions.get(as_string(chain[number].get("parentUuid")), number), number - 1)
    answers = {as_string(dig(chain[number], "message", "id")) for number in ancestors} - {""}
    rows, calls = [], set()
    for number, row in enumerate(chain):
        if results := _blocks(row, "tool_result"):
            orphans = [block for block in results if as_string(block.get("tool_use_id")) not in calls]
            row["message"]["content"] = [block for block in row["message"]["content"] if block not in orphans]
            if row["message"]["content"]:
                rows.append(row)
        elif number in ancestors or as_string(dig(row, "message", "id")) in answers:
            rows.append(row)
            calls |= {as_string(block.get("id")) for block in _blocks(row, "tool_use")}
    return rows


def _arguments(resume: list[str], budget: float, own: Sequence[str]) -> list[str]:
    words = ["-p", "--output-format", "stream-json", "--verbose", "--settings", json.dumps(_SETTINGS)]
    return [*words, "--max-budget-usd", f"{max(budget, 0.000001):.6f}", *resume, *own]


def _closing(result: Json) -> Closing:
    error = ""
    if result.get("is_error"):
        error = text_of(result.get("result") or result.get("errors") or result.get("subtype"))
    return Closing(error, result.get("total_cost_usd") or 0, result.get("subtype") == "error_max_budget_usd")


HEADLESS = Headless(
    program="claude",
    arguments=_arguments,
    open_history=ClaudeHistory,
    folder=projects_folder,
    file_pattern="*/{id}.jsonl",
    result_mark=b'"tool_result"',
    closing=_closing,
    stop_signal="SIGINT",  # the one after which it still reports its cost
    reports_cost=True,
)
