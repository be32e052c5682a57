"""What all the things that we install have in common. `init`, `uninstall` and `doctor` see only this."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from context_harness.assistants.setup import Feature
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.install.plan import MAX_BYTES, InstallPlan

# How something that is installed compares with what is wanted.
State = Literal["current", "missing", "outdated", "unneeded", "changed", "foreign"]
_MEANINGS: dict[State, str] = {
    "missing": "is missing",
    "outdated": "is outdated",
    "unneeded": "is no longer needed",
    "changed": "was changed by hand",
    "foreign": "there is not ours",
}
_MARKS = re.compile(rb"context-harness(?:: begin| revision)|harness-cli\S{0,8} hook", re.IGNORECASE)


@dataclass
class Part:
    """Our share of one file. For a file that must be left alone, the methods raise HarnessError with the cause."""

    plan: InstallPlan
    path: str
    role: str  # what the host calls it: "hooks", "skill", "rule"...

    @property
    def text(self) -> str:
        return self.plan.read(self.path) or ""

    def states(self, features: Collection[Feature]) -> dict[str, State]:
        """Return the state of each hook event, or of the whole part under the key ""."""
        raise NotImplementedError

    def sync(self, features: Collection[Feature]) -> None:
        """Plan to add, update or drop it to suit the features. What the user changed stays."""
        raise NotImplementedError

    def remove(self) -> None:
        self.sync(())

    def lines(self) -> list[str]:
        """Return the installed commands that run our hook."""
        return []

    def problems(self, features: Collection[Feature]) -> Iterator[tuple[State, str]]:
        """Return a sentence for each state that is not as it should be."""
        states = self.states(features)
        for state, meaning in _MEANINGS.items():
            events = [event for event in states if states[event] == state]
            if any(events) and state == "changed":  # Unlike a text, a hook has no stamp that would tell which.
                meaning += " or written by another release"
            if any(events):
                yield state, f"{self.path}: the hook for {', '.join(events)} {meaning}."
            elif events:
                yield state, f"{self.path}: the {self.role} {meaning}."

    def has_our_marks(self) -> bool:
        """Look in the bytes, which works even if the file can no longer be parsed."""
        try:
            data = read_bytes(self.plan.workspace.path(self.plan.resolve(self.path)), MAX_BYTES)
        except (OSError, HarnessError):
            return False
        return bool(_MARKS.search(data.replace(b"\0", b"")))
