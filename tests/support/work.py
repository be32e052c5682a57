"""Work done in Claude Code or Codex, told to the hook as they would tell it."""

import json
import os
import re
from pathlib import Path

CART = "def total(prices):\n    return sum(prices) / len(prices)\n"
OLD, NEW = "return sum(prices) / len(prices)", "return sum(prices) / max(len(prices), 1)"
FAILURE = "E   ZeroDivisionError: division by zero\nFAILED tests/test_cart.py::test_empty\n1 failed, 3 passed in 0.1s"


class Chat:
    def __init__(self, project, conversation="one", assistant="claude-code"):
        self.project, self.conversation, self.assistant = project, conversation, assistant

    def send(self, event, **fields):
        payload = {"session_id": self.conversation, "hook_event_name": event, **fields}
        return self.project.hook(self.assistant, payload).stdout

    def prompt(self, text):
        return self.send("UserPromptSubmit", prompt=text)

    def reply(self, text):
        return self.send("Stop", last_assistant_message=text, stop_hook_active=False)

    def edit(self, path, old, new):
        self.project.write({path: self.project.read(path).replace(old, new)})
        change = {"file_path": str(self.project.root / path), "old_string": old, "new_string": new}
        self.send("PostToolUse", tool_name="Edit", tool_input=change, tool_response={})

    def run(self, command, output="4 passed in 0.1s", exit_code=0):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        if exit_code:
            self.send("PostToolUseFailure", **call, error=f"Exit code {exit_code}\n{output}")
        else:
            self.send("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})


def told(reply):
    """Return what a hook's answer gives the model."""
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def go_back_in_time(project, days):
    """Make all that our journals and git's logs hold look as if it had happened earlier."""
    seconds = int(days * 86400)
    for path in (project.root / ".git/context-harness/journals").glob("*.jsonl"):
        updated = path.stat().st_mtime - seconds
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        rows = [row | {key: row[key] - seconds for key in ("time", "created") if key in row} for row in rows]
        path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
        os.utime(path, (updated, updated))
    for path in filter(Path.is_file, (project.root / ".git/logs").rglob("*")):
        path.write_bytes(re.sub(rb"(?<=> )\d+", lambda found: b"%d" % (int(found[0]) - seconds), path.read_bytes()))


def fix_the_cart(project):
    """Return a conversation that was given a task and has made its edit."""
    project.commit({"cart.py": CART, "mail.py": "def send_newsletter(address):\n    return address\n"})
    chat = Chat(project)
    chat.prompt("the cart total crashes on an empty basket")
    chat.edit("cart.py", OLD, NEW)
    return chat
