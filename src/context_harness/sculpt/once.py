"""`sculpt --transcript`: review a saved conversation once, and write any change as a new one."""

import os
from itertools import accumulate

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.sculpt import HEADLESS, EditableHistory, Usage, load_headless
from context_harness.assistants.transcripts import Transcript, find_transcripts, open_transcript
from context_harness.assistants.transcripts.saved import latest
from context_harness.assistants.values import Json
from context_harness.base.errors import HarnessError
from context_harness.config import Config
from context_harness.sculpt import Decision, Ending, SculptOptions
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.processes import UserCheck
from context_harness.sculpt.report import DecisionLog, apply
from context_harness.sculpt.reviewer import Reviewer, connect
from context_harness.sculpt.steps import CHARS_PER_TOKEN, ContextReader, ModelContext

_LARGEST_BYTES = 500_000_000
_SUPPORTED = "Claude Code, Codex or Gemini CLI"


def choose_transcript(config: Config, path: str | None, assistant: str | None) -> Transcript:
    """Return the conversation in a file, or else the project's newest."""
    if path is None:
        names, whose = list(HEADLESS), _SUPPORTED
        if assistant:
            names, whose = [assistant], ASSISTANTS[assistant].title
        if newest := latest(found for name in names for found in find_transcripts(config.workspace, name)):
            return newest
        raise HarnessError(f"This project has no conversation of {whose}. Give --transcript FILE or --prompt TEXT.")
    transcript = open_transcript(path, config.workspace)
    title = ASSISTANTS[transcript.assistant].title
    if transcript.assistant not in HEADLESS:
        raise HarnessError(
            f"{path} is from {title}, and only {_SUPPORTED} can be rewritten. Use `harness-cli handoff`."
        )
    if assistant not in (None, transcript.assistant):
        raise HarnessError(f"{path} is from {title}. Leave out --assistant, or switch with `harness-cli handoff`.")
    return transcript


def review_once(config: Config, transcript: Transcript, options: SculptOptions) -> Json:
    name, history, reader = transcript.assistant, _open(transcript), ContextReader(config)
    context = reader.read(history)
    sizes = _tokens_by_turn(context)
    for turn, size in zip(context.turns, sizes, strict=True):
        if not turn.usage.input:
            turn.usage = Usage(size)
    ledger = Ledger(config.sculpt, options)
    ledger.add_turns(context.turns)
    reviewer = Reviewer(ledger, connect(config, options.outer))
    if UserCheck(options.check).run():
        decision = Decision("terminate", "The check passes.", outcome="done")
    else:
        decision = reviewer.review(context, cache_is_warm=False)
    if decision.action == "rollback":
        note = f"{decision.note} Files may have changed since this point: read them again before editing."
        decision = decision._replace(note=note, reason=f"{decision.reason} Files were left as they are.")

    record = DecisionLog(config, name, ledger)
    record.import_conversation(transcript.path)
    folder = transcript.folder if os.path.isdir(transcript.folder) else os.getcwd()
    if decision.action in ("pass_through", "terminate") and _can_be_resumed(name, history):
        record.decide(transcript.conversation, len(sizes), decision)
    else:
        apply(decision, history)
        history.fork(folder)
        history.save()
        record.decide(transcript.conversation, len(sizes), decision, copy=history.id)
    outcome: Ending = decision.outcome if decision.action == "terminate" else "reviewed"
    report = record.report(outcome, sizes, history.id, history.path, folder)
    return report | {"context_after": _tokens_by_turn(reader.read(history))}


def _open(transcript: Transcript) -> EditableHistory:
    if os.path.getsize(transcript.path) > _LARGEST_BYTES:
        raise HarnessError(f"{transcript.path} is larger than 500 MB. Start afresh with `harness-cli handoff`.")
    history = load_headless(transcript.assistant).open_history(transcript.path)
    if not history.id or not history.turns:
        raise HarnessError(
            f"{transcript.path} holds no turn in a format that can be rewritten, and was left as it is. "
            "Name another conversation, or use `harness-cli handoff`."
        )
    return history


def _can_be_resumed(assistant: str, history: EditableHistory) -> bool:
    """Tell whether the assistant finds this very file by its id, and each call in it has a result."""
    found = load_headless(assistant).transcript_of(history.id)
    return bool(found and os.path.samefile(found, history.path)) and not any(turn.is_open for turn in history.turns)


def _tokens_by_turn(context: ModelContext) -> list[int]:
    return [size // CHARS_PER_TOKEN for size in accumulate(context.sizes())]
