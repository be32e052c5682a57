"""The team API's Lambda: the step that `harness-cli` runs for Bedrock, under the stack's role."""

import json
import os
from base64 import b64decode
from typing import Any

from context_harness.base.errors import HarnessError
from context_harness.models import Deadline, ModelError, TimedOut, Unavailable
from context_harness.models.bedrock import BedrockClient
from context_harness.orchestrators.step import ask_to_choose
from context_harness.orchestrators.team_api import MAX_REQUEST_BYTES, read_request

SECONDS = 25  # The function is stopped at 28.


def handle(event: dict[str, Any], _context: object = None) -> dict[str, Any]:
    """Answer one request. Messages and tracebacks can quote code, so the log gets only a status and a class name."""
    fault = None
    try:
        status, body = _answer(event)
    except ModelError as error:
        status = 504 if isinstance(error, TimedOut) else 503 if isinstance(error, Unavailable) else 502
        body, fault = {"error": str(error)}, type(error).__name__
    except HarnessError as error:
        status, body = 400, {"error": str(error)}
    except Exception as error:
        fault = type(error).__name__
        status, body = 500, {"error": f"The handler raised {fault}."}
    print(json.dumps({"status": status, "fault": fault}))
    return {"statusCode": status, "headers": {"Content-Type": "application/json"}, "body": json.dumps(body)}


def _answer(event: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    deadline = Deadline(SECONDS)
    body = event.get("body") or ""
    data = b64decode(body) if event.get("isBase64Encoded") else body.encode("utf-8", "replace")
    if len(data) > MAX_REQUEST_BYTES:
        return 413, {"error": f"The request is larger than {MAX_REQUEST_BYTES:,} bytes."}
    task, candidates = read_request(data)
    model = BedrockClient(os.environ["MODEL_ID"], os.environ["AWS_REGION"], deadline)
    return 200, deadline.run(lambda: ask_to_choose(model, task, candidates))._asdict()
