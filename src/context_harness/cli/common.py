"""Options and output that several commands share."""

import json
import sys
from collections.abc import Iterable

import click

from context_harness.assistants import ASSISTANTS
from context_harness.errors import HarnessError
from context_harness.text import MAX_PROMPT_BYTES, decode, size

ASSISTANT = click.Choice(list(ASSISTANTS), case_sensitive=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def text_or_stdin(value: str, what: str) -> str:
    """Return an argument, or standard input for `-`. Refuse more than 1 MB without reading the rest."""
    data = sys.stdin.buffer.read(MAX_PROMPT_BYTES + 1) if value == "-" else b""
    if max(len(data), size(value)) > MAX_PROMPT_BYTES:
        raise HarnessError(f"The {what} is larger than 1 MB. Shorten it; a log can go to `orchestrate --log FILE`.")
    return decode(data) if value == "-" else value.encode("utf-8", "replace").decode()


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"{click.style('Warning:', fg='yellow')} {warning}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
