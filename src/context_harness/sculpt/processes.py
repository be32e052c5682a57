"""The programs that a run starts: the assistant and the user's check. They can be paused, and never outlive us."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.sculpt import Closing, EditableHistory, load_headless
from context_harness.assistants.values import Json, as_object, as_string
from context_harness.base.background import user_environment
from context_harness.base.errors import HarnessError
from context_harness.base.text import decode, shorten_middle
from context_harness.redact import redact

_GRACE_SECONDS = 5
_MARK = "HARNESS_RUN"  # inherited, so it finds what has left its parent's process group
_RUN = os.urandom(8).hex()
# Ends a process group if we are killed: only then does the pipe that it reads close.
_WATCHDOG = 'read -r _; kill -s TERM -- "-$0"; kill -s CONT -- "-$0"; sleep 5; kill -s KILL -- "-$0"'
_ON_WINDOWS = {"SIGSTOP": psutil.Process.suspend, "SIGCONT": psutil.Process.resume}  # Any other signal kills.
_POLL_SECONDS = 0.002
_SEARCH_SECONDS = 0.01
_CHECK_SECONDS = 600
_QUICK_SECONDS = 2  # A check that is quicker may run after any turn.
_SHARE_OF_TIME = 0.2  # of the run, for a slower one
_READ_BYTES = 200_000


class Child:
    """A program in a process group of its own, out of reach of the terminal's Ctrl-C. A string goes to the shell."""

    def __init__(self, command: str | Sequence[str], stdin: IO[bytes] | int, out: IO[bytes], err: IO[bytes]) -> None:
        self.process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            env=user_environment() | {_MARK: _RUN},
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

    def send(self, name: str) -> None:
        """Send a signal to it and all that it started."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.Signals[name])
        elif self.process.poll() is None:  # Windows has neither these signals nor process groups.
            with suppress(psutil.Error):
                parent = psutil.Process(self.process.pid)
                for process in [parent, *parent.children(recursive=True)]:
                    with suppress(psutil.Error):
                        _ON_WINDOWS.get(name, psutil.Process.kill)(process)

    def end(self, politely: str = "SIGTERM") -> None:
        """End it and the rest of its group, by force if need be."""
        try:
            self.send(politely)
            self.send("SIGCONT")
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
        finally:
            self.send("SIGKILL")
        self.process.wait()
        if self.watchdog:
            self.watchdog.kill()
            self.watchdog.communicate()


def end_descendants() -> None:
    """End what our children left running elsewhere, such as the command of an assistant that crashed."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == _RUN:
                process.kill()


class HeadlessAssistant:
    """The user's assistant, with one conversation that outlasts its restarts."""

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self.host, self.arguments = load_headless(name), arguments
        self.program = shutil.which(self.host.program) or ""
        if not self.program:
            advice = f"Install {ASSISTANTS[name].title}, or choose another --assistant."
            raise HarnessError(f"`{self.host.program}` is not on PATH. {advice}")
        self.conversation = self.path = ""
        self._child: Child | None = None

    def start(self, prompt: str, budget: float) -> None:
        """Start or resume. Files take the place of pipes, which would block while we are busy reviewing."""
        self._seen = os.path.getsize(self.path) if self.path else 0
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._in, self._out, self._err = (Path(self._folder.name, name) for name in ("in", "out", "err"))
        self._in.write_bytes(prompt.encode())
        resume = [self.host.resume, self.conversation] if self.conversation else []
        command = [self.program, *self.host.arguments(resume, budget, self.arguments)]
        with self._in.open("rb") as stdin, self._out.open("wb") as out, self._err.open("wb") as err:
            self._child = Child(command, stdin, out, err)

    def pauses(self) -> Iterator[EditableHistory]:
        """Yield the conversation, with the assistant paused, each time that tools have answered."""
        while (child := self._child) and child.process.poll() is None:
            if not self._locate():
                time.sleep(_SEARCH_SECONDS)
            elif not self._has_new_result():
                time.sleep(_POLL_SECONDS)
            else:
                child.send("SIGSTOP")
                yield self.host.open_history(self.path)
                child.send("SIGCONT")

    def stop(self) -> Closing:
        """End the process if it still runs, and return what it said last."""
        child, self._child = self._child, None
        if not child:
            return Closing()
        code = child.process.poll()
        child.end(self.host.stop_signal)
        with self._folder:
            self._locate()
            last_of_type = {as_string(event.get("type")): event for event in self._events()}
            closing = self.host.closing(last_of_type.get(self.host.closing_type, {}))
            complaint = "\n".join(decode(self._err.read_bytes()).strip().splitlines()[-3:])
        if code is None:
            return closing._replace(error="")
        if closing.error or code == 0:
            return closing
        if code < 0:
            return closing._replace(error=f"It was killed by signal {-code}.")
        return closing._replace(error=f"It exited with code {code}. {complaint}".strip())

    def history(self) -> EditableHistory | None:
        return self.host.open_history(self.path) if self.path else None

    def _events(self) -> list[Json]:
        return [as_object(line) for line in self._out.read_bytes().splitlines()]

    def _locate(self) -> bool:
        if not self.conversation:
            ids = (as_string(event.get(self.host.id_key)) for event in self._events())
            self.conversation = next(filter(None, ids), "")
        if self.conversation and not self.path:
            self.path = self.host.transcript_of(self.conversation)
        return bool(self.path)

    def _has_new_result(self) -> bool:
        with open(self.path, "rb") as file:
            file.seek(self._seen)
            added = file.read()
        whole_rows = added[: added.rfind(b"\n") + 1]
        self._seen += len(whole_rows)
        return self.host.result_mark in whole_rows


class UserCheck:
    """The `--check` command: the only thing that can call a run done."""

    def __init__(self, command: str) -> None:
        self.command = command
        self.output = ""
        self.seconds = self.ended = 0.0

    def run(self) -> bool:
        if not self.command:
            return False
        started = time.monotonic()
        with tempfile.TemporaryFile() as log:
            child = Child(self.command, subprocess.DEVNULL, log, log)
            try:
                passed = child.process.wait(_CHECK_SECONDS) == 0
            except subprocess.TimeoutExpired:
                passed = False
            finally:
                child.end()
            log.seek(max(log.seek(0, 2) - _READ_BYTES, 0))
            self.output = shorten_middle(redact(decode(log.read())).strip(), 2_000)
        self.ended = time.monotonic()
        self.seconds = self.ended - started
        return passed

    def is_affordable(self) -> bool:
        """Tell whether running it now, with no sign of a fix, would take only a small part of the run's time."""
        return self.seconds < max(_QUICK_SECONDS, (time.monotonic() - self.ended) * _SHARE_OF_TIME)
