"""A conversation that spans repositories: from a parent folder, or with a second root.

It has one project, which records all of it. Each other repository in which it edits gets a copy of what concerns it.
"""

import os
import time

from context_harness import events, handoff
from context_harness.assistants.hook_log import written
from context_harness.assistants.tools import ToolCall, arguments_of, shell_command
from context_harness.base import git, state
from context_harness.base.kinds import SOURCE, TEST, kind_of
from context_harness.base.text import age, code
from context_harness.base.workspace import Workspace
from context_harness.config import Config, config_despite_mistakes, is_opted_out
from context_harness.events import Command, Edit, Elsewhere, Event, Read
from context_harness.guards.tool_calls import folder_of, judge_by_team
from context_harness.guards.verdict import Verdict
from context_harness.hooks.project import remember
from context_harness.hooks.run import HookRun
from context_harness.record import Record
from context_harness.record.journal import JOURNALS, Journal
from context_harness.shell.steps import Step, steps_of
from context_harness.work.edits import suspects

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
    records = [run.record, *(Record(_config_of(other)) for other in _others_with_work(run))]
    named = [record for record in records if handoff.named_work(record, hook.text)]
    chosen = max(named[:1] or records[: 1 + _MOST_COMPARED], key=_what_it_would_continue)
    if chosen is not run.record:
        chosen.workspace.is_read_only = workspace.is_read_only
        run.use(chosen.config)
        if not hook.unsaved:
            remember(hook, [chosen.workspace.root])


def offer_of_other_work(run: HookRun) -> str:
    """Return a line that names the other open projects with recent work of their own, or nothing."""
    oldest = time.time() - run.config.handoff.max_age_hours * 3600
    places = []
    for other in _others_with_work(run)[:_MOST_COMPARED]:
        if any(not run.record.has(work_id) for work_id in Record(_config_of(other)).ids(oldest)):
            way = run.config.workspace.way_to(other.root)
            places.append(f"{code(way, 60)} ({age(time.time() - _last_written(other))})")
    if not places:
        return ""
    return f"Work was also done in {', '.join(places)}. Run `harness-cli history` there to list it."


def _others_with_work(run: HookRun) -> list[Workspace]:
    return sorted(filter(_last_written, run.other_projects()), key=_last_written, reverse=True)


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


def judge_in_others(run: HookRun, call: ToolCall) -> Verdict | None:
    """Hold a call to what each other repository that it touches denies or protects."""
    for other in _touched_by(run, call):
        config = _config_of(other)
        other.is_read_only = run.config.workspace.is_read_only
        if verdict := judge_by_team(config, call, _runs_in(other, run, call), run.record_failure):
            return verdict._replace(reason=f"In {run.config.workspace.way_to(other.root)}: {verdict.reason}")
    return None


def script_edits_in_others(run: HookRun, call: ToolCall, command: Command) -> list[Event]:
    """Return the changes in other repositories while a command ran that touched them."""
    home = run.config.workspace
    reported = {os.path.normpath(home.path(event.path)) for event in run.recorded if isinstance(event, Edit)}
    found: list[Event] = []
    for other in _touched_by(run, call):
        for path in suspects(other, git.status_if_any(other)):
            whole_path = os.path.normpath(other.path(path))
            if written(other, path) < command.started or kind_of(path) not in (SOURCE, TEST) or whole_path in reported:
                continue
            if relative := home.relative(whole_path):
                deleted = not os.path.lexists(whole_path)
                found.append(Edit(path=relative, shell=True, unconfirmed=True, deleted=deleted))
            else:
                found.append(Elsewhere(text=home.way_to(whole_path)))
    return [event.replace(time=command.time) for event in found]


def _touched_by(run: HookRun, call: ToolCall) -> list[Workspace]:
    """Return the other open repositories that a call starts in, or may name."""
    arguments, start = str(arguments_of(call)), folder_of(run.config, call)
    others = (other for other in run.other_projects() if other.has_git)
    return [other for other in others if os.path.basename(other.root) in arguments or other.contains(start)]


def _runs_in(other: Workspace, run: HookRun, call: ToolCall) -> bool:
    start = folder_of(run.config, call)
    return any(other.relative(os.path.expanduser(step.folder), start) for step in _steps(shell_command(call)))


def _steps(command: str) -> list[Step]:
    return [step for step in steps_of(command) if step.words[:1] not in (["cd"], ["pushd"], ["popd"])]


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
        steps = _steps(event.text)
        if steps and all(other.relative(os.path.expanduser(step.folder), start) for step in steps):
            return event.replace(cwd=other.way_to(start))
    return None
