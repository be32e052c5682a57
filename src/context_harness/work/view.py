"""The two views in the work tree, for people and scripts: `session.json` and `active-bundle.md`."""

import json
import os

from context_harness.assistants import title_of
from context_harness.base import git, state
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.base.text import json_object, name_some, one_line
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.record import Record
from context_harness.record.forgotten import without_forgotten
from context_harness.record.journal import Journal
from context_harness.record.watch import text_of_file

if TYPE_CHECKING:  # Most projects have no views, and their hooks need no more of this.
    from context_harness.work import Work

SESSION_VIEW, BUNDLE_VIEW = f"{FOLDER}/session.json", f"{FOLDER}/active-bundle.md"
_SESSION_VERSION = 1
LOG_VIEW = f"{FOLDER}/last-run.txt"
_VIEWS = (SESSION_VIEW, BUNDLE_VIEW, LOG_VIEW)
_IGNORE_FILE = f"{FOLDER}/.gitignore"
_MOST_STASHES = 20


def write_session_view(record: Record, journal: Journal, with_checks: bool = False) -> None:
    """A side question does not displace other work there."""
    from context_harness.work import SUMMARY_BYTES, read_work

    work = read_work(journal) if with_checks else read_work(journal, SUMMARY_BYTES)
    shown = _shown_work(record.workspace)
    if shown not in ("", work.id) and (work.is_empty or work.is_slight) and record.has(shown):
        return
    checks = []
    if with_checks:
        from context_harness.work.evidence import Evidence

        checks = Evidence(record, work, None).sentences()
    write_view(record.workspace, SESSION_VIEW, json.dumps(view_of(work, checks), indent=2, ensure_ascii=False) + "\n")


def write_view(workspace: Workspace, name: str, text: str) -> bool:
    """Write a view where that can do no harm, and tell whether it was. It is only a view, so nothing else fails."""
    if workspace.is_parent and not os.path.isdir(workspace.path(FOLDER)):
        return False
    try:
        state.require_plain(workspace.path(FOLDER), is_folder=True)
        state.require_plain(workspace.path(name))
        if would_be_published(workspace):
            return False
        if not os.path.exists(workspace.path(name)) and _is_stashed(workspace, name):
            return False
        os.makedirs(workspace.path(FOLDER), exist_ok=True)
        if not _is_ignored(workspace, name):
            return False
        write_atomic(workspace.path(name), without_forgotten(workspace, text), 0o600)
    except OSError:
        return False
    return True


def view_of(work: "Work", checks: list[str]) -> dict[str, Any]:
    from context_harness.events import BundleMade, Reply

    bundles = work.of(BundleMade) or [BundleMade(role="general")]
    sentences = []
    if work.goal != work.task:
        sentences.append(_quoted("Goal", work.goal))
    if work.task:
        sentences.append(_quoted("Task", work.task))
    last_replies = {(reply.assistant, reply.conversation): reply for reply in work.of(Reply) if not reply.subagent}
    sentences += [_quoted(f"{title_of(reply.assistant)} said", reply.text) for reply in [*last_replies.values()][-3:]]
    if opinion := next((bundle for bundle in reversed(bundles) if bundle.diagnosis.strip()), None):
        sentences.append(_quoted(f"Opinion of the {opinion.orchestrator} model, unverified", opinion.diagnosis))
    if work.edited:
        sentences.append(f"Edited {name_some(work.edited, 5)}.")
    sentences += checks
    if work.todo:
        sentences.append(f"Still to do: {one_line('; '.join(work.todo), 200)}.")
    sentences += [_quoted("Note", note.text) for note in work.notes[-3:]]
    return {
        "version": _SESSION_VERSION,
        "sessionId": work.id,
        "assistantsUsed": work.assistants,
        "contextReductionPct": bundles[-1].reduction_pct,
        "recommendedAgent": bundles[-1].role,
        "handoffMessage": " ".join(sentences),
    }


def _quoted(label: str, text: str) -> str:
    line = one_line(text[:800], 400)
    return f'{label}: "{line}"' + ("" if line.endswith((".", "!", "?")) else ".")


def _shown_work(workspace: Workspace) -> str:
    try:
        return str((json_object(read_bytes(workspace.path(SESSION_VIEW), 100_000)) or {}).get("sessionId", ""))
    except OSError:
        return ""


def would_be_published(workspace: Workspace) -> bool:
    """Hatchling packs all that the root's .gitignore does not name, and `init` may never have added our line there."""
    if "hatchling" not in text_of_file(workspace, "pyproject.toml"):
        return False
    return FOLDER not in text_of_file(workspace, ".gitignore")


def _is_stashed(workspace: Workspace, name: str) -> bool:
    """`git stash -a` takes the views away, and will not pop while others stand in their place."""
    if not workspace.has_git:
        return False
    try:
        stashes = git.run(
            workspace.root, "log", "-g", f"-n{_MOST_STASHES}", "--format=%H", "refs/stash", "--", seconds=2
        )
        asked = b"".join(b"%s^3:%s\n" % (stash, name.encode()) for stash in stashes.split())
        return b" blob " in git.run(workspace.root, "cat-file", "--batch-check", stdin=asked, seconds=2)
    except git.GitError:  # There is no stash.
        return False


def _is_ignored(workspace: Workspace, name: str) -> bool:
    """Tell whether git neither tracks a view nor would pick it up. Its answer is kept until it may change."""
    if not workspace.has_git:
        return True
    if state.load_cache(workspace, "ignored.json") == _stamps(workspace):
        return True
    ignored = _ignored_views(workspace)
    if name not in ignored and not os.path.lexists(workspace.path(_IGNORE_FILE)):
        write_atomic(workspace.path(_IGNORE_FILE), state.IGNORE_RULES)
        ignored = _ignored_views(workspace)
    if ignored == set(_VIEWS):
        state.save_cache(workspace, "ignored.json", _stamps(workspace))
    return name in ignored


def _ignored_views(workspace: Workspace) -> set[str]:
    try:
        return set(os.fsdecode(git.run(workspace.root, "check-ignore", *_VIEWS, seconds=2)).split())
    except git.GitError:
        return set()


def _stamps(workspace: Workspace) -> list[int]:
    paths = (os.path.join(workspace.git_folder, "index"), workspace.path(".gitignore"), workspace.path(_IGNORE_FILE))
    return [os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths]
