import sys
from collections.abc import Iterator
from typing import TypeVar

import click

from context_harness.base.text import count, size
from context_harness.cli.common import ASSISTANT, json_option, print_json, text_or_stdin, warn
from context_harness.config import load_config
from context_harness.config.settings import DEFAULT_BUDGET, MAX_BUDGET, MIN_BUDGET
from context_harness.orchestrators import PROVIDERS

T = TypeVar("T")


def _check_budget(_context: click.Context, _option: click.Parameter, budget: int | None) -> int | None:
    if budget is not None and not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise click.BadParameter(f"give a number from {MIN_BUDGET} to {MAX_BUDGET}.")
    return budget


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
    shell_complete=_orchestrators,
    help=f"Who chooses: {' | '.join(PROVIDERS)} | a plug-in. Mock uses rules and no model.",
)
@click.option(
    "--budget",
    type=int,
    callback=_check_budget,
    metavar="BYTES",
    help=f"The most to print.  [default: {DEFAULT_BUDGET}]",
)
@click.option("--new-session", is_flag=True, help="Leave the work so far behind.")
@click.option("--explain", is_flag=True, help="Show why each file won and what filled the budget.")
@json_option
def orchestrate(
    words: tuple[str, ...],
    prompt: str | None,
    assistant: str | None,
    logs: tuple[str, ...],
    base: str | None,
    orchestrator: str | None,
    budget: int | None,
    new_session: bool,
    explain: bool,
    as_json: bool,
) -> None:
    """Print the errors and code that bear on a task.

    \b
    Examples:
        harness-cli orchestrate "checkout fails on an empty cart"
        harness-cli orchestrate "why does CI fail?" --log ci.log
        harness-cli orchestrate "review my branch" --base release
        harness-cli orchestrate --prompt - --explain < bug-report.md
    """
    if (words and prompt is not None) or (not words and prompt is None):
        raise click.UsageError(
            'Give the task once, in quotes: harness-cli orchestrate "checkout fails on an empty cart"'
        )
    task = text_or_stdin(prompt or " ".join(words), "prompt")

    from context_harness.pipeline import BundleOptions, make_bundle

    request = BundleOptions(
        task,
        assistant or "",
        logs=logs,
        base=base or "",
        orchestrator=(orchestrator or "").lower(),
        budget=budget or 0,
        new_session=new_session,
        explain=explain,
        progress=_progress_bar,
    )
    config = load_config()
    if config.workspace.is_home and not config.workspace.has_git:
        warn([f"{config.workspace.root} is not a project, and all of it will be indexed. Ctrl-C stops that."])
    result = make_bundle(config, request)
    if as_json:
        print_json(result.as_json())
    else:
        click.echo(result.bundle, nl=False, color=True)
        if explain:
            click.echo(f"\n{'─' * 40}\n{result.explanation}", color=True)
    warn(result.warnings)
    if not as_json and sys.stderr.isatty():
        files = count(len({snippet.path for snippet in result.snippets}), "file")
        summary = (
            f"{size(result.bundle):,} bytes, quoting {files}, by {result.orchestrator}, in {result.latency_ms:,} ms"
        )
        click.secho(f"\n{summary}; {result.reduction_pct:g}% less than was collected.", dim=True, err=True)


def _progress_bar(items: Iterator[T], length: int) -> Iterator[T]:
    label = f"Indexing {count(length, 'file')}"
    with click.progressbar(items, length, label=label, file=sys.stderr, update_min_steps=length // 100 + 1) as bar:
        yield from bar
