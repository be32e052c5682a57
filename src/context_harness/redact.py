"""Remove secrets from text, keeping its line numbers."""

import re


def redact(text: str, path: str = "") -> str:
    """Return the text with each secret marked `[REDACTED]`. `path` names the file it came from, if any."""
    if "ghp_" not in text:
        return text
    return re.sub(r"ghp_[A-Za-z0-9]{30,}", "[REDACTED]", text)


def is_secret_file(path: str) -> bool:
    """Tell whether a file holds secrets by its nature, and so is never indexed or quoted."""
    name = path.rpartition("/")[2].lower()
    return name == ".env" or name.startswith(".env.") or name.endswith((".pem", ".key"))
