"""How `init` and `uninstall` show their changes."""

from typing import TYPE_CHECKING

import click

from context_harness.base.errors import HarnessError
from context_harness.cli.common import warn

if TYPE_CHECKING:
    from context_harness.install.plan import Plan

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff and make none.")
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show(plan: "Plan", dry_run: bool) -> None:
    for change in plan.changes:
        if dry_run:
            for line in change.diff():
                click.secho(line, fg=_COLOURS.get(line[:1]))
        else:
            click.echo(f"{change.action.capitalize()}d {change.path}")


def finish(plan: "Plan") -> None:
    warn(plan.notes)
    if plan.problems:
        raise HarnessError(
            "\n".join([*plan.problems, "Correct that, then run this again. Other files are not affected."])
        )
