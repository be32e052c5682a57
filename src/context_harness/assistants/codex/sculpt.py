"""Sculpting Codex: running it under `exec`, and editing its rollout, whose `response_item` rows the model sees."""

import json
import os
import time

from context_harness.assistants.codex.transcript import sessions_folder
from context_harness.assistants.sculpt import Closing, EditableHistory, Exchange, Headless, Usage, now, token_counts
from context_harness.assistants.tools import ToolCall
from context_harness.assistants.values import Json, as_number, as_object, as_string, dig, text_of, texts_of

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_HOSTS_OWN = ("<environment_context>", "<turn_aborted>", "# AGENTS.md instructions")


class CodexHistory(EditableHistory):
    assistant = "codex"
    _answering = False  # the model's next item belongs to the same turn

    def _in_effect(self, records: list[Json]) -> list[Json]:
        rows = [row for row in records if isinstance(row.get("payload"), dict)]
        self._meta: Json = next((row["payload"] for row in rows if row.get("type") == "session_meta"), {})
        self.id, self.cwd = as_string(self._meta.get("id")), as_string(self._meta.get("cwd"))
        rows = _without_undone(rows)
        self._start = max((number for number, row in enumerate(rows) if row.get("type") == "compacted"), default=0)
        return rows

    def _take(self, number: int, row: Json) -> None:
        if number < self._start:
            return
        item = row["payload"]
        if row.get("type") == "response_item":
            self._take_item(number, row, item)
        elif not self.turns:
            return
        elif item.get("type") == "item_completed" and self.turns[-1].is_open:
            self.turns[-1].exchanges[-1].inner += _inner_calls(as_object(item.get("item")))
        elif usage := item.get("usage") or (not self.turns[-1].usage.input and dig(item, "info", "last_token_usage")):
            self.turns[-1].usage = Usage(*token_counts(usage, "input_tokens", "cached_input_tokens", "output_tokens"))

    def _take_item(self, number: int, row: Json, item: Json) -> None:
        kind, call_id = item.get("type"), as_string(item.get("call_id"))
        is_answer = kind in (*_CALLS, "reasoning") or item.get("role") == "assistant"
        if is_answer and not (self._answering and self.turns):
            self._start_turn(f"{row.get('timestamp')} {call_id or item.get('id')}", number, row.get("timestamp"))
        self._answering = is_answer
        if kind in _CALLS:
            self._add_call(number, call_id, item.get("name"), item.get("arguments", item.get("input")), self.cwd)
        elif kind in _RESULTS:
            self._take_result(call_id, text_of(item.get("output")))
        elif is_answer:
            if kind == "message":
                self.turns[-1].text += text_of(item.get("content"))
            self.turns[-1].thinking += text_of(item.get("summary"))
        else:
            self.waiting += _prompts(item)

    def _add_result(self, exchange: Exchange, text: str, position: int) -> None:
        kind = self.rows[exchange.row]["payload"]["type"]
        self.rows.insert(position, _row({"type": f"{kind}_output", "call_id": exchange.call.id, "output": text}))

    def _replace_results(self, row: Json, texts: dict[str, str]) -> None:
        item = row["payload"]
        if item.get("type") in _RESULTS and (text := texts.get(as_string(item.get("call_id")))):
            item["output"] = text

    def _message(self, text: str) -> Json:
        return _row({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})

    def _to_save(self) -> list[Json]:
        first = as_number(self.rows[0].get("ordinal"))
        if first is None:
            return self.rows
        return [row | {"ordinal": number} for number, row in enumerate(self.rows, first)]

    def _fork(self, folder: str) -> str:
        self._meta["id"] = self.id  # `session_id` stays: it is the key of the prompt cache.
        today = time.localtime()
        name = f"rollout-{time.strftime('%Y-%m-%dT%H-%M-%S', today)}-{self.id}.jsonl"
        return os.path.join(sessions_folder(), *time.strftime("%Y %m %d", today).split(), name)


def _without_undone(rows: list[Json]) -> list[Json]:
    """Leave out the prompts that the user took back, with all that followed them."""
    kept: list[Json] = []
    for row in rows:
        if row["payload"].get("type") != "thread_rolled_back":
            kept.append(row)
        elif (undone := as_number(row["payload"].get("num_turns")) or 0) > 0:
            prompts = [number for number, earlier in enumerate(kept) if _prompts(earlier["payload"])]
            del kept[min(prompts[-undone:], default=len(kept)) :]
    return kept


def _prompts(item: Json) -> list[str]:
    if item.get("role") != "user":
        return []
    return [text for text in texts_of(item.get("content")) if not text.startswith(_HOSTS_OWN)]


def _row(item: Json) -> Json:
    return {"timestamp": now(), "type": "response_item", "payload": item}


def _inner_calls(item: Json) -> list[ToolCall]:
    """In code mode the model sends a script, and only these rows say what it ran."""
    if item.get("type") == "CommandExecution":
        output, code = as_string(item.get("aggregated_output")), as_number(item.get("exit_code"))
        cwd = as_string(item.get("cwd"))
        return [ToolCall("Bash", {"command": item.get("command")}, output, code, cwd=cwd, assistant="codex")]
    if item.get("type") == "FileChange" and item.get("status") != "failed":
        return [
            ToolCall("apply_patch", f"*** Update File: {path}\n{dig(change, 'unified_diff') or json.dumps(change)}")
            for path, change in as_object(item.get("changes")).items()
        ]
    return []


HEADLESS = Headless(
    program="codex",
    arguments=lambda resume, budget, own: ["exec", "--json", *own, *resume, "-"],
    open_history=CodexHistory,
    folder=sessions_folder,
    file_pattern="*/*/*/rollout-*-{id}.jsonl",
    result_mark=b'_call_output"',
    closing=lambda event: Closing(as_string(dig(event, "error", "message"))),
    closing_type="turn.failed",
    id_key="thread_id",
    resume="resume",
)
