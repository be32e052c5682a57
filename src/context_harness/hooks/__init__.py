"""`harness-cli hook`: one event in, one answer out, in time, whatever goes wrong.

Every hook is a new process, so each event imports only what it needs.
"""

import os
import sys
from collections.abc import Callable

from context_harness import __version__
from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hooks import HookCall, Payload, Phase, load_hooks, receive, true_caller
from context_harness.assistants.tools import action_of, arguments_of, shell_command
from context_harness.assistants.values import text_at
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import find_workspace
from context_harness.hooks.project import remember, remembered
from context_harness.hooks.run import HookRun
from context_harness.hooks.stdin import read_payload


def run_hook(arguments: list[str]) -> int:
    """Answer one event. A fault of ours goes to `doctor`, and never costs the user a prompt."""
    run = HookRun(_option(arguments, "--assistant").lower(), for_user="--user" in arguments)
    if os.environ.get("HARNESS_HOOK_TEST") and run.named in ASSISTANTS:
        read_payload(0.1)
        print(f'{{"harness": "{__version__}"}}', flush=True)  # The process ends without flushing.
        return 0
    sys.stdout = sys.stderr  # Stdout is the host's: a plug-in's print must not reach it.
    if run.named not in ASSISTANTS:
        print(f"This needs --assistant, one of {', '.join(ASSISTANTS)}. See `harness-cli hook --help`.")
    try:
        run.keep_deadline()
        event = _option(arguments, "--event")
        if (payload := receive(run.named, event, read_payload)) is not None:
            serve(run, payload, event)
    except Exception as error:
        run.record_failure(error)
    return run.answer()


def serve(run: HookRun, payload: Payload, named_event: str = "") -> None:
    """Handle a payload, leaving the answer in `run.reply`."""
    assistant = true_caller(run.named, payload)
    if assistant not in ASSISTANTS:
        raise HarnessError(f"A hook line needs --assistant, one of {', '.join(ASSISTANTS)}. Run `harness-cli init`.")
    host = load_hooks(assistant)
    event = text_at(payload, "hook_event_name", "hookEventName") or named_event
    run.hook = host.read(HookCall(assistant, event, host.events.get(event, "ignored")), payload)
    if event not in host.events:
        run.note_puzzle("unknown event", payload)
        raise HarnessError(f"The event {event[:80]!r} is not one that we use. Run `harness-cli init`, or remove it.")
    if run.hook.phase != "ignored" and run.begin(route=f"{run.named} {named_event} {event}"):
        if problem := _what_is_missing(run.hook):
            run.note_puzzle(problem, payload)
        _handler(run.hook.phase)(run)
        if run.recorded and run.hook.phase != "before_tool" and not run.config.workspace.is_read_only:
            _record_in_other_repositories(run)
        run.finish()


def _what_is_missing(hook: HookCall) -> str:
    if hook.phase == "prompt" and not (hook.raw_text or hook.events or hook.images or hook.in_transcript):
        return "no prompt"
    if hook.call:
        action = action_of(hook.call)
        if action is None:
            return "unknown tool"
        if action == "shell" and not shell_command(hook.call):
            return "no command"
        if action in ("edit", "append", "delete") and not {"path", "edits"} & arguments_of(hook.call).keys():
            return "no path"
    if not hook.conversation:
        return "no conversation id"
    return ""


def _handler(phase: Phase) -> Callable[[HookRun], None]:
    if phase == "prompt":
        from context_harness.hooks.prompt import on_prompt

        return on_prompt
    if phase == "before_tool":
        from context_harness.hooks.before_tool import on_before_tool

        return on_before_tool
    if phase == "start":
        from context_harness.orchestrators import warm_up

        return lambda run: warm_up(run.config)
    from context_harness.hooks.record import HANDLERS

    return HANDLERS[phase]


def _record_in_other_repositories(run: HookRun) -> None:
    """Copy the work to each in which the conversation has edited, just now or before."""
    from context_harness.events import Edit, Elsewhere

    workspace, happened = run.config.workspace, [*run.turn, *run.recorded]
    paths = {event.path for event in happened if isinstance(event, Edit)}
    paths |= {event.text for event in happened if isinstance(event, Elsewhere)}
    holders = (find_workspace(os.path.dirname(workspace.path(path))) for path in paths)
    edited = {tree.root for tree in holders if tree.common_folder not in ("", workspace.common_folder)}
    before = set(filter(os.path.isdir, remembered(run.hook)[1:]))
    if edited - before:
        remember(run.hook, [workspace.root, *edited | before])
    for root in edited | before:
        from context_harness.hooks.repositories import copy_work

        copy_work(run, root, has_just_edited=root in edited)


def _option(arguments: list[str], name: str) -> str:
    """Return an option's value. Unknown flags pass: a teammate's newer release may have written them."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word == name:
            return following
        if word.startswith(f"{name}="):
            return word.partition("=")[2]
    return ""
