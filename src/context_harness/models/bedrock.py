"""A client for Amazon Bedrock's Converse API. The team API's Lambda uses it too, with only boto3 installed."""

import os
import re
from typing import Any

from context_harness.models.aws import aws_errors, open_session
from context_harness.models.base import Answer, ModelError, Schema, TooLong, Unavailable, foreign_line, token_count
from context_harness.models.deadline import Deadline

NOVA_LITE = "amazon.nova-lite-v1:0"
# Most Regions serve it only through the inference profile of their geography.
_PROFILES = {"us-gov-": "", "us-": "us.", "eu-": "eu.", "ap-": "apac.", "ca-": "ca."}
_TOOL = "answer"
_DENIED = ("AccessDeniedException", "UnrecognizedClientException", "ExpiredTokenException")


def default_model(region: str) -> str:
    return next((profile for start, profile in _PROFILES.items() if region.startswith(start)), "") + NOVA_LITE


class Bedrock:
    window = 48_000  # Far below Nova's own, because every token costs money and waiting.

    def __init__(self, model: str, region: str, deadline: Deadline) -> None:
        self._session = open_session(region)
        self._deadline = deadline
        self.region: str = self._session.region_name
        self.model = model or default_model(self.region)
        if not re.fullmatch(r"[a-zA-Z0-9][\w.:/-]{0,2047}", self.model, re.ASCII):
            raise ModelError(
                f'"{foreign_line(model, 60)}" is not a model id. Set bedrock.model to one, such as {NOVA_LITE}.'
            )

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> Answer:
        # Nova refuses any other key at the top of a tool's schema.
        bare = {key: schema[key] for key in ("type", "properties", "required") if key in schema}
        tool = {"name": _TOOL, "description": "Report your answer.", "inputSchema": {"json": bare}}
        reply = self._converse(
            system=[{"text": system}],
            messages=[{"role": "user", "content": [{"text": prompt}]}],
            # Nova may think aloud before it calls the tool, and fails if that uses up its tokens.
            inferenceConfig={"maxTokens": answer_tokens + 700, "temperature": 0},
            toolConfig={"tools": [{"toolSpec": tool}], "toolChoice": {"tool": {"name": _TOOL}}},
        )
        usage = reply.get("usage", {})
        for block in reply.get("output", {}).get("message", {}).get("content", []):
            if isinstance(value := block.get("toolUse", {}).get("input"), dict):
                return Answer(value, token_count(usage.get("inputTokens")), token_count(usage.get("outputTokens")))
        reason = reply.get("stopReason", "none given")
        failure = TooLong if reason == "model_context_window_exceeded" else ModelError
        raise failure(f"Bedrock's reply holds no answer (stop reason: {foreign_line(reason, 60)}).")

    def _converse(self, **request: object) -> Any:
        from botocore.config import Config
        from botocore.exceptions import ClientError

        left = self._deadline.left()
        # Even an empty API key would win over the user's credentials.
        signing = {"signature_version": "v4"} if os.environ.get("AWS_BEARER_TOKEN_BEDROCK") == "" else {}
        retries = {"mode": "standard", "total_max_attempts": 2}
        settings = Config(connect_timeout=min(5, left), read_timeout=left, retries=retries, **signing)
        with aws_errors():
            client = self._session.client("bedrock-runtime", config=settings)
            client.meta.events.register("before-send", self._stop_if_late)
            try:
                return client.converse(modelId=self.model, **request)
            except ClientError as error:
                raise self._refusal(error.response) from error
            except (AttributeError, TypeError, ValueError) as error:  # botocore trusts the shape of a reply.
                raise ModelError("Bedrock's reply is not in the form of the Converse API.") from error

    def _stop_if_late(self, **_: object) -> None:
        self._deadline.left()

    def _refusal(self, response: Any) -> ModelError:
        status = response["ResponseMetadata"].get("HTTPStatusCode", 0)
        code, message = (foreign_line(response["Error"].get(key) or "").rstrip(".") for key in ("Code", "Message"))
        words = f"HTTP {status}, {code}: {message}"
        if code in _DENIED or status in (401, 403):
            return ModelError(
                f"Access denied to {self.model} in {self.region} ({words}). "
                "Renew your AWS credentials, or ask for bedrock:InvokeModel on that model."
            )
        if status in (408, 429) or status >= 500:
            return Unavailable(f"Bedrock is busy or failing ({words}). Try again later.")
        failure = TooLong if "too long" in message.lower() or "too many input tokens" in message.lower() else ModelError
        return failure(f"Bedrock refused the request ({words}). Check that {self.region} offers {self.model}.")
