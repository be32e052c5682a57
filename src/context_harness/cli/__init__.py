"""The commands that people type. A command's module is loaded only when it is used."""

import errno
import importlib
import io
import os
import re
import sys
from difflib import get_close_matches

import click

from context_harness import __version__
from context_harness.base.errors import HarnessError

# As --help lists them. Each is the function of that name.
_GROUPS = {
    "Everyday commands": ("status", "handoff", "history", "note", "remember", "forget", "orchestrate", "run"),
    "Set-up commands": ("init", "doctor", "trust", "uninstall"),
    "Other commands": ("guard", "sculpt", "mcp", "hook"),
}
_COMMANDS = [name for names in _GROUPS.values() for name in names]
# Any other command has a module of its own name.
_SHARED_MODULES = {
    "work": ("status", "handoff"),
    "memory": ("note", "remember", "forget"),
    "setup": ("init", "doctor", "trust", "uninstall"),
    "hosts": ("mcp", "hook"),
}
# Words that other tools have taught people, and ours for them.
_OUR_WORDS = {
    "help": "--help",
    "version": "--version",
    **dict.fromkeys(("install", "setup"), "init"),
    **dict.fromkeys(("remove", "clean"), "uninstall"),
    **dict.fromkeys(("bundle", "context"), "orchestrate"),
    **dict.fromkeys(("search", "find", "list", "log", "sessions"), "history"),
    "show": "history --show ID",
    **dict.fromkeys(("switch", "continue", "resume"), "handoff"),
    **dict.fromkeys(("export", "share"), "handoff --export FILE"),
    "import": "handoff --import FILE",
    "check": "doctor",
    **dict.fromkeys(("rule", "rules", "memory"), "remember"),
    **dict.fromkeys(("delete", "redact"), "forget"),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            return _load(cmd_name)
        meanings = _OUR_WORDS | {name: name for name in _COMMANDS}
        nearest = get_close_matches(cmd_name.lower(), meanings, n=1)
        if nearest and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {meanings[nearest[0]]!r}?")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, names in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), _load(name).get_short_help_str(100)) for name in names])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # An error about a missing or an extra argument gets the examples from the command's help.
            is_misshapen = isinstance(error, click.MissingParameter) or "unexpected extra argument" in error.message
            if not error.ctx or not is_misshapen:
                raise
            if examples := re.findall(r"(?m)^ *(harness-cli .*)", error.ctx.command.help or ""):
                error.ctx.fail("\n    ".join([f"{error.format_message()}\nUse it like this:", *examples]))
            raise


def _load(name: str) -> click.Command:
    module = next((module for module, names in _SHARED_MODULES.items() if name in names), name)
    command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="harness-cli")
@click.pass_context
def cli(context: click.Context) -> None:
    """Hand the right lines, and the state of the work, from one coding assistant to the next.

    \b
    Start with:
        harness-cli init --user    # then type "continue" or /harness in any assistant
        harness-cli orchestrate "checkout fails on an empty cart"

    `harness-cli COMMAND --help` shows a command's options and examples.
    """
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        context.color = False
    try:
        os.getcwd()
    except FileNotFoundError:
        raise HarnessError("The current folder has been deleted. Go to your project's folder again.") from None


def run_cli(arguments: list[str]) -> int:
    """Run one command. Every failure ends as a message and exit 1, never as a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    try:
        cli.main(arguments, prog_name="harness-cli", windows_expand_args=False)
    except HarnessError as error:
        message = str(error)
    except OSError as error:
        message = _explained(error)
    except Exception as error:
        if os.environ.get("HARNESS_DEBUG"):
            raise
        message = f"harness-cli has a bug: {error!r}. Run it with HARNESS_DEBUG=1 for the details to report."
    click.echo(f"Error: {message}", err=True)
    return 1


def _explained(error: OSError) -> str:
    cause = error.strerror or str(error)
    if error.filename:
        cause += f" ({error.filename})"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{cause}. Free some space, then run this again."
    return f"{cause}. Correct that, then run this again."
