"""Guard 3: a turn that edited code does not end unremarked until a check that covers it has passed."""

import os
from collections.abc import Sequence

from context_harness.base import git
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.kinds import needs_check
from context_harness.base.text import count
from context_harness.config import Config
from context_harness.events import TURN_BOUNDS, Event
from context_harness.guards.verdict import Verdict
from context_harness.session.journal import Journal

if TYPE_CHECKING:
    from context_harness.session.evidence import Evidence

_GIT_SECONDS = 2
_RECENT_BYTES = 500_000  # Before these, the journal gives requests and edits but no commands.
_ADVICE = {
    "failed": "failed: run it again after a fix.",
    "running": "is still running: wait for its result.",
    "interrupted": "was interrupted: run it to its end.",
    "empty": "ran no test: run one that covers the change.",
    "unknown": "left no result: run it with no pipe or `|| true` after it.",
}


def judge_stop(config: Config, journal: Journal, assistant: str, conversation: str, may_block: bool) -> Verdict | None:
    """Return "deny" for the first stop of an unverified turn, if it may be blocked, and "warn" for any other."""
    # A check is evidence about the tree, whoever ran it, so other conversations count too.
    events = journal.recent_events(_RECENT_BYTES)
    own = [
        place
        for place, event in enumerate(events)
        if (event.assistant, event.conversation) == (assistant, conversation)
    ]
    # A blocked stop is not journalled as a stop, nor our follow-up as a prompt, so neither starts a turn.
    start = max((place for place in own if events[place].kind in TURN_BOUNDS), default=-1)
    turn = {place: events[place] for place in own if place > start}
    if not any(event.kind in ("edit", "command") for event in turn.values()):
        return None
    unverified = _unverified(config, events, start, turn)
    if not unverified:
        return None

    paths = list(unverified)
    edited = ", ".join(paths[:3]) + (f" and {count(len(paths) - 3, 'more file')}" if len(paths) > 3 else "")
    fact = f"the turn edited {edited}, and no check has passed for that code since."
    advice = " ".join(list(dict.fromkeys(unverified.values()))[:3])
    blocked = any((event.data.get("guard"), event.data.get("action")) == ("done", "deny") for event in turn.values())
    if may_block and not blocked:
        return Verdict("done", "deny", f"Not verified yet: {fact} {advice} Fix what fails, or say why you cannot.")
    return Verdict("done", "warn", f"Unverified: {fact} {advice}")


def _unverified(config: Config, events: Sequence[Event], start: int, turn: dict[int, Event]) -> dict[str, str]:
    """Return each code file that the turn changed and that lacks evidence, with what to do about it."""
    from context_harness.session import watch

    workspace = config.workspace
    may_have_edited = any(event.kind == "command" and watch.may_edit(event.text) for event in turn.values())
    if not may_have_edited and not any(event.kind == "edit" for event in turn.values()):
        return {}
    from context_harness.session.evidence import Evidence
    from context_harness.session.tree import all_edits, checksums_at

    status = git.status_if_any(workspace, _GIT_SECONDS) if may_have_edited else None
    before = checksums_at(events, start) if start >= 0 else {}
    evidence = Evidence(config, events, status)
    last_edits = {edit.path: (place, edit) for place, edit in all_edits(workspace, events, status) if place in turn}
    unverified = {}
    for path, (place, edit) in last_edits.items():
        is_scratch = not edit.data.get("deleted") and not os.path.lexists(workspace.path(path))
        if is_scratch or not needs_check(path) or before.get(watch.key_of(path)) == watch.checksum(workspace, path):
            continue
        # Some hosts do not say which command ran, or how it ended.
        may_be_checked = any(e.kind == "command" and not e.text and not e.exit_code for e in events[place:])
        if not may_be_checked and (advice := _advice(config, evidence, path, start)):
            unverified[path] = advice
    return unverified


def _advice(config: Config, evidence: "Evidence", path: str, start: int) -> str:
    """Say what to run for a file. Say nothing if a check has passed, the host hid a result, or there is no check."""
    from context_harness.session.evidence import code

    workspace = config.workspace
    checks = [attempt for attempt in evidence.attempts if attempt.covers(workspace, path)]
    current = [check for check in checks[-5:] if check.ran_here and path not in evidence.changed_since(check)]
    failures = [failure for failure in evidence.failures if failure in checks and failure.position > start]
    if failures:
        return f"{code(failures[0].command)} {_ADVICE['failed']}"
    if any(check.passed or (check.result == "unknown" and check.event.exit_code is None) for check in current):
        return ""
    if current:
        return f"{code(current[-1].command)} {_ADVICE.get(current[-1].result, _ADVICE['failed'])}"

    if configured := _covering(config, config.guards.checks, path):
        return f"Run {' or '.join(map(code, configured[:3]))}, as the project's config names it."
    if checks:
        return f"Run {code(checks[-1].command)}."
    return _advice_for_another_part(config, evidence, path, start) if config.guards.checks or evidence.checks else ""


def _advice_for_another_part(config: Config, evidence: "Evidence", path: str, start: int) -> str:
    """Name the test command of a part that no known check covers. If it has none, a clean build is all it can show."""
    from context_harness.install.first_config import find_checks
    from context_harness.session.evidence import code

    if found := _covering(config, find_checks(config.workspace), path):
        return f"Run {code(found[0])}. A build or a type check counts only if guards.checks names it."
    clean_runs = [run.command for run in evidence.attempts if run.passed and run.position > start and not run.is_check]
    if _covering(config, clean_runs, path):
        return ""
    return "The known checks are for other parts of the project: test or build this one."


def _covering(config: Config, commands: Sequence[str], path: str) -> list[str]:
    """Return the commands that, taken as checks, would vouch for a file."""
    from context_harness.session.attempts import attempt_of

    config = config._replace(guards=config.guards._replace(checks=tuple(commands)))
    attempts = {command: attempt_of(config, Event("command", text=command)) for command in commands}
    return [command for command, attempt in attempts.items() if attempt and attempt.covers(config.workspace, path)]
