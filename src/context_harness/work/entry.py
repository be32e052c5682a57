"""A piece of work as a list shows it. It stands alone, so that a search of a warm cache loads little."""

from collections.abc import Sequence

from context_harness.base.hints import NamedTuple

LINE_BYTES = 200


class Match(NamedTuple):
    who: str
    text: str


class Entry(NamedTuple):
    """The fields are the keys of `history --json`."""

    id: str
    started: float
    updated: float
    assistants: list[str]
    conversations: list[str]  # the assistants' own ids
    branch: str
    worktree: str  # git's name for it; in a listing its path, or nothing for the one that was asked from
    goal: str
    files: list[str]
    ending: str
    source: str  # "journal", "import", or "transcript" for a conversation that only its assistant recorded
    matches: Sequence[Match] = ()  # the line with the words, or the requests that led to the file's edits
    exchange: Sequence[Match] = ()  # that line with the request before it, or with the reply to it
    location: str = ""  # of that line in the work's file, as path:line
    missing: Sequence[str] = ()  # the words of the search that it lacks
