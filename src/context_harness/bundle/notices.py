"""What a bundle tells its reader about its own gaps."""

from context_harness.index.update import NOT_YET, OUTSIDE
from context_harness.rank.survey import Survey

_NAMED_PER_REASON = 2


def search_notices(found: Survey, task: str, partial: str) -> list[str]:
    notices = list(found.logs.skipped)
    if partial and task and NOT_YET in found.skipped:
        notices.append(f"Partial: only the likeliest files were searched, as {partial}.")
    reasons = {mention.file.path: mention.file.skipped for mention in found.query.mentions if not mention.as_module}
    for path, reason in reasons.items():
        if reason and reason not in (OUTSIDE, NOT_YET):
            notices.append(f"{path} is not quoted ({reason}).")
    if task and found.is_weak:
        notices.append(
            "Nothing matches the task well. Name a file, a function or an error message for a better bundle."
        )
    return notices


def skipped_lines(found: Survey) -> list[str]:
    parts = [
        f"{', '.join(paths)} ({reason})" if len(paths) <= _NAMED_PER_REASON else f"{len(paths):,} {reason}"
        for reason, paths in found.skipped.items()
        if reason != NOT_YET
    ]
    return [f"Not searched: {'; '.join(parts)}."] if parts else []
