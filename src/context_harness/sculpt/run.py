"""`sculpt --prompt`: run an assistant, review after each turn, and restart it only to act."""

from collections.abc import Callable

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.sculpt import Closing, EditableHistory
from context_harness.assistants.values import Json
from context_harness.base.errors import HarnessError
from context_harness.base.text import count, fence
from context_harness.base.workspace import REFS
from context_harness.config import Config
from context_harness.events import Stop
from context_harness.redact import redact
from context_harness.sculpt import Decision, SculptOptions
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.processes import HeadlessAssistant, UserCheck, end_descendants
from context_harness.sculpt.report import DecisionLog, apply, progress_line
from context_harness.sculpt.reviewer import Reviewer, connect
from context_harness.sculpt.snapshots import Snapshots
from context_harness.sculpt.steps import RESUME_PROMPT, ContextReader, ModelContext, ToolStep

_HARMLESS = ("read", "search", "edit", "todo")  # kinds of step that change no file but those they name


class LiveRun:
    def __init__(self, config: Config, name: str, options: SculptOptions, progress: Callable[[str], None]) -> None:
        self.config, self.name, self.options, self.progress = config, name, options, progress
        self.assistant = HeadlessAssistant(name, options.arguments)
        self.ledger = Ledger(config.sculpt, options, self.assistant.host.reports_cost)
        self.reviewer = Reviewer(self.ledger, connect(config, options.outer))
        self.reader = ContextReader(config)
        self.record = DecisionLog(config, name, self.ledger)
        self.check = UserCheck(options.check)
        self.snapshots = Snapshots(config.workspace) if config.workspace.has_git else None
        self.seen = 0  # turns of the conversation as it now stands
        self.reply = ""
        self.may_correct = True  # A false claim of done is corrected once for each round of edits.

    def run(self, prompt: str) -> Json:
        self.progress(f"Running {ASSISTANTS[self.name].title}. Limits: {self._limits()}.")
        if not self.snapshots:
            self.progress("This is not a git repository, so a rollback cannot restore files.")
        try:
            # A check that passes before the work, as in a refactoring, cannot show that the work is finished.
            self.ends_on_pass = bool(self.check.command) and not self.check.run()
            while (last := self._until_action(prompt)).action != "terminate":
                prompt = RESUME_PROMPT
        except KeyboardInterrupt:
            last = Decision("terminate", "The run was interrupted.", outcome="interrupted", by="user")
        except (HarnessError, OSError) as error:
            last = _failure(f"The run could not go on: {error}")
        finally:
            self._stop()
            end_descendants()
        return self._close(last)

    def _until_action(self, prompt: str) -> Decision:
        """Let the assistant work until a review decides anything but a pass."""
        self.assistant.start(prompt, self.ledger.inner_budget)
        turns_before = len(self.ledger.turns)
        for history in self.assistant.pauses():
            history.keep(_finished_turns(history))
            if len(history.turns) > self.seen:
                decision = self._review_turn(history)
                if decision.action != "pass_through":
                    self._stop()
                    return self._act(decision, history)
                self._decide(decision)
        closing, ended = self._stop(), self.assistant.history()
        if closing.over_budget:
            return self.ledger.limit_reached(over_budget=True) or _failure(closing.error)
        if ended:
            self.ledger.add_turns(ended.turns)
        if closing.error or not ended or len(self.ledger.turns) == turns_before:
            return _failure(f"{ASSISTANTS[self.name].title} stopped. {closing.error or 'It saved no answer.'}")
        return self._act(self._review_ending(ended), ended)

    def _review_turn(self, history: EditableHistory) -> Decision:
        context, steps = self._note_new_turns(history)
        may_have_changed = any(step.edits or step.kind not in _HARMLESS for step in steps)
        looks_fixed = any(step.run and step.run.is_check and step.run.result == "passed" for step in steps)
        is_due = self.ends_on_pass and may_have_changed and (looks_fixed or self.check.is_affordable())
        if is_due and self.check.run():
            return Decision("terminate", "The check now passes.", outcome="done")
        if limit := self.ledger.limit_reached():
            return limit
        decision = self.reviewer.review(context)
        if decision.action == "terminate" and self.check.run():
            return decision._replace(outcome="done", reason=f"{decision.reason} The check passes.")
        return decision

    def _review_ending(self, history: EditableHistory) -> Decision:
        context, _ = self._note_new_turns(history)
        self.reply = history.turns[-1].text
        if self.check.run():
            return Decision("terminate", "The assistant finished, and the check passes.", outcome="done")
        problem = "the check fails" if self.check.command else "no --check was given to confirm it"
        unverified = Decision("terminate", f"The assistant finished, but {problem}.")
        if self.ledger.limit_reached():
            return unverified
        decision = self.reviewer.review(context)
        if decision.note or decision.action == "terminate":
            return decision
        if decision.by != "rules":
            self._decide(decision._replace(action="pass_through"))
        if not (self.check.command and self.may_correct):
            return unverified
        self.may_correct = False
        note = f"The task is not finished: `{self.check.command}` fails. Its output:\n{fence(self.check.output)}"
        return Decision("rewrite_context", unverified.reason, note=note)

    def _note_new_turns(self, history: EditableHistory) -> tuple[ModelContext, list[ToolStep]]:
        """Note what the new turns cost and did to the files. Return the context and their steps."""
        context = self.reader.read(history)
        steps = [step for step in context.steps if step.turn > self.seen]
        self.ledger.add_turns(history.turns)
        if self.snapshots:
            times = (history.turns[step.turn - 1].time for step in steps if step.kind not in _HARMLESS)
            edited = {edit.path for step in steps for edit in step.edits}
            self.snapshots.record(len(history.turns), edited, min(times, default=None))
        self.may_correct = self.may_correct or any(step.edits for step in steps)
        for number in range(self.seen + 1, len(history.turns) + 1):
            self.progress(progress_line(len(self.ledger.turns) - len(history.turns) + number, context, number))
        self.seen = len(history.turns)
        return context, steps

    def _act(self, decision: Decision, history: EditableHistory) -> Decision:
        if decision.action == "terminate":
            return decision
        if limit := self.ledger.limit_reached():  # The review, or a cost just reported, may have used the rest.
            self._decide(decision._replace(action="pass_through", reason=f"Not applied: {decision.reason}"))
            return limit
        if decision.keep is None:
            self.record.import_conversation(history.path)
        else:
            decision = self._restore_files(decision, decision.keep)
        apply(decision, history)
        history.save()
        self.seen = len(history.turns)
        self._decide(decision)
        return decision

    def _restore_files(self, decision: Decision, keep: int) -> Decision:
        if not self.snapshots:
            return decision._replace(note=f"{decision.note} Files may have changed: read them again before editing.")
        ref = f"{REFS}abandoned/{self.assistant.conversation}-{len(self.ledger.turns)}"
        restored = self.snapshots.restore(keep, ref)
        reason, note = decision.reason, decision.note
        if restored.paths:
            reason += f" Restored {count(len(restored.paths), 'file')}; the abandoned work is at {ref}."
        if restored.left:
            reason += f" Not restored: {', '.join(restored.left[:10])}."
            note += f" These files have changed, so read them again: {', '.join(restored.left[:10])}."
        return decision._replace(reason=reason, note=note)

    def _stop(self) -> Closing:
        closing = self.assistant.stop()
        self.ledger.reported_cost += closing.cost
        return closing

    def _decide(self, decision: Decision) -> None:
        spent = {"inner_tokens": self.ledger.inner_tokens, "inner_cost": self.ledger.inner_cost}
        self.record.decide(self.assistant.conversation, len(self.ledger.turns), decision, **spent)
        if decision.action != "terminate" and (decision.action != "pass_through" or decision.by != "rules"):
            self.progress(f"{decision.action} ({decision.by}): {redact(decision.reason)}")

    def _limits(self) -> str:
        return f"{count(self.options.max_turns, 'turn')}; {self.ledger.spending_limit()}"

    def _close(self, last: Decision) -> Json:
        conversation, path = self.assistant.conversation, self.assistant.path
        if history := self.assistant.history():
            self.ledger.add_turns(history.turns)
        self.record.import_conversation(path)
        self._decide(last)
        if last.outcome != "done":
            self.record.add(Stop(text=f"{last.outcome}: {last.reason}"), conversation)
        context = [usage.input for usage in self.ledger.turns.values()]
        report = self.record.report(last.outcome, context, conversation, path)
        return report | {"limits": self._limits(), "reply": redact(self.reply)}


def _finished_turns(history: EditableHistory) -> int:
    """Return the turns up to the last whose calls have all been answered. A quick model may have begun another."""
    return max((n for n, turn in enumerate(history.turns, 1) if turn.exchanges and not turn.is_open), default=0)


def _failure(reason: str) -> Decision:
    return Decision("terminate", reason, outcome="failed", by="assistant")
