"""One HTTP exchange with a model service: no redirect, a capped answer, and no proxy unless asked for."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from context_harness.base.text import json_object
from context_harness.models import Deadline, ModelError, TooLong, Unavailable, foreign_line

_MAX_REPLY_BYTES = 4_000_000
_ADDRESS = r"(?:(https?)://)?([\w.-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?(/[\w.~/-]*)?"
# An address may be copied from where the server binds, and so name every interface.
_CONNECTABLE = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
_TOO_LONG = r"(?i)context.(?:length|size|window)|too long|too many (?:input )?tokens"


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

    def is_too_long(self) -> bool:
        """Tell whether the request was refused for its length. Most servers say so only in words."""
        if self.status == 429:  # "Too many tokens" then means too many a minute.
            return False
        return self.status == 413 or bool(re.search(_TOO_LONG, self.complaint()))

    def refusal(self, server: str, advice: str, for_length: str = "") -> ModelError:
        """Return the error that this reply stands for."""
        said = f"{server} answered {self.complaint()}."
        if self.is_too_long():
            return TooLong(f"{said} {for_length or advice}")
        if self.status in (408, 429) or self.status >= 500:
            return Unavailable(f"{said} Try again later.")
        return ModelError(f"{said} {advice}")


def split_address(text: str, setting: str, example: str) -> tuple[str, str, str, str]:
    """Return the scheme, host, port and path. Only plain forms pass, so the trust check saw the same host."""
    plain = re.fullmatch(_ADDRESS, text, re.ASCII | re.IGNORECASE)
    if not plain or int(plain[3] or 0) > 65_535:
        raise ModelError(f"{setting} is not an address such as {example}. Correct it.")
    scheme, host, port, path = plain.groups("")
    return scheme.lower(), _CONNECTABLE.get(host, host.lower()), port, path.rstrip("/")


def post(
    url: str, data: bytes, deadline: Deadline, headers: Mapping[str, str], use_proxy: bool = False, if_down: str = ""
) -> HttpReply:
    """Send JSON. `if_down` is what to tell the user if nothing accepts the connection."""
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
                raise Unavailable(if_down or f"Nothing answers at {url}. Check the address and the network.") from error
            raise Unavailable(f"The exchange with {url} broke off ({type(error).__name__}).") from error
