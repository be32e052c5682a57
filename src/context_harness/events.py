"""What every assistant's hooks and transcripts become: one class for each kind of event.

A new kind is a class here. Give it a line in `record/markdown.py` if a model should be told of it, and a place in
`TOOL_USE` if it shows that work was done.
"""

from context_harness.base.hints import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from typing import ClassVar, dataclass_transform
else:  # Importing `typing` or `dataclasses` would slow every hook.
    ClassVar = list

    def dataclass_transform(**_options):
        return lambda cls: cls


KINDS: "dict[str, type[Event]]" = {}  # by the name that a journal stores


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Fields:
    """A frozen dataclass in all but cost. An instance holds only the fields that were given."""

    kind: ClassVar[str] = ""
    defaults: ClassVar[dict[str, Any]] = {}  # noqa: RUF012

    def __init_subclass__(cls, kind: str = "") -> None:
        cls.defaults = cls.defaults | {name: getattr(cls, name) for name in cls.__annotations__}
        if kind and issubclass(cls, Event):
            cls.kind = kind
            KINDS[kind] = cls

    def __init__(self, **fields: Any) -> None:
        for name in fields:
            if name not in self.defaults:
                raise TypeError(f"{type(self).__name__} has no field {name}")
        self.__dict__.update(fields)

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self.__dict__ | changes)

    def fields(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        return {name: value for name, value in self.__dict__.items() if value != self.defaults[name]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fields) and type(other) is type(self) and other.fields() == self.fields()

    def __hash__(self) -> int:
        return hash((self.kind, self.__dict__.get("id") or ""))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.fields().items())})"


class Event(_Fields):
    """One thing that happened. Paths are relative to the work tree, with `/`; lines count from 1, inclusive."""

    assistant: str = ""  # empty for the person's own terminal
    conversation: str = ""  # the assistant's id for it
    time: float = 0.0  # seconds since the epoch; 0 where a transcript has none
    host_id: str = ""  # the assistant's id for the tool call or message, if it has one
    text: str = ""
    # The record fills in the rest.
    id: str = ""  # ours, which never changes
    source: Literal["", "transcript", "teammate"] = ""  # empty: a hook or a command saw it happen
    late: bool = False  # it was written after events that happened later, so its time gives its place
    branch: str = ""  # the one that was checked out
    worktree: str = ""  # git's name for a linked work tree; empty for the main one
    started: float = 0.0  # of a tool call: when its before-tool hook ran, if one did
    checksums: dict[str, int] | None = None  # of the files that were being watched; see record/watch.py


# What was said


class Request(Event):
    """The person's own words, never a machine's. Each starts a turn."""

    scripted: bool = False  # the host says that a program started this run
    images: int = 0  # how many were attached


class Prompt(Request, kind="prompt"):
    pass


class BundleRequest(Request, kind="task"):
    """What followed `/harness`, or was given to `orchestrate`."""


class Answer(Event, kind="answer"):
    """What the person chose or typed in a question dialog."""

    question: str = ""


class Declined(Event, kind="declined"):
    """The person turned down the tool call that `text` describes."""


class Plan(Event, kind="plan"):
    approved: bool | None = None  # None while the person has not said


class Reply(Event, kind="reply"):
    subagent: bool = False  # it is a subagent's report
    leads_to_a_call: bool = False  # a transcript ends after it, with a tool call that has no result


class Thought(Event, kind="thought"):
    """The model's reasoning, which points at code and is never quoted."""


class Todo(Event, kind="todo"):
    """The open items, one a line. It replaces any earlier list, unless it is about one `item`."""

    item: str = ""
    closed: bool = False  # that item is done or dropped


class Note(Event, kind="note"):
    pass


class Title(Event, kind="title"):
    """The host's own name for the conversation."""


# What was done


class Visit(Event):
    """A read or an edit of some lines of a file. `start` and `end` are 0 for all of it, or where they are unknown."""

    path: str = ""
    start: int = 0
    end: int = 0
    shell: bool = False  # by a shell command, not by a file tool


class Read(Visit, kind="read"):
    search: bool = False  # the lines were hits of a search


class Edit(Visit, kind="edit"):
    old: str = ""
    new: str = ""
    whole: bool = False  # `new` is the whole file
    append: bool = False  # `new` went at the end
    insert: bool = False  # `new` went in at line `start`
    all: bool = False  # every occurrence of `old` was replaced
    deleted: bool = False
    unconfirmed: bool = False  # the host reports a failed edit as it does a good one

    @property
    def is_inferred(self) -> bool:
        """The file changed while a command ran that does not name it. The person may have saved it then."""
        return self.shell and self.unconfirmed and self.source in ("", "teammate")


class Outcome(Event):
    output: str = ""
    exit_code: int | None = None  # None where the assistant hides it
    failed: bool = False  # the assistant says so, but gives no exit code
    interrupted: bool = False  # by the person, a time limit or a kill
    job: str = ""  # the assistant's id for a background command


class Command(Outcome, kind="command"):
    """`text` is the command line."""

    cwd: str = "."  # the folder that it started in; ".." for any outside the work tree
    background: bool = False  # it was left running
    # What `record/commands.py` made of it, on its way in.
    may_edit: bool = False
    purpose: Literal["", "check", "run", "set-up", "browse", "fetch"] = ""
    core: str = ""  # the part that ran code or failed to set up, as it can be repeated from the root
    result: Literal["failed", "interrupted", "running", "unknown", "empty", "passed"] = "unknown"  # empty: no test ran
    error: str = ""  # the last line that says what went wrong; a script can print one and still exit 0
    suites: tuple[Any, ...] = ()  # of a check: the fields of each `Suite` that it ran


class JobEnd(Outcome, kind="job_end"):
    """A background command ended. Its `job` or `host_id` is that of the command."""


class Fetched(Event, kind="fetched"):
    """`text` came from outside the project: a web page, an MCP tool's result or an attached file."""

    origin: str = ""  # the address, the tool with its arguments, or the file's name


class Skill(Event, kind="skill"):
    """The assistant began to follow the skill or custom command that `text` names."""


class Elsewhere(Event, kind="elsewhere"):
    """A file of another repository was edited. `text` is its path from this work tree."""


class Stop(Event, kind="stop"):
    """A turn ended. If it did not end normally, it has a `cause`, and `text` is the host's message."""

    cause: Literal["", "limit", "error", "interrupt"] = ""


class Compact(Event, kind="compact"):
    """The assistant shortened its context."""

    restore: bool = False  # it took no text then, so the next prompt brings the person's words back


# What we did


class BundleMade(Event, kind="bundle"):
    role: str = ""
    reduction_pct: float = 0.0
    orchestrator: str = ""
    diagnosis: str = ""
    snippets: tuple[Any, ...] = ()  # each as [path, start, end]


class Told(Event, kind="told"):
    """A conversation was told of some work, or opened its file. `text` says in a few words what it got."""

    form: Literal["handoff", "account", "card", "news", "restored", "file"] = "handoff"
    work: str = ""  # the id of the work, if that is not the conversation's own


class Picked(Event, kind="picked"):
    """The person chose this work to go on with, by a command."""

    to: str = ""  # the assistant that they named


class Synced(Event, kind="synced"):
    """The conversation's transcript was read, as it stood when it was last written."""

    written: float = 0.0


class Retracted(Event, kind="retracted"):
    """Earlier events turned out not to count, such as a prompt that was rewound or blocked."""

    ids: tuple[Any, ...] = ()


class GuardVerdict(Event, kind="verdict"):
    """`text` is the guard's reason."""

    guard: str = ""
    action: str = ""
    command: str = ""


class SculptDecision(Event, kind="decision"):
    """`text` is why sculpting acted as it did."""

    action: str = ""
    turn: int = 0
    by: str = ""
    tokens: int = 0
    cost: float = 0.0
    inner_tokens: int = 0  # what the assistant had spent by then
    inner_cost: float = 0.0
    copy: str = ""  # the id of the sculpted copy that goes on in this conversation's place


PERSONS_WORDS = (Request, Answer)
TOOL_USE = (Visit, Command, Fetched, Plan, Todo, Elsewhere)


def may_have_written(event: Event) -> bool:
    return isinstance(event, Edit) or (isinstance(event, Command) and event.may_edit)
