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
from context_harness.record.checks import find_run
from context_harness.redact import is_secret_file, redact

RESUME_PROMPT = "continue"
CHARS_PER_TOKEN = 4


class ToolStep:
    """One answered tool call."""

    def __init__(self, turn: int, exchange: Exchange, config: Config) -> None:
        call, calls = exchange.call, [exchange.call]
        if exchange.inner and not action_of(call):  # It is a script that ran these.
            calls = exchange.inner
        events = [event for each in calls for event in events_of(each, config.workspace)]
        commands = [event for event in events if isinstance(event, Command)]
        paths = [event.path for event in events if isinstance(event, Visit)]
        paths.append(as_string(arguments_of(call).get("path")))

        self.id, self.tool = call.id, call.name
        self.turn = turn  # from 1
        self.reads = [event for event in events if isinstance(event, Read) and not event.search]
        self.edits = [event for event in events if isinstance(event, Edit)]
        self.result = exchange.result or ""  # as the model gets it
        self.output = "\n".join(each.output for each in calls) or self.result  # without the assistant's wrapping
        self.kind = str(action_of(calls[0]) or "other")  # such as "read", "search", "shell", "edit" or "agent"
        if commands:
            self.kind, self.output = "shell", "\n".join(command.output for command in commands)
        elif self.kind in ("append", "delete", "patch"):
            self.kind = "edit"

        self.arguments: str = call.input
        if not isinstance(call.input, str):
            self.arguments = json.dumps(call.input, ensure_ascii=False)
        subject = "; ".join(filter(None, map(shell_command, calls)))
        if not subject and self.kind != "search":
            subject = paths[0]
        self.subject = subject or self.arguments  # the command line, the path, or else the arguments

        runs = [find_run(c.text, c.output, c.exit_code, config.guards.checks) for c in commands]
        self.run = next(filter(None, reversed(runs)), None)  # the test, script or build that it ran
        run_failed = self.run is not None and self.run.result == "failed"
        self.failed = run_failed or any(each.failed or each.exit_code for each in calls)

        # The event of a command that showed a secret file has no output.
        printed = [each for each in calls if each.output and shell_command(each)]
        hid_output = len([command for command in commands if command.output]) < len(printed)
        self.is_secret = hid_output or any(is_secret_file(path) for path in paths if path)

    def brief(self) -> str:
        """Name the call in a few words."""
        subject = one_line(redact(self.subject[:4000]), 100)  # Half a secret would not be recognised later.
        if self.kind == "shell":
            return f"`{subject}`"
        return f"{self.tool} {subject}"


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
                        self.known[key] = ToolStep(number, exchange, self.config)
                    self.known[key].result = exchange.result  # It may have been hidden since.
                    steps.append(self.known[key])
        return ModelContext(history.turns, steps, history.waiting)
