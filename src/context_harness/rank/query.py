"""What a task asks for, in the index's terms, and the files that it names."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from context_harness.base import kinds
from context_harness.base.text import shorten_middle
from context_harness.collect.records import Frame
from context_harness.index.database import File, Index, stem_of
from context_harness.index.words import key, terms
from context_harness.rank.intent import ROUTINE_WORDS, without_boilerplate, without_frames

_MAX_TEXT = 12_000
_MAX_TITLE = 240
_MAX_TERMS = 250
_MAX_NAMES = 80
_MAX_PHRASES = 40
_PHRASE_TERMS = 4
_SCOPE = r"\s*(?:[(\[][^)\]]{1,30}[)\]]|[\w./()-]{1,40}:)"
_NAME = r"([`.]?)([A-Za-z_]\w{2,})([`(]?)"
#   ValueError: no such column     "the quoted words"
_MESSAGE = r"(?:Error|Exception|Warning|error|panic)\b: ?(.{12,200})|[\"`“]([^\"`”\n]{12,200})[\"`”]"
_VERBS = "add write fix update improve repair extend anade agrega escribe arregla actualiza"
# Words that make a task one about such files, and whether they count only as the object of an opening verb.
_ABOUT = (
    (kinds.TEST, "test spec prueba", True),
    (kinds.TEST, "flaky", False),
    (kinds.DOC, "readme changelog docs documentacion tutorial", False),
    (kinds.DOC, "documentation guide", True),
    (kinds.CONFIG, "ci workflow dockerfile makefile dependency dependencia bump", False),
    (kinds.EXAMPLE, "example demo benchmark ejemplo", True),
)
_MAX_WORDS = 150
_MAX_NAMESAKES = 4
_SPAN = r"[\w@~./\\-]{3,300}"


class Mention(NamedTuple):
    file: File
    strength: float  # 1, shared among files of the same name
    as_module: bool  # shop.cart, not shop/cart.py
    in_title: bool


class Query(NamedTuple):
    title: dict[str, float]  # the first line's terms, each with its rarity
    terms: dict[str, float]  # every term, by rarity and by how often the task uses it, the weightiest first
    rarity: dict[str, float]
    emphasis: dict[str, float]  # how much the task dwells on each term, and how soon it comes to it
    title_names: frozenset[str]  # whole words of the first line, as `words.key` writes them
    scope: frozenset[str]  # the words of a leading tag, such as "parser:" or "[cli]"
    pairs: tuple[str, ...]  # neighbouring terms of the first line
    code_names: dict[str, float]  # words written as code, by how often
    phrases: tuple[str, ...]  # runs of terms from messages and quotations
    lines: frozenset[str]  # the terms of each line, to recognise pasted code
    frames: tuple[Frame, ...]  # the task's own, then the logs'
    logged_frames: tuple[Frame, ...]
    prose: dict[str, float]  # the first terms outside code blocks
    mentions: tuple[Mention, ...]
    changed: frozenset[str]  # files with uncommitted work
    kinds: frozenset[int]  # besides source, the kinds of file that the task is about
    absent: tuple[str, ...]  # the first line's terms that no file has, though a path or a commit may


def read_query(
    index: Index,
    task: str,
    context: str = "",
    frames: Sequence[Frame] = (),
    logged_frames: Sequence[Frame] = (),
    changed: Collection[str] = (),
) -> Query:
    """`context` is what else bears on the task, such as a log's failure or the last findings."""
    whole = shorten_middle(f"{task.strip()}\n{context}".strip(), _MAX_TEXT)
    project = index.fact("project") or ""
    text = without_boilerplate(whole)
    title = text.partition("\n")[0][:_MAX_TITLE]
    routine = {*terms(ROUTINE_WORDS), *terms(project)}
    title_terms = [term for term in terms(title) if term not in routine] or terms(title)
    counts = Counter(term for term in terms(text) if term not in routine or term in title_terms)
    rarity = _rarities(index, list(counts)[:_MAX_TERMS])
    own_names = {key(project), *map(key, project.split("."))}
    scope = re.match(_SCOPE, title)
    stress = {term: 1 + math.log(counts[term]) + (term in title_terms) for term in rarity}
    weights = {term: rare * stress[term] for term, rare in rarity.items()}
    return Query(
        title={term: rarity[term] for term in title_terms if term in rarity},
        terms=dict(sorted(weights.items(), key=lambda pair: -pair[1])),
        rarity=rarity,
        emphasis={term: value / math.sqrt(1 + place / 8) for place, (term, value) in enumerate(stress.items())},
        title_names=frozenset(map(key, re.findall(r"\w[\w-]*\w", title) + re.findall(r"\w{2,}", title))) - own_names,
        scope=frozenset(map(key, re.findall(r"[\w-]+", scope[0] if scope else ""))) - own_names,
        pairs=tuple(f"{a} {b}" for a, b in pairwise(terms(title)) if a in rarity and b in rarity),
        code_names={name: weight for name, weight in _code_names(text).items() if name not in own_names},
        phrases=_phrases(without_frames(whole) if "\n" in whole else whole),
        lines=frozenset(" ".join(found) for line in text.split("\n") if len(found := terms(line)) >= 3),
        frames=tuple(dict.fromkeys([*frames, *logged_frames])),
        logged_frames=tuple(logged_frames),
        prose={t: weights[t] for t in terms(re.sub(r"(?s)```.*?(?:```|$)", " ", text))[:60] if t in weights},
        mentions=_named_files(index, whole, project),
        changed=frozenset(changed),
        kinds=_kinds_asked_for(terms(title)),
        absent=tuple(term for term in dict.fromkeys(title_terms) if term not in rarity),
    )


def _kinds_asked_for(title: list[str]) -> frozenset[int]:
    verbs = terms(_VERBS)
    objects = {
        word
        for place, verb in enumerate(title[:2])
        if verb in verbs and (place == 0 or title[0] == "pleas")
        for word in title[place + 1 : place + 4]
    }
    return frozenset(
        kind for kind, words, needs_verb in _ABOUT if set(terms(words)).intersection(objects if needs_verb else title)
    )


def _rarities(index: Index, wanted: list[str]) -> dict[str, float]:
    files = index.fact("searchable") or 1
    frequencies = {term: index.frequency(term) for term in wanted}
    return {term: math.log(1 + (max(files - n, 0) + 0.5) / (n + 0.5)) for term, n in frequencies.items() if n}


def _code_names(text: str) -> dict[str, float]:
    found = Counter(
        key(name)
        for before, name, after in re.findall(_NAME, text)
        if before or after or "_" in name or not (name[1:].islower() or name.isupper())
    )
    return {name: 1 + math.log(times) for name, times in found.most_common(_MAX_NAMES) if name}


def _phrases(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for message, quotation in re.findall(_MESSAGE, text):
        words = terms(message or quotation)
        if len(words) >= 3:
            found += (" ".join(words[at : at + _PHRASE_TERMS]) for at in range(max(len(words) - _PHRASE_TERMS + 1, 1)))
    return tuple(dict.fromkeys(found))[:_MAX_PHRASES]


def _named_files(index: Index, text: str, project: str) -> tuple[Mention, ...]:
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
