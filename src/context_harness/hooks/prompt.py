"""A prompt: `/harness` gets the bundle, "continue" the handoff, and any other opening the card."""

import os
import time
import zlib

from context_harness import handoff
from context_harness.assistants.hooks import HookReply
from context_harness.assistants.prompts import Invocation, is_follow_up, parse_invocation
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.text import MAX_PROMPT_BYTES, count, shorten_middle, size
from context_harness.events import TOOL_USE, Event, Plan, Prompt, Read, Request, Told
from context_harness.hooks.rules import take_rule, tell_rules
from context_harness.hooks.run import HookRun
from context_harness.record import cause_of
from context_harness.record.forgotten import is_forgotten
from context_harness.record.journal import JOURNALS, LOCK_SECONDS, Journal
from context_harness.record.watch import list_at_turn
from context_harness.redact.env import search_after_prompt, search_before_prompt
from context_harness.wording import asks_to_go_on, is_bare, only_goes_on

if TYPE_CHECKING:
    from collections.abc import Iterable

_MODEL_SECONDS = 28  # The orchestrator falls back before this; only a stuck plug-in meets it.
_HANDOFF_SECONDS = 5  # for a prompt whose answer may first have to be read from a transcript
_HURRIED_SECONDS = 0.3  # for a lock, while the answer is not ready
_NO_BUNDLE = "Context Harness could not build the bundle in time. `harness-cli doctor` says why."
_NOTHING_TO_CONTINUE = "Context Harness: found no work to continue on this branch. `harness-cli history` lists all."


def on_prompt(run: HookRun) -> None:
    hook = run.hook
    if asks_to_go_on(hook.text) and run.other_projects():
        run.allow(_HANDOFF_SECONDS)
        from context_harness.hooks.repositories import go_where_the_work_is

        go_where_the_work_is(run)
    if is_follow_up(hook.text) or run.is_duplicate(hook.raw_text or hook.text):
        return
    if is_forgotten(run.config.workspace, hook.conversation):
        run.config.workspace.is_read_only = True
        if not parse_invocation(hook.text):
            run.add_notice("Context Harness: this conversation was forgotten, so it is not recorded. Start a new one.")
            return
    search_before_prompt(run.config.workspace, hook.text)
    status = git.SharedStatus(run.config.workspace)
    run.record.wait_for_locks(_HURRIED_SECONDS)
    try:
        if invocation := parse_invocation(hook.text):
            status.start()  # Git works while the pipeline loads.
            _give_bundle(run, invocation, status)
        elif hook.text.strip() or hook.images:
            _take_prompt(run, status)
        else:
            _take_hosts_message(run, status)
            return
        _note_what_was_shown(run)
    finally:  # The answer is ready, so what a busy lock held back can wait for it now.
        run.record.wait_for_locks(LOCK_SECONDS)
        run.record.save()
        _say_if_nothing_is_saved(run)
        if hook.text.strip():
            list_at_turn(run.config.workspace, hook.conversation, status.call.collected() if status.call else b"")
        search_after_prompt(run.config.workspace)


def _take_hosts_message(run: HookRun, status: git.SharedStatus) -> None:
    """Record what a prompt with none of the person's words reports. One with a plan may open a conversation."""
    hook = run.hook
    is_new = not run.record.membership(hook.assistant, hook.conversation)
    run.add(*hook.events)
    if hook.in_transcript:
        run.read_transcript()
    is_withheld = not hook.raw_text  # Some releases of Kiro send no prompt, but pass our answer on.
    if is_new and (is_withheld or any(isinstance(event, Plan) for event in hook.events)):
        run.journal()  # It is now known, and so is told only once.
        tell_rules(run, is_opening=True)
        _give_card(run, status)


def _take_prompt(run: HookRun, status: git.SharedStatus) -> None:
    hook, record = run.hook, run.record
    journal = record.journal_of(hook.assistant, hook.conversation)
    turn = journal.last_turn(hook.assistant, hook.conversation) if journal else []
    if journal and not hook.conversation and handoff.is_another_conversation(record, journal, turn):
        record.bind(journal := record.start(), hook.assistant, "")
        turn = []
    if not turn and run.config.handoff.auto and os.path.isdir(record.workspace.state(JOURNALS)):
        status.start()  # Git is the slowest part of an opening, so it works while we do.
    take_rule(run)
    tell_rules(run, is_opening=not turn)
    prompt = Prompt(time=time.time(), text=hook.text, scripted=hook.scripted, images=hook.images)
    goes_on = run.config.handoff.auto and asks_to_go_on(prompt.text)
    named = handoff.named_work(record, prompt.text) if run.config.handoff.auto and (goes_on or not turn) else None
    if named and journal and named.id == journal.id:
        named = None
    if named or (goes_on and (not turn or _has_not_begun(run))):
        _go_on(run, prompt, named, not turn, status)
    else:
        run.add(prompt, *hook.events)
        if hook.in_transcript:
            run.read_transcript()
        if turn:
            _catch_up(run, run.journal(), turn, status)
        else:
            _give_card(run, status)
    if not turn and run.has_broken_config:  # Or the team's own rules would lapse unnoticed.
        run.add_notice(f"Context Harness: {run.config.warnings[0]}")
    if run.reply.context or not turn or run.view_shows_other_work():  # Otherwise the view can wait for the stop.
        run.write_view()


def _has_not_begun(run: HookRun) -> bool:
    """Tell whether "continue" can only mean other work: this conversation has said no more than "hi", and did nothing.

    One that was handed work has begun, unless it was rewound to before that.
    """
    journal, conversation = run.journal(), run.hook.conversation
    if not all(is_bare(request.text) for request in journal.of_kind(Request) if request.conversation == conversation):
        return False
    own = [event for event in journal.events() if event.conversation == conversation]
    if not any(isinstance(event, Told) and event.form == "handoff" for event in own):
        return not any(isinstance(event, TOOL_USE) for event in own)
    run.read_transcript()
    return not any(told.form == "handoff" and told.conversation == conversation for told in journal.of_kind(Told))


def _go_on(run: HookRun, prompt: Prompt, named: Journal | None, is_first: bool, status: git.SharedStatus) -> None:
    """Hand over the work that was named, or else the one that "continue" means."""
    status.start()
    run.allow(_HANDOFF_SECONDS)
    if named:
        run.record.take_up(named, run.hook.assistant, run.hook.conversation)
    is_recorded = bool(named) or not only_goes_on(prompt.text)
    if is_recorded:  # First, so that nothing can lose the person's words.
        run.add(prompt, *run.hook.events)
    from context_harness.handoff import going_on
    from context_harness.handoff.sources import Saved

    reader, saved = run.reader(), Saved(run.record)
    if is_first and not named and going_on.began_before_our_hooks(saved, reader):
        if not is_recorded:
            run.add(prompt)
        return
    recent, work = going_on.choose(saved, status, reader, named)
    for problem in recent.problems[:1]:
        run.record_failure(HarnessError(problem))
    if not work:
        _give_card(run, status)
        cause = f"Context Harness: {recent.problems[0]}" if recent.problems else _NOTHING_TO_CONTINUE
        run.add_notice(cause)
        return
    run.reply = HookReply(going_on.pointer(work, reader), going_on.notice(work, reader))
    run.repeat_later(going_on.pointer(work, reader).replace("Read that first.", "Read it unless you have its handoff."))
    run.record.take_up(work.journal, reader.assistant, reader.conversation)
    if not is_recorded:
        run.add(prompt)
    report = going_on.hand_over(recent, work, status, reader)
    run.reply = run.reply._replace(context=report.text)
    _note_quotes(run, report.snippets)


def _give_card(run: HookRun, status: git.SharedStatus) -> None:
    if not run.config.handoff.auto:
        return
    own = run.record.journal_of(run.hook.assistant, run.hook.conversation)
    without = own.id if own else ""
    has_work = any(work_id != without for work_id in run.record.ids())
    from context_harness.handoff.card import card
    from context_harness.work.choice import Recent

    recent = Recent(run.record, status, without)
    if not has_work or (doubtful := recent.unanswered()):
        from context_harness.handoff.sources import Saved

        run.allow(_HANDOFF_SECONDS)
        saved = Saved(run.record)
        if saved.import_these(doubtful) if has_work else saved.import_newest(without=run.hook.conversation):
            recent = Recent(run.record, status, without)
    offer = ""
    if run.other_projects():
        from context_harness.hooks.repositories import offer_of_other_work

        offer = offer_of_other_work(run)
    run.reply = HookReply(card(recent, run.reader(), last_line=offer))
    run.repeat_later(run.reply.context)


def _catch_up(run: HookRun, journal: Journal, turn: list[Event], status: git.SharedStatus) -> None:
    """Tell a running conversation what it has lost in a compaction, or missed since its last turn."""
    own_turn = [event for event in turn if event.conversation == run.hook.conversation]
    if handoff.awaits_restoring(own_turn):
        from context_harness.handoff.news import restored

        run.reply = HookReply(restored(run.record, journal, status, run.reader()))
        run.add(Told(form="restored"))
        return
    if not run.config.handoff.auto:
        return
    has_imported = False
    if handoff.was_away(own_turn):
        from context_harness.handoff.sources import Saved

        run.allow(_HANDOFF_SECONDS)
        has_imported = Saved(run.record, since=own_turn[-1].time).import_newest(without=run.hook.conversation)
    if has_imported or handoff.may_have_news(run.record, journal, turn):
        from context_harness.handoff.news import news

        if text := news(run.record, journal, turn[0], status, run.reader()):
            run.reply = HookReply(
                text, "Context Harness: passed on what others did since this conversation's last turn."
            )
            run.add(Told(form="news"))


def _give_bundle(run: HookRun, invocation: Invocation, status: git.SharedStatus) -> None:
    tell_rules(run, is_opening=not run.record.membership(run.hook.assistant, run.hook.conversation))
    config, hook = run.config, run.hook
    run.reply = HookReply(notice=_NO_BUNDLE)
    from context_harness.orchestrators import reads_code

    if reads_code(config.orchestrator):
        run.allow(_MODEL_SECONDS)
    from context_harness import pipeline

    request = pipeline.BundleOptions(
        prompt=shorten_middle(invocation.task, MAX_PROMPT_BYTES),
        assistant=hook.assistant,
        conversation=hook.conversation,
        budget=config.budget,
        new_session=invocation.new_session,
        in_hook=True,
        status=status,
        record=run.record,
    )
    try:
        result = pipeline.make_bundle(config, request)
    except Exception as error:
        cause = str(error) if isinstance(error, HarnessError | OSError) else "`harness-cli doctor` says why."
        run.reply = HookReply(notice=f"Context Harness could not build the bundle: {cause}")
        raise
    files = count(len({snippet.path for snippet in result.snippets}), "file")
    notice = f"Context Harness added a bundle of {size(result.bundle):,} bytes, quoting {files}."
    run.reply = HookReply(result.bundle, " ".join([notice, *result.warnings]))
    run.add(*hook.events)
    _note_quotes(run, result.snippets)


def _say_if_nothing_is_saved(run: HookRun) -> None:
    """Tell the person, once a day in a conversation. The mark is an empty file, which needs no room."""
    if not isinstance(failure := run.record.failure, OSError) or run.hook.unsaved:
        return
    who = f"{run.config.workspace.root} {run.hook.assistant} {run.hook.conversation} {time.strftime('%j')}"
    name = f"context-harness-not-recorded-{zlib.crc32(who.encode('utf-8', 'replace')):08x}"
    temporary = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"  # `tempfile` refuses a full disk.
    if not os.path.lexists(os.path.join(temporary, name)):
        try:
            os.close(os.open(os.path.join(temporary, name), os.O_CREAT | os.O_EXCL, 0o600))
        except OSError:
            pass
        cause = cause_of(failure)
        run.add_notice(f"Context Harness cannot write to its folder, so this conversation is not recorded: {cause}.")


def _note_quotes(run: HookRun, snippets: "Iterable[tuple[str, int, int]]") -> None:
    run.note_seen([Read(path=path, start=start, end=end) for path, start, end in snippets])


def _note_what_was_shown(run: HookRun) -> None:
    """Attached files, pasted code and our own answer are all lines that the conversation has seen."""
    workspace, hook = run.config.workspace, run.hook
    cwd = next(filter(os.path.isdir, hook.folders), "")
    paths = dict.fromkeys(workspace.relative(name, cwd) for name in hook.attachments if name)
    reads = [Read(path=path) for path in paths if path and os.path.isfile(workspace.path(path))]
    run.add(*reads)
    run.note_seen(reads, f"{hook.raw_text or hook.text}\n{run.reply.context}")
