"""What stands in for a retired command."""

import click

from context_harness import retired


def no_op(name: str) -> click.Command | None:
    """Return a command that takes any arguments and says what replaced it, or None if the name was never ours."""
    if name not in retired.COMMANDS:
        return None
    return click.Command(
        name,
        callback=lambda: click.echo(retired.notice(name, retired.COMMANDS[name]), err=True),
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
        add_help_option=False,
    )
