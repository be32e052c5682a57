#!/usr/bin/env python3
"""Write docs/commands.md from the commands' own help. Run it with the Python of .venv."""

import click
from environment import CHECKOUT

from context_harness.cli import cli

PAGE = CHECKOUT / "docs" / "commands.md"
OPENING = """# Commands

`harness-cli COMMAND --help` says more, with examples, and `harness-cli --version` prints the version.
`scripts/reference.py` writes this page.
"""


def reference():
    top = click.Context(cli, info_name="harness-cli", **cli.context_settings)
    sections = [OPENING]
    for name in cli.list_commands(top):
        command = cli.get_command(top, name)
        context = click.Context(command, info_name=name, parent=top, **command.context_settings)
        sections.append(f"## {name}\n\n{command.get_short_help_str(limit=120)}\n\n```\n{usage(context)}```\n")
    return "\n".join(sections)


def usage(context):
    """Return a command's usage line and its options, but for --help."""
    formatter = click.HelpFormatter(width=120)
    formatter.write_usage(context.command_path, " ".join(context.command.collect_usage_pieces(context)), prefix="")
    options = [param.get_help_record(context) for param in context.command.params if isinstance(param, click.Option)]
    if shown := [option for option in options if option]:
        with formatter.indentation():
            formatter.write_dl(shown)
    return formatter.getvalue()


if __name__ == "__main__":
    PAGE.write_bytes(reference().encode())
