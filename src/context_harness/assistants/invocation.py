"""What is ours in a prompt: `/harness`, typed or expanded by the host, and a follow-up that we sent."""

from context_harness.base.hints import NamedTuple

FOLLOW_UP = "[Context Harness]"  # starts what we say to a model, which a host may hand back as a prompt
# Cursor's Build button sends the plan's title, then this.
BUILD_BUTTON = "Implement the plan as specified, it is attached for your reference."
_HOSTS_WORDS = 4  # as in "Stop hook feedback:"
_COMMANDS = ("/harness", "$harness")
_OPEN, _CLOSE = "<harness-task>", "</harness-task>"
_SKILL_OPENING, _SKILL_END = 'The user explicitly invoked the "', "\n</skill-context>"
_NOT_FILLED_IN = ("$ARGUMENTS", "{{args}}")
_NEW = ("--new", "--new-session", "—new")  # macOS turns two hyphens into a dash


class Invocation(NamedTuple):
    task: str  # empty: refresh the current task
    new_session: bool


def parse_invocation(prompt: str) -> Invocation | None:
    """Return what the user asked of `/harness`, or None for any other prompt."""
    first, rest = _first_word(prompt)
    # Codex's app writes a chosen skill as a link: [$harness](path/SKILL.md)
    arguments = rest if first.lower() in _COMMANDS or first.startswith("[$harness](") else _expanded(prompt)
    if arguments is None:
        return None
    first, rest = _first_word(arguments)
    return Invocation(rest, True) if first.lower() in _NEW else Invocation(arguments, False)


def as_typed(prompt: str) -> str:
    """Undo Copilot's expansion of skills: a sentence and a body for each, then the prompt unless it began with one."""
    if not prompt.startswith(_SKILL_OPENING) or _SKILL_END not in prompt:
        return prompt
    skills, _, rest = prompt.rpartition(_SKILL_END)
    if rest.strip():
        return rest.strip()
    command = skills.removeprefix(_SKILL_OPENING).partition('"')[0]
    arguments = _expanded(skills) or skills.partition("\nARGUMENTS: ")[2]
    return f"{command} {arguments}".strip()


def is_follow_up(prompt: str) -> bool:
    """Tell whether a prompt is our own text. A host may put a line above it, which names its hook."""
    first, _, rest = prompt[:500].strip().partition("\n")
    is_hosts_line = "hook" in first.lower() and len(first.split()) <= _HOSTS_WORDS and "?" not in first
    return first.startswith(FOLLOW_UP) or (is_hosts_line and rest.startswith(FOLLOW_UP))


def _expanded(prompt: str) -> str | None:
    """Return the user's text from a skill's body. A tag in mid-line is only being talked about."""
    text, opened, _ = ("\n" + prompt.lstrip()).partition("\n" + _OPEN)[2].rpartition(_CLOSE)
    if not opened:
        return None
    return "" if text in _NOT_FILLED_IN else text.strip()


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.lstrip("\ufeff").split(maxsplit=1), "", ""
    return first, rest.rstrip()
