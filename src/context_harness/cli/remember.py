import click

from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.cli.common import TextCommand, json_option, print_json, text_or_stdin, warn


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
    from context_harness.config import load_config
    from context_harness.record import Record
    from context_harness.work import rules
    from context_harness.work.relay import change_rules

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
        _name_the_files(workspace)


def _print_rules(workspace: Workspace) -> None:
    from context_harness.config.rules import load_rules
    from context_harness.work.rules import cleaned

    rules = [
        {
            "number": rule.number,
            "text": cleaned(workspace, rule.text),
            "deny": [cleaned(workspace, words) for words in rule.deny],
            "protect": rule.protect,
            "user": rule.user,
        }
        for rule in load_rules(workspace)
    ]
    print_json({"rules": rules, "file": workspace.rules_file(), "userFile": workspace.rules_file(user=True)})


def _name_the_files(workspace: Workspace) -> None:
    from context_harness.config.rules import other_lines

    for path in workspace.rules_files():
        click.echo(f"Kept in {path}, which you can edit.")
        if lines := other_lines(path):
            warn([f'No assistant is given line {", ".join(map(str, lines))} of that file. A rule starts with "- ".'])
