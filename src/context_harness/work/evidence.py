"""What the record and the working tree show about whether the work is verified, and how to say it."""

import re
from collections.abc import Sequence
from functools import cached_property

from context_harness.assistants import title_of
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.kinds import needs_check
from context_harness.base.text import code, count, name_some
from context_harness.config import Config
from context_harness.events import Command, Edit, Event, GuardVerdict, JobEnd, Reply, Request
from context_harness.record import Record
from context_harness.record.markdown import outcome
from context_harness.record.parts import stored_suites
from context_harness.record.watch import MOST_AT_A_CHECK
from context_harness.shell import runners
from context_harness.shell.steps import steps_of
from context_harness.work import Work
from context_harness.work.edits import EditedFile, changed_after, edited_files

_MOST_CHECKS = 3
_RECENT_RUNS = 60
_NEIGHBOURS, _NEIGHBOURS_BYTES = 10, 500_000  # the other work whose checks count, and how much of each journal's end
# An ad-hoc script or a set-up step is rarely run again, so its failure is history once this many others ran cleanly.
_CLEAN_RUNS_TO_MOVE_ON = 2
_CLAIM = r"\b(?:tests?|checks?|suite|specs?)(?: \w+){0,3} (?:pass(?:es|ed|ing)?|green)\b|\b(?:is|are) (?:now )?fixed\b"
_NO_CLAIM = r"\b(?:let|sure|if|whether|once|until|should|will|would|not|never|verify|ensure|before)\b|n't|'ll|\?"


class Run:
    """A command that says something about the code, and its place among the events."""

    def __init__(self, event: Command, position: int = 0) -> None:
        self.event, self.position = event, position
        self.command, self.result, self.error = event.core, event.result, event.error
        self.is_check = event.purpose == "check"
        self.suites = stored_suites(event.suites)
        self.is_partial = any(suite.is_partial for suite in self.suites)
        self.went_wrong = event.result == "failed" or bool(event.error)
        self.passed = event.result == "passed" and not event.error

    @cached_property
    def identity(self) -> tuple[str, ...]:
        """The same for `python a.py -v` and `./a.py`."""
        programs = filter(None, (runners.unwrap(step.typed) for step in steps_of(self.command)))
        words = (word for program, *rest in programs for word in (program.rpartition("/")[2], *rest))
        return tuple(word.removeprefix("./") for word in words if not word.startswith("-"))

    def overlaps(self, other: "Run") -> bool:
        return any(ours.reaches(theirs) or theirs.reaches(ours) for ours in self.suites for theirs in other.suites)

    def settles(self, failure: "Run") -> bool:
        """Tell whether this has the last word on an earlier failure. One that was cut short or ran nothing has not."""
        if not failure.is_check:
            from context_harness.record.checks import never_started

            is_same = self.identity == failure.identity or (self.is_check and never_started(failure.error) != "")
            return is_same and self.result not in ("interrupted", "running")
        if not (self.is_check and (self.passed or self.went_wrong)):
            return False
        return all(any(wide.includes(suite) for wide in self.suites) for suite in failure.suites)


class Evidence:
    """Each part is worked out when first asked for. Without `status`, no process is started and less is known."""

    def __init__(self, record: Record, work: Work, status: git.Status | None) -> None:
        self._record, self._work, self._status = record, work, status
        self.workspace = record.workspace
        self._changed: dict[int, list[str]] = {}

    @cached_property
    def events(self) -> list[Event]:
        """The work's events and, as a check speaks for the tree, the checks and edits that other work made since."""
        own = with_job_results(self._record.config, self._work.events)
        others = [name for name in self._record.ids(self._work.started - 1) if name != self._work.id][:_NEIGHBOURS]
        theirs = [event for name in others for event in self._tail_of(name) if self._bears_on_the_tree(event)]
        theirs.sort(key=lambda event: event.time, reverse=True)
        merged = []
        for event in own:
            while theirs and theirs[-1].time < event.time:
                merged.append(theirs.pop())
            merged.append(event)
        return [*merged, *reversed(theirs)]

    @cached_property
    def runs(self) -> list[Run]:
        """The latest runs, oldest first, back to the last check at least.

        One from before the recent requests is left out if the same check has passed since.
        """
        runs: list[Run] = []
        passed, calls = set(), set()
        for position, event in reversed(list(enumerate(self.events))):
            if not isinstance(event, Command) or not event.core:
                continue
            if len(runs) >= _RECENT_RUNS and any(run.is_check for run in runs):
                break
            call = (event.host_id or event.id, event.conversation, event.text)  # Two hooks may record one call.
            is_old = position < self._recent_start and event.core in passed
            if call in calls or is_old or (len(runs) >= _RECENT_RUNS and event.purpose != "check"):
                continue
            calls.add(call)
            runs.append(Run(event, position))
            if runs[-1].passed and runs[-1].is_check:
                passed.add(event.core)
        return runs[::-1]

    @cached_property
    def failures(self) -> list[Run]:
        """Those that no later run has put right, newest first. A script's is history two requests later."""
        standing: list[Run] = []
        if not any(run.went_wrong for run in self.runs):
            return standing
        from context_harness.record.commands import is_script

        for number, run in enumerate(self.runs):
            later = self.runs[number + 1 :]
            if not run.went_wrong or any(other.settles(run) for other in later):
                continue
            if not run.is_check and run.position < self._recent_start:
                continue
            clean = {other.identity for other in later if other.event.purpose != "set-up" and not other.went_wrong}
            if len(clean) < _CLEAN_RUNS_TO_MOVE_ON or (run.is_check and not is_script(run.command)):
                standing.append(run)
        return standing[::-1]

    @cached_property
    def checks(self) -> list[Run]:
        """The last check of each part of the project, newest first. A run of no test displaces no result."""
        latest: list[Run] = []
        for run in reversed(self.runs):
            if run.result == "empty" and self._has_earlier_pass(run):
                continue
            later = [suite for check in latest for suite in check.suites]
            if any(not any(other.reaches(suite) for other in later) for suite in run.suites):
                latest.append(run)
        return latest

    @property
    def check(self) -> Run | None:
        return self.checks[0] if self.checks else None

    def ran_here(self, run: Run) -> bool:
        return run.event.source != "teammate" and run.event.worktree == self.workspace.name

    def covers(self, check: Run, path: str) -> bool:
        return any(suite.covers(self.workspace, path) for suite in check.suites)

    def changed_since(self, check: Run) -> list[str]:
        """Return the files that a check covers and that have changed since it began."""
        if check.position not in self._changed:
            changed = changed_after(self.workspace, self.events, check.position, self._status)
            self._changed[check.position] = [path for path in changed if self.covers(check, path)]
        return self._changed[check.position]

    @cached_property
    def files(self) -> list[EditedFile]:
        return edited_files(self.workspace, self._work, self._status)

    def sentences(self, with_error: bool = True) -> list[str]:
        """Say how each part's last check ended and whether that still holds, and what lacks evidence."""
        sentences = []
        for check in self.checks[:_MOST_CHECKS]:
            label = "The last check" if check is self.check else "An earlier check"
            if check.event.id not in {command.id for command in self._work.of(Command)}:
                label += " in this tree, run for other work"
            sentences.append(f"{label}, {code(check.command)}, {self.how_it_stands(check, with_error)}")
        if self.checks and self._uncovered:
            sentences.append(f"No recorded check covers {name_some(self._uncovered, 4)}.")
        if not self.checks and self._edited_code:
            # A transcript has a subagent's report, but seldom its commands.
            has_gaps = any(reply.subagent for reply in self._work.of(Reply))
            sentences.append("Whether a subagent ran tests is unknown." if has_gaps else "No test run is recorded.")
        if claim := self._unbacked_claim():
            who = title_of(claim.assistant)
            sentences.append(f"{who} claimed success, but no passing run backs that: it is unverified.")
        elif self._stopped_unverified():
            sentences.append("The turn ended unverified.")
        return sentences

    def how_it_stands(self, check: Run, with_error: bool = False) -> str:
        since = self.changed_since(check)
        verb = "has" if len(since) == 1 else "have"
        if not self._has_compared(check, since):
            verb = "may have"
        changed = f"{count(len(since), 'file')} {verb} changed since: {name_some(since, 4)}"
        if check.result == "failed":
            error = f" with {code(check.error)}" if check.error and with_error else ""
            return f"failed{error}. It was not run again, and {changed}." if since else f"failed{error}."
        if check.error:
            return f"printed an error, and {changed}." if since else "printed an error."
        if not check.passed:
            return f"{outcome(check.event)}."
        if not self.ran_here(check):
            return "passed in another work tree, and has not been run in this one."
        if since:
            return f"passed, but {changed}."
        if failures := [failure for failure in self.failures if failure.is_check and failure.overlaps(check)]:
            return f"passed, but {code(failures[0].command)} failed and was not run again."
        if self._uncovered:
            return "passed."
        if check.is_partial:
            return "passed, and that still holds, but only for the tests that it picked."
        return "passed, and that still holds."

    def _has_compared(self, check: Run, changed: list[str]) -> bool:
        """Tell whether checksums or edits show these changes. A file's time alone also changes when it is restored."""
        if 0 < len(check.event.checksums or {}) < MOST_AT_A_CHECK:
            return True
        return set(changed) <= {event.path for event in self.events[check.position :] if isinstance(event, Edit)}

    def _tail_of(self, work_id: str) -> list[Event]:
        try:
            return with_job_results(self._record.config, self._record.journal(work_id).tail(_NEIGHBOURS_BYTES))
        except (OSError, HarnessError):  # Whoever asks for that work will be told.
            return []

    def _bears_on_the_tree(self, event: Event) -> bool:
        is_here = event.worktree == self.workspace.name and event.source != "teammate"
        is_check = isinstance(event, Command) and event.purpose == "check"
        return is_here and event.time > self._work.started and (is_check or isinstance(event, Edit))

    @cached_property
    def _recent_start(self) -> int:
        """The position of the request before the last. What was tried earlier says little about the task."""
        requests = [position for position, event in enumerate(self.events) if isinstance(event, Request)]
        return requests[-2] if len(requests) > 1 else 0

    @property
    def _edited_code(self) -> list[str]:
        absent = ("reverted", "gone", "stashed", "attempted")
        return [file.path for file in self.files if file.fate not in absent and needs_check(file.path)]

    @cached_property
    def _uncovered(self) -> list[str]:
        return [path for path in self._edited_code if not any(self.covers(check, path) for check in self.checks)]

    def _is_verified(self) -> bool:
        all_hold = all(check.passed and self.ran_here(check) and not self.changed_since(check) for check in self.checks)
        has_failed = any(failure.is_check for failure in self.failures)
        return bool(self.checks) and all_hold and not has_failed and not self._uncovered

    def _stopped_unverified(self) -> bool:
        """The done guard let a turn end without evidence, and no check has run since."""
        warnings = [v for v in self._work.of(GuardVerdict) if (v.guard, v.action) == ("done", "warn")]
        if not warnings or self._is_verified():
            return False
        return not any(run.is_check and run.event.time > warnings[-1].time for run in self.runs)

    def _has_earlier_pass(self, run: Run) -> bool:
        earlier = [other for other in self.runs if other.position < run.position and other.overlaps(run)]
        results = [other for other in earlier if other.result != "empty"]
        return bool(results) and results[-1].passed and not self.changed_since(results[-1])

    def _unbacked_claim(self) -> Reply | None:
        """Return the last reply, if it claims success with no clean run between the last edit and it."""
        reply = next(reversed(self._work.of(Reply)), None)
        if reply is None or not _claims_success(reply.text) or self._is_verified():
            return None
        said = self.events.index(reply)
        edits = (place for place, event in enumerate(self.events[:said]) if _edits_code(event))
        edited = max(edits, default=-1)
        runs = [run for run in self.runs if run.event.purpose != "set-up" and edited < run.position < said]
        is_backed = any(run.passed for run in runs) and not any(run in self.failures for run in runs)
        return None if is_backed else reply


def with_job_results(config: Config, events: Sequence[Event]) -> list[Event]:
    """Return the same events, each background command with its output and result if its end has come."""
    merged = list(events)
    started: dict[tuple[str, str], tuple[int, Command]] = {}
    for position, event in enumerate(events):
        if isinstance(event, Command) and event.background:
            started |= {(event.conversation, name): (position, event) for name in (event.job, event.host_id) if name}
        elif isinstance(event, JobEnd):
            names = ((event.conversation, event.job), (event.conversation, event.host_id))
            for place, command in [started.pop(name) for name in names if name in started][:1]:
                from context_harness.record.commands import read_command

                ended = command.replace(background=False, interrupted=event.interrupted, exit_code=event.exit_code)
                merged[place] = read_command(config, ended.replace(output=event.output or command.output))
    return merged


def _edits_code(event: Event) -> bool:
    return isinstance(event, Edit) and needs_check(event.path)


def _claims_success(reply: str) -> bool:
    text = reply[:4000].lower()
    if not any(word in text for word in ("pass", "green", "fixed")):  # Spares most hooks three patterns.
        return False
    sentences = re.split(r"(?<=[.!?])\s+|\n", text)
    return any(re.search(_CLAIM, sentence) and not re.search(_NO_CLAIM, sentence) for sentence in sentences)
