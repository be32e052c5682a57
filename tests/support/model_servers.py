"""Loopback stand-ins for Ollama, Bedrock and an OpenAI-compatible server, which record what they are sent."""

import json
import os
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

SILENT = "never answers"
DRIPPING = "drips bytes"
HANGS_UP = "hangs up"


class Request(NamedTuple):
    path: str
    headers: Any
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)


class Response(NamedTuple):
    status: int
    body: Any  # bytes, or anything else as JSON
    headers: tuple = ()


class Server:
    """Answers each POST with `respond(request)`: a Response, SILENT, DRIPPING or HANGS_UP."""

    def __init__(self, respond=None):
        self.respond = respond or self.respond
        self.requests = []
        self.received = threading.Condition()
        self.closed = threading.Event()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.http.owner = self
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.http.shutdown()
        self.http.server_close()

    def wait_for(self, number):
        with self.received:
            assert self.received.wait_for(lambda: len(self.requests) >= number, 60)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server.owner
        request = Request(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        with server.received:
            server.requests.append(request)
            server.received.notify_all()
        response = server.respond(request)
        with suppress(OSError):  # The client may have given up.
            if response == SILENT:
                server.closed.wait()
            elif response == DRIPPING:
                self._start(200, 1_000_000)
                while not server.closed.wait(0.02):
                    self.wfile.write(b" ")
            elif response != HANGS_UP:
                data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
                self._start(response.status, len(data), response.headers)
                self.wfile.write(data)

    def _start(self, status, length, headers=()):
        self.send_response(status)
        for name, value in (("Content-Length", length), *headers):
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Model(Server):
    """`answer(prompt, schema)` gives the model's JSON; `failure`, if set, is sent in place of any answer."""

    failure = None

    @staticmethod
    def answer(prompt, schema):
        first = schema["properties"]["keep"]["items"]["enum"][0]
        return {"diagnosis": "The total skips the last item.", "keep": [first], "role": "debugger"}


class FakeOllama(_Model):
    details = Response(200, {"model_info": {"llama.context_length": 131072}})

    @property
    def env(self):
        return {"OLLAMA_HOST": self.url}

    @property
    def chats(self):
        return [request.json for request in self.requests if request.path.endswith("/api/chat")]

    def respond(self, request):
        if request.path.endswith("/api/show"):
            return self.details
        if self.failure:
            return self.failure
        chat = request.json
        content = json.dumps(self.answer(chat["messages"][-1]["content"], chat["format"])) if chat["messages"] else ""
        message = {"role": "assistant", "content": content}
        return Response(200, {"message": message, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": 9})


class FakeBedrock(_Model):
    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def respond(self, request):
        if self.failure:
            return self.failure
        tool = request.json["toolConfig"]["tools"][0]["toolSpec"]
        answer = self.answer(request.json["messages"][0]["content"][0]["text"], tool["inputSchema"]["json"])
        use = {"toolUseId": "t1", "name": tool["name"], "input": answer}
        message = {"role": "assistant", "content": [{"text": "<thinking>Hm.</thinking>"}, {"toolUse": use}]}
        usage = {"inputTokens": 90, "outputTokens": 9, "totalTokens": 99}
        return Response(200, {"output": {"message": message}, "stopReason": "tool_use", "usage": usage})


class FakeOpenAI(_Model):
    def respond(self, request):
        if self.failure:
            return self.failure
        chat = request.json
        answer = self.answer(chat["messages"][-1]["content"], chat["response_format"]["json_schema"]["schema"])
        return completion(json.dumps(answer))


def completion(content):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    return Response(200, {"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 9}})


def aws_error(status, name, message="No."):
    return Response(status, {"message": message}, (("x-amzn-ErrorType", name),))


def closed_port():
    """Return a socket that holds a loopback port and refuses every connection to it."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held
