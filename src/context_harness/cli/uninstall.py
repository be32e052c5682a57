import click

from context_harness.cli.common import ASSISTANT
from context_harness.cli.init import dry_run_option, show_changes, show_trouble


@click.command()
@click.option("--user", is_flag=True, help="Undo `init --user` and list the projects that have a record.")
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Remove only this one. Repeat for more.")
@click.option("--purge", is_flag=True, help="Also delete the record of all work trees and sculpt's git refs.")
@dry_run_option
def uninstall(user: bool, assistants: tuple[str, ...], purge: bool, dry_run: bool) -> None:
    """Undo this project's `init` or your `init --user`.

    Your files get their original bytes back, plus any edits that you made since. Sessions stay unless you add --purge.

    \b
    Examples:
        harness-cli uninstall --dry-run
        harness-cli uninstall --assistant kiro
        harness-cli uninstall --user
        harness-cli uninstall --user --purge    # and every project's record
    """
    from context_harness.base.workspace import find_workspace
    from context_harness.install.uninstall import uninstall_project, uninstall_user

    if user:
        plan, deleted, records_left = uninstall_user(assistants, purge=purge, dry_run=dry_run)
    else:
        plan, deleted, records_left = uninstall_project(find_workspace(), assistants, purge=purge, dry_run=dry_run)

    show_changes(plan, dry_run)
    for path in deleted:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path}")
    if not (plan.changes or deleted or plan.problems):
        click.echo("Nothing to remove.")
    if records_left:
        click.echo("Your sessions stay in:\n" + "\n".join(f"  {record}" for record in records_left))
        click.echo(f"To delete them too, run `harness-cli uninstall{plan.flag} --purge`.")
    if user and not assistants and (plan.changes or deleted):
        click.echo("A project last used before 0.3.0 is not known here. Run `harness-cli uninstall --purge` in it.")
    show_trouble(plan)
