"""Remove secrets from text, keeping its line numbers.

This runs over every indexed file and in every hook. So literal scans find the few places worth a look, and a
pattern is compiled only once its literal has been seen.
"""

from collections.abc import Iterator, Sequence

from context_harness.base.text import without_escapes
from context_harness.redact.assigned import assigned_secrets
from context_harness.redact.env import env_values, is_distinctive
from context_harness.redact.phrases import phrased_secrets
from context_harness.redact.shaped import shaped_secrets
from context_harness.redact.typed import answered_passwords, typed_passwords
from context_harness.redact.values import MARK, Span, is_mixed, is_random, pattern

__all__ = ["env_values", "is_secret_file", "redact", "redact_answer", "redact_edit", "secrets_in"]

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
#   ./.env:3:TOKEN=…    HEAD:api/.env:TOKEN=…    .env-4-TOKEN=…
_FOUND_LINE = r"(?m)^(?:[\w~^/.-]{1,60}:)??([^\s:]{1,200}?)(?::\d+:|-\d+-|:)(?:export )?[A-Za-z_][\w.]* ?= ?(\S.*)"
#   diff --git a/.env b/.env    ==> .env <==    .env above numbered lines        Each runs to the next heading.
_FILE_SECTION = (
    r"(?m)^(?:diff --git .* b/(.+)|==> (.+) <==)((?:\n(?!diff --git |==> |commit ).*)*)"
    r"|^(\S{1,200})((?:\n\d+[:-].*)+)"
)
_SECTION_VALUE = r"(?m)^(?:[ +-]|\d+[:-])?(?:export )?[\w.]+ ?= ?(\S.*)"
_PROSE = (".md", ".txt", ".rst", ".adoc")
_PLACES_JUDGED = 20  # of an edit's text in its file
_SURROUNDINGS = 300  # characters on each side


def redact(text: str, path: str = "", known: Sequence[str] = ()) -> str:
    """Return the text with each secret marked `[REDACTED]`.

    `path` names the file that it came from, if any. `known` are values to remove wherever they stand.
    """
    path = path.lower()
    if "\x1b" in text:
        text = _mark_coloured_secrets(text, path, known)
    cleaned = _mark_secrets(text, path, known)
    # Removing one secret can change how its neighbour reads, and later passes must find nothing more.
    if cleaned is text:
        return text
    return _mark_secrets(cleaned, path, ())


def redact_answer(question: str, answer: str) -> str:
    """Return an answer without the secret that `question`, an assistant's reply or dialog, asked for.

    Other secrets are left to `redact`.
    """
    return _marked(answer, list(answered_passwords(question, answer)))


def secrets_in(text: str, question: str = "") -> list[str]:
    """Return the secrets in a person's words, to pass as `known` for the commands and replies that may repeat them."""
    spans = [*_secrets(text, "", ()), *answered_passwords(question, text)]
    values = {text[start:end] for start, end in spans}
    return sorted(filter(is_distinctive, values))


def redact_edit(old: str, new: str, path: str, file_text: str, known: Sequence[str] = ()) -> tuple[str, str]:
    """Redact both sides of an edit, each as it reads in its line: a bare value does not show that it is a password.

    `file_text` is the file just after the edit, or just before it.
    """
    present = new if new and new in file_text else old
    surroundings: list[tuple[str, str]] = []
    at = file_text.find(present) if present else -1
    while at >= 0 and len(surroundings) < _PLACES_JUDGED:
        end = at + len(present)
        surroundings.append((file_text[max(at - _SURROUNDINGS, 0) : at], file_text[end : end + _SURROUNDINGS]))
        at = file_text.find(present, end)
    return _redact_side(old, surroundings, path, known), _redact_side(new, surroundings, path, known)


def _redact_side(side: str, surroundings: list[tuple[str, str]], path: str, known: Sequence[str]) -> str:
    if not surroundings:  # The file has changed since, so a lone word that may be a password has to go.
        word = side.strip().strip("\"',;")
        is_lone_word = pattern(r"[^\s()\[\]{}<>]{8,200}").fullmatch(word) is not None
        if is_lone_word and (is_random(word) or (is_mixed(word) and not pattern(r"[_./]").search(word))):
            side = side.replace(word, MARK)
    spans = []
    for before, after in surroundings:
        for start, end in _secrets(before + side + after, path.lower(), known):
            spans.append((max(start - len(before), 0), min(end - len(before), len(side))))
    return redact(_marked(side, [(start, end) for start, end in spans if start < end]), path, known)


def _mark_coloured_secrets(text: str, path: str, known: Sequence[str]) -> str:
    """A colour between a name and its value hides the pair. Only the lines that hold a secret lose their colours."""
    bare = without_escapes(text)
    versions = zip(text.split("\n"), bare.split("\n"), _mark_secrets(bare, path, known).split("\n"), strict=True)
    lines = []
    for coloured, plain, marked in versions:
        if marked == plain:
            lines.append(coloured)
        else:
            lines.append(marked)
    return "\n".join(lines)


def _mark_secrets(text: str, path: str, known: Sequence[str]) -> str:
    return _marked(text, list(_secrets(text, path, known)))


def _secrets(text: str, path: str, known: Sequence[str]) -> Iterator[Span]:
    plain = text.encode("ascii", "replace")  # one byte a character, so offsets carry over
    lowered = plain.lower()
    yield from shaped_secrets(text, plain)
    yield from phrased_secrets(text, lowered)
    yield from assigned_secrets(text, lowered, path)
    if not path or path.endswith(_PROSE):
        yield from typed_passwords(text, lowered)
    if not path and b".env" in lowered:
        yield from _values_of_secret_files(text)
    for value in known:
        at = text.find(value)
        while at >= 0:
            yield at, at + len(value)
            at = text.find(value, at + len(value))


def _values_of_secret_files(text: str) -> Iterator[Span]:
    """Yield the values that grep, git or `head` print under the name of a secret file."""
    for line in pattern(_FOUND_LINE).finditer(text):
        if is_secret_file(line[1]):
            yield line.span(2)
    for section in pattern(_FILE_SECTION).finditer(text):
        if is_secret_file((section[1] or section[2] or section[4]).strip()):
            yield from (line.span(1) for line in pattern(_SECTION_VALUE).finditer(text, *section.span()))


def _marked(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def is_secret_file(path: str) -> bool:
    """Tell whether a file holds secrets by its nature, and so is never indexed or quoted."""
    path = "/" + path.replace("\\", "/").lower()
    name = path.rpartition("/")[2]
    if name.startswith(_SSH_KEYS) and "." not in name.removesuffix(".bak").removesuffix(".old"):
        return True
    if name.startswith(_SECRET_SETTINGS) and name.endswith(_SETTINGS):
        return True
    return name in _SECRET_NAMES or path.endswith(_SECRET_ENDINGS) or name.startswith(_SECRET_STARTS)
