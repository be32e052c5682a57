"""One HTTP exchange with a model service: no redirect, a capped answer, and no proxy unless asked for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from context_harness.base.text import json_object
from context_harness.models.base import Deadline, ModelError, Unavailable, foreign_line

_MAX_REPLY_BYTES = 4_000_000


class NoConnection(Unavailable):
    """Nothing accepted the connection."""


class HttpReply(NamedTuple):
    status: int
    body: dict[str, Any] | None  # None unless it is a whole JSON object

    def complaint(self) -> str:
        """Return the status, with the server's own words for it if there are any."""
        if self.status == 200 and self.body is None:
            return "something other than whole JSON"
        body = self.body or {}
        error = body.get("error") or body.get("message") or body.get("detail") or ""
        if isinstance(error, dict):
            error = error.get("message", error)
        if words := foreign_line(error).rstrip("."):
            return f"HTTP {self.status} ({words})"
        return f"HTTP {self.status}"


def post(
    url: str, data: bytes, deadline: Deadline, headers: Mapping[str, str] | None = None, *, use_proxy: bool = False
) -> HttpReply:
    import requests
    from urllib3.exceptions import HTTPError, MaxRetryError

    with requests.Session() as session:
        session.trust_env = use_proxy
        session.auth = lambda request: request  # Or an entry in ~/.netrc would replace the signature.
        session.get_redirect_target = lambda resp: None  # type: ignore[method-assign]
        session.headers.update({"Content-Type": "application/json", "Accept-Encoding": "identity"})
        try:
            with session.post(url, data, headers=headers, timeout=deadline.left(), stream=True) as response:
                received = bytearray()
                for chunk in response.iter_content(65_536):
                    received += chunk
                    if len(received) > _MAX_REPLY_BYTES:
                        raise ModelError(f"The answer from {url} is larger than 4 MB, so it is no model's.")
                return HttpReply(response.status_code, json_object(received))
        except (requests.RequestException, HTTPError) as error:
            deadline.left()
            if isinstance(error, requests.exceptions.SSLError):
                raise ModelError(f"No secure connection could be made to {url}. Check its certificate.") from error
            if error.args and isinstance(error.args[0], MaxRetryError):
                raise NoConnection(f"Nothing answers at {url}. Check the address and the network.") from error
            raise Unavailable(f"The exchange with {url} broke off ({type(error).__name__}).") from error
