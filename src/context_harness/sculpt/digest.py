"""A conversation as the outer model is shown it. Secrets go before any cut, which could split one."""

from collections.abc import Callable

from context_harness.base.text import shorten, shorten_middle
from context_harness.redact import redact
from context_harness.sculpt.steps import Context, Step, is_users

DIGEST_CHARS = 4_000
_TASK_CHARS = 600
_DETAILED_TURNS = 4


def digest(context: Context) -> str:
    """Return the task and one numbered line a turn, as many as fit: the latest in detail, the oldest left out."""
    task = "Task: " + _line(context.task(), _TASK_CHARS)
    room = DIGEST_CHARS - len(task)
    lines: list[str] = []
    for number in range(len(context.turns), 0, -1):
        line = shorten(_turn_line(context, number, len(lines) < _DETAILED_TURNS), DIGEST_CHARS // 6)
        if (room := room - len(line) - 1) < 0:
            lines.append(f"(Turns 1 to {number} are left out.)")
            break
        lines.append(line)
    return "\n".join([task, *reversed(lines)])


def full_text(context: Context) -> str:
    """Return every message, call and result."""
    lines = []
    for number, turn in enumerate(context.turns, 1):
        lines += [f"User: {prompt}" for prompt in turn.prompts]
        lines.append(f"{number}. {turn.text}")
        for step in context.steps:
            if step.turn == number:
                lines += ["(a secret file)"] if step.is_secret else [f"{step.tool} {step.arguments}", step.result]
    return "\n".join(lines)


def _turn_line(context: Context, number: int, detailed: bool) -> str:
    turn = context.turns[number - 1]
    parts = [f"User: {_line(prompt, 200)}" for prompt in turn.prompts if number > 1 and is_users(prompt)]
    parts += [f'"{_line(turn.text, 200)}"'] if turn.text and detailed else []
    parts += [_step_line(step, detailed) for step in context.steps if step.turn == number]
    return f"{number}. {' | '.join(parts)}"


def _step_line(step: Step, detailed: bool) -> str:
    if step.is_secret:
        return f"{step.kind} (a secret file)"
    line = f"{step.kind} {_line(step.subject, 140 if detailed else 60)}"
    line += f" [{'FAILED, ' if step.failed else ''}{len(step.result):,} chars]"
    if detailed and step.edits and step.edits[0].new:
        return f"{line} {_line(step.edits[0].old, 80)} => {_line(step.edits[0].new, 120)}"
    return f"{line} {_line(step.output, 260, shorten_middle)}" if detailed and step.kind == "shell" else line


def _line(text: str, limit: int, cut: Callable[[str, int], str] = shorten) -> str:
    return cut(" ".join(redact(text).split()), limit).replace("\n", " ")
