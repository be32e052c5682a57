"""Guard 1: follow a command as its shell would, running none of it, and refuse the catastrophic."""

from context_harness.config import Config
from context_harness.guards.commands.inquiry import Inquiry, Refusal, TooComplex
from context_harness.guards.commands.programs import follow_in
from context_harness.guards.commands.shell.state import Shell
from context_harness.guards.verdict import Verdict

_FOLLOW_SECONDS = 0.3
_SKIM_SECONDS = 0.3


def judge_command(
    config: Config, command: str, cwd: str, *, assistant: str = "", conversation: str = "", shell: str = "bash"
) -> Verdict | None:
    """Return "deny", "ask" or "unchecked", or None if nothing speaks against the command.

    `shell` is "bash", which stands for any POSIX shell, "powershell" or "cmd".
    """
    text = command.removeprefix("\ufeff").replace("\r\n", "\n")
    text = text.encode("utf-8", "backslashreplace").decode()  # JSON allows lone surrogates, and no path does.
    inquiry = Inquiry(config, text, assistant, conversation)
    try:
        _follow(inquiry, text, cwd or config.workspace.root, shell)
    except Refusal as refusal:
        return Verdict("commands", "deny", str(refusal))
    if inquiry.question:
        return Verdict("commands", "ask", inquiry.question)
    if inquiry.gap:
        return Verdict("commands", "unchecked", f"The command was not fully checked: {inquiry.gap}.")
    return None


def _follow(inquiry: Inquiry, text: str, cwd: str, language: str) -> None:
    inquiry.allow(_FOLLOW_SECONDS, len(text))
    try:
        follow_in(language, Shell(inquiry, cwd), text)
    except (TooComplex, RecursionError):
        from context_harness.guards.commands.shell.skim import skim

        inquiry.gap = "it is too long or too deeply nested to follow, so it was only skimmed"
        inquiry.allow(_SKIM_SECONDS, len(text))
        skim(Shell(inquiry, cwd), text, language)
    if language == "bash" and inquiry.meant_for:
        _follow(inquiry, text, cwd, inquiry.meant_for)
