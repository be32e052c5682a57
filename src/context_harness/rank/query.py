"""What a task asks for, in the index's terms, and the files that it names."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from context_harness.base import kinds
from context_harness.base.hints import NamedTuple
from context_harness.base.text import shorten_middle
from context_harness.collect.frames import Frame
from context_harness.index.database import File, Index, stem_of
from context_harness.index.words import key, terms
from context_harness.rank.intent import (
    ROUTINE_WORDS,
    is_about_a_fault,
    is_order,
    split_request,
    without_boilerplate,
    without_frames,
)

_MAX_TEXT = 12_000
_MAX_TITLE = 240
_MAX_TERMS = 250
_MAX_NAMES = 80
_MAX_PHRASES = 40
_PHRASE_TERMS = 4
# Every task needs these, so they are compiled on import, while git is still at work.
_SCOPE = re.compile(r"^\s*(?:[(\[][^)\]]{1,30}[)\]]|[\w./()-]{1,40}:)")  # parser:     [cli]
_NAME = re.compile(r"([`.]?)([A-Za-z_]\w{2,})([`(]?)")
_SPAN = re.compile(r"[\w@~./\\\u200c\u200d-]{3,300}")
#   ValueError: no such column     "the quoted words"
_MESSAGE = re.compile(r"(?:Error|Exception|Warning|error|panic)\b: ?(.{12,200})|[\"`“]([^\"`”\n]{12,200})[\"`”]")
_QUOTED = re.compile(r"""["“«「„](.{2,200}?)["”»」“]|(?<!\w)['‘](.{2,200}?)['’](?!\w)""")
_VERBS = "add write fix update improve repair extend anade agrega escribe arregla actualiza"
# Words that make a task one about a kind of file, and whether they count only as the object of an opening verb.
_ABOUT_KIND = (
    (kinds.TEST, "test spec prueba", True),
    (kinds.TEST, "flaky", False),
    (kinds.DOC, "readme changelog docs documentacion tutorial", False),
    (kinds.DOC, "documentation guide", True),
    (kinds.EXAMPLE, "example demo benchmark ejemplo", True),
    (kinds.LOCALE, "translation translate traduce traduccion", False),
    (kinds.DATA, "migration migracion", False),
)
# Patterns of the first line that call for particular files, whose paths need not hold those words.
_ABOUT_FILES = {
    r"\b(?:ci|github (?:actions?|workflows?)|(?:build|release|deploy\w*|test|lint) (?:workflow|pipeline|job))\b": (
        r"^\.(?:github|gitea|forgejo)/workflows/|^\.circleci/|(?:-ci|pipelines|\.travis|\.drone)\.ya?ml$|jenkinsfile$"
    ),
    r"\bdocker(?:file| (?:build|image))\b|\bbase image\b": r"(?:^|[/.])(?:docker|container)file[^/]*$",
    r"\bdocker.compose\b|\bcompose (?:file|service|setup|stack)|\b(?:to|in|with) (?:the )?(?:compose|docker)\b": (
        r"(?:^|/)(?:docker-)?compose[^/]*\.ya?ml$"
    ),
    r"\breadme\b": r"(?:^|/)readme\b",
}
_ABOUT_MANIFESTS = re.compile(
    r"\b(?:add|remove|update|upgrade|bump|pin)\b.*\bdependenc(?!y injection)"
    r"|\b(?:update|upgrade|bump) (?:to )?(?:node|python|java|go|ruby|php)\b|\b(?:npm|yarn|pnpm) (?:\w+ )?scripts?\b"
)
_TEST_LINES = 25  # of a failing test, up to the line that failed
_SHORT_TASK, _LONG_TASK = 10, 50  # in terms
_STATEMENT = 0.7  # A line that asks for nothing is mostly the title of a report.
_FOLLOWING_TERMS = 8  # A term that comes this much later than the first has 0.7 of its emphasis.
_PROSE_TERMS = 60
_MAX_WORDS = 150
_MAX_NAMESAKES = 4


class Mention(NamedTuple):
    file: File
    strength: float  # 1, shared among files of the same name
    as_module: bool  # shop.cart, not shop/cart.py
    in_title: bool

    @property
    def is_exact(self) -> bool:
        """Tell whether the task gives a path that only this file has."""
        return self.strength == 1 and not self.as_module


class FailingTest(NamedTuple):
    file: File
    terms: list[str]  # of the lines that failed, the latest first


class Query:
    """`context` is what else bears on the task, such as a log's failure or the last findings."""

    def __init__(
        self,
        index: Index,
        task: str,
        context: str = "",
        frames: Sequence[Frame] = (),
        logged_frames: Sequence[Frame] = (),
        changed: Collection[str] = (),
    ) -> None:
        whole = shorten_middle(f"{task.strip()}\n{context}".strip(), _MAX_TEXT)
        project = index.fact("project") or ""
        self.request, text = split_request(without_boilerplate(whole))  # such as "add a", and what follows it
        self.title_line = title = text.partition("\n")[0][:_MAX_TITLE]

        # The files that it points at
        self.frames = tuple(dict.fromkeys([*frames, *logged_frames]))
        self.logged_frames = logged_frames
        self.changed = frozenset(changed)  # those with uncommitted work
        self.mentions = _named_files(index, whole, project)
        self.named_paths = {mention.file.path for mention in self.mentions if mention.is_exact}
        self.named_paths.update(frame.path for frame in self.frames)
        self.asked_paths = _paths_asked_for(index, self.request + title)  # by their purpose, such as those of CI
        self.failing_tests: list[FailingTest] = []
        if is_about_a_fault(whole) or self.frames:
            self.failing_tests = _failing_tests(index, self.frames, self.mentions, title)
        self.kinds = _kinds_asked_for(terms(self.request + title))  # besides source
        if self.failing_tests:  # "Fix the failing test" is about that one and the code that it calls, not about tests.
            self.kinds.discard(kinds.TEST)

        # Its terms, each with a weight
        routine = {*terms(ROUTINE_WORDS), *terms(project)}
        subject = [term for term in terms(title) if term not in routine] or terms(title)
        counts = Counter(term for term in terms(text) if term not in routine or term in subject)
        counts.update({term: 1 for test in self.failing_tests for term in test.terms if term not in routine})
        self.rarity = rarity = _rarities(index, list(counts)[:_MAX_TERMS])
        self.title = {term: rarity[term] for term in subject if term in rarity}
        self.absent = [term for term in dict.fromkeys(subject) if term not in rarity]  # A path or commit may have them.
        stress = {term: 1 + math.log(counts[term]) for term in rarity}
        stress.update({term: stress[term] + 1 for term in self.title})
        weights = {term: rarity[term] * stress[term] for term in rarity}
        self.terms = dict(sorted(weights.items(), key=lambda pair: -pair[1]))
        self.emphasis = {term: stress[term] / math.sqrt(1 + at / _FOLLOWING_TERMS) for at, term in enumerate(stress)}
        outside_code = terms(re.sub(r"(?s)```.*?(?:```|$)", " ", text))[:_PROSE_TERMS]
        self.prose = {term: weights[term] for term in outside_code if term in weights}
        self.pairs = [f"{a} {b}" for a, b in pairwise(terms(title)) if a in rarity and b in rarity]

        # Its whole names, as `words.key` writes them
        own_names = {key(project), *map(key, project.split("."))}
        self.title_names = set(map(key, re.findall(r"\w[\w-]*\w", title) + re.findall(r"\w{2,}", title))) - own_names
        self.scope = set(map(key, re.findall(r"[\w-]+", "".join(_SCOPE.findall(title))))) - own_names
        self.code_names = {name: weight for name, weight in _code_names(text).items() if name not in own_names}

        # What it quotes, in terms
        quotations = ["".join(groups) for groups in _QUOTED.findall(text[: 4 * _MAX_TITLE])]
        self.quotations = [" ".join(terms(quotation)) for quotation in quotations]
        self.unknown_words = _unknown_words(title, quotations, counts.keys() - rarity.keys())  # perhaps a translation
        self.phrases = _phrases(without_frames(whole) if "\n" in whole else whole)
        self.lines = {f" {' '.join(found)} " for line in text.split("\n") if len(found := terms(line)) >= 3}

        # Both run from 0 to 1: from one line to a paragraph, and from a short request to the report of a fault.
        self.detail = min(math.log(max(counts.total() / _SHORT_TASK, 1), _LONG_TASK / _SHORT_TASK), 1)
        self.report = _likeness_to_report(whole, self.detail)


def _likeness_to_report(task: str, detail: float) -> float:
    if is_about_a_fault(task):
        return 1
    if is_order(task):
        return detail
    return max(detail, _STATEMENT)


def _kinds_asked_for(title: list[str]) -> set[int]:
    words = [term for term in title if [term] != terms("please")]
    has_verb = bool(words) and words[0] in terms(_VERBS)
    asked = set()
    for kind, kind_words, needs_verb in _ABOUT_KIND:
        wanted = set(terms(kind_words))
        if (not needs_verb and wanted.intersection(words)) or (has_verb and wanted.intersection(words[1:4])):
            asked.add(kind)
    return asked


def _paths_asked_for(index: Index, title: str) -> list[str]:
    title = title.lower()
    found: list[str] = []
    for words, paths in _ABOUT_FILES.items():
        if re.search(words, title):
            found += filter(re.compile(paths, re.IGNORECASE).search, index.paths())
    if _ABOUT_MANIFESTS.search(title):
        found += filter(kinds.declares_dependencies, index.paths())
    return [path for path in found if kinds.kind_of(path) not in (kinds.TEST, kinds.EXAMPLE, kinds.BUILT)]


def _unknown_words(title: str, quotations: list[str], absent: set[str]) -> tuple[str, ...]:
    """Return the quoted words that no indexed file has or, if there are several, those of the first line."""
    for text, least in ((" ".join(quotations), 1), (title, 2)):
        unknown = [word for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if absent.intersection(terms(word))]
        if len(unknown) >= least:
            return tuple(unknown[: _PHRASE_TERMS * 2])
    return ()


def _failing_tests(index: Index, frames: Sequence[Frame], mentions: Sequence[Mention], title: str) -> list[FailingTest]:
    """Return the test in which a trace ends, and those that the first line names, by function or by file."""
    lines = {frame.path: frame.line for frame in frames[:1]}
    names = {key(name) for name in re.findall(r"\b(?:test_|[Tt]est[A-Z])\w+", title)}
    files = index.files("path", lines) + [mention.file for mention in mentions if mention.in_title]
    files += index.files("id", [number for name in names for number in index.holders("symbols", name, 2)])
    tests = []
    for file in dict.fromkeys(files):
        if kinds.is_test(file.path) and not file.skipped:
            content = index.content(file.id)
            named = [definition.end for definition in content.definitions if key(definition.name) in names]
            last = lines.get(file.path) or max(named, default=0)
            starts = [chunk.start for chunk in content.chunks if chunk.start <= last]
            first = max(last - _TEST_LINES, *starts, 1)
            tests.append(FailingTest(file, " ".join(reversed(content.lines[first - 1 : last])).split()))
    return tests


def _rarities(index: Index, wanted: list[str]) -> dict[str, float]:
    files = index.fact("searchable") or 1
    frequencies = {term: index.frequency(term) for term in wanted}
    return {term: math.log(1 + (max(files - n, 0) + 0.5) / (n + 0.5)) for term, n in frequencies.items() if n}


def _code_names(text: str) -> dict[str, float]:
    found = Counter(
        key(name)
        for before, name, after in _NAME.findall(text)
        if before or after or "_" in name or not (name[1:].islower() or name.isupper())
    )
    return {name: 1 + math.log(times) for name, times in found.most_common(_MAX_NAMES) if name}


def _phrases(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for message, quotation in _MESSAGE.findall(text):
        words = terms(message or quotation)
        if len(words) >= 3:
            found += (" ".join(words[at : at + _PHRASE_TERMS]) for at in range(max(len(words) - _PHRASE_TERMS + 1, 1)))
    return tuple(dict.fromkeys(found))[:_MAX_PHRASES]


def _named_files(index: Index, text: str, project: str) -> tuple[Mention, ...]:
    spans = (span.replace("\\", "/").rstrip("./").lstrip("@") for span in _SPAN.findall(text))
    words = list(dict.fromkeys(span for span in spans if "." in span or "/" in span or span.endswith("file")))
    own_names = (project, f"{project}.js")
    words = [word for word in words if word.lower().rpartition("/")[2] not in own_names or "src/" in word]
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
        if len(matches) > _MAX_NAMESAKES:
            continue
        for file in matches:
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
    before = text.partition(word.lower())[0][-80:]
    if not before[-1:].isspace() or "/" in word:
        return []
    leads = re.findall(r"\S+\s", re.split(r"[/\n\"'`]", before)[-1])
    names = {stem_of("".join([*leads[-length:], word])) for length in range(1, 5)}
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
