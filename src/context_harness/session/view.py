"""session.json: a view of the journal, for people and scripts."""

import json
from collections.abc import Mapping

from context_harness.base.files import write_atomic
from context_harness.base.hints import Any
from context_harness.config import Config
from context_harness.session.conversations import Session
from context_harness.session.journal import FORMAT_VERSION, Journal
from context_harness.session.state import State
from context_harness.session.summary import handoff_message


def write_view(config: Config, journal: Journal) -> None:
    """Hooks call this, so it starts no process."""
    session = Session(journal.recent_events())
    view = view_of(journal, session, State(config, session.follow(session.latest()), None))
    write_atomic(config.workspace.state("session.json"), json.dumps(view, indent=2, ensure_ascii=False) + "\n", 0o600)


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
