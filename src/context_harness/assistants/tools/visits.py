"""Which lines a tool changed or showed, from its arguments, its patch or its output."""

import re
from collections.abc import Iterable, Iterator, Sequence

from context_harness.assistants.tools import ToolCall, action_of, arguments_of, command_line, renamed
from context_harness.assistants.tools.place import Place, join, work_named
from context_harness.assistants.values import Json, as_list, as_number, as_objects, as_string
from context_harness.events import Edit, Event, Read, Told

WHOLE = (0, 0)
_SECTIONS = {"*** Update File:": "update", "*** Add File:": "add", "*** Delete File:": "delete"}
_MAX_HITS = 2_000
_MAX_RUNS = 200
_LONGEST_NAME = 400


def file_events(call: ToolCall, arguments: Json, place: Place) -> Sequence[Event]:
    if action_of(call) == "read":
        return _reads(call, arguments, place)
    if action_of(call) == "search":
        return _searches(call, arguments, place)
    return [placed for edit in edits_of(call) for placed in place.edit(edit, call.cwd)]


def _parts(call: ToolCall, arguments: Json, key: str) -> list[Json]:
    """Return one set of arguments for each item of a tool that takes a list of edits or reads."""
    return [arguments | renamed(call, part) for part in as_objects(arguments.get(key))] or [arguments]


# Edits, with paths as the host wrote them


def edits_of(call: ToolCall) -> list[Edit]:
    """Return the edits of an editing tool, with paths as the host wrote them."""
    action = action_of(call)
    if action not in ("edit", "append", "delete", "patch") or call.failed:
        return []
    arguments = arguments_of(call)
    if action == "patch":
        edits = list(patch_edits(command_line(arguments.get("patch", arguments.get("command")))))
    elif action == "delete":
        edits = [Edit(path=as_string(arguments.get("path")), deleted=True)]
    else:
        edits = [_argument_edit(part, action == "append") for part in _parts(call, arguments, "edits")]
    if call.former and len(edits) == 1:
        edits = [_with_former(edits[0], call.former)]
    return [edit for edit in edits if edit.path]


def _argument_edit(arguments: Json, append: bool) -> Edit:
    """Return the replacement, insertion or whole new file that one set of arguments asks for."""
    old, new = as_string(arguments.get("old")), as_string(arguments.get("new", arguments.get("content")))
    line = as_number(arguments.get("insert_line"))
    edit = Edit(path=as_string(arguments.get("path")), old=old, new=new)
    if old:
        return edit.replace(all=arguments.get("all") is True)
    if line is not None and line >= 0:
        return edit.replace(start=line + 1, end=line + max(len(new.splitlines()), 1), insert=True)
    if append or arguments.get("command") in ("append", "insert"):
        return edit.replace(append=True)
    return edit.replace(whole=isinstance(arguments.get("content"), str))


def patch_edits(patch: str) -> Iterator[Edit]:
    """Return an edit for each hunk of a patch in the `*** Begin Patch` format."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").partition("\n*** End Patch")[0].split("\n"):
        heading, colon, path = line.partition(":")
        if kind := _SECTIONS.get(heading + colon):
            sections.append((kind, path.strip(), []))
        elif sections:
            sections[-1][2].append(line)
    for kind, path, lines in sections:
        text, moved = "\n".join(lines), ""
        if text.startswith("*** Move to:"):
            moved = lines[0].partition(":")[2].strip()
        if kind == "add":
            text = "".join(line[1:] + "\n" for line in lines if line.startswith("+"))
        yield from file_edits(kind, path, text, moved)


def file_edits(kind: str, path: str, text: str, moved: str = "") -> list[Edit]:
    """Return what a patch does to one file: `text` is the content of an added file, or else its hunks."""
    if kind == "add":
        return [Edit(path=path, new=text, whole=True)]
    deleted = [Edit(path=path, deleted=True)]
    if kind == "delete":
        return deleted
    edits = [edit.replace(path=moved or path) for edit in _hunk_edits(text)] or [Edit(path=moved or path)]
    return deleted + edits if moved else edits


def _hunk_edits(diff: str) -> Iterator[Edit]:
    """Return each hunk's old and new text, context included, and the new text's lines where the heading has them."""
    before, *hunks = ("\n" + diff.removesuffix("\n")).split("\n@@")
    if "\n+++ " not in before:  # A patch may leave out its first `@@`; a unified diff has its file names there.
        hunks.insert(0, before)
    for hunk in hunks:
        heading, *lines = hunk.split("\n")
        if not any(line.startswith(("+", "-")) for line in lines):
            continue
        old = [line[1:] for line in lines if line[:1] in " -"]
        new = [line[1:] for line in lines if line[:1] in " +"]
        start = end = 0
        #   @@ -12,3 +14,4 @@
        if new and heading.startswith(" -") and (numbered := re.match(r" -[\d,]+ \+(\d{1,9})", heading)):
            start = int(numbered[1])
            end = start + len(new) - 1
        yield Edit(old="\n".join(old), new="\n".join(new), start=start, end=end)


def _with_former(edit: Edit, former: str) -> Edit:
    """Complete an edit from the whole file as it was: what an overwrite removed, or where a replacement stands."""
    if edit.whole:
        return edit.replace(old=former)
    if not edit.old or former.count(edit.old) != 1:
        return edit
    start = former.count("\n", 0, former.index(edit.old)) + 1
    return edit.replace(start=start, end=start + edit.new.removesuffix("\n").count("\n"))


# Reads


def _reads(call: ToolCall, arguments: Json, place: Place) -> list[Event]:
    reads: list[Event] = []
    for part in _parts(call, arguments, "reads"):
        if part.get("mode") in ("Directory", "Search", "Image"):
            continue
        for name in as_list(part.get("paths")) or [part.get("path")]:
            if work := work_named(join(call.cwd, as_string(name))):
                reads.append(Told(form="file", work=work))
            elif as_string(name) and (path := place.relative(name, call.cwd)) and path != ".":
                start, end = call.lines or _asked_lines(part, path, place)
                reads.append(Read(path=path, start=start, end=end))
    return reads


def _searches(call: ToolCall, arguments: Json, place: Place) -> list[Read]:
    if arguments.get("output_mode") in ("count", "files_with_matches"):
        return []
    targets = as_list(arguments.get("paths")) or [arguments.get("paths", arguments.get("path"))]
    only_file = None
    if len(targets) == 1:
        only_file = place.file(as_string(targets[0]), call.cwd)
    reads = search_reads(call.output, place, join(call.cwd, as_string(arguments.get("cwd"))), only_file)
    if only_file and not reads:
        return quoted_reads(call.output, only_file, place)
    return reads


def _asked_lines(arguments: Json, path: str, place: Place) -> tuple[int, int]:
    """Return the lines that a read tool was asked for. Negative numbers count from the end of the file."""
    first, last = arguments.get("start"), arguments.get("end")
    if len(as_list(arguments.get("range"))) == 2:
        first, last = arguments["range"]
    start, end, count = as_number(first) or 1, as_number(last) or -1, as_number(arguments.get("count")) or 0
    if (start, end) == (1, -1) and count <= 0:
        return WHOLE
    if start < 0:
        start = max(len(place.lines(path)) + start + 1, 1)
    if end < 0 and count > 0:
        end = start + count - 1
    elif end < 0:
        end = len(place.lines(path)) + end + 1
    return start, max(start, end)


def listed_lines(output: str) -> tuple[int, int] | None:
    """Return the first and last line numbers of a numbered listing."""
    #      12→    return total        (or a tab, or a bar, after the number)
    numbers = re.findall(r"(?m)^ {0,8}(\d{1,9})(?:[→\t|]|$)", output)
    if not numbers or int(numbers[0]) > int(numbers[-1]):
        return None
    return int(numbers[0]), int(numbers[-1])


def search_reads(output: str, place: Place, cwd: str, only_file: str | None = None) -> list[Read]:
    """Return the lines in the numbered output of grep or ripgrep. Lines with no path belong to `only_file`."""
    hits: dict[str, list[int]] = {}
    #   src/cart.py:12:match      src/cart.py-13-context      12:match under a heading, or in the only file
    line_number = re.compile(r"(?:^ *|[:-])(\d{1,9})(?=[:-])")
    heading = ""
    for line in output.split("\n", _MAX_HITS)[:_MAX_HITS]:
        # A name can hold a number between dashes too, so each is tried until what stands before it is a file.
        for found in line_number.finditer(line, 0, _LONGEST_NAME):
            path = line[: found.start()] or heading
            file = place.file(path, cwd)
            if not file and not found[0].startswith("-"):
                file = only_file
            if file:
                hits.setdefault(file, []).append(int(found[1]))
                break
        else:
            if line.strip("- ") and not line_number.match(line):
                heading = line.strip()
    return [event for path, numbers in hits.items() for event in _runs(path, numbers)][:_MAX_RUNS]


def quoted_reads(output: str, path: str, place: Place) -> list[Read]:
    """Return the lines of a file that an output without line numbers quotes, found in the file as it is now."""
    lines = place.lines(path)
    positions: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        positions[line] = 0 if line in positions else number  # a repeated line can only continue a run
    numbers, last = [], 0
    for line in output.splitlines()[:_MAX_HITS]:
        if last and lines[last : last + 1] == [line]:
            last += 1
        else:
            last = positions.get(line, 0)
        numbers.append(last)
    return _runs(path, numbers)[:_MAX_RUNS]


def _runs(path: str, numbers: Iterable[int]) -> list[Read]:
    runs: list[list[int]] = []
    for number in sorted(set(numbers) - {0}):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return [Read(path=path, start=start, end=end, search=True) for start, end in runs]
