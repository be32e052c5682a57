"""Orchestrators choose among ranked excerpts. This is the table of them, and `choose.py` is the way in."""

from collections.abc import Callable

from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING, NamedTuple
from context_harness.config import Config

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from context_harness.orchestrators.base import Provider

DEFAULT = "mock"  # also the one that answers when another fails
_PLUG_IN_GROUP = "context_harness.orchestrators"


class ProviderRow(NamedTuple):
    module: str  # in this package; only its own users should wait for it to load
    class_name: str
    timeout: Callable[[Config], float] | None = None  # None for one that asks no model
    warm_up: str = ""  # a module to run in the background as a conversation starts

    def load(self) -> "type[Provider]":
        module = __import__(f"{__name__}.{self.module}", fromlist=[self.class_name])
        provider: type[Provider] = getattr(module, self.class_name)
        return provider


PROVIDERS = {
    "mock": ProviderRow("base", "MockOrchestrator"),
    "ollama": ProviderRow("servers", "OllamaOrchestrator", lambda c: c.ollama.timeout, "context_harness.models.ollama"),
    "bedrock": ProviderRow("bedrock", "BedrockOrchestrator", lambda c: c.bedrock.timeout),
    "openai": ProviderRow("servers", "OpenAIOrchestrator", lambda c: c.openai.timeout),
}
WITH_A_MODEL = [name for name, row in PROVIDERS.items() if row.timeout]


def plain_name(name: str) -> str:
    return name.strip().lower() or DEFAULT


def reads_code(name: str) -> bool:
    """Tell whether an orchestrator needs the candidates' text, as every model and plug-in does."""
    return plain_name(name) in WITH_A_MODEL or plain_name(name) not in PROVIDERS


def warms_up(name: str) -> bool:
    return name in PROVIDERS and bool(PROVIDERS[name].warm_up)


def warm_up(config: Config) -> None:
    """Have a local model loaded in the background, so that the first `/harness` need not wait for that."""
    if warms_up(config.orchestrator):
        from context_harness.base import background

        background.start_module(PROVIDERS[config.orchestrator].warm_up, config.workspace.root)


def plug_ins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name.lower(): entry for entry in entry_points(group=_PLUG_IN_GROUP)}


def require_known(name: str) -> None:
    """Raise HarnessError unless an orchestrator of this name is built in or installed. Loads no plug-in."""
    if name in PROVIDERS or name in (installed := plug_ins()):
        return
    from context_harness.models.base import foreign_line

    known = ", ".join(dict.fromkeys([*PROVIDERS, *sorted(installed)]))
    raise HarnessError(
        f'There is no orchestrator named "{foreign_line(name, 60)}". Use one of {known}, '
        "or install its plug-in in the same environment as harness-cli."
    )
