"""What a task's own words call for: a dependency, the uses of a name or a text, and a precedent."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse

from context_harness.base.kinds import DOC, SOURCE, is_copy, kind_of
from context_harness.base.text import count, name_some, one_line
from context_harness.base.workspace import Workspace
from context_harness.bundle import Excerpt
from context_harness.bundle.pack import FileLines
from context_harness.collect.project import Uses, find_dependency, find_imports, find_uses, manifests_among, name_parts
from context_harness.index.database import Commit, Index, kind_of_id, stem_of
from context_harness.index.words import terms
from context_harness.rank.intent import intent, is_about_a_fault, is_order, other_words, says
from context_harness.rank.query import Query
from context_harness.rank.searches import screen_texts, similar_commits

_ALL_USES, _SOME_USES = 400, 30  # how many files are read for a name
_NAMES = 2
_LINES_NAMED = 6  # of one file
_LEADING_FILES = 5
_PRECEDENT_FILES = 12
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
_IDENTIFIER = re.compile(
    r"`(?:[\w.]+\.)?(\w{3,})(?:\(\))?`|\b(\w{3,})\(\)"
    r"|\b(_*[^\W_]+_\w+|\w*[a-z][A-Z]\w+)\b(?![/-]|\.[a-z]{1,4}\b)"
)
_FILE_NAME = re.compile(r"(?<![\w/:.\\-])[\w-]+(?:/[\w-]+)*\.[a-z]{1,6}\b(?![(/]|\.\w)")  # cart.py     shop/cart.py


class Leads:
    def __init__(self) -> None:
        self.notes: dict[str, list[str]] = {}  # by path, what the map says of a file, such as "`total` at 4, 9"
        self.remarks: list[str] = []  # what it says above the files
        self.excerpts: list[Excerpt] = []
        self.is_asked_for = False  # The task wants all of the noted files, as a rename does.
        self.focus: tuple[str, ...] = ()  # the files that answer the task, if it speaks of nothing else
        self.is_about_project = False
        self.precedents: list[Commit] = []  # the most similar first
        self.absent: list[str] = []  # names in the task that no file has

    def note(self, path: str, what: str, lines: Sequence[int] = ()) -> None:
        if lines:
            what += " at " + name_some(list(map(str, lines)), _LINES_NAMED)
        self.notes.setdefault(path, []).append(what)

    def note_uses(self, uses: Uses) -> None:
        own = [path for path in uses.lines if not is_copy(path)]
        for path in own:
            self.note(path, f"`{uses.name}`", uses.lines[path])
        remark = f"`{uses.name}` is {uses.how} {count(len(own), 'file')}"
        if copies := len(uses.lines) - len(own):
            remark += f", besides {copies:,} generated or vendored"
        if uses.unread:
            remark += f", and perhaps in {uses.unread:,} more that were not read"
        if uses.lines:
            self.remarks.append(f"{remark}.")

    def note_longer_names(self, uses: Uses, lines: FileLines) -> None:
        """Note the names that hold the one that is looked for, as `findByTitle` holds `title`."""
        for name, path, line in uses.longer[:_LONGER_NAMES]:
            is_secret = name not in "".join(lines[path][line - 1 : line])  # Those lines have had secrets removed.
            if not is_secret and not is_copy(path):
                self.note(path, f"the longer name `{name}`", [line])
        if len(uses.longer) > _LONGER_NAMES:
            self.remarks.append(f"`{uses.name}` is a part of {len(uses.longer):,} longer names.")

    def note_screen_texts(self, index: Index, query: Query) -> None:
        """Note where a locale file has a text that the task quotes, and which code uses its key."""
        texts = [text for text in screen_texts(index, query) if query.quotations or text.strength >= _SURE_TEXT]
        for text in texts[:_NAMES]:
            key = one_line(text.key, 80)
            self.note(text.path, f"the text of `{key}`", [text.line])
            for file in text.users:
                self.note(file.path, f"uses `{key}`")

    def note_precedent(self, ranked: Sequence[str]) -> None:
        """Name the most similar commit. Words mislead, so it must have added something where the ranking points."""
        for commit in self.precedents:
            touched = [path for path in ranked[:_LEADING_FILES] if path in commit.paths]
            adds = intent(commit.subject) == "implementer" or commit.subject.lower().startswith("feat")
            if adds and touched and (touched[0] == ranked[0] or len(touched) > 1):
                self.remarks.append(f"A similar past commit: {commit.hash[:8]} {one_line(commit.subject, 150)}")
                for path in sorted(filterfalse(is_copy, commit.paths), key=kind_of)[:_PRECEDENT_FILES]:
                    self.note(path, f"changed by {commit.hash[:8]}")
                return

    def put_first(self, task: str, names: Sequence[str]) -> None:
        """Put the noted files first. If the task asks for nothing else, other matches of its words are by chance."""
        self.is_asked_for = True
        known_words = " ".join([_LOOKUP_WORDS, *re.findall(r"\w+", " ".join(names))])
        if len(other_words(task, known_words)) <= _FURTHER_WORDS:
            self.focus = tuple(self.notes)


def collect_leads(index: Index, lines: FileLines, task: str, query: Query) -> Leads:
    """Follow up the first line of a task. Nothing is read for a lead that it does not call for."""
    leads, workspace = Leads(), lines.workspace
    title = task.partition("\n")[0][:300]
    is_bug = is_about_a_fault(title)
    if not is_bug and says(title, _PROJECT) and not other_words(task, _PROJECT_WORDS):
        paths = index.paths()
        readmes = [path for path in paths if path.lower().partition(".")[0] == "readme"]
        leads.is_about_project, leads.focus = True, (*readmes, *manifests_among(paths))
        return leads

    renames = says(title, _RENAMING)
    asks_where = says(title, _ASKS_FOR_USES) or (says(title, "where") and says(title, "use used called"))
    wants_uses = not is_bug and (renames or asks_where)
    if says(title, _ABOUT_DEPENDENCY) or re.search(_TO_A_VERSION, title) or (wants_uses and not renames):
        dependency = find_dependency(workspace, manifests_among(index.paths()), _package_words(index, title))
        if dependency:
            return _about_dependency(workspace, index, dependency, task, is_asked_for=not is_bug)

    names = _names(title, wants_uses)
    found = [_uses_of(workspace, index, name, wants_uses) for name in names[:_NAMES]]
    leads.absent = _absent_names(workspace, index, title, names)
    if wants_uses and any(uses.lines for uses in found):
        for uses in found:
            leads.note_uses(uses)
            leads.note_longer_names(uses, lines)
        leads.put_first(task, names)
        return leads

    for excerpt in _quoted_lines(index, query):
        leads.excerpts.append(excerpt)
        leads.note(excerpt.path, "the quoted text", [excerpt.focus])
    for uses in found:
        if len(uses.lines) > 1:
            leads.note_uses(uses)
    is_feature = intent(title) == "implementer" or (is_order(title) and not intent(title))
    if is_feature and not is_bug:
        leads.precedents = similar_commits(index, query)
    return leads


def _about_dependency(workspace: Workspace, index: Index, declared: Uses, task: str, is_asked_for: bool) -> Leads:
    """Quote the lines that declare a dependency, and note the files that import it or name it."""
    leads, name = Leads(), declared.name
    for path, numbers in declared.lines.items():
        below = 1 if path.endswith(".xml") else 0  # There the version has a line of its own.
        leads.excerpts += [Excerpt(path, line, line + below, 1, pinned=is_asked_for) for line in numbers]
        leads.note(path, f"declares `{name}`", numbers)

    for module in (name, *re.findall(r"^py(?:thon-)?(\w+)", name)):  # pyjwt is imported as jwt.
        last_word = re.findall(r"\w+", module)[-1]  # An import may spell the others differently.
        imports = find_imports(workspace, module, index.files_with(last_word), _ALL_USES)
        if imports.lines:
            leads.note_uses(imports)
            break
    else:
        leads.remarks.append(f"No import of `{name}` was found.")
    others = [path for path in index.files_with(name) if path not in leads.notes and path not in imports.lines]
    others = [path for path in others if kind_of(path) != DOC]
    leads.note_uses(find_uses(workspace, name, others, _OTHER_USERS)._replace(how="also named in"))
    if is_asked_for:
        leads.put_first(task, [name, imports.name])
    return leads


def _absent_names(workspace: Workspace, index: Index, title: str, names: Sequence[str]) -> list[str]:
    """Return the identifiers and file names in the first line that the project lacks."""
    absent = []
    for name in names:
        if terms(name) and not index.files_with(name) and not index.files("name", [stem_of(name)]):
            uses = _uses_of(workspace, index, name, is_wanted=True)
            if not (uses.lines or uses.longer or uses.unread):
                absent.append(name)
    for name in _FILE_NAME.findall(title):
        namesakes = [file.path.lower() for file in index.files("name", [stem_of(name)])]
        exists = os.path.exists(workspace.path(name)) or any(path.endswith(name.lower()) for path in namesakes)
        is_module = name.startswith(("index.", "__init__.", "mod."))  # The index knows these by their folders.
        if kind_of(name) == SOURCE and not exists and not is_module and not index.files_with(name):
            absent.append(name)
    return absent


def _names(title: str, wants_uses: bool) -> list[str]:
    """Return the identifiers in a line. What is being renamed or looked for may be a plain word."""
    text = title
    if says(title, _RENAMING) and (renamed := re.search(_RENAMES, title)):
        text = renamed[1]
    names = ["".join(groups) for groups in _IDENTIFIER.findall(text)]
    if names or not wants_uses:
        return list(dict.fromkeys(names))
    words = [word for word in re.findall(r"\w{3,}", text) if other_words(word, _LOOKUP_WORDS)]
    if says(text, "of on in"):  # "the title of an item"
        return words[:1]
    return words[-1:]  # "the owner's telephone field", "Owner.telephone"


def _uses_of(workspace: Workspace, index: Index, name: str, is_wanted: bool) -> Uses:
    if not is_wanted:
        return find_uses(workspace, name, index.files_with(name), _SOME_USES)
    # Its words, one by one, also find the files that have it only within a longer name.
    candidates = [*index.files_with(name), *index.files_with(" ".join(name_parts(name)))]
    return find_uses(workspace, name, list(dict.fromkeys(candidates)), _ALL_USES)


def _package_words(index: Index, title: str) -> list[str]:
    own_words = {"version", "name", "python", *re.findall(r"[\w-]+", index.fact("project") or "")}
    return [word for word in re.findall(r"@?\w[\w./@-]*\w", title) if terms(word) and word.lower() not in own_words]


def _quoted_lines(index: Index, query: Query) -> Iterator[Excerpt]:
    """Yield the few chunks of source that hold a text which the first line quotes."""
    title = " ".join(terms(query.title_line))
    for quotation in query.quotations:
        if " " not in quotation or quotation not in title:
            continue
        holders = [number for number in index.holders("body", quotation, _SOME_USES) if kind_of_id(number) == SOURCE]
        found = []
        for file in index.files("id", holders):
            term_lines, _, chunks = index.content(file.id)
            for chunk in chunks:
                numbers = [n for n in range(chunk.start, chunk.end + 1) if f" {quotation} " in f" {term_lines[n - 1]} "]
                found += [Excerpt(file.path, chunk.start, chunk.end, 1, focus=number) for number in numbers]
        if len(found) <= _QUOTED_PLACES:
            yield from found
