"""Sculpting Gemini CLI: running it, and editing its transcript, whose later rows replace, patch or rewind messages."""

import os
import time
import uuid

from context_harness.assistants.gemini.transcript import projects_folder
from context_harness.assistants.sculpt import Closing, EditableHistory, Exchange, Headless, Usage, now, token_counts
from context_harness.assistants.values import Json, as_object, as_objects, as_string, dig, texts_of

_BRIDGE = "bridge-"
_HOSTS_OWN = ("<session_context>", "<hook_context>")


class GeminiHistory(EditableHistory):
    assistant = "gemini"

    def _in_effect(self, records: list[Json]) -> list[Json]:
        self._header: Json = {}
        messages: dict[str, Json] = {}
        for row in records:
            if (rewind := as_string(row.get("$rewindTo"))) in messages:
                messages = dict(list(messages.items())[: list(messages).index(rewind)])
            elif "$patch" in row:
                for update in as_objects(dig(row, "$patch", "updates")):
                    messages.get(as_string(update.get("id")), {}).update(update)
            elif as_string(row.get("id")):
                messages[row["id"]] = row
            elif "$rewindTo" not in row:
                self._header |= as_object(row.get("$set", row))
                if "messages" in self._header:
                    listed = as_objects(self._header.pop("messages"))
                    messages = {message["id"]: message for message in listed if as_string(message.get("id"))}
        self.id = as_string(self._header.get("sessionId"))
        return list(messages.values())

    def _take(self, number: int, row: Json) -> None:
        if row.get("type") == "gemini" and not row["id"].startswith(_BRIDGE):
            self._start_turn(row["id"], number, row.get("timestamp"))
            turn = self.turns[-1]
            turn.text = "".join(texts_of(row.get("content")))
            sent, cached, output, thoughts = token_counts(row.get("tokens"), "input", "cached", "output", "thoughts")
            turn.usage = Usage(sent, cached, output + thoughts)
            for call in as_objects(row.get("toolCalls")):
                self._add_call(number, call.get("id"), call.get("name"), call.get("args"))
        elif row.get("type") == "user":
            self.waiting += [text for text in texts_of(row.get("content")) if not text.startswith(_HOSTS_OWN)]
        for response in _responses(row):
            error = dig(response, "response", "error")
            self._take_result(response.get("id"), as_string(dig(response, "response", "output") or error), bool(error))

    def _add_result(self, exchange: Exchange, text: str, position: int) -> None:
        for call in as_objects(self.rows[exchange.row].get("toolCalls")):
            if call.get("id") == exchange.call.id:
                response = {"id": call["id"], "name": call.get("name"), "response": {"error": text}}
                call |= {"status": "cancelled", "result": [{"functionResponse": response}]}

    def _replace_results(self, row: Json, texts: dict[str, str]) -> None:
        for response in _responses(row):
            if text := texts.get(as_string(response.get("id"))):
                response["response"] = {"output": text}
        for call in as_objects(row.get("toolCalls")):
            if as_string(call.get("id")) in texts:
                call.pop("resultDisplay", None)

    def _message(self, text: str) -> Json:
        return {"id": str(uuid.uuid4()), "timestamp": now(), "type": "user", "content": [{"text": text}]}

    def _to_save(self) -> list[Json]:
        """Where a user message follows a result, Gemini would tell the model that it was interrupted."""
        rows = [self._header]
        for row, following in zip(self.rows, [*self.rows[1:], {"type": "user"}], strict=True):
            rows.append(row)
            if _responses(row) and following.get("type") == "user" and not _responses(following):
                bridge = {"id": _BRIDGE + row["id"], "timestamp": row.get("timestamp"), "type": "gemini"}
                rows.append(bridge | {"content": "Noted."})
        return rows

    def _fork(self, folder: str) -> str:
        self._header |= {"sessionId": self.id, "lastUpdated": now()}
        name = f"session-{time.strftime('%Y-%m-%dT%H-%M', time.gmtime())}-{self.id[:8]}.jsonl"
        return os.path.join(os.path.dirname(self.path), name)


def _responses(row: Json) -> list[Json]:
    """A result stands both in its call and in the user row after it."""
    lists = [row.get("content"), *(call.get("result") for call in as_objects(row.get("toolCalls")))]
    return as_objects([part.get("functionResponse") for parts in lists for part in as_objects(parts)])


HEADLESS = Headless(
    program="gemini",
    arguments=lambda resume, budget, own: ["--output-format", "stream-json", *resume, *own],
    open_history=GeminiHistory,
    folder=projects_folder,
    file_pattern="*/chats/session-*-{id:.8}.jsonl",
    result_mark=b'"functionResponse"',
    closing=lambda event: Closing(as_string(dig(event, "error", "message"))),
    open_by_path="--session-file",
    # Stopped politely in mid-request, Gemini rewinds its transcript to the prompt, and the work since is lost.
    stop_signal="SIGKILL",
)
