"""Edit events from a tool's arguments or a patch. Paths stay as the host wrote them."""

import re
from collections.abc import Iterator

from context_harness.assistants.tools.call import Json, as_number, as_string
from context_harness.events import Edit

_SECTIONS = {"*** Update File:": "update", "*** Add File:": "add", "*** Delete File:": "delete"}


def argument_edit(arguments: Json, append: bool = False) -> Edit:
    """Return the replacement, insertion or whole new file that one set of arguments asks for."""
    old, new = as_string(arguments.get("old")), as_string(arguments.get("new", arguments.get("content")))
    line = as_number(arguments.get("insert_line"))
    edit = Edit(path=as_string(arguments.get("path")), old=old, new=new)
    if old:
        return edit.replace(all=True) if arguments.get("all") is True else edit
    if line is not None and line >= 0:
        return edit.replace(start=line + 1, end=line + max(len(new.splitlines()), 1), insert=True)
    if append or arguments.get("command") in ("append", "insert"):
        return edit.replace(append=True)
    return edit.replace(whole=True) if isinstance(arguments.get("content"), str) else edit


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
        moved = lines[0].partition(":")[2].strip() if lines and lines[0].startswith("*** Move to:") else ""
        content = "".join(line[1:] + "\n" for line in lines if line.startswith("+"))
        yield from file_edits(kind, path, content if kind == "add" else "\n".join(lines), moved)


def file_edits(kind: str, path: str, text: str, moved: str = "") -> list[Edit]:
    """Return what a patch does to one file: `text` is the content of an added file, or else its hunks."""
    if kind == "add":
        return [Edit(path=path, new=text, whole=True)]
    deleted = [Edit(path=path, deleted=True)]
    if kind == "delete":
        return deleted
    edits = [edit.replace(path=moved or path) for edit in hunk_edits(text)] or [Edit(path=moved or path)]
    return deleted + edits if moved else edits


def hunk_edits(diff: str) -> Iterator[Edit]:
    """Return each hunk's old and new text, context included, and the new text's lines where the heading has them."""
    before, *hunks = ("\n" + diff.removesuffix("\n")).split("\n@@")
    # A patch may leave out its first `@@`; a unified diff has its file names there.
    for hunk in hunks if "\n+++ " in before else [before, *hunks]:
        heading, *lines = hunk.split("\n")
        if not any(line.startswith(("+", "-")) for line in lines):
            continue
        old = [line[1:] for line in lines if line[:1] in " -"]
        new = [line[1:] for line in lines if line[:1] in " +"]
        #   @@ -12,3 +14,4 @@
        numbered = re.match(r" -[\d,]+ \+(\d{1,9})", heading) if heading.startswith(" -") and new else None
        start, end = (int(numbered[1]), int(numbered[1]) + len(new) - 1) if numbered else (0, 0)
        yield Edit(old="\n".join(old), new="\n".join(new), start=start, end=end)


def with_former(edit: Edit, former: str) -> Edit:
    """Complete an edit from the whole file as it was: what an overwrite removed, or where a replacement stands."""
    if edit.whole:
        return edit.replace(old=former)
    if not edit.old or former.count(edit.old) != 1:
        return edit
    start = former.count("\n", 0, former.index(edit.old)) + 1
    return edit.replace(start=start, end=start + edit.new.removesuffix("\n").count("\n"))
