"""Point each assistant at the scripted model. Each function returns its environment and its flags."""

import json
from collections.abc import Callable
from typing import NamedTuple

from support.real.model import URL

KEY = "dummy-key-for-the-scripted-model"


def _merge_json(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values, indent=1))


def _claude_code(home, root, trust, approve, model):
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []}}
    if trust:
        state["projects"] = {str(root): {"hasTrustDialogAccepted": True}}
    _merge_json(home / ".claude.json", state)
    if approve:
        allowed = ["Bash", "Read", "Edit", "Write", "mcp__harness"]
        _merge_json(home / ".claude/settings.json", {"permissions": {"allow": allowed}})
    env = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": KEY} | ({"ANTHROPIC_MODEL": model} if model else {})
    quiet = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
    return env | dict.fromkeys(quiet, "1"), []


def _codex(home, root, trust, approve, model):
    lines = ['model_provider = "mock"', "check_for_update_on_startup = false"]
    lines += [f'model = "{model}"'] if model else []
    lines += ['approval_policy = "never"', 'sandbox_mode = "danger-full-access"'] if approve else []
    lines += ["[analytics]", "enabled = false", "[features]", "plugins = false", "daemon_auto_start = false"]
    lines += [f"[projects.{json.dumps(str(root))}]", 'trust_level = "trusted"'] if trust else []
    lines += ["[model_providers.mock]", 'name = "mock"', f'base_url = "{URL}/v1"', 'env_key = "MOCK_API_KEY"']
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text("\n".join([*lines, 'wire_api = "responses"', ""]))
    return {"MOCK_API_KEY": KEY}, ["--dangerously-bypass-hook-trust"] if trust else []


def _gemini(home, root, trust, approve, model):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "model": {"name": model or "gemini-2.5-pro"},
        "tools": {"allowed": ["run_shell_command", "replace", "write_file"] if approve else []},
    }
    # On a busy machine, its interactive shell may report no output for a quick command.
    settings["tools"]["shell"] = {"enableInteractiveShell": False}
    _merge_json(home / ".gemini/settings.json", settings)
    if trust:
        _merge_json(home / ".gemini/trustedFolders.json", {str(root): "TRUST_FOLDER"})
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_NO_RELAUNCH": "true"}
    return env, ["--yolo"] if approve else []


def _copilot(home, root, trust, approve, model):
    if trust:
        _merge_json(home / ".copilot/config.json", {"trustedFolders": [str(root)]})
    env = {
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": model or "mock-model",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    return env, ["--allow-all-tools"] if approve else []


def _opencode(home, root, trust, approve, model):
    options = {"baseURL": f"{URL}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"mock-model": {}}, "options": options}
    settings = {"autoupdate": False, "share": "disabled", "model": "mock/mock-model", "provider": {"mock": provider}}
    _merge_json(home / ".config/opencode/opencode.json", settings)
    quiet = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    return {f"OPENCODE_DISABLE_{name}": "1" for name in quiet} | {"npm_config_offline": "true"}, []


class Client(NamedTuple):
    program: str
    set_up: Callable
    ready: str  # what its UI draws once it takes a prompt
    folder: str = ""  # where it is installed, inside REAL_CLIENTS_CACHE


CLIENTS = {
    "claude-code": Client("claude", _claude_code, "shift+tab to cycle"),
    "codex": Client("codex", _codex, "for shortcuts"),
    "gemini": Client("gemini", _gemini, "Type your message"),
    "copilot": Client("copilot", _copilot, "? help"),
    "opencode": Client("opencode", _opencode, "Ask anything"),
    "opencode-2": Client("opencode", _opencode, "mock-model", folder="opencode-2"),
}
