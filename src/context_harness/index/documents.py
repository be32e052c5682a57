"""What the index keeps of one file: its terms, its definitions and the chunks that are ranked and quoted.

Run as a module, this is a worker that prepares many files.
"""

import gc
import json
import marshal
import sys
from collections.abc import Iterator
from itertools import accumulate, pairwise
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from typing import IO, NamedTuple

from context_harness.base.errors import HarnessError
from context_harness.base.kinds import LOCALE, is_prose, kind_of
from context_harness.base.workspace import Workspace
from context_harness.collect.source import Unusable, is_generated, read_source
from context_harness.index.outline import WHOLE_LINES, Structure, structure
from context_harness.index.words import key, term_lines, terms, with_letters

_PIECE_LINES = 14
_MAX_BYTES = 2400
_WORST_CUT = 1000
_NO_BLANK_LINE = 6  # A cut without one is as bad as this much more indentation.
_OWN_CHUNK_LINES = 4  # A shorter constant stays with its neighbours.
_as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Chunk(NamedTuple):
    start: int
    end: int
    size: int  # in characters
    owner: int  # the innermost definition's place in the file's list, or -1
    is_prose: bool


class Document(NamedTuple):
    path: str
    skipped: str = ""  # why it has no content here
    body: str = ""  # its terms, line by line
    names: str = ""  # the terms of the names that it defines
    symbols: str = ""  # those names, whole
    layout: tuple[int | str, ...] = ()  # its row in the table of layouts


def prepare(workspace: Workspace, path: str, named: bool = False) -> Document:
    """Read and analyse a file. A generated one is used only if the task names it."""
    try:
        text = read_source(workspace, path)
    except Unusable as reason:
        return Document(path, str(reason))
    if not named and is_generated(text):
        return Document(path, "generated")
    found = structure(path, text)
    chunks = _cut(text.split("\n"), found)
    names = [definition.name for definition in found.definitions]
    length = chunks[-1].end if chunks else 0
    layout = (length, _as_json(found.definitions), _as_json(chunks), term_lines("\n".join(names)))
    if kind_of(path) == LOCALE:  # Its keys are not names that it defines.
        return Document(path, body=term_lines(with_letters(text)), layout=layout)
    names = list(dict.fromkeys(names))
    symbols = "" if is_prose(path) else " ".join(map(key, names))  # Headings are not symbols.
    return Document(path, "", term_lines(text), " ".join(terms(" ".join(names))), symbols, layout)


def _cut(lines: list[str], found: Structure) -> list[Chunk]:
    """Cut a file into chunks: whole definitions where they are short."""
    offsets = [0, *accumulate(map(len, lines))]
    chunks = []
    for start, end, owner, in_prose in _spans(len(lines), found):
        for first, last in _pieces(lines, offsets, start, end):
            while first <= last and not lines[first - 1].strip():
                first += 1
            while first <= last and not lines[last - 1].strip():
                last -= 1
            if first <= last:
                size = offsets[last] - offsets[first - 1] + last - first + 1  # with the line ends
                chunks.append(Chunk(first, last, size, owner, in_prose))
    return chunks


def _spans(length: int, found: Structure) -> Iterator[tuple[int, int, int, bool]]:
    """Yield the runs of lines that share an owner and are all prose or all code."""
    owners, prose, borders = [-1] * (length + 2), bytearray(length + 2), {1, length + 1}
    for place, definition in enumerate(found.definitions):
        start, end = definition.start, min(definition.end, length)
        if not definition.is_value or end - start + 1 >= _OWN_CHUNK_LINES:
            owners[start : end + 1] = [place] * (end + 1 - start)
            borders.update((start, end + 1))
    for start, end in found.prose:
        prose[start : end + 1] = b"\1" * (end + 1 - start)
        borders.update((start, min(end, length) + 1))
    for start, following in pairwise(sorted(borders)):
        yield start, following - 1, owners[start], bool(prose[start])


def _pieces(lines: list[str], offsets: list[int], start: int, end: int) -> Iterator[tuple[int, int]]:
    limit = WHOLE_LINES
    while end > start and (end - start >= limit or offsets[end] - offsets[start - 1] > _MAX_BYTES):
        limit = _PIECE_LINES * 3 // 2
        last = min(start + _PIECE_LINES * 5 // 4, end - 5 if end - start > 10 else end - 1)
        while last > start and offsets[last] - offsets[start - 1] > _MAX_BYTES:
            last -= 1
        last = min(range(last, (start + last) // 2 - 1, -1), key=lambda line: _awkwardness(lines, line))
        yield start, last
        start = last + 1
    yield start, end


def _awkwardness(lines: list[str], line: int) -> int:
    """How bad a cut after this line is: best is a blank line before a statement that is not nested."""
    following = lines[line].lstrip()
    if not following or following[0] in ")]}":
        return _WORST_CUT
    return len(lines[line]) - len(following) + (_NO_BLANK_LINE if lines[line - 1].strip() else 0)


def prepare_in_parallel(workspace: Workspace, paths: list[str], workers: int) -> Iterator[Document]:
    """Yield the documents in order. Unlike a pool's, these workers end if we are killed, and hold no lock of ours."""
    from queue import Queue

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
