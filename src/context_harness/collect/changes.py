"""Collect the change in hand: the branch's commits and the uncommitted work, or else the last commit."""

import os
from collections.abc import Collection

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import NamedTuple
from context_harness.base.text import one_line
from context_harness.base.workspace import Workspace
from context_harness.collect.diffs import ChangedFile, DiffReader
from context_harness.collect.files import ignore_filter, is_own_file, is_plain_name
from context_harness.collect.source import reason_to_skip
from context_harness.config import Config
from context_harness.redact import is_secret_file, redact

_SECONDS = 5
_DIFFED_FILES = 60  # Outside a review, the others are only named.
_READ_NEW_FILES, _REVIEWED_NEW_FILES = 20, 200
_COMMITS = 500
_SUBJECT_BYTES = 100
_NOISE = (".log", ".pyc", ".DS_Store")
_DEFAULT_BRANCHES = ("main", "master", "trunk")
_LONG_LIVED = (*_DEFAULT_BRANCHES, "develop", "HEAD")  # A remote's HEAD names its default branch, whatever that is.

# What a review is of: "branch", "uncommitted", "last commit", or "since " and a word that may be a REF.
# Empty: the task is no review, and a change matters only where it bears on the task.
Review = str


class Fork(NamedTuple):
    commit: str  # the merge base
    name: str  # of the branch or REF that was left there; empty where that could be one of several


class Changes(NamedTuple):
    files: tuple[ChangedFile, ...] = ()
    uncommitted: frozenset[str] = frozenset()  # the paths among them with work that is not committed
    commits: tuple[str, ...] = ()  # each as its hash and subject, newest first
    branch: str = ""
    fork: Fork | None = None  # None: `commits` holds the last commit, or nothing
    review: Review = ""
    gaps: tuple[str, ...] = ()  # why some lines are missing
    has_more: bool = False  # too many files to read all their names
    left_out: int = 0  # further changed files, which are private or only noise

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.files)

    @property
    def committed(self) -> bool:
        return bool(self.files) and not self.uncommitted


def typed_base(workspace: Workspace, ref: str) -> Fork:
    """Return where HEAD left the REF of `--base`."""
    if not workspace.has_git:
        raise HarnessError("--base needs a git repository. Leave it out here.")
    if fork := _left_at(workspace, ref):
        return fork
    raise HarnessError(f'--base: git knows no branch, tag or commit "{one_line(ref, 80)}". Check it, or fetch it.')


def _left_at(workspace: Workspace, ref: str) -> Fork | None:
    commit = "" if ref.startswith("-") else _answer(workspace, "rev-parse", "--verify", "--quiet", ref + "^{commit}")
    # A shallow clone may hold both ends and not the history between them.
    return Fork(_answer(workspace, "merge-base", "HEAD", commit) or commit, one_line(ref, 80)) if commit else None


def collect_changes(
    config: Config,
    status: git.Status | None,
    named: Collection[str] = (),
    review: Review = "",
    base: Fork | None = None,
) -> Changes:
    """Return the changes. Our own files count only if they are `named`, or if git tracks them and this is a review."""
    if not status or not config.context_sources.recent_diffs:
        return Changes()
    workspace = config.workspace
    ignored = ignore_filter(workspace)
    left_out = set()

    def counts(path: str) -> bool:
        is_ours = is_own_file(path) and path not in named and (not review or path in status.untracked)
        if is_ours or path.endswith(_NOISE) or is_secret_file(path) or ignored(path) or not is_plain_name(path):
            left_out.add(path)
        return path not in left_out

    changed, untracked = list[str](), list[str]()
    if not status.head:
        untracked = list(filter(counts, status.changed + status.untracked))
    elif review != "last commit" or base:
        changed, untracked = list(filter(counts, status.changed)), list(filter(counts, status.untracked))
    branch = git.branch(workspace)
    reader = DiffReader(workspace, count_lines=bool(review))
    fork, commits, parent = None, list[str](), "HEAD^"
    try:
        if status.head and (fork := base or _fork(workspace, branch, status.head, review)):
            commits = _commits(workspace, f"-{_COMMITS}", "--no-merges", f"{fork.commit}..HEAD")
        elif status.head and not (changed or untracked):
            commits = _commits(workspace, "-1", "--min-parents=1", "HEAD^!")
            # A first commit brings in all of a project, so it is a change only to someone who asks for it.
            if not commits and review == "last commit" and (parent := _before_the_first_commit(workspace)):
                commits = _commits(workspace, "-1", "HEAD")
    except git.GitTimeout as error:
        fork = None
        reader.gaps.append(f"The commits are left out. {error}")

    files: list[ChangedFile] = []
    if review and (fork or changed):  # A review wants each file's net change, in one piece.
        files = reader.between(fork.commit if fork else "HEAD")
    elif diffed := _latest_written(workspace, changed, named)[:_DIFFED_FILES]:
        files = reader.between("HEAD", paths=diffed)
    if not review or reader.gaps:
        files += (ChangedFile(path) for path in changed if not os.path.isdir(workspace.path(path)))
    read = _latest_written(workspace, untracked, named)[: _REVIEWED_NEW_FILES if review else _READ_NEW_FILES]
    files += map(reader.untracked, read)
    files += (ChangedFile(path, "new") for path in untracked)
    submodules = tuple(f"{path}/" for path in changed[:_DIFFED_FILES])
    dirty = {*changed, *untracked, *(file.path for file in files if file.path.startswith(submodules))}

    if fork and not review:
        files += reader.between(fork.commit, "HEAD")
    elif commits and not fork:
        files = reader.between(parent, "HEAD")

    distinct: dict[str, ChangedFile] = {}
    for file in files:
        if counts(file.path) and (not file.was or counts(file.was)):
            distinct.setdefault(file.path, file)
    for file in list(distinct.values()):
        if file.was in distinct and not distinct[file.was].state:  # `git status` lists both names.
            del distinct[file.was]
    uncommitted = frozenset(dirty.intersection(distinct))
    gaps = tuple(dict.fromkeys(reader.gaps))
    kept = tuple(distinct.values())
    return Changes(kept, uncommitted, tuple(commits), branch, fork, review, gaps, reader.has_more, len(left_out))


def _before_the_first_commit(workspace: Workspace) -> str:
    """Return the id of the empty tree, or "" in a shallow clone, whose oldest commit is not the first."""
    if os.path.exists(os.path.join(workspace.common_folder, "shallow")):
        return ""
    return _answer(workspace, "hash-object", "-t", "tree", "--stdin")


def _fork(workspace: Workspace, branch: str, head: str, review: Review) -> Fork | None:
    """Return where this branch left the default one. On that one itself, a review is of what is not pushed yet."""
    ref = review.partition("since ")[2]
    if ref and (named := _left_at(workspace, ref) or _left_at(workspace, f"origin/{ref}")):
        return named
    if ref.startswith("HEAD~") and (nothing := _before_the_first_commit(workspace)):  # There are not so many commits.
        return Fork(nothing, "")
    is_default = branch in _DEFAULT_BRANCHES
    if review in ("uncommitted", "last commit") or (not review and (is_default or branch == git.DETACHED)):
        return None
    names = [branch] if is_default else _LONG_LIVED
    refs = [f"refs/{place}/{name}" for name in names for place in ("heads", "remotes/origin", "remotes/upstream")]
    listing = _answer(workspace, "for-each-ref", "--format=%(refname) %(symref)", *refs)
    targets = [line.split()[-1] for line in listing.splitlines()]
    targets = [target for target in targets if target != f"refs/heads/{branch}"]
    if not review and any(target.endswith(f"/{branch}") for target in targets):
        return None  # a default branch with another name
    # Given several, git finds the latest commit that HEAD shares with any of them.
    commit = _answer(workspace, "merge-base", "HEAD", *targets) if targets else ""
    if commit in ("", head):
        return None
    left = {target.rpartition("/")[2] for target in targets}
    if left == {branch}:
        return Fork(commit, targets[0].removeprefix("refs/remotes/"))
    return Fork(commit, left.pop() if len(left) == 1 else "")


def _commits(workspace: Workspace, *selection: str) -> list[str]:
    log = _answer(workspace, "log", "--format=%h %s", "--encoding=UTF-8", "--no-show-signature", *selection, "--")
    return [one_line(line, _SUBJECT_BYTES) for line in redact(log).split("\n") if line]


def _answer(workspace: Workspace, *arguments: str) -> str:
    """Return what git prints, or "" if it fails. Raise GitTimeout if it is slow, as that says nothing."""
    try:
        return git.run(workspace.root, *arguments, seconds=_SECONDS).decode("utf-8", "replace").strip()
    except git.GitTimeout:
        raise
    except git.GitError:
        return ""


def _latest_written(workspace: Workspace, paths: list[str], named: Collection[str]) -> list[str]:
    """Return the paths that are worth reading: those named first, then by how lately they were written."""

    def written(path: str) -> float:
        try:
            return os.lstat(workspace.path(path)).st_mtime
        except OSError:
            return 0

    usable = [path for path in paths[:2000] if not reason_to_skip(path)]
    return sorted(usable, key=lambda path: (path not in named, -written(path)))
