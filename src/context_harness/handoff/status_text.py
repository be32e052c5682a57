"""`status` for people."""

import time
from collections.abc import Iterator
from typing import Any

from context_harness.base.text import age, count, one_line
from context_harness.session.conversations import title_of
from context_harness.session.summary import FATES

_ACTIONS = {"deny": "refused", "ask": "asked the user", "warn": "warned", "unchecked": "could not check"}


def status_text(status: dict[str, Any]) -> str:
    branch = f" on {status['branch']}" if status["branch"] else ""
    if status["sessionId"]:
        head, sections = f"Session {status['sessionId']}{branch}", list(_work(status))
        head += f"\nTask: {one_line(status['task'], 200)}" if status["task"] else ""
    else:
        head, sections = (
            f'No session{branch}. Start one with /harness, or `harness-cli orchestrate --prompt "..."`.',
            [],
        )
    sections += [("Set-up", _set_up(status["setUp"])), ("Earlier sessions", _earlier(status))]
    return "\n\n".join([head, *("\n  ".join([title, *lines]) for title, lines in sections if lines)])


def _work(status: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    yield "Timeline", [_stint(stint) for stint in status["timeline"][-15:]]
    yield "Edits", [f"{one_line(edit['path'], 200)}  {FATES[edit['state']]}".rstrip() for edit in status["edits"]]
    checked = status["lastCheck"] and status["lastCheck"]["command"]
    failing = [f for f in status["failing"][:3] if f["command"] != checked]
    summary = [status["checkSummary"]] if status["checkSummary"] else []
    yield "Checks", summary + [f"Failed: {one_line(f['command'], 80)}  {one_line(f['error'], 120)}" for f in failing]
    yield "Notes", [f"{_when(note['time'])} {one_line(note['text'], 160)}" for note in status["notes"][-5:]]
    yield "Guards", [_verdict(verdict) for verdict in status["verdicts"][-5:]]
    yield (
        "Sculpting",
        [f"{_when(d['time'])} {d.get('action')}: {one_line(d['reason'], 160)}" for d in status["decisions"][-5:]],
    )


def _stint(stint: dict[str, Any]) -> str:
    done = [count(stint[key], key[:-1]) for key in ("edits", "commands") if stint[key]]
    done += [] if stint["followed"] or not stint["assistant"] else ["separate work"]
    details = f"  ({', '.join(done)})" if done else ""
    task = one_line(stint["task"], 70) or "(no prompt of its own)"
    return f"{_when(stint['started'])} {title_of(stint['assistant']):<12} {task}{details}"


def _verdict(verdict: dict[str, Any]) -> str:
    action = _ACTIONS.get(str(verdict.get("action")), "warned")
    command = f" `{one_line(str(verdict['command']), 60)}`" if verdict.get("command") else ""
    return f"{_when(verdict['time'])} {action}{command}: {one_line(verdict['reason'], 160)}"


def _set_up(set_up: dict[str, Any]) -> list[str]:
    fired = ", ".join(f"{title_of(name)} {age(time.time() - when)}" for name, when in set_up["hooksLastFired"].items())
    config = ".context-harness/config.json" if set_up["config"] else "the defaults"
    return [
        f"Config: {config}, orchestrator {set_up['orchestrator']}",
        f"Bundle: {'.context-harness/active-bundle.md' if set_up['bundle'] else 'none yet'}",
        f"Hooks last fired: {fired or 'never. `harness-cli init` installs them, and `harness-cli doctor` tests them'}",
    ]


def _earlier(status: dict[str, Any]) -> list[str]:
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
