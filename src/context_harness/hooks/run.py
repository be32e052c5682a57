"""One run of a hook: its project, its answer so far, and the deadline at which that answer is given anyway."""

import _thread
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hook_log import is_duplicate, note_call, note_puzzle
from context_harness.assistants.hooks import HookCall, HookReply, Output, load_hooks
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy, read_bytes
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import Config, config_despite_mistakes
from context_harness.hooks.project import others_open, project_of

if TYPE_CHECKING:
    from context_harness.events import Event
    from context_harness.handoff.card import Reader
    from context_harness.record import Record
    from context_harness.record.journal import Journal

PROMPT_SECONDS = 1.85  # 2 s, less starting and exiting
# No prompt waits for these, and giving up would lose an event or leave a command unchecked.
_PATIENT_PHASES, _PATIENT_SECONDS = ("before_tool", "after_tool", "reply", "stop"), 5.0
_MIGRATION_SECONDS = 7
_TICK_SECONDS = 0.05


class HookRun:
    config: Config  # set by `begin`

    def __init__(self, named: str, for_user: bool = False) -> None:
        self.named = named  # the assistant on the command line, which may not be the caller
        self.for_user = for_user  # the line is from `init --user`, and so runs in any folder
        self.hook = HookCall(named, "", "ignored")
        self.reply = HookReply()
        self.rules = self.rules_notice = ""  # They go with any reply, even a hurried one; see rules.py.
        self.seconds = PROMPT_SECONDS
        self.has_broken_config = False
        self.recorded: list[Event] = []  # by this run
        self.turn: list[Event] = []  # at a stop, what the conversation has done since its last request
        self._route = ""
        self._record: Record | None = None
        self._started = time.monotonic()
        self._answering = _thread.allocate_lock()

    def keep_deadline(self) -> None:
        """From now on, answer and end the process when time is up, whatever it is waiting for."""
        _thread.start_new_thread(self._watch, ())

    def allow(self, seconds: float) -> None:
        """Set the deadline, counted from the start. Slow git gets only a share of it, and costs only a detail."""
        self.seconds = seconds
        git.share_deadline(self._started + max(seconds, _seconds_asked_for()))

    def begin(self, route: str) -> bool:
        """Find the project and its settings, and tell whether to serve it.

        Broken settings give the defaults, so the command guard stays on.
        """
        self._route = f"{route} user" if self.for_user else route
        self.allow(_PATIENT_SECONDS if self.hook.phase in _PATIENT_PHASES else PROMPT_SECONDS)
        config, problem = self._settings()
        if not config:
            return False
        self.use(config)
        if problem:
            self.has_broken_config = True
            self.record_failure(problem)
        try:
            note_call(config.workspace, self.hook)
        except (OSError, HarnessError) as error:
            self.record_failure(error)
        return True

    def use(self, config: Config) -> None:
        self.config = config._replace(budget=min(config.budget, ASSISTANTS[self.hook.assistant].context_limit))
        self._record = None

    def is_duplicate(self, content: str = "") -> bool:
        """Tell whether another hook, such as the user's beside the project's, has served this event. Ask once."""
        hook = self.hook
        # Some assistants report one event under two names.
        event = hook.phase if ASSISTANTS[hook.assistant].fires_twice else hook.event
        what = f"{hook.assistant} {hook.conversation} {event} {hook.id} {content[:100_000]}"
        try:
            return is_duplicate(self.config.workspace, what, self._route, unique=bool(hook.id))
        except (OSError, HarnessError) as error:
            self.record_failure(error)
            return False

    @property
    def record(self) -> "Record":
        from context_harness.record import Record  # The guard of a harmless command needs none.

        if not self._record:  # The time that a migration takes is not counted.
            usual, began = self.seconds, time.monotonic()
            self.allow(usual + _MIGRATION_SECONDS)
            self._record = Record(self.config, (self.hook.assistant, self.hook.conversation))
            self._started += time.monotonic() - began
            self.allow(usual)
        return self._record

    def other_projects(self) -> list[Workspace]:
        if self.config.workspace.is_parent or self.hook.roots[1:]:
            return others_open(self.hook, self.config.workspace)
        return []

    def journal(self) -> "Journal":
        """Return this conversation's work. A subagent with an id of its own works for the turn that is open."""
        record, assistant, conversation = self.record, self.hook.assistant, self.hook.conversation
        may_be_subagent = self.hook.phase == "after_tool" and ASSISTANTS[assistant].hides_subagents_parent
        if may_be_subagent and not record.membership(assistant, conversation):
            from context_harness.work.choice import Recent

            if parent := Recent(record, git.SharedStatus(record.workspace)).in_mid_turn(assistant):
                record.bind(parent, assistant, conversation)
        return record.open_for(assistant, conversation)

    def add(self, *events: "Event") -> "list[Event]":
        """Record events as this conversation's, and return them as they are kept."""
        if not events:
            return []
        assistant, conversation = self.hook.assistant, self.hook.conversation
        kept = self.journal().add(*(event.replace(assistant=assistant, conversation=conversation) for event in events))
        self.recorded += kept
        return kept

    def reader(self) -> "Reader":
        from context_harness.handoff.card import Reader

        return Reader(self.hook.assistant, self.hook.conversation, next(filter(None, self.hook.folders), ""))

    def read_transcript(self) -> None:
        """Add what only the host has saved. Its private format must not cost us the rest of the hook."""
        from context_harness.record.transcripts import import_conversation

        try:
            import_conversation(self.record, self.hook.assistant, self.hook.conversation)
        except Exception as error:
            self.record_failure(error)

    def note_seen(self, visits: "Sequence[Event]", shown: str = "", command: str = "") -> None:
        """Tell the guard against unread edits which lines this conversation has seen."""
        is_guarded = self.config.guards.unread_edits != "off" and not ASSISTANTS[self.hook.assistant].unread_edits_aside
        if is_guarded and not self.config.workspace.is_read_only:
            from context_harness.guards.seen import Seen

            seen = Seen(self.config.workspace, self.hook.assistant, self.hook.conversation)
            seen.add(visits, shown, command)
            if self.hook.hides_lines:
                seen.lose_track()

    def write_view(self, with_checks: bool = False) -> None:
        """Keep `session.json` current. A hook never makes its folder: `init` and typed commands do."""
        workspace = self.config.workspace
        journal = self.record.journal_of(self.hook.assistant, self.hook.conversation)
        if journal and os.path.isdir(workspace.path(FOLDER)) and not workspace.is_read_only:
            from context_harness.work.view import write_session_view

            write_session_view(self.record, journal, with_checks)

    def view_shows_other_work(self) -> bool:
        try:
            opening = read_bytes(self.config.workspace.path(f"{FOLDER}/session.json"), 200)
        except OSError:
            return False
        return self.journal().id.encode() not in opening

    def finish(self) -> None:
        """Let `doctor` name what an answer or the record lacks."""
        if self._record and self._record.failure:
            self.record_failure(self._record.failure)
        if slow := git.timed_out():
            advice = "Try `git config core.untrackedCache true`, or set HARNESS_HOOK_SECONDS to allow more."
            message = f"{' and '.join(slow)} took too long, so an answer lacked details. {advice}"
            self.record_failure(HarnessError(message))

    def add_notice(self, notice: str) -> None:
        self.reply = self.reply._replace(notice=f"{notice} {self.reply.notice}".strip())

    def repeat_later(self, text: str) -> None:
        """Where a prompt's answer may not reach the model, say this at the end of the next tool call."""
        hook = self.hook
        if text and ASSISTANTS[hook.assistant].may_drop_context:
            from context_harness.guards.verdict import keep_warning

            with suppress(OSError):
                keep_warning(self.config.workspace, hook.assistant, hook.conversation, text)

    def hurry(self) -> None:
        """The answer is ready, so a stuck journal may hold it up only briefly."""
        self.seconds = min(self.seconds, time.monotonic() - self._started + 0.5)

    def record_failure(self, error: Exception) -> None:
        try:
            from context_harness.faults import record_fault

            where = f"hook {self.hook.assistant} {self.hook.event[:80]}".strip()
            if config := self._settings()[0]:
                record_fault(config.workspace, where, _describe(error))
        except Exception:  # With the folder gone, there is nowhere left to report to.
            pass

    def note_puzzle(self, problem: str, payload: object) -> None:
        """Let `doctor` name a payload that we did not understand."""
        with suppress(OSError):
            if config := self._settings()[0]:
                note_puzzle(config.workspace, self.hook, problem, payload)

    def answer(self) -> int:
        """Print the answer in the host's form and return the exit code. A second caller waits for the exit."""
        self._answering.acquire()
        if self.hook.phase == "prompt" and self._record and isinstance(self._record.failure, Busy):
            self.add_notice("Context Harness: this prompt was not saved, as another run holds the record.")
        if self.rules:
            self.reply = self.reply._replace(context=f"{self.reply.context}\n\n{self.rules}".lstrip())
        if self.rules_notice:
            self.add_notice(f"Context Harness: {self.rules_notice}")
        known = self.hook.assistant in ASSISTANTS
        output = load_hooks(self.hook.assistant).answer(self.hook, self.reply) if known else Output()
        for descriptor, text in ((1, output.stdout), (2, output.stderr)):
            try:
                with open(descriptor, "wb", closefd=False) as stream:
                    stream.write(text.encode("utf-8", "replace"))
            except OSError:  # The host has stopped listening.
                pass
        return output.exit_code

    def _settings(self) -> tuple[Config | None, HarnessError | None]:
        """Return the project's settings and what is wrong with them. None: a user's hook has no business here."""
        workspace = project_of(self.hook, self.for_user)
        if not workspace:
            return None, None
        config, mistake = config_despite_mistakes(workspace)
        if self.for_user and not config.user_hooks:
            return None, None
        is_guard = self.hook.phase == "before_tool"
        if workspace.is_read_only and not is_guard and self.for_user and not self.hook.unsaved:
            return None, None
        return config, mistake

    def _watch(self) -> None:
        least = _seconds_asked_for()
        while (spent := time.monotonic() - self._started) < max(self.seconds, least):
            time.sleep(_TICK_SECONDS)
        if not self._answering.locked():
            advice = "On a slow machine, set HARNESS_HOOK_SECONDS to allow more."
            self.record_failure(HarnessError(f"Gave up after {spent:.1f} s, so the assistant could go on. {advice}"))
            os._exit(self.answer())


def _seconds_asked_for() -> float:
    try:
        return float(os.environ.get("HARNESS_HOOK_SECONDS", 0))
    except ValueError:
        return 0


def _describe(error: Exception) -> str:
    if isinstance(error, HarnessError | OSError):
        return str(error)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" in {os.path.basename(trace.tb_frame.f_code.co_filename)}, line {trace.tb_lineno}" if trace else ""
    return f"A bug in harness-cli{place}: {type(error).__name__}: {error}"
