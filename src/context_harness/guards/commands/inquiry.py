"""What is learnt while one command is judged, and the limit on the effort."""

import os
import time

from context_harness.base.hints import TYPE_CHECKING
from context_harness.config import Config
from context_harness.guards.commands.paths import canonical

if TYPE_CHECKING:
    from context_harness.guards.commands.git.repository import Repository

# Values are plain strings in which these Unicode noncharacters stand for what cannot be spelt out.
UNKNOWN = "\ufdd0"  # text that only running the command would reveal
ENTRIES = "\ufdd1"  # as a path's last part: every entry of the folder
FILES = "\ufdd2"  # as a path's last part: every file below the folder, at any depth
SOME = "\ufdd3"  # as a path's last part: the entries that pass a filter
_GIANT = 100_000


def is_vague(text: str) -> bool:
    """Tell whether a value holds a stand-in, so that nothing can be concluded from its spelling."""
    return any(mark in text for mark in (UNKNOWN, ENTRIES, FILES, SOME))


class Refusal(Exception):
    """The command is catastrophic. The message gives the fact and the way forward."""


class TooComplex(Exception):
    """The command is too long or too deeply nested to follow in the time that a hook has."""


class Inquiry:
    def __init__(self, config: Config, text: str, assistant: str, conversation: str) -> None:
        self.config = config
        self.text = text
        self.assistant = assistant
        self.conversation = conversation
        self.home = canonical(os.path.realpath(os.path.expanduser("~")))
        self.question = ""  # about uncommitted work that would be lost
        self.gap = ""  # the first thing that could not be checked
        self.meant_for = ""  # "powershell" or "cmd", if the text uses their commands

        # What the command's earlier parts would have done by now.
        self.files: dict[str, str] = {}
        self.folders: set[str] = set()
        self.links: dict[str, str] = {}
        self.may_have_made_folders = False
        self.repositories: dict[str, Repository] = {}
        self.git_settings: dict[str, str] = {}
        self.untouched: dict[str, set[str]] = {}  # for a folder listed whole, the entries not yet deleted or changed
        self.unset_variable = ""  # the latest to expand to nothing
        self.decisions = 0  # counts the conditions met, to tell what runs unconditionally
        self.doubts = 0  # counts those of them that could not be told
        self.listed_at = 0  # `doubts` as a folder was last listed

        self.git_calls = 0
        self._steps = 0
        self._clock = time.process_time
        self._deadline = 0.0

    def allow(self, seconds: float, size: int) -> None:
        """Grant processor time, so that a busy machine gives the same verdict. A giant text gets real time instead."""
        self._clock = time.monotonic if size > _GIANT else time.process_time
        self._deadline = self._clock() + seconds

    def step(self, size: int = 0) -> None:
        """Account for a little work, or for handling `size` characters."""
        self._steps += 1 + size // 256
        if self._steps >= 64:
            self._steps = 0
            if self.is_late():
                raise TooComplex

    def is_late(self, margin: float = 0) -> bool:
        return self._clock() + margin > self._deadline

    def unchecked(self, why: str) -> None:
        self.gap = self.gap or why
