import os
import sys

import click

from context_harness.cli.common import warn

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as a shell reports them


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def run(command: tuple[str, ...]) -> None:
    """Run a command and keep its failures for the next bundle.

    Long output is cut down to its failures and last lines, and the full log is saved. Exits as the command did.

    \b
    Example:
        harness-cli run -- pytest -q
    """
    from context_harness.redact import redact
    from context_harness.run import execute, report

    if sys.stderr.isatty():
        click.echo("Running. The output follows when the command ends.", err=True)
    try:
        finished = execute(command)
    except OSError as error:
        shell = 'cmd /c "..."' if sys.platform == "win32" else "sh -c '...'"
        advice = f"For pipes, `&&` or variables, name a shell: `harness-cli run -- {shell}`."
        click.echo(f"Error: {redact(command[0])} could not be started: {error.strerror}. {advice}", err=True)
        sys.exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE)
    # A crash on Windows has a code such as 0xC0000005, which Python can exit with only as a negative number.
    exit_code = finished.exit_code
    if exit_code >= 2**31:
        exit_code -= 2**32
    try:
        text, summary, warnings = report(command, finished)
        click.echo(text, nl=bool(text))
        click.echo(summary, err=True)
        warn(warnings)
    except OSError:  # The reader has gone, as after `| head`; Python would exit 120 over the unwritten rest.
        os._exit(exit_code)
    except (Exception, KeyboardInterrupt) as error:  # Scripts rely on the exit code, whatever happens to us.
        warn([f"The command ran, but its output could not be reported: {error!r}"])
    sys.exit(exit_code)
