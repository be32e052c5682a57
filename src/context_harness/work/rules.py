"""Keeping and dropping rules. The person may do as they like; a model may only pass on what they said."""

import re
import sys
import time
from collections.abc import Iterator, Mapping

from context_harness.assistants import is_in_models_shell
from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.hints import Any
from context_harness.base.text import one_line, size, without_escapes
from context_harness.base.workspace import Workspace
from context_harness.config.rules import MODELS_CALL, RULES_BYTES, Rule, load_rules, rewrite
from context_harness.events import Answer, BundleRequest, Event, Request
from context_harness.record import Record
from context_harness.record.forgotten import without_forgotten
from context_harness.redact import env_values, redact

_CALL_SECONDS, _TERMINAL_SECONDS = 3600, 30
_SEARCHED_WORKS = 30
_PASTED = r"(?ms)^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*"
_CLAUSE_END = r"[.!?;:,](?=\s|$)|[\n。！？；，]"
_QUOTES = str.maketrans("‘’“”`", "''\"\"'")


def is_models_call(workspace: Workspace) -> bool:
    """Tell whether a model runs this command: its host says so, or a hook has just seen it coming."""
    if is_in_models_shell():
        return True
    seen = state.stat(workspace, f"cache/{MODELS_CALL}")
    if not seen:
        return False
    # A call that the person turned down leaves its mark behind, and they may then type the command themselves.
    limit = _TERMINAL_SECONDS if sys.stdin and sys.stdin.isatty() else _CALL_SECONDS
    return time.time() - seen.st_mtime < limit


def apply_change(record: Record, change: Mapping[str, Any], by_model: bool) -> str:
    """Do a `remember` or a `forget`, given as a sandboxed command prints it for the hook."""
    try:
        if change["command"] == "forget":
            return drop_rule(record, int(change["rule"]), by_model)
        deny, protect = (tuple(map(str, change.get(guard, ()))) for guard in ("deny", "protect"))
        rule = Rule(str(change["text"]), deny, protect, bool(change.get("user")))
    except (KeyError, TypeError, ValueError) as error:
        raise HarnessError("The rules are unchanged: the command's line for the hook was damaged.") from error
    return add_rule(record, rule, by_model)


def add_rule(record: Record, rule: Rule, by_model: bool) -> str:
    """Keep a rule, and return what to tell the person."""
    workspace = record.workspace
    rule = _checked(workspace, rule)
    if by_model:
        rule = _checked(workspace, _in_the_persons_words(record, rule))
    rule = rule._replace(text=(_find(workspace, rule) or rule).text)
    rewrite(workspace, rule)
    kept = _find(workspace, rule)
    if not kept:
        raise HarnessError(f"It does not read as a rule in {workspace.rules_file(rule.user)}. Correct it there.")
    return announcement(workspace, kept)


def drop_rule(record: Record, number: int, by_model: bool) -> str:
    rule = rule_numbered(record.workspace, number)
    if by_model and not _was_asked_to_drop(record, rule):
        raise HarnessError(
            f'Rule {number} stays: only the user drops a rule. They can say "forget rule {number}", '
            f"or run `harness-cli forget --rule {number}` in their own terminal."
        )
    rewrite(record.workspace, rule, drop=True)
    load_rules(record.workspace)  # This retires its number.
    return f"Dropped rule {number}: {describe(record.workspace, rule)}"


def rule_numbered(workspace: Workspace, number: int) -> Rule:
    for rule in load_rules(workspace):
        if rule.number == number:
            return rule
    raise HarnessError(f"There is no rule {number}. `harness-cli remember` lists them.")


def cleaned(workspace: Workspace, text: str) -> str:
    """Return a text on one line and without secrets, which the person may also have typed into the file."""
    return " ".join(redact(without_escapes(text), known=env_values(workspace)).split())


def describe(workspace: Workspace, rule: Rule) -> str:
    facts = [*(f"denies `{words}`" for words in rule.deny), *(f"protects `{path}`" for path in rule.protect)]
    if rule.user:
        facts.append("in every project")
    if not facts:
        return cleaned(workspace, rule.text)
    return cleaned(workspace, f"{rule.text} ({'; '.join(facts)})")


def announcement(workspace: Workspace, rule: Rule) -> str:
    way_back = f"To drop it: `harness-cli forget --rule {rule.number}`."
    return f'Remembered as rule {rule.number}: "{describe(workspace, rule)}". {way_back} {excess(workspace)}'.strip()


def listing(workspace: Workspace) -> str:
    lines = [f"{rule.number}. {describe(workspace, rule)}" for rule in load_rules(workspace)]
    return "\n".join([*lines, excess(workspace)]).strip() or 'No rules yet. Start a prompt with "remember:" to add one.'


def excess(workspace: Workspace) -> str:
    total = sum(size(rule.text) for rule in load_rules(workspace))
    if total <= RULES_BYTES:
        return ""
    return f"Your rules now take {total:,} bytes of every conversation, more than {RULES_BYTES:,}. Please drop one."


def _checked(workspace: Workspace, rule: Rule) -> Rule:
    if size(" ".join([rule.text, *rule.deny, *rule.protect])) > RULES_BYTES:
        raise HarnessError(f"Not remembered: a rule has at most {RULES_BYTES:,} bytes. Say it in a sentence or two.")
    if any(pattern.strip().startswith("!") for pattern in rule.protect):
        raise HarnessError("Not remembered: a rule protects paths, and makes no exception with `!`.")

    def keepable(text: str) -> str:
        kept = without_forgotten(workspace, cleaned(workspace, text))
        if not kept.strip(" -*_="):
            raise HarnessError("Not remembered: the rule, or what it should deny or protect, is empty.")
        return kept.replace("<!--", "<! --")  # That would hide the rules after it.

    deny, protect = tuple(map(keepable, rule.deny)), tuple(map(keepable, rule.protect))
    return Rule(keepable(rule.text), deny, protect, rule.user)


def _find(workspace: Workspace, wanted: Rule) -> Rule | None:
    same_file = (rule for rule in load_rules(workspace) if rule.user == wanted.user)
    return next((rule for rule in same_file if _plain(rule.text) == _plain(wanted.text)), None)


def _plain(text: str) -> str:
    return text.translate(_QUOTES).lower().strip(" .!,;\"'")


def _in_the_persons_words(record: Record, rule: Rule) -> Rule:
    for said in _persons_words(record):
        if quote := _whole_clauses(re.sub(_PASTED, "", said.text), rule.text):
            words = set(re.findall(r"\w+", said.text.lower()))
            for guard in (*rule.deny, *rule.protect):
                if words.isdisjoint(re.findall(r"\w+", guard.lower())):
                    raise HarnessError(f"Not remembered: the user did not name `{one_line(guard, 100)}`. Ask them.")
            return rule._replace(text=quote)
    raise HarnessError(
        "Not remembered: a model may only quote the user, and these words are in none of their recorded messages. "
        'Give their exact words. Or they can start a prompt with "remember:", or run this in their own terminal.'
    )


def _whole_clauses(said: str, quote: str) -> str:
    """Return the clauses that hold a quote, so that "never push to main" cannot be kept as "push to main"."""
    words = _plain(quote).split()
    text = said.translate(_QUOTES)
    found = re.search(r"(?i)(?<![a-z0-9])" + r"\s+".join(map(re.escape, words)) + r"(?![a-z0-9])", text)
    if not words or not found:
        return ""
    ends = list(re.finditer(_CLAUSE_END, text))
    start = max((end.end() for end in ends if end.end() <= found.start()), default=0)
    stop = min((end.start() for end in ends if end.start() >= found.end()), default=len(said))
    return said[start:stop]


def _was_asked_to_drop(record: Record, rule: Rule) -> bool:
    """What was said before the rule had its number was about no rule, or another."""
    request = rf"(?im)(^|[.,;!] |please )(forget|drop|remove|delete) rule #?{rule.number}\b"
    newer = (said for said in _persons_words(record) if said.time > rule.numbered)
    return any(re.search(request, re.sub(_PASTED, "", said.text)) for said in newer)


def _persons_words(record: Record) -> Iterator[Event]:
    """Yield what the person said lately, the latest first."""
    journals = map(record.journal, record.ids()[:_SEARCHED_WORKS])
    for journal in (journal for journal in journals if not journal.is_copy):
        for said in reversed(journal.of_kind(Request, Answer)):
            is_scripts = isinstance(said, Request) and said.scripted
            # A task without a conversation was given to `orchestrate`, or over MCP.
            may_be_models = isinstance(said, BundleRequest) and not said.conversation
            if said.source != "teammate" and not is_scripts and not may_be_models:
                yield said
