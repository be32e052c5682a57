"""Read a host's SQLite database while the host has it open."""

import os
from typing import Any

from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes

_WAIT_SECONDS = 1


def is_database(path: str) -> bool:
    return read_bytes(path, 16).startswith(b"SQLite format 3")


class Database:
    def __init__(self, path: str) -> None:
        self.path = path

    def __enter__(self) -> "Database":
        import sqlite3

        plain = os.path.abspath(self.path).replace(os.sep, "/").lstrip("/")
        escaped = plain.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        try:
            self._connection = sqlite3.connect(f"file:/{escaped}?mode=ro", uri=True, timeout=_WAIT_SECONDS)
        except sqlite3.Error as error:
            raise self._unreadable(error) from error
        self._connection.text_factory = lambda data: data.decode("utf-8", "replace")
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def select(self, query: str, *values: object) -> list[Any]:
        """Return the rows. A table that this release of the host does not have is empty."""
        import sqlite3

        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            if str(error).startswith("no such "):
                return []
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> HarnessError:
        advice = "Try again in a moment, or close" if "locked" in str(error) else "Check that it opens in"
        return HarnessError(f"{self.path} could not be read: {error}. {advice} the assistant that owns it.")
