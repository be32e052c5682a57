"""Tell the user's own words from what a host, or we, put into a user message."""

from context_harness.assistants.invocation import is_follow_up, parse_invocation
from context_harness.base.text import BUNDLE_TITLE
from context_harness.events import Event

_HOST_TAGS = frozenset(
    """system-reminder system_reminder local-command-stdout local-command-stderr local-command-caveat command-message
    task-notification user-prompt-submit-hook ide_opened_file ide_selection ide_diagnostics bash-stdout bash-stderr
    environment_context user_instructions turn_aborted skill hook_prompt user_shell_command subagent_notification
    session_context hook_context state_snapshot current_datetime reminder system_notification skill-context
    timestamp manually_attached_skills attached_files user_info additional_data rules git_status
    EnvironmentContext steering-reminder HOOK_INSTRUCTION""".split()  # noqa: SIM905
)
_HOST_OPENINGS = (
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue",
)
_MAX_BLOCKS = 50


def user_event(text: str) -> Event | None:
    """Return a user message as a prompt or a task, or None if the user typed none of it."""
    text = _without_host_blocks(text.strip())
    if not text or text.startswith(_HOST_OPENINGS) or is_follow_up(text):
        return None
    if invocation := parse_invocation(text):
        return Event("task", text=invocation.task) if invocation.task else None
    text = ("\n" + text).partition("\n" + BUNDLE_TITLE)[0].strip()
    return Event("prompt", text=text) if text else None


def between(text: str, tag: str) -> str | None:
    """Return what stands in a tag, or None if the text has no such tag."""
    inside, closed, _ = text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")
    return inside.strip() if closed else None


def _without_host_blocks(text: str) -> str:
    """Hosts put their blocks before or after the user's words; a tag in between is being talked about."""
    for _ in range(_MAX_BLOCKS):
        opening = text[1:40].partition(">")[0].partition(" ")[0] if text.startswith("<") else ""
        closing = text[-40:-1].rpartition("</")[2] if text.endswith(">") else ""
        if opening in _HOST_TAGS and f"</{opening}>" in text:
            text = text.partition(f"</{opening}>")[2].strip()
        elif closing in _HOST_TAGS and f"<{closing}" in text:
            text = text.rpartition(f"<{closing}")[0].strip()
        else:
            break
    return text
