"""Remove secrets from text, keeping its line numbers.

This runs over every indexed file and in every hook. So literal scans find the few places worth a look, and a
pattern is compiled only once its literal has been seen.
"""

from context_harness.base.text import without_escapes
from context_harness.redact.assigned import assigned_secrets
from context_harness.redact.phrases import phrased_secrets
from context_harness.redact.shaped import shaped_secrets
from context_harness.redact.values import MARK

__all__ = ["is_secret_file", "redact"]

_SECRET_NAMES = (
    *(".env", ".envrc", ".flaskenv", ".dev.vars", ".netrc", "_netrc", ".pgpass", "pgpass.conf", ".htpasswd"),
    *(".git-credentials", ".pypirc", ".s3cfg", ".dockercfg", ".vault-token", ".vault_pass", ".my.cnf"),
    *("credentials", "kubeconfig", ".secrets", ".boto", ".terraformrc"),
)
_SECRET_ENDINGS = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keytab", ".ovpn"),
    *(".tfstate", ".tfstate.backup", "/.docker/config.json", "/.kube/config"),
)
_SECRET_STARTS = (".env.", ".env-", ".env_")
#   secrets.yml    secrets.prod.yaml    credentials.toml    client_secret_1.json
_SECRET_SETTINGS, _SETTINGS = ("secrets.", "credentials.", "client_secret"), (".json", ".toml", ".yml", ".yaml")
_SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")


def redact(text: str, path: str = "") -> str:
    """Return the text with each secret marked `[REDACTED]`. `path` names the file it came from, if any."""
    text = _mark_coloured_secrets(text, path.lower()) if "\x1b" in text else text
    cleaned = _mark_secrets(text, path.lower())
    # Removing one secret can change how its neighbour reads, and later passes must find nothing more.
    return text if cleaned is text else _mark_secrets(cleaned, path.lower())


def _mark_coloured_secrets(text: str, path: str) -> str:
    """A colour between a name and its value hides the pair. Only the lines that hold a secret lose their colours."""
    bare = without_escapes(text)
    versions = zip(text.split("\n"), bare.split("\n"), _mark_secrets(bare, path).split("\n"), strict=True)
    return "\n".join(coloured if marked == plain else marked for coloured, plain, marked in versions)


def _mark_secrets(text: str, path: str) -> str:
    plain = text.encode("ascii", "replace")  # one byte a character, so offsets carry over
    lowered = plain.lower()
    spans = [
        *shaped_secrets(text, plain),
        *phrased_secrets(text, lowered),
        *assigned_secrets(text, lowered, path),
    ]
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join([*pieces, text[done:]]) if spans else text


def is_secret_file(path: str) -> bool:
    """Tell whether a file holds secrets by its nature, and so is never indexed or quoted."""
    path = "/" + path.replace("\\", "/").lower()
    name = path.rpartition("/")[2]
    if name.startswith(_SSH_KEYS) and "." not in name.removesuffix(".bak").removesuffix(".old"):
        return True
    if name.startswith(_SECRET_SETTINGS) and name.endswith(_SETTINGS):
        return True
    return name in _SECRET_NAMES or path.endswith(_SECRET_ENDINGS) or name.startswith(_SECRET_STARTS)
