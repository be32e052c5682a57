"""One run of a hook: its project, its answer so far, and the deadline at which that answer is given anyway."""

import _thread
import os
import time

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hook_log import is_duplicate, note_call
from context_harness.assistants.hooks import HookCall, Output, Reply, load_hooks
from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.config import Config, read_config

if TYPE_CHECKING:
    from context_harness.events import Event
    from context_harness.session.journal import Journal

PROMPT_SECONDS = 1.85  # 2 s, less starting and exiting
# No prompt waits for these, and giving up would lose an event or leave a command unchecked.
_PATIENT_PHASES, _PATIENT_SECONDS = ("before_tool", "after_tool", "reply", "stop"), 5.0
_TICK_SECONDS = 0.05


class HookRun:
    config: Config  # set by `begin`

    def __init__(self, named: str) -> None:
        self.named = named  # the assistant on the command line, which may not be the caller
        self.hook = HookCall(named, "", "ignored")
        self.reply = Reply()
        self.seconds = PROMPT_SECONDS
        self._route = ""
        self._started = time.monotonic()
        self._answering = _thread.allocate_lock()

    @property
    def firing(self) -> HookCall:  # SHIM
        return self.hook

    call = firing  # SHIM

    def keep_deadline(self) -> None:
        """From now on, answer and end the process when time is up, whatever it is waiting for."""
        _thread.start_new_thread(self._watch, ())

    def begin(self, route: str) -> None:
        """Find the project and its settings. Broken settings give the defaults, so the command guard stays on."""
        self._route = route
        if self.hook.phase in _PATIENT_PHASES:
            self.seconds = _PATIENT_SECONDS
        workspace = _find_project(self.hook.folders)
        try:
            self.config = read_config(workspace)
        except HarnessError as error:
            self.config = Config(workspace, warnings=(f"{error} Until then, hooks use the default settings.",))
            self.record_failure(error)
        try:
            note_call(workspace, self.hook.assistant, self.hook.event)
        except (OSError, HarnessError) as error:
            self.record_failure(error)

    def is_duplicate(self, content: str = "") -> bool:
        """Tell whether another of our hooks has served this event. Ask once in a run."""
        hook = self.hook
        if not ASSISTANTS[hook.assistant].fires_twice:
            return False
        what = f"{hook.assistant} {hook.conversation} {hook.phase} {hook.id} {content[:100_000]}"
        try:
            return is_duplicate(self.config.workspace, what, self._route, unique=bool(hook.id))
        except (OSError, HarnessError) as error:
            self.record_failure(error)
            return False

    is_twin = is_duplicate  # SHIM

    def journal(self) -> "Journal":
        from context_harness.session.store import open_session

        return open_session(self.config)

    def record(self, *events: "Event") -> None:
        """Journal events as this conversation's."""
        if events:
            assistant, conversation = self.hook.assistant, self.hook.conversation
            self.journal().append(*(e._replace(assistant=assistant, conversation=conversation) for e in events))

    def hurry(self) -> None:
        """The answer is ready, so a stuck journal may hold it up only briefly."""
        self.seconds = min(self.seconds, time.monotonic() - self._started + 0.5)

    def record_failure(self, error: Exception) -> None:
        try:
            from context_harness.faults import record_fault

            where = f"hook {self.hook.assistant} {self.hook.event[:80]}".strip()
            record_fault(_find_project(self.hook.folders), where, _describe(error))
        except Exception:  # With the folder gone, there is nowhere left to report to.
            pass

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

    def _watch(self) -> None:
        least = _seconds_asked_for()
        while (spent := time.monotonic() - self._started) < max(self.seconds, least):
            time.sleep(_TICK_SECONDS)
        if not self._answering.locked():
            advice = "On a slow machine, set HARNESS_HOOK_SECONDS to allow more."
            self.record_failure(HarnessError(f"Gave up after {spent:.1f} s, so the assistant could go on. {advice}"))
            os._exit(self.answer())


Run = HookRun  # SHIM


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
