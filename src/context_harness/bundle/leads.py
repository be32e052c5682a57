"""Sections that a task's own words call for: the project, a dependency, the uses of a name, and a precedent."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from context_harness.base.kinds import DEPENDENCY_FILES, SOURCE, kind_of
from context_harness.base.text import count, fence, one_line, size
from context_harness.base.workspace import Workspace
from context_harness.bundle import Block, Excerpt, Part
from context_harness.bundle.pack import FileLines
from context_harness.collect.diffs import ChangedFile, DiffReader
from context_harness.collect.project import (
    Dependency,
    Uses,
    find_dependency,
    find_imports,
    find_uses,
    manifests_among,
)
from context_harness.index.database import Index, stem_of
from context_harness.index.words import terms
from context_harness.rank.intent import describes_symptom, intent
from context_harness.rank.query import Query
from context_harness.rank.searches import Precedent, ScreenText, screen_texts, similar_commits

_ASKED_FOR, _USEFUL, _IN_PASSING = 0.9, 0.1, 0.01  # a lead's value, by how much the task is about it
_ALL_USES, _SOME_USES = 400, 30  # how many files are read for a name
_SHORT_LIST_BYTES, _LIST_BYTES = 250, 600
_NAMES = 2
_LINES_NAMED, _LINES_QUOTED = 4, 8  # of one file
_LEAST_SIMILARITY = 0.3
_PRECEDENTS, _LEADING_FILES = 8, 5
_PRECEDENT_FILES = 12
_PRECEDENT_LINES = 8
_PRECEDENT_VALUE = 0.025  # of each place that a wholly similar commit changed
_MAP_FOLDERS = 30
_README_BYTES = 4500
_MANIFEST_LINES = 45
_NO_TEXT = r"\s*(?:$|\[?!\[|</?(?:img|a|div|picture|source)\b)"

_PROJECT = r"\b(?:project|repo|repository|code ?base|app|application|architecture|stack|locally|proyecto)\b"
# With these words alone, a question is about the project as a whole.
_PROJECT_WORDS = """project repo repository code codebase base app application architecture stack tech locally
    technology overview tour structure structured organized organised layout laid out explain describe summarize
    summarise give show tell walk through understand new here about purpose work start started get getting run build
    install set up setup dev development environment use used written language framework main high level quick brief
    whole all piece part fit together please just cloned onboard look first entry point proyecto explica hace trata"""
_NOT_A_NAME = "the a an all our this field function method class variable column property prop component type model"
_RENAMES = rf"(?i)\b(?:rename|renombra\w*) (?:(?:{_NOT_A_NAME.replace(' ', '|')}) )*(.{{2,80}}?)(?: (?:to|a|->|→) |$)"
_ASKS_FOR_USES = (
    r"(?i)\brenam|\brenombr|\b(?:callers?|usages?|uses|references) (?:of|to)\b|\b(?:who|what) (?:calls|uses)\b"
    r"|\bwhere\b.*\b(?:used?|called)\b|\beverywhere\b"
)
_ABOUT_DEPENDENCY = (
    r"(?i)\b(?:upgrad\w+|downgrad\w+|bump\w*|dependenc\w+|pin|uninstall|migrate (?:from|off|away)|switch from"
    r"|(?:what|which) version|to (?:v?\d|(?:the )?latest)\S*|get rid of|replace .* with)(?!\w)"
)
#   `total`     total()     tax_due     addPet     OrderLine     (but not cart_view.py)
_IDENTIFIER = (
    r"`(?:[\w.]+\.)?(\w{3,})(?:\(\))?`|\b(\w{3,})\(\)"
    r"|\b(_*[^\W_]+_\w+|\w*[a-z][A-Z]\w+)\b(?![/-]|\.[a-z]{1,4}\b)"
)


class PastChange(NamedTuple):
    commit: Precedent
    read_files: Callable[[], list[ChangedFile]]  # Only the commit that is shown is read.


class Leads(NamedTuple):
    project_paths: tuple[str, ...] = ()  # every file, if the task is a question about the project
    dependency: Dependency | None = None
    uses: tuple[Uses, ...] = ()  # of the dependency, or else of each identifier
    value: float = 0  # of those two
    precedents: tuple[PastChange, ...] = ()  # the most similar first
    screen_texts: tuple[ScreenText, ...] = ()  # where a locale file holds text that the task quotes

    @property
    def focus(self) -> list[str]:
        """The files that the task is about, if its words settle that. Other code would only mislead."""
        if self.project_paths:
            return _project_files(self.project_paths)
        if self.value < _ASKED_FOR:
            return []
        declared = self.dependency.lines if self.dependency else {}
        return [*declared, *(path for uses in self.uses for path in uses.lines)]


def collect_leads(workspace: Workspace, index: Index, task: str, query: Query) -> Leads:
    """Follow up the first line of a task. Nothing is read for a lead that it does not call for."""
    title = task.partition("\n")[0][:300]
    is_bug = intent(title) == "debugger" or describes_symptom(title)
    if not is_bug and re.search(_PROJECT, title.lower()) and set(terms(title)) <= set(terms(_PROJECT_WORDS)):
        return Leads(project_paths=tuple(index.paths()))

    wants_uses = not is_bug and bool(re.search(_ASKS_FOR_USES, title))
    wants_dependency = bool(re.search(_ABOUT_DEPENDENCY, title)) or (wants_uses and not re.search(_RENAMES, title))
    dependency = _named_dependency(workspace, index, title, wants_dependency)
    if dependency and wants_dependency:
        imports = find_imports(workspace, dependency.name, _may_import(index, dependency.name), _ALL_USES)
        return Leads(dependency=dependency, uses=(imports,), value=_USEFUL if is_bug else _ASKED_FOR)

    most = _ALL_USES if wants_uses else _SOME_USES
    found = (find_uses(workspace, name, index.files_with(name), most) for name in _names(title, wants_uses))
    uses = tuple(uses for uses in found if len(uses.lines) > 1 or (uses.lines and wants_uses))
    if uses and wants_uses:
        return Leads(uses=uses, value=_ASKED_FOR)
    if dependency and len(importers := _may_import(index, dependency.name)) <= _SOME_USES:
        uses = uses or (find_imports(workspace, dependency.name, importers, _SOME_USES),)
    else:  # A word that is all over the project, such as "text", does not mean the package of that name.
        dependency = None
    is_feature = intent(title) in ("implementer", "") and not is_bug
    precedents = _precedents(workspace, index, query) if is_feature else ()
    value = _USEFUL if intent(title) in ("implementer", "refactorer") and not dependency else _IN_PASSING
    return Leads((), dependency, uses, value, precedents, tuple(screen_texts(index, query)))


def _names(title: str, wants_uses: bool) -> list[str]:
    """Return the identifiers in a line. What is being renamed or looked for may be a plain word."""
    renamed = re.search(_RENAMES, title)
    text = renamed[1] if renamed else title
    names = ["".join(groups) for groups in re.findall(_IDENTIFIER, text)]
    if not names and wants_uses:
        ordinary = f"{_NOT_A_NAME} find list show who caller call usage use used reference everywhere"
        words = [word for word in re.findall(r"\w{3,}", text) if set(terms(word)) - set(terms(ordinary))]
        # "the owner's telephone field" and "Owner.telephone" end in the name, "the title of an item" starts with it.
        names = words[:1] if re.search(r" (?:of|on|in) ", text) else words[-1:]
    return list(dict.fromkeys(names))[:_NAMES]


def _named_dependency(workspace: Workspace, index: Index, title: str, is_wanted: bool) -> Dependency | None:
    if is_wanted:
        manifests = manifests_among(index.paths())
    else:  # Quicker, but blind to a manifest that is named after its project.
        manifests = manifests_among([file.path for file in index.files("name", set(map(stem_of, DEPENDENCY_FILES)))])
    own_words = {"version", "name", "python", *re.findall(r"[\w-]+", index.fact("project") or "")}
    words = [word for word in re.findall(r"@?\w[\w./@-]*\w", title) if terms(word) and word.lower() not in own_words]
    return find_dependency(workspace, manifests, words)


def _may_import(index: Index, name: str) -> list[str]:
    """An import may spell the name otherwise, but keeps its last word."""
    return index.files_with(re.findall(r"\w+", name)[-1])


def _precedents(workspace: Workspace, index: Index, query: Query) -> tuple[PastChange, ...]:
    read = DiffReader(workspace).between
    return tuple(
        PastChange(commit, partial(read, f"{commit.hash}^", commit.hash, commit.paths))
        for commit in similar_commits(index, query)[:_PRECEDENTS]
        if commit.similarity >= _LEAST_SIMILARITY
    )


def project_parts(leads: Leads, lines: FileLines) -> list[Part]:
    """Return a map of the folders, and the start of the README and of each manifest."""
    if not leads.project_paths:
        return []
    parts: list[Part] = [Block("project", _map(leads.project_paths), _ASKED_FOR, essential=True)]
    for place, path in enumerate(leads.focus):
        if "readme" in path.lower():
            parts += _readme_excerpts(path, lines[path])
        else:
            parts.append(Excerpt(path, 1, _MANIFEST_LINES, _ASKED_FOR / (1 + place) ** 2))
    return parts


def _readme_excerpts(path: str, lines: list[str]) -> Iterator[Excerpt]:
    """Yield the first paragraphs, each with its heading. Badges and pictures say nothing to a model."""
    room, heading = _README_BYTES, 0
    numbered = enumerate(lines, 1)
    for is_text, group in groupby(numbered, key=lambda pair: not re.match(_NO_TEXT, pair[1])):
        paragraph = dict(group)
        first, last = min(paragraph), max(paragraph)
        if is_text and first == last and paragraph[first].startswith("#"):
            heading = first
        elif is_text and room > 0:
            last = min(last, first + _MANIFEST_LINES)
            yield Excerpt(path, first, last, _ASKED_FOR * room / _README_BYTES, signatures=(heading,))
            room -= size("\n".join(paragraph.values()))


def _project_files(paths: tuple[str, ...]) -> list[str]:
    readmes = sorted((path for path in paths if path.lower().partition(".")[0] == "readme"), key=len)
    return readmes[:1] + manifests_among(paths)[:4]


def _map(paths: tuple[str, ...]) -> str:
    """List the folders with their main kinds of file, opening the fullest until the list is long enough."""
    groups = {"": [path for path in paths if not path.startswith(".")]}
    closed: set[str] = set()
    while opened := [folder for folder in groups if folder not in closed]:
        folder = max(opened, key=lambda folder: sum(kind_of(path) == SOURCE for path in groups[folder]))
        inner: dict[str, list[str]] = {}
        for path in groups[folder]:
            name, slash, _ = path.removeprefix(folder).partition("/")
            inner.setdefault(folder + name + slash if slash else folder, []).append(path)
        closed.add(folder)
        if not folder or (len(groups) + len(inner) <= _MAP_FOLDERS and len(groups[folder]) > _MAP_FOLDERS // 3):
            del groups[folder]
            groups |= inner
    rows = []
    for folder in sorted(sorted(groups, key=lambda folder: -len(groups[folder]))[:_MAP_FOLDERS]):
        names = sorted(path.removeprefix(folder) for path in groups[folder])
        endings = Counter("." + name.rpartition(".")[2] for name in names if "." in name.rpartition("/")[2])
        if folder and len(names) > 2:
            content = " ".join([count(len(names), "file"), *(ending for ending, _ in endings.most_common(2))])
        else:
            content = one_line(", ".join(names), 300)
        rows.append(f"{folder or './'}  {content}")
    return fence("\n".join(rows))


def use_parts(leads: Leads, room: int) -> list[Part]:
    """Return the lines that declare the dependency, and the files that use it, an identifier or a quoted text."""
    parts: list[Part] = []
    is_asked_for = leads.value >= _ASKED_FOR
    for path, numbers in leads.dependency.lines.items() if leads.dependency else ():
        below = 1 if path.endswith(".xml") else 0  # There the version has a line of its own.
        parts += (Excerpt(path, number, number + below, leads.value, pinned=is_asked_for) for number in numbers[:8])
    for found in leads.screen_texts[:_NAMES]:
        users = ", ".join(file.path for file in found.users[:_LINES_NAMED])
        text = f"The text at {found.path}:{found.line} has the key {one_line(found.key, 80)}"
        parts.append(Block("uses", fence(f"{text}, used in {users}" if users else text), _USEFUL))
        parts.append(Excerpt(found.path, found.line, found.line, _USEFUL))
    for uses in leads.uses:
        if uses.lines:
            limit = room // (1 + len(leads.uses)) if is_asked_for else _LIST_BYTES
            text, short = _use_list(uses, limit), _use_list(uses, _SHORT_LIST_BYTES)
            parts.append(Block("uses", text, leads.value, short, whole=is_asked_for))
        if is_asked_for and not leads.dependency:
            for place, (path, numbers) in enumerate(uses.lines.items(), 1):
                for order, number in enumerate(numbers[:_LINES_QUOTED], 1):
                    parts.append(Excerpt(path, number - 1, number + 1, _USEFUL / (place + order)))
    return parts


def _use_list(uses: Uses, room: int) -> str:
    """List the files with their lines or, if that is too long, without. Count those that do not fit."""
    rows = []
    for path, numbers in uses.lines.items():
        more = f" and {len(numbers) - _LINES_NAMED} more" if len(numbers) > _LINES_NAMED else ""
        rows.append((f"{path}:{','.join(map(str, numbers[:_LINES_NAMED]))}{more}", 1))
    if sum(size(row) + 1 for row, _ in rows) > room:
        folders: dict[str, list[str]] = {}
        for path in uses.lines:
            folder, _, name = path.rpartition("/")
            folders.setdefault(folder or ".", []).append(name)
        batches = [(folder, names[at : at + 8]) for folder, names in folders.items() for at in range(0, len(names), 8)]
        rows = [(f"{folder}/: {', '.join(names)}", len(names)) for folder, names in batches]
    shown, left = [], len(uses.lines)
    for row, files in rows:
        room -= size(row) + 1
        if room >= 0:
            shown.append(row)
            left -= files
    if left:
        shown.append(f"[… {count(left, 'more file')}]")
    unread = f", and perhaps in {uses.unread:,} more that were not read" if uses.unread else ""
    return f"`{uses.name}` is in {count(len(uses.lines), 'file')}{unread}:\n" + fence("\n".join(shown))


def best_precedent(leads: Leads, ranked: Sequence[str]) -> PastChange | None:
    return next((found for found in leads.precedents if _is_borne_out(found.commit, ranked)), None)


def precedent_parts(precedent: PastChange | None, lines: FileLines) -> list[Part]:
    """Name the most similar commit and its files, each with the place where its new lines stand today."""
    files = [file for file in precedent.read_files() if lines[file.path]] if precedent else []
    if not precedent or not files:
        return []
    commit = precedent.commit
    files.sort(key=lambda file: kind_of(file.path))
    value = _PRECEDENT_VALUE * commit.similarity
    rows = [f"{commit.hash[:8]} {one_line(commit.subject, 150)}"]
    parts: list[Part] = []
    for file in files[:_PRECEDENT_FILES]:
        places = [] if file.state else _places_today(file, lines[file.path])
        where = ",".join(str(start) for start, _ in places)
        rows.append(f"  {file.path}:{where}" if where else f"  {file.path}{' (new)' if file.state else ''}")
        if kind_of(file.path) == SOURCE:
            places = [(1, 5 * _PRECEDENT_LINES)] if file.state else places
            parts += (Excerpt(file.path, start - 1, end + 1, value / len(places)) for start, end in places)
    if len(files) > _PRECEDENT_FILES:
        rows.append(f"  [… {count(len(files) - _PRECEDENT_FILES, 'more file')}]")
    text = "The most similar past commit, and where its changes stand today:\n" + fence("\n".join(rows))
    return [Block("precedent", text, _USEFUL * commit.similarity), *parts]


def _is_borne_out(commit: Precedent, ranked: Sequence[str]) -> bool:
    """Like words alone mostly mislead: the commit must also have added something where the ranking points."""
    touched = [path for path in ranked[:_LEADING_FILES] if path in commit.paths]
    adds = intent(commit.subject) == "implementer" or commit.subject.lower().startswith("feat")
    return adds and bool(touched) and (touched[0] == ranked[0] or len(touched) > 1)


def _places_today(file: ChangedFile, today: list[str]) -> list[tuple[int, int]]:
    """Find each hunk by the added lines that still stand once in the file."""
    stripped = [line.strip() for line in today]
    times = Counter(stripped)
    places = []
    for hunk in file.read_hunks():
        added = (line[1:].strip() for line in hunk.text.split("\n") if line.startswith("+"))
        if found := [stripped.index(line) + 1 for line in added if len(line) > 8 and times[line] == 1]:
            near = [number for number in found if 0 <= number - found[0] < _PRECEDENT_LINES]
            places.append((found[0], max(near)))
    return sorted(set(places))[:_LINES_NAMED]
