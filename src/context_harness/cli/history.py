import os
import time

import click

from context_harness.base.text import count
from context_harness.base.workspace import find_workspace
from context_harness.cli.common import json_option, print_json, warn
from context_harness.config import config_despite_mistakes
from context_harness.history import describe, path_in_project, placed, search_history, timeline
from context_harness.record import Record
from context_harness.work.cache import saved_conversations
from context_harness.work.entry import Entry
from context_harness.work.past import summarise

_SHOWN = 20


@click.command()
@click.argument("words", nargs=-1)
@click.option("--file", "path", type=click.Path(), help="Only work that edited this file or folder.")
@click.option("--limit", type=click.IntRange(1), help=f"The most sessions to list.  [default: {_SHOWN}; all in JSON]")
@click.option("--show", metavar="ID", help="Print one session from start to end.")
@click.option("--html", type=click.Path(dir_okay=False), help="Write a web page of all work or of that session.")
@json_option
def history(
    words: tuple[str, ...], path: str | None, limit: int | None, show: str | None, html: str | None, as_json: bool
) -> None:
    """Find and show past work.

    It covers every branch and worktree, and what assistants saved before Context Harness was installed. WORDS are
    looked for in prompts, replies, plans, notes, commands and failing output. The start of an ID is enough.

    \b
    Examples:
        harness-cli history why did we round coupons up
        harness-cli history --file src/cart.py
        harness-cli history --show 7f3a91
        harness-cli history --html work.html
    """
    if show is not None and (words or path):
        raise click.UsageError("--show takes an id, and no words or --file.")
    if html == "":
        raise click.UsageError("--html needs a file.")
    record = Record(config_despite_mistakes(find_workspace())[0])
    if show is not None:
        _show(record, show, html, as_json)
        return
    file = path_in_project(record.workspace, path or "", os.getcwd())
    if not limit and not as_json and not html:
        limit = _SHOWN
    listing = search_history(record, " ".join(words), file, limit)
    warn(listing.warnings)
    if html and listing.entries:
        _write_page(
            record, [entry.id for entry in listing.entries], html, as_json, os.path.basename(record.workspace.root)
        )
    if as_json:
        print_json({"sessions": [_as_json(entry) for entry in listing.entries], "total": listing.total})
        return
    if record.workspace.is_parent:
        click.echo("This is the work that began in this folder. Run it in a repository for that one's own.", err=True)
    if not listing.entries:
        click.echo("No past work matches." if words or path else "No work is recorded in this project yet.")
        return
    if html:
        return
    for entry in listing.entries:
        first, *rest = describe(entry)
        click.echo("\n".join([click.style(first, bold=True), *rest, ""]))
    if older := listing.total - len(listing.entries):
        click.echo(f"{count(older, 'more session')}: add words, or --limit {listing.total}.")
    click.echo("Read one: harness-cli history --show ID    Go on with it: harness-cli handoff --session ID")


def _as_json(entry: Entry) -> dict[str, object]:
    times = {
        name: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(getattr(entry, name))) for name in ("started", "updated")
    }
    quotes = {name: [match._asdict() for match in getattr(entry, name)] for name in ("matches", "exchange")}
    return entry._asdict() | times | quotes


def _write_page(record: Record, names: list[str], file: str, as_json: bool, project: str = "") -> None:
    from context_harness.history import page

    saved = saved_conversations(record.workspace, [])
    page.write_page(file, (timeline.find_work(record, name, saved) for name in names), project)
    click.echo(f"Wrote {file}. It holds prompts, replies and perhaps code: read it before you share it.", err=as_json)


def _show(record: Record, name: str, html: str | None, as_json: bool) -> None:
    work = timeline.find_work(record, name, saved_conversations(record.workspace, []))
    if html:
        _write_page(record, [name], html, as_json)
    if as_json:
        moments = [moment._asdict() for moment in timeline.timeline(work)]
        print_json(_as_json(placed(summarise(work), record.workspace)) | {"timeline": moments})
    elif not html:
        click.echo(timeline.as_text(work), nl=False)
