"""The set-up commands: `init`, `uninstall` and `doctor`."""

import sys
from typing import TYPE_CHECKING, TextIO

import click

from context_harness import __version__
from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.base.text import count, one_line
from context_harness.cli.common import ASSISTANT, json_option, print_json, warn

if TYPE_CHECKING:
    from context_harness.base.findings import Finding
    from context_harness.install.init import Installed
    from context_harness.install.plan import InstallPlan

_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff and make none.")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
_INDENT = " " * 20
_MESSAGE_BYTES = 2000


def _listed(titles: list[str]) -> str:
    return f"{', '.join(titles[:-1])} and {titles[-1]}"


_ALWAYS = _listed([assistant.title for assistant in ASSISTANTS.values() if assistant.always_set_up])
_IF_FOUND = _listed([assistant.title for assistant in ASSISTANTS.values() if not assistant.always_set_up])
_HELP = f"""Add /harness and its hooks to your assistants.

With --user it sets up the assistants that you have for all your projects, and changes none. Without, it writes files
that a team can commit: for {_ALWAYS}, and for {_IF_FOUND} if it finds them.
Your own settings keep every byte. Run it again after an upgrade, or after switching a guard on or off.

\b
Examples:
    harness-cli init --user
    harness-cli init
    harness-cli init --assistant codex --dry-run
"""


@click.command(help=_HELP)
@click.option("--user", is_flag=True, help="Set up your own assistants for every git repository.")
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Set up only this one. Repeat for more.")
@click.option("--minimal", is_flag=True, help="Install the prompt hook alone: /harness without guards.")
@click.option("--strict", is_flag=True, help="Make every guard block.")
@_dry_run_option
@click.option("--launcher", type=click.File(encoding="utf-8"), hidden=True)  # for scripts/install-harness.sh
def init(
    user: bool, assistants: tuple[str, ...], minimal: bool, strict: bool, dry_run: bool, launcher: TextIO | None
) -> None:
    from context_harness.base.workspace import find_workspace
    from context_harness.install.init import InitOptions, init_project, init_user

    if minimal and strict:
        raise click.UsageError("--minimal installs no guards, so it cannot go with --strict.")
    if user and (strict or launcher):
        raise click.UsageError("--strict and --launcher change one project, so they cannot go with --user.")
    options = InitOptions(assistants, minimal, strict, dry_run)
    if launcher:
        options = options._replace(launcher=launcher.read())
    if user:
        installed = init_user(options)
    else:
        installed = init_project(find_workspace(), options)

    _show_changes(installed.plan, dry_run)
    if not installed.chosen:
        _show_how_to_begin()
    elif not installed.plan.changes and not installed.plan.problems:
        titles = ", ".join(ASSISTANTS[name].title for name in installed.chosen)
        click.echo(f"Nothing to change. Set up already: {titles}.")
    elif installed.changed and not dry_run:
        _show_next_steps(installed, user)
    _show_trouble(installed.plan)


def _show_how_to_begin() -> None:
    from context_harness.install.lines import find_program

    init = f"{find_program().word} init --user"
    click.echo("Context Harness is ready, but found no assistant to set up. Next, do one of these:")
    click.echo(f"  Install your assistant, then run: {init}")
    click.echo(f"  Or name it now: {init} --assistant NAME")
    click.echo(f"NAME is one of {', '.join(ASSISTANTS)}.")


def _show_next_steps(installed: "Installed", user: bool) -> None:
    from context_harness.install.lines import find_program

    click.echo("\nStill yours to do:")
    for name in installed.changed:
        title = f"  {ASSISTANTS[name].title:13}"
        click.echo(click.wrap_text(installed.plan.setup(name).approval, 100, title, " " * len(title)))
    click.echo()
    if user:
        click.echo('In any git repository, work as usual. To switch, open another assistant and type "continue".')
    elif not installed.program.is_personal:
        click.echo("These files are fit to commit. ", nl=False)
    click.echo(f"Check the set-up with `{find_program().word} doctor`.")


def _show_changes(plan: "InstallPlan", dry_run: bool) -> None:
    for change in plan.changes:
        if dry_run:
            for line in change.diff():
                click.secho(line, fg=_DIFF_COLOURS.get(line[:1]))
        else:
            click.echo(f"{change.action} {change.path}")


def _show_trouble(plan: "InstallPlan") -> None:
    warn(plan.notes)
    if plan.problems:
        way_out = "Correct that, then run this again. Other files are not affected."
        raise HarnessError("\n".join([*plan.problems, way_out]))


@click.command()
@click.option("--user", is_flag=True, help="Undo `init --user` and list the projects that have a record.")
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Remove only this one. Repeat for more.")
@click.option("--purge", is_flag=True, help="Also delete the record of all work trees and sculpt's git refs.")
@_dry_run_option
def uninstall(user: bool, assistants: tuple[str, ...], purge: bool, dry_run: bool) -> None:
    """Undo this project's `init` or your `init --user`.

    Your files get their original bytes back, plus any edits that you made since. Work and rules stay without --purge.

    \b
    Examples:
        harness-cli uninstall --dry-run
        harness-cli uninstall --assistant kiro
        harness-cli uninstall --user
        harness-cli uninstall --user --purge    # and every project's record
    """
    from context_harness.base.workspace import find_workspace
    from context_harness.install.uninstall import uninstall_project, uninstall_user

    if user:
        plan, deleted, records_left = uninstall_user(assistants, purge=purge, dry_run=dry_run)
    else:
        plan, deleted, records_left = uninstall_project(find_workspace(), assistants, purge=purge, dry_run=dry_run)

    _show_changes(plan, dry_run)
    for path in deleted:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path}")
    if not (plan.changes or deleted or plan.problems):
        click.echo("Nothing to remove.")
    if records_left:
        click.echo("Your work and rules stay in:\n" + "\n".join(f"  {record}" for record in records_left))
        click.echo(f"To delete them too, run `harness-cli uninstall{plan.flag} --purge`.")
    if user and not assistants and (plan.changes or deleted):
        click.echo("A project last used before 0.3.0 is not known here. Run `harness-cli uninstall --purge` in it.")
    _show_trouble(plan)


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="Also show the checks that pass.")
@click.option("--report", is_flag=True, help="Print only what the hooks received: keys and types for a bug report.")
@json_option
def doctor(verbose: bool, report: bool, as_json: bool) -> None:
    """Check this project and each assistant's hooks.

    Shows what needs attention, with its fix. Runs our own installed hook lines with a test payload, and changes
    nothing. Exits 1 on a failure, and 0 if there are only warnings.
    """
    from context_harness.base.findings import Finding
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
                _show_finding(finding)
        if not verbose and (passed := statuses.count("ok")):
            _show_finding(Finding(count(passed, "check"), "ok", "To see them, add --verbose."))
        click.echo(f"\n{count(failures, 'failure')}, {count(warnings, 'warning')}.")
    if failures:
        sys.exit(1)


def _show_finding(finding: "Finding") -> None:
    status = click.style(f"{finding.status:4}", fg=_COLOURS[finding.status])
    click.echo(f"{status}  {finding.area:12}  {_column(finding.message)}")
    if finding.fix:
        click.echo(_INDENT + _column(f"Fix: {finding.fix}"))


def _column(text: str) -> str:
    """Fit a message to a terminal's last column. Control codes, as from a repository's files, are taken out."""
    import shutil
    import textwrap

    text = one_line(text, _MESSAGE_BYTES)
    if not sys.stdout.isatty():
        return text
    width = max(40, shutil.get_terminal_size().columns - len(_INDENT))
    return f"\n{_INDENT}".join(textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False))
