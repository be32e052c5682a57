"""The stamp in each installed text. It tells an outdated text from one that the user changed, in any clone."""

import re
import zlib
from typing import Literal

from context_harness.base.templating import render_template

# Raise it with every change to templates/install/, so that an older release leaves the newer text alone.
REVISION = 1
PLACEHOLDER = "@stamp@"
_STAMP = re.compile(r"context-harness revision (\d{1,6}), checksum ([0-9a-f]{8})")

State = Literal["current", "missing", "outdated", "unneeded", "changed", "newer", "foreign"]


def stamp(text: str, revision: int = REVISION) -> str:
    """Fill in the placeholder of a rendered template."""
    return text.replace(PLACEHOLDER, f"context-harness revision {revision}, checksum {_checksum(text)}")


def render_stamped(template: str, **values: object) -> str:
    return stamp(render_template(f"install/{template}", stamp=PLACEHOLDER, **values))


def text_states(text: str | None, wanted: str | None) -> dict[str, State]:
    """Compare an installed text with the one that is wanted. The result is empty if we have no business there."""
    found = _STAMP.search(text or "")
    if text is None or not found:
        return {"": "missing" if text is None else "foreign"} if wanted else {}
    if found[2] != _checksum(text.replace(found[0], PLACEHOLDER)):
        return {"": "changed"}
    if wanted is None:
        return {"": "unneeded"}
    if int(found[1]) > REVISION:
        return {"": "newer"}
    return {"": "current" if found[0] in wanted else "outdated"}


def _checksum(text: str) -> str:
    """White space does not count: git and formatters change it without anyone meaning to."""
    words = "".join(text.removeprefix("\ufeff").split())
    return f"{zlib.crc32(words.encode('utf-8', 'surrogateescape')):08x}"
