"""The facts behind `status`, as JSON values. Reading them creates nothing."""

import os
from collections import Counter
from typing import Any

from context_harness.assistants.hook_log import last_fired
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.text import one_line
from context_harness.config import Config
from context_harness.redact import redact
from context_harness.session.conversations import Conversation, Session
from context_harness.session.journal import Journal
from context_harness.session.state import State
from context_harness.session.store import all_sessions, current_session
from context_harness.session.summary import check_sentences
from context_harness.session.view import view_of

_LISTED = 10


def read_status(config: Config) -> dict[str, Any]:
    journal = current_session(config)
    earlier = [other for other in all_sessions(config.workspace) if not journal or other.id != journal.id]
    return {
        "branch": redact(git.branch(config.workspace)),
        **(_session(config, journal) if journal else {"sessionId": None, "assistantsUsed": []}),
        "setUp": _set_up(config),
        "earlierSessions": [_earlier(other) for other in earlier[:_LISTED]],
        "earlierSessionCount": len(earlier),
    }


def _session(config: Config, journal: Journal) -> dict[str, Any]:
    session = Session(journal.recent_events())
    work = session.follow(session.latest())
    state = State(config, work, git.status_if_any(config.workspace))
    verdicts = [event for event in session.events if event.kind == "verdict"][-_LISTED:]
    decisions = [event for event in session.events if event.kind == "decision"][-_LISTED:]
    return view_of(journal, session, state) | {
        "task": work.task,
        "timeline": [_stint(c, c in work.followed) for c in sorted(session.conversations, key=lambda c: c.started)],
        "edits": [{"path": file.path, "state": file.fate} for file in state.files],
        "lastCheck": _check(state),
        "checkSummary": " ".join(check_sentences(state)),
        "failing": [{"command": failure.command, "error": failure.error} for failure in state.failures],
        "notes": [{"time": note.time, "assistant": note.assistant, "text": note.text} for note in state.notes],
        "verdicts": [{**event.data, "time": event.time, "reason": event.text} for event in verdicts],
        "decisions": [{**event.data, "time": event.time, "reason": event.text} for event in decisions],
    }


def _stint(conversation: Conversation, is_followed: bool) -> dict[str, Any]:
    kinds = Counter(event.kind for event in conversation.events)
    return {
        "assistant": conversation.assistant,
        "conversation": conversation.id,
        "started": conversation.started,
        "updated": conversation.updated,
        "task": one_line(conversation.task, 200),
        "edits": kinds["edit"],
        "commands": kinds["command"],
        "followed": is_followed,
    }


def _check(state: State) -> dict[str, Any] | None:
    if not state.check:
        return None
    return {
        "command": state.check.command,
        "result": state.check.result,
        "time": state.check.event.time,
        "holds": state.check.result != "unknown" and not state.changed_since_check,
        "changedSince": state.changed_since_check,
    }


def _set_up(config: Config) -> dict[str, Any]:
    workspace = config.workspace
    return {
        "config": os.path.isfile(workspace.state("config.json")),
        "orchestrator": config.orchestrator,
        "bundle": os.path.isfile(workspace.state("active-bundle.md")),
        "hooksLastFired": {name: max(times.values()) for name, times in last_fired(workspace).items() if times},
    }


def _earlier(journal: Journal) -> dict[str, Any]:
    try:
        asked = Session(journal.events(("task", "prompt")))
        task = one_line(asked.follow(asked.latest()).task, 200)
        return {
            "sessionId": journal.id,
            "branch": redact(str(journal.header().get("branch", ""))),
            "updated": journal.updated(),
            "task": task,
        }
    except (HarnessError, OSError):
        return {"sessionId": journal.id, "branch": "", "updated": 0, "task": "(this release cannot read it)"}
