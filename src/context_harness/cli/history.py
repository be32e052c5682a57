import os
import time

import click

from context_harness.base.files import write_atomic
from context_harness.base.text import count
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.cli.common import json_option, print_json, warn
from context_harness.history import find_past_work, with_earlier_turns
from context_harness.history.search import Entry, describe, path_in_project, search_history, summarise

_SHOWN = 20


@click.command()
@click.argument("words", nargs=-1)
@click.option("--file", "path", type=click.Path(), help="Only work that edited this file or folder.")
@click.option("--limit", type=click.IntRange(1), help=f"The most sessions to list.  [default: {_SHOWN}; all in JSON]")
@click.option("--show", metavar="ID", help="Print one session from start to end.")
@click.option("--html", type=click.Path(dir_okay=False), help="With --show: write it as one web page.")
@json_option
def history(
    words: tuple[str, ...], path: str | None, limit: int | None, show: str | None, html: str | None, as_json: bool
) -> None:
    """Find and show past work.

    It covers every branch and worktree, and what assistants saved before Context Harness was installed. WORDS are
    looked for in prompts, replies, plans and notes, in any letter case. The start of an ID is enough.

    \b
    Examples:
        harness-cli history coupon rounding
        harness-cli history --file src/cart.py
        harness-cli history --show 20260312-0915 --html work.html
    """
    if html is not None and show is None:
        raise click.UsageError("--html needs --show ID. `harness-cli history` lists the ids.")
    if show is not None and (words or path):
        raise click.UsageError("--show takes an id, and no words or --file.")
    workspace = find_workspace()
    if show is not None:
        _show(workspace, show, html, as_json)
        return
    file = path_in_project(workspace, path or "", os.getcwd())
    listing = search_history(workspace, " ".join(words), file, limit or (None if as_json else _SHOWN))
    warn(listing.warnings)
    if as_json:
        print_json({"sessions": [_as_json(entry) for entry in listing.entries], "total": listing.total})
        return
    if not listing.entries:
        click.echo("No past work matches." if words or path else "No work is recorded in this project yet.")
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
    return entry._asdict() | times | {"matches": [match._asdict() for match in entry.matches]}


def _show(workspace: Workspace, name: str, html: str | None, as_json: bool) -> None:
    from context_harness.config import read_config
    from context_harness.history import timeline

    config = read_config(workspace)
    past = with_earlier_turns(find_past_work(workspace, name))
    if html is not None:
        write_atomic(html, timeline.as_page(config, past))
        click.echo(
            f"Wrote {html}. It holds prompts, code and the output of checks: read it before you share it.", err=as_json
        )
    if as_json:
        moments = [moment._asdict() for moment in timeline.timeline(config, past.work.events)]
        print_json(_as_json(summarise(past)) | {"timeline": moments})
    elif html is None:
        click.echo(timeline.as_text(config, past), nl=False)
