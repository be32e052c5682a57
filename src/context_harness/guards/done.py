"""Guard 3: a turn that edited code does not end unremarked until a check that covers it has passed."""

import os
from collections.abc import Sequence

from context_harness.assistants.hook_log import key_of, paths_in
from context_harness.base import git
from context_harness.base.kinds import needs_check
from context_harness.base.text import code, name_some
from context_harness.config import Config
from context_harness.events import Command, Edit, Event, GuardVerdict, Request, Stop
from context_harness.guards.verdict import Verdict
from context_harness.record import Record, watch
from context_harness.record.commands import is_script, read_command
from context_harness.record.journal import Journal
from context_harness.work import read_work
from context_harness.work.edits import is_ours
from context_harness.work.evidence import Evidence, Run

_RECENT_BYTES = 500_000  # Before these, the journal gives requests and edits but no commands.
_ADVICE = {
    "failed": "failed: run it again after a fix.",
    "running": "is still running: wait for its result.",
    "interrupted": "was interrupted: run it to its end.",
    "empty": "ran no test: run one that covers the change.",
    "unknown": "left no result: run it with no pipe or `|| true` after it.",
}


def judge_stop(
    record: Record, journal: Journal, conversation: str, status: git.Status | None, may_block: bool
) -> Verdict | None:
    """Return "deny" for the first stop of an unverified turn, if it may be blocked, and "warn" for any other."""
    evidence = Evidence(record, read_work(journal, _RECENT_BYTES), status)
    own = {place: event for place, event in enumerate(evidence.events) if event.conversation == conversation}
    # A blocked stop is not recorded as a stop, nor our follow-up as a prompt, so neither starts a turn.
    start = max((place for place, event in own.items() if isinstance(event, Request | Stop)), default=-1)
    turn = {place: event for place, event in own.items() if place > start}
    unverified = _unverified(record.config, evidence, start, turn)
    if not unverified:
        return None

    change = f"the turn edited {name_some(list(unverified), 3)}"
    reported = {edit.path for edit in turn.values() if isinstance(edit, Edit) and not edit.is_inferred}
    if not unverified.keys() <= reported:
        change = f"{name_some(list(unverified), 3)} changed during the turn"
    fact = f"{change}, and no check has passed for that code since."
    advice = " ".join(list(dict.fromkeys(unverified.values()))[:3])
    verdicts = [(event.guard, event.action) for event in turn.values() if isinstance(event, GuardVerdict)]
    if may_block and ("done", "deny") not in verdicts:
        return Verdict("done", "deny", f"Not verified yet: {fact} {advice} Fix what fails, or say why you cannot.")
    return Verdict("done", "warn", f"Unverified: {fact} {advice}")


def _unverified(config: Config, evidence: Evidence, start: int, turn: dict[int, Event]) -> dict[str, str]:
    """Return each code file that the turn changed and that lacks evidence, with what to do about it."""
    workspace = config.workspace
    before = (start >= 0 and evidence.events[start].checksums) or {}
    last_edits = {edit.path: (place, edit) for place, edit in turn.items() if isinstance(edit, Edit)}
    unverified = {}
    for path, (place, edit) in last_edits.items():
        is_scratch = not edit.deleted and not os.path.lexists(workspace.path(path))
        if is_scratch or not needs_check(path) or not is_ours(workspace, path):
            continue
        if before.get(key_of(path)) == watch.checksum(workspace, path):
            continue
        # Some hosts do not say which command ran, or how it ended.
        later = (event for event in evidence.events[place:] if isinstance(event, Command))
        may_be_checked = any(not command.text and not command.exit_code for command in later)
        if not may_be_checked and (advice := _advice(config, evidence, path, start, edit.conversation)):
            unverified[path] = advice
    return unverified


def _advice(config: Config, evidence: Evidence, path: str, start: int, conversation: str) -> str:
    """Say what to run for a file. Say nothing if a check has passed, the host hid a result, or there is no check."""
    checks = [run for run in evidence.runs if evidence.covers(run, path)]
    current = [check for check in checks[-5:] if evidence.ran_here(check) and path not in evidence.changed_since(check)]
    failures = [failure for failure in evidence.failures if failure in checks and failure.position > start]
    if failures:
        return f"{code(failures[0].command)} {_ADVICE['failed']}"
    passes = [check for check in current if check.passed]
    is_left_out = all(suite.leaves_out(config.workspace, path) for check in passes for suite in check.suites)
    if passes and is_left_out and not _was_run_as_a_script(config, evidence, path, start):
        return f"{code(passes[-1].command)} ran only tests of other code: run those that cover the change."
    if any(check.passed or (check.result == "unknown" and check.event.exit_code is None) for check in current):
        return ""
    if current:
        return f"{code(current[-1].command)} {_ADVICE.get(current[-1].result, _ADVICE['failed'])}"

    if configured := _covering(config, config.guards.checks, path):
        return f"Run {' or '.join(map(code, configured[:3]))}, as the project's config names it."
    if known := [check for check in checks if check.event.conversation == conversation] or checks:
        return f"Run {code(known[-1].command)}."
    if config.guards.checks or evidence.checks:
        return _advice_for_another_part(config, evidence, path, start)
    return ""


def _was_run_as_a_script(config: Config, evidence: Evidence, path: str, start: int) -> bool:
    """A model leaves scripts behind that reproduce a bug, and no test would name those."""
    commands = (event.core for event in evidence.events[start + 1 :] if isinstance(event, Command))
    scripts = filter(is_script, commands)
    return any(path in paths_in(config.workspace, script, config.workspace.root) for script in scripts)


def _advice_for_another_part(config: Config, evidence: Evidence, path: str, start: int) -> str:
    """Name the test command of a part that no known check covers. If it has none, a clean build is all it can show."""
    from context_harness.install.first_config import find_checks

    if found := _covering(config, find_checks(config.workspace), path):
        return f"Run {code(found[0])}. A build or a type check counts only if guards.checks names it."
    clean_runs = [run.command for run in evidence.runs if run.passed and run.position > start and not run.is_check]
    if _covering(config, clean_runs, path):
        return ""
    return "The known checks are for other parts of the project: test or build this one."


def _covering(config: Config, commands: Sequence[str], path: str) -> list[str]:
    """Return the commands that, taken as checks, would vouch for a file."""
    config = config._replace(guards=config.guards._replace(checks=tuple(commands)))
    runs = {command: Run(read_command(config, Command(text=command))) for command in commands}
    return [
        command for command, run in runs.items() if any(suite.covers(config.workspace, path) for suite in run.suites)
    ]
