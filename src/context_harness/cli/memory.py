"""The commands that add to the record or take from it: `note`, `remember` and `forget`."""

import os
import sys

import click

from context_harness.base.errors import HarnessError
from context_harness.base.text import count, one_line
from context_harness.base.workspace import Workspace
from context_harness.cli.common import ASSISTANT, TextCommand, json_option, print_json, text_or_stdin, warn
from context_harness.config import load_config
from context_harness.config.rules import load_rules, other_lines
from context_harness.record import Record, forgetting
from context_harness.record.forgetting import Unwanted, UnwantedText, UnwantedWork
from context_harness.record.journal import Journal
from context_harness.work import find_by_id, read_work, rules
from context_harness.work.relay import change_rules, relay_line, require_a_hook

_FILES_SHOWN = 20


@click.command(cls=TextCommand)
@click.argument("text", nargs=-1, required=True, metavar="TEXT|-")
@click.option("--assistant", type=ASSISTANT, help="The assistant that leaves the note.")
def note(text: tuple[str, ...], assistant: str | None) -> None:
    """Leave a note that this session's handoffs will carry. `-` reads it from standard input.

    \b
    Example:
        harness-cli note "the cache is not the cause: it fails with the cache off"
    """
    from context_harness.handoff.by_hand import add_note

    record = Record(load_config())
    added = add_note(record, text_or_stdin(" ".join(text), "note"), assistant or "")
    if record.failure:
        require_a_hook(record, "The note")
        click.echo(relay_line("note", text=added.text))
    click.echo("Noted.")


@click.command(cls=TextCommand)
@click.argument("text", nargs=-1, metavar="[TEXT|-]")
@click.option("--user", is_flag=True, help="Keep the rule for every project.")
@click.option("--deny", multiple=True, metavar="WORDS", help="Also refuse a command that starts with these words.")
@click.option("--protect", multiple=True, metavar="PATTERN", help="Also refuse changes to these paths.")
@json_option
def remember(text: tuple[str, ...], user: bool, deny: tuple[str, ...], protect: tuple[str, ...], as_json: bool) -> None:
    """Keep a rule for every assistant or list the rules.

    A model may run this too, but only with words that you said. `forget --rule N` drops a rule.

    \b
    Examples:
        harness-cli remember "we use pnpm, never npm" --deny "npm install"
        harness-cli remember "never edit generated files" --protect "src/generated/"
    """
    if not text and (deny or protect):
        raise click.UsageError("--deny and --protect enforce a rule, so give its TEXT too. A refusal quotes it.")
    record = Record(load_config())
    workspace = record.workspace
    if text and workspace.is_home and not user:
        raise HarnessError("This folder is no project. Go to one, or add --user to keep the rule for all.")
    if text:
        rule = {"text": text_or_stdin(" ".join(text), "rule"), "deny": deny, "protect": protect, "user": user}
        message = change_rules(record, "remember", **rule)
    else:
        message = rules.listing(workspace)
    if as_json:
        click.echo(message, err=True)
        _print_rules(workspace)
        return
    click.echo(message)
    if not text:
        for path in workspace.rules_files():
            click.echo(f"Kept in {path}, which you can edit.")
            if lines := ", ".join(map(str, other_lines(path))):
                warn([f'No assistant is given line {lines} of that file. A rule starts with "- ".'])


def _print_rules(workspace: Workspace) -> None:
    listed = [
        {
            "number": rule.number,
            "text": rules.cleaned(workspace, rule.text),
            "deny": [rules.cleaned(workspace, words) for words in rule.deny],
            "protect": rule.protect,
            "user": rule.user,
        }
        for rule in load_rules(workspace)
    ]
    print_json({"rules": listed, "file": workspace.rules_file(), "userFile": workspace.rules_file(user=True)})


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
    if [session, text, rule].count(None) != 2:
        raise click.UsageError("Give one of --session ID, --text TEXT and --rule N.")
    record = Record(load_config())
    if rule is not None:  # It is printed, and so can be given again: no need to ask first.
        click.echo(change_rules(record, "forget", rule=rule))
        return
    # This record goes last: if the command is cut short, a second run finds the others through it.
    others = forgetting.linked_records(record)
    if session is None:
        text = text_or_stdin(text or "", "text")
        jobs: list[tuple[Record, Unwanted]] = [(each, UnwantedText(each.workspace, text)) for each in [*others, record]]
    else:
        jobs = _copies_of_session(record, others, session)

    lines = []
    changes = dict(change for each, unwanted in jobs for change in forgetting.changes(each.workspace, unwanted))
    rules_files = {path for each, _ in jobs for path in each.workspace.rules_files()}
    for path, content in changes.items():
        if path in rules_files and rules.is_models_call(record.workspace):
            raise HarnessError("Nothing was forgotten: it is part of a rule. The user can run this in their terminal.")
        action = "Delete" if content is None else "Remove it from"
        lines.append(f"{action} {record.workspace.relative(path) or path}")
    click.echo(
        "\n".join(lines[:_FILES_SHOWN]) or "No file of ours holds it. If you expected one to, check the spelling."
    )
    if len(lines) > _FILES_SHOWN:
        click.echo(f"and {count(len(lines) - _FILES_SHOWN, 'more file')}")
    if not yes and not sys.stdin.isatty():
        raise HarnessError("Nothing was forgotten, as there is no terminal to ask in. Add --yes to go ahead.")
    if not yes:
        click.confirm("This cannot be undone. Forget it?", abort=True)
    for each, unwanted in jobs:
        forgetting.forget(each, unwanted)
    if changes:
        click.echo("Forgotten. It will not be recorded again. Exports and pages that you wrote are unchanged.")
    else:
        click.echo("Nothing was removed. It will not be recorded from now on.")
    if session is not None:
        click.echo("If one of its conversations is still open, start a new one to have your work recorded.")
    if theirs := sorted({path for _, unwanted in jobs for path in unwanted.hosts_files()}):
        click.echo("These files are the assistants' own, and still hold it. Delete them yourself if you wish:")
        click.echo("\n".join(f"  {os.path.normpath(path)}" for path in theirs))


def _copies_of_session(record: Record, others: list[Record], session: str) -> list[tuple[Record, Unwanted]]:
    """Name the session, and return it in each record that holds it."""
    found = find_by_id(record, session, forgetting.saved_in_any_tree(record.workspace))
    if not isinstance(found, Journal):
        click.echo(f"Conversation {found.conversation}")
        return [(record, UnwantedWork(record, record.start(), found.conversation))]
    work = UnwantedWork(record, found)
    copies = [
        (other, UnwantedWork(other, other.journal(name))) for other in others for name in work.ids if other.has(name)
    ]
    click.echo(f"Session {found.id}: {one_line(read_work(found).goal, 200)}")
    return [*copies, (record, work)]
