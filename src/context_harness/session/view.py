"""session.json: a view of the journal, for people and scripts."""

import json
from collections.abc import Mapping

from context_harness.base import state as files
from context_harness.base.hints import Any
from context_harness.base.text import one_line
from context_harness.config import Config
from context_harness.session.conversations import Session
from context_harness.session.evidence import name_some
from context_harness.session.journal import FORMAT_VERSION, Journal
from context_harness.session.state import State, describe_file, findings
from context_harness.session.subject import only_goes_on

_RECENT_BYTES = 200_000  # Every stop writes the view, and it tells only the end of the story.


def write_view(config: Config, journal: Journal) -> None:
    """Hooks call this, so it starts no process. It is only a view, so a file that cannot be replaced fails nothing."""
    session = Session(journal.recent_events(_RECENT_BYTES))
    view = view_of(journal, session, State(config, session.follow(session.latest()), None))
    try:
        files.write(config.workspace, "session.json", json.dumps(view, indent=2, ensure_ascii=False) + "\n")
    except OSError:
        pass


def view_of(journal: Journal, session: Session, state: State) -> dict[str, Any]:
    bundle: Mapping[str, Any] = next((event.data for event in reversed(session.events) if event.kind == "bundle"), {})
    return {
        "version": FORMAT_VERSION,
        "sessionId": journal.id,
        "assistantsUsed": list(dict.fromkeys(event.assistant for event in session.events if event.assistant)),
        "contextReductionPct": bundle.get("reduction_pct", 0),
        "recommendedAgent": bundle.get("role", "general"),
        "handoffMessage": _handoff_message(state),
    }


def _handoff_message(state: State) -> str:
    """Return a few sentences: who was asked what, the findings, the edits and how the checks stand."""
    sentences = []
    work = state.work
    if work.goal != work.task:
        sentences.append(_quoted("Goal", work.goal))
    if not only_goes_on(work.task) and work.task:
        sentences.append(_quoted("Task", work.task))
    for conversation in work.followed[-3:]:
        sentences += [_quoted(f"{conversation.title} said", reply.text) for reply in findings(conversation, 1)]
    if state.diagnosis:
        sentences.append(_quoted(f"Opinion of the {state.diagnosis[1]} model, unverified", state.diagnosis[0]))
    if state.files:
        sentences.append(f"Edited {name_some([describe_file(file) for file in state.files], 5)}.")
    sentences += state.evidence.sentences()
    if state.todo:
        sentences.append(f"Still to do: {one_line('; '.join(state.todo), 200)}.")
    sentences += [_quoted("Note", note.text) for note in state.notes[-3:]]
    return " ".join(sentences)


def _quoted(label: str, text: str) -> str:
    line = one_line(text, 400)
    return f'{label}: "{line}"' + ("" if line.endswith((".", "!", "?")) else ".")
