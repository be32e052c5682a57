from typing import Any

from context_harness.config import Config  # SHIM: use orchestrators.choose.check_orchestrator
from context_harness.orchestrators import choose


def check_orchestrator(config: Config) -> list[tuple[Any, str]]:
    return [(finding.status, finding.message) for finding in choose.check_orchestrator(config)]
