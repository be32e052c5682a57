from typing import TextIO

import click

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import load_setup
from context_harness.cli.common import ASSISTANT, warn
from context_harness.cli.planned import dry_run_option, finish, show


@click.command()
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Set up only this one. Repeat for more.")
@click.option("--minimal", is_flag=True, help="Install the prompt hook alone: /harness, but no record and no guards.")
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
    from context_harness.config import read_config
    from context_harness.install import project, team_config
    from context_harness.install.lines import find_program
    from context_harness.install.plan import Plan
    from context_harness.install.receipt import Receipt
    from context_harness.workspace import find_workspace

    if minimal and strict:
        raise click.UsageError("--minimal installs no guards, so it cannot go with --strict.")
    workspace = find_workspace()
    project.refuse_home(workspace)
    plan, receipt, program = Plan(workspace), Receipt(workspace), find_program()
    plan.notes += read_config(workspace).warnings
    chosen = list(dict.fromkeys(assistants)) or project.chosen_by_default(plan)

    with project.reporting(plan, team_config.PATH):
        team_config.sync(plan, receipt, strict)
    project.plan_init(plan, receipt, chosen, program, {"prompt"} if minimal else team_config.features(plan, strict))
    if launcher:
        project.plan_launcher(plan, receipt, launcher.read())
    if not dry_run:
        receipt.note_folders(plan)
        receipt.save()
        plan.apply(receipt.folders)

    show(plan, dry_run)
    if not plan.changes and not plan.problems:
        click.echo(f"Nothing to change. Set up already: {', '.join(ASSISTANTS[name].title for name in chosen)}.")
    if plan.changes and not dry_run:
        click.echo("\nStill to do in each assistant:")
        for name in chosen:
            click.echo(f"  {ASSISTANTS[name].title}: {load_setup(name).approval}")
        click.echo(
            f"\n{'' if program.is_personal else 'These files are fit to commit. '}Check the set-up with `{program.word('sh')} doctor`."
        )
    if program.is_personal:
        warn(
            [
                f"harness-cli is not on PATH, so these files name {program.path} and are personal: do not commit them. "
                "To share them, put that program on PATH and run `harness-cli init` again."
            ]
        )
    if strict and not dry_run and (loose := team_config.loosened(read_config(workspace))):
        warn([f"Your config.local.json still overrides {', '.join(loose)}."])
    finish(plan)
