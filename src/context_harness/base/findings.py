"""What one check of `doctor` says."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """The fields are the keys of `doctor --json`."""

    area: str  # "config", "git", an assistant's name...
    status: Literal["ok", "warn", "fail"]
    message: str
    fix: str = ""  # never empty for a warning or a failure
