"""What to say after a slip on the command line. Loaded only when there is one."""

from collections.abc import Collection
from difflib import get_close_matches

import click

# Words that other tools have taught people, and ours for them.
_OUR_WORDS = {
    "help": "--help",
    "version": "--version",
    **dict.fromkeys(("install", "setup"), "init"),
    **dict.fromkeys(("remove", "clean"), "uninstall"),
    **dict.fromkeys(("bundle", "context", "search"), "orchestrate"),
    **dict.fromkeys(("switch", "continue"), "handoff"),
    "check": "doctor",
}


def meant_command(word: str, commands: Collection[str]) -> str:
    return _OUR_WORDS.get(word.lower()) or next(iter(get_close_matches(word.lower(), commands, 1)), "")


def with_examples(error: click.UsageError) -> click.UsageError:
    """Add the examples from a command's help where the words given do not have its shape at all."""
    is_misshapen = isinstance(error, click.MissingParameter) or "unexpected extra argument" in error.message
    lines = (error.ctx.command.help or "").splitlines() if error.ctx and is_misshapen else []
    examples = [f"    {line.strip()}" for line in lines if line.strip().startswith("harness-cli ")]
    if not examples:
        return error
    return click.UsageError("\n".join([error.format_message(), "Use it like this:", *examples]), error.ctx)
