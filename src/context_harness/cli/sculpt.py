import math
import shutil
import signal
from typing import Any

import click

from context_harness.assistants.sculpt import HEADLESS, load_headless
from context_harness.base.errors import HarnessError
from context_harness.cli.common import json_option, print_json, text_or_stdin, warn
from context_harness.config import load_config
from context_harness.orchestrators import WITH_A_MODEL
from context_harness.sculpt import DEFAULT_MAX_COST, DEFAULT_MAX_TURNS, SculptOptions


@click.command()
@click.option("--prompt", metavar="TEXT|-", help="Run the assistant on this task and review as it goes.")
@click.option(
    "--transcript",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Review this conversation once.  [default: the newest]",
)
@click.option(
    "--assistant", type=click.Choice(HEADLESS, case_sensitive=False), help="A run takes the first on PATH by default."
)
@click.option(
    "--outer",
    type=click.Choice(["rules", *WITH_A_MODEL], case_sensitive=False),
    default="rules",
    show_default=True,
    help="Who reviews.",
)
@click.option("--check", metavar="COMMAND", default="", help="A shell command that exits 0 once the task is done.")
@click.option(
    "--max-turns",
    type=click.IntRange(1),
    metavar="N",
    default=DEFAULT_MAX_TURNS,
    show_default=True,
    help="End a run here.",
)
@click.option(
    "--max-cost",
    type=click.FloatRange(0, min_open=True),
    metavar="USD",
    default=DEFAULT_MAX_COST,
    show_default=True,
    help="End a run when the assistant and the outer model have spent this.",
)
@click.option("--every-turn", is_flag=True, help="Review the full context after each turn at any cost.")
@json_option
@click.argument("arguments", nargs=-1, metavar="[-- ASSISTANT_ARGUMENTS]")
def sculpt(prompt: str | None, transcript: str | None, assistant: str | None, as_json: bool, **given: Any) -> None:
    """Cut the waste from an assistant's conversation.

    Prunes, rewinds or ends it. With --prompt, runs Claude Code, Codex or Gemini CLI under your own permission settings.
    Otherwise writes a leaner copy of a saved conversation, and prints the command that resumes it.

    \b
    Examples:
        harness-cli sculpt
        harness-cli sculpt --prompt "fix the cart total" --check "pytest -q" --assistant codex
    """
    from context_harness.sculpt.once import choose_transcript, review_once
    from context_harness.sculpt.report import report_text
    from context_harness.sculpt.run import LiveRun

    options = SculptOptions(**given | {"check": given["check"].strip()})
    if prompt is not None and transcript is not None:
        raise click.UsageError("Give --prompt or --transcript, not both.")
    if prompt is None and options.arguments:
        raise click.UsageError("Arguments for the assistant need --prompt. Name a file with --transcript.")
    if not math.isfinite(options.max_cost):
        raise click.UsageError("--max-cost must be a number of dollars.")
    config = load_config()
    warn(config.warnings)
    if prompt is None:
        report = review_once(config, choose_transcript(config, transcript, assistant), options)
    else:
        if not (task := text_or_stdin(prompt, "prompt")).strip():
            raise click.UsageError("The prompt is empty. Say what the assistant should do.")
        _treat_signals_as_ctrl_c()
        assistant = assistant or next((name for name in HEADLESS if shutil.which(load_headless(name).program)), None)
        if not assistant:
            raise HarnessError("None of `claude`, `codex` and `gemini` is on PATH. Install one, then run this again.")
        report = LiveRun(config, assistant, options, lambda line: click.echo(line, err=True)).run(task)
    if as_json:
        print_json(report)
    else:
        click.echo(report_text(report))
    if prompt is not None and report["outcome"] != "done" and (options.check or report["outcome"] != "unverified"):
        way_on = f"Go on with `{report['resume']}`, or" if report["resume"] else "Correct that, or"
        raise HarnessError(f"{report['reason']} {way_on} switch assistants with `harness-cli handoff`.")


def _treat_signals_as_ctrl_c() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
