import sys
from collections.abc import Iterator
from typing import Any, TypeVar

import click

from context_harness.base.text import count, size
from context_harness.cli.common import ASSISTANT, json_option, print_json, text_or_stdin, warn
from context_harness.config import load_config
from context_harness.config.settings import DEFAULT_BUDGET, MAX_BUDGET, MIN_BUDGET
from context_harness.orchestrators import PROVIDERS

T = TypeVar("T")
_BUDGET = click.IntRange(MIN_BUDGET, MAX_BUDGET)


def _orchestrators(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    return [name for name in PROVIDERS if name.startswith(start)]


@click.command()
@click.argument("words", nargs=-1, metavar="[TASK]")
@click.option("--prompt", metavar="TEXT|-", help="The task. Give - to read it from standard input.")
@click.option("--assistant", type=ASSISTANT, help="Who the bundle is for. The session records it.")
@click.option("--log", "logs", multiple=True, type=click.Path(), metavar="FILE", help="A further log. May be repeated.")
@click.option("--base", metavar="REF", help="What the branch is compared with.  [default: the default branch]")
@click.option(
    "--orchestrator",
    metavar="NAME",
    type=str.lower,
    shell_complete=_orchestrators,
    help=f"Who chooses: {' | '.join(PROVIDERS)} | a plug-in. Mock is the built-in rules.",
)
@click.option("--budget", type=_BUDGET, metavar="BYTES", help=f"The most to print; by default {DEFAULT_BUDGET}.")
@click.option("--new-session", is_flag=True, help="Leave the work so far behind.")
@click.option("--explain", is_flag=True, help="Show why each file won and what filled the budget.")
@json_option
def orchestrate(words: tuple[str, ...], prompt: str | None, as_json: bool, **options: Any) -> None:
    """Print the errors and code that bear on a task.

    \b
    Examples:
        harness-cli orchestrate "checkout fails on an empty cart"
        harness-cli orchestrate "why does CI fail?" --log ci.log
        harness-cli orchestrate "review my branch" --base release
        harness-cli orchestrate --prompt - --explain < bug-report.md
    """
    if bool(words) == (prompt is not None):
        example = 'harness-cli orchestrate "checkout fails on an empty cart"'
        raise click.UsageError(f"Give the task once, in quotes: {example}")
    task = text_or_stdin(prompt or " ".join(words), "prompt", way_out="Shorten it; a log can go to `--log FILE`.")

    from context_harness.pipeline import BundleOptions, make_bundle

    given = {name: value for name, value in options.items() if value}
    request = BundleOptions(task, progress=_progress_bar, **given)
    config = load_config()
    if config.workspace.is_home and not config.workspace.has_git:
        warn([f"{config.workspace.root} is not a project, and all of it will be indexed. Ctrl-C stops that."])
    result = make_bundle(config, request)
    if as_json:
        print_json(result.as_json())
    else:
        click.echo(result.bundle, nl=False, color=True)
        if request.explain:
            click.echo(f"\n{'─' * 40}\n{result.explanation}", color=True)
    warn(result.warnings)
    if not as_json and sys.stderr.isatty():
        files = count(len({snippet.path for snippet in result.snippets}), "file")
        made = f"{size(result.bundle):,} bytes, quoting {files}, by {result.orchestrator}, in {result.latency_ms:,} ms"
        click.secho(f"\n{made}; {result.reduction_pct:g}% less than was collected.", dim=True, err=True)


def _progress_bar(items: Iterator[T], length: int) -> Iterator[T]:
    label = f"Indexing {count(length, 'file')}"
    with click.progressbar(items, length, label=label, file=sys.stderr, update_min_steps=length // 100 + 1) as bar:
        yield from bar
