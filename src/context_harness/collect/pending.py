"""Collect the changes on the side: git works on another core while we rank."""

from collections.abc import Collection
from threading import Thread

from context_harness.base import git
from context_harness.collect.changes import collect_changes
from context_harness.collect.own_files import is_own_file
from context_harness.collect.records import Changes
from context_harness.config import Config


class PendingChanges:
    def __init__(self, config: Config, status: git.Status | None) -> None:
        self._config, self._status = config, status
        self._changes: Changes | None = None
        self._thread = Thread(target=self._collect, daemon=True)
        self._thread.start()

    def result(self, named: Collection[str]) -> Changes:
        """Return the changes, with those to our own files that the task has turned out to name."""
        self._thread.join()
        if self._status and (self._changes is None or any(map(is_own_file, named))):
            return collect_changes(self._config, self._status, named)
        return self._changes or Changes()

    def _collect(self) -> None:
        try:
            self._changes = collect_changes(self._config, self._status) if self._status else None
        except Exception:  # `result` tries again, where the caller can hear of it.
            pass
