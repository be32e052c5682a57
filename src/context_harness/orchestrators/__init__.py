"""Orchestrators choose among ranked excerpts. These are their names, and `choose.py` is the way in."""

from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING
from context_harness.config import Config

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

DEFAULT = "mock"  # also the one that answers when another fails
WITH_A_MODEL = ["ollama", "bedrock", "openai"]  # Each has settings of that name, and a client in `providers.py`.
PROVIDERS = [DEFAULT, *WITH_A_MODEL]
_PLUG_IN_GROUP = "context_harness.orchestrators"


def plain_name(name: str) -> str:
    return name.strip().lower() or DEFAULT


def reads_code(name: str) -> bool:
    """Tell whether an orchestrator needs the candidates' text, as every model and plug-in does."""
    return plain_name(name) != DEFAULT


def warms_up(name: str) -> bool:
    return name == "ollama"


def warm_up(config: Config) -> None:
    """Have a local model loaded in the background, so that the first `/harness` need not wait for that."""
    if warms_up(config.orchestrator):
        from context_harness.base import background

        background.start_module("context_harness.models.ollama", config.workspace.root)


def plug_ins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name.lower(): entry for entry in entry_points(group=_PLUG_IN_GROUP)}


def require_known(name: str) -> None:
    """Raise HarnessError unless an orchestrator of this name is built in or installed. Loads no plug-in."""
    if name in PROVIDERS or name in (installed := plug_ins()):
        return
    from context_harness.models import foreign_line

    known = ", ".join(dict.fromkeys([*PROVIDERS, *sorted(installed)]))
    raise HarnessError(
        f'There is no orchestrator named "{foreign_line(name, 60)}". Use one of {known}, '
        "or install its plug-in in the same environment as harness-cli."
    )
