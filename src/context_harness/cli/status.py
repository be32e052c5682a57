import click

from context_harness.cli.common import json_option, print_json, warn


def _session_ids(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from context_harness.base.workspace import find_workspace
    from context_harness.session.store import all_sessions

    return [journal.id for journal in all_sessions(find_workspace()) if journal.id.startswith(start)]


@click.command()
@click.option(
    "--resume",
    metavar="SESSION",
    shell_complete=_session_ids,
    help="Make an earlier session this branch's own. Its id's start will do.",
)
@json_option
def status(resume: str | None, as_json: bool) -> None:
    """Show who did what and whether checks still hold.

    \b
    Examples:
        harness-cli status
        harness-cli status --resume 20260314-0915
    """
    from context_harness.config import load_config
    from context_harness.handoff.status import read_status, status_text
    from context_harness.session.store import find_session, resume_session
    from context_harness.session.view import write_view

    config = load_config()
    warn(config.warnings)
    if resume is not None:
        write_view(config, resume_session(find_session(config.workspace, resume)))
    if as_json:
        print_json(read_status(config))
    else:
        click.echo(status_text(read_status(config)))
