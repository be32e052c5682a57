"""The events of a tool call, by what the tool does: run, read, search, edit or keep a to-do list."""

import json
from collections.abc import Sequence

from context_harness.assistants.tools import ToolCall, action_of, arguments_of, command_line
from context_harness.assistants.tools.place import Place, join
from context_harness.assistants.values import Json, as_object, as_objects, as_string, text_at, texts_of
from context_harness.base.workspace import Workspace
from context_harness.events import Answer, Command, Edit, Event, Fetched, JobEnd, Plan, Reply, Skill, Todo

_CLOSED = ("completed", "cancelled", "done", "deleted")
# What these print is in the record already, and a copy would outlive `forget`.
_PRINTS_OUR_TEXT = (
    *("harness-cli orchestrate", "harness-cli handoff", "harness-cli status", "harness-cli history"),
    *("active-bundle.md", "context-harness/work", "context-harness/journals"),
)
_LONGEST_ARGUMENT = 200
# A command with none of these needs no parsing, which spares most hooks the import.
_FILE_WORDS = """cat sed head tail grep rg ag nl awk bat less more type gc -content out-file perl tee apply_patch echo
    printf show history"""


def events_of(call: ToolCall, workspace: Workspace, with_git: bool = False) -> list[Event]:
    """Return what a call did or, before it has run, what it would do. `with_git` counts files in `.git` too."""
    return events_at(call, Place(workspace, with_git=with_git))


def events_at(call: ToolCall, place: Place) -> list[Event]:
    """Return a call's events, in a project that the host may have known under another path."""
    if not action_of(call) or (call.failed and not _ran(call)):
        return []
    origin: Json = {"assistant": call.assistant, "conversation": call.conversation, "time": call.time}
    events = [event.replace(host_id=call.id, **origin) for event in _events(call, arguments_of(call), place)]
    for position, event in enumerate(events):
        if call.unconfirmed and isinstance(event, Edit):
            events[position] = event.replace(unconfirmed=True)
    return events


def _events(call: ToolCall, arguments: Json, place: Place) -> Sequence[Event]:
    match action_of(call):
        case "shell":
            return _command(call, arguments, place)
        case "read" | "search" | "edit" | "append" | "delete" | "patch":
            from context_harness.assistants.tools.visits import file_events

            return file_events(call, arguments, place)
        case "todo":
            return _todos(arguments)
        case "job":
            return _job_end(call)
        case "question" | "plan":
            return decisions_of(call)
        case "fetch":
            return _fetched(call, arguments, place)
        case "skill" if (name := text_at(arguments, "skill", "name", "id")) not in ("", "harness"):
            return [Skill(text=name)]
        case "agent" if call.output.strip():
            return [Reply(text=call.output, subagent=True)]
    return []


def decisions_of(call: ToolCall) -> list[Event]:
    """Return what the person answered in a dialog, or made of a plan."""
    arguments = arguments_of(call)
    if action_of(call) == "question":
        answers = _answers(arguments, call.output)
        return [Answer(text=answer, question=question) for question, answer in answers if answer and not call.failed]
    plan = Plan(text=as_string(arguments.get("plan")).strip())
    if "approved" in arguments:
        plan = plan.replace(approved=bool(arguments["approved"]))
    feedback = Answer(text=as_string(arguments.get("feedback")).strip(), question="Approve the plan?")
    return [event for event in (plan, feedback) if event.text]


def _answers(arguments: Json, output: str) -> list[tuple[str, str]]:
    """Assistants file each answer under its question's text, id, heading or number."""
    answers = as_object(arguments.get("answers") or as_object(output).get("answers"))
    pairs = []
    for number, item in enumerate(as_objects(arguments.get("questions")) or [arguments]):
        question = as_string(item.get("question"))
        keys = (question, as_string(item.get("id")), as_string(item.get("header")), str(number))
        answer = next((answers[key] for key in keys if key in answers), None)
        parts = answer.values() if isinstance(answer, dict) else [answer]
        pairs.append((question, ", ".join(text for part in parts for text in texts_of(part))))
    return pairs


def _ran(call: ToolCall) -> bool:
    """Tell a command that failed from one that was refused."""
    return action_of(call) == "shell" and (call.exit_code is not None or bool(call.outcome))


def _outcome(call: ToolCall) -> Json:
    return {"job": call.job, "failed": call.outcome == "failed", "interrupted": call.outcome == "interrupted"}


def _job_end(call: ToolCall) -> list[Event]:
    """Return the end of a background command, if the tool that looked at it or stopped it saw one."""
    if call.outcome == "background" or (call.exit_code is None and not call.outcome):
        return []
    return [JobEnd(output=call.output, exit_code=call.exit_code, **_outcome(call))]


def _command(call: ToolCall, arguments: Json, place: Place) -> list[Event]:
    line, cwd = command_line(arguments.get("command")), join(call.cwd, as_string(arguments.get("cwd")))
    if not line.strip():
        return []
    if arguments.get("background") is True and not call.outcome:
        call = call._replace(outcome="background")
    command = Command(text=line, output=call.output, exit_code=call.exit_code, cwd=".", **_outcome(call))
    if call.outcome:
        command = command.replace(exit_code=None, background=call.outcome == "background")
    if cwd:
        command = command.replace(cwd=place.relative(cwd) or "..")
    as_on_posix = line.replace("\\", "/").replace("-cli.exe", "-cli")
    if any(ours in as_on_posix for ours in _PRINTS_OUR_TEXT):
        command = command.replace(output="")
    lowered = line.lower().replace("| head ", "").replace("| tail ", "")  # These only cut another step's output.
    if ".env" not in lowered and not any(f"{w} " in lowered or f"{w}<" in lowered for w in _FILE_WORDS.split()):
        return [command]
    from context_harness.assistants.tools.shell import shell_events

    return shell_events(command, cwd, place, failed=bool(command.exit_code) or command.failed or command.interrupted)


def _fetched(call: ToolCall, arguments: Json, place: Place) -> list[Event]:
    from context_harness.redact import is_secret_file

    short = {name: value for name, value in as_object(call.input).items() if len(str(value)) <= _LONGEST_ARGUMENT}
    names = [text for value in short.values() for text in texts_of(value)]
    # A server that shows the project's own files brings nothing from outside, and knows nothing of private ones.
    if not call.output.strip() or any(is_secret_file(name) or place.file(name, call.cwd) for name in names):
        return []
    origin = as_string(arguments.get("url")) or f"{call.name} {json.dumps(short, ensure_ascii=False)}"
    return [Fetched(text=call.output, origin=origin.removesuffix(" {}"))]


def _todos(arguments: Json) -> list[Event]:
    todos = arguments.get("todos")
    if arguments.get("merge"):  # Only the items that changed, which is all that a hook is told.
        return [
            Todo(text=_todo_text(item), item=str(item.get("id")), closed=_is_closed(item)) for item in as_objects(todos)
        ]
    if isinstance(todos, str):  # a Markdown check list
        texts = [line.partition("[ ]")[2] for line in todos.splitlines()]
    elif isinstance(todos, list):
        texts = [_todo_text(item) for item in as_objects(todos) if not _is_closed(item)]
    else:
        return []
    return [Todo(text="\n".join(" ".join(text.split()) for text in texts if text.strip()))]


def _todo_text(item: Json) -> str:
    return " ".join(text_at(item, "content", "step", "description", "title").split())


def _is_closed(item: Json) -> bool:
    return item.get("status") in _CLOSED
