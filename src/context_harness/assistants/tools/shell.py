"""The files that a shell command plainly wrote, and the lines that it showed, as `nl cart.py | sed -n 10,40p` does."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from context_harness.assistants.tools.place import Place, join, work_named
from context_harness.assistants.tools.visits import WHOLE, patch_edits, quoted_reads, search_reads
from context_harness.events import Command, Edit, Elsewhere, Event, Read, Told, Visit
from context_harness.redact import is_secret_file
from context_harness.shell.steps import UNKNOWN, Step, steps_of

_PRINTERS = frozenset({"cat", "nl", "bat", "less", "more", "type", "gc", "get-content"})
_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag"})
_FILTERS = frozenset({"head", "tail", "sed", "awk", "select-object"})
_READERS = _PRINTERS | _SEARCHERS | _FILTERS
# Other programs' redirects hold their results, as in `pytest > out.txt`, which is no edit.
_WRITERS = frozenset({"echo", "printf", "cat", "sed", "awk"})
_POWERSHELL_WRITERS = frozenset({"set-content", "add-content", "out-file"})
_QUIET = (
    _READERS
    | _WRITERS
    | _POWERSHELL_WRITERS
    | {"cd", "pushd", "set-location", "tee", "perl", "apply_patch", "mkdir", "pwd", "ls", "wc"}
)
_SHOWERS = _READERS | {"cut", "sort", "uniq", "tr", "tac", "diff", "strings", "xxd", "od", "base64", "jq", "xargs"}
_SHOWING_GIT = frozenset({"show", "diff", "log", "blame", "cat-file"})
_COMPOUND = frozenset({"if", "for", "while", "until", "case", "function", "{"})
_MAX_FILES = 50
_MAX_RANGES = 50


def shell_events(command: Command, cwd: str, place: Place, failed: bool) -> list[Event]:
    """Return a command's event with its reads and edits, in the order in which they happened."""
    pipelines = [(steps, join(cwd, steps[0].folder)) for steps in _pipelines(steps_of(command.text))]
    is_only_search = sum(any(map(_is_search, steps)) for steps, _ in pipelines) == 1
    events: list[Event] = []
    position = None  # of the command's own event: at its last step that does more than read or write, or else last
    ran, may_have_failed, in_compound = True, False, False
    for number, (steps, folder) in enumerate(pipelines, 1):
        # A failure belongs to the last step that ran, and only a quiet step is assumed not to be that one.
        cut_off = failed and steps[0].after == "&&" and (may_have_failed or not ran)
        ran = steps[0].after != "||" and not cut_off
        may_have_failed = any(_program(step) not in _QUIET for step in steps)
        in_compound = in_compound or _program(steps[0]) in _COMPOUND
        if may_have_failed:
            position = len(events)
        if not ran or (failed and number == len(pipelines)):
            continue
        edits = []
        if not in_compound:  # In an `if` or a loop, a step may never run.
            edits = [edit for end in range(len(steps)) for edit in _edits(steps[: end + 1], folder, place)]
        found: Sequence[Event] = edits or _pipeline_reads(steps, folder, command.output, place, is_only_search)
        events += map(_by_shell, found)
        events += [Told(form="file", work=work) for step in steps for work in _works_shown(step, folder)]
    shows_work = any(isinstance(event, Told) for event in events)
    if shows_work or any(_shows_secrets(step, folder, place) for steps, folder in pipelines for step in steps):
        command = command.replace(output="")
    if any(isinstance(event, Edit) and is_secret_file(event.path) for event in events):
        command = command.replace(text="(a command that wrote a secret file)")
    if position is None:
        return [*events, command]
    return [*events[:position], command, *events[position:]]


def _pipelines(steps: list[Step]) -> list[list[Step]]:
    grouped: list[list[Step]] = []
    for step in steps:
        if step.after == "|" and grouped:
            grouped[-1].append(step)
        else:
            grouped.append([step])
    return grouped


def _by_shell(event: Event) -> Event:
    if isinstance(event, Visit):
        return event.replace(shell=True)
    return event


def _works_shown(step: Step, cwd: str) -> list[str]:
    """Return the ids of the work that a step prints, from its file or through `harness-cli history --show`."""
    if _program(step) in _READERS:
        paths = (join(cwd, word) for word in [*step.words[1:], step.redirects.get("<", "")])
        return list(filter(None, map(work_named, paths)))
    if _program(step) in _QUIET:
        return []
    return re.findall(r"harness-cli(?:\.exe)? history\b.*? --show[ =](\w[\w-]*)", " ".join(step.words[:_MAX_FILES]))


def _shows_secrets(step: Step, cwd: str, place: Place) -> bool:
    """Tell whether a step prints a secret file: by its name, by a wildcard, or as in `git show HEAD:.env`."""
    shows = _program(step) in _SHOWERS or (_program(step) == "git" and not _SHOWING_GIT.isdisjoint(step.words))
    if not shows and not (_program(step) == "find" and "-exec" in step.words):
        return False
    words = [word for word in [*step.words[1:], step.redirects.get("<", "")] if not word.startswith("--exclude")]
    names = [word.rpartition(":")[2].removeprefix("--include=").replace("*", "") for word in words]
    wildcards = [word for word in words if "*" in word]
    return any(map(is_secret_file, [*names, *_named_files(wildcards, cwd, place)]))


def _edits(steps: list[Step], cwd: str, place: Place) -> list[Edit | Elsewhere]:
    """Return what the last of these piped steps wrote."""
    step, name = steps[-1], _program(steps[-1])
    if name in ("sed", "perl") and any(map(_is_in_place, step.words[1:])):
        paths = [os.path.expanduser(join(cwd, word)) for word in step.words[1:_MAX_FILES]]
        outside = [path for path in paths if not place.relative(path) and os.path.isfile(place.workspace.path(path))]
        edits = [Edit(path=path) for path in _named_files(step.words[1:], cwd, place) + outside]
        return [placed for edit in edits for placed in place.edit(edit)]
    if name == "apply_patch":
        edits = list(patch_edits(step.redirects.get("<<") or step.words[-1]))
    elif name == "tee" and _program(steps[0]) in _WRITERS | {"tee"}:
        append = not {"-a", "--append"}.isdisjoint(step.words)
        edits = [_written(word, steps[0], append) for word in step.words[1:] if not word.startswith("-")]
    elif name in _POWERSHELL_WRITERS and _program(steps[0]) in _QUIET:
        append = name == "add-content" or "-append" in map(str.lower, step.words)
        edits = [_written(path, step, append) for path in _powershell_paths(step.words[1:]) if path]
    elif name in _WRITERS and _program(steps[0]) in _WRITERS:
        edits = [_written(path, step, sign == ">>") for sign, path in step.redirects.items() if sign in (">", ">>")]
    else:
        return []
    return [placed for edit in edits for placed in place.edit(edit, cwd)]


def _powershell_paths(words: list[str]) -> list[str]:
    """Return the value of -Path or its like, or else a first argument that is no option."""
    named = [value for option, value in pairwise(words) if option.lower() in ("-path", "-literalpath", "-filepath")]
    return named[:1] or [word for word in words[:1] if not word.startswith("-")]


def _is_in_place(word: str) -> bool:
    """`-i`, `-i.bak`, `-Ei`, `-pi` or `--in-place`, but not Perl's `-Mstrict`."""
    return word.startswith("--in-place") or (word[:1] == "-" and word[1:].lstrip("0123456789Eeprnslzwu")[:1] == "i")


def _written(path: str, source: Step, append: bool) -> Edit:
    content = source.redirects.get("<<", "") if _program(source) in ("cat", "tee") else ""
    return Edit(path=path, new=content, append=append, whole=not append)


def _program(step: Step) -> str:
    if step.words[:2] == ["git", "grep"]:
        return "grep"
    return next(iter(step.words), "").rpartition("/")[2].lower()


def _named_files(words: list[str], cwd: str, place: Place) -> list[str]:
    """Return the project files among a program's arguments, with simple wildcards expanded."""
    files = []
    for word in words[:_MAX_FILES]:
        if word.startswith("-") or UNKNOWN in word or not (path := place.relative(word, cwd)):
            continue
        if file := place.file(path):
            files.append(file)
        elif path.count("*") == 1 and " " not in path:
            from glob import glob

            files += filter(None, map(place.file, sorted(glob(path, root_dir=place.workspace.root))[:_MAX_FILES]))
    return list(dict.fromkeys(files))


def _pipeline_reads(steps: list[Step], cwd: str, output: str, place: Place, alone: bool) -> list[Read]:
    """Return what a pipeline showed. `alone` says that no other search wrote into the same output."""
    if not all(_program(step) in _READERS for step in steps) or not {">", ">>"}.isdisjoint(steps[-1].redirects):
        return []
    first = steps[0]
    files = _named_files([*first.words[1:], first.redirects.get("<", "-")], cwd, place)
    if any(_is_search(step) for step in steps):
        return _searched(files, cwd, output, place, alone)
    reads = []
    for path in files:
        if all(_program(step) in _PRINTERS and len(step.words) <= len(files) + 1 for step in steps):
            reads.append(Read(path=path))
        else:
            reads += _filtered(path, steps, output, place)
    return reads


def _is_search(step: Step) -> bool:
    return _program(step) in _SEARCHERS


def _searched(files: list[str], cwd: str, output: str, place: Place, alone: bool) -> list[Read]:
    if len(files) != 1:
        return search_reads(output, place, join(cwd, "."))
    [only_file] = files
    # Lines with no path could be another search's.
    reads = search_reads(output, place, join(cwd, "."), only_file if alone else None)
    if any(read.path == only_file for read in reads):
        return reads
    return quoted_reads(re.sub(r"(?m)^\d+[:-]", "", output), only_file, place)


def _filtered(path: str, steps: list[Step], output: str, place: Place) -> list[Read]:
    """Apply each step to the file's line numbers. Where one is too clever, look for the output in the file."""
    total = len(place.lines(path))
    shown = [range(1, total + 1)]
    for step in steps:
        cuts = _cuts(_program(step), step.words[1:])
        if cuts is None or len(shown) != 1:
            return quoted_reads(output, path, place)
        shown = [shown[0][cut] for cut in cuts[:_MAX_RANGES]]
    spans = [WHOLE if len(lines) == total else (lines[0], lines[-1]) for lines in shown if lines]
    return [Read(path=path, start=start, end=end) for start, end in spans]


def _cuts(name: str, words: list[str]) -> list[slice] | None:
    line = " ".join(words)[:2_000]
    if name == "sed":
        return _sed_cuts(words)
    if name == "awk":
        #   awk 'NR>=10 && NR<=20'      awk 'NR==10,NR==20'
        found = re.match(r"NR *(>=?|==) *(\d{1,9}) *(?:&&|,) *NR *(<=?|==) *(\d{1,9})", line)
        if not found:
            return None
        first, last = int(found[2]), int(found[4])
        if found[1] == ">":
            first += 1
        if found[3] == "<":
            last -= 1
        return [slice(max(first - 1, 0), max(last, 0))]
    if name in ("head", "tail"):
        return _end_cuts(name, line)
    #   Get-Content cart.py -TotalCount 20      Select-Object -Skip 10 -First 20
    options = {key: int(value) for key, value in re.findall(r"(?<!\S)-(\w+) (\d{1,9})\b", line.lower())}
    if tail := options.get("tail") or options.get("last"):
        return [slice(-tail, None)]
    skip, count = options.get("skip", 0), options.get("first") or options.get("head") or options.get("totalcount")
    if count:
        return [slice(skip, skip + count)]
    if options or name in _PRINTERS:
        return [slice(skip, None)]
    return None


def _end_cuts(name: str, line: str) -> list[slice] | None:
    if re.search(r"(?<!\S)(?:-c|--bytes)", line):
        return None
    sign, count = "", 10
    if found := re.search(r"(?<!\S)(?:-n ?|--lines[= ]|-|(?=\+))([+-]?)(\d{1,9})\b", line):
        sign, count = found[1], int(found[2])
    if name == "head":
        return [slice(int(f"{sign}{count}"))]
    if sign == "+":
        return [slice(max(count - 1, 0), None)]
    return [slice(-count, None)] if count else []


def _sed_cuts(words: list[str]) -> list[slice] | None:
    if {"-n", "-ne", "--quiet", "--silent"}.isdisjoint(words):
        return None
    cuts = []
    for script in (part.strip() for word in words[:_MAX_RANGES] for part in word.split(";")):
        #   12p      12,40p      12,$p      12,+5p
        if found := re.fullmatch(r"(\d{1,9})(?:, *(?:(\+?)(\d{1,9})|(\$)))? *p", script):
            start = max(int(found[1]), 1)
            end = int(found[3] or start)
            if found[2]:
                end += start
            cuts.append(slice(start - 1, None if found[4] else max(start, end)))
    return cuts or None
