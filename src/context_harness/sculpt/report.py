"""What a review leaves behind: its decisions in the journal, progress lines and the closing report."""

import math
import os
import shlex
import subprocess
from typing import Any

from context_harness.assistants import FOLLOW_UP
from context_harness.assistants.sculpt import EditableHistory, load_headless
from context_harness.assistants.transcripts import open_transcript
from context_harness.assistants.values import Json
from context_harness.base.text import count
from context_harness.config import Config
from context_harness.events import Event, SculptDecision
from context_harness.models import foreign_line
from context_harness.record import Record
from context_harness.record.transcripts import import_transcript
from context_harness.redact import redact
from context_harness.sculpt import ACTIONS, Decision, Ending
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.steps import ModelContext
from context_harness.work.view import write_session_view

_BARS = "▁▂▃▄▅▆▇█"
_CHART_ROWS = 4
_CHART_COLUMNS = 60


def apply(decision: Decision, history: EditableHistory) -> None:
    """Make in a conversation the changes that were decided."""
    if decision.keep is not None:
        history.keep(decision.keep)
    history.replace_results(dict(decision.hide))
    if decision.note:
        history.add_message(f"{FOLLOW_UP} {decision.note}")


def _resume_command(assistant: str, conversation: str, path: str, folder: str) -> str:
    """Return the command that opens a conversation for its user."""
    host = load_headless(assistant)
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = join([host.program, host.resume, conversation])
    store = os.path.join(os.path.dirname(path), "..", "..")
    if host.open_by_path and os.path.realpath(store) != os.path.realpath(host.folder()):
        command = join([host.program, host.open_by_path, path])
    if folder and not os.path.samefile(folder, "."):
        return f"{join(['cd', folder])} && {command}"
    return command


class DecisionLog:
    def __init__(self, config: Config, assistant: str, ledger: Ledger) -> None:
        self.config, self.assistant, self.ledger = config, assistant, ledger
        self.record = Record(config)
        self.decisions: list[Json] = []

    def decide(self, conversation: str, turn: int, decision: Decision, **facts: Any) -> None:
        reason = redact(decision.reason)
        data: Json = {"turn": turn, "action": decision.action, "by": decision.by, "tokens": decision.tokens}
        data |= {"cost": round(decision.cost, 6), **facts}
        self.add(SculptDecision(text=reason, **data), conversation)
        if copy := facts.get("copy"):
            self.record.bind(self.record.open_for(self.assistant, conversation), self.assistant, copy)
        self.decisions.append({"reason": reason, **data})

    def add(self, event: Event, conversation: str) -> None:
        journal = self.record.open_for(self.assistant, conversation)
        journal.add(event.replace(assistant=self.assistant, conversation=conversation))
        write_session_view(self.record, journal)

    def import_conversation(self, path: str) -> None:
        """Add a conversation to the record, so that a handoff still has what is about to be hidden."""
        if path:
            transcript = open_transcript(path, self.config.workspace)
            write_session_view(self.record, import_transcript(self.record, transcript, transcript.branch), True)

    def report(self, outcome: Ending, context: list[int], conversation: str, path: str, folder: str = "") -> Json:
        """Return what `--json` prints. `context` is the tokens of each turn."""
        return {
            "outcome": outcome,
            "reason": self.decisions[-1]["reason"],
            "assistant": self.assistant,
            "turns": len(context),
            "actions": {action: sum(each["action"] == action for each in self.decisions) for action in ACTIONS},
            "decisions": self.decisions,
            "context": context,
            "context_after": None,  # Only a saved conversation has one.
            "tokens": {"inner": self.ledger.inner_tokens, "outer": self.ledger.outer_tokens},
            "cost": {"inner": self.ledger.inner_cost, "outer": self.ledger.outer_cost},
            "limits": "",
            "reply": "",
            "transcript": path,
            "resume": path and _resume_command(self.assistant, conversation, path, folder),
        }


def report_text(report: Json) -> str:
    actions = ", ".join(f"{number} {action}" for action, number in report["actions"].items())
    notable = [each for each in report["decisions"] if each["action"] != "pass_through" or each["by"] != "rules"]
    sections = [
        [report["reply"]],
        [f"Outcome: {report['outcome']} after {count(report['turns'], 'turn')}. {report['reason']}"],
        [f"Decisions: {actions}", *map(_decision_line, notable)],
        _charts(report["context"], report["context_after"]),
    ]
    inner, outer = (_spent(report["tokens"][who], report["cost"][who]) for who in ("inner", "outer"))
    if report["limits"]:
        sections.append([f"Spent: assistant {inner}; outer agent {outer}", f"Limits: {report['limits']}"])
    else:
        sections.append([f"Spent: outer agent {outer}"])
    if report["resume"]:
        sections.append([f"Transcript: {report['transcript']}", f"Resume with: {report['resume']}"])
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _charts(before: list[int], after: list[int] | None) -> list[str]:
    if not (top := max(before, default=0)):
        return []
    if after is None:
        return ["Context by turn, in tokens", *_chart(before, top)]
    after = after or [0]
    change = f"Now about {after[-1]:,} tokens, from {top:,}"
    return ["Context by turn, in estimated tokens", *_chart(before, top), change, *_chart(after, top)]


def _chart(values: list[int], top: int) -> list[str]:
    """Return a column for each turn or, in a long run, for the largest of a few."""
    group = math.ceil(len(values) / _CHART_COLUMNS)
    columns = [max(values[start : start + group]) for start in range(0, len(values), group)]
    heights = [round(value / top * _CHART_ROWS * len(_BARS)) or 1 for value in columns]
    lines = []
    for row in reversed(range(_CHART_ROWS)):
        bars = "".join(f" {_BARS}"[max(min(height - row * len(_BARS), len(_BARS)), 0)] for height in heights)
        lines.append(f"{top * (row + 1) // _CHART_ROWS:>9,} |{bars}".rstrip())
    return [*lines, f"{'':>10} turns 1 to {len(values)}"]


def progress_line(number: int, context: ModelContext, position: int) -> str:
    """Describe the run's Nth turn, which after a rollback has an earlier position in the conversation."""
    calls = [f"{step.brief()} (failed)" if step.failed else step.brief() for step in context.steps_of(position)]
    tokens = context.turns[position - 1].usage.input
    return f"Turn {number}, {tokens:,} tokens: {foreign_line(', '.join(calls), 200) or 'a reply'}"


def _decision_line(decision: Json) -> str:
    line = f"  turn {decision['turn']}, {decision['action']} ({decision['by']}): {decision['reason']}"
    if decision["tokens"]:
        line += f" [{_spent(decision['tokens'], decision['cost'])}]"
    return line


def _spent(tokens: int, cost: float | None) -> str:
    if cost:
        return f"{count(tokens, 'token')}, ${cost:.4f}"
    return count(tokens, "token")
