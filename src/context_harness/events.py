"""The few events that every assistant's hooks and transcripts become."""

from collections.abc import Mapping
from types import MappingProxyType

from context_harness.base.hints import Any, Literal, NamedTuple

Kind = Literal[
    "prompt",  # text: the user's words
    "task",  # text: what followed /harness, or `orchestrate --prompt`
    "reply",  # text: the assistant's words
    "thought",  # text: the model's reasoning, which ranks code and is never quoted
    "read",  # path; start and end, both 0 for the whole file
    "edit",  # path; old and new text where known; start and end of the new lines where known
    "command",  # text: the command line; output; exit_code, None where the host hides it
    "todo",  # text: the open items, one a line; replaces any earlier list, or with data.item only that item
    "note",  # text
    "stop",  # text: why, if the turn did not end normally
    "compact",  # the host shortened its context
    "bundle",  # data: role, reduction_pct, orchestrator, diagnosis, snippets as [path, start, end]
    "handoff",  # this conversation took over; data: continues, the id of the conversation before it
    "verdict",  # text: a guard's reason; data: guard, action
    "decision",  # text: why sculpting acted as it did; data: action, tokens, cost
]


class Event(NamedTuple):
    """One thing that happened. Paths are relative to the project, with `/`; lines count from 1, inclusive."""

    kind: Kind
    assistant: str = ""  # empty for the user's own terminal
    conversation: str = ""  # the host's id for it
    time: float = 0.0  # seconds since the epoch; 0 where a transcript has none
    id: str = ""  # the host's id for the tool call or message, if it has one
    text: str = ""
    path: str = ""
    start: int = 0
    end: int = 0
    old: str = ""
    new: str = ""
    output: str = ""
    exit_code: int | None = None
    data: Mapping[str, Any] = MappingProxyType({})  # JSON values particular to a kind
