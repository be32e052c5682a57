"""The commands that an assistant starts, and a person seldom does: `hook` and `mcp`."""

import sys
from importlib.util import find_spec

import click

from context_harness.base.errors import HarnessError
from context_harness.base.workspace import find_workspace
from context_harness.cli.common import ASSISTANT


@click.command()
@click.option("--assistant", type=ASSISTANT, required=True, help="The assistant whose settings hold this line.")
@click.option("--event", default="", help="The assistant's name for the event where its payload gives none.")
@click.option("--user", is_flag=True, help="Do nothing outside a git work tree or in a project that opted out.")
def hook(assistant: str, event: str, user: bool) -> None:
    """Answer one event of an assistant. `init` installs these lines.

    It reads the assistant's JSON on standard input, records the event and answers in that assistant's form.
    It exits 0, except to refuse a tool in Kiro. Its own faults go to `doctor`.

    \b
    Example:
        echo '{"hook_event_name": "UserPromptSubmit", "prompt": "/harness fix the cart"}' |
            harness-cli hook --assistant claude-code
    """
    from context_harness.hooks import run_hook

    arguments = ["--assistant", assistant, "--event", event]
    if user:
        arguments.append("--user")
    raise SystemExit(run_hook(arguments))


@click.command()
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False),
    help="A folder of the project if the host starts servers elsewhere.",
)
@click.option("--assistant", type=ASSISTANT, help="Credit the work to this assistant.")
def mcp(root: str | None, assistant: str | None) -> None:
    """Serve bundles and past work over MCP.

    For hosts without hooks, such as Windsurf, VS Code and Zed. The host starts it and talks to it on standard input
    and output. It needs the [mcp] extra.

    \b
    Example:
        harness-cli mcp --root ~/work/shop
    """
    if not find_spec("mcp"):
        raise HarnessError(
            "The MCP server needs the extra `context-harness[mcp]`. Run install-harness.sh again with "
            'HARNESS_EXTRAS=mcp in front, or `pipx install --force "CLONE[mcp]"`.'
        )
    workspace = find_workspace(root)
    if not root and workspace.is_home:
        raise HarnessError(f"The server was started in {workspace.root}, which is not a project. Add --root FOLDER.")

    from context_harness.mcp import make_server

    if sys.stdin.isatty():
        click.echo("Waiting for an MCP host on standard input. Hosts start this themselves; Ctrl-C ends it.", err=True)
    make_server(workspace, assistant or "mcp").run()
