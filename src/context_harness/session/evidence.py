"""What the record and the working tree show about whether the work is verified, and how to say it."""

import re
from collections.abc import Sequence
from functools import cached_property

from context_harness.assistants import ASSISTANTS
from context_harness.base import git
from context_harness.base.kinds import needs_check
from context_harness.base.text import count, one_line, shorten, shorten_middle, without_colours
from context_harness.config import Config
from context_harness.events import Event
from context_harness.session.attempts import Attempt, recent_attempts, recent_start, standing_failures
from context_harness.session.tree import EditedFile, changed_after, edited_files

_MOST_CHECKS = 3
_CLAIM = r"\b(?:tests?|checks?|suite|specs?)(?: \w+){0,3} (?:pass(?:es|ed|ing)?|green)\b|\b(?:is|are) (?:now )?fixed\b"
_NO_CLAIM = r"\b(?:let|sure|if|whether|once|until|should|will|would|not|never|verify|ensure|before)\b|n't|'ll|\?"
#   FAILED tests/test_cart.py::test_total      --- FAIL: TestTotal      ● cart > totals      test total ... FAILED
_FAILED_TEST = r"(?m)^ {0,4}((?:FAILED|FAIL:?|ERROR:?|--- FAIL:|●|not ok) .+|test \S+ \.\.\. FAILED)$"
_PLACE = r"\w\.\w{1,6}(?::|\(|\", line |,? line )\d+"
_LINES_BELOW = 8
NO_VERDICT = {
    "running": "was left running, and has no result yet",
    "interrupted": "was interrupted, so it neither passed nor failed",
    "empty": "ran no test",
    "unknown": "has no recorded result",
}


class Evidence:
    """Each part is worked out when first asked for. Without `status`, no process is started and less is known."""

    def __init__(self, config: Config, events: Sequence[Event], status: git.Status | None) -> None:
        self._config, self._events, self._status = config, events, status
        self._changed: dict[int, list[str]] = {}

    @cached_property
    def attempts(self) -> list[Attempt]:
        return recent_attempts(self._config, self._events)

    @cached_property
    def failures(self) -> list[Attempt]:
        """Those that still stand, newest first. Unlike a check's, a script's is history two requests later."""
        recent = recent_start(self._events)
        return [
            failure for failure in standing_failures(self.attempts) if failure.is_check or failure.position >= recent
        ]

    @cached_property
    def checks(self) -> list[Attempt]:
        """The last check of each part of the project, newest first. A run of no test displaces no result."""
        latest: list[Attempt] = []
        for attempt in reversed(self.attempts):
            if attempt.result == "empty" and self._has_earlier_pass(attempt):
                continue
            later = [suite for check in latest for suite in check.suites]
            if any(not any(other.reaches(suite) for other in later) for suite in attempt.suites):
                latest.append(attempt)
        return latest

    @property
    def check(self) -> Attempt | None:
        return self.checks[0] if self.checks else None

    @property
    def changed_since_check(self) -> list[str]:
        return self.changed_since(self.check) if self.check else []

    def changed_since(self, check: Attempt) -> list[str]:
        """Return the files that a check covers and that have changed since it began."""
        workspace = self._config.workspace
        if check.position not in self._changed:
            changed = changed_after(workspace, self._events, check.position, self._status)
            self._changed[check.position] = [path for path in changed if check.covers(workspace, path)]
        return self._changed[check.position]

    @cached_property
    def files(self) -> list[EditedFile]:
        return edited_files(self._config.workspace, self._events, self._status)

    @property
    def edited_code(self) -> list[str]:
        return [file.path for file in self.files if file.fate not in ("reverted", "gone") and needs_check(file.path)]

    @cached_property
    def uncovered(self) -> list[str]:
        """The edited files that none of the checks is about."""
        workspace = self._config.workspace
        return [path for path in self.edited_code if not any(check.covers(workspace, path) for check in self.checks)]

    @cached_property
    def is_verified(self) -> bool:
        all_hold = all(check.passed and check.ran_here and not self.changed_since(check) for check in self.checks)
        return bool(self.checks) and all_hold and not self._failed_checks and not self.uncovered

    @property
    def stopped_unverified(self) -> bool:
        """The done guard let a turn end without evidence, and no check has run since."""
        warnings = [
            position
            for position, event in enumerate(self._events)
            if event.kind == "verdict" and (event.data.get("guard"), event.data.get("action")) == ("done", "warn")
        ]
        if not warnings or self.is_verified:
            return False
        return not any(run.is_check and run.position > warnings[-1] for run in self.attempts)

    @property
    def unbacked_claim(self) -> Event | None:
        """The last reply, if it claims success with no clean run between the last edit and it."""
        events = self._events
        position = next((p for p in reversed(range(len(events))) if events[p].kind == "reply"), None)
        if position is None or not _claims_success(events[position].text) or self.is_verified:
            return None
        edited = next(
            (p for p in reversed(range(position)) if events[p].kind == "edit" and needs_check(events[p].path)), -1
        )
        runs = [attempt for attempt in self.attempts if attempt.runs_code and edited < attempt.position < position]
        is_backed = any(run.passed for run in runs) and not any(run in self.failures for run in runs)
        return None if is_backed else events[position]

    def sentences(self, with_error: bool = True) -> list[str]:
        """Say how each part's last check ended and whether that still holds, and what lacks evidence."""
        sentences = []
        for check in self.checks[:_MOST_CHECKS]:
            label = "The last check" if check is self.check else "An earlier check"
            sentences.append(f"{label}, {code(check.command)}, {self._how_it_stands(check, with_error)}")
        if self.checks and self.uncovered:
            sentences.append(f"No recorded check covers {name_some(self.uncovered, 4)}.")
        if not self.checks and self.edited_code:
            # A transcript has a subagent's report, but seldom its commands.
            has_gaps = any(event.data.get("agent") for event in self._events)
            sentences.append("Whether a subagent ran tests is unknown." if has_gaps else "No test run is recorded.")
        if claim := self.unbacked_claim:
            who = ASSISTANTS[claim.assistant].title if claim.assistant in ASSISTANTS else "The assistant"
            sentences.append(f"{who} claimed success, but no passing run backs that: it is unverified.")
        elif self.stopped_unverified:
            sentences.append("The turn ended unverified.")
        return sentences

    @property
    def _failed_checks(self) -> list[Attempt]:
        return [failure for failure in self.failures if failure.is_check]

    def _has_earlier_pass(self, attempt: Attempt) -> bool:
        earlier = [other for other in self.attempts if other.position < attempt.position and other.overlaps(attempt)]
        results = [other for other in earlier if other.result != "empty"]
        return bool(results) and results[-1].passed and not self.changed_since(results[-1])

    def _how_it_stands(self, check: Attempt, with_error: bool) -> str:
        since = self.changed_since(check)
        verb = "has" if len(since) == 1 else "have"
        changed = f"{count(len(since), 'file')} {verb} changed since: {name_some(since, 4)}"
        if check.result == "failed":
            error = f" with {code(check.error)}" if check.error and with_error else ""
            return f"failed{error}. It was not run again, and {changed}." if since else f"failed{error}."
        if check.error:
            return f"printed an error, and {changed}." if since else "printed an error."
        if not check.passed:
            return f"{NO_VERDICT[check.result]}."
        if not check.ran_here:
            return "passed in another work tree, and has not been run in this one."
        if since:
            return f"passed, but {changed}."
        if failures := [failure for failure in self._failed_checks if failure.overlaps(check)]:
            return f"passed, but {code(failures[0].command)} failed and was not run again."
        return "passed." if self.uncovered else "passed, and that still holds."


def outcome(attempt: Attempt) -> str:
    """Say in a few words how a run ended."""
    if attempt.result == "failed":
        return "failed"
    if attempt.error:
        return "printed an error"
    if attempt.passed:
        return "passed" if attempt.is_check else "ran without error"
    return NO_VERDICT[attempt.result]


def failure_lines(failure: Attempt) -> str:
    """Return the error with the lines that lead to it, its reason and place, and the names of the tests that failed."""
    lines = without_colours(failure.event.output).rstrip().split("\n")
    holding = [number for number, line in enumerate(lines) if failure.error in line]
    in_the_body = [number for number in holding if not re.match(_FAILED_TEST, lines[number])]
    if not holding:  # The error was put together from a headline and the reason below it.
        from context_harness.collect.failures import find_failures

        whole = [found.text for found in find_failures("\n".join(lines), "output") if found.message == failure.error]
        return shorten_middle(whole[0] if whole else failure.error, 1000)
    at = (in_the_body or holding)[-1]
    below = lines[at + 1 : at + 1 + _LINES_BELOW]
    place = next((number for number, line in enumerate(below) if re.search(_PLACE, line)), 0)
    if not in_the_body:  # A test's name says nothing of why it failed.
        place = len(below)
    around = [
        *(shorten(line, 160) for line in lines[max(at - 3, 0) : at] if line.strip()),
        shorten(lines[at], 300),
        *(shorten(line, 160) for line in below[: place + 1] if line.strip()),
    ]
    names = [shorten(name, 160) for name in re.findall(_FAILED_TEST, "\n".join(lines))[:4]]
    names = [name for name in names if not any(name[:100] in line for line in around)]
    return shorten_middle("\n".join([*around, "[…]", *names] if names else around), 1500)


def name_some(names: Sequence[str], most: int) -> str:
    shown = ", ".join(one_line(name, 250) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def code(text: str, limit: int = 220) -> str:
    """Return text as inline code that nothing in it can close."""
    line, ticks = one_line(text, limit), "`"
    while ticks in line:
        ticks += "`"
    return f"`{line}`" if ticks == "`" else f"{ticks} {line} {ticks}"


def _claims_success(reply: str) -> bool:
    text = reply[:4000].lower()
    if not any(word in text for word in ("pass", "green", "fixed")):  # Spares most hooks three patterns.
        return False
    sentences = re.split(r"(?<=[.!?])\s+|\n", text)
    return any(re.search(_CLAIM, sentence) and not re.search(_NO_CLAIM, sentence) for sentence in sentences)
