"""The subjects of recent commits, and the files that each touched."""

from collections import defaultdict

from context_harness.base import git
from context_harness.base.kinds import SOURCE, kind_of
from context_harness.base.workspace import Workspace
from context_harness.index.database import Index
from context_harness.index.words import LINE_BREAK, term_lines
from context_harness.redact import redact

_COMMITS = 10_000
_SWEEPING = 30  # A commit to more files than this says nothing about any of them.
_LONGEST_SUBJECT = 500
_HALF_LIFE = 300  # in commits
_COUNTED_AS_ACTIVITY = 6 * _HALF_LIFE


class HistoryUpdate:
    """Git reads the new commits while the caller indexes files."""

    def __init__(self, index: Index, workspace: Workspace, head: str) -> None:
        self.index, self.workspace, self.head = index, workspace, head
        listing = git.run(workspace.root, "rev-list", "--no-merges", f"-{_COMMITS}", head, "--") if head else b""
        self.recent = listing.decode().split()
        self.known = index.commit_numbers()
        self.missing = [commit for commit in self.recent if commit not in self.known]

    def read(self) -> str:
        if not self.missing:
            return ""
        options = ("--no-walk=unsorted", "--stdin", "--name-only", "--no-renames", "--no-show-signature", "--no-notes")
        wanted = "\n".join(self.missing).encode()
        log = git.run(self.workspace.root, "log", *options, "--format=%x00%H %s", stdin=wanted, seconds=120)
        return log.decode("utf-8", "replace")

    def apply(self, log: str) -> None:
        self.index.remove_commits([self.known[commit] for commit in self.known.keys() - set(self.recent)])
        entries = [entry.strip().split("\n") for entry in log.split("\0")[1:]]
        # All at once: a call for each commit would cost more than reading them did.
        subjects = term_lines(redact("\n".join(entry[0].partition(" ")[2][:_LONGEST_SUBJECT] for entry in entries)))
        is_source = {path: kind_of(path) == SOURCE for path in {path for entry in entries for path in entry[2:]}}
        for (heading, *listing), subject in zip(entries, subjects.split(LINE_BREAK), strict=False):
            paths = listing[1:] if len(listing[1:]) <= _SWEEPING else []
            share = 1 / max(sum(map(is_source.__getitem__, paths)), 1)
            self.index.add_commit(heading.partition(" ")[0], subject, paths, share)
        self._count_activity()
        self.index.set_fact("history", self.head)

    def _count_activity(self) -> None:
        latest = self.recent[:_COUNTED_AS_ACTIVITY]
        commits = self.index.commits("hash", latest)
        activity: dict[str, float] = defaultdict(float)
        for age, name in enumerate(latest):
            paths, share = commits.get(name, ((), 0))
            for path in paths:
                activity[path] += share * 0.5 ** (age / _HALF_LIFE)
        self.index.set_activity(activity)
