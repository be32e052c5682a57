"""What was run, how it ended, and which failures still stand."""

from collections.abc import Sequence

from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import REQUESTS, Event
from context_harness.session.checks import CodeRun, Result, checking_steps, find_run, last_error, line_steps
from context_harness.session.parts import Suite, folders_of, forget_folders, suite_of
from context_harness.shell import runners

_RECENT_COMMANDS = 60
_COMMANDS_BACK_TO_A_CHECK = 1000
# An ad-hoc script or a set-up step is rarely run again, so its failure is history once this many others ran cleanly.
_CLEAN_RUNS_TO_MOVE_ON = 2
_INSTALLS = frozenset({"install", "i", "ci", "add", "sync"})
_NOT_STARTED = (126, 127)  # the shell's exit codes for a program that it cannot find or run


class Attempt(NamedTuple):
    command: str  # as it can be repeated from the project's root
    result: Result
    is_check: bool
    runs_code: bool  # false for a set-up step, which is kept only if it failed
    error: str  # the last line that says what went wrong; a script can print one and still exit 0
    event: Event
    position: int  # among the work's events
    suites: tuple[Suite, ...] = ()  # of a check

    @property
    def went_wrong(self) -> bool:
        return self.result == "failed" or bool(self.error)

    @property
    def passed(self) -> bool:
        return self.result == "passed" and not self.error

    @property
    def ran_here(self) -> bool:
        """False for a run in someone else's work tree, which came with an imported session."""
        return not self.event.data.get("adopted")

    @property
    def identity(self) -> tuple[str, ...]:
        """The same for `python a.py -v` and `./a.py`."""
        words = (word for program, *rest in _programs(self.command) for word in (program.rpartition("/")[2], *rest))
        return tuple(word.removeprefix("./") for word in words if not word.startswith("-"))

    def overlaps(self, other: "Attempt") -> bool:
        return any(ours.reaches(theirs) or theirs.reaches(ours) for ours in self.suites for theirs in other.suites)

    def covers(self, workspace: Workspace, path: str) -> bool:
        return any(suite.covers(workspace, path) for suite in self.suites)


def recent_attempts(config: Config, events: Sequence[Event]) -> list[Attempt]:
    """Return the latest commands that say something about the code, oldest first, back to the last check at least.

    A run from before the recent requests is left out if the same command has passed since.
    """
    forget_folders()
    attempts, recent = [], recent_start(events)
    has_check = False
    passed: set[tuple[str, str]] = set()
    for number, (position, event) in enumerate(_commands(events)):
        if number >= _RECENT_COMMANDS:
            if has_check:
                break
            if not checking_steps(event.text, event.output, config.guards.checks):
                continue
        call = (event.text, str(event.data.get("cwd")))
        if (call not in passed or position >= recent) and (attempt := attempt_of(config, event, position)):
            attempts.append(attempt)
            has_check = has_check or attempt.is_check
            if attempt.passed and attempt.is_check:
                passed.add(call)
    return attempts[::-1]


def recent_start(events: Sequence[Event]) -> int:
    """Return the position of the request before the last. What was tried earlier says little about the task."""
    requests = [position for position, event in enumerate(events) if event.kind in REQUESTS]
    return requests[-2] if len(requests) > 1 else 0


def standing_failures(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Return the failures that no later run has put right or replaced, newest first."""
    standing = []
    for number, attempt in enumerate(attempts):
        if not attempt.went_wrong:
            continue
        later = attempts[number + 1 :]
        is_ad_hoc = not attempt.is_check or _is_script(attempt.command)
        clean = {other.identity for other in later if other.runs_code and not other.went_wrong} if is_ad_hoc else ()
        if len(clean) < _CLEAN_RUNS_TO_MOVE_ON and not any(_settles(other, attempt) for other in later):
            standing.append(attempt)
    return standing[::-1]


def attempt_of(config: Config, event: Event, position: int = 0) -> Attempt | None:
    """Return what a command event says about the code, if anything."""
    exit_code = 1 if event.data.get("failed") and event.exit_code is None else event.exit_code
    run = find_run(event.text, event.output, exit_code, config.guards.checks)
    if not run:
        return _failed_set_up(event, exit_code, position)
    result = run.result
    if event.data.get("interrupted"):
        result = "interrupted"
    elif event.data.get("background"):
        result = "running"
    error = ""
    if result in ("failed", "unknown"):
        error = last_error(event.output, failed=result == "failed" or bool(exit_code))
    elif result == "passed" and (not run.is_check or _is_script(run.command)):
        error = last_error(event.output, failed=False)

    workspace, steps = config.workspace, line_steps(event.text)
    start = ".." if event.data.get("cwd_outside") else str(event.data.get("cwd", "."))
    folders = folders_of(workspace, steps, start)
    suites = tuple(suite_of(workspace, steps[index], folders[index]) for index in run.steps) if run.is_check else ()
    command = _from_the_root(workspace, run, event.text, folders)
    return Attempt(command, result, run.is_check, True, error, event, position, suites)


def with_job_results(events: Sequence[Event]) -> list[Event]:
    """Return the same events, each background command with its output and exit code if its end has come."""
    merged = list(events)
    ends = [(position, event) for position, event in enumerate(events) if event.kind == "job_end"]
    for position, event in enumerate(events):
        if event.kind != "command" or not event.data.get("background"):
            continue
        if end := next((end for place, end in ends if place > position and _ends(end, event)), None):
            data = {**event.data, "background": False, "interrupted": bool(end.data.get("interrupted"))}
            merged[position] = event._replace(output=end.output or event.output, exit_code=end.exit_code, data=data)
    return merged


def _commands(events: Sequence[Event]) -> list[tuple[int, Event]]:
    """Return the commands, newest first, with their positions."""
    commands: list[tuple[int, Event]] = []
    for position, event in reversed(list(enumerate(with_job_results(events)))):
        if event.kind == "command" and not (commands and _is_same_call(commands[-1][1], event)):
            commands.append((position, event))
    return commands[:_COMMANDS_BACK_TO_A_CHECK]


def _is_same_call(later: Event, event: Event) -> bool:
    """Two hooks may record one call, and the later knows more."""
    return bool(event.id) and (later.id, later.conversation, later.text) == (event.id, event.conversation, event.text)


def _ends(end: Event, command: Event) -> bool:
    same_job = bool(end.data.get("job")) and end.data.get("job") == command.data.get("job")
    return end.conversation == command.conversation and (same_job or (bool(end.id) and end.id == command.id))


def _failed_set_up(event: Event, exit_code: int | None, position: int) -> Attempt | None:
    if (exit_code == 0 and "Error" not in event.output) or event.data.get("interrupted"):
        return None
    steps = [step for step in line_steps(event.text) if not runners.browses(step.words)]
    if not steps or not (error := last_error(event.output, bool(exit_code))):
        return None
    if _INSTALLS.isdisjoint(word for step in steps for word in step.words) and "Error" not in error:
        return None  # Some tool's one-off complaint says nothing about the work.
    return Attempt(" ".join(steps[0].typed), "failed" if exit_code else "unknown", False, False, error, event, position)


def _from_the_root(workspace: Workspace, run: CodeRun, line: str, folders: list[str]) -> str:
    steps = line_steps(line)
    if len({folders[index] for index in run.steps}) > 1:
        return " && ".join(f"({_in_folder(workspace, folders[i], ' '.join(steps[i].typed))})" for i in run.steps)
    reads_script = "<<" in line and run.command.split()[1:] in ([], ["-"])
    return _in_folder(workspace, folders[run.steps[0]], f"{run.command} <<…" if reads_script else run.command)


def _in_folder(workspace: Workspace, folder: str, command: str) -> str:
    if folder in (".", ".."):  # A program's own path stays whole: without its folder, it would be looked for on PATH.
        return " && ".join(step.replace(f" {workspace.path('')}", " ") for step in command.split(" && "))
    is_plain = all(letter.isalnum() or letter in "/._-@" for letter in folder)
    return "cd {} && {}".format(folder if is_plain else "'" + folder.replace("'", "'\\''") + "'", command)


def _settles(later: Attempt, failure: Attempt) -> bool:
    """Tell whether a later run has the last word on what failed. One that was cut short or ran nothing has not."""
    if not failure.is_check:
        return later.identity == failure.identity and later.result not in ("interrupted", "running")
    if not (later.is_check and (later.passed or later.went_wrong)):
        return False
    if failure.event.exit_code in _NOT_STARTED:
        return True
    return all(any(wide.includes(suite) for wide in later.suites) for suite in failure.suites)


def _is_script(command: str) -> bool:
    """Unlike a test runner, a script may print an exception and exit 0."""
    return any("." in words[0] for words in _programs(command))


def _programs(command: str) -> list[list[str]]:
    return [words for step in line_steps(command) if (words := runners.unwrap(step.typed))]
