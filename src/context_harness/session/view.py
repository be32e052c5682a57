"""session.json: a view of the journal, for people and scripts."""

import json

from context_harness.config import Config
from context_harness.files import write_atomic
from context_harness.session.journal import FORMAT_VERSION, Journal


def write_view(config: Config, journal: Journal) -> None:
    events = journal.events()
    bundle = next((event.data for event in reversed(events) if event.kind == "bundle"), {})
    view = {
        "version": FORMAT_VERSION,
        "sessionId": journal.id,
        "assistantsUsed": list(dict.fromkeys(event.assistant for event in events if event.assistant)),
        "contextReductionPct": bundle.get("reduction_pct", 0),
        "recommendedAgent": bundle.get("role", "general"),
        "handoffMessage": "",
    }
    write_atomic(config.workspace.state("session.json"), json.dumps(view, indent=2) + "\n")
