import click

from context_harness.cli.common import ASSISTANT, TextCommand, text_or_stdin


@click.command(cls=TextCommand)
@click.argument("text", nargs=-1, required=True, metavar="TEXT|-")
@click.option("--assistant", type=ASSISTANT, help="The assistant that leaves the note.")
def note(text: tuple[str, ...], assistant: str | None) -> None:
    """Leave a note that this session's handoffs will carry. `-` reads it from standard input.

    \b
    Example:
        harness-cli note "the cache is not the cause: it fails with the cache off"
    """
    from context_harness.config import load_config
    from context_harness.handoff.by_hand import add_note
    from context_harness.record import Record
    from context_harness.work.relay import relay_line, require_a_hook

    record = Record(load_config())
    added = add_note(record, text_or_stdin(" ".join(text), "note"), assistant or "")
    if record.failure:
        require_a_hook(record, "The note")
        click.echo(relay_line("note", text=added.text))
    click.echo("Noted.")
