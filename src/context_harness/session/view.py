"""session.json: a view of the journal, for people and scripts."""

import json
from collections.abc import Mapping

from context_harness.base import state as files
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.base.text import json_object, one_line
from context_harness.config import Config
from context_harness.events import REQUESTS, Event
from context_harness.session.journal import FORMAT_VERSION, Journal

if TYPE_CHECKING:  # Every prompt asks `is_current`, and most need no more.
    from context_harness.session.conversations import Session
    from context_harness.session.state import State

_FILE = "session.json"
_QUICK_BYTES = 100_000
_NAMED_FILES = 5


def write_view(config: Config, journal: Journal, quick: bool = False) -> None:
    """Write the view, starting no process. It is only a view, so a file that cannot be replaced fails nothing.

    A `quick` one, for a hook that is being waited for, adds the journal's end to the last view and judges no check.
    """
    from context_harness.session.conversations import Session
    from context_harness.session.state import State

    last = _last_view(journal) if quick and journal.size() > _QUICK_BYTES else {}
    session = Session(journal.recent_events(_QUICK_BYTES, only_those=bool(last)))
    view = view_of(journal, session, State(config, session.follow(session.latest()), None), last, with_checks=not quick)
    try:
        files.write(config.workspace, _FILE, json.dumps(view, indent=2, ensure_ascii=False) + "\n")
    except OSError:
        pass


def is_current(journal: Journal, turn: list[Event]) -> bool:
    """Tell whether the view can wait for the stop: it has a task, and no one else spoke in the last `turn`."""
    speakers = {event.conversation for event in turn if event.kind in REQUESTS}
    return len(speakers) == 1 and "Task: " in str(_last_view(journal).get("handoffMessage"))


def _last_view(journal: Journal) -> dict[str, Any]:
    """Return the view on disk if it is of this session: all branches share the one file."""
    try:
        view = json_object(files.read(journal.workspace, _FILE)) or {}
    except OSError:
        return {}
    return view if view.get("sessionId") == journal.id and isinstance(view.get("assistantsUsed"), list) else {}


def view_of(
    journal: Journal,
    session: "Session",
    state: "State",
    last: Mapping[str, Any] | None = None,
    with_checks: bool = True,
) -> dict[str, Any]:
    """Return the view. What `session` is too short to know is taken from the `last` one."""
    last = last or {}
    bundle: Mapping[str, Any] = next((event.data for event in reversed(session.events) if event.kind == "bundle"), {})
    assistants = [*map(str, last.get("assistantsUsed", [])), *(event.assistant for event in session.events)]
    return {
        "version": FORMAT_VERSION,
        "sessionId": journal.id,
        "assistantsUsed": list(dict.fromkeys(filter(None, assistants))),
        "contextReductionPct": bundle.get("reduction_pct", last.get("contextReductionPct", 0)),
        "recommendedAgent": bundle.get("role", last.get("recommendedAgent", "general")),
        "handoffMessage": _handoff_message(state, knows_the_goal=not last, with_checks=with_checks),
    }


def _handoff_message(state: "State", knows_the_goal: bool, with_checks: bool) -> str:
    """Return a few sentences: what was asked, the findings, the edits and how the checks stand."""
    from context_harness.session.state import findings
    from context_harness.session.subject import only_goes_on

    work, sentences = state.work, []
    if knows_the_goal and work.goal != work.task:
        sentences.append(_quoted("Goal", work.goal))
    if work.task and not only_goes_on(work.task):
        sentences.append(_quoted("Task", work.task))
    for conversation in work.followed[-3:]:
        sentences += [_quoted(f"{conversation.title} said", reply.text) for reply in findings(conversation.events, 1)]
    if state.diagnosis:
        sentences.append(_quoted(f"Opinion of the {state.diagnosis[1]} model, unverified", state.diagnosis[0]))
    if edited := list(dict.fromkeys(edit.path for edit in reversed(work.of_kind("edit")))):
        more = f" and {len(edited) - _NAMED_FILES} more" if len(edited) > _NAMED_FILES else ""
        sentences.append(f"Edited {one_line(', '.join(edited[:_NAMED_FILES]), 1000)}{more}.")
    if with_checks:
        sentences += state.evidence.sentences()
    if state.todo:
        sentences.append(f"Still to do: {one_line('; '.join(state.todo), 200)}.")
    sentences += [_quoted("Note", note.text) for note in state.notes[-3:]]
    return " ".join(sentences)


def _quoted(label: str, text: str) -> str:
    line = one_line(text[:800], 400)
    return f'{label}: "{line}"' + ("" if line.endswith((".", "!", "?")) else ".")
