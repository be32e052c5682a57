"""The commands for the work in hand: `status` and `handoff`."""

import sys

import click

from context_harness.base.git import SharedStatus
from context_harness.base.workspace import find_workspace
from context_harness.cli.common import ASSISTANT, json_option, print_json, text_or_stdin, warn
from context_harness.config import Config, load_config
from context_harness.handoff import by_hand
from context_harness.handoff.status import read_status, status_text
from context_harness.record import Record

_FILE = click.Path(readable=False)


def _session_ids(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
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
    record = Record(load_config())
    warn(record.config.warnings)
    if resume is not None:
        by_hand.resume_session(record, resume)
    if as_json:
        print_json(read_status(record))
    else:
        click.echo(status_text(read_status(record)))


@click.command()
@click.option("--to", "receiver", type=ASSISTANT, help="The assistant that takes over.")
@click.option("--from", "sender", type=ASSISTANT, help="Use this assistant's newest conversation.")
@click.option("--transcript", type=_FILE, metavar="FILE", help="Use this saved conversation of any age or branch.")
@click.option("--session", metavar="ID", help="Pick up work that `history` lists.")
@click.option("--message", metavar="TEXT|-", help="Add a note for whoever takes over.")
@click.option("--new-session", is_flag=True, help="Start from an empty session.")
@click.option("--export", "export_to", type=_FILE, metavar="FILE", help="Write the work to a file for a teammate.")
@click.option("--import", "import_from", type=_FILE, metavar="FILE", help="Take over the work in such a file.")
@click.option("--launch", is_flag=True, help="Start the --to assistant on the handoff.")
@json_option
def handoff(
    receiver: str | None,
    sender: str | None,
    transcript: str | None,
    session: str | None,
    message: str | None,
    new_session: bool,
    export_to: str | None,
    import_from: str | None,
    launch: bool,
    as_json: bool,
) -> None:
    """Pass the work on to another assistant or a teammate.

    Prints what you asked for and decided, the findings, the edits, what still fails and the code that comes next. It
    uses what hooks have recorded and this project's saved conversations, so it needs no set-up.

    \b
    Examples:
        harness-cli handoff --to cursor
        harness-cli handoff --from claude-code --to codex --launch
        harness-cli handoff --export work.toml
    """
    _at_most_one({"--from": sender, "--transcript": transcript, "--session": session, "--import": import_from})
    _at_most_one({"--new-session": new_session, "--session": session, "--import": import_from})
    _at_most_one({"--launch": launch, "--export": export_to, "--import": import_from})
    _at_most_one({"--launch": launch, "--json": as_json})
    if launch and not receiver:
        raise click.UsageError("--launch needs --to NAME, the assistant to start.")

    record = Record(load_config())
    status = SharedStatus(record.workspace)
    command = by_hand.launch_command(receiver) if launch and receiver else []
    note = text_or_stdin(message or "", "message")
    source = by_hand.Source(sender or "", transcript or "", session or "", new_session)
    if import_from or export_to:
        from context_harness.history.sharing import export_work, import_work

        if import_from:
            done = import_work(record, import_from, note)
        else:
            chosen = by_hand.gather(record, status, source, receiver or "", note, pick=False)
            warn(by_hand.warnings_of(record, chosen))
            done = export_work(record, chosen.work.journal.events() if chosen.work else [], export_to or "")
        if as_json:
            print_json({"message": done})
        else:
            click.echo(done)
        return

    result = by_hand.hand_off(record, status, source, receiver or "", note)
    if session:
        click.echo(f'Picked up {by_hand.find_session(record, session).id}. Type "continue" in any assistant.', err=True)
    warn(result["warnings"])
    if as_json:
        print_json(result)
    elif command:
        sys.exit(by_hand.launch(record.workspace, command, result["bundle"]))
    else:
        click.echo(result["bundle"], nl=False)


def _at_most_one(options: dict[str, str | bool | None]) -> None:
    for name, value in options.items():
        if value == "":
            raise click.UsageError(f"{name} needs {'an id' if name == '--session' else 'a file'}.")
    given = [name for name, value in options.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"Give {given[0]} or {given[1]}, not both.")
