"""Starting processes. Those that nobody waits for hold none of our streams, or a host would wait for them."""

import os
import sys
from collections.abc import Callable, Mapping

from context_harness.base.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

_NO_WINDOW, _NEW_PROCESS_GROUP = 0x08000000, 0x200  # on Windows


def user_environment() -> dict[str, str]:
    """Return the environment for a program of the user's: ours, without what `__main__` added to it on Windows."""
    ours = ("NODEFAULTCURRENTDIRECTORYINEXEPATH", "context-harness")
    return {name: value for name, value in os.environ.items() if (name.upper(), value) != ours}


def start_module(name: str, *arguments: str) -> None:
    """Run one of our modules as a program that outlives us. -P keeps the project's own modules off the import path."""
    _detach([sys.executable, "-P", "-m", name, *arguments], None, os.environ)


def start_brief(command: list[str], output: int, env: Mapping[str, str]) -> None:
    """Start a program that soon ends, printing into an open file."""
    if sys.platform == "win32":
        _detach(command, output, env)
    else:  # Importing subprocess would take longer than all the rest.
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 2)]
        os.posix_spawnp(command[0], command, env, file_actions=[(os.POSIX_SPAWN_DUP2, output, 1), *silenced])


def start_thread(work: "Callable[[], T]") -> "Callable[[], T]":
    """Start `work`, and return a function that waits for its result. `concurrent.futures` is slow to import."""
    from threading import Thread

    results = []

    def run() -> None:
        try:
            results.append(work())
        except Exception:  # `wait` tries again, where the caller can hear of it.
            pass

    def wait() -> "T":
        thread.join()
        return results[0] if results else work()

    thread = Thread(target=run, daemon=True)
    thread.start()
    return wait


def _detach(command: list[str], output: int | None, env: Mapping[str, str]) -> None:
    from subprocess import DEVNULL, Popen

    flags = _NO_WINDOW | _NEW_PROCESS_GROUP if sys.platform == "win32" else 0
    stdout = DEVNULL if output is None else output
    Popen(command, stdin=DEVNULL, stdout=stdout, stderr=DEVNULL, env=env, start_new_session=True, creationflags=flags)
