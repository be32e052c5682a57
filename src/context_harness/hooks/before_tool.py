"""Before a tool runs: the guards against catastrophic commands and unread edits."""

import os

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools import ToolCall, action_of, arguments_of, events_of, shell_command
from context_harness.guards.verdict import Verdict
from context_harness.hooks.run import Run


def on_before_tool(run: Run) -> None:
    call = run.firing.call
    if call is None:
        return
    command = shell_command(call)
    verdict = _judge_command(run, call, command) if action_of(call) == "shell" else None
    if verdict is None or verdict.action == "unchecked":
        verdict = _judge_edits(run, call, command) or verdict
    if verdict:
        from context_harness.hooks.verdicts import act_on

        act_on(run, verdict, command)


def _judge_command(run: Run, call: ToolCall, command: str) -> Verdict | None:
    config = run.config
    if config.guards.commands == "off":
        return None
    if not command:
        return Verdict("commands", "unchecked", "The assistant did not say which command it would run.")
    from context_harness.guards.commands import judge_command

    start = call.cwd if os.path.isdir(call.cwd) else config.workspace.root
    folder = arguments_of(call).get("cwd")
    moved = os.path.join(start, folder) if isinstance(folder, str) else start
    cwd = moved if os.path.isdir(moved) else start
    try:
        return judge_command(
            config, command, cwd, assistant=call.assistant, conversation=call.conversation, shell=_shell(call)
        )
    except Exception as error:
        run.record_failure(error)
        return Verdict("commands", "unchecked", "The command guard failed. `harness-cli doctor` shows how.")


def _judge_edits(run: Run, call: ToolCall, command: str) -> Verdict | None:
    if command and "<<" not in command and "apply_patch" not in command:
        return None
    from context_harness.guards.seen import Seen, watches_reads

    if not watches_reads(run.config, call.assistant):
        return None
    from context_harness.guards.edits import judge_edits

    workspace = run.config.workspace
    return judge_edits(Seen(workspace, call.assistant, call.conversation), events_of(call, workspace))


def _shell(call: ToolCall) -> str:
    """On Windows, only a tool that is named for bash runs it; Codex gives that name to its PowerShell too."""
    name = call.name.lower()
    on_windows = os.name == "nt" and not ("bash" in name and ASSISTANTS[call.assistant].has_bash_on_windows)
    return "powershell" if on_windows or "pwsh" in name or "powershell" in name else "bash"
