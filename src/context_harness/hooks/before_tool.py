"""Before a tool runs: ask the guards, answer the host, and record the verdict."""

from context_harness.assistants import FOLLOW_UP
from context_harness.assistants.hook_log import note_files, paths_in, times_of
from context_harness.assistants.hooks import HookReply
from context_harness.assistants.tools import ToolCall, shell_command
from context_harness.base import state
from context_harness.config.rules import MODELS_CALL, may_change_rules
from context_harness.guards.tool_calls import edited_paths, folder_of, judge_call, may_write
from context_harness.guards.verdict import Verdict, keep_warning
from context_harness.hooks.run import HookRun


def on_before_tool(run: HookRun) -> None:
    hook = run.hook
    if hook.call is None:
        return
    verdict = judge_call(run.config, hook.call, hook.can_ask, run.record_failure)
    if not (verdict and verdict.action == "deny") and run.other_projects():
        from context_harness.hooks.repositories import judge_in_others

        verdict = judge_in_others(run, hook.call) or verdict
    if may_change_rules(shell_command(hook.call)) and not (verdict and verdict.action == "deny"):
        state.save_cache(run.config.workspace, MODELS_CALL, True)
    if verdict:
        _answer(run, hook.call, verdict)
    if run.reply.decision != "deny" and not run.config.workspace.is_read_only and may_write(hook.call):
        _note_named_files(run, hook.call)


def _note_named_files(run: HookRun, call: ToolCall) -> None:
    workspace = run.config.workspace
    if command := shell_command(call):
        paths = paths_in(workspace, command, folder_of(run.config, call))
    else:
        paths = edited_paths(run.config, call)
    if paths:
        note_files(workspace, run.hook, times_of(workspace, paths))


def _answer(run: HookRun, call: ToolCall, verdict: Verdict) -> None:
    hook, workspace = run.hook, run.config.workspace
    if verdict.action == "deny" or verdict.action == "ask":  # Both of a host's hooks refuse: it may heed only one.
        run.reply = HookReply(decision=verdict.action, reason=f"{FOLLOW_UP} {verdict.reason}")
        run.hurry()
    command = shell_command(call)
    if not workspace.is_read_only and run.is_duplicate(command or verdict.reason):
        return
    if verdict.action == "warn":
        warning = f"{FOLLOW_UP} Warning only, nothing was stopped: {verdict.reason}"
        if hook.takes_context:
            run.reply = HookReply(warning)
        elif not workspace.is_read_only:
            keep_warning(workspace, hook.assistant, hook.conversation, warning)
    if not workspace.is_read_only:
        run.add(verdict.as_event(command))
