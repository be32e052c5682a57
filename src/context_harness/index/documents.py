"""What the index keeps of one file. Run as a module, this is a worker that prepares many."""

import gc
import json
import marshal
import sys
from collections.abc import Iterator
from typing import IO, NamedTuple

from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.collect.source import Unusable, is_generated, read_source
from context_harness.index.chunks import cut
from context_harness.index.languages import language_of
from context_harness.index.outline import structure
from context_harness.index.words import key, term_lines, terms


class Document(NamedTuple):
    path: str
    skipped: str = ""  # why it has no content here
    body: str = ""  # its terms, line by line
    names: str = ""  # the terms of the names that it defines
    symbols: str = ""  # those names, whole
    layout: str = ""  # JSON: its definitions and chunks


def prepare(workspace: Workspace, path: str, named: bool = False) -> Document:
    """Read and analyse a file. A generated one is used only if the task names it."""
    try:
        text = read_source(workspace, path)
    except Unusable as reason:
        return Document(path, str(reason))
    if not named and is_generated(text):
        return Document(path, "generated")
    found = structure(path, text)
    names = dict.fromkeys(definition.name for definition in found.definitions)
    layout = json.dumps([found.definitions, cut(text.split("\n"), found)], separators=(",", ":"))
    symbols = " ".join(map(key, names)) if language_of(path) else ""  # Headings are not symbols.
    return Document(path, "", term_lines(text), " ".join(terms(" ".join(names))), symbols, layout)


def prepare_in_parallel(workspace: Workspace, paths: list[str], workers: int) -> Iterator[Document]:
    """Yield the documents in order. Unlike a pool's, these workers end if we are killed, and hold no lock of ours."""
    from queue import Queue
    from subprocess import DEVNULL, PIPE, Popen
    from threading import Thread

    def relay(stream: IO[bytes], queue: Queue[bytes]) -> None:
        with stream:
            while record := stream.read(int.from_bytes(stream.read(4))):
                queue.put(record)
        queue.put(b"")

    command = [sys.executable, "-P", "-m", __name__, workspace.root]
    processes = [Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) for _ in range(workers)]
    queues: list[Queue[bytes]] = [Queue(500) for _ in processes]
    try:
        for number, (process, queue) in enumerate(zip(processes, queues, strict=True)):
            assert process.stdin and process.stdout
            with process.stdin:
                process.stdin.write(json.dumps(paths[number::workers]).encode())
            Thread(target=relay, args=(process.stdout, queue), daemon=True).start()
        for number, path in enumerate(paths):
            if not (record := queues[number % workers].get()):
                raise HarnessError(
                    f"Indexing stopped at {path}. Run this again; if it recurs, list it in .harnessignore."
                )
            yield Document(*marshal.loads(record))
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _work(root: str) -> None:
    gc.disable()  # Nothing here makes cycles.
    workspace = Workspace(root)
    for path in json.load(sys.stdin):
        record = marshal.dumps(tuple(prepare(workspace, path)))
        sys.stdout.buffer.write(len(record).to_bytes(4) + record)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _work(sys.argv[1])
