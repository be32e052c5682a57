"""Recommend a role for the assistant. It is advice only."""

from collections.abc import Sequence

from context_harness.base.kinds import TEST, kind_of
from context_harness.collect.records import Changes, Failure
from context_harness.rank.wording import describes_symptom, intent

_TELLING = 0.5  # the weight from which a failure alone makes the task one of debugging


def recommend_role(task: str, weighed: Sequence[tuple[Failure, float]], changes: Changes) -> str:
    """Return debugger, implementer, reviewer, refactorer, tester or general."""
    asked = "debugger" if describes_symptom(task) else intent(task)
    pointed_at = any(failure.requested for failure, _ in weighed)
    if asked and not (pointed_at and asked in ("implementer", "general")):
        return asked
    if pointed_at or any(weight >= _TELLING for _, weight in weighed):
        return "debugger"
    if task.strip() or changes.committed or not changes.paths:
        return "general"
    return "tester" if all(kind_of(path) == TEST for path in changes.paths) else "reviewer"
