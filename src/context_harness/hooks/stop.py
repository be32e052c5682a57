"""A turn ends: record the reply, and hold "done" to its evidence."""

from context_harness.assistants.invocation import FOLLOW_UP
from context_harness.assistants.payloads import Reply
from context_harness.events import Event
from context_harness.guards.verdict import Verdict
from context_harness.hooks.run import Run
from context_harness.hooks.warnings import keep_warning
from context_harness.session.journal import Journal, storable
from context_harness.session.view import write_view


def on_reply(run: Run) -> None:
    if run.firing.text.strip() and not run.is_twin(run.firing.text):
        run.record(Event("reply", text=run.firing.text))


def on_stop(run: Run) -> None:
    firing = run.firing
    if run.is_twin(f"{firing.can_continue} {firing.cut_short}"):
        return
    journal = run.journal()
    events = [Event("reply", text=firing.text)] if firing.text.strip() else []
    if firing.in_transcript:
        try:
            _import_turn(run, journal)
        except Exception as error:  # A host's private format must not cost us the stop.
            run.record_failure(error)
    verdict = None if firing.cut_short else _judge(run, journal)
    if verdict and verdict.action == "deny":
        run.record(*events, verdict.as_event())  # First, because a block that is not on record could repeat.
        run.reply = Reply(decision="continue", reason=f"{FOLLOW_UP} {verdict.reason}")
    else:
        run.reply = Reply(notice=f"Context Harness: {verdict.reason}" if verdict else "")
        run.record(*events, *([verdict.as_event()] if verdict else []), Event("stop", text=firing.cut_short))
    write_view(run.config, journal)
    if verdict and run.config.guards.done == "warn":  # Telling the model now would cost a turn.
        keep_warning(run, f"{FOLLOW_UP} Warning only. This was noted as your last turn ended: {verdict.reason}")


def _judge(run: Run, journal: Journal) -> Verdict | None:
    if run.config.guards.done == "off":
        return None
    from context_harness.guards.done import judge_stop

    may_block = run.config.guards.done == "block" and run.firing.can_continue
    return judge_stop(run.config, journal, run.firing.assistant, run.firing.conversation, may_block)


def _import_turn(run: Run, journal: Journal) -> None:
    """Add what the host saved. With no id to go by, the newest transcript must hold a prompt that our hook saw."""
    from context_harness.assistants.transcripts import find_transcripts, read_events

    firing, workspace = run.firing, run.config.workspace
    saved = find_transcripts(workspace, firing.assistant)
    transcript = next((found for found in saved if firing.conversation in ("", found.conversation)), None)
    if transcript is None:
        return
    if not firing.conversation:
        asked = {event.text.strip() for event in journal.events(("prompt", "task"), "") if event.assistant}
        said = (storable(event) for event in read_events(transcript, workspace) if event.kind in ("prompt", "task"))
        if asked and asked.isdisjoint(event.text.strip() for event in said):
            return
    from context_harness.session.merge import import_transcript

    header = journal.header()  # A session that the user asked for starts empty, though the conversation goes on.
    import_transcript(journal, transcript, since=header.get("created", 0) if header.get("requested") else 0)
