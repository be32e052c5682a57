"""Context Harness. The public API loads on first use, so that hooks do not pay for it."""

__version__ = "0.3.0"
__all__ = ["Choice", "HarnessError", "Orchestrator", "collect_context", "get_orchestrator", "load_config"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from context_harness.api import Choice, HarnessError, Orchestrator, collect_context, get_orchestrator, load_config


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from context_harness import api

    return getattr(api, name)
