import os
import sys

import click

from context_harness.base.errors import HarnessError
from context_harness.base.text import count, one_line
from context_harness.cli.common import text_or_stdin

_FILES_SHOWN = 20


@click.command()
@click.option("--session", metavar="ID", help="A piece of work by an id that `history` lists.")
@click.option("--text", metavar="TEXT|-", help="A text wherever it stands. `-` reads it from standard input.")
@click.option("--rule", type=int, metavar="N", help="A rule by the number that `remember` lists.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(session: str | None, text: str | None, rule: int | None, yes: bool) -> None:
    """Remove a text or a session or a rule from our files.

    A text or session goes for good, from all work trees, and is not recorded again. The assistants' own files that
    hold it are named, not changed.

    \b
    Examples:
        harness-cli forget --text -    # keeps it out of your shell's history
        harness-cli forget --session 7f3a91
        harness-cli forget --rule 2
    """
    from context_harness.config import load_config
    from context_harness.record import Record, forgetting
    from context_harness.work import find_journal, read_work
    from context_harness.work.relay import change_rules
    from context_harness.work.rules import is_models_call

    if [session, text, rule].count(None) != 2:
        raise click.UsageError("Give one of --session ID, --text TEXT and --rule N.")
    record = Record(load_config())
    if rule is not None:  # It is printed, and so can be given again: no need to ask first.
        click.echo(change_rules(record, "forget", rule=rule))
        return
    unwanted: forgetting.Unwanted
    if session is None:
        unwanted = forgetting.UnwantedText(record.workspace, text_or_stdin(text or "", "text"))
    elif journal := find_journal(record, session):
        unwanted = forgetting.UnwantedWork(record, journal)
        click.echo(f"Session {journal.id}: {one_line(read_work(journal).goal, 200)}")
    else:
        saved = forgetting.saved_conversation(record.workspace, session)
        unwanted = forgetting.UnwantedWork(record, record.start(), saved.conversation)
        click.echo(f"Conversation {saved.conversation}")

    lines = []
    for path, content in forgetting.changes(record.workspace, unwanted):
        if path in record.workspace.rules_files() and is_models_call(record.workspace):
            raise HarnessError("Nothing was forgotten: it is part of a rule. The user can run this in their terminal.")
        action = "Delete" if content is None else "Remove it from"
        lines.append(f"{action} {record.workspace.relative(path) or path}")
    _show(lines or ["No file of ours holds it now."])
    _confirm(yes)
    forgetting.forget(record, unwanted)
    click.echo("Forgotten. It will not be recorded again.")
    if session is not None:
        click.echo("If one of its conversations is still open, start a new one to have your work recorded.")
    if theirs := unwanted.hosts_files():
        click.echo("These files are the assistants' own, and still hold it. Delete them yourself if you wish:")
        click.echo("\n".join(f"  {os.path.normpath(path)}" for path in theirs))


def _show(lines: list[str]) -> None:
    click.echo("\n".join(lines[:_FILES_SHOWN]))
    if len(lines) > _FILES_SHOWN:
        click.echo(f"and {count(len(lines) - _FILES_SHOWN, 'more file')}")


def _confirm(yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise HarnessError("Nothing was forgotten, as there is no terminal to ask in. Add --yes to go ahead.")
    click.confirm("This cannot be undone. Forget it?", abort=True)
