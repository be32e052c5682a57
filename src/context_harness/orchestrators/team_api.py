"""The request to the team's API, for both ends: its Lambda imports this module."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from context_harness.base.errors import HarnessError
from context_harness.base.text import json_object, shorten_middle
from context_harness.config.settings import BedrockSettings
from context_harness.config.trust import is_loopback
from context_harness.models import Deadline, ModelError, Unavailable
from context_harness.models.bedrock import NO_CREDENTIALS, aws_errors, open_session
from context_harness.models.transport import post
from context_harness.orchestrators.base import Candidate, Choice, Task
from context_harness.orchestrators.step import checked_choice

ROUTE = "/choose"
MAX_REQUEST_BYTES = 1_000_000
MAX_CANDIDATES = 400
_VERSION = 1
_TEXT_BYTES = 40_000  # No model's prompt shows more of one text.


def ask_team_api(settings: BedrockSettings, deadline: Deadline, task: Task, candidates: Sequence[Candidate]) -> Choice:
    url = _route_url(settings.api_url)
    data = write_request(task, candidates)
    reply = post(url, data, deadline, _signed_headers(url, settings.region, data), use_proxy=not is_loopback(url))
    if reply.status == 200 and reply.body is not None:
        return checked_choice(reply.body, {candidate.id for candidate in candidates})
    if reply.status in (401, 403):
        raise ModelError(
            f"Access denied by the team API, with {reply.complaint()}. "
            "Renew your AWS credentials, or ask its owner for the caller policy."
        )
    if reply.status in (429, 503, 504):
        raise Unavailable(f"The team API is busy: it answered {reply.complaint()}. Try again later.")
    raise ModelError(f"The team API answered with {reply.complaint()}. Check bedrock.api_url, or tell the API's owner.")


def write_request(task: Task, candidates: Sequence[Candidate]) -> bytes:
    """Return a request with as many of the best candidates as the API accepts."""
    errors = [shorten_middle("\n\n".join(task.errors), _TEXT_BYTES)] if task.errors else []
    head = {"version": _VERSION, "task": shorten_middle(task.text, _TEXT_BYTES), "role": task.role, "errors": errors}
    rows = [c._replace(text=shorten_middle(c.text, _TEXT_BYTES))._asdict() for c in candidates[:MAX_CANDIDATES]]
    while len(data := json.dumps(head | {"candidates": rows}).encode()) > MAX_REQUEST_BYTES:
        rows = rows[: len(rows) * 3 // 4]
    return data


def read_request(data: bytes) -> tuple[Task, list[Candidate]]:
    """Return what a request holds, or raise HarnessError. The message never quotes the request."""
    request = json_object(data)
    if request is None:
        raise HarnessError("The body must be a JSON object.")
    if request.get("version") != _VERSION:
        raise HarnessError(f"This API reads version {_VERSION} only. Deploy it again from the caller's release.")
    text, role, errors, rows = _fields(request, {"task": str, "role": str, "errors": list, "candidates": list})
    if not all(isinstance(error, str) for error in errors):
        raise HarnessError('"errors" must hold strings.')
    if not 1 <= len(rows) <= MAX_CANDIDATES:
        raise HarnessError(f'"candidates" must hold from 1 to {MAX_CANDIDATES} excerpts.')
    candidates = [Candidate(*_fields(row, Candidate.__annotations__)) for row in rows]
    if len({c.id for c in candidates if re.fullmatch(r"\w{1,16}", c.id)}) < len(candidates):
        raise HarnessError('Each "id" must be unique, of 1 to 16 letters and digits.')
    return Task(text, role, tuple(errors)), candidates


def _fields(row: object, kinds: Mapping[str, type]) -> list[Any]:
    values = [row.get(name) if isinstance(row, dict) else None for name in kinds]
    for (name, kind), value in zip(kinds.items(), values, strict=True):
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise HarnessError(f'"{name}" is missing, or not of type {kind.__name__}.')
    return values


def _route_url(address: str) -> str:
    plain = re.fullmatch(r"(https?)://[\w.:\[\]-]+(/[\w.~/-]*)?", address, re.ASCII | re.IGNORECASE)
    if not plain or (plain[1].lower() == "http" and not is_loopback(address)):
        raise ModelError("bedrock.api_url is not an https:// address. Set it to the ApiUrl that the stack printed.")
    return address.rstrip("/").removesuffix(ROUTE) + ROUTE


def _signed_headers(url: str, region: str, data: bytes) -> dict[str, str]:
    # The signature must name the API's Region, whichever one the user works in.
    own_region = re.search(r"\.execute-api\.([a-z0-9-]+)\.", urlsplit(url).hostname or "")
    session = open_session(own_region[1] if own_region else region)
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    request = AWSRequest("POST", url, {"Content-Type": "application/json"}, data)
    with aws_errors():
        credentials = session.get_credentials()
        if credentials is None:
            raise ModelError(NO_CREDENTIALS)
        SigV4Auth(credentials.get_frozen_credentials(), "execute-api", session.region_name).add_auth(request)
    return dict(request.headers)
