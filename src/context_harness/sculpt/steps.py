"""A conversation in the terms that reviews use, whichever assistant held it."""

import json
from typing import NamedTuple

from context_harness.assistants.prompts import is_follow_up
from context_harness.assistants.sculpt import EditableHistory, Exchange, Turn
from context_harness.assistants.tools import action_of, arguments_of, shell_command
from context_harness.assistants.tools.actions import events_of
from context_harness.assistants.values import as_string
from context_harness.base.text import one_line
from context_harness.config import Config
from context_harness.events import Command, Edit, Read, Visit
from context_harness.record.checks import CodeRun, find_run
from context_harness.redact import is_secret_file, redact

RESUME_PROMPT = "continue"
CHARS_PER_TOKEN = 4


class ToolStep(NamedTuple):
    """One answered tool call."""

    id: str
    turn: int  # from 1
    tool: str
    kind: str  # "read", "search", "shell", "edit", "todo", "agent" or "other"
    subject: str  # the command line, the path, or else the arguments
    arguments: str
    result: str  # as the model got it
    output: str  # without the host's wrapping
    failed: bool
    reads: list[Read]
    edits: list[Edit]
    run: CodeRun | None  # the test, script or build that it ran
    is_secret: bool


class ModelContext(NamedTuple):
    turns: list[Turn]
    steps: list[ToolStep]
    waiting: list[str]  # user messages after the last turn

    def steps_of(self, turn: int) -> list[ToolStep]:
        return [step for step in self.steps if step.turn == turn]

    def sizes(self) -> list[int]:
        """Return the characters in each turn, with the messages before it."""
        sizes = [sum(map(len, [*turn.prompts, turn.text, turn.thinking])) for turn in self.turns]
        for step in self.steps:
            sizes[step.turn - 1] += len(step.arguments) + len(step.result)
        return sizes

    def last_spoken(self) -> int:
        """Return how many turns came before the user's latest words. No rollback may keep fewer."""
        before_each = enumerate([*(turn.prompts for turn in self.turns), self.waiting])
        return max((number for number, prompts in before_each if any(map(is_users, prompts))), default=0)

    def task(self) -> str:
        return next((prompt for turn in self.turns for prompt in turn.prompts if is_users(prompt)), "")


def is_users(prompt: str) -> bool:
    return prompt.strip() != RESUME_PROMPT and not is_follow_up(prompt)


def brief(step: ToolStep) -> str:
    """Name a call in a few words."""
    subject = one_line(redact(step.subject[:4000]), 100)  # Half a secret would not be recognised later.
    return f"`{subject}`" if step.kind == "shell" else f"{step.tool} {subject}"


class ContextReader:
    """Works out each step once, since a run reads its conversation again after every turn."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.known: dict[tuple[int, str], ToolStep] = {}

    def read(self, history: EditableHistory) -> ModelContext:
        steps = []
        for number, turn in enumerate(history.turns, 1):
            for exchange in turn.exchanges:
                if exchange.result is not None:
                    if (key := (number, exchange.call.id)) not in self.known:
                        self.known[key] = self._step(number, exchange)
                    steps.append(self.known[key]._replace(result=exchange.result))
        return ModelContext(history.turns, steps, history.waiting)

    def _step(self, turn: int, exchange: Exchange) -> ToolStep:
        call, calls = exchange.call, [exchange.call]
        if exchange.inner and not action_of(call):  # It is a script that ran these.
            calls = exchange.inner
        events = [event for each in calls for event in events_of(each, self.config.workspace)]
        commands = [event for event in events if isinstance(event, Command)]
        runs = [find_run(c.text, c.output, c.exit_code, self.config.guards.checks) for c in commands]
        run = next(filter(None, reversed(runs)), None)
        kind = str(action_of(calls[0]) or "other")
        output = "\n".join(each.output for each in calls) or exchange.result or ""
        if commands:
            kind, output = "shell", "\n".join(command.output for command in commands)
        elif kind in ("append", "delete", "patch"):
            kind = "edit"
        arguments = call.input
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        paths = [event.path for event in events if isinstance(event, Visit)]
        paths.append(as_string(arguments_of(call).get("path")))
        subject = "; ".join(filter(None, map(shell_command, calls)))
        if not subject and kind != "search":
            subject = paths[0]
        # The event of a command that showed a secret file has no output.
        printed = [each for each in calls if each.output and shell_command(each)]
        hid_output = len([command for command in commands if command.output]) < len(printed)
        return ToolStep(
            id=call.id,
            turn=turn,
            tool=call.name,
            kind=kind,
            subject=subject or arguments,
            arguments=arguments,
            result="",
            output=output,
            failed=any(each.failed or each.exit_code for each in calls) or bool(run and run.result == "failed"),
            reads=[event for event in events if isinstance(event, Read) and not event.search],
            edits=[event for event in events if isinstance(event, Edit)],
            run=run,
            is_secret=hid_output or any(is_secret_file(path) for path in paths if path),
        )
