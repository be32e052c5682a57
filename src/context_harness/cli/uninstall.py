import click

from context_harness.cli.common import ASSISTANT
from context_harness.cli.init import dry_run_option, show_changes, show_trouble


@click.command()
@click.option("--user", is_flag=True, help="Undo `init --user` and change no project.")
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Remove only this one. Repeat for more.")
@click.option("--purge", is_flag=True, help="Also delete every assistant's sessions and sculpt's git refs.")
@dry_run_option
def uninstall(user: bool, assistants: tuple[str, ...], purge: bool, dry_run: bool) -> None:
    """Undo this project's `init` or your `init --user`.

    Your files get their original bytes back, plus any edits that you made since. Sessions stay unless you add --purge.

    \b
    Examples:
        harness-cli uninstall --dry-run
        harness-cli uninstall --assistant kiro
        harness-cli uninstall --user
    """
    from context_harness.base.workspace import FOLDER, find_workspace
    from context_harness.install.uninstall import uninstall_project, uninstall_user

    if user and purge:
        raise click.UsageError("Sessions are kept in each project. Run `harness-cli uninstall --purge` there.")
    if user:
        plan, deleted, sessions_stay = uninstall_user(assistants, dry_run=dry_run)
    else:
        plan, deleted, sessions_stay = uninstall_project(find_workspace(), assistants, purge=purge, dry_run=dry_run)

    show_changes(plan, dry_run)
    for path in deleted:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path}")
    if not (plan.changes or deleted or plan.problems):
        click.echo("Nothing to remove.")
    if sessions_stay and user:
        click.echo("Your sessions stay in each project. To delete them, run `harness-cli uninstall --purge` there.")
    elif sessions_stay:
        click.echo(f"Your sessions stay in {FOLDER}/. To delete them too, add --purge.")
    show_trouble(plan)
