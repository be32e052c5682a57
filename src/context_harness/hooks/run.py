"""One run of a hook: its project, its answer so far, and the deadline at which that answer is given anyway."""

import _thread
import os
import time

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hook_log import is_duplicate, note_call
from context_harness.assistants.hooks import HookCall, Output, Reply, load_hooks
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.config import Config, config_despite_mistakes

if TYPE_CHECKING:
    from context_harness.events import Event
    from context_harness.session.journal import Journal

PROMPT_SECONDS = 1.85  # 2 s, less starting and exiting
# No prompt waits for these, and giving up would lose an event or leave a command unchecked.
_PATIENT_PHASES, _PATIENT_SECONDS = ("before_tool", "after_tool", "reply", "stop"), 5.0
_TICK_SECONDS = 0.05


class HookRun:
    config: Config  # set by `begin`

    def __init__(self, named: str, for_user: bool = False) -> None:
        self.named = named  # the assistant on the command line, which may not be the caller
        self.for_user = for_user  # the line is from `init --user`, and so runs in any folder
        self.hook = HookCall(named, "", "ignored")
        self.reply = Reply()
        self.seconds = PROMPT_SECONDS
        self.has_broken_config = False
        self._route = ""
        self._journal: Journal | None = None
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
        self.config = config._replace(budget=min(config.budget, ASSISTANTS[self.hook.assistant].context_limit))
        if problem:
            self.has_broken_config = True
            self.record_failure(problem)
        try:
            note_call(config.workspace, self.hook.assistant, self.hook.event)
        except (OSError, HarnessError) as error:
            self.record_failure(error)
        return True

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

    def journal(self) -> "Journal":
        """Return this conversation's journal."""
        from context_harness.session.store import open_session

        if not self._journal:
            self._journal = open_session(
                self.config, assistant=self.hook.assistant, conversation=self.hook.conversation
            )
        return self._journal

    def move_to(self, journal: "Journal") -> None:
        self._journal = journal

    def own(self, *events: "Event") -> "list[Event]":
        """Return events as this conversation's, with a note of the files that have changed."""
        from context_harness.session.watch import observe

        assistant, conversation = self.hook.assistant, self.hook.conversation
        own = [event._replace(assistant=assistant, conversation=conversation) for event in events]
        return observe(self.config.workspace, conversation, own)

    def record(self, *events: "Event") -> None:
        from context_harness.session.store import claim_branch

        if events:
            self.journal().append(*self.own(*events))
        if any(event.kind == "edit" for event in events):  # Its work is now in front of whoever comes to this branch.
            claim_branch(self.journal())

    def add_notice(self, notice: str) -> None:
        self.reply = self.reply._replace(notice=f"{notice} {self.reply.notice}".strip())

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

    def note_slow_git(self) -> None:
        """Let `doctor` name git, where an answer lacked something because of it."""
        if slow := git.timed_out():
            advice = "Try `git config core.untrackedCache true`, or set HARNESS_HOOK_SECONDS to allow more."
            self.record_failure(
                HarnessError(f"{' and '.join(slow)} took too long, so an answer lacked details. {advice}")
            )

    def answer(self) -> int:
        """Print the answer in the host's form and return the exit code. A second caller waits for the exit."""
        self._answering.acquire()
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
        named = [folder for folder in self.hook.folders if folder]
        if self.for_user and named and not any(map(os.path.isdir, named)):
            return None, None
        workspace = _find_project(self.hook.folders)
        if self.for_user and (workspace.is_home or not workspace.has_git):
            return None, None
        config, mistake = config_despite_mistakes(workspace)
        if self.for_user and not config.user_hooks:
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


def _find_project(folders: tuple[str, ...]) -> Workspace:
    """A model may have moved into another repository or out of any, so prefer a project that we have served."""
    found = []
    for folder in filter(os.path.isdir, folders):
        found.append(find_workspace(folder))
        if os.path.isdir(found[-1].state()):
            return found[-1]
    return next((workspace for workspace in found if workspace.has_git), None) or (found or [find_workspace()])[0]


def _describe(error: Exception) -> str:
    if isinstance(error, HarnessError | OSError):
        return str(error)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" in {os.path.basename(trace.tb_frame.f_code.co_filename)}, line {trace.tb_lineno}" if trace else ""
    return f"A bug in harness-cli{place}: {type(error).__name__}: {error}"
