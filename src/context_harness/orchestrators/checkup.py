"""What `doctor` says about the configured orchestrator. No check sends any of the project's text."""

from typing import Literal, NamedTuple

from context_harness.base.errors import HarnessError
from context_harness.config import Config
from context_harness.models.base import Unavailable
from context_harness.models.deadline import Deadline
from context_harness.orchestrators.base import Candidate, Task
from context_harness.orchestrators.pause import pause_notice
from context_harness.orchestrators.registry import consult, require_known, timeout_of

_SECONDS = 10
_TASK = Task("Fix the sum.", "debugger")
_CANDIDATE = Candidate("c1", "sum.py", 1, 2, "add", "def add(a, b):\n    return a - b", 1.0, False)


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]
    message: str  # with the way out, unless all is well


def check_orchestrator(config: Config) -> list[Finding]:
    name = config.orchestrator or "mock"
    try:
        findings = [Finding("ok", _try(config, name))]
    except HarnessError as error:
        findings = [Finding("warn" if isinstance(error, Unavailable) else "fail", f"{name}: {error}")]
    if notice := pause_notice(config.workspace, name):
        findings.append(Finding("warn", f"{name}: {notice}"))
    return findings


def _try(config: Config, name: str) -> str:
    require_known(name)
    seconds = min(_SECONDS, timeout_of(config, name))
    if name == "mock":
        return "mock: needs no model."
    if name == "ollama":  # A question would first load the model, which can take minutes.
        from context_harness.models.ollama import Ollama

        deadline = Deadline(seconds)
        ollama = Ollama(config, deadline)
        window = deadline.run(lambda: ollama.window)
        return f"ollama: {ollama.model} is ready at {ollama.url}, with a window of {window:,} tokens."
    consult(config, name, seconds, _TASK, [_CANDIDATE])
    through = f" through {config.bedrock.api_url}" if name == "bedrock" and config.bedrock.api_url else ""
    return f"{name}: answered a test question{through}."
