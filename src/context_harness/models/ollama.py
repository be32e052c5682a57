"""A client for Ollama that keeps code on this machine, unless the user trusted another.

Run as a program, with a project's folder, it loads that project's model.
"""

import json
import re
import sys
from functools import cached_property
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from context_harness.config import Config, load_config
from context_harness.config.trust import is_loopback, is_trusted, ollama_host
from context_harness.models.base import (
    Deadline,
    ModelAnswer,
    ModelError,
    Schema,
    TooLong,
    Unavailable,
    foreign_line,
    json_answer,
    says_too_long,
    token_count,
)
from context_harness.models.transport import HttpReply, NoConnection, post

CLOUD_ENDINGS = (":cloud", "-cloud")  # of the models that a local Ollama forwards to its cloud
_ADDRESS = r"(https?://)?([\w.-]*|\[[0-9a-f:]+\])(:[0-9]+)?(/[\w.~/-]*)?"
_PORTS = {"": 11434, "http": 80, "https": 443}
_LOOPBACK = {4: "127.0.0.1", 6: "::1"}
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
        details = self._checked(self._post("show", {}))
        if details.get("remote_host") or details.get("remote_model"):
            raise cloud_refusal(self.model, "ollama.model")
        window = self._wanted_window
        if isinstance(facts := details.get("model_info"), dict):
            for name, value in facts.items():
                if name.endswith(".context_length") and token_count(value):
                    window = min(window, value)
        return window

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> ModelAnswer:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        reply = self._chat(messages, {"temperature": 0, "num_predict": answer_tokens}, format=schema)
        if reply.status == 400 and says_too_long(reply.complaint()):
            raise TooLong(f"Ollama refused the prompt with {reply.complaint()}.")
        if reply.status == 400:
            raise ModelError(f"Ollama refused the request with {reply.complaint()}. Try another ollama.model.")
        body = self._checked(reply)
        message = body.get("message")
        prompt_tokens = token_count(body.get("prompt_eval_count"))
        if isinstance(message, dict) and (value := json_answer(message.get("content"))) is not None:
            return ModelAnswer(value, prompt_tokens, token_count(body.get("eval_count")))
        if prompt_tokens + answer_tokens > self.window:
            raise TooLong("The prompt left no room for the answer. Raise ollama.window.")
        fault = "is not the JSON that was asked for"
        if body.get("done_reason") == "length":
            fault = "was cut short"
        raise ModelError(f"The answer of {foreign_line(self.model)} {fault}. Try another ollama.model.")

    def load(self) -> None:
        """Bring the model into memory, with the window that `ask` uses: another would load it again."""
        self._checked(self._chat([], {}))

    def _chat(self, messages: list[dict[str, str]], options: dict[str, int], **fields: object) -> HttpReply:
        # Left to truncate or shift, Ollama drops the start of a long prompt and still answers 200.
        fixed = {"stream": False, "think": False, "truncate": False, "shift": False, "keep_alive": _KEEP_ALIVE}
        return self._post(
            "chat", {"messages": messages, "options": options | {"num_ctx": self.window}, **fixed, **fields}
        )

    def _post(self, route: str, fields: dict[str, Any]) -> HttpReply:
        try:
            return post(f"{self.url}/api/{route}", json.dumps({"model": self.model} | fields).encode(), self._deadline)
        except NoConnection as error:
            raise Unavailable(f"Ollama is not running at {self.url}. Start it with `ollama serve`.") from error

    def _checked(self, reply: HttpReply) -> dict[str, Any]:
        if reply.status == 200 and reply.body is not None:
            return reply.body
        if reply.status == 404 and reply.body is not None:
            # The name may come from a cloned repository, and this is a command that people will paste.
            name = "MODEL"
            if re.fullmatch(r"\w[\w.:/-]{0,200}", self.model):
                name = self.model
            raise ModelError(f"The model {name} is not pulled. Run `ollama pull {name}`.")
        if reply.status == 429 or reply.status >= 500:
            raise Unavailable(f"Ollama answered {reply.complaint()}. Its log may say more.")
        raise ModelError(f"{self.url} answered with {reply.complaint()}. Check that Ollama is what listens there.")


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
    """Read an address as Ollama reads OLLAMA_HOST. Only plain forms pass, so the trust check saw the same host."""
    if text in ("::", "::1"):
        text = f"[{text}]"
    try:
        if not re.fullmatch(_ADDRESS, text, re.ASCII | re.IGNORECASE):
            raise ValueError(text)
        if "://" not in text:
            text = f"//{text}"
        parts = urlsplit(text)
        port = parts.port or _PORTS[parts.scheme]
    except ValueError:
        raise ModelError(f"{source} is not an address such as http://127.0.0.1:11434. Correct it.") from None
    return f"{parts.scheme or 'http'}://{_connectable(parts.hostname or '')}:{port}{parts.path.rstrip('/')}"


def _connectable(host: str) -> str:
    """OLLAMA_HOST is also where the server binds, so it may name every interface."""
    try:
        address = ip_address(host)
    except ValueError:
        return host or "127.0.0.1"
    if address.is_unspecified:
        host = _LOOPBACK[address.version]
    if address.version == 6:
        return f"[{host}]"
    return host


if __name__ == "__main__":
    loading = Deadline(_LOADING_SECONDS)
    loading.run(OllamaClient(load_config(sys.argv[1]), loading).load)
