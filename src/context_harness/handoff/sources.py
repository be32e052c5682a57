"""Bring the record up to date before work is handed on: from saved conversations, and from the tree."""

import time
from collections.abc import Iterable

from context_harness.assistants import title_of
from context_harness.assistants.transcripts import Transcript, find_transcripts
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.events import Synced
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.work.branches import Branches

_NEWEST = 3  # the work, and perhaps a side question or two since
_READING_SECONDS = 1.5  # after which no further transcript is begun


class Saved:
    """The conversations that assistants have saved for this project since a time, the newest first."""

    def __init__(self, record: Record, since: float = 0) -> None:
        self.record = record
        self.problems: list[str] = []
        oldest = max(since, time.time() - record.config.handoff.max_age_hours * 3600)
        self.found = find_transcripts(record.workspace, None, self.problems, since=oldest)
        self._branches = Branches(record.workspace)
        self._deadline = time.monotonic() + _READING_SECONDS

    def import_newest(self, without: str = "") -> bool:
        """Read the latest on this branch, but for the conversation `without`. Tell whether any had changed."""
        return self._import([transcript for transcript in self.here() if transcript.conversation != without][:_NEWEST])

    def import_these(self, conversations: Iterable[str]) -> bool:
        wanted = set(conversations)
        self._deadline = time.monotonic() + _READING_SECONDS
        return self._import([transcript for transcript in self.found if transcript.conversation in wanted])

    def here(self) -> list[Transcript]:
        return [
            each for each in self.found if self._branches.includes(self._branch(each), each.started or each.updated)
        ]

    def take(self, transcript: Transcript, into: Journal | None = None) -> Journal:
        from context_harness.record.transcripts import import_transcript

        return import_transcript(self.record, transcript, self._branch(transcript), into)

    def _import(self, transcripts: list[Transcript]) -> bool:
        has_changed = False
        for transcript in transcripts:
            try:
                if time.monotonic() < self._deadline and not self._is_known(transcript):
                    self.take(transcript)
                    has_changed = True
            except HarnessError as error:
                self.problems.append(f"A conversation of {title_of(transcript.assistant)} was not used. {error}")
        return has_changed

    def _is_known(self, transcript: Transcript) -> bool:
        journal = self.record.journal_of(transcript.assistant, transcript.conversation)
        readings = journal.of_kind(Synced) if journal else []
        return any(
            (each.conversation, each.written) == (transcript.conversation, transcript.updated) for each in readings
        )

    def _branch(self, transcript: Transcript) -> str:
        """Git's log knows which branch was checked out at the time. A host may record none, or only the first."""
        is_named = transcript.branch not in ("", "HEAD", git.DETACHED) and self.record.workspace.has_git
        if is_named and not self._branches.was_left(transcript.branch, transcript.started, transcript.updated):
            return transcript.branch
        return self._branches.at(transcript.updated)
