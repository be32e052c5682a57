"""The Changes section: all of the change in a review, and otherwise the hunks that bear on the task."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from context_harness.base import git
from context_harness.base.kinds import SOURCE, kind_of
from context_harness.base.text import count, fence, size
from context_harness.bundle import Block
from context_harness.bundle.cuts import hunk_excerpt
from context_harness.collect.changes import Changes, Review
from context_harness.collect.diffs import ChangedFile, Hunk
from context_harness.collect.logs import PROMPT
from context_harness.collect.records import Failure
from context_harness.index.words import terms
from context_harness.rank.failures import coverage, subject_terms
from context_harness.rank.intent import intent, other_words, says
from context_harness.wording import is_bare

Weighed = Sequence[tuple[Failure, float]]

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
_NAMED_ONLY, _ONLY_COMMITTED = 0.4, 0.001  # the value of the line that names what is not shown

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
    problems wrong good ok see test tests document new so far revisa cambios rama mis"""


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
    return f"since {named[1]}" if named else "branch"


def _wants_review(task: str, title: str) -> bool:
    if intent(task) == "reviewer" and (says(title, _CHANGE_WORDS) or is_bare(task)):
        return True
    if says(title, _THE_CHANGE) and not other_words(task, _REVIEW_WORDS):  # "any bugs in my changes?"
        return True
    return says(title, _CHANGE_WORDS) and bool(re.search(_DESCRIBES_CHANGE, title.lower()))


def names_only_the_change(task: str, changes: Changes) -> bool:
    """Tell "review my branch" from "review my branch for races in the cache", whose words also lead to code."""
    refs = f"{changes.branch} {changes.fork.name if changes.fork else ''}"
    return not other_words(task, " ".join([_REVIEW_WORDS, *re.findall(r"\w+", refs)]))


def review_blocks(task: str, changes: Changes, file_scores: Mapping[str, float], room: int) -> list[Block]:
    """Return the commits, every file with its size, and as much of each file's diff as its share of the room."""
    summary = _summary(changes)
    listing = _file_list(changes.files, int(room * _LIST_SHARE) - size(summary))
    blocks = [Block("changes", f"{summary}\n{listing}".strip(), 1, summary, whole=True)]
    room -= size(blocks[0].text) + size("\n\n## Changes\n\n")
    if changes.fork and changes.commits:
        subjects = _commit_list(changes.commits, room // 4)
        blocks.append(Block("changes", subjects, _ASKED_FOR, whole=True))
        room -= size(subjects) + 2

    def share(file: ChangedFile) -> float:
        return (_SOURCE_SHARES if kind_of(file.path) == SOURCE else 1) * (1 + file_scores.get(file.path, 0))

    ordered = sorted(changes.files, key=lambda file: (file.state == "deleted", -share(file), -file.size))
    diffs, spare = {}, room
    for file in ordered[:_READ_FILES]:
        if spare > 0 and (diff := "\n".join(hunk.text for hunk in file.read_hunks())):
            diffs[file] = diff
            spare -= min(size(diff), _LEAST_DIFF_BYTES) + size(file.path)

    # From the smallest up, so that what a file does not need of its share goes to the larger ones.
    texts, shares, subject = {}, sum(map(share, diffs)), subject_terms(task)
    for file in sorted(diffs, key=lambda file: size(diffs[file]) / share(file)):
        heading = f"`{file.path}`:\n"
        limit = int(room * share(file) / shares) - size(heading + fence("", "diff")) - _SLACK_BYTES
        shares -= share(file)
        if excerpt := hunk_excerpt(diffs[file], subject, max(limit, 0)):
            texts[file] = heading + fence(excerpt, "diff")
            room -= size(texts[file]) + 2
    return blocks + [Block("changes", texts[file], _ASKED_FOR) for file in diffs if file in texts]


def related_blocks(
    task: str, changes: Changes, weighed: Weighed, file_scores: Mapping[str, float], is_vague: bool
) -> list[Block]:
    """Return a block for each hunk that bears on the task, and one line for the rest."""
    subject = subject_terms(task)
    # With nothing else to go by, the work in hand is the likeliest subject.
    is_asked_for = says(task, _THE_CHANGE) or ((is_vague or not task.strip()) and not changes.committed)
    suspects = {frame.path for failure, _ in weighed for frame in failure.frames} | changes.uncommitted
    files = [file for file in changes.files if is_asked_for or file.path in suspects or file.path in file_scores]
    valued = []
    for file in files[:_READ_FILES]:
        origin = _origin(changes, file.path)
        for hunk in file.read_hunks():
            value = _hunk_value(hunk, subject, weighed, file_scores.get(hunk.path, 0), origin)
            valued.append((_ASKED_FOR + (1 - _ASKED_FOR) * value if is_asked_for else value, hunk))
    valued.sort(key=lambda pair: -pair[0])
    chosen = [pair for pair in valued[:_MAX_HUNKS] if pair[0] >= _BEARS_ON_TASK]

    blocks = []
    for value, hunk in sorted(chosen, key=lambda pair: (pair[1].path, pair[1].start)):
        heading = f"`{hunk.path}`, {_origin(changes, hunk.path)}:\n"
        limits = (_HUNK_BYTES, _SHORT_HUNK_BYTES)
        text, short = (heading + fence(hunk_excerpt(hunk.text, subject, limit), "diff") for limit in limits)
        blocks.append(Block("changes", text, value, short))
    with_more = {hunk.path for _, hunk in valued[len(chosen) :]}
    shown = {hunk.path for _, hunk in chosen} - with_more
    worth_naming = [
        path for path in changes.paths if is_asked_for or path in changes.uncommitted or path in file_scores
    ]
    rest = sorted(set(worth_naming) - shown, key=lambda path: (-file_scores.get(path, 0), path))
    return blocks + _rest(changes, rest, any_shown=bool(chosen))


def _hunk_value(hunk: Hunk, subject: set[str], weighed: Weighed, file_score: float, origin: str) -> float:
    edited = " ".join(line for line in hunk.text[:4000].split("\n") if line.startswith(("+", "-")))
    shared = coverage(len(subject.intersection(terms(edited))), subject)
    in_trace = 0.0
    for failure, weight in weighed:
        for frame in failure.frames[:5]:
            if frame.path == hunk.path:
                is_near = hunk.start - _NEAR_LINES <= frame.line <= hunk.end + _NEAR_LINES
                in_trace = max(in_trace, weight if is_near else weight * _ELSEWHERE_IN_FILE)
    # What was edited just before a failure is a suspect, even where the trace never goes.
    suspect = max((weight for failure, weight in weighed if failure.source != PROMPT), default=0)
    if origin == "last commit":
        value = _COMMITTED_IN_TRACE * in_trace + shared * file_score * _COMMITTED_MATCH * (1 + suspect)
    else:
        value = in_trace + _BY_FILE * file_score + _BY_WORDS * shared + _BY_FAILURE * suspect
        value *= _ON_THE_BRANCH if origin == "on this branch" else 1
    return min(value, 1) * (_NEW_FILE if hunk.text.startswith("@@ -0,0 ") else 1)


def _origin(changes: Changes, path: str) -> str:
    if path in changes.uncommitted:
        return "uncommitted"
    return "on this branch" if changes.fork else "last commit"


def _rest(changes: Changes, paths: list[str], any_shown: bool) -> list[Block]:
    """Return the line that names what is not shown, and how to see it."""
    if not changes.files or not (paths or changes.commits):
        return []
    summary = _summary(changes)
    if changes.committed and not changes.fork and not any_shown:
        return [Block("changes", summary, _ONLY_COMMITTED)]
    names = ", ".join(f"`{path}`" for path in paths[:_PATHS_NAMED])
    more = f" and {len(paths) - _PATHS_NAMED:,} more" if len(paths) > _PATHS_NAMED else ""
    return [Block("changes", f"{summary} Not shown: {names}{more}." if paths else summary, _NAMED_ONLY, summary)]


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
        work = count(len(changes.commits), "commit") + (" and uncommitted work" if changes.uncommitted else "")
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


def _file_list(files: Sequence[ChangedFile], room: int) -> str:
    """List the files with their sizes: one a line, or if that takes much of the room a folder a line."""
    plain = fence("\n".join(sorted(f"{file.path} {_extent(file)}" for file in files)))
    if size(plain) <= room // 4:
        return plain
    folders = defaultdict(list)
    for file in sorted(files, key=lambda file: file.path):
        folder, _, name = file.path.rpartition("/")
        folders[folder or "."].append(f"{name} {_extent(file)}")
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


def _extent(file: ChangedFile) -> str:
    words = [f"+{file.lines[0]} -{file.lines[1]}"] if file.lines else []
    if state := f"renamed from {file.was}" if file.was else file.state:
        words.append(f"({state})")
    return " ".join(words) or "(changed)"
