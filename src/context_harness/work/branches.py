"""Which branches the checked-out one was made or renamed from, as git's reflogs tell."""

from context_harness.base import git
from context_harness.base.workspace import Workspace
from context_harness.record.forgotten import without_forgotten

_GENERATIONS = 5
_MOST_ENTRIES = 2_000
_RENAMED, _CREATED, _MOVED = "Branch: renamed refs/heads/", "branch: Created from ", "checkout: moving from "


class Branches:
    """Git is asked only when the answer needs it, and once for each log."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.current = git.branch(workspace)
        self._as_recorded = without_forgotten(workspace, self.current)
        self._logs: dict[str, list[tuple[float, str]]] = {}

    def includes(self, branch: str, started: float) -> bool:
        """Tell whether work that began at a time, on a branch, is the checked-out branch's own."""
        return branch in ("", self.current, self._as_recorded) or started <= self._lineage().get(branch, -1)

    def was_left(self, branch: str, start: float, end: float) -> bool:
        return any(left == branch and start < when <= end for when, left, _ in self._checkouts())

    def at(self, moment: float, head: str = "HEAD") -> str:
        """Return the branch that was checked out at a moment."""
        for when, left, _ in self._checkouts(head):
            if when > moment:
                return left
        tree = self.workspace if head == "HEAD" else self.workspace.sibling("")
        return git.branch(tree) if tree else ""

    def _lineage(self) -> dict[str, float]:
        """Return the branches that this one comes from, each with the time until which its work is this one's."""
        name, until = self.current, float("inf")
        found = {name: until}
        if name == git.DETACHED and self.workspace.name and (entries := self._log("HEAD")):  # `worktree add --detach`
            name, until = self.at(entries[0][0], "main-worktree/HEAD"), entries[0][0] + 1
            found[name] = until
        for _ in range(_GENERATIONS):
            entries = self._log(f"refs/heads/{name}")
            for when, action in reversed(entries):
                #   Branch: renamed refs/heads/fix to refs/heads/fix-cart
                if action.startswith(_RENAMED):
                    name = action.removeprefix(_RENAMED).partition(" ")[0]
                    found.setdefault(name, min(until, when + 1))  # The logs count whole seconds.
            if not entries or not entries[0][1].startswith(_CREATED):
                break
            created, action = entries[0]
            until = min(until, self._made_by(name, created))
            name = self._parent(name, created, action.removeprefix(_CREATED))
            if name in found:
                break
            found[name] = until
        return found

    def _made_by(self, name: str, created: float) -> float:
        """Return the end of the second in which a branch was made, or its start if it was left again within it."""
        was_left = any(when == created and left == name for when, left, _ in self._checkouts())
        return created if was_left else created + 1

    def _parent(self, name: str, created: float, start: str) -> str:
        """A new branch's start is noted as HEAD, or as `origin/main` for one who stood on `main`."""
        moves = (left for when, left, entered in self._checkouts() if entered == name and when >= created)
        stood_on = next(moves, "")
        if not stood_on and self.workspace.name:  # `worktree add -b` made it.
            stood_on = self.at(created, "main-worktree/HEAD")
        if stood_on and (start == "HEAD" or start.endswith(f"/{stood_on}")):
            return stood_on
        return start.removeprefix("refs/heads/")

    def _checkouts(self, head: str = "HEAD") -> list[tuple[float, str, str]]:
        """Return each change of branch, oldest first: its time, the branch that was left, and the one entered."""
        moves = []
        for when, action in self._log(head):
            if action.startswith(_MOVED):
                left, _, entered = action.removeprefix(_MOVED).partition(" to ")
                is_commit = len(left) >= 40 and left.isalnum()
                moves.append((when, git.DETACHED if is_commit else left, entered))
        return moves

    def _log(self, ref: str) -> list[tuple[float, str]]:
        """Return the time and the action of the last entries in a ref's log, oldest first."""
        if ref not in self._logs:
            options = (f"-n{_MOST_ENTRIES}", "--date=unix", "--no-show-signature", "--format=%gd %gs", ref, "--")
            try:
                printed = git.run(self.workspace.root, "log", "-g", *options, seconds=2) if self.current else b""
            except git.GitError:
                printed = b""
            #   HEAD@{1766713704} checkout: moving from main to docs
            halves = (
                line.partition("@{")[2].partition("} ") for line in printed.decode("utf-8", "replace").split("\n")
            )
            self._logs[ref] = [(float(when), action) for when, _, action in halves if when.isdecimal()][::-1]
        return self._logs[ref]
