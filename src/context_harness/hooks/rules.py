"""The person's rules in a conversation: take one from a prompt, see who runs `remember`, and tell each rule once."""

import zlib

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import size
from context_harness.config.rules import MODELS_CALL, Rule, load_rules
from context_harness.hooks.run import HookRun
from context_harness.wording import gives_a_rule

_TOLD = "rules-told.json"  # in the cache: for each conversation, the checksums of the rules that it has
_KEPT_CONVERSATIONS = 300
_OFFERS_BUDGET = 2_000  # A smaller budget has no room for more than the rules.
_COMPACTED = 0  # stands for the checksums of a conversation that has lost its rules


def take_rule(run: HookRun) -> None:
    """Keep the rest of a prompt that starts with `remember:`."""
    if gives_a_rule(run.hook.text):
        _change(run, {"command": "remember", "text": run.hook.text.partition(":")[2]}, by_model=False)


def finish_command(run: HookRun, command: str, output: str) -> None:
    """After a model's `remember` or `forget`: judge and do what a sandbox kept it from, and tell the person."""
    from context_harness.work.relay import relayed

    state.remove(run.config.workspace, f"cache/{MODELS_CALL}")
    for line in relayed(command, output):
        if line["command"] in ("remember", "forget"):
            _change(run, line, by_model=True)
    tell_rules(run)


def tell_rules(run: HookRun, is_opening: bool = False) -> None:
    """Put what the conversation lacks beside the answer, and take its room from the budget. Call it first."""
    if not run.hook.takes_context:
        return
    parts = []
    try:
        parts.append(_untold_rules(run, is_opening))
    except HarnessError as error:
        run.rules_notice = str(error)
    if is_opening and run.config.handoff.auto and run.config.budget >= _OFFERS_BUDGET:
        from context_harness.handoff.rules import INVITATION, other_instructions

        parts.append(other_instructions(run.config.workspace, run.hook.assistant))
        if not run.hook.scripted and not run.config.workspace.is_read_only:
            parts.append(INVITATION)
    run.rules = "\n".join(filter(None, parts))
    if run.rules:
        run.config = run.record.config = run.config._replace(budget=run.config.budget - size(f"\n\n{run.rules}"))


def forget_what_was_told(run: HookRun) -> None:
    """A compaction may have dropped the rules."""
    if _has_rules(run):
        _swap_told(run, [_COMPACTED])


def _untold_rules(run: HookRun, is_opening: bool) -> str:
    workspace = run.config.workspace
    if not _has_rules(run):
        return ""
    from context_harness.handoff import rules as wording

    rules = [*load_rules(workspace), *_rules_of_other_projects(run)]
    checksums = [_checksum(rule) for rule in rules]
    told = _swap_told(run, checksums)
    was_compacted = told == [_COMPACTED]
    if was_compacted or (is_opening and not run.hook.conversation):  # With no id, that was another conversation.
        told = []
    new = [rule for rule in rules if _checksum(rule) not in told]
    if new and not (is_opening or was_compacted or run.rules_notice):
        from context_harness.work.rules import announcement

        run.rules_notice = " ".join(announcement(workspace, rule) for rule in new[:3] if rule.number)
    if not told:
        heading = wording.ALL
    elif set(told) <= set(checksums):
        heading, rules = wording.NEW, new
    elif rules:
        heading = wording.CHANGED
    else:
        return wording.NONE_LEFT
    if not rules:
        return ""
    text = wording.rules_text(workspace, rules, heading, run.config.budget // 2)
    if text.endswith(wording.LEFT_OUT):
        run.rules_notice = "Not all of your rules fit. Drop some; `harness-cli remember` lists them."
    return text


def _has_rules(run: HookRun) -> bool:
    return any(project.rules_files() for project in [run.config.workspace, *run.other_projects()])


def _rules_of_other_projects(run: HookRun) -> list[Rule]:
    """They get no number, as `forget --rule` here would drop another."""
    rules = []
    for other in run.other_projects():
        other.is_read_only = True
        way = run.config.workspace.way_to(other.root)
        rules += [Rule(f"In {way}: {rule.text}") for rule in load_rules(other) if not rule.user]
    return rules


def _checksum(rule: Rule) -> int:
    return zlib.crc32(repr((rule.text, rule.deny, rule.protect)).encode())


def _swap_told(run: HookRun, checksums: list[int]) -> list[int]:
    """Note which rules the conversation has now, and return those that it had."""
    told = state.load_cache(run.config.workspace, _TOLD)
    if not isinstance(told, dict):
        told = {}
    key = f"{run.hook.assistant} {run.hook.conversation}"
    before = told.pop(key, [])
    if before != checksums:
        latest = list(told.items())[-_KEPT_CONVERSATIONS:]
        state.save_cache(run.config.workspace, _TOLD, dict(latest) | {key: checksums})
    return before if isinstance(before, list) else []


def _change(run: HookRun, line: dict[str, object], by_model: bool) -> None:
    from context_harness.work.rules import apply_change

    if run.config.workspace.is_read_only:
        run.rules_notice = "Not remembered, as nothing is recorded here. Run `harness-cli remember` in a terminal."
        return
    # A model can start another assistant with a prompt of its own.
    by_model = by_model or (run.hook.scripted and bool(state.stat(run.config.workspace, f"cache/{MODELS_CALL}")))
    try:
        run.rules_notice = apply_change(run.record, line, by_model)
    except (HarnessError, OSError) as error:
        run.rules_notice = str(error)
