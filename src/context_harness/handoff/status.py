"""`status`: its facts as JSON values, and the same for people. Reading them creates nothing."""

import os
import time
from itertools import islice
from operator import itemgetter
from typing import Any

from context_harness.assistants import title_of
from context_harness.assistants.hook_log import last_fired
from context_harness.base import git
from context_harness.base.text import age, count, one_line, without_escapes
from context_harness.config import TEAM_FILE, Config
from context_harness.events import Command, Edit, Event, GuardVerdict, Request, SculptDecision
from context_harness.record import Record
from context_harness.redact import redact
from context_harness.work import Chat, Work, all_work, read_work
from context_harness.work.choice import Recent
from context_harness.work.edits import FATES
from context_harness.work.evidence import Evidence
from context_harness.work.view import BUNDLE_VIEW, view_of

_LISTED = 10
VERDICT_ACTIONS = {"deny": "refused", "ask": "asked the user", "warn": "warned", "unchecked": "could not check"}


def read_status(record: Record) -> dict[str, Any]:
    shared = git.SharedStatus(record.workspace)
    here = Recent(record, shared).here
    session: dict[str, Any] = {"sessionId": None, "assistantsUsed": []}
    if here:
        session = _session(record, read_work(here[0].journal), here[1:], shared.result())
    listed = list(islice((work for work in all_work(record) if work.id != session["sessionId"]), _LISTED))
    total = len(listed)
    if total == _LISTED:  # Opening every journal would take long, and the cache has counted them.
        from context_harness.work.cache import ask

        query = "SELECT count(DISTINCT work) FROM sources JOIN details USING (number)"
        total = max(ask(record, lambda cache: cache.execute(query).fetchone()[0], []) - bool(here), total)
    return {
        "branch": redact(git.branch(record.workspace)),
        **session,
        "setUp": _set_up(record.config),
        "earlierSessions": [_earlier(work) for work in listed],
        "earlierSessionCount": total,
    }


def _session(record: Record, work: Work, others: list[Work], status: git.Status | None) -> dict[str, Any]:
    evidence = Evidence(record, work, status)
    timeline = [_conversation(each, chat, each is work) for each in [work, *others] for chat in each.chats]
    verdicts = [verdict for each in [work, *others] for verdict in each.of(GuardVerdict)]
    return view_of(work, evidence.sentences()) | {
        "task": work.task,
        "goal": work.goal,
        "timeline": sorted(timeline, key=lambda chat: chat["started"]),
        "edits": [{"path": file.path, "state": file.fate} for file in evidence.files],
        "lastCheck": _check(evidence),
        "checkSummary": " ".join(evidence.sentences()),
        "failing": [{"command": failure.command, "error": failure.error} for failure in evidence.failures],
        "notes": [{"time": note.time, "assistant": note.assistant, "text": note.text} for note in work.notes],
        "verdicts": [_with_reason(verdict) for verdict in sorted(verdicts, key=lambda each: each.time)[-_LISTED:]],
        "decisions": [_with_reason(decision) for decision in work.of(SculptDecision)[-_LISTED:]],
    }


def _with_reason(event: GuardVerdict | SculptDecision) -> dict[str, Any]:
    own = {name: getattr(event, name) for name in event.defaults if name not in Event.defaults}
    return {name: value for name, value in own.items() if value != ""} | {"time": event.time, "reason": event.text}


def _conversation(work: Work, chat: Chat, is_followed: bool) -> dict[str, Any]:
    own = Work(work.journal, chat.events)
    return {
        "assistant": chat.assistant,
        "conversation": chat.id,
        "started": own.started,
        "updated": own.updated,
        "task": one_line(own.goal or next((request.text for request in own.of(Request)), ""), 200),
        "edits": len(own.of(Edit)),
        "commands": len(own.of(Command)),
        "followed": is_followed,
        "imported": chat.events[0].source == "teammate",
        "stopped": chat.stop.text if chat.stop else "",
    }


def _check(evidence: Evidence) -> dict[str, Any] | None:
    if not (check := evidence.check):
        return None
    return {
        "command": check.command,
        "result": check.result,
        "time": check.event.time,
        "holds": check.result in ("passed", "failed") and not evidence.changed_since(check),
        "changedSince": evidence.changed_since(check),
    }


def _set_up(config: Config) -> dict[str, Any]:
    workspace = config.workspace
    return {
        "config": os.path.isfile(workspace.path(TEAM_FILE)),
        "orchestrator": config.orchestrator,
        "bundle": os.path.isfile(workspace.path(BUNDLE_VIEW)),
        "hooksLastFired": {name: max(times.values()) for name, times in last_fired(workspace).items() if times},
    }


def _earlier(work: Work) -> dict[str, Any]:
    task = one_line(work.goal, 200)
    return {"sessionId": work.id, "branch": work.place.branch, "updated": work.updated, "task": task}


def status_text(status: dict[str, Any]) -> str:
    branch = f" on {status['branch']}" if status["branch"] else ""
    head = f'No session{branch}. Start one with /harness, or `harness-cli orchestrate --prompt "..."`.'
    sections = {}
    if status["sessionId"]:
        head = f"Session {status['sessionId']}{branch}"
        if status["task"]:
            head += f"\nTask: {one_line(status['task'], 200)}"
        if status["goal"] != status["task"]:
            head += f"\nGoal: {one_line(status['goal'], 200)}"
        sections = _work_sections(status)
    sections |= {"Set-up": _set_up_lines(status["setUp"]), "Earlier sessions": _earlier_lines(status)}
    blocks = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return without_escapes("\n\n".join([head, *blocks]))


def _work_sections(status: dict[str, Any]) -> dict[str, list[str]]:
    checked = status["lastCheck"] and status["lastCheck"]["command"]
    failing = [run for run in status["failing"][:3] if run["command"] != checked]
    failed = [f"Failed: {one_line(run['command'], 80)}  {one_line(run['error'], 120)}" for run in failing]
    decisions = status["decisions"][-5:]
    return {
        "Timeline": [_conversation_line(chat) for chat in sorted(status["timeline"], key=itemgetter("updated"))[-15:]],
        "Edits": [f"{one_line(edit['path'], 200)}  {FATES[edit['state']]}".rstrip() for edit in status["edits"]],
        "Checks": list(filter(None, [status["checkSummary"], *failed])),
        "Notes": [f"{_when(note['time'])} {one_line(note['text'], 160)}" for note in status["notes"][-5:]],
        "Guards": [_verdict_line(verdict) for verdict in status["verdicts"][-5:]],
        "Sculpting": [f"{_when(d['time'])} {d.get('action')}: {one_line(d['reason'], 160)}" for d in decisions],
    }


def _conversation_line(chat: dict[str, Any]) -> str:
    done = [count(chat[key], key[:-1]) for key in ("edits", "commands") if chat[key]]
    if not chat["followed"]:
        done.append("separate work")
    if chat["stopped"]:
        done.append(f"stopped: {one_line(chat['stopped'], 60)}")
    if chat["imported"]:
        done.append("imported")
    details = f"  ({', '.join(done)})" if done else ""
    task = one_line(chat["task"], 70) or "(no prompt of its own)"
    return f"{_when(chat['updated'])} {title_of(chat['assistant']):<12} {task}{details}"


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
        lines.append(f"and {status['earlierSessionCount'] - len(listed)} more, which `harness-cli history` lists")
    return [*lines, "Resume one with `harness-cli status --resume SESSION`."] if lines else []


def _when(moment: float) -> str:
    return f"{age(time.time() - moment) if moment else '':<11}"
