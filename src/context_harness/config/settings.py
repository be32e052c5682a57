"""Every setting, with its default."""

from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace

DEFAULT_BUDGET = 10_000
MIN_BUDGET = 500
MAX_BUDGET = 1_000_000
GUARDS = ("commands", "data", "unread_edits", "done", "collisions")
LOCAL_ORCHESTRATORS = ("mock", "ollama", "openai")  # they stay on this machine unless given another address


class ContextSources(NamedTuple):
    error_logs: tuple[str, ...] = ("logs/*.log", "log/*.log", "*.log")
    source_files: tuple[str, ...] = ()  # empty: every text file that git does not ignore
    recent_diffs: bool = True
    max_files: int = 10


class OllamaSettings(NamedTuple):
    model: str = "llama3.2"
    url: str = ""  # empty: OLLAMA_HOST, or Ollama's own default
    window: int = 4096  # in tokens
    timeout: float = 20


class BedrockSettings(NamedTuple):
    model: str = ""  # empty: Nova Lite, through the Region's inference profile
    region: str = ""
    api_url: str = ""
    timeout: float = 20


class OpenAISettings(NamedTuple):
    model: str = ""
    url: str = "http://localhost:1234/v1"  # LM Studio's
    key_variable: str = ""  # the name of the environment variable that holds the key; empty: none is sent
    timeout: float = 20


class HandoffSettings(NamedTuple):
    auto: bool = True
    max_age_hours: float = 7 * 24


class GuardSettings(NamedTuple):
    commands: str = "block"
    unread_edits: str = "warn"
    done: str = "warn"
    checks: tuple[str, ...] = ()
    data: str = "block"
    deny: tuple[str, ...] = ()  # commands, each as its leading words
    protected: tuple[str, ...] = ()  # .gitignore patterns
    collisions: str = "warn"


class McpSettings(NamedTuple):
    disabled_tools: tuple[str, ...] = ()


class SculptSettings(NamedTuple):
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
    context_sources: ContextSources = ContextSources()
    ollama: OllamaSettings = OllamaSettings()
    bedrock: BedrockSettings = BedrockSettings()
    openai: OpenAISettings = OpenAISettings()
    handoff: HandoffSettings = HandoffSettings()
    guards: GuardSettings = GuardSettings()
    mcp: McpSettings = McpSettings()
    sculpt: SculptSettings = SculptSettings()
    user_hooks: bool = True  # false: the hooks of `init --user` do nothing in this project
    warnings: tuple[str, ...] = ()  # about settings that were ignored
