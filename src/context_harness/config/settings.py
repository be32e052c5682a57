"""Every setting, with its default."""

from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace

DEFAULT_BUDGET = 10_000
MIN_BUDGET = 500
MAX_BUDGET = 1_000_000
GUARDS = ("commands", "unread_edits", "done")


class Sources(NamedTuple):
    error_logs: tuple[str, ...] = ("logs/*.log", "log/*.log", "*.log")
    source_files: tuple[str, ...] = ()  # empty: every text file that git does not ignore
    recent_diffs: bool = True
    max_files: int = 10


class Ollama(NamedTuple):
    model: str = "llama3.2"
    url: str = ""  # empty: OLLAMA_HOST, or Ollama's own default
    window: int = 4096  # in tokens
    timeout: float = 20


class Bedrock(NamedTuple):
    model: str = ""  # empty: Nova Lite, through the Region's inference profile
    region: str = ""
    api_url: str = ""
    timeout: float = 20


class Handoff(NamedTuple):
    auto: bool = True
    max_age_hours: float = 12


class Guards(NamedTuple):
    commands: str = "block"
    unread_edits: str = "warn"
    done: str = "warn"
    checks: tuple[str, ...] = ()


class Mcp(NamedTuple):
    disabled_tools: tuple[str, ...] = ()


class Sculpt(NamedTuple):
    """Prices in USD per million tokens; 0 where unknown."""

    input_price: float = 0
    output_price: float = 0
    outer_input_price: float = 0
    outer_output_price: float = 0
    max_tokens: int = 5_000_000


class Config(NamedTuple):
    """A project and its settings. `Config(workspace)` has the defaults."""

    workspace: Workspace
    orchestrator: str = "mock"
    budget: int = DEFAULT_BUDGET
    context_sources: Sources = Sources()
    ollama: Ollama = Ollama()
    bedrock: Bedrock = Bedrock()
    handoff: Handoff = Handoff()
    guards: Guards = Guards()
    mcp: Mcp = Mcp()
    sculpt: Sculpt = Sculpt()
    warnings: tuple[str, ...] = ()  # about settings that were ignored
