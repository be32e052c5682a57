"""`status`: its facts as JSON values, and the same for people. Reading them creates nothing."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from context_harness.assistants.hook_log import last_fired
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.text import age, count, one_line, without_escapes
from context_harness.config import Config
from context_harness.events import REQUESTS
from context_harness.redact import redact
from context_harness.session.branches import lineage
from context_harness.session.conversations import Conversation, Session, title_of
from context_harness.session.evidence import Evidence
from context_harness.session.journal import Journal
from context_harness.session.state import FATES, latest_state
from context_harness.session.store import all_sessions, current_session
from context_harness.session.view import view_of

_LISTED = 10
VERDICT_ACTIONS = {"deny": "refused", "ask": "asked the user", "warn": "warned", "unchecked": "could not check"}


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
    session = Session(journal.recent_events(), lineage(config.workspace))
    state = latest_state(config, session, git.status_if_any(config.workspace))
    work = state.work
    verdicts = [event for event in session.events if event.kind == "verdict"][-_LISTED:]
    decisions = [event for event in session.events if event.kind == "decision"][-_LISTED:]
    return view_of(journal, session, state) | {
        "task": work.task,
        "goal": work.goal,
        "timeline": [_stint(c, c in work.followed) for c in sorted(session.conversations, key=lambda c: c.first)],
        "edits": [{"path": file.path, "state": state.fate(file)} for file in state.files],
        "lastCheck": _check(state.evidence),
        "checkSummary": " ".join(state.evidence.sentences()),
        "failing": [{"command": failure.command, "error": failure.error} for failure in state.evidence.failures],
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
        "task": one_line(conversation.goal, 200),
        "edits": kinds["edit"],
        "commands": kinds["command"],
        "followed": is_followed,
        "imported": bool(conversation.events[0].data.get("adopted")),
        "stopped": conversation.stop.text if conversation.stop else "",
    }


def _check(evidence: Evidence) -> dict[str, Any] | None:
    if not evidence.check:
        return None
    return {
        "command": evidence.check.command,
        "result": evidence.check.result,
        "time": evidence.check.event.time,
        "holds": evidence.check.result in ("passed", "failed") and not evidence.changed_since_check,
        "changedSince": evidence.changed_since_check,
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
        asked = Session(journal.events(REQUESTS))
        task = one_line(asked.follow(asked.latest()).goal, 200)
        return {
            "sessionId": journal.id,
            "branch": redact(str(journal.header().get("branch", ""))),
            "updated": journal.updated(),
            "task": task,
        }
    except (HarnessError, OSError):
        return {"sessionId": journal.id, "branch": "", "updated": 0, "task": "(this release cannot read it)"}


def status_text(status: dict[str, Any]) -> str:
    branch = f" on {status['branch']}" if status["branch"] else ""
    head = f'No session{branch}. Start one with /harness, or `harness-cli orchestrate --prompt "..."`.'
    sections: list[tuple[str, list[str]]] = []
    if status["sessionId"]:
        head = f"Session {status['sessionId']}{branch}"
        if status["task"]:
            head += f"\nTask: {one_line(status['task'], 200)}"
        if status["goal"] != status["task"]:
            head += f"\nGoal: {one_line(status['goal'], 200)}"
        sections += _work_sections(status)
    sections += [("Set-up", _set_up_lines(status["setUp"])), ("Earlier sessions", _earlier_lines(status))]
    return without_escapes("\n\n".join([head, *("\n  ".join([title, *lines]) for title, lines in sections if lines)]))


def _work_sections(status: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    yield (
        "Timeline",
        [_stint_line(stint) for stint in sorted(status["timeline"], key=lambda stint: stint["updated"])[-15:]],
    )
    yield "Edits", [f"{one_line(edit['path'], 200)}  {FATES[edit['state']]}".rstrip() for edit in status["edits"]]
    checked = status["lastCheck"] and status["lastCheck"]["command"]
    failing = [f for f in status["failing"][:3] if f["command"] != checked]
    summary = [status["checkSummary"]] if status["checkSummary"] else []
    yield "Checks", summary + [f"Failed: {one_line(f['command'], 80)}  {one_line(f['error'], 120)}" for f in failing]
    yield "Notes", [f"{_when(note['time'])} {one_line(note['text'], 160)}" for note in status["notes"][-5:]]
    yield "Guards", [_verdict_line(verdict) for verdict in status["verdicts"][-5:]]
    yield (
        "Sculpting",
        [f"{_when(d['time'])} {d.get('action')}: {one_line(d['reason'], 160)}" for d in status["decisions"][-5:]],
    )


def _stint_line(stint: dict[str, Any]) -> str:
    done = [count(stint[key], key[:-1]) for key in ("edits", "commands") if stint[key]]
    done += [] if stint["followed"] or not stint["assistant"] else ["separate work"]
    done += [f"stopped: {one_line(stint['stopped'], 60)}"] if stint["stopped"] else []
    done += ["imported"] if stint["imported"] else []
    details = f"  ({', '.join(done)})" if done else ""
    task = one_line(stint["task"], 70) or "(no prompt of its own)"
    return f"{_when(stint['updated'])} {title_of(stint['assistant']):<12} {task}{details}"


def _verdict_line(verdict: dict[str, Any]) -> str:
    action = VERDICT_ACTIONS.get(str(verdict.get("action")), "warned")
    command = f" `{one_line(str(verdict['command']), 60)}`" if verdict.get("command") else ""
    return f"{_when(verdict['time'])} {action}{command}: {one_line(verdict['reason'], 160)}"


def _set_up_lines(set_up: dict[str, Any]) -> list[str]:
    fired = ", ".join(f"{title_of(name)} {age(time.time() - when)}" for name, when in set_up["hooksLastFired"].items())
    config = ".context-harness/config.json" if set_up["config"] else "the defaults"
    return [
        f"Config: {config}, orchestrator {set_up['orchestrator']}",
        f"Bundle: {'.context-harness/active-bundle.md' if set_up['bundle'] else 'none yet'}",
        f"Hooks last fired: {fired or 'never here. `harness-cli doctor` checks the set-up'}",
    ]


def _earlier_lines(status: dict[str, Any]) -> list[str]:
    listed = status["earlierSessions"]
    lines = [
        f"{s['sessionId']}  {_when(s['updated'])} {one_line(s['branch'], 30)}  {one_line(s['task'], 60)}".rstrip()
        for s in listed
    ]
    if status["earlierSessionCount"] > len(listed):
        lines.append(f"and {status['earlierSessionCount'] - len(listed)} more in .context-harness/sessions/")
    return [*lines, "Resume one with `harness-cli status --resume SESSION`."] if lines else []


def _when(moment: float) -> str:
    return f"{age(time.time() - moment) if moment else '':<11}"
