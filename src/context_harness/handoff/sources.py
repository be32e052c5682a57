"""Bring a saved conversation into the session, so that a handoff needs no hooks."""

import time
from typing import NamedTuple

from context_harness.assistants.transcripts import Transcript, find_transcripts, open_transcript
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.text import age
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import Event
from context_harness.session.conversations import title_of
from context_harness.session.journal import Journal
from context_harness.session.merge import import_transcript
from context_harness.session.store import current_session, latest_session, open_session


class Source(NamedTuple):
    assistant: str = ""  # take this one's newest conversation
    path: str = ""  # or this transcript
    new_session: bool = False


def gather(config: Config, source: Source, receiver: str) -> list[str]:
    """Make the session ready for a handoff to `receiver`, and return warnings."""
    try:
        return _gather(config, source, receiver)
    except OSError as error:
        if any(source) or not current_session(config):
            raise
        return [f"This handoff has only what was recorded earlier, as nothing more could be saved: {error.strerror}."]


def _gather(config: Config, source: Source, receiver: str) -> list[str]:
    workspace = config.workspace
    is_named = bool(source.path or source.assistant)
    warnings: list[str] = []
    transcript = open_transcript(source.path, workspace) if source.path else _newest(config, source.assistant, warnings)
    known = None if source.new_session else current_session(config)
    recorded = (
        [e for e in known.events(("prompt", "task", "reply")) if e.assistant == source.assistant] if known else []
    )
    if source.assistant and not transcript and not recorded:
        cause = " ".join(warnings) or f"{title_of(source.assistant)} has no saved conversation for this project."
        raise HarnessError(f"{cause} Name a file with --transcript, or leave out --from.")
    earlier = None if known or source.new_session else latest_session(workspace)
    journal = open_session(config, new=source.new_session)
    data = {"to": receiver, "continues": recorded[-1].conversation if source.assistant and recorded else ""}
    if transcript and is_named:
        import_transcript(journal, transcript)
        branch = _branch_of(transcript, workspace)
        data |= {"continues": transcript.conversation, "branch": branch if branch != git.branch(workspace) else ""}
    elif transcript:
        warnings += _import_found(journal, transcript, keep_fresh=not source.new_session)
    journal.append(Event("handoff", data={key: value for key, value in data.items() if value}))
    if not journal.events(("prompt", "task", "reply", "edit", "command", "note")):
        warnings.append(_nothing_found(config, earlier))
    return warnings


def _newest(config: Config, assistant: str, problems: list[str]) -> Transcript | None:
    """Return this branch's newest recent conversation. Of an assistant that the user named, any will do."""
    found = find_transcripts(config.workspace, assistant or None, problems)
    oldest, branch = time.time() - config.handoff.max_age_hours * 3600, git.branch(config.workspace)
    current = (t for t in found if t.updated >= oldest and _branch_of(t, config.workspace) == branch)
    return next(current, found[0] if found and assistant else None)


def _import_found(journal: Journal, transcript: Transcript, keep_fresh: bool) -> list[str]:
    """What came before the user asked for a fresh session stays out of it."""
    header = journal.header()
    since = header.get("created") if keep_fresh and header.get("requested") else 0
    try:
        import_transcript(journal, transcript, since=since if isinstance(since, int | float) else 0)
    except HarnessError as error:
        return [f"{title_of(transcript.assistant)}'s newest conversation was not used. {error}"]
    return []


def _branch_of(transcript: Transcript, workspace: Workspace) -> str:
    """Where the host does not record the branch, the reflog knows which was checked out at the time."""
    if transcript.branch and workspace.has_git:
        return transcript.branch
    branch = git.branch(workspace)
    try:
        log = git.run(workspace.root, "reflog", "-n200", "--date=unix", "--format=%gd %gs", seconds=5)
    except git.GitError:
        return branch
    for line in log.decode("utf-8", "replace").splitlines():
        #   HEAD@{1766713704} checkout: moving from main to docs
        when, _, action = line.removeprefix("HEAD@{").partition("} ")
        if when.isdigit() and int(when) > transcript.updated and action.startswith("checkout: moving from "):
            left = action.split()[3]
            branch = git.DETACHED if len(left) >= 40 and left.isalnum() else left
    return branch


def _nothing_found(config: Config, earlier: Journal | None) -> str:
    advice = "Name a conversation with --from or --transcript."
    if earlier:
        when = age(time.time() - earlier.updated())
        advice = f"To go on with the session from {when}, run `harness-cli status --resume {earlier.id}` first."
    return f"No work from the last {config.handoff.max_age_hours:g} hours was found for this branch. {advice}"
