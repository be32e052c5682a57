import shutil
import sys
import textwrap

import click

from context_harness import __version__
from context_harness.base.findings import Finding
from context_harness.base.text import count, one_line
from context_harness.cli.common import json_option, print_json

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
_INDENT = " " * 20
_MESSAGE_BYTES = 2000


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="Also show the checks that pass.")
@click.option("--report", is_flag=True, help="Print only what the hooks received: keys and types for a bug report.")
@json_option
def doctor(verbose: bool, report: bool, as_json: bool) -> None:
    """Check this project and each assistant's hooks.

    Shows what needs attention, with its fix. Runs our own installed hook lines with a test payload, and changes
    nothing. Exits 1 on a failure, and 0 if there are only warnings.
    """
    from context_harness.base.workspace import find_workspace
    from context_harness.install.doctor import assistants, examine

    workspace = find_workspace()
    if report:
        print_json(assistants.report(workspace))
        return
    findings = examine(workspace)
    statuses = [finding.status for finding in findings]
    warnings, failures = statuses.count("warn"), statuses.count("fail")
    if as_json:
        checks = [finding._asdict() for finding in findings]
        print_json({"ok": not failures, "version": __version__, "root": workspace.root, "checks": checks})
    else:
        click.echo(f"Context Harness {__version__} in {workspace.root}\n")
        for finding in findings:
            if verbose or finding.status != "ok":
                _show(finding)
        if not verbose and (passed := statuses.count("ok")):
            _show(Finding(count(passed, "check"), "ok", "To see them, add --verbose."))
        click.echo(f"\n{count(failures, 'failure')}, {count(warnings, 'warning')}.")
    if failures:
        sys.exit(1)


def _show(finding: Finding) -> None:
    status = click.style(f"{finding.status:4}", fg=_COLOURS[finding.status])
    click.echo(f"{status}  {finding.area:12}  {_column(finding.message)}")
    if finding.fix:
        click.echo(_INDENT + _column(f"Fix: {finding.fix}"))


def _column(text: str) -> str:
    """Fit a message to a terminal's last column. Control codes, as from a repository's files, are taken out."""
    text = one_line(text, _MESSAGE_BYTES)
    if not sys.stdout.isatty():
        return text
    width = max(40, shutil.get_terminal_size().columns - len(_INDENT))
    return f"\n{_INDENT}".join(textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False))
