"""The programs that a run starts: the assistant and the user's check. They can be held still, and never outlive us."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import IO

import psutil

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.sculpt import Closing, EditableHistory, load_headless
from context_harness.assistants.values import Json, as_object, as_string
from context_harness.base.background import user_environment
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import decode, shorten_middle
from context_harness.redact import redact

_GRACE_SECONDS = 5
_MARK = "HARNESS_RUN"  # inherited, so it finds what has left its parent's process group
_RUN = os.urandom(8).hex()
# Waits on a pipe that closes only if we are killed.
_WATCHDOG = 'read -r _; kill -s TERM -- "-$0"; kill -s CONT -- "-$0"; sleep 5; kill -s KILL -- "-$0"'
_POLL_SECONDS = 0.002
_SEARCH_SECONDS = 0.01
_CHECK_SECONDS = 600
_QUICK_SECONDS = 2
_SHARE_OF_TIME = 0.2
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

    def hold(self) -> None:
        """Keep it from taking another step."""
        if sys.platform == "win32":
            self._for_each_process(psutil.Process.suspend)
        else:
            self._signal(signal.SIGSTOP)

    def release(self) -> None:
        if sys.platform == "win32":
            self._for_each_process(psutil.Process.resume)
        else:
            self._signal(signal.SIGCONT)

    def end(self, politely: int = signal.SIGTERM) -> None:
        """End it and the rest of its group, by force if need be."""
        if sys.platform == "win32":
            self._for_each_process(psutil.Process.kill)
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

    def _for_each_process(self, action: Callable[[psutil.Process], None]) -> None:
        """Act on it and all that it started. Windows has no process group to signal."""
        if self.process.poll() is not None:
            return
        with suppress(psutil.Error):
            parent = psutil.Process(self.process.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.Error):
                    action(process)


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
        command = [self.program, *self.host.command_line(self.conversation, budget, self.arguments)]
        with ExitStack() as files:
            stdin, out, err = (files.enter_context(open(self._file(n), "w+b")) for n in ("in", "out", "err"))
            stdin.write(prompt.encode())
            stdin.seek(0)
            self._child = Child(command, stdin, out, err)

    def pauses(self) -> Iterator[EditableHistory]:
        """Yield the conversation, with the assistant held still, each time that tools have answered."""
        while (child := self._child) and child.process.poll() is None:
            if not self._locate():
                time.sleep(_SEARCH_SECONDS)
            elif not self._has_new_result():
                time.sleep(_POLL_SECONDS)
            else:
                child.hold()
                yield self.host.open_history(self.path)
                child.release()

    def stop(self) -> Closing:
        """End the process if it still runs, and return what it said last."""
        child, self._child = self._child, None
        if not child:
            return Closing()
        code = child.process.poll()
        child.end(self.host.stop_signal)
        with self._folder:
            self._locate()
            closing = self.host.closing(self._events())
            complaint = "\n".join(decode(read_bytes(self._file("err"))).strip().splitlines()[-3:])
        if code is None:
            return closing._replace(error="")
        if closing.error or code == 0:
            return closing
        if code < 0:
            return closing._replace(error=f"It was killed by signal {-code}.")
        return closing._replace(error=f"It exited with code {code}. {complaint}".strip())

    def history(self) -> EditableHistory | None:
        return self.host.open_history(self.path) if self.path else None

    def _file(self, name: str) -> str:
        return os.path.join(self._folder.name, name)

    def _events(self) -> list[Json]:
        return [as_object(line) for line in read_bytes(self._file("out")).splitlines()]

    def _locate(self) -> bool:
        if not self.conversation:
            ids = (as_string(event.get(self.host.id_key)) for event in self._events())
            self.conversation = next(filter(None, ids), "")
        if self.conversation and not self.path:
            self.path = self.host.transcript_of(self.conversation)
        return bool(self.path)

    def _has_new_result(self) -> bool:
        if os.path.getsize(self.path) == self._seen:
            return False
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
                    self.passed = child.process.wait(_CHECK_SECONDS) == 0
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
