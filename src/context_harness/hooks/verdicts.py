"""What becomes of a verdict on a tool call: the user's mode, the answer and the journal."""

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.invocation import FOLLOW_UP
from context_harness.assistants.payloads import Reply
from context_harness.guards.verdict import Verdict
from context_harness.hooks.run import Run
from context_harness.hooks.warnings import keep_warning


def act_on(run: Run, verdict: Verdict, command: str) -> None:
    firing, message = run.firing, f"{FOLLOW_UP} {verdict.reason}"
    if verdict.action != "unchecked" and getattr(run.config.guards, verdict.guard) == "warn":
        verdict = verdict._replace(action="warn")
    if verdict.action == "ask" and not (firing.can_ask and ASSISTANTS[firing.assistant].can_ask):
        verdict = verdict._replace(action="deny")
    if verdict.action in ("deny", "ask"):  # Both of a host's hooks refuse: it may heed only one.
        run.reply = Reply(decision="deny" if verdict.action == "deny" else "ask", reason=message)
        run.hurry()
    if run.is_twin(command or verdict.reason):
        return
    if verdict.action == "warn":
        warning = f"{FOLLOW_UP} Warning only, nothing was stopped: {verdict.reason}"
        if firing.takes_context:
            run.reply = Reply(warning)
        else:
            keep_warning(run, warning)
    run.record(verdict.as_event(command))
