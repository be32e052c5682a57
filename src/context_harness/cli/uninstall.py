import os

import click

from context_harness.assistants import ASSISTANTS
from context_harness.cli.common import ASSISTANT
from context_harness.cli.planned import dry_run_option, finish, show


@click.command()
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Remove only this one. Repeat for more.")
@click.option("--purge", is_flag=True, help="Also delete every assistant's sessions and sculpt's git refs.")
@dry_run_option
def uninstall(assistants: tuple[str, ...], purge: bool, dry_run: bool) -> None:
    """Undo `init` in this project.

    Your files get their original bytes back, plus any edits that you made since. Sessions stay unless you add --purge.

    \b
    Examples:
        harness-cli uninstall --dry-run
        harness-cli uninstall --assistant kiro
    """
    from context_harness.base.workspace import FOLDER, REFS, find_workspace
    from context_harness.install import abandoned_work, project, state_folder
    from context_harness.install.plan import Plan
    from context_harness.install.receipt import Receipt

    workspace = find_workspace()
    plan, receipt = Plan(workspace), Receipt(workspace)
    none_left = project.plan_uninstall(plan, receipt, list(dict.fromkeys(assistants or ASSISTANTS)))
    doomed = state_folder.doomed(workspace, last_assistant=none_left, purge=purge)
    refs = abandoned_work.refs(workspace) if purge else {}
    if refs and (other := abandoned_work.other_user(workspace)):
        plan.notes.append(f"Kept {REFS}, which the work tree {other} shares. Purge that one too.")
        refs = {}
    if not dry_run:
        plan.apply(receipt.folders)
        state_folder.delete(workspace, doomed)
        for ref in refs:
            abandoned_work.delete(workspace, ref)
    doomed += [f"{ref} (was {commit})" for ref, commit in refs.items()]

    show(plan, dry_run)
    for path in doomed:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path}")
    if not (plan.changes or doomed or plan.problems):
        click.echo("Nothing to remove.")
    if none_left and not purge and os.path.isdir(workspace.state("sessions")):
        click.echo(f"Your sessions stay in {FOLDER}/. To delete them too, add --purge.")
    finish(plan)
