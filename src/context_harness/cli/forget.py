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

    A text or session goes for good, from all work trees and any repository that shares the work, and is not recorded
    again. The assistants' own files that hold it are named, not changed.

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
    others = forgetting.linked_records(record)
    jobs: list[tuple[Record, forgetting.Unwanted]]  # This record comes last, as a rerun finds the others by it.
    if session is None:
        text = text_or_stdin(text or "", "text")
        jobs = [(each, forgetting.UnwantedText(each.workspace, text)) for each in [*others, record]]
    elif journal := find_journal(record, session):
        work = forgetting.UnwantedWork(record, journal)
        copies = [(other, other.journal(name)) for other in others for name in work.ids if other.has(name)]
        jobs = [(other, forgetting.UnwantedWork(other, copy)) for other, copy in copies]
        jobs.append((record, work))
        click.echo(f"Session {journal.id}: {one_line(read_work(journal).goal, 200)}")
    else:
        saved = forgetting.saved_conversation(record.workspace, session)
        jobs = [(record, forgetting.UnwantedWork(record, record.start(), saved.conversation))]
        click.echo(f"Conversation {saved.conversation}")

    lines = []
    changes = dict(change for each, unwanted in jobs for change in forgetting.changes(each.workspace, unwanted))
    rules_files = {path for each, _ in jobs for path in each.workspace.rules_files()}
    for path, content in changes.items():
        if path in rules_files and is_models_call(record.workspace):
            raise HarnessError("Nothing was forgotten: it is part of a rule. The user can run this in their terminal.")
        action = "Delete" if content is None else "Remove it from"
        lines.append(f"{action} {record.workspace.relative(path) or path}")
    _show(lines or ["No file of ours holds it now."])
    _confirm(yes)
    for each, unwanted in jobs:
        forgetting.forget(each, unwanted)
    click.echo("Forgotten. It will not be recorded again.")
    if session is not None:
        click.echo("If one of its conversations is still open, start a new one to have your work recorded.")
    if theirs := sorted({path for _, unwanted in jobs for path in unwanted.hosts_files()}):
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
