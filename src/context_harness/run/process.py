"""Run a program to its end, and hold a bounded copy of what it printed."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

HEAD_BYTES = 1_000_000
TAIL_BYTES = 9_000_000
_GRACE_SECONDS = 1  # for the last output; a server that the command left behind holds the pipe open for ever
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


class Finished(NamedTuple):
    exit_code: int  # as a shell reports it: 128 + N after signal N
    output: bytes
    stopped: bool  # by the user or the system, so it neither passed nor failed


def execute(command: Sequence[str]) -> Finished:
    """Run a program without a shell, on our own standard input. Raise OSError if it cannot start."""
    # Windows finds `npm.cmd` only when asked for it by its full name.
    program = (shutil.which(command[0]) if sys.platform == "win32" else None) or command[0]
    capture = _Capture()
    process = subprocess.Popen([program, *command[1:]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0)
    reader = threading.Thread(target=capture.drain, args=(process,), daemon=True)
    with _passing_signals_to(process) as received:
        reader.start()
        code = process.wait()
        reader.join(_GRACE_SECONDS)
    return Finished(128 - code if code < 0 else code, capture.output(), bool(received) or -code in _STOPPING)


class _Capture:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_bytes = self._dropped = 0

    def drain(self, process: "subprocess.Popen[bytes]") -> None:
        while process.stdout and (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            with self._lock:
                self._add(chunk)

    def output(self) -> bytes:
        with self._lock:
            head, tail, dropped = bytes(self._head), b"".join(self._tail), self._dropped
        if not dropped:
            return head + tail
        # Half a secret would not be recognised, so the words at the cut go too.
        before, after = b"".join(head.rsplit(maxsplit=1)[:-1]), b"".join(tail.split(maxsplit=1)[1:])
        dropped += len(head) + len(tail) - len(before) - len(after)
        return before + f"\n[... {dropped:,} bytes of output were not kept ...]\n".encode() + after

    def _add(self, chunk: bytes) -> None:
        if len(self._head) < HEAD_BYTES:
            self._head += chunk
            return
        self._tail.append(chunk)
        self._tail_bytes += len(chunk)
        while self._tail_bytes > TAIL_BYTES:
            oldest = len(self._tail.popleft())
            self._tail_bytes -= oldest
            self._dropped += oldest


@contextmanager
def _passing_signals_to(process: "subprocess.Popen[bytes]") -> Iterator[list[int]]:
    """Let the program decide what a signal means, and outlive it to report that."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        if number != signal.SIGINT or not _terminal_sent_it():
            process.send_signal(number)

    wanted = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    former = {number: signal.signal(number, pass_on) for number in wanted}
    try:
        yield received
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)


def _terminal_sent_it() -> bool:
    """A terminal gives Ctrl-C to the program too, and a second one would cut its clean-up short."""
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
