"""Signals that search the whole index. Each gives a value, by file id, to the files that it speaks for."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from context_harness.base.hints import NamedTuple
from context_harness.base.kinds import LOCALE, SOURCE, kind_of
from context_harness.collect.frames import Frame
from context_harness.index.database import Commit, File, Index, kind_of_id, stem_of
from context_harness.index.outline import parents
from context_harness.index.words import terms
from context_harness.rank.intent import intent, split_request
from context_harness.rank.query import Query

Values = dict[int, float]
_SEARCHED_TERMS = 40
_SEARCHED_IN_TEXT = 24
_MOST_HOLDERS = 12  # A name or phrase in more files than this points at none of them.
_ASKED_IN_REPORT = 0.3
_MANY_CHANGES = 9  # Past this many files with uncommitted work, each counts for less.
_OUTER_FRAME = 0.4  # what the outermost frame of a deep trace is worth, beside the innermost

_SIMILAR_COMMITS = 60
_LATEST_BONUS = 1.5  # A new commit's match counts this much more than an old one's.
# In commits: how soon each use of history forgets.
_SIMILAR_HALF_LIFE, _RECENT_HALF_LIFE = 200, 3
_SAME_INTENT = 1.4  # "Add Zulip" is a better precedent for adding something than "Fix Zulip" is.
_PRECEDENTS = 8
_LEAST_SIMILARITY = 0.3  # from 0 to 1: how much of the request a commit has, and how little else
_UNSEEN_TERM = 0.5  # A term in no commit is probably the new thing itself, which no precedent can share.

_LOCALE_FILES = 3
_SCREEN_TEXTS = 3
_SURE_CLOSENESS = 4  # three quoted terms, or four without quotation marks
_LOCALE_MARKUP = "string msgstr"  # what follows a key without being its text
_ON_SCREEN = re.compile(r"(?i)\b(?:button|label|link|tab|menu|text|message|says|banner|toast|dialog|heading)s?\b")
#   cart.items_one     cart.items.other     empty.localizations.de.stringUnit.value
_BELOW_KEY = r"[._](?:zero|one|few|many|other|plural|message|defaultMessage|string|localizations\..*)$"
_TEST_AFFIX = r"^tests?|(?:tests?|spec)$"


class ScreenText(NamedTuple):
    path: str  # a locale file
    line: int
    key: str
    users: list[File]  # the code that has the key
    strength: float  # from 0 to 1: a short text may be in the task by chance, or be one that a request wants added


def search_signals(index: Index, query: Query) -> dict[str, Values]:
    weightiest = list(islice(query.terms, _SEARCHED_TERMS))
    # The task's sentences say more than its code blocks do, so their terms go first.
    sentences_first = dict.fromkeys([*sorted(query.prose, key=lambda term: -query.prose[term]), *query.terms])
    by_path = [mention for mention in query.mentions if not mention.as_module]
    each_change = math.sqrt(_MANY_CHANGES / max(len(query.changed), _MANY_CHANGES))
    texts = reversed(screen_texts(index, query))
    return {
        "title_text": _scaled(index.search("body", query.title)),
        "title_pairs": _scaled(index.search("body", query.pairs)),
        "title_in_file": _share_of_title(index, query),
        "task_text": _scaled(index.search("body", islice(sentences_first, _SEARCHED_IN_TEXT))),
        "task_path": _scaled(index.search("paths", [*weightiest, *query.absent])),
        "quoted_phrase": _shared(index, "body", dict.fromkeys(query.phrases, 1)),
        "title_definitions": _scaled(index.search("names", query.title)),
        "defines_code_name": _shared(index, "symbols", query.code_names),
        # Here the request's own words count: one commit that adds something touches the files that the next will.
        "title_commits": _by_commits(index, {*terms(query.request), *query.title, *query.absent}),
        "task_commits": _by_commits(index, {*weightiest, *query.absent}),
        "just_changed": _just_changed(index),
        "uncommitted": by_id(index, dict.fromkeys(query.changed, each_change)),
        "named": {mention.file.id: mention.strength for mention in by_path},
        "named_module": {mention.file.id: mention.strength for mention in query.mentions if mention.as_module},
        "named_in_title": {mention.file.id: mention.strength for mention in by_path if mention.in_title},
        "called_as_scope": _called_as_scope(index, query),
        # A fault "in Docker" or "on CI" is as often in the code, so there these files count for less.
        "asked_for": by_id(index, dict.fromkeys(query.asked_paths, 1 - _ASKED_IN_REPORT * query.report)),
        "in_trace": _by_depth(index, query.frames),
        "in_logged_trace": _by_depth(index, query.logged_frames),
        "under_test": _under_test(index, query),
        "shows_text": {file.id: text.strength / math.sqrt(len(text.users)) for text in texts for file in text.users},
    }


def _share_of_title(index: Index, query: Query) -> Values:
    """The share of the first line that a file has, however seldom."""
    values: Values = defaultdict(float)
    whole = sum(query.title.values())
    for term, rarity in query.title.items():
        share = rarity / whole
        for number in index.holders("body", term):
            values[number] += share
    return values


def _just_changed(index: Index) -> Values:
    values: dict[str, float] = defaultdict(float)
    for commit, weight in recent_commits(index):
        for path in commit.paths:
            values[path] += weight * commit.share
    return by_id(index, {path: math.log1p(value) for path, value in values.items()})


def recent_commits(index: Index) -> list[tuple[Commit, float]]:
    return [(commit, faded(commit, _RECENT_HALF_LIFE)) for commit in index.latest_commits[: 4 * _RECENT_HALF_LIFE]]


def _called_as_scope(index: Index, query: Query) -> Values:
    """The file that a leading tag names, as in "parser: crash on empty input"."""
    files = [file for file in index.files("name", query.scope) if not file.path.endswith("/__init__.py")]
    sharers = sum(file.kind == SOURCE for file in files) or len(files)
    return {file.id: 1 / math.sqrt(sharers) for file in files}


def _under_test(index: Index, query: Query) -> Values:
    """The source that a failing test is named after, and that which defines the names on its failing lines."""
    values: Values = defaultdict(float)
    for test in query.failing_tests:
        names = {term: 1 / math.sqrt(place) for place, term in enumerate(dict.fromkeys(test.terms), 1)}
        found = _shared(index, "names", dict(islice(names.items(), _SEARCHED_TERMS)))
        namesakes = index.files("name", [re.sub(_TEST_AFFIX, "", stem_of(test.file.path))])
        for number, value in [*found.items(), *((file.id, 1 / len(namesakes)) for file in namesakes)]:
            if kind_of_id(number) == SOURCE:
                values[number] += value
    return _scaled(values)


def similar_commits(index: Index, query: Query) -> list[Commit]:
    """Return the past commits that are most like the request, best first."""
    subject = [*query.title, *query.absent]
    holders = {term: index.frequency(term, "subjects") for term in subject}
    total = len(index.latest_commits)
    weights = {term: math.log(2 + total / found) for term, found in holders.items() if found}
    if not weights:
        return []
    whole = sum(weights.values()) * (1 + _UNSEEN_TERM * (len(subject) - len(weights)) / len(weights))
    asked = intent(query.request + query.title_line)
    scored = []
    for commit, score in _matching_commits(index, {*terms(query.request), *subject})[: _SIMILAR_COMMITS // 3]:
        own = {term for term in terms(split_request(commit.subject)[1]) if not term.isdigit()}
        shared = own & weights.keys()
        is_change = any(kind_of(path) == SOURCE for path in commit.paths) and not commit.subject.startswith("Revert")
        if shared and is_change:
            factor = _SAME_INTENT if intent(commit.subject) == asked else 1
            similarity = math.sqrt(sum(weights[term] for term in shared) / whole * len(shared) / len(own))
            scored.append((score * factor * similarity, commit.hash, similarity, commit))
    best = sorted(scored, reverse=True)[:_PRECEDENTS]
    return [commit for _, _, similarity, commit in best if similarity >= _LEAST_SIMILARITY]


def screen_texts(index: Index, query: Query) -> list[ScreenText]:
    """Return the entries of locale files whose text the task has, the closest first, with the code that uses each."""
    scores = {n: score for n, score in index.search("body", query.title).items() if kind_of_id(n) == LOCALE}
    scores |= index.search("body", " ".join(query.quotations).split(), LOCALE)
    numbers = heapq.nlargest(_LOCALE_FILES, scores, key=scores.__getitem__)
    entries = [entry for file in index.files("id", numbers) for entry in _entries_in_task(index, query, file)]
    entries.sort(key=lambda entry: -entry[0])
    found: dict[str, ScreenText] = {}
    for closeness, path, line, names in entries[: 4 * _SCREEN_TEXTS]:
        if closeness == entries[0][0] or not found:
            key, users = _users_of_key(index, names)
            if users:
                strength = min((closeness - 1) / (_SURE_CLOSENESS - 1), 1) ** (2 - query.report)
                found.setdefault(key, ScreenText(path, line, key, index.files("id", users), strength))
    return list(found.values())[:_SCREEN_TEXTS]


def _entries_in_task(index: Index, query: Query, file: File) -> Iterator[tuple[float, str, int, list[str]]]:
    """Yield each match's closeness, path and line, and its key after those of the groups around it."""
    lines, keys, _ = index.content(file.id)
    outer = parents(keys)
    groups = set(outer)
    title, markup = set(terms(query.title_line)), set(terms(_LOCALE_MARKUP))
    quoted = set(" ".join(query.quotations).split())
    least = 2 if _ON_SCREEN.search(query.title_line) else 3
    for place, entry in enumerate(keys):
        if place in groups:
            continue
        found = " ".join(lines[entry.start - 1 : entry.end]).split()
        if len(title.intersection(found)) < least and quoted.isdisjoint(found):
            continue
        _, _, after_key = " ".join(found).partition(" ".join(terms(entry.name)) or " ")
        text = set(after_key.split()) - markup
        closeness = _closeness(text, title, least, query.quotations)
        if closeness:
            names = [entry.name]
            while (place := outer[place]) >= 0:
                names.insert(0, keys[place].name)
            yield closeness, file.path, entry.start, names


def _closeness(text: set[str], title: set[str], least: int, quotations: Iterable[str]) -> float:
    """Return how well a text matches the task, or 0 if it is another text. Longer matches are better.

    A quotation may be a part of the text, or have its placeholders filled in.
    """
    best = 0.0
    for quoted in (set(quotation.split()) for quotation in quotations):
        shared = len(text & quoted)
        if shared and (2 * shared > len(text | quoted) or shared == len(quoted) >= 3):
            best = max(best, 1 + shared**2 / len(text | quoted))
    if (shared := len(text & title)) >= max(least, 0.8 * len(text)):
        best = max(best, shared**2 / len(text))
    return best


def _users_of_key(index: Index, names: list[str]) -> tuple[str, list[int]]:
    """Return a nested key as the code writes it, and those files. Code may leave out outer names, such as "en"."""
    whole = ".".join(names)
    forms = {whole, re.sub(_BELOW_KEY, "", whole)}
    keys = {form.split(".", start)[-1] for form in forms for start in range(len(names))}
    for key in sorted(keys, key=lambda key: (-len(key), key)):
        holders = index.holders("body", " ".join(terms(key)), _MOST_HOLDERS * 3)
        if 0 < len(users := [number for number in holders if kind_of_id(number) == SOURCE]) <= _MOST_HOLDERS:
            return key, users
    # In Rails, t(".title") takes the rest of its key from the path of its view.
    return whole, index.holders("paths", " ".join(terms(" ".join(names[1:-1]))), 2)


def _by_depth(index: Index, frames: Iterable[Frame]) -> Values:
    paths = dict.fromkeys(frame.path for frame in frames)
    return by_id(index, {path: frame_weight(depth) for depth, path in enumerate(paths)})


def frame_weight(depth: int) -> float:
    return _OUTER_FRAME + (1 - _OUTER_FRAME) / (1 + depth)


def _scaled(values: Mapping[int, float]) -> Values:
    """Scale by the best source file, so that a test or doc stands out only if it matches far better."""
    best_first = sorted(values, key=values.__getitem__, reverse=True)
    best_source = next((values[number] for number in best_first if kind_of_id(number) == SOURCE), 0)
    scale = max(max(values.values(), default=0) / 2, best_source)
    return {number: value / scale for number, value in values.items() if value}


def _shared(index: Index, table: str, weights: Mapping[str, float]) -> Values:
    """Share each phrase's weight among the files that hold it."""
    values: Values = defaultdict(float)
    for phrase, weight in weights.items():
        holders = index.holders(table, phrase, _MOST_HOLDERS * 3)
        sharers = sum(kind_of_id(number) == SOURCE for number in holders) or len(holders)
        if sharers <= _MOST_HOLDERS:
            for number in holders:
                values[number] += weight / sharers
    return {number: math.log1p(value) for number, value in values.items()}


def _matching_commits(index: Index, wanted: Iterable[str]) -> list[tuple[Commit, float]]:
    """Return the commits whose subjects match best, with their scores, best first."""
    scores = dict(index.search("subjects", wanted))
    for commit in index.latest_commits:
        if commit.id in scores:
            scores[commit.id] *= 1 + _LATEST_BONUS * faded(commit, _SIMILAR_HALF_LIFE)
    commits = index.commits(heapq.nlargest(_SIMILAR_COMMITS, scores, key=scores.__getitem__))
    return sorted(((commit, scores[commit.id]) for commit in commits), key=lambda pair: -pair[1])


def _by_commits(index: Index, wanted: Iterable[str]) -> Values:
    by_path: dict[str, float] = defaultdict(float)
    for commit, score in _matching_commits(index, wanted):
        for path in commit.paths:
            by_path[path] += score**3 * commit.share  # Cubed, so that one close match outweighs many loose ones.
    values: Values = defaultdict(float)
    for path, file in _files_today(index, by_path.keys()).items():
        values[file.id] += by_path[path]
    return _scaled({number: math.sqrt(value) for number, value in values.items()})


def _files_today(index: Index, paths: Iterable[str]) -> dict[str, File]:
    """Return the file for each path of the past. One that has moved is known by its name, if no other has it."""
    found = {file.path: file for file in index.files("path", list(paths))}
    gone = {path: stem_of(path) for path in paths if path not in found}
    namesakes = defaultdict(list)
    for file in index.files("name", set(gone.values())):
        namesakes[stem_of(file.path), file.kind].append(file)
    for path, name in gone.items():
        if len(files := namesakes[name, kind_of(path)]) == 1:
            found[path] = files[0]
    return found


def faded(commit: Commit, half_life: int) -> float:
    return math.pow(0.5, commit.age / half_life)


def by_id(index: Index, values: Mapping[str, float]) -> Values:
    return {file.id: values[file.path] for file in index.files("path", values)}
