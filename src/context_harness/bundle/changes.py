"""The Changes section: all of the change in a review, and otherwise the hunks that bear on the task."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from context_harness.assistants import ASSISTANTS
from context_harness.base import git
from context_harness.base.kinds import SOURCE, kind_of
from context_harness.base.text import count, fence, name_some, size
from context_harness.bundle import Block
from context_harness.bundle.cuts import hunk_excerpt
from context_harness.collect.changes import Changes, Review
from context_harness.collect.diffs import ChangedFile, Hunk
from context_harness.collect.failures import Failure
from context_harness.collect.logs import PROMPT
from context_harness.index.words import terms
from context_harness.rank.failures import coverage, subject_terms
from context_harness.rank.intent import intent, other_words, says

Weighed = Sequence[tuple[Failure, float]]
Authors = Mapping[str, str]  # by path

_HUNK_BYTES, _SHORT_HUNK_BYTES = 1500, 500
_MAX_HUNKS = 4
_READ_FILES = 60
_PATHS_NAMED = 6
_BEARS_ON_TASK = 0.35
# What makes an uncommitted hunk worth showing, besides a trace that goes through it.
_BY_FILE, _BY_WORDS, _BY_FAILURE = 0.45, 0.45, 0.25
_NEW_FILE = 0.3  # A new file is all code, which the excerpts quote better.
_ON_THE_BRANCH = 0.6  # of what the same hunk would be worth before it was committed
_COMMITTED_IN_TRACE, _COMMITTED_MATCH = 0.7, 0.4
_NEAR_LINES, _ELSEWHERE_IN_FILE = 10, 0.5  # A frame further from a hunk counts for less.
_ASKED_FOR = 0.7  # the least that a hunk is worth when the task speaks of the changes
_NAMED_ONLY = 0.4  # the value of the line that names what is not shown

_REVIEWED_COMMITS = 12
_LIST_SHARE = 0.8  # of a review's room, the most that the list of files may take
_LEAST_DIFF_BYTES = 700  # Less than this says too little of a file, so fewer files are shown instead.
_SOURCE_SHARES = 3  # A source file gets this many times the room of a test or a document.
_SLACK_BYTES = 6  # for the blank line, and a longer fence

_CHANGE_WORDS = """branch pr mr pull-request merge-request commit* change changes changed diff diffs patch edits my-work
    ready-to-merge ready-to-ship rama cambios"""
_THE_CHANGE = """my-change* these-changes recent-change* last-change* latest-change* my-commit* recent-commit*
    last-commit latest-commit my-branch this-branch my-diff this-diff my-pr this-pr mis-cambios ultimo-cambio
    ultimos-cambios ultimo-commit"""
_WHAT_WAS_DONE = "did done wrote changed changes edits work"
_SINCE_LAST_COMMIT = "since-last-commit since-the-last-commit since-my-last-commit since-the-latest-commit"
_LAST_COMMIT = "last-commit latest-commit previous-commit ultimo-commit"
_UNCOMMITTED = """uncommitted staged unstaged working-tree working-copy commit-message to-commit before-commit*
    before-i-commit"""
_DESCRIBES_CHANGE = (
    r"^(?:please |help me |can you )?(?:open|create|raise|write|draft|suggest|give me)(?: \w+){0,2}"
    r" (?:pr|mr|(?:pull|merge) request|commit message)(?: description| summary| title| body| for .*|\W*$)"
    r"|^(?:summari[sz]e|describe|explain|check|what(?:'s| is| does)(?: new)?(?: in| on)?) (?:this|my|the current)"
    r" (?:branch|pr|pull request)\b"
)
# With these words alone, a review has no subject but the change.
_REVIEW_WORDS = """review look looks over check audit summarize summarise describe explain write draft suggest give open
    create raise branch pr mr pull merge request commit commits committing message description summary title body
    change changes changed diff diffs patch edits work code last latest recent previous current uncommitted staged
    since against vs compared before after ready ship push please help all any anything bug bugs mistakes issues
    problems wrong good ok see test tests document new so far revisa cambios rama mis just did done made wrote
    now again everything revisar revise revision favor"""
_REVIEW_WORDS += "".join(f" {assistant.title}" for assistant in ASSISTANTS.values())


def review_asked_for(task: str, has_base: bool) -> Review:
    """Tell which change a task wants looked over. "Review the login code" is about code, and wants none."""
    title = task.partition("\n")[0][:300]
    if has_base and intent(task) not in ("debugger", "implementer", "refactorer"):
        return "branch"
    if not _wants_review(task, title):
        return ""
    if has_base:
        return "branch"
    if says(title, _SINCE_LAST_COMMIT):
        return "uncommitted"
    if says(title, _LAST_COMMIT):
        return "last commit"
    if says(title, _UNCOMMITTED):
        return "uncommitted"
    if latest := re.search(r"(?i)\b(?:last|latest) (\d+) commits", title):
        return f"since HEAD~{latest[1]}"
    named = re.search(r"(?i)\b(?:since|against|vs\.?|compared (?:to|with)) (?:the )?`?(\w[\w./~^-]*\w)", title)
    if named:
        return f"since {named[1]}"
    return "branch"


def _assistants_named(task: str) -> list[str]:
    """Return their titles."""
    return [each.title for each in ASSISTANTS.values() if says(task, f"{each.short_name} {each.short_name}'s")]


def _wants_review(task: str, title: str) -> bool:
    has_no_subject = not other_words(task, _REVIEW_WORDS)
    is_about_work = _assistants_named(title) and says(title, _WHAT_WAS_DONE)
    if intent(task) == "reviewer" and (has_no_subject or is_about_work or says(title, _CHANGE_WORDS)):
        return True
    if has_no_subject and (is_about_work or says(title, _THE_CHANGE)):  # "any bugs in my changes?", "what Codex did"
        return True
    return says(title, _CHANGE_WORDS) and bool(re.search(_DESCRIBES_CHANGE, title.lower()))


def names_only_the_change(task: str, changes: Changes) -> bool:
    """Tell "review my branch" from "review my branch for races in the cache", whose words also lead to code."""
    refs = f"{changes.branch} {changes.fork.name if changes.fork else ''}"
    return not other_words(task, " ".join([_REVIEW_WORDS, *re.findall(r"\w+", refs)]))


def review_blocks(task: str, changes: Changes, authors: Authors, scores: Mapping[str, float], room: int) -> list[Block]:
    """Return the commits, every file with its size and author, and a share of each file's diff."""
    files, whose = _asked_about(task, changes, authors)
    summary = f"{_summary(changes)} {whose}".strip()
    listing = _file_list(changes.files, authors, int(room * _LIST_SHARE) - size(summary))
    blocks = [Block("changes", f"{summary}\n{listing}".strip(), 1, essential=True)]
    room -= size(blocks[0].text) + size("\n\n## Changes\n\n")
    if changes.fork and changes.commits:
        subjects = _commit_list(changes.commits, room // 4)
        blocks.append(Block("changes", subjects, _ASKED_FOR, essential=True))
        room -= size(subjects) + 2

    shares = {file: 1 + scores.get(file.path, 0) for file in files}
    for file in files:
        if kind_of(file.path) == SOURCE:
            shares[file] *= _SOURCE_SHARES
    diffs = _read_diffs(sorted(files, key=lambda file: (file.state == "deleted", -shares[file], -file.size)), room)

    # From the smallest up, so that what a file does not need of its share goes to the larger ones.
    texts = {}
    shares_left = sum(shares[file] for file in diffs)
    subject = subject_terms(task)
    for file in sorted(diffs, key=lambda file: size(diffs[file]) / shares[file]):
        heading = f"`{file.path}`{_by(authors, file.path)}:\n"
        limit = int(room * shares[file] / shares_left) - size(heading + fence("", "diff")) - _SLACK_BYTES
        shares_left -= shares[file]
        if excerpt := hunk_excerpt(diffs[file], subject, max(limit, 0)):
            texts[file] = heading + fence(excerpt, "diff")
            room -= size(texts[file]) + 2
    return blocks + [Block("changes", texts[file], _ASKED_FOR, essential=True) for file in diffs if file in texts]


def _asked_about(task: str, changes: Changes, authors: Authors) -> tuple[Sequence[ChangedFile], str]:
    """Return the files whose diffs are wanted. If the task names an assistant, also say which are its work."""
    named = _assistants_named(task)
    if not named or not says(task, _WHAT_WAS_DONE):
        return changes.files, ""
    who = " or ".join(named)
    theirs = [file for file in changes.files if authors.get(file.path) in named]
    sentence = f"Only the diffs by {who} follow."
    if not theirs:
        sentence = f"None of it is known to be by {who}."
    if elsewhere := [path for path in authors if authors[path] in named and path not in changes.paths]:
        sentence += f" Also edited by {who}, but not in this change (see `git log -p`): {_some_of(elsewhere)}."
    return theirs or changes.files, sentence


def _read_diffs(files: Sequence[ChangedFile], room: int) -> dict[ChangedFile, str]:
    """Return the diffs of as many of the first files as can each have a useful part of the room."""
    diffs = {}
    for file in files[:_READ_FILES]:
        if room > 0 and (diff := "\n".join(hunk.text for hunk in file.read_hunks())):
            diffs[file] = diff
            room -= min(size(diff), _LEAST_DIFF_BYTES) + size(file.path)
    return diffs


def related_blocks(
    task: str, changes: Changes, authors: Authors, weighed: Weighed, scores: Mapping[str, float], is_vague: bool
) -> list[Block]:
    """Return a block for each hunk that bears on the task, and one line for the rest."""
    subject = subject_terms(task)
    # With nothing else to go by, the work in hand is the likeliest subject.
    is_asked_for = says(task, _THE_CHANGE) or ((is_vague or not task.strip()) and not changes.committed)
    suspects = {frame.path for failure, _ in weighed for frame in failure.frames} | changes.uncommitted
    files = [file for file in changes.files if is_asked_for or file.path in suspects or file.path in scores]
    valued = []
    for file in files[:_READ_FILES]:
        for hunk in file.read_hunks():
            value = _hunk_value(hunk, subject, weighed, scores.get(hunk.path, 0), _origin(changes, file.path))
            if is_asked_for:
                value = _ASKED_FOR + (1 - _ASKED_FOR) * value
            valued.append((value, hunk))
    valued.sort(key=lambda pair: -pair[0])
    chosen = [pair for pair in valued[:_MAX_HUNKS] if pair[0] >= _BEARS_ON_TASK]
    if not chosen and not changes.uncommitted and not changes.fork:  # The last commit is about something else.
        return []

    blocks = []
    for value, hunk in sorted(chosen, key=lambda pair: (pair[1].path, pair[1].start)):
        heading = f"`{hunk.path}`, {_origin(changes, hunk.path)}{_by(authors, hunk.path)}:\n"
        text = heading + fence(hunk_excerpt(hunk.text, subject, _HUNK_BYTES), "diff")
        short = heading + fence(hunk_excerpt(hunk.text, subject, _SHORT_HUNK_BYTES), "diff")
        blocks.append(Block("changes", text, value, short))
    with_more = {hunk.path for _, hunk in valued[len(chosen) :]}
    shown = {hunk.path for _, hunk in chosen} - with_more
    worth_naming = [path for path in changes.paths if is_asked_for or path in changes.uncommitted or path in scores]
    rest = sorted(set(worth_naming) - shown, key=lambda path: (-scores.get(path, 0), path))
    summary = _summary(changes)
    if rest:
        blocks.append(Block("changes", f"{summary} Not shown: {_some_of(rest)}.", _NAMED_ONLY, summary))
    elif chosen and changes.commits:
        blocks.append(Block("changes", summary, _NAMED_ONLY))
    return blocks


def _hunk_value(hunk: Hunk, subject: set[str], weighed: Weighed, file_score: float, origin: str) -> float:
    edited = " ".join(line for line in hunk.text[:4000].split("\n") if line.startswith(("+", "-")))
    shared = coverage(len(subject.intersection(terms(edited))), subject)
    in_trace = 0.0
    for failure, weight in weighed:
        for frame in failure.frames[:5]:
            if frame.path == hunk.path:
                in_trace = max(in_trace, weight * _ELSEWHERE_IN_FILE)
                if hunk.start - _NEAR_LINES <= frame.line <= hunk.end + _NEAR_LINES:
                    in_trace = max(in_trace, weight)
    # What was edited just before a failure is a suspect, even where the trace never goes.
    suspect = max((weight for failure, weight in weighed if failure.source != PROMPT), default=0)
    if origin == "last commit":
        value = _COMMITTED_IN_TRACE * in_trace + shared * file_score * _COMMITTED_MATCH * (1 + suspect)
    else:
        value = in_trace + _BY_FILE * file_score + _BY_WORDS * shared + _BY_FAILURE * suspect
    if origin == "on this branch":
        value *= _ON_THE_BRANCH
    if hunk.text.startswith("@@ -0,0 "):
        return min(value, 1) * _NEW_FILE
    return min(value, 1)


def _origin(changes: Changes, path: str) -> str:
    if path in changes.uncommitted:
        return "uncommitted"
    if changes.fork:
        return "on this branch"
    return "last commit"


def _by(authors: Authors, path: str) -> str:
    if path in authors:
        return f", by {authors[path]}"
    return ""


def _some_of(paths: Sequence[str]) -> str:
    return name_some([f"`{path}`" for path in paths], _PATHS_NAMED)


def _summary(changes: Changes) -> str:
    """Say which change this is, how large, and which command shows all of it."""
    extent = count(len(changes.files), "file")
    if changes.has_more:
        extent = f"over {extent}"
    elif changes.review and (counted := [file.lines for file in changes.files if file.lines]):
        extent += f", +{sum(added for added, _ in counted):,} -{sum(removed for _, removed in counted):,}"
    if changes.fork:
        base = changes.fork.commit[:8]
        who = "HEAD" if changes.branch == git.DETACHED else f"Branch `{changes.branch}`"
        since = f"`{changes.fork.name}`" if changes.fork.name else base
        work = count(len(changes.commits), "commit")
        if changes.uncommitted:
            work += " and uncommitted work"
        return f"{who} since {since}: {work} ({extent}; `git diff {base}`)."
    if changes.commits:
        return f"Last commit {changes.commits[0]} ({extent}; `git show`)."
    return f"Uncommitted ({extent}; `git diff HEAD`, `git status`)."


def _commit_list(commits: Sequence[str], room: int) -> str:
    shown = list(commits[:_REVIEWED_COMMITS])
    while len(shown) > 1 and size("\n".join(shown)) > room:
        shown.pop()
    if len(shown) < len(commits):
        shown.append(f"[… {count(len(commits) - len(shown), 'earlier commit')}]")
    return "Commits, newest first:\n" + fence("\n".join(shown))


def _file_list(files: Sequence[ChangedFile], authors: Authors, room: int) -> str:
    """List the files with their sizes: one a line, or if that takes much of the room a folder a line."""
    plain = fence("\n".join(sorted(f"{file.path} {_extent(file, authors)}" for file in files)))
    if size(plain) <= room // 4:
        return plain
    folders = defaultdict(list)
    for file in sorted(files, key=lambda file: file.path):
        folder, _, name = file.path.rpartition("/")
        folders[folder or "."].append(f"{name} {_extent(file, authors)}")
    lines = {folder: f"{folder}/: {', '.join(entries)}" for folder, entries in folders.items()}
    excess = size(fence("\n".join(lines.values()))) - room
    for folder in sorted(folders, key=lambda folder: -len(lines[folder])):  # The fullest are only counted.
        counted = f"{folder}/: {count(len(folders[folder]), 'file')}"
        if excess > 0 and len(folders[folder]) > 1:
            excess -= size(lines[folder]) - size(counted)
            lines[folder] = counted
    kept = list(lines.values())
    while kept and excess > 0:
        excess -= size(kept.pop()) + 1
    if len(kept) < len(lines):
        kept[-1:] = [f"[… {count(len(lines) - len(kept[:-1]), 'more folder')}]"]
    return fence("\n".join(kept))


def _extent(file: ChangedFile, authors: Authors) -> str:
    words = []
    if file.lines:
        words.append(f"+{file.lines[0]} -{file.lines[1]}")
    if file.was:
        words.append(f"(renamed from {file.was})")
    elif file.state:
        words.append(f"({file.state})")
    if file.path in authors:
        words.append(f"by {authors[file.path]}")
    return " ".join(words) or "(changed)"
