"""The set-up commands: `init`, `uninstall`, `doctor` and `trust`."""

import json
import shutil
import sys
import textwrap
from typing import TextIO

import click

from context_harness import __version__
from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import count, one_line
from context_harness.base.workspace import find_workspace
from context_harness.cli.common import ASSISTANT, json_option, print_json, warn
from context_harness.config import settings_that_need_trust
from context_harness.config.trust import record_trust
from context_harness.install.lines import find_program
from context_harness.install.plan import InstallPlan, UserPlan

_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff and make none.")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
_INDENT = " " * 20
_MESSAGE_BYTES = 2000


@click.command()
@click.option("--user", is_flag=True, help="Set up your own assistants for every git repository.")
@click.option("--assistant", "assistants", type=ASSISTANT, multiple=True, help="Set up only this one. Repeat for more.")
@click.option("--minimal", is_flag=True, help="Install the prompt hook alone: /harness without guards.")
@click.option("--strict", is_flag=True, help="Make every guard block.")
@_dry_run_option
@click.option("--launcher", type=click.File(encoding="utf-8"), hidden=True)  # for scripts/install-harness.sh
def init(
    user: bool, assistants: tuple[str, ...], minimal: bool, strict: bool, dry_run: bool, launcher: TextIO | None
) -> None:
    """Add /harness and its hooks to your assistants.

    With --user it sets up the assistants that you have for all your projects, and changes none. Without, it writes
    files that a team can commit: for {always_set_up} and any other that it finds.
    Your own settings keep every byte. Run it again after an upgrade, or after switching a guard on or off.

    \b
    Examples:
        harness-cli init --user
        harness-cli init
        harness-cli init --assistant codex --dry-run
    """
    from context_harness.install.init import install, likely_assistants

    if minimal and strict:
        raise click.UsageError("--minimal installs no guards, so it cannot go with --strict.")
    if user and (strict or launcher):
        raise click.UsageError("--strict and --launcher change one project, so they cannot go with --user.")
    plan = _new_plan(user, dry_run)
    chosen = list(assistants) or likely_assistants(plan)
    changed = install(plan, chosen, minimal, strict, launcher.read() if launcher else "")

    _show_changes(plan)
    if not chosen:
        again = f"{find_program().word} init --user"
        click.echo("Context Harness is ready, but found no assistant to set up. Next, do one of these:")
        click.echo(f"  Install your assistant, then run: {again}")
        click.echo(f"  Or name it now: {again} --assistant NAME")
        click.echo(f"NAME is one of {', '.join(ASSISTANTS)}.")
    elif not plan.changes and not plan.problems:
        click.echo(f"Nothing to change. Set up already: {', '.join(ASSISTANTS[name].title for name in chosen)}.")
    elif changed and not dry_run:
        _show_next_steps(plan, changed)
    _show_trouble(plan)


_ALWAYS_SET_UP = ", ".join(row.title for row in ASSISTANTS.values() if row.always_set_up)
init.help = str(init.help).format(always_set_up=_ALWAYS_SET_UP)


def _new_plan(user: bool, dry_run: bool) -> InstallPlan:
    if user:
        return UserPlan(dry_run)
    return InstallPlan(find_workspace(), dry_run)


def _show_next_steps(plan: InstallPlan, assistants: list[str]) -> None:
    click.echo("\nStill yours to do:")
    for name in assistants:
        title = f"  {ASSISTANTS[name].title:13}"
        click.echo(click.wrap_text(plan.setup(name).approval, 100, title, " " * len(title)))
    click.echo()
    if plan.is_for_user:
        click.echo('In any git repository, work as usual. To switch, open another assistant and type "continue".')
    elif not find_program().is_personal:
        click.echo("These files are fit to commit. ", nl=False)
    click.echo(f"Check the set-up with `{find_program().word} doctor`.")


def _show_changes(plan: InstallPlan) -> None:
    for change in plan.changes:
        if plan.dry_run:
            for line in change.diff():
                click.secho(line, fg=_DIFF_COLOURS.get(line[:1]))
        else:
            click.echo(f"{change.action} {change.path}")
    for path in dict.fromkeys(plan.deleted):
        click.echo(f"{'Would remove' if plan.dry_run else 'Removed'} {path}")


def _show_trouble(plan: InstallPlan) -> None:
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
    from context_harness.install.uninstall import uninstall_project, uninstall_user

    plan = _new_plan(user, dry_run)
    if user:
        records_left = uninstall_user(plan, assistants, purge)
    else:
        records_left = uninstall_project(plan, assistants, purge)

    _show_changes(plan)
    if not (plan.changes or plan.deleted or plan.problems):
        click.echo("Nothing to remove.")
    if records_left:
        click.echo("Your work and rules stay in:\n" + "\n".join(f"  {record}" for record in records_left))
        click.echo(f"To delete them too, run `harness-cli uninstall{plan.flag} --purge`.")
    if user and not assistants and (plan.changes or plan.deleted):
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


def _show_finding(finding: Finding) -> None:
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


@click.command()
def trust() -> None:
    """Allow the settings that reach outside this project.

    A cloned repository's config cannot read outside the project, load a plug-in or send code off the machine until
    you run this. It accepts today's values only: if one changes, it is ignored again.
    """
    workspace = find_workspace()
    settings = settings_that_need_trust(workspace)
    record_trust(workspace, settings)
    for key, value in settings:
        click.echo(f"Trusted {key} = {json.dumps(value)}")
    if not settings:
        click.echo("No setting here needs trust.")
