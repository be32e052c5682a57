"""A client for any server that speaks OpenAI's chat completions: LM Studio, llama.cpp, vLLM or a hosted service."""

import json
import os
import re
from typing import Any

from context_harness.base.text import json_object
from context_harness.config import Config
from context_harness.config.settings import OpenAISettings
from context_harness.config.trust import is_loopback
from context_harness.models import Deadline, ModelAnswer, ModelError, Schema, TooLong, json_answer, token_count
from context_harness.models.ollama import CLOUD_ENDINGS, cloud_refusal
from context_harness.models.transport import HttpReply, post, split_address

_ROUTE = "/chat/completions"
# The protocol cannot ask for a window. Local servers start with a small one, and some cut a longer prompt in silence.
_LOCAL_WINDOW, _HOSTED_WINDOW = 4096, 16_000
_THINKING_TOKENS = 1_500  # A reasoning model's thoughts count as part of its answer.
# Servers disagree on these fields. One that a refusal names is sent in its other form, or not at all.
_OTHER_FORMS = {"temperature": "", "max_tokens": "max_completion_tokens", "response_format": ""}


class OpenAIClient:
    def __init__(self, config: Config, deadline: Deadline) -> None:
        settings = config.openai  # without any that needs trust and lacks it
        self.url = base_url(settings.url or OpenAISettings().url)
        self.model = settings.model
        server_window = _HOSTED_WINDOW if self.url.startswith("https:") else _LOCAL_WINDOW
        self.window = server_window - _THINKING_TOKENS
        self._window_advice = f"Load the model with a window of {server_window:,} tokens or more."
        self._key = _read_key(settings.key_variable)
        self._deadline = deadline
        if is_loopback(self.url) and self.model.lower().endswith(CLOUD_ENDINGS):
            raise cloud_refusal(self.model, "openai.model")

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> ModelAnswer:
        request: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": prompt}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
            "max_tokens": answer_tokens + _THINKING_TOKENS,
            "temperature": 0,
        }
        reply = self._post(request)
        while field := _refused_field(reply, request):
            value = request.pop(field)
            if other_form := _OTHER_FORMS[field]:
                request[other_form] = value
            reply = self._post(request)
        if reply.status in (401, 403):
            raise reply.refusal(self.url, "Set openai.key_variable to the name of a variable that holds a valid key.")
        if reply.status != 200 or reply.body is None or reply.body.get("error"):
            raise reply.refusal(self.url, "Check openai.model and openai.url.", self._window_advice)
        return self._answer(reply.body)

    def _answer(self, body: dict[str, Any]) -> ModelAnswer:
        match body:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                was_cut = choice.get("finish_reason") == "length"
            case _:
                raise ModelError("The reply is not the JSON that was asked for. Check openai.model and openai.url.")
        value = json_answer(message.get("content"))
        if value is None and was_cut:
            raise TooLong(f"The answer was cut short. {self._window_advice}")
        if value is None:  # LM Studio files some models' whole answer under their reasoning.
            value = json_answer(message.get("reasoning_content") or message.get("reasoning"))
        if value is None:
            raise ModelError("The answer is not the JSON that was asked for. Try another openai.model.")
        usage = body.get("usage")
        return ModelAnswer(value, token_count(usage, "prompt_tokens"), token_count(usage, "completion_tokens"))

    def _post(self, request: dict[str, Any]) -> HttpReply:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        data = json.dumps(request).encode()
        is_hosted = self.url.startswith("https:") and not is_loopback(self.url)
        stopped = f"Nothing answers at {self.url}. Start the server, or correct openai.url."
        reply = post(self.url + _ROUTE, data, self._deadline, headers, use_proxy=is_hosted, if_down=stopped)
        if self._key and reply.status != 200:  # A server may quote the key that it refuses.
            return reply._replace(body=json_object(json.dumps(reply.body).replace(self._key, "[REDACTED]")))
        return reply


def base_url(address: str) -> str:
    scheme, host, port, path = split_address(address.strip(), "openai.url", "http://localhost:1234/v1")
    if not scheme and is_loopback(host):
        scheme = "http"
    if port:
        host += f":{port}"
    return f"{scheme or 'https'}://{host}{path.removesuffix(_ROUTE) or '/v1'}"


def _read_key(variable: str) -> str:
    if not variable:
        return ""
    key = os.environ.get(variable, "").strip()
    if re.fullmatch(r"[!-~]+", key):
        return key
    # Someone may have pasted the key itself in place of its variable's name.
    name = "That variable"
    if re.fullmatch(r"[A-Z][A-Z0-9_]{0,60}", variable):
        name = variable
    raise ModelError(f"openai.key_variable must name an environment variable that holds the key. {name} holds none.")


def _refused_field(reply: HttpReply, request: dict[str, Any]) -> str:
    if reply.status not in (400, 422) or reply.is_too_long():
        return ""
    return next((field for field in _OTHER_FORMS if field in request and field in reply.complaint()), "")
