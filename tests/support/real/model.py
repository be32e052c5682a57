"""A scripted model on loopback. Each request that offers tools takes the next step; after the last it says "done".

A step is {"text": ...}, {"shell": command}, {"tool": name, "input": ...} or {"status": 400, "error": message}. It may
add "input_tokens" (the usage to report), "namespace" (Responses), "forever" (never move on to the next step) and
"signal" (sent to the program under test before the answer). In a command, {turn} becomes the request's number.
Status 429 is a usage limit, which ends the turn in Claude Code and Codex without a retry. Claude Code also
takes "text" beside a call. With "find", a pattern, {found} in the step becomes its first match in the request.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.real.dialects import DIALECTS, SHELL_TOOLS, history, offered_tools, strings

PORT = 8700  # always free: each run has a network of its own
URL = f"http://127.0.0.1:{PORT}"
_LIMITS = {"_anthropic": "rate_limit_error", "_responses": "usage_limit_reached"}


class ScriptedModel(ThreadingHTTPServer):
    """Also stands in for Ollama, whose chat requests take the answers in `outer`; the last one repeats."""

    def __init__(self, script, outer, send_signal):
        super().__init__(("127.0.0.1", PORT), _Handler)
        self.script, self.outer, self.send_signal = list(script), list(outer), send_signal
        self.requests, self.side_requests, self.outer_requests = [], [], []
        self.said = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that is stopped hangs up in the middle of a request."""

    def next_step(self, body):
        wants_title = "title" in body.get("text", {}).get("format", {}).get("schema", {}).get("required", ())
        if wants_title or not (offered := offered_tools(body)):  # Codex's screen asks for its title with tools.
            self.side_requests.append(body)
            # Gemini CLI retries its JSON side calls until one parses.
            wants_json = body.get("generationConfig", {}).get("responseMimeType") == "application/json"
            return {"text": "{}" if wants_json else "SIDE-REPLY"}
        self.requests.append(body)
        step = self.script[0] if self.script else {"text": "done"}
        if not step.get("forever"):
            del self.script[:1]
        if "find" in step:
            step = _with_match(step, body)
        self.said.append(step.get("text"))
        if "signal" in step:
            self.send_signal(step["signal"])
        if "shell" in step:
            tool = next(name for name in SHELL_TOOLS if name in offered)
            command = step["shell"].replace("{turn}", str(len(self.requests)))
            return step | {"tool": tool, "input": SHELL_TOOLS[tool](command)}
        return step

    def next_outer_answer(self, body):
        self.outer_requests.append(body)
        answer = self.outer.pop(0) if len(self.outer) > 1 else self.outer[0]
        return {
            "message": {"role": "assistant", "content": answer if isinstance(answer, str) else json.dumps(answer)},
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": len(json.dumps(body["messages"])) // 4,
            "eval_count": 40,
        }


def _with_match(step, body):
    found = re.search(step["find"], "\n".join(strings(history(body))))
    if not found:
        return {"text": f"Nothing that I was sent matches {step['find']}"}
    return json.loads(json.dumps(step).replace("{found}", json.dumps(found[0])[1:-1]))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path == "/said":
            return self._send(200, {"texts": self.server.said})
        return self._send(404, {"error": {"message": "only model calls are served"}})

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, path = json.loads(data or "{}"), self.path.split("?")[0]
        if path.endswith(("count_tokens", ":countTokens")):
            return self._send(200, {"input_tokens": 100, "totalTokens": 100})
        if path == "/api/show":
            return self._send(200, {"capabilities": ["completion"]})
        if path == "/api/chat" and self.server.outer:
            return self._send(200, self.server.next_outer_answer(body))
        dialect = next((dialect for end, dialect in DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            return self.do_GET()
        step = self.server.next_step(body)
        if "status" in step:
            kind = (
                _LIMITS.get(dialect.__name__, "insufficient_quota")
                if step["status"] == 429
                else "invalid_request_error"
            )
            error = {"type": kind, "code": step["status"], "message": step["error"]}
            return self._send(step["status"], {"type": "error", "error": error})
        return self._send(200, dialect(step, body, step.get("input_tokens", len(data) // 4)))

    def _send(self, status, payload):
        streamed = isinstance(payload, list)
        data = ("".join(map(_event, payload)) if streamed else json.dumps(payload)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(data)


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
