# ruff: noqa: SIM905
"""What was run, how it ended, and which failures still stand."""

from collections.abc import Sequence
from functools import lru_cache

from context_harness.base.hints import NamedTuple
from context_harness.config import Config
from context_harness.events import Event
from context_harness.session.checks import Result, find_run, from_the_root, holds_check
from context_harness.session.outputs import last_error
from context_harness.shell import runners
from context_harness.shell.steps import steps_of

_RECENT_COMMANDS = 60
_COMMANDS_BACK_TO_A_CHECK = 300
# An ad-hoc script or a set-up step is rarely run again, so its failure is history once this many others ran cleanly.
_CLEAN_RUNS_TO_MOVE_ON = 2
_BROWSING = frozenset(
    "cd ls cat head tail sed awk grep rg find git echo printf wc which diff test [ harness-cli".split()
)


class Attempt(NamedTuple):
    command: str
    result: Result
    is_check: bool
    runs_code: bool  # false for a set-up step, which is kept only if it failed
    error: str  # the last line that says what went wrong; a script can print one and still exit 0
    event: Event
    position: int  # among the work's events

    @property
    def went_wrong(self) -> bool:
        return self.result == "failed" or bool(self.error)

    @property
    def identity(self) -> tuple[str, ...]:
        """The same for `python -m pytest -x a.py` and `pytest a.py -v`."""
        words = (word for program, *rest in _programs(self.command) for word in (program.rpartition("/")[2], *rest))
        return tuple(word.removeprefix("./") for word in words if not word.startswith("-"))


def recent_attempts(config: Config, events: Sequence[Event]) -> list[Attempt]:
    """Return the latest commands that say something about the code, oldest first, back to the last check at least."""
    commands = _commands(events)
    recent = commands[: max(_RECENT_COMMANDS, (_last_check(config, commands) or 0) + 1)]
    return [attempt for position, event in recent[::-1] if (attempt := _attempt(config, event, position))]


def last_check(config: Config, events: Sequence[Event]) -> Attempt | None:
    commands = _commands(events)
    if (number := _last_check(config, commands)) is None:
        return None
    position, event = commands[number]
    return _attempt(config, event, position)


def standing_failures(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Return the failures that no later run has put right or replaced, newest first."""
    standing: list[Attempt] = []
    later: list[tuple[Attempt, tuple[str, ...]]] = []
    for attempt in reversed(attempts):
        identity = attempt.identity
        clean = [(other, words) for other, words in later if other.runs_code and not other.went_wrong]
        decided = [words for other, words in later if other.result != "unknown" or other.error or not attempt.is_check]
        wider = (words for other, words in clean if other.is_check and other.result == "passed")
        settled = identity in decided or (attempt.is_check and any(_covers(words, identity) for words in wider))
        is_ad_hoc = not attempt.is_check or _is_script(attempt.command)
        moved_on = is_ad_hoc and len({words for other, words in clean}) >= _CLEAN_RUNS_TO_MOVE_ON
        if attempt.went_wrong and not settled and not moved_on:
            standing.append(attempt)
        later.append((attempt, identity))
    return standing


def _commands(events: Sequence[Event]) -> list[tuple[int, Event]]:
    """Return the commands that may matter, newest first, each with its position."""
    commands = [(position, event) for position, event in enumerate(events) if event.kind == "command"]
    return commands[::-1][:_COMMANDS_BACK_TO_A_CHECK]


def _last_check(config: Config, commands: list[tuple[int, Event]]) -> int | None:
    return next((n for n, (_, event) in enumerate(commands) if holds_check(event.text, config.guards.checks)), None)


def _attempt(config: Config, event: Event, position: int) -> Attempt | None:
    if run := find_run(event.text, event.output, event.exit_code, config.guards.checks):
        is_sure = run.result == "passed" and run.is_check and not _is_script(run.command)
        error = "" if is_sure else last_error(event.output, run.result == "failed")
        reads_script = "<<" in event.text and run.command.split()[1:] in ([], ["-"])
        command = from_the_root(run, event, config.workspace) + " <<…" * reads_script
        return Attempt(command, run.result, run.is_check, True, error, event, position)
    if event.exit_code == 0 and "Error" not in event.output:
        return None
    steps = [step.typed for step in steps_of(event.text) if step.words and step.words[0] not in _BROWSING]
    if steps and (error := last_error(event.output, bool(event.exit_code))):
        return Attempt(
            " ".join(steps[0]), "failed" if event.exit_code else "unknown", False, False, error, event, position
        )
    return None


def _is_script(command: str) -> bool:
    """Unlike a test runner, a script may print an exception and exit 0."""
    return any("." in words[0] for words in _programs(command))


@lru_cache(maxsize=512)
def _programs(command: str) -> list[list[str]]:
    return [words for step in steps_of(command) if (words := runners.unwrap(step.typed))]


def _covers(wide: tuple[str, ...], narrow: tuple[str, ...]) -> bool:
    """`pytest tests` covers `pytest tests/a.py::test_b`, and a run at the root covers one in a subfolder."""
    if narrow[:1] == ("cd",) and wide[:1] != ("cd",):
        narrow = narrow[2:]
    return len(wide) <= len(narrow) and all(
        part == whole or part.startswith((whole.rstrip("/") + "/", whole + "::"))
        for whole, part in zip(wide, narrow, strict=False)
    )
