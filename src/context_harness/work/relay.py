"""A sandbox, such as Codex's, cannot write under `.git`. So a command prints what it could not save, and the hook that
sees its output, outside the sandbox, saves it.
"""

import errno
import json

from context_harness.base.errors import HarnessError
from context_harness.base.git import SharedStatus
from context_harness.base.text import json_object
from context_harness.record import Record, cause_of
from context_harness.shell import runners
from context_harness.shell.steps import steps_of

_MARK = "[for the hook] "
_NO_RIGHTS = (errno.EROFS, errno.EACCES, errno.EPERM)


def require_a_hook(record: Record, what: str) -> None:
    """Raise unless the record refused for want of rights, in a turn of a conversation whose hooks we have."""
    from context_harness.work.choice import Recent

    failure = record.failure
    is_sandbox = isinstance(failure, OSError) and failure.errno in _NO_RIGHTS
    if failure and not (is_sandbox and Recent(record, SharedStatus(record.workspace)).running_this_command()):
        raise HarnessError(f"{what} was not saved: {cause_of(failure)}. Correct that, then run this again.")


def change_rules(record: Record, subcommand: str, **fields: object) -> str:
    """Keep or drop a rule for whoever runs this command, and return what to print."""
    from context_harness.work.choice import Recent
    from context_harness.work.rules import apply_change, is_models_call

    by_model = is_models_call(record.workspace)
    try:
        return apply_change(record, {"command": subcommand} | fields, by_model)
    except OSError as error:
        is_sandbox = by_model and error.errno in _NO_RIGHTS
        if not is_sandbox or not Recent(record, SharedStatus(record.workspace)).running_this_command():
            raise
    return f"{relay_line(subcommand, **fields)}\nAccepted. The hook after this command saves it."


def relay_line(subcommand: str, **fields: object) -> str:
    return _MARK + json.dumps({"command": subcommand} | fields, ensure_ascii=False)


def our_subcommands(command: str) -> set[str]:
    """Return the subcommands of ours that a command line runs."""
    if "harness" not in command:
        return set()
    found = set()
    for words in filter(None, (runners.unwrap(step.typed) for step in steps_of(command))):
        if words[0].rpartition("/")[2] in ("harness-cli", "harness-cli.py", "context_harness"):
            found.update(words[1:2])
    return found


def relayed(command: str, output: str) -> list[dict[str, object]]:
    """Return what our commands printed for the hook. Such a line in any other output is only text."""
    ran = our_subcommands(command) if _MARK in output else set()
    lines = (json_object(line.partition(_MARK)[2]) for line in output.split("\n") if ran and line.startswith(_MARK))
    return [line for line in lines if line and isinstance(line.get("command"), str) and line["command"] in ran]
