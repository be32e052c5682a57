"""Is a command a check, and did it pass? Only a recorded result counts, never a model's word."""

from collections.abc import Sequence
from functools import lru_cache

from context_harness.base.hints import Literal, NamedTuple
from context_harness.session import outputs
from context_harness.shell import runners
from context_harness.shell.steps import Step, steps_of

# "empty": no test ran. Of several checks on one line, the first of these that applies is the line's result.
Result = Literal["failed", "interrupted", "running", "unknown", "empty", "passed"]
_WORST_FIRST: tuple[Result, ...] = ("failed", "interrupted", "running", "unknown", "empty", "passed")
_STOPPED_CODES = (124, 130, 137, 143, -2, -9, -15)  # `timeout`, Ctrl-C and kills
_SHELLS = ("bash", "sh", "zsh", "pwsh", "powershell", "cmd")
_SCRIPT_OPTIONS = ("-c", "-lc", "-ec", "-command", "/c")
# What Cargo and Go say of one package. If the rest of the output was cut off, other packages may have had tests.
_ONE_EMPTY_PACKAGE = ("; 0 filtered out", "[no test files]")


class CodeRun(NamedTuple):
    """A command that ran the project's code."""

    command: str  # as typed, without `cd`, pipes or redirections
    result: Result
    is_check: bool  # it ran tests or one of `guards.checks`; else a script, a build or a linter
    steps: tuple[int, ...]  # which of `line_steps` did so


def find_run(
    command: str, output: str = "", exit_code: int | None = None, checks: Sequence[str] = ()
) -> CodeRun | None:
    """Return what a command line checked or, failing that, ran. `checks` is the `guards.checks` setting."""
    steps = line_steps(command)
    checking = checking_steps(command, output, checks)
    running = checking or [index for index, words in _programs(command).items() if _runs_code(words)]
    if not running:
        return None
    results = {_result(command, index, output, exit_code, is_check=bool(checking)) for index in running}
    typed = " && ".join(" ".join(steps[index].typed) for index in running)
    return CodeRun(typed, min(results, key=_WORST_FIRST.index), bool(checking), tuple(running))


def checking_steps(command: str, output: str, checks: Sequence[str]) -> list[int]:
    """Return the steps that are checks by name or, failing that, the one that printed a test runner's summary."""
    programs = _programs(command)
    named = [words for check in checks for words in _programs(check).values() if not runners.browses(words)]
    if by_name := [index for index, words in programs.items() if _is_check(words, named)]:
        return by_name
    others = [
        index for index, words in programs.items() if not runners.browses(words) and not runners.is_inline_code(words)
    ]
    likely = [index for index in others if _runs_code(programs[index])] or others
    return likely[-1:] if likely and outputs.has_test_summary(output) else []


@lru_cache(maxsize=512)
def line_steps(command: str, depth: int = 0) -> list[Step]:
    """Split a command line, and the scripts that it hands to `bash -c`."""
    steps = []
    for step in (step for step in steps_of(command) if step.words):
        words = runners.unwrap(step.typed)
        is_script = len(words) > 2 and words[0] in _SHELLS and words[1].lower() in _SCRIPT_OPTIONS and depth < 3
        if is_script and (inner := line_steps(" ".join(words[2:]), depth + 1)):
            inner = [each._replace(depth=each.depth + step.depth + 1) for each in inner]
            steps += [*inner[:-1], inner[-1]._replace(then=step.then)]
        else:
            steps.append(step)
    return steps


@lru_cache(maxsize=512)
def _programs(command: str) -> dict[int, list[str]]:
    """Return what really runs in each step."""
    return {index: words for index, step in enumerate(line_steps(command)) if (words := runners.unwrap(step.typed))}


def _runs_code(words: list[str]) -> bool:
    return runners.runs_tests(words) or runners.runs_code(words)


def _is_check(words: list[str], named: list[list[str]]) -> bool:
    is_named = any(_essence(words)[: len(_essence(check))] == _essence(check) for check in named)
    return (is_named or runners.runs_tests(words)) and not runners.only_looks(words)


def _essence(words: list[str]) -> list[str]:
    """Drop what does not change which check it is: `npm run -s lint` is `npm lint`."""
    return [word.removeprefix("./") for word in words if word != "run" and not word.startswith("-")]


def _result(command: str, index: int, output: str, exit_code: int | None, is_check: bool) -> Result:
    steps, programs = line_steps(command), _programs(command)
    earlier = [words for place, words in programs.items() if place < index]
    if exit_code in _STOPPED_CODES or outputs.was_interrupted(output):
        return "interrupted"
    stashes = [place for place, words in programs.items() if words[:2] == ["git", "stash"]]
    if stashes and stashes[0] < index < stashes[-1]:
        return "unknown"  # It ran with the work set aside.
    reported = outputs.reported_result(output)
    if is_check and (exit_code == 0 or reported != "failed") and outputs.ran_nothing(output):
        is_cut = steps[index].then == "|" or "[… cut …]" in output
        return "unknown" if is_cut and any(sign in output for sign in _ONE_EMPTY_PACKAGE) else "empty"

    decides = exit_code is not None and _decides_exit_code(steps, index)
    if decides and exit_code == 0:
        return "failed" if is_check and outputs.counts_failures(output) else "passed"
    follows_other_work = any(_runs_code(words) and not runners.runs_tests(words) for words in earlier)
    if is_check and follows_other_work and steps[index - 1].then == "&&" and not outputs.has_test_summary(output):
        return "unknown"  # In `make lint && make test`, the tests may never have started.
    if decides and index == len(steps) - 1:
        return "failed"
    if reported == "passed":
        return "passed"
    if reported == "failed" or decides:
        return "failed"
    return "running" if steps[index].then == "&" else "unknown"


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
