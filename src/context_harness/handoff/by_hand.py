"""`harness-cli handoff` and `note`: the same as hooks do, for a person or a model at a terminal."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

from context_harness.assistants import ASSISTANTS, title_of
from context_harness.assistants.transcripts import find_transcripts, open_transcript
from context_harness.base import git, state
from context_harness.base.background import user_environment
from context_harness.base.errors import HarnessError
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import age, size
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.events import BundleMade, Event, Note, Picked
from context_harness.handoff.card import Reader
from context_harness.handoff.going_on import Chosen, choose
from context_harness.handoff.report import handoff
from context_harness.handoff.sources import Saved
from context_harness.record import Record, cause_of
from context_harness.record.journal import Journal
from context_harness.work import Work, all_work, find_by_id, read_work
from context_harness.work.choice import Recent
from context_harness.work.view import BUNDLE_VIEW, write_session_view, write_view

_LAUNCH_PROMPT = (
    f"[Context Harness] Continue the work handed off in {BUNDLE_VIEW}. Read that file first. "
    "If your file tool refuses it because git ignores it, print it with the shell."
)


class Source(NamedTuple):
    assistant: str = ""  # take this one's newest conversation
    path: str = ""  # or this transcript
    session: str = ""  # or the work with this id
    new_session: bool = False  # only a saved conversation counts, and not what else is on record


def gather(
    record: Record, status: git.SharedStatus, source: Source, receiver: str, note: str, pick: bool = True
) -> Chosen:
    """Return the work to hand to `receiver`, with a note for them. With `pick`, the next "continue" means it too."""
    saved = Saved(record)
    chosen = choose(saved, status, Reader(), _named(saved, source))
    if not chosen.work and not note.strip():
        return chosen
    journal = chosen.work.journal if chosen.work else record.start()
    notes = [Note(text=note.strip())] if note.strip() else []
    is_chosen = pick and any(source)  # Merely printing the handoff chooses nothing.
    journal.add(*([Picked(to=receiver)] if is_chosen else []), *notes)
    return chosen._replace(work=read_work(journal))


def hand_off(record: Record, status: git.SharedStatus, source: Source, receiver: str, note: str) -> dict[str, Any]:
    """Write the handoff to `active-bundle.md`, and return what `handoff --json` prints."""
    started = time.monotonic()
    recent, found = gather(record, status, source, receiver, note)
    work = found or Work(record.start(), [])
    report = handoff(recent, work, status.result(), Reader(receiver))
    write_view(record.workspace, BUNDLE_VIEW, report.text)
    if found:
        write_session_view(record, work.journal, with_checks=True)
    quoted = [path for path, _, _ in report.snippets]
    whole = max(work.journal.size(), size(report.text))
    return {
        "bundle": report.text,
        "files": list(dict.fromkeys([*quoted, *work.edited])),
        "snippets": [{"path": path, "start": start, "end": end} for path, start, end in report.snippets],
        "agent": next((bundle.role for bundle in reversed(work.of(BundleMade))), "general"),
        "orchestrator": "mock",
        "latency_ms": round(1000 * (time.monotonic() - started)),
        "reduction_pct": round(100 * (1 - size(report.text) / whole), 1),
        "warnings": [*record.config.warnings, *warnings_of(record, Chosen(recent, found))],
    }


def warnings_of(record: Record, chosen: Chosen) -> list[str]:
    warnings = list(chosen.recent.problems)
    if record.failure:
        warnings.append(f"This handoff has what could be read, but nothing more was saved: {cause_of(record.failure)}.")
    if not chosen.work:
        advice = "Name a conversation with --from or --transcript."
        if earlier := next(all_work(record), None):
            when = age(time.time() - earlier.updated)
            advice = f"To go on with the session from {when}, run `harness-cli handoff --session {earlier.id}`."
        hours = record.config.handoff.max_age_hours
        warnings.append(f"No work from the last {hours:g} hours was found for this branch. {advice}")
    return warnings


def find_session(record: Record, name: str) -> Journal:
    """Return the work that an id names, bringing it in if only an assistant has saved it."""
    trees = [record.workspace, *record.workspace.other_trees]
    found = find_by_id(record, name, (saved for tree in trees for saved in find_transcripts(tree)))
    if isinstance(found, Journal):
        return found
    return Saved(record).take(found)


def resume_session(record: Record, name: str) -> None:
    """Make some work what "continue" means on this branch."""
    journal = find_session(record, name)
    journal.add(Picked())
    if journal.failure:
        raise HarnessError(f"The choice was not saved: {cause_of(journal.failure)}.")
    write_session_view(record, journal, with_checks=True)


def work_in_hand(record: Record, assistant: str = "") -> Journal:
    """Return the work that a command belongs to: that of the conversation that ran it, or what "continue" means."""
    recent = Recent(record, git.SharedStatus(record.workspace))
    return recent.running_this_command(assistant) or next((work.journal for work in recent.here), record.start())


def add_note(record: Record, text: str, assistant: str = "") -> Event:
    """Record a note in the work in hand, whose every later handoff carries it. See `record.failure` afterwards."""
    if not text.strip():
        raise HarnessError('The note is empty. Give its text, as in `harness-cli note "the cache is not the cause"`.')
    with ExitStack() as held:
        with suppress(OSError):  # Or two first notes at once would each start their own work.
            held.enter_context(state.lock(record.workspace, "note.lock", 30))
        journal = work_in_hand(record, assistant)
        [note] = journal.add(Note(assistant=assistant, text=text.strip()))
    if not journal.failure:
        write_session_view(record, journal, with_checks=True)
    return note


def _named(saved: Saved, source: Source) -> Journal | None:
    record = saved.record
    if source.session:
        return find_session(record, source.session)
    if not (source.path or source.assistant or source.new_session):
        return None
    if source.path:
        return saved.take(open_transcript(source.path, record.workspace))
    if not source.assistant:
        return next((saved.take(transcript) for transcript in saved.here()), None) or record.start()
    # Of an assistant that the person named, any conversation will do.
    own = [transcript for transcript in saved.here() if transcript.assistant == source.assistant]
    transcript = next(iter(own or find_transcripts(record.workspace, source.assistant)), None)
    recent = Recent(record, git.SharedStatus(record.workspace)).here
    recorded = max((w for w in recent if source.assistant in w.assistants), key=lambda w: w.updated, default=None)
    if transcript and not (recorded and recorded.updated > transcript.updated):
        return saved.take(transcript)
    if recorded:
        return recorded.journal
    cause = " ".join(saved.problems) or f"{title_of(source.assistant)} has no saved conversation for this project."
    raise HarnessError(f"{cause} Name a file with --transcript, or leave out --from.")


def launch_command(assistant: str) -> list[str]:
    """Return the command line, whose prompt only names the handoff's file, or say that the program is missing."""
    name, *options = ASSISTANTS[assistant].launch
    program = shutil.which(name)
    if not program:
        raise HarnessError(
            f"{ASSISTANTS[assistant].title} cannot be started: `{name}` is not on PATH. "
            "Install it, or leave out --launch and paste the handoff."
        )
    if ASSISTANTS[assistant].launch_agent:
        path, *choosing = ASSISTANTS[assistant].launch_agent
        if os.path.isfile(find_workspace().path(path)) or os.path.isfile(os.path.expanduser(f"~/{path}")):
            options += choosing
    return [program, *options, _LAUNCH_PROMPT]


def launch(workspace: Workspace, command: list[str], handoff: str) -> int:
    """Hand over the terminal, in the project's root: some assistants load their hooks only there."""
    if not write_view(workspace, BUNDLE_VIEW, handoff):
        raise HarnessError(f'{BUNDLE_VIEW} cannot be written. Start the assistant yourself, and type "continue".')
    if os.name == "posix":
        os.chdir(workspace.root)
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the assistant's now.
    return subprocess.call(command, cwd=workspace.root, env=user_environment())
