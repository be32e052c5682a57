"""A client for Ollama that keeps code on this machine, unless the user trusted another.

Run as a program, with a project's folder, it loads that project's model.
"""

import json
import re
import sys
from functools import cached_property
from typing import Any

from context_harness.config import Config, load_config
from context_harness.config.trust import is_loopback, is_trusted, ollama_host
from context_harness.models import (
    Deadline,
    ModelAnswer,
    ModelError,
    Schema,
    TooLong,
    foreign_line,
    json_answer,
    token_count,
)
from context_harness.models.transport import post, split_address

CLOUD_ENDINGS = (":cloud", "-cloud")  # of the models that a local Ollama forwards to its cloud
_PORTS = {"": 11434, "http": 80, "https": 443}
_KEEP_ALIVE = "30m"
_LOADING_SECONDS = 180  # Ollama gives up loading if its client leaves, and a large model is slow.


class OllamaClient:
    def __init__(self, config: Config, deadline: Deadline) -> None:
        self.url = server_url(config)
        self.model = config.ollama.model or Config(config.workspace).ollama.model
        self._wanted_window = config.ollama.window
        self._deadline = deadline

    @cached_property
    def window(self) -> int:
        """The window, in tokens. This also checks that the model is local, so every request with code reads it."""
        if self.model.lower().endswith(CLOUD_ENDINGS):
            raise cloud_refusal(self.model, "ollama.model")
        details = self._post("show", {})
        if details.get("remote_host") or details.get("remote_model"):
            raise cloud_refusal(self.model, "ollama.model")
        facts = details.get("model_info") or {}
        own = [token_count(facts, name) for name in facts if name.endswith(".context_length")]
        return min([self._wanted_window, *filter(None, own)])

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> ModelAnswer:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        body = self._chat(messages, {"temperature": 0, "num_predict": answer_tokens}, format=schema)
        message = body.get("message")
        prompt_tokens = token_count(body, "prompt_eval_count")
        if isinstance(message, dict) and (value := json_answer(message.get("content"))) is not None:
            return ModelAnswer(value, prompt_tokens, token_count(body, "eval_count"))
        if prompt_tokens + answer_tokens > self.window:
            raise TooLong("The prompt left no room for the answer. Raise ollama.window.")
        fault = "is not the JSON that was asked for"
        if body.get("done_reason") == "length":
            fault = "was cut short"
        raise ModelError(f"The answer of {foreign_line(self.model)} {fault}. Try another ollama.model.")

    def load(self) -> None:
        """Bring the model into memory, with the window that `ask` uses: another would load it again."""
        self._chat([], {})

    def _chat(self, messages: list[dict[str, str]], options: dict[str, int], **fields: object) -> dict[str, Any]:
        # Left to truncate or shift, Ollama drops the start of a long prompt and still answers 200.
        fields |= {"stream": False, "think": False, "truncate": False, "shift": False, "keep_alive": _KEEP_ALIVE}
        return self._post("chat", {"messages": messages, "options": options | {"num_ctx": self.window}, **fields})

    def _post(self, route: str, fields: dict[str, Any]) -> dict[str, Any]:
        data = json.dumps({"model": self.model} | fields).encode()
        stopped = f"Ollama is not running at {self.url}. Start it with `ollama serve`."
        reply = post(f"{self.url}/api/{route}", data, self._deadline, {}, if_down=stopped)
        if reply.status == 200 and reply.body is not None:
            return reply.body
        if reply.status == 404 and reply.body is not None:
            # The name may come from a cloned repository, and this is a command that people will paste.
            name = "MODEL"
            if re.fullmatch(r"\w[\w.:/-]{0,200}", self.model):
                name = self.model
            raise ModelError(f"The model {name} is not pulled. Run `ollama pull {name}`.")
        advice = "Check that Ollama is what listens there, or try another ollama.model."
        raise reply.refusal(self.url, advice, for_length="Raise ollama.window.")


def cloud_refusal(model: str, setting: str) -> ModelError:
    return ModelError(
        f"{foreign_line(model)} is a cloud model, which would send code off this machine. Set {setting} to a local one."
    )


def server_url(config: Config) -> str:
    """Return the server to use. The config holds an `ollama.url` on another machine only if the user trusted it."""
    if config.ollama.url:
        return _parse_address(config.ollama.url, "ollama.url")
    written = ollama_host()
    url = _parse_address(written, "OLLAMA_HOST")
    # Exporting it for other tools is no consent: any clone may switch this orchestrator on.
    if not is_loopback(url) and not is_trusted(config.workspace, "OLLAMA_HOST", written):
        raise ModelError(
            f"OLLAMA_HOST names another machine ({url}), so no code was sent. To allow it, run `harness-cli trust`."
        )
    return url


def _parse_address(text: str, source: str) -> str:
    """Read an address as Ollama reads OLLAMA_HOST."""
    if text in ("::", "::1"):
        text = f"[{text}]"
    scheme, host, port, path = split_address(text, source, "http://127.0.0.1:11434")
    return f"{scheme or 'http'}://{host}:{port or _PORTS[scheme]}{path}"


if __name__ == "__main__":
    loading = Deadline(_LOADING_SECONDS)
    loading.run(OllamaClient(load_config(sys.argv[1]), loading).load)
