"""The few events that every assistant's hooks and transcripts become, the keys of their data, and groups of them."""

from collections.abc import Mapping
from types import MappingProxyType

from context_harness.base.hints import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from typing import TypedDict
else:

    class TypedDict(dict):  # Importing `typing` would slow every hook.
        def __init_subclass__(cls, total):
            pass


Kind = Literal[
    "prompt",  # text: the person's own words, never a machine's
    "task",  # text: what followed /harness, or `orchestrate --prompt`
    "answer",  # text: what the person chose or typed in a question dialog
    "plan",  # text: a plan that was put to the person
    "reply",  # text: the assistant's words
    "thought",  # text: the model's reasoning, which ranks code and is never quoted
    "read",  # path; start and end, both 0 for the whole file
    "edit",  # path; old and new text where known; start and end of the new lines where known
    "command",  # text: the command line; output; exit_code, None where the assistant hides it
    "job_end",  # a background command ended: id of the call that began it, output and exit_code, where known
    "todo",  # text: the open items, one a line; replaces any earlier list
    "note",  # text
    "stop",  # text: why, if the turn did not end normally
    "compact",  # the assistant shortened its context
    "bundle",  # we made a bundle
    "handoff",  # this conversation was told of others' work; from the terminal, `handoff` was run
    "verdict",  # text: a guard's reason
    "decision",  # text: why sculpting acted as it did
]

REQUESTS: tuple[Kind, ...] = ("prompt", "task")  # each starts a turn
PERSONS_WORDS: tuple[Kind, ...] = (*REQUESTS, "answer")
TURN_BOUNDS: tuple[Kind, ...] = (*REQUESTS, "stop")
FILE_VISITS: tuple[Kind, ...] = ("read", "edit")
WORK: tuple[Kind, ...] = ("reply", "plan", "read", "edit", "command", "todo", "note")  # more than asking
PASSING: tuple[Kind, ...] = ("read", "command", "thought")  # most of a journal's bulk, and soon out of date


class EventData(TypedDict, total=False):
    """What is particular to a kind. Journals are files that anyone can edit, so a stored value may be of any type."""

    # Any kind
    imported: bool  # it came from a transcript, not from a hook
    adopted: bool  # it came from another work tree, such as a teammate's
    branch: (
        str  # of requests, edits and notes: the one checked out; of a handoff: the other branch that the work is from
    )
    tree: dict[str, int]  # of a hook's requests, edits and commands: checksums of files; see session/watch.py
    # answer
    question: str
    # plan
    approved: bool  # false if the person rejected it; absent while they have not said
    # reply
    agent: bool  # a subagent's report
    # read and edit
    shell: bool  # done by a shell command, not by a file tool
    search: bool  # the lines were hits of a search
    whole: bool  # `new` is the whole file
    append: bool  # `new` went at the end
    insert: bool  # `new` went in at line `start`
    all: bool  # every occurrence of `old` was replaced
    deleted: bool
    # command and job_end
    cwd: str  # its folder, if that is not the project's root
    background: bool  # it was left running
    job: str  # the assistant's id for a background command
    cwd_outside: bool  # it ran outside the project
    interrupted: bool  # by the person, a time limit or a kill
    failed: bool  # the assistant says so, but gives no exit code
    # stop
    cause: Literal["limit", "error", "interrupt"]
    # todo
    item: str  # the id of the one item that changed; the rest of the list stands
    closed: bool  # that item is done or dropped
    # compact
    restore: bool  # the assistant took no text then, so the next prompt brings it
    # bundle
    role: str
    reduction_pct: float
    orchestrator: str
    diagnosis: str
    snippets: list[list[str | int]]  # each as [path, start, end]
    # handoff
    continues: str  # the id of the conversation that was handed off
    to: str  # the assistant named with --to
    form: Literal["full", "pointer", "news", "restored"]  # absent in journals of 0.1.0
    carried: str  # what it held, in a few words
    # verdict and decision
    guard: str
    action: str
    command: str
    turn: int
    by: str
    tokens: int
    cost: float
    copy: str  # the id of the sculpted copy that goes on in this conversation's place


class Event(NamedTuple):
    """One thing that happened. Paths are relative to the project, with `/`; lines count from 1, inclusive."""

    kind: Kind
    assistant: str = ""  # empty for the user's own terminal
    conversation: str = ""  # the assistant's id for it
    time: float = 0.0  # seconds since the epoch; 0 where a transcript has none
    id: str = ""  # the assistant's id for the tool call or message, if it has one
    text: str = ""
    path: str = ""
    start: int = 0
    end: int = 0
    old: str = ""
    new: str = ""
    output: str = ""
    exit_code: int | None = None
    data: EventData | Mapping[str, Any] = MappingProxyType({})  # As read from a journal, it is any JSON object.
