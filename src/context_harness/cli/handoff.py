import sys

import click

from context_harness.cli.common import ASSISTANT, json_option, print_json, text_or_stdin, warn


@click.command()
@click.option("--to", "receiver", type=ASSISTANT, help="The assistant that takes over.")
@click.option("--from", "sender", type=ASSISTANT, help="Use this assistant's newest conversation.")
@click.option(
    "--transcript",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Use this saved conversation of any age or branch.",
)
@click.option("--message", metavar="TEXT|-", help="Add a note for whoever takes over.")
@click.option("--new-session", is_flag=True, help="Start from an empty session.")
@click.option("--launch", is_flag=True, help="Start the --to assistant on the handoff.")
@json_option
def handoff(
    receiver: str | None,
    sender: str | None,
    transcript: str | None,
    message: str | None,
    new_session: bool,
    launch: bool,
    as_json: bool,
) -> None:
    """Pass the work on to another assistant or a teammate.

    Prints the task, findings, edits, what still fails and the code that comes next. It uses what hooks have recorded
    and this project's newest saved conversation, so it needs no set-up.

    \b
    Examples:
        harness-cli handoff --to cursor
        harness-cli handoff --from claude-code --to codex --launch
    """
    if sender and transcript is not None:
        raise click.UsageError("Give --from or --transcript, not both.")
    if transcript == "":
        raise click.UsageError("--transcript needs a file.")
    if launch and not receiver:
        raise click.UsageError("--launch needs --to NAME, the assistant to start.")
    if launch and as_json:
        raise click.UsageError("Give --launch or --json, not both.")

    from context_harness.base import git
    from context_harness.config import load_config
    from context_harness.handoff import launch as launcher
    from context_harness.handoff.briefing import brief
    from context_harness.handoff.sources import Source, gather
    from context_harness.pipeline import Request, make_bundle

    config = load_config()
    command = launcher.launch_command(receiver) if launch and receiver else []
    note = text_or_stdin(message or "", "message")
    journal, warnings = gather(config, Source(sender or "", transcript or "", new_session), receiver or "", note)
    # What could not be saved is known only to this journal.
    briefing = brief(config, journal, status=git.status_if_any(config.workspace)) if journal.failure else None
    result = make_bundle(config, Request(handoff=True, briefing=briefing))
    warnings += result.warnings
    warn(warnings)
    if as_json:
        print_json({**result.as_json(), "warnings": warnings})
    elif command:
        sys.exit(launcher.launch(config.workspace, command))
    else:
        click.echo(result.bundle, nl=False)
