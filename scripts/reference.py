#!/usr/bin/env python3
"""Write docs/commands.md from the commands' own help. Run it with the Python of .venv."""

import click
from environment import CHECKOUT

from context_harness.cli import cli

PAGE = CHECKOUT / "docs" / "commands.md"
OPENING = "# Commands\n\n`scripts/reference.py` writes this page from `--help`, and a test checks that it is current.\n"


def reference():
    top = click.Context(cli, info_name="harness-cli", terminal_width=100, **cli.context_settings)
    sections = [OPENING, f"```\n{cli.get_help(top)}\n```\n"]
    for name in cli.list_commands(top):
        command = cli.get_command(top, name)
        context = click.Context(command, info_name=name, parent=top, **command.context_settings)
        sections.append(f"## {name}\n\n```\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_bytes(reference().encode())
