"""Before a tool runs: ask the guards, answer the host, and record the verdict."""

from context_harness.assistants.hooks import Reply
from context_harness.assistants.tools import shell_command
from context_harness.base import state
from context_harness.config.rules import MODELS_CALL, may_change_rules
from context_harness.guards.tool_calls import judge_call
from context_harness.guards.verdict import keep_warning
from context_harness.hooks.run import HookRun


def on_before_tool(run: HookRun) -> None:
    hook = run.hook
    if hook.call is None:
        return
    verdict = judge_call(run.config, hook.call, hook.can_ask, run.record_failure)
    if may_change_rules(shell_command(hook.call)) and not (verdict and verdict.action == "deny"):
        state.save_cache(run.config.workspace, MODELS_CALL, True)
    if verdict is None:
        return
    from context_harness.assistants.invocation import FOLLOW_UP

    if verdict.action == "deny" or verdict.action == "ask":  # Both of a host's hooks refuse: it may heed only one.
        run.reply = Reply(decision=verdict.action, reason=f"{FOLLOW_UP} {verdict.reason}")
        run.hurry()
    command = shell_command(hook.call)
    if run.is_duplicate(command or verdict.reason):
        return
    if verdict.action == "warn":
        warning = f"{FOLLOW_UP} Warning only, nothing was stopped: {verdict.reason}"
        if hook.takes_context:
            run.reply = Reply(warning)
        else:
            keep_warning(run.config.workspace, hook.assistant, hook.conversation, warning)
    run.add(verdict.as_event(command))
