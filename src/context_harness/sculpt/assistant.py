"""One start of a headless assistant, watched through its transcript."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.sculpt import Closing, EditableHistory, load_headless
from context_harness.assistants.tools.call import Json, as_object
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import decode
from context_harness.sculpt.process import Child

_POLL_SECONDS = 0.002
_SEARCH_SECONDS = 0.01


def find_program(assistant: str) -> str:
    name = load_headless(assistant).PROGRAM
    if program := shutil.which(name):
        return program
    raise HarnessError(
        f"`{name}` is not on PATH. Install {ASSISTANTS[assistant].title}, or choose another --assistant."
    )


class Assistant:
    """The user's assistant, with one conversation that outlasts its restarts."""

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self.host, self.program, self.arguments = load_headless(name), find_program(name), arguments
        self.conversation = self.path = ""
        self._child: Child | None = None

    def start(self, prompt: str, budget: float) -> None:
        """Start or resume. Files take the place of pipes, which would block while we are busy reviewing."""
        self._seen = os.path.getsize(self.path) if self.path else 0
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        command = [self.program, *self.host.arguments(self.conversation, budget, self.arguments)]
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
        child.end(self.host.STOP_SIGNAL)
        with self._folder:
            self._locate()
            closing = self.host.closing(self._events())
            complaint = "\n".join(decode(read_bytes(self._file("err"))).strip().splitlines()[-3:])
        if code is None:
            return closing._replace(error="")
        ending = f"It was killed by signal {-code}." if code < 0 else f"It exited with code {code}. {complaint}"
        return closing._replace(error=closing.error or (ending.strip() if code else ""))

    def history(self) -> EditableHistory | None:
        return self.host.open_history(self.path) if self.path else None

    def _file(self, name: str) -> str:
        return os.path.join(self._folder.name, name)

    def _events(self) -> list[Json]:
        return [as_object(line) for line in read_bytes(self._file("out")).splitlines()]

    def _locate(self) -> bool:
        if not self.conversation:
            self.conversation = next(filter(None, map(self.host.conversation_of, self._events())), "")
        if self.conversation and not self.path:
            self.path = self.host.transcript_of(self.conversation) or ""
        return bool(self.path)

    def _has_new_result(self) -> bool:
        if os.path.getsize(self.path) == self._seen:
            return False
        with open(self.path, "rb") as file:
            file.seek(self._seen)
            added = file.read()
        whole_rows = added[: added.rfind(b"\n") + 1]
        self._seen += len(whole_rows)
        return self.host.RESULT_MARK in whole_rows
