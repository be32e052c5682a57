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
    from context_harness.session.store import add_note

    add_note(load_config(), text_or_stdin(" ".join(text), "note"), assistant or "")
    click.echo("Noted.")
