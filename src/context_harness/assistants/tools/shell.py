"""The files that a shell command plainly read or wrote."""

from collections.abc import Iterator

from context_harness.assistants.tools.edits import patch_edits
from context_harness.assistants.tools.place import Place, join
from context_harness.assistants.tools.shell_reads import READERS, is_search, named_files, pipeline_reads, program
from context_harness.events import Event
from context_harness.redact import is_secret_file
from context_harness.shell.steps import UNKNOWN, Step, steps_of

# Other programs' redirects hold their results, as in `pytest > out.txt`, which is no edit.
_WRITERS = frozenset({"echo", "printf", "cat", "sed", "awk"})
_QUIET = READERS | _WRITERS | {"cd", "pushd", "set-location", "tee", "perl", "apply_patch", "mkdir", "pwd", "ls", "wc"}
_COMPOUND = frozenset({"if", "for", "while", "until", "case", "function", "{"})


def shell_events(command: Event, cwd: str, place: Place, failed: bool) -> list[Event]:
    """Return a command's event with its reads and edits, in the order in which they happened."""
    pipelines = list(_pipelines(steps_of(command.text), cwd))
    alone = sum(any(map(is_search, steps)) for steps, _ in pipelines) == 1
    before: list[Event] = []
    after: list[Event] = []
    ran = plain = True
    at_work = doubtful = False
    for number, (steps, folder) in enumerate(pipelines, 1):
        # A failure belongs to the last step that ran, and only a quiet step is assumed not to be that one.
        ran = steps[0].after != "||" and (steps[0].after != "&&" or not failed or (ran and not doubtful))
        doubtful = any(program(step) not in _QUIET for step in steps)
        plain = plain and program(steps[0]) not in _COMPOUND
        if doubtful:
            before, after, at_work = before + after, [], True
        if ran and not (failed and number == len(pipelines)):
            edits = [edit for index in range(len(steps)) if plain for edit in _edits(steps[: index + 1], folder, place)]
            found = edits or pipeline_reads(steps, folder, command.output, place, alone)
            (after if at_work else before).extend(e._replace(data={**e.data, "shell": True}) for e in found)
    if any(_shows_secrets(steps) for steps, _ in pipelines):
        command = command._replace(output="")
    if any(edit.kind == "edit" and is_secret_file(edit.path) for edit in before + after):
        command = command._replace(text="(a command that wrote a secret file)")
    return [*before, command, *after]


def _pipelines(steps: list[Step], cwd: str) -> Iterator[tuple[list[Step], str]]:
    """Return each pipeline with the folder that it runs in."""
    grouped: list[list[Step]] = []
    for step in steps:
        if step.after == "|" and grouped:
            grouped[-1].append(step)
        else:
            grouped.append([step])
    folders = [cwd]  # one for each open bracket
    for pipeline in grouped:
        first = pipeline[0]
        folders = (folders + folders[-1:] * first.depth)[: first.depth + 1]
        yield pipeline, folders[-1]
        if program(first) in ("cd", "pushd", "popd", "set-location"):
            targets = [word for word in first.words[1:] if not word.startswith("-")]
            folders[-1] = join(folders[-1], targets[-1] if targets else UNKNOWN)


def _shows_secrets(steps: list[Step]) -> bool:
    first = steps[0]
    names = [*first.words[1:], first.redirects.get("<", "")]
    return program(first) in READERS and any(is_secret_file(name) for name in names if name)


def _edits(steps: list[Step], cwd: str, place: Place) -> list[Event]:
    """Return what the last of these piped steps wrote."""
    step, name = steps[-1], program(steps[-1])
    if name in ("sed", "perl") and any(map(_is_in_place, step.words[1:])):
        return [Event("edit", path=path) for path in named_files(step.words[1:], cwd, place)]
    if name == "apply_patch":
        edits = list(patch_edits(step.redirects.get("<<") or step.words[-1]))
    elif name == "tee" and program(steps[0]) in _WRITERS | {"tee"}:
        append = not {"-a", "--append"}.isdisjoint(step.words)
        edits = [_written(word, steps[0], append) for word in step.words[1:] if not word.startswith("-")]
    elif name in _WRITERS and program(steps[0]) in _WRITERS:
        edits = [_written(path, step, sign == ">>") for sign, path in step.redirects.items() if sign in (">", ">>")]
    else:
        return []
    return [edit._replace(path=path) for edit in edits if (path := place.relative(edit.path, cwd))]


def _is_in_place(word: str) -> bool:
    """`-i`, `-i.bak`, `-Ei`, `-pi` or `--in-place`, but not Perl's `-Mstrict`."""
    return word.startswith("--in-place") or (word[:1] == "-" and word[1:].lstrip("0123456789Eeprnslzwu")[:1] == "i")


def _written(path: str, source: Step, append: bool) -> Event:
    content = source.redirects.get("<<", "") if program(source) in ("cat", "tee") else ""
    return Event("edit", path=path, new=content, data={"append" if append else "whole": True})
