"""A conversation with one assistant, told to the hook in that assistant's own payloads."""

import json
import uuid
from pathlib import Path

from context_harness.handoff.rules import INVITATION

SAMPLES = Path(__file__).parents[1] / "samples"
HOSTS = ("claude-code", "codex", "gemini", "copilot", "cursor", "kiro", "opencode")
_EVENTS = {
    "claude-code": ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"),
    "codex": ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"),
    "gemini": ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"),
    "copilot": ("userPromptSubmitted", "preToolUse", "postToolUse", "agentStop"),
    "cursor": ("beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"),
    "kiro": ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"),
    "opencode": ("chat.message", "tool.execute.before", "tool.execute.after", "session.idle"),
}
_SHELLS = {
    "gemini": "run_shell_command",
    "copilot": "bash",
    "cursor": "Shell",
    "kiro": "execute_bash",
    "opencode": "bash",
}


def sample(project, name):
    """Return a sample payload's bytes as if it came from this project."""
    return (SAMPLES / name).read_bytes().replace(b"/home/dev/shop", project.root.as_posix().encode())


def faults(project):
    path = project.root / ".git/context-harness/cache/faults.json"
    return [message for _, _, message in json.loads(path.read_text())] if path.exists() else []


class Answer:
    """What a host would take from a hook's output."""

    def __init__(self, host, done):
        self.done = done
        objects = [json.loads(line) for line in done.stdout.splitlines()] if done.stdout.startswith("{") else [{}]
        self.json = objects[-1]  # Copilot's notices come first, each on a line of its own.
        self.notices = [found["message"] for found in objects if found.get("type") == "progress"]
        nested = self.json.get("hookSpecificOutput", {})
        fields = self.json if host == "copilot" else nested
        self.context = fields.get("additionalContext", "")
        self.decision, self.reason = fields.get("permissionDecision", ""), fields.get("permissionDecisionReason", "")
        if host == "cursor":
            self.context = self.json.get("additional_context", "")
            self.decision = self.json.get("permission", "block" if "followup_message" in self.json else "")
            self.reason = self.json.get("agent_message", self.json.get("followup_message", ""))
        elif host == "opencode":
            self.context, self.reason = self.json.get("context", ""), self.json.get("reason", "")
            self.decision = self.json.get("decision", "").replace("continue", "block")
        elif "decision" in self.json:
            self.decision, self.reason = self.json["decision"], self.json["reason"]
        elif host == "kiro":
            self.context, self.decision, self.reason = done.stdout, "deny" * (done.returncode == 2), done.stderr
        # Every opening ends with this line, which only the tests of rules are about.
        self.whole, self.is_invited = self.context, INVITATION in self.context
        if self.is_invited:
            self.context = self.context.partition(INVITATION)[0].removesuffix("\n").removesuffix("\n")
        assert done.returncode == 0 or (host, self.decision) == ("kiro", "deny"), done.stderr


class Chat:
    def __init__(self, project, host, conversation="one"):
        self.project, self.host, self.conversation = project, host, conversation

    def payload(self, event, **fields):
        root = str(self.project.root)
        if self.host == "copilot":
            return {"sessionId": self.conversation, "cwd": root} | fields
        common = {"session_id": self.conversation, "cwd": root}
        if self.host == "cursor":
            common = {"conversation_id": self.conversation, "cursor_version": "3.20", "workspace_roots": [root]}
            common["generation_id"] = str(uuid.uuid4())
        return common | {"hook_event_name": event} | fields

    def send(self, event, env=None, **fields):
        arguments = ["--assistant", self.host, *(["--event", event] if self.host == "copilot" else [])]
        stdin = json.dumps(self.payload(event, **fields))
        return Answer(self.host, self.project.run("hook", *arguments, stdin=stdin, env=env, exit_code=None))

    def prompt(self, text, **fields):
        said = {"parts": [{"type": "text", "text": text}]} if self.host == "opencode" else {"prompt": text}
        return self.send(_EVENTS[self.host][0], **said, **fields)

    def before(self, tool, arguments):
        names = ("toolName", "toolArgs") if self.host == "copilot" else ("tool_name", "tool_input")
        return self.send(_EVENTS[self.host][1], **dict(zip(names, (tool, arguments), strict=True)))

    def after(self, tool, arguments, response=""):
        names = ("tool_name", "tool_input", "tool_output" if self.host == "cursor" else "tool_response")
        names = ("toolName", "toolArgs", "toolResult") if self.host == "copilot" else names
        return self.send(_EVENTS[self.host][2], **dict(zip(names, (tool, arguments, response), strict=True)))

    def before_command(self, command):
        if self.host == "cursor":
            return self.send("beforeShellExecution", command=command, cwd=str(self.project.root))
        return self.before(_SHELLS.get(self.host, "Bash"), {"command": command})

    def after_command(self, command, output="", exit_code=0):
        """Codex's payloads have no exit code, and nor have Cursor's for a failure."""
        if self.host == "cursor" and exit_code:
            fields = {"tool_name": "Shell", "tool_input": {"command": command}, "failure_type": "error"}
            return self.send("postToolUseFailure", error_message=output, **fields)
        if self.host == "claude-code" and exit_code:
            fields = {"tool_name": "Bash", "tool_input": {"command": command}}
            return self.send("PostToolUseFailure", error=f"Exit code {exit_code}\n{output}", **fields)
        gemini = f"Output: {output}" + f"\nExit Code: {exit_code}" * bool(exit_code) + "\nProcess Group PGID: 24"
        response = {
            "claude-code": {"stdout": output, "stderr": ""},
            "codex": output,
            "cursor": json.dumps({"output": output, "exitCode": 0}),
            "opencode": {"output": output, "metadata": {"exit": exit_code}},
            "gemini": {"llmContent": f"<untrusted_context>\n{gemini}\n</untrusted_context>"},
            "copilot": {"textResultForLlm": f"{output}\n<shellId: 0 completed with exit code {exit_code}>"},
            "kiro": f"Output:\n{output}\n\nExit Code: {exit_code}",
        }[self.host]
        return self.after(_SHELLS.get(self.host, "Bash"), {"command": command}, response)

    def edit_call(self, path, old, new):
        """Return the name and arguments of this host's tool for a replacement."""
        path = str(self.project.root / path)
        if self.host == "codex":
            lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
            patch = "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"])
            return "apply_patch", {"command": patch}
        if self.host == "copilot":
            return "edit", {"path": path, "old_str": old, "new_str": new}
        if self.host == "opencode":
            return "edit", {"filePath": path, "oldString": old, "newString": new}
        tool = {"gemini": "replace", "cursor": "StrReplace"}.get(self.host, "Edit")
        return tool, {"file_path": path, "old_string": old, "new_string": new}

    def before_edit(self, path, old, new):
        return self.before(*self.edit_call(path, old, new))

    def edit(self, path, old, new):
        self.project.write({path: self.project.read(path).replace(old, new, 1)})
        return self.after(*self.edit_call(path, old, new))

    def stop(self, **fields):
        return self.send(_EVENTS[self.host][3], **fields)
