"""Guard 3: a turn that edited code does not end unremarked until a check has passed."""

import os
from collections.abc import Sequence

from context_harness.base.kinds import needs_check
from context_harness.base.text import count, shorten
from context_harness.config import Config
from context_harness.events import Event
from context_harness.guards.verdict import Verdict
from context_harness.session.journal import Journal


def judge_stop(config: Config, journal: Journal, assistant: str, conversation: str, may_block: bool) -> Verdict | None:
    """Return "deny" for the first stop of an unverified turn, if it may be blocked, and "warn" for any other."""
    own = journal.events(("prompt", "task", "stop", "edit", "verdict"), conversation)
    turn = _last_turn([event for event in own if event.assistant == assistant])
    edits = [event for event in turn if event.kind == "edit" and _is_code(config, event)]
    if not edits:
        return None
    # A check is evidence about the tree, whoever ran it. One line may both edit and check.
    commands = journal.events(["command"])
    advice = _missing_evidence(config, commands, edits[-1])
    if not advice:
        return None
    paths = list(dict.fromkeys(edit.path for edit in edits))
    edited = ", ".join(paths[:3]) + (f" and {count(len(paths) - 3, 'more file')}" if len(paths) > 3 else "")
    fact = f"this turn edited {edited}, and no check has passed since the last edit."
    blocked = any(event.data.get("guard") == "done" and event.data.get("action") == "deny" for event in turn)
    if may_block and not blocked:
        return Verdict("done", "deny", f"Not verified yet: {fact} {advice} Fix what fails, or say why you cannot.")
    return Verdict("done", "warn", f"Unverified: {fact} {advice}")


def _last_turn(events: list[Event]) -> list[Event]:
    """A blocked stop is not journalled as a stop, nor our follow-up as a prompt, so neither starts a turn."""
    ends = [index for index, event in enumerate(events) if event.kind in ("prompt", "task", "stop")]
    return events[ends[-1] + 1 :] if ends else events


def _is_code(config: Config, edit: Event) -> bool:
    """Docs need no check, nor does a scratch file that is gone again."""
    return needs_check(edit.path) and bool(
        edit.data.get("deleted") or os.path.lexists(config.workspace.path(edit.path))
    )


def _missing_evidence(config: Config, commands: Sequence[Event], edit: Event) -> str:
    """Say what to run. Say nothing if a check has passed, the host hid a result, or the project has no check."""
    from context_harness.session.checks import find_check, from_the_root

    checks, advice = config.guards.checks, ""
    for event in reversed(commands):
        is_later = event.time >= edit.time
        if not is_later and (advice or checks):
            break
        if is_later and not event.text and not event.exit_code:
            return ""  # The host did not say which command this was.
        if not (run := find_check(event.text, event.output, event.exit_code, checks)):
            continue
        name = f"`{shorten(from_the_root(run, event, config.workspace), 300)}`"
        if not is_later:
            return f"Run {name}."
        if run.result == "passed" or (run.result == "unknown" and event.exit_code is None):
            return ""
        if run.result == "failed":
            advice = advice or f"{name} failed: run it again after a fix."
        else:
            advice = advice or f"{name} left no result: run it with no pipe or `|| true` after it."
    return advice or (f"Run {' or '.join(f'`{check}`' for check in checks[:3])}." if checks else "")
