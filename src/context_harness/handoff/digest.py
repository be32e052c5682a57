"""The state of the work in at most 2,500 bytes."""

from context_harness.base.text import fence, one_line, shorten, size
from context_harness.base.workspace import Workspace
from context_harness.events import Event
from context_harness.handoff.quotable import quotable
from context_harness.session.conversations import title_of
from context_harness.session.state import State, findings
from context_harness.session.subject import says_something
from context_harness.session.summary import check_sentences, code, describe_file, name_some

MAX_BYTES = 2_500
_CLOSING = "For the rest, with the code that comes next, run `harness-cli handoff`."


def digest(workspace: Workspace, state: State, opening: str) -> str:
    """Every part shrinks alike until the whole fits, so that none is lost to a long one."""
    standing = {file.path: file.edits[-1] for file in state.files if file.fate in ("uncommitted", "present")}
    edits = [standing[path] for path in quotable(workspace, list(standing)[:20])[:2]]
    scale = 1.5
    while size(text := f"{opening}\n{fence(_record(state, edits, scale))}\n{_CLOSING}") > MAX_BYTES:
        scale *= 0.85
    return text


def _record(state: State, edits: list[Event], scale: float) -> str:
    followed = state.work.followed[-3:]
    parts = [("Task", state.work.task, 450)]
    parts += [
        (f"{c.title} was asked", c.task, 200) for c in followed if c.task != state.work.task and says_something(c.task)
    ]
    parts += [("The user also said", text, 200) for c in followed[-2:] for text in c.later_requests[-3:]]
    parts += [(f"{c.title} said", text, 450 // (n + 1)) for c in followed for n, text in enumerate(findings(c, 2))]
    parts += [(note_title(note), note.text, 450) for note in state.notes[-3:]]
    parts += [("A model's opinion, unverified", state.diagnosis[0], 250)] if state.diagnosis else []
    parts += [("Edited", name_some([describe_file(file) for file in state.files], 8), 600)]
    parts += [(f"Last edit of {one_line(edit.path, 100)}", _change(edit), 240) for edit in edits]
    parts += [("Checks", " ".join(check_sentences(state)), 800)]
    failures = [failure for failure in state.failures[:2] if failure != state.check]
    parts += [("Failed", f"{code(f.command, 160)} {f.error}", 400) for f in failures]
    parts += [("To do", "; ".join(state.todo), 250), ("Stopped with", followed[-1].stop_reason, 120)]
    lines = (f"{label}: {one_line(text, int(limit * scale))}" for label, text, limit in parts if text.strip())
    return shorten("\n".join(lines), int(MAX_BYTES * 4 * scale))


def note_title(note: Event) -> str:
    """A model's note must not read as the user's."""
    return f"Note from {title_of(note.assistant)}" if note.assistant else "Note"


def _change(edit: Event) -> str:
    """Return the lines that an edit added, without those it only repeated."""
    before = set(edit.old.splitlines())
    return " / ".join(line.strip() for line in edit.new.splitlines() if line.strip() and line not in before)
