"""Tell the person's words from what an assistant, an app around it, or we put into a user message.

Hooks and transcripts share this filter. Where a format marks a message's origin, its reader heeds that first.
"""

import os
import re

from context_harness.assistants import BUILD_BUTTON, FOLLOW_UP
from context_harness.assistants.values import contents, tail
from context_harness.base.hints import NamedTuple
from context_harness.base.text import BUNDLE_TITLE, decode
from context_harness.events import BundleRequest, Event, Fetched, JobEnd, Plan, Prompt, Request, Skill

# Programs wrap their text in tags. A name of several words, such as `ide_selection`, is theirs if it has one of these.
_MACHINE_WORDS = frozenset(
    """aborted additional attached bash caveat collaboration datetime deferred diagnostics environment hook ide injected
    internal local metadata notice notification plugins reminder reminders shell skill skills snapshot steering subagent
    system teammate workspace""".split()  # noqa: SIM905
)
# People write tags too, such as <task> or <StatusBar>, so other names are listed one by one.
_MACHINE_TAGS = frozenset(
    """command-message EnvironmentContext git_status heartbeat reminder scratchpad session_context skill system
    timestamp user_action user_info user_instructions""".split()  # noqa: SIM905
)
# A tag of any name is a program's too if its text speaks to the model, or of the person.
_TO_THE_MODEL = r"(?i)\s*you are (?:running|working|operating|in|inside)\b"
_OF_THE_PERSON = r"(?i)\s*the user (?:has|opened|selected|is viewing)\b"
# What stands in one of these is the person's, and all around it is not.
_WRAPPER = r"(?i)<(?:user[-_]?(?:query|request|message|prompt|input)[ >]|channel source=)"
_REQUEST_HEADING = r"(?m)^#+ My request(?: for \w+)?:"
# Messages that a program wrote whole, with no tag.
_MACHINE_OPENINGS = (
    "[SYSTEM",
    "[external_agent_tool_",
    "# AGENTS.md instructions",
    "Another Claude session sent",
    "Another language model started to solve this problem",
    "Base directory for this skill:",
    "Briefly inform the user about the task result",
    "Caveat: The messages below were generated",
    "Execute the selected diff-tab",
    "Here is a summary of changes in the user's editor context",
    "Here is the user's editor context",
    "I ran the following shell command:\n```sh\n",
    "Perform any necessary follow-up actions",
    "System: Please continue",
    "The user wants to clarify these questions",
    "This session is being continued from a previous conversation",
    "Tool loaded.",
    "Unknown skill:",
    "Unknown slash command:",
    "Warning: apply_patch was requested",
)
#   Stop hook feedback:      [Terminal 4f2a notification: command completed.]
_NOTICE = r"[\w:]+ hook (?:feedback|success|(?:blocking )?error|additional context)\b.*:|\[[^\]]* notification:"
#   [Terminal 4f2a notification: command completed with exit code 1.]
_TERMINAL_NOTICE = r"\[Terminal (\S+) notification: command completed(.*)\]"
# Lines that a program adds to a message.
_MACHINE_LINES = (
    "[Image: ",
    "[Request interrupted by user",
    "Full transcript available at:",
    "Note: The user's next message",
    "Read the output file to retrieve the result:",
)
_PLAN_OPENINGS = ("Implement the following plan:\n", "PLEASE IMPLEMENT THIS PLAN:\n")
_PLAN_ENDING = r"\n+(?:If you need specific details from before exiting plan mode|If this plan can be broken down)"
_PLAN_FEEDBACK = "\nUser feedback on this plan:"
_BUILD_BUTTON_TEXT = rf"\A(?:.*\n+)?{BUILD_BUTTON}.*(?:\s+To-do's from the plan .*)?"
_CURSOR_COMMAND = "--- Cursor Command: "
# How hosts name a skill or a custom command whose text they add, by a mark that spares most prompts the pattern.
_SKILLS = {
    "<command-message>": r"(?s)\A<command-message>.*?<command-name>/?([^<\n]+)<",
    "<skill>": r"\A<skill>\s*<name>([^<\n]+)<",
    "<skill-context": r'(?m)^<skill-context name="([^"\n]+)"',
    "<manually_attached_skills>": r"(?m)^Skill Name: (\S+)",
    _CURSOR_COMMAND: rf"(?m)^{_CURSOR_COMMAND}(\S+?)(?:\.md)? ---",
}
# Codex saves a long paste or goal in its own folder, and sends the path. A message cannot make us read any other file.
_SAVED_BY_CODEX = r"([^\n]{1,500}[/\\]attachments[/\\][0-9a-f-]{36}[/\\](?:pasted-text[\d-]*\.txt|goal-objective\.md))"
_GOAL_FILE = "Read the Codex goal objective file at "
_PASTE_BYTES = 200_000
_HOUSEKEEPING = frozenset({"clear", "compact", "config", "context", "cost", "exit", "model", "resume", "status"})
_WORDS_OF_A_REMARK = 4  # `/compact keep the tax rule` says something, and `/model opus` does not
_MAX_TAGS = 200
_JOB_OUTPUT_BYTES = 8_000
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


def _as_typed(prompt: str) -> str:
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


def user_words(text: str) -> str:
    """Return the person's words in a user message: nothing, if they typed none of it."""
    text = _as_typed(text.lstrip("\ufeff").strip())
    if text.startswith(_PLAN_OPENINGS):
        return text.partition(_PLAN_FEEDBACK)[2].strip()
    if text.startswith(_GOAL_FILE) and (goal := re.match(_GOAL_FILE + _SAVED_BY_CODEX, text)):
        return _saved_text(goal[1]) or text
    request, pasted = _request_and_pastes(text)
    if pasted and not request:
        return "\n\n".join(_saved_text(path) or f"[Pasted text: {path}]" for path in pasted)
    text = request
    if "</" in text:
        text = _without_machine_blocks(text)
    if BUILD_BUTTON in text:
        text = re.sub(_BUILD_BUTTON_TEXT, "", text)
    if _CURSOR_COMMAND in text:
        text = re.sub(rf"(?ms)^{_CURSOR_COMMAND}.*?(?:^--- End Command ---|\Z)", "", text)
    if text.startswith(_MACHINE_OPENINGS) or is_follow_up(text) or _is_notice(text[:300]):
        return ""
    text = "\n".join(line for line in text.split("\n") if not line.startswith(_MACHINE_LINES))
    return without_bundle(text).strip()


def without_bundle(text: str) -> str:
    """Cut a pasted bundle of ours, which must not be quoted back. What follows its last fence is the person's again."""
    before, title, bundle = text.partition(BUNDLE_TITLE)
    if not title or "## " not in bundle or not bundle.startswith(("\n", "\r\n")):
        return text
    _, fence, after = bundle.rpartition("```")
    if not fence:
        return before.strip()
    paragraphs = (part.strip() for part in after.replace("\r\n", "\n").split("\n\n"))
    own = [part for part in paragraphs if not part.startswith(("#", "**")) and "`git " not in part]
    return "\n".join(filter(None, (before.strip(), *own)))


def user_event(text: str) -> Request | None:
    """Return the person's words as a prompt or a task, if there are any."""
    words = user_words(text)
    invocation = parse_invocation(words)
    if invocation and invocation.task:
        return BundleRequest(text=invocation.task)
    if words and not invocation:
        return Prompt(text=words)
    return None


def reported_events(text: str) -> list[Event]:
    """Return what the machine text of a user message reports: a skill, a paste, a plan or the end of commands."""
    text = text.strip()
    names = (name for mark, pattern in _SKILLS.items() if mark in text for name in re.findall(pattern, text))
    if skills := [name for name in dict.fromkeys(names) if name != "harness"]:
        return [Skill(text=name) for name in skills]
    request, pasted = _request_and_pastes(text)
    if pasted and request:  # With no request, the paste is the request.
        return [Fetched(text=_saved_text(path), origin=path) for path in pasted]
    if text.startswith(_PLAN_OPENINGS):
        plan = re.split(_PLAN_ENDING, text.partition("\n")[2].partition(_PLAN_FEEDBACK)[0])[0]
        return [Plan(text=plan.strip(), approved=True)]
    if not text.startswith(("<", "[")):
        return []
    if text.startswith("[Terminal ") and (found := re.match(_TERMINAL_NOTICE, text)):
        output = text.partition("Terminal output:")[2].strip()
        return [JobEnd(output=output, exit_code=_exit_code(found[2]), job=found[1])]
    notices = text.split("<task-notification>")[1:_MAX_TAGS]
    return [_job_end(notice) for notice in notices if _between(notice, "summary").startswith("Background command")]


def _request_and_pastes(text: str) -> tuple[str, list[str]]:
    """Codex's apps list what is attached above a heading, and put what was typed below it."""
    if "My request" not in text or not text.startswith(("# ", "<")):
        return text, []
    *above, request = re.split(_REQUEST_HEADING, text, maxsplit=1)
    return request.strip(), re.findall(rf"(?m)^## .*: {_SAVED_BY_CODEX}", "".join(above))


def _saved_text(path: str) -> str:
    if os.path.islink(path):
        return ""
    return decode(contents(path, _PASTE_BYTES)).strip()


def _is_notice(start: str) -> bool:
    """Most prompts have neither word, which spares their hook the pattern."""
    return (" hook " in start or " notification:" in start) and bool(re.match(_NOTICE, start))


def _job_end(notice: str) -> Event:
    job, status = _between(notice, "task-id"), _between(notice, "status")
    # The summary quotes the command, which could itself speak of an exit code.
    exit_code = _exit_code(_between(notice, "summary").rpartition('"')[2])
    output = _job_output(_between(notice, "output-file"), job)
    end = JobEnd(host_id=_between(notice, "tool-use-id"), job=job, output=output)
    if status not in ("completed", "failed"):
        return end.replace(interrupted=True)
    return end.replace(exit_code=exit_code, failed=status == "failed" and exit_code is None)


def _exit_code(text: str) -> int | None:
    found = re.search(r"exit code:? (-?\d{1,10})", text)
    return int(found[1]) if found else None


def _job_output(path: str, job: str) -> str:
    """Return the last whole lines of a job's own file. A message cannot make us read any other."""
    if os.path.basename(path) != f"{job}.output" or os.path.islink(path):
        return ""
    return re.sub(r"\n\[exited with code -?\d+\]\s*\Z", "", decode(tail(path, _JOB_OUTPUT_BYTES)))


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _without_machine_blocks(text: str) -> str:
    blocks = _blocks(text)
    wrapped = [text[start:end] for _, start, end in blocks if re.match(_WRAPPER, text[start:end])]
    if wrapped and text.startswith(("<", "[")):
        if any(name == "system_notification" for name, _, _ in blocks):  # Cursor writes the query below it too.
            return ""
        return "\n".join(block.partition(">")[2].rpartition("</")[0].strip() for block in wrapped)
    rest = _without(text, [(name, start, end) for name, start, end in blocks if _is_machines(name, text[start:end])])
    if rest.startswith("<command-name>"):
        return _slash_command(rest, is_built_in=text.startswith("<command-name>"))
    # A message that is nothing but tags with names of several words is a program's, unless it is our expanded command.
    if _without(rest, [block for block in _blocks(rest) if len(_words_of(block[0])) > 1]):
        return rest
    return text if parse_invocation(text) else ""


def _blocks(text: str) -> list[tuple[str, int, int]]:
    """Return the name, start and end of each outermost block. A tag in mid-line or in code is being talked about."""
    blocks: list[tuple[str, int, int]] = []
    opening = re.compile(r"<([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,1000})?>")
    position = previous_end = 0
    for _ in range(_MAX_TAGS):
        if not (tag := opening.search(text, position)):
            break
        before = text[previous_end : tag.start()]
        closing = re.compile(rf"</{tag[1]}(?: [^<>\n]*)?>").search(text, tag.end())
        position = tag.end()
        if closing and before.count("```") % 2 == 0:
            starts_line = not before.rpartition("\n")[2].strip()
            if starts_line or closing.end() == len(text):
                blocks.append((tag[1], tag.start(), closing.end()))
                position = previous_end = closing.end()
    return blocks


def _without(text: str, blocks: list[tuple[str, int, int]]) -> str:
    for _, start, end in reversed(blocks):
        text = text[:start] + text[end:]
    return text.strip()


def _is_machines(name: str, block: str) -> bool:
    words = _words_of(name)
    if name in _MACHINE_TAGS or (len(words) > 1 and not _MACHINE_WORDS.isdisjoint(words)):
        return True
    if name in ("command-args", "harness-task", "pasted_content"):
        return False
    text = block.partition(">")[2]
    return bool(re.match(_TO_THE_MODEL, text) or (len(words) > 1 and re.match(_OF_THE_PERSON, text)))


def _words_of(name: str) -> list[str]:
    """Split `ide_selection` and `systemReminder`. A name such as `SystemStatus` is a component in someone's code."""
    if name[0].islower():
        name = "".join(f"_{letter}" if letter.isupper() else letter for letter in name)
    return name.lower().replace("-", "_").split("_")


def _slash_command(text: str, is_built_in: bool) -> str:
    """Return a command that was saved as tags as it was typed, unless it only works the assistant's own controls."""
    name, arguments = _between(text, "command-name").lstrip("/"), _between(text, "command-args")
    if is_built_in and not arguments:
        return ""
    if name in _HOUSEKEEPING and len(arguments.split()) < _WORDS_OF_A_REMARK:
        return ""
    return f"/{name} {arguments}".strip()
