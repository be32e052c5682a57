# SHIM
from context_harness.guards import verdict
from context_harness.hooks.run import Run


def keep_warning(run: Run, warning: str) -> None:
    verdict.keep_warning(run.config.workspace, run.firing.assistant, run.firing.conversation, warning)


def take_warning(run: Run) -> str:
    return verdict.take_warning(run.config.workspace, run.firing.assistant, run.firing.conversation)
