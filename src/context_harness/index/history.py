"""The subjects of recent commits, and the files that each touched."""

from collections import defaultdict

from context_harness import git
from context_harness.index.database import Index
from context_harness.index.words import terms
from context_harness.redact import redact
from context_harness.workspace import Workspace

_COMMITS = 3000
_SWEEPING = 30  # A commit to more files than this says nothing about any of them.
_HALF_LIFE = 600  # in commits


class HistoryUpdate:
    """Git reads the new commits while the caller indexes files."""

    def __init__(self, index: Index, workspace: Workspace, head: str) -> None:
        self.index, self.workspace, self.head = index, workspace, head
        listing = git.run(workspace.root, "rev-list", "--no-merges", f"-{_COMMITS}", head, "--") if head else b""
        self.recent = listing.decode().split()
        self.known: dict[str, int] = dict(index.execute("SELECT hash, id FROM commits"))
        self.missing = [commit for commit in self.recent if commit not in self.known]

    def read(self) -> str:
        if not self.missing:
            return ""
        options = ("--no-walk=unsorted", "--stdin", "--name-only", "--no-renames", "--no-show-signature", "--no-notes")
        wanted = "\n".join(self.missing).encode()
        log = git.run(self.workspace.root, "log", *options, "--format=%x00%H %s", stdin=wanted, seconds=120)
        return log.decode("utf-8", "replace")

    def apply(self, log: str) -> None:
        execute = self.index.execute
        for commit in self.known.keys() - set(self.recent):
            execute("DELETE FROM commits WHERE id = ?", (self.known[commit],))
            execute("DELETE FROM subjects WHERE rowid = ?", (self.known[commit],))
        for entry in log.split("\0")[1:]:
            heading, _, listing = entry.partition("\n")
            commit, _, subject = heading.partition(" ")
            paths = listing.strip() if listing.strip().count("\n") < _SWEEPING else ""
            number = execute("INSERT INTO commits (hash, paths) VALUES (?, ?)", (commit, paths)).lastrowid
            if paths:
                words = " ".join(terms(redact(subject[:500])))
                execute("INSERT INTO subjects (rowid, terms) VALUES (?, ?)", (number, words))
        self._count_activity()
        self.index.set_fact("history", self.head)

    def _count_activity(self) -> None:
        touched = dict(self.index.execute("SELECT hash, paths FROM commits"))
        activity: dict[str, float] = defaultdict(float)
        for age, commit in enumerate(self.recent):
            for path in touched.get(commit, "").splitlines():
                activity[path] += 0.5 ** (age / _HALF_LIFE)
        self.index.execute("DELETE FROM activity")
        self.index.connection.executemany("INSERT INTO activity VALUES (?, ?)", activity.items())
