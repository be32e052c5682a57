"""The hooks that mostly record: a finished tool, a reply, the end of a turn, and a compaction."""

import re
import time
from collections.abc import Callable

from context_harness import events
from context_harness.assistants import ASSISTANTS, FOLLOW_UP
from context_harness.assistants.hooks import HookReply, Phase
from context_harness.assistants.tools import action_of, shell_command
from context_harness.base import git, state
from context_harness.config.rules import may_change_rules
from context_harness.events import Command, Event, Stop, may_have_written
from context_harness.guards.verdict import Verdict, keep_warning, take_warning
from context_harness.hooks.rules import finish_command, forget_what_was_told, tell_rules
from context_harness.hooks.run import HookRun
from context_harness.record.journal import Journal
from context_harness.record.watch import list_after_command
from context_harness.redact.env import search_again

_LAST_EXPIRY = "cache/expired"
_WORK_FILE = r"context-harness/work/([\w.-]+)\.md"


def on_compacting(run: HookRun) -> None:
    """This event takes no context, so the next prompt restores it."""
    if not run.is_duplicate():
        forget_what_was_told(run)
        run.add(events.Compact(restore=True))


def on_compacted(run: HookRun) -> None:
    from context_harness.handoff.news import restored

    if run.is_duplicate():
        return
    forget_what_was_told(run)
    tell_rules(run)
    run.reply = HookReply(restored(run.record, run.journal(), git.SharedStatus(run.config.workspace), run.reader()))
    run.add(events.Compact(), events.Told(form="restored"))


def on_after_tool(run: HookRun) -> None:
    from context_harness.assistants.tools.actions import events_of  # A stop needs none of it.

    call, workspace = run.hook.call, run.config.workspace
    if call is None:
        return
    if ASSISTANTS[run.hook.assistant].may_drop_context:
        _offer_work_if_no_prompt_came(run)
    if run.hook.takes_context:
        run.reply = HookReply(take_warning(workspace, run.hook.assistant, run.hook.conversation))
    happened, command = events_of(call, workspace), shell_command(call)
    if action_of(call) == "shell" and not command and call.output:  # Some builds of Kiro name no command.
        happened = [Command(output=call.output, exit_code=call.exit_code)]
    run.note_seen(happened, call.output, command)
    # Two hooks may describe one call differently, but they agree on its command or its files.
    files = sorted({f"{event.kind} {getattr(event, 'path', '')}" for event in happened})
    if not happened or run.is_duplicate(command or " ".join(files)):
        return
    if any(".env" in text for text in (command, *files)):
        search_again(workspace)
    if may_change_rules(command):
        finish_command(run, command, call.output)
    if "harness" in command:
        _finish_our_command(run, command, call.output)
    for event in run.add(*happened):
        if isinstance(event, Command):
            list_after_command(workspace, event)
        if isinstance(event, Command) and event.may_edit and event.started and run.other_projects():
            from context_harness.hooks.repositories import script_edits_in_others

            run.add(*script_edits_in_others(run, call, event))


def _offer_work_if_no_prompt_came(run: HookRun) -> None:
    """`cursor-agent -p` fires hooks only for tools."""
    if run.record.membership(run.hook.assistant, run.hook.conversation) or not run.config.handoff.auto:
        return
    if not run.journal().size():  # A subagent has now joined its parent's work.
        from context_harness.handoff.card import card
        from context_harness.work.choice import Recent

        recent = Recent(run.record, git.SharedStatus(run.config.workspace), without=run.journal().id)
        run.repeat_later(card(recent, run.reader()))


def _finish_our_command(run: HookRun, command: str, output: str) -> None:
    """Do what a command of ours could not: it may have run in a sandbox, and does not know its conversation."""
    from context_harness.work.relay import our_subcommands, relayed

    for line in relayed(command, output):
        if line["command"] == "note" and isinstance(text := line.get("text"), str):
            run.add(events.Note(text=text))
    handed = re.search(_WORK_FILE, output.partition("\n## Handoff\n")[2])
    if handed and "handoff" in our_subcommands(command) and run.record.has(handed[1]):
        run.record.take_up(run.record.journal(handed[1]), run.hook.assistant, run.hook.conversation)
        run.add(events.Told(form="handoff"))


def on_reply(run: HookRun) -> None:
    if run.hook.text.strip() and not run.is_duplicate(run.hook.text):
        run.add(events.Reply(text=run.hook.text))


def on_stop(run: HookRun) -> None:
    hook = run.hook
    if run.is_duplicate(f"{hook.can_continue} {hook.cut_short}"):
        return
    # First, so that no later step can lose these, and the transcript's copies of them are known as such.
    if hook.text.strip():
        run.add(events.Reply(text=hook.text))
    if hook.cause:
        run.add(Stop(text=hook.cut_short, cause=hook.cause))
    turn = _own_turn(run)
    lacks_its_prompt = bool(turn) and not isinstance(turn[0], events.Request)  # as after a plan's approval
    if hook.in_transcript or lacks_its_prompt:
        run.read_transcript()
        turn = _own_turn(run)
    if hook.title and hook.title not in (title.text for title in run.journal().of_kind(events.Title)):
        run.add(events.Title(text=hook.title))
    # Most turns change nothing, and then there is no evidence to weigh.
    has_edited = any(map(may_have_written, turn))
    verdict = None
    if has_edited:
        from context_harness.work.authors import settle_turn

        status = git.SharedStatus(run.config.workspace)
        journal = settle_turn(run.record, run.journal(), turn, status)
        verdict = None if hook.cause else _judge(run, journal, status)
    if not hook.cause:
        _end_turn(run, verdict)
    run.turn = turn
    run.write_view(with_checks=has_edited)
    _expire_hourly(run)


def _own_turn(run: HookRun) -> list[Event]:
    return run.journal().own_turn(run.hook.assistant, run.hook.conversation)


def _judge(run: HookRun, journal: Journal, status: git.SharedStatus) -> Verdict | None:
    if run.config.guards.done == "off":
        return None
    from context_harness.guards.done import judge_stop

    may_block = run.config.guards.done == "block" and run.hook.can_continue
    listed = status.result() if status.call else None  # Git is asked only after a script.
    return judge_stop(run.record, journal, run.hook.conversation, listed, may_block)


def _end_turn(run: HookRun, verdict: Verdict | None) -> None:
    if not verdict:
        if run.journal().size() or run.journal().unsaved:
            run.add(Stop())
    elif verdict.action == "deny":
        run.add(verdict.as_event())
        if not run.record.failure:  # A block that is not on record could repeat.
            run.reply = HookReply(decision="continue", reason=f"{FOLLOW_UP} {verdict.reason}")
    else:
        run.reply = HookReply(notice=f"Context Harness: {verdict.reason}")
        run.add(verdict.as_event(), Stop())
    if verdict and run.config.guards.done == "warn":  # Telling the model now would cost a turn.
        warning = f"{FOLLOW_UP} Warning only. This was noted as your last turn ended: {verdict.reason}"
        keep_warning(run.config.workspace, run.hook.assistant, run.hook.conversation, warning)


def _expire_hourly(run: HookRun) -> None:
    """No prompt waits for a stop, and every assistant reports one."""
    last = state.stat(run.config.workspace, _LAST_EXPIRY)
    if not last or abs(time.time() - last.st_mtime) > 3600:
        from context_harness.record.expiry import expire

        state.touch(run.config.workspace, _LAST_EXPIRY)
        expire(run.config)


HANDLERS: dict[Phase, Callable[[HookRun], None]] = {
    "compacting": on_compacting,
    "compacted": on_compacted,
    "after_tool": on_after_tool,
    "reply": on_reply,
    "stop": on_stop,
}
