"""A client for Amazon Bedrock's Converse API. The team API's Lambda uses it too, with only boto3 installed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from context_harness.models import (
    Deadline,
    ModelAnswer,
    ModelError,
    Schema,
    TooLong,
    Unavailable,
    foreign_line,
    json_answer,
    token_count,
)
from context_harness.models.transport import HttpReply

NO_CREDENTIALS = "No AWS credentials were found. Run `aws configure` or `aws sso login`, or set AWS_PROFILE."
NOVA_LITE = "amazon.nova-lite-v1:0"
# Most Regions serve it only through the inference profile of their geography.
_PROFILES = {"us-gov-": "", "us-": "us.", "eu-": "eu.", "ap-": "apac.", "ca-": "ca."}
_TOOL = "answer"
_THINKING_TOKENS = 700  # Nova may think aloud before it calls the tool, and fails if that uses up its tokens.
_DENIED = ("AccessDeniedException", "UnrecognizedClientException", "ExpiredTokenException")


def default_model(region: str) -> str:
    for start, profile in _PROFILES.items():
        if region.startswith(start):
            return profile + NOVA_LITE
    return NOVA_LITE


class BedrockClient:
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

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> ModelAnswer:
        # Nova refuses any other key at the top of a tool's schema.
        bare = {key: schema[key] for key in ("type", "properties", "required") if key in schema}
        tool = {"name": _TOOL, "description": "Report your answer.", "inputSchema": {"json": bare}}
        inference = {"maxTokens": answer_tokens + _THINKING_TOKENS}
        if "amazon.nova" in self.model:  # Its tool calls are unreliable otherwise. Some other models refuse any value.
            inference["temperature"] = 0
        request = {
            "system": [{"text": system}],
            "messages": [{"role": "user", "content": [{"text": prompt}]}],
            "inferenceConfig": inference,
        }
        tools = {"tools": [{"toolSpec": tool}]}
        try:
            reply = self._converse(**request, toolConfig={**tools, "toolChoice": {"tool": {"name": _TOOL}}})
        except ModelError as error:
            if not re.search(r"tool.?choice", str(error), re.IGNORECASE):  # Some models cannot be made to use a tool.
                raise
            reply = self._converse(**request, toolConfig=tools)
        return _answer(reply)

    def _converse(self, **request: object) -> Any:
        from botocore.config import Config
        from botocore.exceptions import ClientError

        left = self._deadline.left()
        signing = {}
        if os.environ.get("AWS_BEARER_TOKEN_BEDROCK") == "":  # Even an empty API key wins over the user's credentials.
            signing["signature_version"] = "v4"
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
        code, message = (foreign_line(response["Error"].get(key) or "") for key in ("Code", "Message"))
        reply = HttpReply(status, {"error": f"{code}: {message}"})
        if code in _DENIED or status in (401, 403):
            advice = "Renew your AWS credentials, or ask for bedrock:InvokeModel on that model."
            return ModelError(f"Access denied to {self.model} in {self.region}, with {reply.complaint()}. {advice}")
        return reply.refusal("Bedrock", f"Check that {self.region} offers {self.model}.")


def _answer(reply: Any) -> ModelAnswer:
    """Return the tool's input. A model that was not forced to call it may have answered in text."""
    blocks = reply.get("output", {}).get("message", {}).get("content", [])
    calls = [block.get("toolUse", {}).get("input") for block in blocks]
    texts = [json_answer(block.get("text")) for block in blocks]
    usage = reply.get("usage", {})
    for value in calls + texts:
        if isinstance(value, dict):
            return ModelAnswer(value, token_count(usage, "inputTokens"), token_count(usage, "outputTokens"))
    reason = reply.get("stopReason", "none given")
    no_answer = f"Bedrock's reply holds no answer (stop reason: {foreign_line(reason, 60)})."
    if reason == "model_context_window_exceeded":
        raise TooLong(no_answer)
    raise ModelError(no_answer)


def open_session(region: str) -> Any:
    """Return a boto3 session in this Region or, if it is empty, in the user's own."""
    try:
        import boto3
    except ImportError:
        raise ModelError("The bedrock extra is missing. Install `context-harness[bedrock]`.") from None
    with aws_errors():  # boto3 itself reads only AWS_DEFAULT_REGION.
        session = boto3.Session(region_name=region.lower() or os.environ.get("AWS_REGION") or None)
        found = session.region_name
    if not found:
        raise ModelError("No AWS Region is set. Set bedrock.region, or AWS_REGION.")
    # It becomes part of a host name, and a cloned repository may have set it.
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]{2,12}){1,2}-[0-9]{1,2}", found):
        raise ModelError(
            f'"{foreign_line(found, 60)}" is not an AWS Region. Set bedrock.region to one, such as us-east-1.'
        )
    return session


@contextmanager
def aws_errors() -> Iterator[None]:
    """Turn botocore's failures, other than a service's own refusal, into ModelError."""
    from botocore import exceptions

    try:
        yield
    except exceptions.NoCredentialsError as error:
        raise ModelError(NO_CREDENTIALS) from error
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise Unavailable(f"AWS could not be reached: {foreign_line(error)}") from error
    except (exceptions.BotoCoreError, exceptions.ClientError) as error:
        raise ModelError(f"The AWS setup does not work: {foreign_line(error)}") from error
