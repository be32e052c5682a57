"""The state of the work in sentences, the same wherever it is shown."""

from collections.abc import Sequence

from context_harness.base.text import count, one_line
from context_harness.session.attempts import Attempt
from context_harness.session.conversations import title_of
from context_harness.session.state import State, findings
from context_harness.session.subject import only_goes_on
from context_harness.session.tree import EditedFile, Fate

FATES: dict[Fate, str] = {
    "uncommitted": "uncommitted",
    "new": "new, uncommitted",
    "committed": "since committed",
    "reverted": "since reverted",
    "rewritten": "changed since: the edit is no longer there",
    "deleted": "deleted",
    "gone": "no longer exists",
    "present": "",
}


def handoff_message(state: State) -> str:
    """Return a few sentences: who was asked what, the findings, the edits and how the checks stand."""
    sentences = []
    work = state.work
    if work.goal != work.task:
        sentences.append(_quoted("Goal", work.goal))
    if not only_goes_on(work.task) and work.task:
        sentences.append(_quoted("Task", work.task))
    for conversation in work.followed[-3:]:
        sentences += [_quoted(f"{conversation.title} said", text) for text in findings(conversation, 1)]
    if state.diagnosis:
        sentences.append(_quoted(f"Opinion of the {state.diagnosis[1]} model, unverified", state.diagnosis[0]))
    if state.files:
        sentences.append(f"Edited {name_some([describe_file(file) for file in state.files], 5)}.")
    sentences += check_sentences(state)
    if state.todo:
        sentences.append(f"Still to do: {one_line('; '.join(state.todo), 200)}.")
    sentences += [_quoted("Note", note.text) for note in state.notes[-3:]]
    return " ".join(sentences)


def check_sentences(state: State, with_error: bool = True) -> list[str]:
    """Say how the last check ended and whether that still holds, and where a claim or a stop lacks evidence."""
    sentences = []
    if check := state.check:
        since = state.changed_since_check
        changed = (
            f"{count(len(since), 'file')} {'has' if len(since) == 1 else 'have'} changed since: {name_some(since, 4)}"
        )
        subject = f"The last check, {code(check.command)},"
        if check.result != "failed" and check.error:
            sentences.append(f"{subject} printed an error" + (f", and {changed}." if since else "."))
        elif check.result == "passed":
            sentences.append(
                f"{subject} passed, but {changed}." if since else f"{subject} passed, and that still holds."
            )
        elif check.result == "failed":
            error = f" with {code(check.error)}" if check.error and with_error else ""
            sentences.append(f"{subject} failed{error}." + (f" It was not run again, and {changed}." if since else ""))
        else:
            sentences.append(f"{subject} has no recorded result.")
    elif any(file.fate not in ("reverted", "gone") for file in state.files):
        sentences.append("No test run is recorded.")
    if claim := state.unbacked_claim:
        sentences.append(
            f"{title_of(claim.assistant)} claimed success, but no passing run backs that: it is unverified."
        )
    elif state.stopped_unverified:
        sentences.append("The turn ended unverified: no check has passed since the last edit.")
    return sentences


def outcome(attempt: Attempt) -> str:
    if attempt.result == "failed":
        return "failed"
    if attempt.error:
        return "printed an error"
    if attempt.result == "unknown":
        return "result not recorded"
    return "passed" if attempt.is_check else "ran without error"


def describe_file(file: EditedFile) -> str:
    fate = FATES[file.fate]
    if file.edits[-1].data.get("adopted") and file.fate in ("reverted", "rewritten", "gone"):
        fate = "the edit is missing from this work tree"
    return one_line(file.path, 200) + (f" ({fate})" if fate else "")


def name_some(names: Sequence[str], most: int) -> str:
    shown = ", ".join(one_line(name, 250) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def code(text: str, limit: int = 220) -> str:
    """Return text as inline code that nothing in it can close."""
    line, ticks = one_line(text, limit), "`"
    while ticks in line:
        ticks += "`"
    return f"`{line}`" if ticks == "`" else f"{ticks} {line} {ticks}"


def _quoted(label: str, text: str) -> str:
    line = one_line(text, 400)
    return f'{label}: "{line}"' + ("" if line.endswith((".", "!", "?")) else ".")
