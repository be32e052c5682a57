"""A prompt: `/harness` gets the bundle, and any other at most a handoff."""

import os
import time

from context_harness.assistants.hooks import Reply
from context_harness.assistants.invocation import Invocation, is_follow_up, parse_invocation
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.text import MAX_PROMPT_BYTES, count, shorten_middle, size
from context_harness.events import Event
from context_harness.guards.seen import Seen, watches_reads
from context_harness.handoff import may_be_behind
from context_harness.hooks.run import HookRun
from context_harness.session import view
from context_harness.session.entrance import admitted
from context_harness.session.journal import LOCK_SECONDS
from context_harness.session.store import HURRIED_SECONDS
from context_harness.session.watch import list_at_turn

if TYPE_CHECKING:
    from context_harness.handoff.automatic import Due
    from context_harness.pipeline import Result

_MODEL_SECONDS = 28  # The orchestrator falls back before this; only a stuck plug-in meets it.
_TRANSCRIPT_SECONDS = 5  # for a prompt whose handoff must first be read from a transcript
_NO_BUNDLE = "Context Harness could not build the bundle in time. `harness-cli doctor` says why."


class _SharedStatus:
    """One `git status` for all that this prompt needs, started when it is first wanted."""

    def __init__(self, run: HookRun) -> None:
        self._workspace = run.config.workspace
        self.call: git.Call | None = None

    def start(self) -> git.Call | None:
        try:
            if not self.call and self._workspace.has_git:
                self.call = git.start_status(self._workspace)
        except git.GitError:  # The bundle will say so.
            pass
        return self.call

    def result(self) -> git.Status | None:
        try:
            return git.finish_status(call) if (call := self.start()) else None
        except git.GitError:
            return None


def on_prompt(run: HookRun) -> None:
    hook = run.hook
    if is_follow_up(hook.text) or run.is_duplicate(hook.raw_text or hook.text):
        return
    run.record(*hook.events)
    if not hook.text.strip():
        return
    status = _SharedStatus(run)
    try:
        if invocation := parse_invocation(hook.text):
            _give_bundle(run, invocation, status.start())  # Git works while the pipeline loads.
        else:
            _take_prompt(run, status)
        _note_what_was_shown(run)
    finally:  # Last, so that its git does not slow the answer.
        list_at_turn(run.config.workspace, hook.conversation, status.call.collected() if status.call else b"")


def _give_bundle(run: HookRun, invocation: Invocation, status: git.Call | None) -> None:
    config, hook = run.config, run.hook
    run.reply = Reply(notice=_NO_BUNDLE)
    from context_harness.orchestrators import reads_code

    if reads_code(config.orchestrator):
        run.allow(_MODEL_SECONDS)
    from context_harness.pipeline import Request, make_bundle

    request = Request(
        prompt=shorten_middle(invocation.task, MAX_PROMPT_BYTES),
        assistant=hook.assistant,
        conversation=hook.conversation,
        budget=config.budget,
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
    files = count(len({snippet.path for snippet in result.snippets}), "file")
    notice = f"Context Harness added a bundle of {size(result.bundle):,} bytes, quoting {files}."
    run.reply = Reply(result.bundle, " ".join([notice, *result.warnings]))
    _note_quotes(run, result)


def _take_prompt(run: HookRun, status: _SharedStatus) -> None:
    """Record an ordinary prompt, then tell its conversation whatever it has missed."""
    config, hook, journal = run.config, run.hook, run.journal()
    [prompt] = run.own(Event("prompt", time=time.time(), text=hook.text))
    turn = journal.since_last_request(hook.assistant, hook.conversation)
    is_behind = may_be_behind(turn, hook.assistant, hook.conversation)
    if turn is None:
        from context_harness.handoff.automatic import session_for

        run.move_to(journal := session_for(config, journal, prompt, status.result))
    journal.lock_seconds = HURRIED_SECONDS
    journal.remember(prompt)
    try:
        if isinstance(journal.failure, OSError):
            _say_nothing_is_saved(run, prompt, status, journal.failure)
        elif is_behind:
            _catch_up(run, prompt, status)
    finally:
        journal.lock_seconds = LOCK_SECONDS
        journal.remember()  # The answer is ready, so what a busy lock held back can wait for it now.
    if turn is None and run.has_broken_config:  # Or the team's own rules would lapse unnoticed.
        run.add_notice(f"Context Harness: {config.warnings[0]}")
    if is_behind or not view.is_current(journal, turn or []):
        view.write_view(config, journal, quick=True)


def _catch_up(run: HookRun, prompt: Event, status: _SharedStatus) -> None:
    from context_harness.handoff.automatic import at_prompt
    from context_harness.session.subject import asks_to_go_on

    if asks_to_go_on(prompt.text):
        status.start()  # Git works while the journal is read.

    def before_reading(due: "Due | None") -> None:
        run.allow(_TRANSCRIPT_SECONDS)
        run.reply = _without_code(due)

    due = at_prompt(run.config, run.journal(), prompt, status.result, before_reading)
    run.reply = _without_code(due)
    if not due:
        return
    try:
        if due.form == "full":
            _add_code(run, due, prompt, status)
    finally:
        run.journal().remember(*run.own(due.as_event(run.reply.context)))


def _without_code(due: "Due | None") -> Reply:
    """Return the answer that stands if time runs out before a better one is ready."""
    return Reply(due.without_code(), due.notice()) if due else Reply()


def _add_code(run: HookRun, due: "Due", prompt: Event, status: _SharedStatus) -> None:
    from context_harness.handoff.briefing import with_code
    from context_harness.pipeline import Request, make_bundle

    [request_text] = (event.text for event in admitted(run.config.workspace, [prompt], ""))
    opening = due.opening + "\n"
    budget = run.config.budget - size(opening)
    briefing = with_code(run.config, due.state, due.briefing, request_text, searches=False)
    request = Request(
        orchestrator="mock", budget=budget, in_hook=True, handoff=True, status=status.call, briefing=briefing
    )
    result = make_bundle(run.config, request)
    run.reply = run.reply._replace(context=opening + result.bundle)
    _note_quotes(run, result)


def _say_nothing_is_saved(run: HookRun, prompt: Event, status: _SharedStatus, failure: OSError) -> None:
    """Hand off what can be read, and tell the user, once in a conversation."""
    from context_harness.handoff.automatic import is_first_failure

    if not is_first_failure(run.config.workspace, prompt):
        return
    try:
        _catch_up(run, prompt, status)
    finally:
        cause = str(failure.strerror).rstrip(".")
        run.add_notice(f"Context Harness cannot write to its folder, so this conversation is not recorded: {cause}.")


def _note_quotes(run: HookRun, result: "Result") -> None:
    if watches_reads(run.config, run.hook.assistant):
        quoted = [Event("read", path=path, start=start, end=end) for path, start, end in result.snippets]
        Seen(run.config.workspace, run.hook.assistant, run.hook.conversation).add(quoted)


def _note_what_was_shown(run: HookRun) -> None:
    """Attached files, pasted code and our own answer are all lines that the conversation has seen."""
    workspace, hook = run.config.workspace, run.hook
    cwd = next(filter(os.path.isdir, hook.folders), "")
    paths = dict.fromkeys(workspace.relative(name, cwd) for name in hook.attachments if name)
    reads = [Event("read", path=path) for path in paths if path and os.path.isfile(workspace.path(path))]
    run.record(*reads)
    if watches_reads(run.config, hook.assistant):
        Seen(workspace, hook.assistant, hook.conversation).add(
            reads, f"{hook.raw_text or hook.text}\n{run.reply.context}"
        )
