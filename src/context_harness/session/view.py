"""session.json: a view of the journal, for people and scripts."""

import json
from collections.abc import Mapping

from context_harness.base import state as files
from context_harness.base.hints import Any
from context_harness.config import Config
from context_harness.session.conversations import Session
from context_harness.session.journal import FORMAT_VERSION, Journal
from context_harness.session.state import State
from context_harness.session.summary import handoff_message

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
        "handoffMessage": handoff_message(state),
    }
