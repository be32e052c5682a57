import json

import click

from context_harness.base.workspace import find_workspace
from context_harness.config import settings_that_need_trust
from context_harness.config.trust import record_trust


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
