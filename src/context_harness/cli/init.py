from typing import TYPE_CHECKING, TextIO

import click

from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.cli.common import ASSISTANT
from context_harness.cli.planned import dry_run_option, finish, show

if TYPE_CHECKING:
    from context_harness.install.lines import Program


@click.command()
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Set up only this one. Repeat for more.")
@click.option("--minimal", is_flag=True, help="Install the prompt hook alone: /harness without guards.")
@click.option("--strict", is_flag=True, help="Make all three guards block.")
@dry_run_option
@click.option("--launcher", type=click.File(encoding="utf-8"), hidden=True)  # for scripts/install-harness.sh
def init(assistants: tuple[str, ...], minimal: bool, strict: bool, dry_run: bool, launcher: TextIO | None) -> None:
    """Add /harness and its hooks to this project's assistants.

    Sets up Kiro, Cursor and Claude Code, and Codex, Gemini CLI and Copilot if it finds them. Your own settings keep
    every byte. Run it again after an upgrade, or after switching a guard on or off.

    \b
    Examples:
        harness-cli init
        harness-cli init --assistant codex --dry-run
    """
    from context_harness.base.workspace import find_workspace
    from context_harness.config import TEAM_FILE
    from context_harness.install import project, survey, team_config
    from context_harness.install.lines import find_program
    from context_harness.install.plan import Plan
    from context_harness.install.receipt import Receipt

    if minimal and strict:
        raise click.UsageError("--minimal installs no guards, so it cannot go with --strict.")
    workspace = find_workspace()
    if workspace.is_home:  # There, our files would be the assistants' settings for every project.
        raise HarnessError(f"{workspace.root} is not a project. Go to your project's folder, and run this there.")
    plan, receipt, program = Plan(workspace), Receipt(workspace), find_program()
    chosen = list(dict.fromkeys(assistants)) or survey.chosen_by_default(plan)
    features = team_config.features(workspace, strict)

    with plan.reporting(TEAM_FILE):
        team_config.sync(plan, receipt, strict)
    touched = project.plan_init(plan, receipt, chosen, program, {"prompt"} if minimal else features)
    if launcher:
        project.plan_launcher(plan, receipt, launcher.read())
    if not dry_run:
        receipt.save(plan)
        plan.apply(receipt.folders)

    show(plan, dry_run)
    if not plan.changes and not plan.problems:
        click.echo(f"Nothing to change. Set up already: {', '.join(ASSISTANTS[name].title for name in chosen)}.")
    elif touched and not dry_run:
        _show_next_steps(touched, program)
    if program.is_personal:
        plan.notes.append(
            f"harness-cli is not on PATH, so these files name {program.path} and are personal: do not commit them. "
            "To share them, put that program on PATH and run `harness-cli init` again."
        )
    finish(plan)


def _show_next_steps(assistants: list[str], program: "Program") -> None:
    from context_harness.assistants.setup import load_setup

    click.echo("\nStill yours to approve:")
    for name in assistants:
        title = f"  {ASSISTANTS[name].title:13}"
        click.echo(click.wrap_text(load_setup(name).approval, 100, title, " " * len(title)))
    committing = "" if program.is_personal else "These files are fit to commit. "
    click.echo(f"\n{committing}Check the set-up with `{program.word('sh')} doctor`.")
