"""What becomes of a finished command: a short text to print, a saved log and an event in the journal."""

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from context_harness.assistants.tools import ToolCall, events_of
from context_harness.base.errors import HarnessError
from context_harness.base.text import count, decode, shorten, size, without_colours
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.bundle.cuts import failure_excerpt
from context_harness.collect.logs import find_failures
from context_harness.config import load_config
from context_harness.events import Event
from context_harness.redact import redact
from context_harness.run.logs import Ending, save_log
from context_harness.run.process import Finished
from context_harness.session.store import open_session
from context_harness.session.view import write_view

_WHOLE_BYTES = 3_000
_FAILURES = 5
_FAILURE_BYTES = 5_000
_LAST_LINES = 10
_LINE_BYTES = 250


class Report(NamedTuple):
    text: str  # the output, or its failures and last lines
    summary: str
    warnings: list[str]


def report(command: Sequence[str], finished: Finished) -> Report:
    """Shorten and record a run. What cannot be recorded is a warning."""
    line, output = redact(shlex.join(command)), redact(without_colours(decode(finished.output))).rstrip("\n")
    text = output if size(output) <= _WHOLE_BYTES else _shortened(output, finished.exit_code != 0)
    summary = f"{'Stopped, with exit' if finished.stopped else 'Exit'} code {finished.exit_code}."
    ending: Ending = "stopped.txt" if finished.stopped else "failed.log" if finished.exit_code else "passed.txt"
    try:
        workspace = find_workspace()
        folder = workspace.relative(os.getcwd()) or "."
        if output and _shows_a_secret_file(line, output, workspace):
            return Report(output, f"{summary} It shows a secret file, so nothing was saved.", [])
        log = save_log(workspace, line, folder, f"$ {line}\n{output}\n[exit code {finished.exit_code}]\n", ending)
    except (OSError, HarnessError) as error:
        return Report(output, summary, [f"The log could not be saved, so all of it is above. {error}"])
    summary += f" Full log ({count(len(output.splitlines()), 'line')}): {os.path.relpath(log)}"
    exit_code = None if finished.stopped else finished.exit_code
    try:
        _record(
            Event("command", text=line, output=text, exit_code=exit_code, data={} if folder == "." else {"cwd": folder})
        )
    except (OSError, HarnessError) as error:
        return Report(text, summary, [f"The result was not added to the session. {error}"])
    return Report(text, summary, [])


def _shows_a_secret_file(line: str, output: str, workspace: Workspace) -> bool:
    """Apply the rule for an assistant's commands, whose events then have no output."""
    events = events_of(ToolCall("Bash", {"command": line}, output[:100], cwd=os.getcwd()), workspace)
    return any(event.kind == "command" and not event.output for event in events)


def _record(event: Event) -> None:
    config = load_config()
    journal = open_session(config)
    journal.append(event)
    write_view(config, journal)


def _shortened(output: str, failed: bool) -> str:
    """Return the first few failures, where a cascade has its cause, and the last lines, where the verdict is."""
    failures = sorted(find_failures(output, "output") if failed else [], key=lambda failure: failure.line)
    shown = failures[:_FAILURES]
    parts = [failure_excerpt(failure, _FAILURE_BYTES // len(shown)) for failure in shown]
    if more := len(failures) - len(shown):
        parts.append(f"[{count(more, 'more failure')} in the log]")
    last = output.rsplit("\n", _LAST_LINES)[-_LAST_LINES:]
    return "\n\n".join([*parts, "\n".join(["[… the last lines:]", *(shorten(line, _LINE_BYTES) for line in last)])])
