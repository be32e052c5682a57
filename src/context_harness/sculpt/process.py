"""Child processes that can be held still, and that never outlive us."""

import glob
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

_GRACE_SECONDS = 5
_MARK = "HARNESS_RUN"  # inherited, so it finds what has left its parent's process group
_RUN = os.urandom(8).hex()
# Waits on a pipe that closes only if we are killed.
_WATCHDOG = 'read -r _; kill -s TERM -- "-$0"; kill -s CONT -- "-$0"; sleep 5; kill -s KILL -- "-$0"'


class Child:
    """A program in a process group of its own, out of reach of the terminal's Ctrl-C. A string goes to the shell."""

    def __init__(self, command: str | Sequence[str], stdin: IO[bytes] | int, out: IO[bytes], err: IO[bytes]) -> None:
        self.process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            env=os.environ | {_MARK: _RUN},
            stdin=stdin,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        self.watchdog = None
        if sys.platform != "win32":
            quiet = subprocess.DEVNULL
            watch = ["/bin/sh", "-c", _WATCHDOG, str(self.process.pid)]
            self.watchdog = subprocess.Popen(
                watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )

    def hold(self) -> None:
        """Keep it from taking another step. Windows cannot, so there it goes on during a review."""
        if sys.platform != "win32":
            self._signal(signal.SIGSTOP)

    def release(self) -> None:
        if sys.platform != "win32":
            self._signal(signal.SIGCONT)

    def end(self, politely: int = signal.SIGTERM) -> None:
        """End it and the rest of its group, by force if need be."""
        if sys.platform == "win32":
            if self.process.poll() is None:
                command = ["taskkill", "/T", "/F", "/PID", str(self.process.pid)]
                with suppress(subprocess.TimeoutExpired):
                    subprocess.run(command, capture_output=True, timeout=_GRACE_SECONDS)
                self.process.kill()
        else:
            try:
                self._signal(politely)
                self.release()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(_GRACE_SECONDS)
            finally:
                self._signal(signal.SIGKILL)
        self.process.wait()
        if self.watchdog:
            self.watchdog.kill()
            self.watchdog.communicate()

    def _signal(self, number: int) -> None:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)


def end_descendants() -> None:
    """End what our children left running elsewhere, such as the command of an assistant that crashed. Linux only."""
    if sys.platform == "linux":
        mark = f"{_MARK}={_RUN}".encode()
        for path in glob.glob("/proc/[0-9]*/environ"):
            with suppress(OSError), open(path, "rb") as file:
                if mark in file.read().split(b"\0"):
                    os.kill(int(path.split("/")[2]), signal.SIGKILL)
