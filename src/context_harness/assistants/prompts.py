"""Tell the person's words from what an assistant, an app around it, or we put into a user message.

Hooks and transcripts share this filter. Where a format marks a message's origin, its reader heeds that first.
"""

import os
import re

from context_harness.assistants.invocation import as_typed, is_follow_up, parse_invocation
from context_harness.base.text import BUNDLE_TITLE, decode
from context_harness.events import Event, EventData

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
# Or its text speaks to the model, or of the person.
_TO_THE_MODEL = r"(?i)\s*you are (?:running|working|operating|in|inside)\b"
_OF_THE_PERSON = r"(?i)\s*the user (?:has|opened|selected|is viewing)\b"
# What stands in one of these is the person's, and all around it is not.
_WRAPPER = r"(?i)<(?:user[-_]?(?:query|request|message|prompt|input)[ >]|channel source=)"
_REQUEST_HEADING = r"(?m)^#+ My request(?: for \w+)?:"
# Messages that a program wrote whole, with no tag.
_MACHINE_OPENINGS = (
    "[SYSTEM",
    "# AGENTS.md instructions",
    "Another Claude session sent",
    "Another language model started to solve this problem",
    "Base directory for this skill:",
    "Caveat: The messages below were generated",
    "Here is a summary of changes in the user's editor context",
    "Here is the user's editor context",
    "I ran the following shell command:\n```sh\n",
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
_HOUSEKEEPING = frozenset({"clear", "compact", "config", "context", "cost", "exit", "model", "resume", "status"})
_WORDS_OF_A_REMARK = 4  # `/compact keep the tax rule` says something, and `/model opus` does not
_MAX_TAGS = 200
_JOB_OUTPUT_BYTES = 8_000


def user_words(text: str) -> str:
    """Return the person's words in a user message: nothing, if they typed none of it."""
    text = as_typed(text.lstrip("\ufeff").strip())
    if text.startswith(_PLAN_OPENINGS):
        return text.partition(_PLAN_FEEDBACK)[2].strip()
    if "My request" in text and text.startswith(("# ", "<")):
        text = re.split(_REQUEST_HEADING, text, maxsplit=1)[-1].strip()
    if "</" in text:
        text = _without_machine_blocks(text)
    if text.startswith(_MACHINE_OPENINGS) or is_follow_up(text) or _is_notice(text[:300]):
        return ""
    text = "\n".join(line for line in text.split("\n") if not line.startswith(_MACHINE_LINES))
    return without_bundle(text).strip()


def without_bundle(text: str) -> str:
    """Cut a pasted bundle of ours, which must not be quoted back. What follows its last fence is the person's again."""
    before, title, bundle = text.partition(BUNDLE_TITLE)
    if not title or "## " not in bundle or not bundle.startswith(("\n", "\r\n")):
        return text
    after = bundle.rpartition("```")[2] if "```" in bundle else ""
    paragraphs = (part.strip() for part in after.replace("\r\n", "\n").split("\n\n"))
    own = [part for part in paragraphs if not part.startswith(("#", "**")) and "`git " not in part]
    return "\n".join(filter(None, (before.strip(), *own)))


def user_event(text: str) -> Event | None:
    """Return the person's words as a prompt or a task, if there are any."""
    words = user_words(text)
    if invocation := parse_invocation(words):
        return Event("task", text=invocation.task) if invocation.task else None
    return Event("prompt", text=words) if words else None


def reported_events(text: str) -> list[Event]:
    """Return what the machine text of a user message reports: an approved plan, or the end of background commands."""
    text = text.strip()
    if text.startswith(_PLAN_OPENINGS):
        plan = re.split(_PLAN_ENDING, text.partition("\n")[2].partition(_PLAN_FEEDBACK)[0])[0]
        return [Event("plan", text=plan.strip(), data={"approved": True})]
    #   [Terminal 4f2a notification: command completed with exit code 1.]
    if text.startswith("[Terminal ") and (
        found := re.match(r"\[Terminal (\S+) notification: command completed(.*)\]", text)
    ):
        output = text.partition("Terminal output:")[2].strip()
        return [Event("job_end", output=output, exit_code=_exit_code(found[2]), data={"job": found[1]})]
    notices = text.split("<task-notification>")[1:_MAX_TAGS] if text.startswith(("<", "[")) else []
    return [_job_end(notice) for notice in notices if _between(notice, "summary").startswith("Background command")]


def _is_notice(start: str) -> bool:
    """Most prompts have neither word, which spares their hook the pattern."""
    return (" hook " in start or " notification:" in start) and bool(re.match(_NOTICE, start))


def _job_end(notice: str) -> Event:
    job, status = _between(notice, "task-id"), _between(notice, "status")
    # The summary quotes the command, which could itself speak of an exit code.
    exit_code = _exit_code(_between(notice, "summary").rpartition('"')[2])
    data: EventData = {"job": job}
    if status not in ("completed", "failed"):
        data["interrupted"], exit_code = True, None
    elif status == "failed" and exit_code is None:
        data["failed"] = True
    output = _job_output(_between(notice, "output-file"), job)
    return Event("job_end", id=_between(notice, "tool-use-id"), output=output, exit_code=exit_code, data=data)


def _exit_code(text: str) -> int | None:
    found = re.search(r"exit code:? (-?\d{1,10})", text)
    return int(found[1]) if found else None


def _job_output(path: str, job: str) -> str:
    """Return the last whole lines of a job's own file. A message cannot make us read any other."""
    if os.path.basename(path) != f"{job}.output" or os.path.islink(path) or not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            start = file.seek(max(os.path.getsize(path) - _JOB_OUTPUT_BYTES, 0))
            output = decode(file.read(_JOB_OUTPUT_BYTES))
    except OSError:
        return ""
    output = re.sub(r"\n\[exited with code -?\d+\]\s*\Z", "", output)
    return output.partition("\n")[2] if start else output


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _without_machine_blocks(text: str) -> str:
    blocks = _blocks(text)
    wrapped = [text[start:end] for _, start, end in blocks if re.match(_WRAPPER, text[start:end])]
    if wrapped and text.startswith(("<", "[")):
        return "\n".join(block.partition(">")[2].rpartition("</")[0].strip() for block in wrapped)
    rest = _without(text, [(name, start, end) for name, start, end in blocks if _is_machines(name, text[start:end])])
    if rest.startswith("<command-name>"):
        return _slash_command(rest, is_built_in=text.startswith("<command-name>"))
    # Whatever their names, a message that is nothing but such tags has no writer, unless it is our expanded command.
    if not _without(rest, [block for block in _blocks(rest) if len(_words_of(block[0])) > 1]):
        return text if parse_invocation(text) else ""
    return rest


def _blocks(text: str) -> list[tuple[str, int, int]]:
    """Return the name, start and end of each outermost block. A tag in mid-line or in code is being talked about."""
    blocks: list[tuple[str, int, int]] = []
    position, opening = 0, re.compile(r"<([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,1000})?>")
    for _ in range(_MAX_TAGS):
        if not (tag := opening.search(text, position)):
            break
        previous_end = blocks[-1][2] if blocks else 0
        before = text[previous_end : tag.start()]
        closing = re.compile(rf"</{tag[1]}(?: [^<>\n]*)?>").search(text, tag.end())
        position = tag.end()
        if closing and before.count("```") % 2 == 0:
            starts_line = not before.rpartition("\n")[2].strip()
            if starts_line or closing.end() == len(text):
                blocks.append((tag[1], tag.start(), closing.end()))
                position = closing.end()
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
