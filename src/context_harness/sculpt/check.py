"""The user's `--check` command: the only thing that can call a run done."""

import subprocess
import tempfile
import time
from contextlib import suppress

from context_harness.base.text import decode, shorten_middle
from context_harness.redact import redact
from context_harness.sculpt.process import Child

_SECONDS = 600
_QUICK_SECONDS = 2
_SHARE_OF_TIME = 0.2
_READ_BYTES = 200_000


class Check:
    def __init__(self, command: str) -> None:
        self.command = command
        self.passed: bool | None = None  # None until it has run
        self.output = ""
        self.seconds = self.ended = 0.0

    def run(self) -> bool:
        if not self.command:
            return False
        started = time.monotonic()
        with tempfile.TemporaryFile() as log:
            child = Child(self.command, subprocess.DEVNULL, log, log)
            try:
                self.passed = False
                with suppress(subprocess.TimeoutExpired):
                    self.passed = child.process.wait(_SECONDS) == 0
            finally:
                child.end()
            log.seek(max(log.seek(0, 2) - _READ_BYTES, 0))
            self.output = shorten_middle(redact(decode(log.read())).strip(), 2_000)
        self.ended = time.monotonic()
        self.seconds = self.ended - started
        return self.passed

    def is_affordable(self) -> bool:
        """Tell whether running it now, on the off chance, would take only a small part of the run's time."""
        return self.seconds < max(_QUICK_SECONDS, (time.monotonic() - self.ended) * _SHARE_OF_TIME)
