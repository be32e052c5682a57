"""A prompt: `/harness` gets the bundle, and any other at most a handoff."""

import os

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hooks import Reply
from context_harness.assistants.invocation import Invocation, is_follow_up, parse_invocation
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import MAX_PROMPT_BYTES, count, shorten_middle, size
from context_harness.events import Event
from context_harness.guards.seen import Seen, watches_reads
from context_harness.guards.turns import mark_turn
from context_harness.hooks.run import HookRun
from context_harness.session.journal import Journal

_MODEL_SECONDS = 28  # The orchestrator falls back before this; only a stuck plug-in meets it.
_NO_BUNDLE = "Context Harness could not build the bundle in time. `harness-cli doctor` says why."


def on_prompt(run: HookRun) -> None:
    prompt = run.hook.text
    if is_follow_up(prompt) or run.is_duplicate(prompt):
        return
    invocation = parse_invocation(prompt)
    status = _start_status(run) if invocation else None  # It runs while the pipeline loads.
    try:
        if invocation:
            _give_bundle(run, invocation, status)
        else:
            _take_prompt(run)
    finally:
        if run.config.guards.commands != "off":  # Last, so that its git does not slow the answer.
            mark_turn(run.config.workspace, run.hook.conversation, status)
    _note_what_was_shown(run)


def _start_status(run: HookRun) -> git.Call | None:
    try:
        return git.start_status(run.config.workspace) if run.config.workspace.has_git else None
    except git.GitError:  # The bundle will say so.
        return None


def _give_bundle(run: HookRun, invocation: Invocation, status: git.Call | None) -> None:
    config, hook = run.config, run.hook
    run.reply = Reply(notice=_NO_BUNDLE)
    if config.orchestrator not in ("mock", ""):
        run.seconds = _MODEL_SECONDS
    from context_harness.pipeline import Request, make_bundle

    request = Request(
        prompt=shorten_middle(invocation.task, MAX_PROMPT_BYTES),
        assistant=hook.assistant,
        conversation=hook.conversation,
        budget=min(config.budget, ASSISTANTS[hook.assistant].context_limit),
        new_session=invocation.new_session,
        in_hook=True,
        status=status,
    )
    try:
        result = make_bundle(config, request)
    except Exception as error:
        cause = str(error) if isinstance(error, HarnessError | OSError) else "`harness-cli doctor` says why."
        run.reply = Reply(notice=f"Context Harness could not build the bundle: {cause}")
        raise
    quoted = [Event("read", path=path, start=start, end=end) for path, start, end in result.snippets]
    files = count(len({read.path for read in quoted}), "file")
    notice = f"Context Harness added a bundle of {size(result.bundle):,} bytes, quoting {files}."
    run.reply = Reply(result.bundle, " ".join([notice, *result.warnings]))
    if watches_reads(config, hook.assistant):
        Seen(config.workspace, hook.assistant, hook.conversation).add(quoted)


def _take_prompt(run: HookRun) -> None:
    """Record an ordinary prompt, even if its handoff fails."""
    from context_harness.handoff.automatic import automatic_handoff, essentials

    config, hook, journal = run.config, run.hook, run.journal()
    keeps_view = False
    try:
        turns = journal.events(("compact", "prompt", "task"))
        own = [event for event in turns if event.conversation == hook.conversation]
        goes_on = _goes_on(own, turns, hook.assistant)
        keeps_view = goes_on and _view_is_current(journal)
        if own and own[-1].data.get("restore"):
            run.reply = Reply(essentials(config, journal, hook.assistant, hook.conversation))
        elif not goes_on and (handoff := automatic_handoff(config, journal, hook.assistant, hook.conversation)):
            run.reply = Reply(handoff.text, handoff.notice)
    finally:
        if hook.text.strip():
            run.record(Event("prompt", text=hook.text))
    if not keeps_view:  # Writing it reads the whole session, while the user waits.
        from context_harness.session.view import write_view

        write_view(config, journal)


def _view_is_current(journal: Journal) -> bool:
    """All branches share the one file, so a fresh view may be of another session."""
    path = journal.workspace.state("session.json")
    try:
        return os.stat(path).st_mtime >= journal.updated() and journal.id.encode() in read_bytes(path, 200)
    except OSError:
        return False


def _goes_on(own: list[Event], turns: list[Event], assistant: str) -> bool:
    """Tell whether a prompt adds to the latest conversation, whose task is already known."""
    from context_harness.session.subject import has_subject

    is_latest = bool(own) and own[-1] is turns[-1] and own[-1].assistant == assistant
    return is_latest and bool(own[-1].conversation) and any(has_subject(event.text) for event in own)


def _note_what_was_shown(run: HookRun) -> None:
    """Attached files, pasted code and our own answer are all lines that the conversation has seen."""
    workspace, hook = run.config.workspace, run.hook
    cwd = next(filter(os.path.isdir, hook.folders), "")
    paths = dict.fromkeys(workspace.relative(name, cwd) for name in hook.attachments if name)
    reads = [Event("read", path=path) for path in paths if path and os.path.isfile(workspace.path(path))]
    run.record(*reads)
    if watches_reads(run.config, hook.assistant):
        Seen(workspace, hook.assistant, hook.conversation).add(reads, f"{hook.text}\n{run.reply.context}")
