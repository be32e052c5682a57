"""The shape of a parsed command. A word is a list of parts, and a script a list of chains."""

from collections.abc import Sequence

from context_harness.base.hints import NamedTuple

# A field that is annotated with a bare string would cost every hook a millisecond.
Word = Sequence["Part"]
Command = tuple["Form", list["Redirect"]]
Script = list["Chain"]


class PlainText(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """$name, or ${prefix name[index] operator argument}."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: str = ""
    operator: str = ""
    argument: Word = ()
    key: Word = ()  # the subscript, ready to expand


class Substitution(NamedTuple):
    kind: str  # "$" for $(...) and backticks, "<" or ">" for a process
    script: Script
    quoted: bool


class Arithmetic(NamedTuple):
    expression: Word


class Elements(NamedTuple):
    """The (a b c) of an array assignment."""

    words: list[Word]


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: list["Part"]  # a heredoc's body is filled in when its line ends


class Simple(NamedTuple):
    words: list[Word]


class Group(NamedTuple):
    script: Script
    subshell: bool


class If(NamedTuple):
    branches: list[tuple[Script, Script]]  # condition and body; `else` has an empty condition


class LoopForm(NamedTuple):
    keyword: str  # for, while or until
    body: Script
    condition: Script
    name: str = ""
    words: list[Word] | None = None  # None: the positional parameters


class Case(NamedTuple):
    subject: Word
    branches: list[tuple[list[Word], Script, bool]]  # patterns, body, and whether it falls through


class Function(NamedTuple):
    name: str
    body: Command


class Pipeline(NamedTuple):
    operator: str  # "&&" or "||" before it; empty for a chain's first
    negated: bool
    commands: list[Command]


class Chain(NamedTuple):
    pipelines: list[Pipeline]
    background: bool


Part = PlainText | Parameter | Substitution | Arithmetic | Elements
Form = Simple | Group | If | LoopForm | Case | Function
