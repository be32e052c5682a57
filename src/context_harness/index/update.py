"""Bring the index in line with the working tree and its history, touching only what changed."""

import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import chain
from typing import NamedTuple

from context_harness.base import background, git
from context_harness.base.kinds import LOCALE, collected_copies, kind_of
from context_harness.base.workspace import Workspace
from context_harness.collect.files import (
    glob_filter,
    ignore_filter,
    is_own_file,
    is_plain_name,
    list_files,
    optional_text,
)
from context_harness.collect.project import project_name
from context_harness.collect.source import reason_to_skip
from context_harness.config import Config
from context_harness.index.database import LATEST_COMMITS, Index
from context_harness.index.documents import Document, prepare, prepare_in_parallel
from context_harness.index.words import LINE_BREAK, term_lines, with_letters
from context_harness.redact import redact

OUTSIDE = "outside source_files"
OURS = "ours"
NOT_YET = "not indexed yet"
TRANSLATIONS = "translations"
QUICK_BYTES = 2_000_000  # What one process indexes in about 0.7 s.
QUICK_FILES = 8000
_QUICK_COMMITS = 400
_MOST_ADMITTED = 20
_MOST_TRANSLATIONS = 2
# Translations repeat every key, which would make each look too common to follow. Past this many, only English stays.
_MOST_LOCALE_FILES = 12
#   en.json   en_US/auth.php   Base.lproj/Main.strings   values/strings.xml   messages.properties   shop.pot
_ENGLISH = (
    r"(?i)(?:^|[/_.-])(?:en|en[-_]us|english|base)[/.]|/values/|messages\.(?:properties|xlf)$|\.(?:pot|xcstrings)$"
)
_FILE_COST = 1000  # Opening a file costs as much as indexing this many bytes.

Progress = Callable[[Iterator[Document], int], Iterable[Document]]
_COMMITS = 10_000
_SWEEPING = 30  # A commit to more files than this says nothing about any of them.
_LONGEST_SUBJECT = 500
_LOG = ("log", "--no-walk=unsorted", "--stdin", "--name-only", "--no-renames", "--no-show-signature", "--no-notes")


class Stamped(NamedTuple):
    stamp: str  # changes when the file, or our reason to skip it, does
    size: int
    skipped: str


class Update:
    """The difference between the index and the tree, or `only` some of its files."""

    def __init__(self, index: Index, config: Config, status: git.Status | None, only: list[str] | None = None) -> None:
        self.index, self.workspace, self.status = index, config.workspace, status
        self.globs = config.context_sources.source_files
        self.dirty = sorted({*status.changed, *status.untracked}) if status else []
        self.basis = [status.head if status else None, list(self.globs)]
        self.is_whole_tree = not self._only_dirty_files_can_differ()
        if self.is_whole_tree:
            self.stored = index.stamps()
            if self.stored and git.timed_out():  # There is no time to look for new files.
                only = list(self.stored)
            self.paths = only or list_files(self.workspace, status)
        else:
            ignored = ignore_filter(self.workspace)
            self.paths = [path for path in self.dirty if is_plain_name(path) and not ignored(path)]
            self.paths += index.fact("admitted") or []
            self.stored = index.stamps(self.paths)

    @cached_property
    def entries(self) -> dict[str, Stamped]:
        selected = glob_filter(self.globs if self.paths else ())
        entries = {}
        for path in self.paths:
            try:
                found = os.lstat(f"{self.workspace.root}/{path}")
            except OSError:
                continue
            if not stat.S_ISDIR(found.st_mode):
                skipped = self._reason_to_skip(path, found.st_size, selected)
                stamp = skipped or f"{found.st_mtime_ns} {found.st_ctime_ns} {found.st_size}"
                entries[path] = Stamped(stamp, found.st_size, skipped)
        return entries

    @cached_property
    def new(self) -> list[str]:
        return [path for path, entry in self.entries.items() if self.stored.get(path) != entry.stamp]

    @cached_property
    def locale_files(self) -> int:
        if self.is_whole_tree:
            return sum(kind_of(path) == LOCALE for path in self.paths)
        return int(self.index.fact("locale_files"))

    @cached_property
    def collected(self) -> tuple[str, ...]:
        """The start of each path that is a collected copy."""
        found = collected_copies(self.paths)
        if not self.is_whole_tree:
            found.update(self.index.fact("collected"))
        return tuple(sorted(found))

    @property
    def is_quick(self) -> bool:
        """Tell whether a hook can wait for it. With very many new files, even a look at each would take too long."""
        return len(self.paths) - len(self.stored) <= QUICK_FILES and self.work <= QUICK_BYTES

    @property
    def work(self) -> int:
        """About how many bytes there are to index."""
        return sum(self.entries[path].size + _FILE_COST for path in self.new if not self.entries[path].skipped)

    def apply(self, progress: Progress | None = None, in_hurry: bool = False) -> bool:
        """Write the difference. Return False if a long history was left unread."""
        index, head = self.index, self.status.head if self.status else ""
        facts = {"basis": self.basis, "dirty": self.dirty, "admitted": [], "locale_files": self.locale_files}
        facts["collected"] = list(self.collected)
        git_failed = self.workspace.has_git and not self.status  # The history that we have is then the best known.
        history_is_current = git_failed or index.fact("history") == head
        stamps = {path: entry.stamp for path, entry in self.entries.items()}
        stale = [path for path, stamp in self.stored.items() if stamps.get(path) != stamp]
        if history_is_current and not stale and not self.new and all(index.fact(n) == facts[n] for n in facts):
            return True
        with index.connection:
            index.execute("BEGIN IMMEDIATE")
            if not history_is_current:  # Git reads the new commits while we index files.
                read = partial(_read_history, self.workspace, head, index.commit_numbers(), in_hurry)
                wait_for_history = background.start_thread(read)
            index.remove(stale)
            self._add(progress)
            facts |= {"searchable": index.count_searchable(), "project": project_name(self.workspace)}
            for name, value in facts.items():
                index.set_fact(name, value)
            if not history_is_current and (history := wait_for_history()):
                _add_history(index, self.workspace, *history)
                index.set_fact("history", head)
                history_is_current = True
        return history_is_current

    def _add(self, progress: Progress | None) -> None:
        wanted = [path for path in self.new if not self.entries[path].skipped]
        documents: Iterable[Document] = (prepare(self.workspace, path) for path in wanted)
        if self.work > QUICK_BYTES:
            workers = min(os.cpu_count() or 1, 1 + self.work // QUICK_BYTES)
            documents = prepare_in_parallel(self.workspace, wanted, workers)
            documents = progress(documents, len(wanted)) if progress else documents
        skipped = [Document(path, self.entries[path].skipped) for path in self.new if self.entries[path].skipped]
        for document in chain(documents, skipped):
            entry = self.entries[document.path]
            self.index.add(document, entry.stamp, entry.size)

    def _only_dirty_files_can_differ(self) -> bool:
        """Git has already compared the tree with HEAD; if HEAD is the one we indexed, we need not do it again."""
        return bool(
            self.status
            and self.index.fact("basis") == self.basis
            and set(self.index.fact("dirty")) <= set(self.dirty)
            and not any(os.path.isdir(self.workspace.path(path)) for path in self.status.changed)  # a submodule
        )

    def _reason_to_skip(self, path: str, size: int, selected: Callable[[str], bool]) -> str:
        if is_own_file(path):
            return OURS
        if not selected(path):
            return OUTSIDE
        if reason := reason_to_skip(path, size):
            return reason
        if path.startswith(self.collected):
            return "generated"
        if self.locale_files > _MOST_LOCALE_FILES and kind_of(path) == LOCALE and not re.search(_ENGLISH, path):
            return TRANSLATIONS
        return ""


def admit(index: Index, workspace: Workspace, paths: Collection[str]) -> bool:
    """Make named files searchable until the next update, though the settings or their origin leave them out."""
    reasons = (OUTSIDE, OURS, NOT_YET, TRANSLATIONS, "generated")
    files = [file for file in index.files("path", paths) if file.skipped in reasons]
    if files := files[:_MOST_ADMITTED]:
        with index.connection:
            index.execute("BEGIN IMMEDIATE")
            index.remove([file.path for file in files])
            for file in files:
                index.add(prepare(workspace, file.path, named=True), "admitted", file.size)
            index.set_fact("admitted", [*(index.fact("admitted") or []), *(file.path for file in files)])
    return bool(files)


def translations_with(index: Index, workspace: Workspace, words: Collection[str]) -> list[str]:
    """Return the translations, of those that are not indexed, that hold the most of these words."""
    counts: Counter[str] = Counter()
    if not words:
        return []
    for path in index.skipped().get(TRANSLATIONS, []):
        text = with_letters(optional_text(workspace, path)).lower()
        counts[path] = sum(word in text for word in words)
    return [path for path, found in counts.most_common(_MOST_TRANSLATIONS) if 2 * found > len(words)]


def _read_history(
    workspace: Workspace, head: str, known: Collection[str], in_hurry: bool
) -> tuple[list[str], str] | None:
    """Return the latest commits, and the log of those that are not `known`; or None if there is no time for it."""
    recent: list[str] = []
    log = b""
    try:
        if head:
            recent = git.run(workspace.root, "rev-list", "--no-merges", f"-{_COMMITS}", head, "--").decode().split()
        missing = [commit for commit in recent if commit not in known]
        if in_hurry and len(missing) > _QUICK_COMMITS:
            return None
        if missing:
            wanted = "\n".join(missing).encode()
            log = git.run(workspace.root, *_LOG, "--format=%x00%H %P%n%s", stdin=wanted, seconds=120)
    except git.GitTimeout:
        return None
    except git.GitError:  # A clone with missing objects still has its files.
        pass
    return recent, log.decode("utf-8", "replace")


def _add_history(index: Index, workspace: Workspace, recent: list[str], log: str) -> None:
    known = index.commit_numbers()
    index.remove_commits([known[commit] for commit in known.keys() - set(recent)])
    entries = [entry.removesuffix("\n").split("\n") for entry in log.split("\0")[1:]]
    # All at once: a call for each commit would cost more than reading them did.
    subjects = redact("\n".join(entry[1][:_LONGEST_SUBJECT] for entry in entries))
    subject_terms = term_lines(subjects).split(LINE_BREAK)
    ignored = cache(ignore_filter(workspace))
    for entry, subject, found in zip(entries, subjects.split("\n"), subject_terms, strict=False):
        (name, *parents), touched = entry[0].split(), entry[3:]
        is_sweeping = len(touched) > _SWEEPING or not parents  # A first commit brings in everything.
        paths = [] if is_sweeping else [path for path in touched if not ignored(path)]
        index.add_commit(name, subject if paths else "", found, paths)
    numbers = index.commit_numbers()
    index.set_fact("latest_commits", [numbers[name] for name in recent[:LATEST_COMMITS] if name in numbers])
