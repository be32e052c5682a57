"""Guard 4: say whose it is before a tool call takes in what another live conversation has left uncommitted."""

import time

from context_harness.assistants import title_of
from context_harness.assistants.hook_log import LIVE_SECONDS, key_of
from context_harness.assistants.tools import ToolCall, shell_command
from context_harness.base import git, state
from context_harness.base.text import name_some
from context_harness.config import Config
from context_harness.events import Command, Edit
from context_harness.guards.verdict import Verdict
from context_harness.record import Record
from context_harness.work import Work, all_work
from context_harness.work.authors import Authors
from context_harness.work.edits import uncommitted_by_work

_SAID = "collisions.json"
_MOST_SAID = 1_000
_FOR_GIT = (
    "Unless the user asked for that, name only your own files, as in `git add FILE`, `git commit FILE` or "
    "`git stash push -- FILE`, and use `git worktree add` for another branch. If it is too late, tell the user."
)
_FOR_AN_EDIT = "Keep those changes as they are. If your task needs to undo them, ask the user first."


def judge_collision(config: Config, call: ToolCall, live: set[str], paths: set[str]) -> Verdict | None:
    """`live` has the keys of the other live conversations, and `paths` the files that the call takes in."""
    record = Record(config)
    status = git.SharedStatus(config.workspace)
    own = record.journal_of(call.assistant, call.conversation)
    works = list(all_work(record, time.time() - LIVE_SECONDS))
    # Work that was handed over is this conversation's own now.
    others = [work for work in works if not own or work.id != own.id]
    others = [work for work in others if any(key_of(chat.id) in live for chat in work.chats)]
    others = [_with_open_turn(record, work, status) for work in others]
    others = [work for work in others if paths.intersection(work.edited)]
    left = uncommitted_by_work(config.workspace, others, works, status, git.branch(config.workspace))

    said = state.load_cache(config.workspace, _SAID)
    if config.guards.collisions != "warn" or not isinstance(said, list):  # Only a warning is given just once.
        said = []
    is_git = "git " in shell_command(call)
    facts = []
    for work in others:
        authors = {edit.path: edit for edit in work.of(Edit) if edit.conversation != call.conversation}
        found = [path for path in left[work.id] if path in paths and path in authors]
        keys = {path: key_of(f"{call.conversation} {work.id} {is_git} {path}") for path in found}
        if new := [path for path in found if keys[path] not in said]:
            said += keys.values()
            who = title_of(authors[new[0]].assistant)
            doubt = ", unless the user saved it while a command ran" if work.inferred.intersection(new) else ""
            facts.append(f"{name_some(new, 5)}, by {who} (work {work.id}){doubt}")
    if not facts:
        return None
    if config.guards.collisions == "warn":
        state.save_cache(config.workspace, _SAID, said[-_MOST_SAID:])
    fact = f"This touches what another live conversation has left uncommitted: {'; '.join(facts)}."
    return Verdict("collisions", "ask", f"{fact} {_FOR_GIT if is_git else _FOR_AN_EDIT}")


def _with_open_turn(record: Record, work: Work, status: git.SharedStatus) -> Work:
    """What a script edited is written down only as its turn ends."""
    chat = work.last_worker
    if not chat or not chat.is_in_mid_turn:
        return work
    turn = work.journal.own_turn(chat.assistant, chat.id)
    if not any(isinstance(event, Command) and event.may_edit for event in turn):
        return work
    edits = Authors(record, chat.id, turn[0].time).script_edits(turn, status.result())
    return Work(work.journal, [*work.events, *edits])
