import sys
from typing import TYPE_CHECKING

import click

from context_harness.cli.common import ASSISTANT, json_option, print_json, text_or_stdin, warn

if TYPE_CHECKING:
    from context_harness.config import Config

_FILE = click.Path(readable=False)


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

    from context_harness.config import load_config
    from context_harness.handoff import launch as launcher
    from context_harness.handoff.briefing import briefing_if_unsaved
    from context_harness.handoff.sources import Source, gather
    from context_harness.pipeline import Request, make_bundle

    config = load_config()
    command = launcher.launch_command(receiver) if launch and receiver else []
    note = text_or_stdin(message or "", "message")
    if import_from:
        _say(_import(config, import_from, note), as_json)
        return
    if session and export_to:
        _say(_export_past(config, session, export_to, note), as_json)
        return
    if session:
        _pick_up(config, session)
    source = Source(sender or "", transcript or "", new_session, is_chosen=bool(session))
    journal, warnings = gather(config, source, receiver or "", note)
    if export_to:
        from context_harness.history.sharing import export_work
        from context_harness.session.state import current_state

        warn(warnings)
        _say(export_work(config, current_state(config, journal).work.events, export_to), as_json)
        return

    result = make_bundle(config, Request(handoff=True, briefing=briefing_if_unsaved(config, journal)))
    warnings += result.warnings
    warn(warnings)
    if as_json:
        print_json({**result.as_json(), "warnings": warnings})
    elif command:
        sys.exit(launcher.launch(config.workspace, command))
    else:
        click.echo(result.bundle, nl=False)


def _at_most_one(options: dict[str, str | bool | None]) -> None:
    for name, value in options.items():
        if value == "":
            raise click.UsageError(f"{name} needs {'an id' if name == '--session' else 'a file'}.")
    given = [name for name, value in options.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"Give {given[0]} or {given[1]}, not both.")


def _pick_up(config: "Config", name: str) -> None:
    from context_harness.handoff.sources import pick_up
    from context_harness.history import find_past_work

    past = find_past_work(config.workspace, name)
    pick_up(config, past.work, past.record.file)
    click.echo(f'Picked up {past.id}. Type "continue" in any assistant.', err=True)


def _export_past(config: "Config", name: str, file: str, note: str) -> str:
    from context_harness.events import Event
    from context_harness.history import find_past_work
    from context_harness.history.sharing import export_work
    from context_harness.session.entrance import storable

    notes = [storable(Event("note", text=note.strip()))] if note.strip() else []
    return export_work(config, [*find_past_work(config.workspace, name).work.events, *notes], file)


def _import(config: "Config", file: str, note: str) -> str:
    from context_harness.history.sharing import import_work
    from context_harness.session.evidence import name_some
    from context_harness.session.state import current_state
    from context_harness.session.store import add_note, open_session

    said = import_work(config, file)
    if note.strip():
        add_note(config, note)
    state = current_state(config, open_session(config))
    missing = [edited.path for edited in state.files if state.fate(edited) == "missing"]
    return f"{said}\nEdits that this work tree lacks: {name_some(missing, 10)}." if missing else said


def _say(message: str, as_json: bool) -> None:
    if as_json:
        print_json({"message": message})
    else:
        click.echo(message)
