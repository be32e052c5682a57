from typing import TYPE_CHECKING, TextIO

import click

from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.cli.common import ASSISTANT, warn

if TYPE_CHECKING:
    from context_harness.install.init import Installed
    from context_harness.install.plan import InstallPlan

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff and make none.")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _listed(titles: list[str]) -> str:
    return f"{', '.join(titles[:-1])} and {titles[-1]}"


_ALWAYS = _listed([assistant.title for assistant in ASSISTANTS.values() if assistant.always_set_up])
_IF_FOUND = _listed([assistant.title for assistant in ASSISTANTS.values() if not assistant.always_set_up])
_HELP = f"""Add /harness and its hooks to your assistants.

With --user it sets up the assistants that you have for all your projects, and changes none. Without, it writes files
that a team can commit: for {_ALWAYS}, and for {_IF_FOUND} if it finds them.
Your own settings keep every byte. Run it again after an upgrade, or after switching a guard on or off.

\b
Examples:
    harness-cli init --user
    harness-cli init
    harness-cli init --assistant codex --dry-run
"""


@click.command(help=_HELP)
@click.option("--user", is_flag=True, help="Set up your own assistants for every git repository.")
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Set up only this one. Repeat for more.")
@click.option("--minimal", is_flag=True, help="Install the prompt hook alone: /harness without guards.")
@click.option("--strict", is_flag=True, help="Make every guard block.")
@dry_run_option
@click.option("--launcher", type=click.File(encoding="utf-8"), hidden=True)  # for scripts/install-harness.sh
def init(
    user: bool, assistants: tuple[str, ...], minimal: bool, strict: bool, dry_run: bool, launcher: TextIO | None
) -> None:
    from context_harness.base.workspace import find_workspace
    from context_harness.install.init import InitOptions, init_project, init_user

    if minimal and strict:
        raise click.UsageError("--minimal installs no guards, so it cannot go with --strict.")
    if user and (strict or launcher):
        raise click.UsageError("--strict and --launcher change one project, so they cannot go with --user.")
    options = InitOptions(assistants, minimal, strict, dry_run)
    if launcher:
        options = options._replace(launcher=launcher.read())
    if user:
        installed = init_user(options)
    else:
        installed = init_project(find_workspace(), options)

    show_changes(installed.plan, dry_run)
    if not installed.chosen:
        _show_how_to_begin()
    elif not installed.plan.changes and not installed.plan.problems:
        titles = ", ".join(ASSISTANTS[name].title for name in installed.chosen)
        click.echo(f"Nothing to change. Set up already: {titles}.")
    elif installed.changed and not dry_run:
        _show_next_steps(installed, user)
    show_trouble(installed.plan)


def _show_how_to_begin() -> None:
    from context_harness.install.lines import find_program

    init = f"{find_program().word} init --user"
    click.echo("Context Harness is ready, but found no assistant to set up. Next, do one of these:")
    click.echo(f"  Install your assistant, then run: {init}")
    click.echo(f"  Or name it now: {init} --assistant NAME")
    click.echo(f"NAME is one of {', '.join(ASSISTANTS)}.")


def _show_next_steps(installed: "Installed", user: bool) -> None:
    from context_harness.install.lines import find_program

    click.echo("\nStill yours to do:")
    for name in installed.changed:
        title = f"  {ASSISTANTS[name].title:13}"
        click.echo(click.wrap_text(installed.plan.setup(name).approval, 100, title, " " * len(title)))
    click.echo()
    if user:
        click.echo('In any git repository, work as usual. To switch, open another assistant and type "continue".')
    elif not installed.program.is_personal:
        click.echo("These files are fit to commit. ", nl=False)
    click.echo(f"Check the set-up with `{find_program().word} doctor`.")


def show_changes(plan: "InstallPlan", dry_run: bool) -> None:
    for change in plan.changes:
        if dry_run:
            for line in change.diff():
                click.secho(line, fg=_DIFF_COLOURS.get(line[:1]))
        else:
            click.echo(f"{change.action} {change.path}")


def show_trouble(plan: "InstallPlan") -> None:
    warn(plan.notes)
    if plan.problems:
        way_out = "Correct that, then run this again. Other files are not affected."
        raise HarnessError("\n".join([*plan.problems, way_out]))
