"""The hooks that mostly record: a start, a finished tool, a reply, the end of a turn, and a compaction."""

from collections.abc import Callable

from context_harness.assistants.hooks import Phase, Reply
from context_harness.assistants.invocation import FOLLOW_UP
from context_harness.assistants.tools import action_of, events_of, shell_command
from context_harness.events import Event
from context_harness.guards.seen import Seen, watches_reads
from context_harness.guards.verdict import Verdict, keep_warning, take_warning
from context_harness.hooks.run import HookRun
from context_harness.session.journal import Journal, expire, expire_hourly
from context_harness.session.watch import list_after_command, may_edit


def on_start(run: HookRun) -> None:
    from context_harness.orchestrators import warm_up

    warm_up(run.config)
    expire(run.config.workspace)


def on_compacting(run: HookRun) -> None:
    """This event takes no context, so the next prompt restores it."""
    if not run.is_duplicate():
        run.record(Event("compact", data={"restore": True}))


def on_compacted(run: HookRun) -> None:
    from context_harness.handoff.automatic import after_compaction

    if run.is_duplicate():
        return
    due = after_compaction(run.config, run.journal(), run.hook.assistant, run.hook.conversation)
    text = due.without_code() if due else ""
    run.reply = Reply(text)
    run.record(Event("compact"), *([due.as_event(text)] if due else []))


def on_after_tool(run: HookRun) -> None:
    call, workspace = run.hook.call, run.config.workspace
    if call is None:
        return
    if run.hook.takes_context:
        run.reply = Reply(take_warning(workspace, run.hook.assistant, run.hook.conversation))
    events, command = events_of(call, workspace), shell_command(call)
    if action_of(call) == "shell" and not command and call.output:  # Some builds of Kiro name no command.
        events = [Event("command", output=call.output, exit_code=call.exit_code)]
    if watches_reads(run.config, call.assistant):
        seen = Seen(workspace, call.assistant, call.conversation)
        seen.add(events, call.output, command)
        if run.hook.hides_lines:
            seen.lose_track()
    # Two hooks may describe one call differently, but they agree on its command or its files.
    if events and not run.is_duplicate(command or " ".join(sorted({f"{e.kind} {e.path}" for e in events}))):
        run.record(*events)
        if any(event.kind == "command" for event in events):
            list_after_command(workspace, command)


def on_reply(run: HookRun) -> None:
    if run.hook.text.strip() and not run.is_duplicate(run.hook.text):
        run.record(Event("reply", text=run.hook.text))


def on_stop(run: HookRun) -> None:
    from context_harness.session.view import write_view

    hook = run.hook
    if run.is_duplicate(f"{hook.can_continue} {hook.cut_short}"):
        return
    journal = run.journal()
    # First, so that no later step can lose these, and the transcript's copies of them are known as such.
    if hook.text.strip():
        run.record(Event("reply", text=hook.text))
    if hook.cause:
        run.record(Event("stop", text=hook.cut_short, data={"cause": hook.cause}))
    if hook.in_transcript:
        from context_harness.session.merge import import_last_turn

        try:
            import_last_turn(journal, hook.assistant, hook.conversation)
        except Exception as error:  # A host's private format must not cost us the stop.
            run.record_failure(error)
    has_edited = _may_have_edited(journal.since_last_request(hook.assistant, hook.conversation, ("read", "thought")))
    if not hook.cause:
        _end_turn(run, _judge(run, journal) if has_edited else None)
    write_view(run.config, journal, quick=not has_edited)
    expire_hourly(run.config.workspace)


def _may_have_edited(turn: list[Event] | None) -> bool:
    """Most turns change nothing, and then there is no evidence to weigh."""
    return turn is None or any(e.kind == "edit" or (e.kind == "command" and may_edit(e.text)) for e in turn)


def _end_turn(run: HookRun, verdict: Verdict | None) -> None:
    if not verdict:
        run.record(Event("stop"))
    elif verdict.action == "deny":
        run.record(verdict.as_event())  # First, because a block that is not on record could repeat.
        run.reply = Reply(decision="continue", reason=f"{FOLLOW_UP} {verdict.reason}")
    else:
        run.reply = Reply(notice=f"Context Harness: {verdict.reason}")
        run.record(verdict.as_event(), Event("stop"))
    if verdict and run.config.guards.done == "warn":  # Telling the model now would cost a turn.
        warning = f"{FOLLOW_UP} Warning only. This was noted as your last turn ended: {verdict.reason}"
        keep_warning(run.config.workspace, run.hook.assistant, run.hook.conversation, warning)


def _judge(run: HookRun, journal: Journal) -> Verdict | None:
    if run.config.guards.done == "off":
        return None
    from context_harness.guards.done import judge_stop

    may_block = run.config.guards.done == "block" and run.hook.can_continue
    return judge_stop(run.config, journal, run.hook.assistant, run.hook.conversation, may_block)


HANDLERS: dict[Phase, Callable[[HookRun], None]] = {
    "start": on_start,
    "compacting": on_compacting,
    "compacted": on_compacted,
    "after_tool": on_after_tool,
    "reply": on_reply,
    "stop": on_stop,
}
