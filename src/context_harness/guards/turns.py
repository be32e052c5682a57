"""What was uncommitted as each turn began: the only proof that a change made by shell is the assistant's alone."""

from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace
from context_harness.record.watch import read_listing, turn_listings


class TurnStart(NamedTuple):
    started: float
    uncommitted: tuple[str, ...]  # a nested repository ends in "/"

    def found_clean(self, path: str) -> bool:
        return not any(f"{path}/".startswith(f"{entry.rstrip('/')}/") for entry in self.uncommitted)


class Turns:
    """The saved starts of one conversation's turns. Each is read once, however many files are asked about."""

    def __init__(self, workspace: Workspace, conversation: str) -> None:
        self.workspace = workspace
        self._listings = turn_listings(workspace, conversation)
        self._read: dict[float, TurnStart | None] = {}

    def at(self, moment: float) -> TurnStart | None:
        """Return the last turn to begin before a moment, if git listed it."""
        start = max((start for start in self._listings if start <= moment), default=None)
        if start is None:
            return None
        if start not in self._read:
            status = read_listing(self.workspace, self._listings[start])
            self._read[start] = TurnStart(start, (*status.changed, *status.untracked)) if status else None
        return self._read[start]
