"""Is a command a check, and did it pass? Only a recorded result counts, never a model's word."""

import os
from collections.abc import Sequence
from functools import lru_cache

from context_harness.base.hints import Literal, NamedTuple
from context_harness.base.workspace import Workspace
from context_harness.events import Event
from context_harness.session.outputs import ran_nothing, reported_result
from context_harness.shell import runners
from context_harness.shell.steps import Step, steps_of

Result = Literal["passed", "failed", "unknown"]


class CodeRun(NamedTuple):
    """A command that ran the project's code."""

    command: str  # as typed, without `cd`, pipes or redirections
    result: Result
    is_check: bool  # a test runner or one of `guards.checks`; else a script, a build or a linter


def find_check(
    command: str, output: str = "", exit_code: int | None = None, checks: Sequence[str] = ()
) -> CodeRun | None:
    """Return the check in a command line with its result, or None. `checks` is the `guards.checks` setting."""
    run = find_run(command, output, exit_code, checks)
    return run if run and run.is_check else None


def find_run(
    command: str, output: str = "", exit_code: int | None = None, checks: Sequence[str] = ()
) -> CodeRun | None:
    """Like `find_check`, but a script, a build or a linter counts too."""
    steps = _steps(command)
    running, is_check = _running(command, tuple(checks))
    if not running:
        return None
    results = {_result(steps, index, output, exit_code) for index in running}
    result: Result = "failed" if "failed" in results else "unknown" if "unknown" in results else "passed"
    return CodeRun(" && ".join(" ".join(steps[index].typed) for index in running), result, is_check)


def holds_check(command: str, checks: Sequence[str]) -> bool:
    """Tell whether a command line runs a check, without the cost of reading its result."""
    return _running(command, tuple(checks))[1]


def from_the_root(run: CodeRun, event: Event, workspace: Workspace) -> str:
    """Return the command that repeats an event's run from the project's root."""
    folders = [str(event.data.get("cwd", "."))]  # one for each open bracket
    for step in _steps(event.text):
        folders = (folders + folders[-1:] * step.depth)[: step.depth + 1]
        if f"{run.command} ".startswith(" ".join(step.typed) + " "):
            break
        if step.words[0] in ("cd", "pushd"):
            moved = workspace.relative(step.words[-1], workspace.path(folders[-1]))
            if moved and os.path.isdir(workspace.path(moved)):  # A host may report the folder after the `cd`.
                folders[-1] = moved
    folder = folders[-1]
    if folder == ".":  # A program's own path stays whole: without its folder, it would be looked for on PATH.
        return " && ".join(step.replace(f" {workspace.path('')}", " ") for step in run.command.split(" && "))
    is_plain = all(letter.isalnum() or letter in "/._-@" for letter in folder)
    return "cd {} && {}".format(folder if is_plain else "'" + folder.replace("'", "'\\''") + "'", run.command)


@lru_cache(maxsize=512)
def _running(command: str, checks: tuple[str, ...]) -> tuple[list[int], bool]:
    """Return the steps that are checks or, failing that, those that run code; and whether they are checks."""
    commands = {index: words for index, step in enumerate(_steps(command)) if (words := runners.unwrap(step.typed))}
    named = [runners.unwrap(step.typed) for check in checks for step in _steps(check)]
    named = [words for words in named if words and words[0] not in ("cd", "source", ".", "export", "tail", "tee")]
    if checking := [index for index, words in commands.items() if _is_check(words, named)]:
        return checking, True
    return [index for index, words in commands.items() if runners.runs_tests(words) or runners.runs_code(words)], False


@lru_cache(maxsize=512)
def _steps(command: str, depth: int = 0) -> list[Step]:
    """Split a command line, and the scripts that it hands to `bash -c`."""
    steps = []
    for step in (step for step in steps_of(command) if step.words):
        words = runners.unwrap(step.typed)
        is_script = len(words) > 2 and words[0] in ("bash", "sh", "zsh") and words[1] in ("-c", "-lc") and depth < 3
        if is_script and (inner := _steps(words[2], depth + 1)):
            steps += [*inner[:-1], inner[-1]._replace(then=step.then)]
        else:
            steps.append(step)
    return steps


def _is_check(words: list[str], named: list[list[str]]) -> bool:
    is_named = any(_essence(words)[: len(_essence(check))] == _essence(check) for check in named)
    return (is_named or runners.runs_tests(words)) and not runners.only_looks(words)


def _essence(words: list[str]) -> list[str]:
    """Drop what does not change which check it is: `npm run -s lint` is `npm lint`."""
    return [word.removeprefix("./") for word in words if word != "run" and not word.startswith("-")]


def _result(steps: list[Step], index: int, output: str, exit_code: int | None) -> Result:
    decides = exit_code is not None and _decides_exit_code(steps, index)
    if decides and exit_code == 0:
        return "unknown" if ran_nothing(output) else "passed"
    if decides and index == len(steps) - 1:
        return "failed"
    reported = reported_result(output)
    if reported == "passed":
        return "passed"
    return "failed" if reported == "failed" or decides else "unknown"


def _decides_exit_code(steps: list[Step], index: int) -> bool:
    """Tell whether the line can exit 0 only if this step ran and succeeded."""
    settings = [word for step in steps[:index] if step.words[0] == "set" for word in step.words]
    passing_on = {"&&"}
    if "pipefail" in settings:
        passing_on.add("|")
    if any(word.startswith("-e") for word in settings):
        passing_on.add(";")
    skippable = index > 0 and steps[index - 1].then == "||"
    if skippable or steps[index].words[0] in ("!", "if") or steps[-1].then == "&":
        return False
    return all(step.then in passing_on for step in steps[index:-1])
