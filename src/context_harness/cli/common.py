"""Options and output that several commands share."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.base.text import MAX_PROMPT_BYTES, decode

if TYPE_CHECKING:
    from context_harness.record import Record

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
            message = error.format_message().rstrip(".")
            raise click.UsageError(
                f"{message}. If it is part of TEXT, put all of that in single quotes.", ctx
            ) from None


def _as_text(word: str) -> str:
    """No option's name has a space, so "- first point" is text. A leading space tells click so."""
    if word.startswith("-") and " " in word.partition("=")[0]:
        return f" {word}"
    return word


def read_stdin(limit: int, what: str) -> bytes:
    if sys.stdin.isatty():
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        click.echo(f"Type the {what}, then {end} on an empty line.", err=True)
    return sys.stdin.buffer.read(limit)


def text_or_stdin(value: str, what: str) -> str:
    """Return an argument, or standard input for `-`. Refuse more than 1 MB without reading the rest."""
    if value == "-":
        data = read_stdin(MAX_PROMPT_BYTES + 1, what)
    else:
        data = value.encode("utf-8", "replace")
    if len(data) > MAX_PROMPT_BYTES:
        raise HarnessError(f"The {what} is larger than 1 MB. Shorten it; a log can go to `orchestrate --log FILE`.")
    return decode(data)


def open_record() -> "Record":
    from context_harness.config import load_config
    from context_harness.record import Record

    return Record(load_config())


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"{click.style('Warning:', fg='yellow')} {warning}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
