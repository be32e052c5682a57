"""What a review leaves behind: its decisions in the journal, progress lines and the closing report."""

import math
import os
import shlex
import subprocess
from typing import Any, NamedTuple

from context_harness.assistants import FOLLOW_UP
from context_harness.assistants.sculpt import EditableHistory, load_headless
from context_harness.assistants.transcripts import open_transcript
from context_harness.base.text import count
from context_harness.config import Config
from context_harness.events import Event, SculptDecision
from context_harness.models import foreign_line
from context_harness.record import Record
from context_harness.record.transcripts import import_transcript
from context_harness.redact import redact
from context_harness.sculpt import ACTIONS, Decision, Ending
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.steps import ModelContext, brief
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


def resume_command(assistant: str, conversation: str, path: str, folder: str = "") -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = join(load_headless(assistant).resume_words(conversation, path))
    if folder and not os.path.samefile(folder, "."):
        return f"{join(['cd', folder])} && {command}"
    return command


class DecisionLog:
    def __init__(self, config: Config, assistant: str) -> None:
        self.config, self.assistant = config, assistant
        self.record = Record(config)
        self.decisions: list[dict[str, Any]] = []

    def decide(self, conversation: str, turn: int, decision: Decision, **facts: Any) -> None:
        reason = redact(decision.reason)
        data: dict[str, Any] = {"turn": turn, "action": decision.action, "by": decision.by, "tokens": decision.tokens}
        data |= {"cost": round(decision.cost, 6), **facts}
        self.add(SculptDecision(text=reason, **data), conversation)
        if copy := facts.get("copy"):
            self.record.bind(self.record.open_for(self.assistant, conversation), self.assistant, copy)
        self.decisions.append({"reason": reason, **data})

    def add(self, event: Event, conversation: str) -> None:
        journal = self.record.open_for(self.assistant, conversation)
        journal.add(event.replace(assistant=self.assistant, conversation=conversation))
        write_session_view(self.record, journal)

    def take_in(self, path: str) -> None:
        """Journal a conversation, so that a handoff has what is about to be hidden, and works whatever happens next."""
        if path:
            transcript = open_transcript(path, self.config.workspace)
            write_session_view(self.record, import_transcript(self.record, transcript, transcript.branch), True)


class SculptReport(NamedTuple):
    assistant: str
    outcome: Ending
    reason: str
    decisions: list[dict[str, Any]]
    context: list[int]  # tokens, by turn
    ledger: Ledger
    transcript: str
    resume: str
    limits: str = ""
    reply: str = ""
    context_after: list[int] | None = None  # of a saved conversation, once rewritten

    def as_json(self) -> dict[str, Any]:
        ledger = self.ledger
        return {
            "outcome": self.outcome,
            "reason": self.reason,
            "assistant": self.assistant,
            "turns": len(self.context),
            "actions": {action: sum(d["action"] == action for d in self.decisions) for action in ACTIONS},
            "decisions": self.decisions,
            "context": self.context,
            "context_after": self.context_after,
            "tokens": {"inner": ledger.inner_tokens, "outer": ledger.outer_tokens},
            "cost": {"inner": ledger.inner_cost, "outer": ledger.outer_cost},
            "limits": self.limits,
            "reply": self.reply,
            "transcript": self.transcript,
            "resume": self.resume,
        }

    def as_text(self) -> str:
        actions = ", ".join(f"{number} {action}" for action, number in self.as_json()["actions"].items())
        decisions = [_decision_line(d) for d in self.decisions if d["action"] != "pass_through" or d["by"] != "rules"]
        sections = [
            [self.reply],
            [f"Outcome: {self.outcome} after {count(len(self.context), 'turn')}. {self.reason}"],
            [f"Decisions: {actions}", *decisions],
            self._charts(),
            self._spending(),
        ]
        if self.resume:
            sections.append([f"Transcript: {self.transcript}", f"Resume with: {self.resume}"])
        return "\n\n".join(filter(None, map("\n".join, sections)))

    def _charts(self) -> list[str]:
        if not (top := max(self.context, default=0)):
            return []
        if self.context_after is None:
            return ["Context by turn, in tokens", *chart(self.context, top)]
        after = self.context_after or [0]
        before = ["Context by turn, in estimated tokens", *chart(self.context, top)]
        return [*before, f"Now about {after[-1]:,} tokens, from {top:,}", *chart(after, top)]

    def _spending(self) -> list[str]:
        ledger = self.ledger
        outer = f"outer agent {_spent(ledger.outer_tokens, ledger.outer_cost)}"
        if self.context_after is not None:
            return [f"Spent: {outer}"]
        return [f"Spent: assistant {_spent(ledger.inner_tokens, ledger.inner_cost)}; {outer}", f"Limits: {self.limits}"]


def chart(values: list[int], top: int) -> list[str]:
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
    steps = [step for step in context.steps if step.turn == position]
    calls = [f"{brief(step)} (failed)" if step.failed else brief(step) for step in steps]
    tokens = context.turns[position - 1].usage.input
    return f"Turn {number}, {tokens:,} tokens: {foreign_line(', '.join(calls), 200) or 'a reply'}"


def _decision_line(decision: dict[str, Any]) -> str:
    line = f"  turn {decision['turn']}, {decision['action']} ({decision['by']}): {decision['reason']}"
    if decision["tokens"]:
        line += f" [{_spent(decision['tokens'], decision['cost'])}]"
    return line


def _spent(tokens: int, cost: float | None) -> str:
    if cost:
        return f"{count(tokens, 'token')}, ${cost:.4f}"
    return count(tokens, "token")
