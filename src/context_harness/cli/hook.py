import click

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

    raise SystemExit(run_hook(["--assistant", assistant, "--event", event, *(["--user"] if user else [])]))
