"""A conversation that spans repositories: from a parent folder, or with a second root.

It has one project, which records all of it. Each other repository in which it edits gets a copy of what concerns it.
"""

import os

from context_harness import events, handoff
from context_harness.assistants.tools import arguments_of
from context_harness.base import git, state
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.config import Config, config_despite_mistakes, is_opted_out
from context_harness.events import Command, Edit, Elsewhere, Event, Read
from context_harness.hooks.project import remember
from context_harness.hooks.run import HookRun
from context_harness.record import Record
from context_harness.record.journal import JOURNALS, Journal
from context_harness.shell.steps import steps_of

_DIALOGUE = (
    *(events.Request, events.Answer, events.Plan, events.Reply, events.Todo, events.Note),
    *(events.Title, events.Skill, events.Fetched, events.Stop, events.Retracted),
)
_DETAIL_BYTES = 300_000  # of a journal's reads and commands, a copy needs only the last
_MOST_COMPARED = 3  # repositories, as git is asked in each


def go_where_the_work_is(run: HookRun) -> None:
    """Give a new conversation that asks to go on to the open project which has the work that it means."""
    hook, workspace = run.hook, run.config.workspace
    if run.record.membership(hook.assistant, hook.conversation) or not run.config.handoff.auto:
        return
    opened = [workspace, *map(find_workspace, filter(os.path.isdir, hook.roots))]
    opened += [Workspace(root) for folder in opened if folder.is_parent for root in folder.repositories]
    others = [other for other in opened if other.record != workspace.record and _last_written(other)]
    others.sort(key=_last_written, reverse=True)
    records = [run.record, *(Record(_config_of(other)) for other in others if not is_opted_out(other))]
    named = [record for record in records if handoff.named_work(record, hook.text)]
    chosen = max(named[:1] or records[: 1 + _MOST_COMPARED], key=_what_it_would_continue)
    if chosen is not run.record:
        chosen.workspace.is_read_only = workspace.is_read_only
        run.use(chosen.config)
        if not hook.unsaved:
            remember(hook, [chosen.workspace.root])


def _last_written(workspace: Workspace) -> float:
    return max((file.st_mtime for file in state.files(workspace, JOURNALS).values()), default=0)


def _what_it_would_continue(record: Record) -> tuple[bool, float]:
    """Return whether that is real work, and its time."""
    from context_harness.work.choice import Recent

    for work in Recent(record, git.SharedStatus(record.workspace)).here:
        return not work.is_slight, work.updated
    return False, 0


def _config_of(workspace: Workspace) -> Config:
    return config_despite_mistakes(workspace)[0]


def copy_work(run: HookRun, root: str, has_just_edited: bool) -> None:
    """Bring another repository's copy of the conversation's work up to date. It has the same id there."""
    other = Workspace(root)
    if not other.has_git or is_opted_out(other):
        return
    assistant, conversation = run.hook.assistant, run.hook.conversation
    journal, record = run.journal(), Record(_config_of(other))
    copy, former = record.journal(journal.id), record.journal_of(assistant, conversation)
    if former and conversation and not run.record.has(former.id) and former.id != copy.id:
        return  # That repository records the conversation by hooks of its own.
    if former and run.record.journal(former.id).id == journal.id:
        record.join(former, into=copy)
    elif not former or former.id != copy.id:
        if not has_just_edited:  # The conversation has gone on to other work.
            return
        record.bind(copy, assistant, conversation)
    _add_what_is_new(run, journal, copy)
    if copy.failure:
        run.record_failure(copy.failure)


def _add_what_is_new(run: HookRun, journal: Journal, copy: Journal) -> None:
    known = {event.id for event in copy.events()}
    fresh = {event.id for event in run.recorded}
    earlier, now = [], []
    for event in _turns_that_concern(copy.workspace, journal):
        if event.id in known or event.source == "teammate":
            continue
        outside = _folder_of_the_call(run) if event.id in fresh else ""
        if seen := _as_seen_from(copy.workspace, event, journal.workspace, outside):
            seen = seen.replace(branch=git.branch(copy.workspace), worktree="", checksums=None)
            if event.id in fresh:
                now.append(seen)
            else:  # What the files hold now says nothing about that time.
                earlier.append(seen.replace(late=True))
    copy.add(*earlier)
    copy.add(*now)


def _turns_that_concern(other: Workspace, journal: Journal) -> list[Event]:
    """A parent folder's work is about all of its repositories. A project's words leave it only with an edit."""
    home, happened = journal.workspace, journal.events(_DETAIL_BYTES)
    if home.is_parent:
        return happened
    turns: dict[str, str] = {}  # each conversation's last request so far
    turn_of, concerned = {}, set()
    for event in happened:
        if isinstance(event, events.Request):
            turns[event.conversation] = event.id
        turn_of[event.id] = turns.get(event.conversation, event.conversation)
        if isinstance(event, Edit | Elsewhere) and isinstance(_as_seen_from(other, event, home, ""), Edit):
            concerned.add(turn_of[event.id])
    return [event for event in happened if turn_of[event.id] in concerned or isinstance(event, events.Retracted)]


def _folder_of_the_call(run: HookRun) -> str:
    if not (call := run.hook.call):
        return ""
    return os.path.join(call.cwd, str(arguments_of(call).get("cwd", "")))


def _as_seen_from(other: Workspace, event: Event, home: Workspace, outside: str) -> Event | None:
    """Return an event as another repository keeps it, if at all. `outside` is what a command's ".." stands for."""
    if isinstance(event, _DIALOGUE):
        return event
    origin = {name: getattr(event, name) for name in Event.defaults if name != "text"}
    if isinstance(event, Read | Edit):
        path = home.path(event.path)
        if relative := other.relative(path):
            return event.replace(path=relative)
        if isinstance(event, Edit):
            return Elsewhere(text=other.way_to(path), **origin)
    if isinstance(event, Elsewhere):
        path = home.path(event.text)
        if relative := other.relative(path):
            return Edit(path=relative, deleted=not os.path.lexists(path), **origin)
        return event.replace(text=other.way_to(path))
    if isinstance(event, Command):
        start = home.path(event.cwd)
        if event.cwd == "..":
            start = outside or os.sep
        steps = [step for step in steps_of(event.text) if step.words[:1] not in (["cd"], ["pushd"], ["popd"])]
        if steps and all(other.relative(os.path.expanduser(step.folder), start) for step in steps):
            return event.replace(cwd=other.way_to(start))
    return None
