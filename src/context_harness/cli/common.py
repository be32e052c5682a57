"""Options and output that several commands share."""

import json
import sys
from collections.abc import Iterable

import click

from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.base.text import MAX_PROMPT_BYTES, decode

ASSISTANT = click.Choice(list(ASSISTANTS), case_sensitive=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class TextCommand(click.Command):
    """A command whose argument is free text, which may look like options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, [_as_text(word) for word in args])
        except click.BadParameter:
            raise
        except click.UsageError as error:
            ctx.fail(f"{error.format_message().rstrip('.')}. If it is part of TEXT, put all of that in single quotes.")


def _as_text(word: str) -> str:
    """No option's name has a space, so "- first point" is text. A leading space tells click so."""
    if word.startswith("-") and " " in word.partition("=")[0]:
        return f" {word}"
    return word


def text_or_stdin(value: str, what: str, limit: int = MAX_PROMPT_BYTES, way_out: str = "Shorten it.") -> str:
    """Return an argument, or standard input for `-`. Refuse more than the limit without reading the rest."""
    data = value.encode("utf-8", "replace")
    if value == "-":
        if sys.stdin.isatty():
            end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
            click.echo(f"Type the {what}, then {end} on an empty line.", err=True)
        data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise HarnessError(f"The {what} is larger than {limit // 1_000_000} MB. {way_out}")
    return decode(data)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"{click.style('Warning:', fg='yellow')} {warning}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
