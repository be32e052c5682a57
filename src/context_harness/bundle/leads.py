"""Sections that a task's own words call for: a dependency, the uses of a name or a text, and a precedent."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from context_harness.base.kinds import BUILT, DEPENDENCY_FILES, DOC, SOURCE, kind_of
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
    name_parts,
)
from context_harness.index.database import Index, kind_of_id, stem_of
from context_harness.index.words import terms
from context_harness.rank.intent import intent, is_about_a_fault, other_words, says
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
_LONGER_NAMES, _OTHER_USERS = 8, 12
_QUOTED_PLACES = 4  # A text that is on more lines than this points at none of them.
_SURE_TEXT = 0.5  # the strength from which words without quotation marks are taken for a text on the screen
_FURTHER_WORDS = 2  # such as a new name and its class. A task with more is also about something else.

_PROJECT = """project repo repository codebase code-base app application architecture stack locally proyecto
    how-do-i how-to"""
# With these words alone, a question is about the project as a whole.
_PROJECT_WORDS = """project repo repository code codebase base app application architecture stack tech locally
    technology technologies overview tour structure structured organized organised layout laid out explain describe
    summarize summarise give show tell walk through understand new here about purpose work works start started get
    getting run running build built tests install set up setup dev development environment use uses used using written
    language languages framework frameworks main high level quick brief whole all pieces parts fit together please just
    cloned onboard look first entry point proyecto explica hace trata"""
_NOT_A_NAME = "the a an all our this field function method class variable column property prop component type model"
_RENAMES = rf"(?i)\b(?:rename|renombra\w*) (?:(?:{_NOT_A_NAME.replace(' ', '|')}) )*(.{{2,80}}?)(?: (?:to|a|->|→) |$)"
_RENAMING = "renam* renombr*"
_ASKS_FOR_USES = """caller-of callers-of usage-of usages-of uses-of references-to who-calls who-uses what-calls
    what-uses everywhere"""
_ABOUT_DEPENDENCY = """upgrad* downgrad* bump* dependenc* pin uninstall migrate-from migrate-off migrate-away
    switch-from what-version which-version to-latest to-the-latest get-rid-of ^replace"""
_TO_A_VERSION = r" to v?\d"
_LOOKUP_WORDS = f"""{_NOT_A_NAME} find list show call calls called caller callers usage usages use uses used references
    everywhere rename renombra upgrade update downgrade bump pin dependency package library version latest get rid
    replace please"""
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
    quoted_lines: tuple[Excerpt, ...] = ()  # where the code itself does
    focus: tuple[str, ...] = ()  # the files that answer the task, if it speaks of nothing else


def collect_leads(workspace: Workspace, index: Index, task: str, query: Query) -> Leads:
    """Follow up the first line of a task. Nothing is read for a lead that it does not call for."""
    title = task.partition("\n")[0][:300]
    is_bug = is_about_a_fault(title)
    if not is_bug and says(title, _PROJECT) and not other_words(task, _PROJECT_WORDS):
        paths = index.paths()
        readmes = [path for path in paths if path.lower().partition(".")[0] == "readme"]
        return Leads(project_paths=tuple(paths), focus=(*readmes, *manifests_among(paths)))

    renames = says(title, _RENAMING)
    asks_where = says(title, _ASKS_FOR_USES) or (says(title, "where") and says(title, "use used called"))
    wants_uses = not is_bug and (renames or asks_where)
    wants_dependency = says(title, _ABOUT_DEPENDENCY) or re.search(_TO_A_VERSION, title) or (wants_uses and not renames)
    manifests = manifests_among(index.paths()) if wants_dependency else []
    if dependency := find_dependency(workspace, manifests, _package_words(index, title)):
        leads = Leads(dependency=dependency, uses=_users(workspace, index, dependency), value=_USEFUL)
        return leads if is_bug else _asked_for(leads, task)

    found = (_uses_of(workspace, index, name, wants_uses) for name in _names(title, wants_uses))
    uses = tuple(uses for uses in found if len(uses.lines) > 1 or (uses.lines and wants_uses))
    if uses and wants_uses:
        return _asked_for(Leads(uses=uses), task)
    if dependency := _dependency_in_passing(workspace, index, title):
        uses = uses or (find_imports(workspace, dependency.name, _may_import(index, dependency.name), _SOME_USES),)
    is_feature = not is_bug and (intent(title) == "implementer" or not (intent(title) or title.endswith("?")))
    return Leads(
        dependency=dependency,
        uses=uses,
        value=_USEFUL if intent(title) in ("implementer", "refactorer") and not dependency else _IN_PASSING,
        precedents=_precedents(workspace, index, query) if is_feature else (),
        screen_texts=tuple(
            text for text in screen_texts(index, query) if query.quotations or text.strength >= _SURE_TEXT
        ),
        quoted_lines=tuple(_quoted_lines(index, query)),
    )


def _asked_for(leads: Leads, task: str) -> Leads:
    """Put the uses first. If the task asks for nothing else, code that matches its words does so by chance."""
    names = re.findall(r"\w+", " ".join(uses.name for uses in leads.uses))
    paths = [*(leads.dependency.lines if leads.dependency else ()), *(p for uses in leads.uses for p in uses.lines)]
    is_all = len(other_words(task, " ".join([_LOOKUP_WORDS, *names]))) <= _FURTHER_WORDS
    return leads._replace(value=_ASKED_FOR, focus=tuple(paths) if is_all else ())


def _names(title: str, wants_uses: bool) -> list[str]:
    """Return the identifiers in a line. What is being renamed or looked for may be a plain word."""
    renamed = re.search(_RENAMES, title) if says(title, _RENAMING) else None
    text = renamed[1] if renamed else title
    names = ["".join(groups) for groups in re.findall(_IDENTIFIER, text)]
    if not names and wants_uses:
        words = [word for word in re.findall(r"\w{3,}", text) if other_words(word, _LOOKUP_WORDS)]
        # "the owner's telephone field" and "Owner.telephone" end in the name, "the title of an item" starts with it.
        names = words[:1] if says(text, "of on in") else words[-1:]
    return list(dict.fromkeys(names))[:_NAMES]


def _uses_of(workspace: Workspace, index: Index, name: str, is_wanted: bool) -> Uses:
    if not is_wanted:
        return find_uses(workspace, name, index.files_with(name), _SOME_USES)
    # Its words, one by one, also find the files that have it only within a longer name.
    candidates = [*index.files_with(name), *index.files_with(" ".join(name_parts(name)))]
    return find_uses(workspace, name, list(dict.fromkeys(candidates)), _ALL_USES)


def _package_words(index: Index, title: str) -> list[str]:
    own_words = {"version", "name", "python", *re.findall(r"[\w-]+", index.fact("project") or "")}
    return [word for word in re.findall(r"@?\w[\w./@-]*\w", title) if terms(word) and word.lower() not in own_words]


def _dependency_in_passing(workspace: Workspace, index: Index, title: str) -> Dependency | None:
    """A word that is all over the project, such as "text", does not mean the package of that name."""
    words = _package_words(index, title)
    holders = {number for word in words for number in index.holders("body", " ".join(terms(word)), _SOME_USES)}
    manifests = [file.path for file in index.files("name", set(map(stem_of, DEPENDENCY_FILES))) if file.id in holders]
    dependency = find_dependency(workspace, manifests_among(manifests), words)
    return dependency if dependency and len(_may_import(index, dependency.name)) <= _SOME_USES else None


def _users(workspace: Workspace, index: Index, dependency: Dependency) -> tuple[Uses, Uses]:
    """Return the files that import a dependency, and the others that name it, such as templates and settings."""
    imports = find_imports(workspace, dependency.name, _may_import(index, dependency.name), _ALL_USES)
    if not imports.lines and (module := re.match(r"py(?:thon-)?(\w+)", dependency.name)):  # pyjwt, python-dotenv
        imports = find_imports(workspace, module[1], _may_import(index, module[1]), _ALL_USES)
    known = {*imports.lines, *dependency.lines}
    others = [path for path in index.files_with(dependency.name) if path not in known and kind_of(path) != DOC]
    return imports, find_uses(workspace, dependency.name, others, _OTHER_USERS)._replace(how="also named in")


def _may_import(index: Index, name: str) -> list[str]:
    """An import may spell the name otherwise, but keeps its last word."""
    return index.files_with(re.findall(r"\w+", name)[-1])


def _quoted_lines(index: Index, query: Query) -> Iterator[Excerpt]:
    """Yield the few lines of source that hold a text which the first line quotes."""
    title = " ".join(terms(query.title_line))
    for quotation in query.quotations:
        holders = index.holders("body", quotation, _SOME_USES) if " " in quotation and quotation in title else []
        places = [
            (file.path, number)
            for file in index.files("id", [number for number in holders if kind_of_id(number) == SOURCE])
            for number, line in enumerate(index.content(file.id).lines, 1)
            if f" {quotation} " in f" {line} "
        ]
        for path, number in places if len(places) <= _QUOTED_PLACES else ():
            yield Excerpt(path, number - 8, number + 4, _ASKED_FOR / len(places))


def _precedents(workspace: Workspace, index: Index, query: Query) -> tuple[PastChange, ...]:
    read = DiffReader(workspace).between
    return tuple(
        PastChange(commit, partial(read, f"{commit.hash}^", commit.hash, commit.paths))
        for commit in similar_commits(index, query)[:_PRECEDENTS]
        if commit.similarity >= _LEAST_SIMILARITY
    )


def use_parts(leads: Leads, lines: FileLines, room: int) -> list[Part]:
    """Return the lines that declare the dependency, and the files that use it, an identifier or a quoted text."""
    parts: list[Part] = list(leads.quoted_lines)
    is_asked_for = leads.value >= _ASKED_FOR
    for path, numbers in leads.dependency.lines.items() if leads.dependency else ():
        below = 1 if path.endswith(".xml") else 0  # There the version has a line of its own.
        parts += (Excerpt(path, at, at + below, leads.value, pinned=is_asked_for) for at in numbers)
    for found in leads.screen_texts[:_NAMES]:
        users = ", ".join(file.path for file in found.users[:_LINES_NAMED])
        more = f" and {len(found.users) - _LINES_NAMED} more" if len(found.users) > _LINES_NAMED else ""
        text = f"The text at {found.path}:{found.line} has the key {one_line(found.key, 80)}, used in {users}{more}"
        parts += (Block("uses", fence(text), _USEFUL), Excerpt(found.path, found.line, found.line, _USEFUL))
    if is_asked_for and leads.dependency and not leads.uses[0].lines:
        parts.append(Block("uses", f"No import of `{leads.dependency.name}` was found.", leads.value))
    for uses in leads.uses:
        if uses.lines:
            limit = room // (1 + len(leads.uses)) if is_asked_for else _LIST_BYTES
            text, short = _use_list(uses, limit), _use_list(uses, _SHORT_LIST_BYTES)
            parts.append(Block("uses", text, leads.value, short, whole=is_asked_for))
        if is_asked_for and not leads.dependency:
            parts += _longer_names(uses, lines)
            # Where the task is also about something else, these leave most of the room to that.
            value = _USEFUL if leads.focus else _IN_PASSING
            for place, (path, numbers) in enumerate(uses.lines.items(), 1):
                for order, number in enumerate(numbers[:_LINES_QUOTED], 1):
                    parts.append(Excerpt(path, number - 1, number + 1, value / (place + order)))
    return parts


def _longer_names(uses: Uses, lines: FileLines) -> list[Block]:
    """A word that is not in the file as it may be quoted is a secret, or a part of one."""
    first = uses.longer[:_LONGER_NAMES]
    rows = [f"{name} {path}:{at}" for name, path, at in first if name in "".join(lines[path][at - 1 : at])]
    if len(uses.longer) > _LONGER_NAMES:
        rows.append(f"[… {count(len(uses.longer) - _LONGER_NAMES, 'more name')}]")
    return [Block("uses", "It is also a part of these names:\n" + fence("\n".join(rows)), _USEFUL)] if rows else []


def _use_list(uses: Uses, room: int) -> str:
    """List the files with their lines or, if that is too long, without. Count those that do not fit."""
    rows = []
    for path, numbers in uses.lines.items():
        more = f" and {len(numbers) - _LINES_NAMED} more" if len(numbers) > _LINES_NAMED else ""
        built = " (generated or vendored)" if kind_of(path) == BUILT else ""
        rows.append((f"{path}:{','.join(map(str, numbers[:_LINES_NAMED]))}{more}{built}", 1))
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
    return f"`{uses.name}` is {uses.how} {count(len(uses.lines), 'file')}{unread}:\n" + fence("\n".join(shown))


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
