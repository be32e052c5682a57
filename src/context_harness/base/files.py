"""Reading without hanging, and writing without losing."""

import os
import stat
import sys
import time

from context_harness.base.errors import HarnessError

BINARY = getattr(os, "O_BINARY", 0)
NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_REPLACE_SECONDS = 0.5 if sys.platform == "win32" else 0


def read_bytes(path: str, limit: int = -1) -> bytes:
    """Return up to `limit` bytes of a regular file. Raise OSError for a FIFO or device, which could block for ever."""
    descriptor = os.open(path, os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0))
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file", path)
    with open(descriptor, "rb") as file:
        return file.read(limit if 0 <= limit < status.st_size else -1)


def write_atomic(path: str, content: str | bytes, mode: int = 0o666, durable: bool = False) -> None:
    """Replace a file whole or not at all, keeping its permissions. A link at `path` is replaced, not followed."""
    if isinstance(content, str):
        content = content.encode("utf-8", "replace")
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode), "wb") as file:
            file.write(content)
            if durable:  # Worth its milliseconds only where a power cut would lose something for good.
                file.flush()
                os.fsync(file.fileno())
        if os.path.isfile(path) and not os.path.islink(path):
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        _replace(draft, path)
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)


def _replace(draft: str, path: str) -> None:
    """Windows refuses while anyone has the file open, as another hook or a virus scanner does for a moment."""
    deadline = time.monotonic() + _REPLACE_SECONDS
    while True:
        try:
            return os.replace(draft, path)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)


class Busy(HarnessError):
    """Another process held a lock for longer than we would wait."""


class Lock:
    """An exclusive lock between processes, which the system releases if its holder is killed."""

    def __init__(self, path: str, seconds: float) -> None:
        self.path = path
        self.seconds = seconds

    def __enter__(self) -> None:
        self.descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | NO_FOLLOW, 0o666)
        deadline = time.monotonic() + self.seconds
        while not _try_lock(self.descriptor):
            if time.monotonic() >= deadline:
                os.close(self.descriptor)
                raise Busy(f"Another harness-cli process holds {self.path}. Try again in a moment.")
            time.sleep(0.005)

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
