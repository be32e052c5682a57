"""The four model protocols: Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini."""

import json
import uuid

OUTPUT_TOKENS = 10
SHELL_TOOLS = {
    # Codex in code mode: the model sends JavaScript that calls the real tools.
    "exec": lambda command: f"text(await tools.exec_command({json.dumps({'cmd': command})}));",
    "Bash": lambda command: {"command": command},
    "exec_command": lambda command: {"cmd": command},
    "shell_command": lambda command: {"command": command},
    "run_shell_command": lambda command: {"command": command},
    "bash": lambda command: {"command": command, "description": "run a command"},
    "shell": lambda command: {"command": command},
    "run_in_terminal": lambda command: {"command": command, "explanation": "Run it", "goal": "Run it", "mode": "sync"},
}


def offered_tools(body):
    items = body.get("input") if isinstance(body.get("input"), list) else []
    tools = [tool for holder in (body, *items) for tool in holder.get("tools") or []]
    names = []
    while tools:
        tool = tools.pop(0)
        if inner := tool.get("functionDeclarations") or tool.get("tools"):
            tools += inner
        else:
            names.append(tool.get("name") or tool.get("function", {}).get("name") or tool.get("type"))
    return names


def history(body):
    """Return the messages of a request, as they were sent."""
    return body.get("messages") or body.get("input") or body.get("contents") or []


def strings(value):
    """Yield every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def _new_id(prefix):
    return prefix + uuid.uuid4().hex[:12]


def _anthropic(step, body, tokens):
    blocks = [{"type": "text", "text": step["text"]}] if "text" in step else []
    if "tool" in step:
        blocks.append({"type": "tool_use", "id": _new_id("toolu_"), "name": step["tool"], "input": step["input"]})
    stop = "tool_use" if "tool" in step else "end_turn"
    message = {
        "id": _new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": tokens, "output_tokens": OUTPUT_TOKENS},
    }
    if not body.get("stream"):
        return {**message, "content": blocks, "stop_reason": stop}
    return [
        {"type": "message_start", "message": message},
        *(event for index, block in enumerate(blocks) for event in _streamed(index, block)),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _streamed(index, block):
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def _responses(step, body, tokens):
    if "tool" not in step:
        content = [{"type": "output_text", "text": step["text"]}]
        item = {"type": "message", "id": _new_id("msg_"), "role": "assistant", "content": content}
    elif isinstance(step["input"], str):
        item = {"type": "custom_tool_call", "call_id": _new_id("call_"), "name": step["tool"], "input": step["input"]}
    else:
        arguments = json.dumps(step["input"])
        item = {"type": "function_call", "call_id": _new_id("call_"), "name": step["tool"], "arguments": arguments}
    if "namespace" in step:
        item["namespace"] = step["namespace"]
    response = {"id": _new_id("resp_")}
    usage = {"input_tokens": tokens, "output_tokens": OUTPUT_TOKENS, "total_tokens": tokens + OUTPUT_TOKENS}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _chat(step, body, tokens):
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["input"])}
        call = {"index": 0, "id": _new_id("call_"), "type": "function", "function": function}
        message, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    else:
        message, stop = {"role": "assistant", "content": step["text"]}, "stop"
    base = {"id": _new_id("chatcmpl-"), "created": 0, "model": body.get("model")}
    usage = {"prompt_tokens": tokens, "completion_tokens": OUTPUT_TOKENS, "total_tokens": tokens + OUTPUT_TOKENS}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": stop}
        return {**base, "object": "chat.completion", "usage": usage, "choices": [choice]}
    base["object"] = "chat.completion.chunk"
    return [
        {**base, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**base, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
        "[DONE]",
    ]


def _gemini(step, body, tokens):
    part = {"functionCall": {"name": step["tool"], "args": step["input"]}} if "tool" in step else {"text": step["text"]}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": tokens + OUTPUT_TOKENS,
        },
    }


# By the end of the request's path. Each returns one JSON object, or a list of server-sent events.
DIALECTS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":generateContent": _gemini,
    ":streamGenerateContent": lambda *request: [_gemini(*request)],
}
