"""One deadline for a whole exchange. Socket timeouts cannot give that: each dripped byte restarts them."""

import time
from collections.abc import Callable
from typing import TypeVar

from context_harness.models.base import TimedOut

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """Return the seconds left, or raise TimedOut, so that abandoned work sends nothing more."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed()
        return left

    def missed(self) -> TimedOut:
        return TimedOut(f"It timed out, with no full answer within {round(self.seconds, 2):g} s.")

    def run(self, work: Callable[[], T]) -> T:
        """Return what `work` returns, or abandon it at the deadline."""
        from concurrent.futures import Future, wait
        from threading import Thread

        future: Future[T] = Future()

        def attempt() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        left = self.left()
        Thread(target=attempt, daemon=True).start()  # An executor's threads would keep the process from exiting.
        if not wait([future], left).done:
            raise self.missed()
        return future.result()
