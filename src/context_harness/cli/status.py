import click

from context_harness.cli.common import json_option, print_json, warn


def _session_ids(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from context_harness.base.workspace import find_workspace
    from context_harness.config import Config
    from context_harness.record import Record

    return [work_id for work_id in Record(Config(find_workspace())).ids() if work_id.startswith(start)]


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
        harness-cli status --resume 7f3a91
    """
    from context_harness.config import load_config
    from context_harness.handoff.status import read_status, status_text
    from context_harness.record import Record

    record = Record(load_config())
    warn(record.config.warnings)
    if resume is not None:
        from context_harness.handoff.by_hand import resume_session

        resume_session(record, resume)
    if as_json:
        print_json(read_status(record))
    else:
        click.echo(status_text(read_status(record)))
