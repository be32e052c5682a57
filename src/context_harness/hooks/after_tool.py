"""After a tool has run: record what it read, edited or ran."""

from context_harness.assistants.payloads import Reply
from context_harness.assistants.tools import action_of, events_of, shell_command
from context_harness.events import Event
from context_harness.guards.seen import Seen, watches_reads
from context_harness.hooks.run import Run
from context_harness.hooks.warnings import take_warning


def on_after_tool(run: Run) -> None:
    call, workspace = run.firing.call, run.config.workspace
    if call is None:
        return
    if run.firing.takes_context:
        run.reply = Reply(take_warning(run))
    events, command = events_of(call, workspace), shell_command(call)
    if action_of(call) == "shell" and not command and call.output:  # Some builds of Kiro name no command.
        events = [Event("command", output=call.output, exit_code=call.exit_code)]
    if watches_reads(run.config, call.assistant):
        Seen(workspace, call.assistant, call.conversation).add(events, call.output, command)
    # Two hooks may describe one call differently, but they agree on its command or its files.
    if events and not run.is_twin(command or " ".join(sorted({f"{e.kind} {e.path}" for e in events}))):
        run.record(*events)
