import os
import sys

import click

from context_harness.base.workspace import find_workspace
from context_harness.cli.common import TextCommand, text_or_stdin, warn
from context_harness.config import config_despite_mistakes
from context_harness.config.rules import with_rules
from context_harness.guards.commands import judge_command

_MAX_BYTES = 4_000_000
_HEADINGS = {
    "deny": "Refused",
    "ask": "Refused unless the user agrees",
    "warn": "Warning only",
    "unchecked": "Not refused",
}


@click.command(cls=TextCommand)
@click.argument("text")
@click.option(
    "--shell",
    type=click.Choice(["bash", "powershell", "cmd", "any"], case_sensitive=False),
    default="bash",
    show_default=True,
    help="The language of TEXT. `any` judges it in all of them as on Windows.",
)
def guard(text: str, shell: str) -> None:
    """Explain the command guard's verdict on a command.

    Nothing is run. Exits 1 on a refusal. Quote TEXT in single quotes, or give `-` to read it from standard input.

    \b
    Example:
        harness-cli guard 'git reset --hard'
    """
    config, mistake = config_despite_mistakes(find_workspace())
    if mistake:
        warn([f"{mistake} The command guard stays on."])
    if config.guards.commands != "block":
        warn([f'guards.commands is "{config.guards.commands}", so its rules stop nothing in this project.'])

    if text == "-":
        text = text_or_stdin(text, "command", _MAX_BYTES)
    config.workspace.is_read_only = True
    verdict = judge_command(with_rules(config), text, os.getcwd(), shell=shell)
    if not verdict:
        click.echo("Not refused. No rule applies.")
        return
    if verdict.guard == "data" and config.guards.data == "warn":
        verdict = verdict._replace(action="warn")
    click.echo(f"{_HEADINGS[verdict.action]}. {verdict.reason}")
    if verdict.action in ("deny", "ask"):
        sys.exit(1)
