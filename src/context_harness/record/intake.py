"""On its way into a journal, an event is stamped, read and capped, and loses what must not be kept."""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from context_harness import events
from context_harness.base import git
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.base.text import BUNDLE_TITLE, shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import Command, Edit, Event, Visit
from context_harness.record.forgotten import PASSWORDS, Forgotten, fingerprint_of, keep_out, load_forgotten
from context_harness.record.watch import observe, text_of_file

if TYPE_CHECKING:
    from typing import TypeVar

    _Kind = TypeVar("_Kind", bound=Event)

_CAPS = {"output": 8_000, "old": 4_000, "new": 4_000}  # in bytes, by field
_TEXT_CAPS = {"thought": 4_000, "fetched": 8_000, "note": 1_000_000}  # by kind
_USUAL_CAP = 20_000
_NAMES = ("assistant", "conversation", "host_id", "id", "source", "worktree", "path", "cwd", "work", "copy")  # no prose
# Only the ends of a giant text are kept, so only they are searched for secrets, with a wide margin.
_REDACTED_BYTES = 200_000
PASSWORD_SECONDS = 30 * 86400  # for which a typed password is looked for
_FORGET_COMMAND = r"""(?:harness-cli|context_harness)[\w.]*["']? +forget\b"""
_WITH_BRANCH = (events.Request, Edit, events.Note, events.Picked)
Earlier = Callable[[str, str], list[Event]]


def admitted(config: Config, new: Iterable[Event], earlier: Earlier = lambda *_: []) -> list[Event]:
    """Return events as the record keeps them. `earlier` gives an assistant's conversation's last turn."""
    workspace = config.workspace
    kept: list[Event] = []
    typed: list[str] = []  # secrets that the person gave, which a later command or reply may repeat
    forgotten = load_forgotten(workspace)
    for event in new:
        if event.conversation in forgotten.conversations:
            continue
        if isinstance(event, Command) and " forget" in event.text and re.search(_FORGET_COMMAND, event.text):
            event = event.replace(text="harness-cli forget [REDACTED]", output="")  # It shows what is to go.
        if isinstance(event, events.PERSONS_WORDS) and event.source != "teammate":
            from context_harness.redact import redact_answer, secrets_in

            question = _question_before(event, kept, earlier)
            secrets = secrets_in(event.text[:_REDACTED_BYTES], question)
            typed += secrets
            if secrets and time.time() - (event.time or time.time()) < PASSWORD_SECONDS:
                _tell_later_hooks(workspace, [secret for secret in secrets if not forgotten.is_in(secret)])
            event = event.replace(text=redact_answer(question, event.text))
        event = event.replace(id=event.id or os.urandom(5).hex(), time=round(event.time or time.time(), 3))
        if not event.worktree and event.source != "teammate":
            event = event.replace(worktree=workspace.name)
        if isinstance(event, _WITH_BRANCH) and not event.source and not event.branch:
            event = event.replace(branch=git.branch(workspace))
        if event.text or event.branch or isinstance(event, Visit | events.Outcome | events.BundleMade):
            event = _cleaned(config, event, typed)
        if forgotten.prints:
            event = event.replace(**forgotten.removed_from(event.fields()))
        kept.append(event)
    # Only what happens now can be watched. Anything from the past comes first.
    past = max((place for place, event in enumerate(kept, 1) if event.late or event.source), default=0)
    if kept[past:]:
        return kept[:past] + observe(workspace, kept[-1].conversation, kept[past:])
    return kept


def _tell_later_hooks(workspace: Workspace, secrets: list[str]) -> None:
    with suppress(OSError):  # Then nothing else is being recorded either.
        if secrets:
            keep_out(workspace, Forgotten(map(fingerprint_of, secrets)), PASSWORDS)


def _question_before(words: Event, kept: list[Event], earlier: Earlier) -> str:
    """Return what the assistant had just said or asked: a bare password shows only as the answer to that."""
    if isinstance(words, events.Answer):
        return words.question
    before = kept or earlier(words.assistant, words.conversation)
    own = (event for event in reversed(before) if event.conversation == words.conversation)
    last = next((event for event in own if isinstance(event, events.Reply | events.Request)), None)
    return last.text if isinstance(last, events.Reply) else ""


def _cleaned(config: Config, event: Event, typed: list[str]) -> Event:
    from context_harness.redact import env_values

    workspace = config.workspace
    known = (*env_values(workspace), *typed)
    if os.path.isfile(workspace.path(".harnessignore")) or workspace.is_parent:  # Most are spared the import.
        from context_harness.record.private import without_private_text

        event = without_private_text(workspace, event)
    if isinstance(event, Edit) and (event.old or event.new):
        event = _judged_in_its_line(event, workspace, known)
    event = storable(event, known)
    if isinstance(event, Command):
        from context_harness.record.commands import read_command

        event = read_command(config, event)
    return event


def storable(event: "_Kind", known: tuple[str, ...] = ()) -> "_Kind":
    """Return an event within its caps, and without secrets. `known` are values that are secret here."""
    from context_harness.redact import is_secret_file, redact

    path = event.path if isinstance(event, Visit) else ""
    texts: dict[str, Any] = {name: value for name, value in event.fields().items() if isinstance(value, str)}
    if isinstance(event, Edit) and is_secret_file(path):
        texts |= {"old": "", "new": ""}
    if not isinstance(event, Command) and BUNDLE_TITLE in event.text:
        from context_harness.assistants.prompts import without_bundle

        texts["text"] = without_bundle(event.text)
    caps = _CAPS | {"text": _TEXT_CAPS.get(event.kind, _USUAL_CAP)}
    for name in texts.keys() - _NAMES:
        cap = caps.get(name, _USUAL_CAP)
        searched = shorten_middle(texts[name], max(cap, _REDACTED_BYTES))
        texts[name] = shorten_middle(redact(searched, path, known), cap)
    return event.replace(**texts)


def _judged_in_its_line(edit: Edit, workspace: Workspace, known: tuple[str, ...]) -> Edit:
    """An edit of only a value does not show that the value is a password. The rest of its line does."""
    from context_harness.redact import redact_edit

    if edit.whole or len(edit.old) + len(edit.new) > _REDACTED_BYTES:
        return edit
    old, new = redact_edit(edit.old, edit.new, edit.path, text_of_file(workspace, edit.path), known)
    return edit.replace(old=old, new=new)
