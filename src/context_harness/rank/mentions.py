"""The files that a task names, by path, by file name or as a module."""

import re
from typing import NamedTuple

from context_harness.index.database import File, Index, stem_of
from context_harness.index.words import key

_MAX_WORDS = 150
_MAX_NAMESAKES = 4
_SPAN = r"[\w@~./\\-]{3,300}"


class Mention(NamedTuple):
    file: File
    strength: float  # 1, shared among files of the same name
    as_module: bool  # shop.cart, not shop/cart.py
    in_title: bool


def named_files(index: Index, text: str, project: str) -> tuple[Mention, ...]:
    spans = (span.replace("\\", "/").rstrip("./").lstrip("@") for span in re.findall(_SPAN, text))
    words = list(dict.fromkeys(span for span in spans if "." in span or "/" in span or span.endswith("file")))
    words = [
        word for word in words if word.lower().rpartition("/")[2] not in (project, f"{project}.js") or "src/" in word
    ]
    wanted = {word: {stem_of(word), *map(key, word.rpartition("/")[2].split("."))} for word in words[:_MAX_WORDS]}
    by_name: dict[str, list[File]] = {}
    for file in index.files("name", set().union(*wanted.values())):
        by_name.setdefault(stem_of(file.path), []).append(file)

    title, lowered = text.partition("\n")[0], text.lower().replace("\\", "/")
    found: dict[tuple[int, bool], Mention] = {}
    for word, names in wanted.items():
        files = [file for name in names for file in by_name.get(name, ())]
        by_path = _by_path(word.lower(), files) or _with_spaces(index, word, lowered)
        matches = by_path or _by_module(word.lower(), files)
        for file in matches if len(matches) <= _MAX_NAMESAKES else ():
            mention = Mention(file, 1 / len(matches), not by_path, word in title.replace("\\", "/"))
            found[file.id, mention.as_module] = max(mention, found.get((file.id, mention.as_module), mention))
    return tuple(sorted(found.values(), key=lambda mention: mention.file.path))


def _by_path(word: str, files: list[File]) -> list[File]:
    """Return the files whose path ends with the word, or is the end of it."""
    word = "/" + word.removeprefix("./")
    endings = [file for file in files if word.endswith("/" + file.path.lower())]
    if "/site-packages/" in word or "/node_modules/" in word:
        endings = [file for file in endings if "/" in file.path]
    if endings:
        return [max(endings, key=lambda file: len(file.path))]
    return [file for file in files if f"/{file.path.lower()}".endswith(word)]


def _with_spaces(index: Index, word: str, text: str) -> list[File]:
    """A name with spaces reaches us as its last word."""
    before = text.partition(" " + word.lower())
    if not before[1] or "/" in word:
        return []
    leads = re.split(r"[/\n\"'`]", before[0][-80:])[-1].split(" ")
    names = {stem_of(" ".join([*leads[-length:], word])) for length in range(1, 5)}
    return [file for file in index.files("name", names) if file.path.lower().rpartition("/")[2] in text]


def _by_module(word: str, files: list[File]) -> list[File]:
    """Return the files for the longest start of shop.cart.Cart.total that is a module, with two parts at least."""
    parts = word.replace("/", ".").strip(".").split(".")[:12]
    modules = [("." + file.path.lower().rpartition(".")[0].replace("/", "."), file) for file in files]
    for length in range(len(parts), 1, -1):
        module = "." + ".".join(parts[:length])
        if found := [file for own, file in modules if own.endswith(module)]:
            return found
    return []
