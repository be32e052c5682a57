import os
import runpy
import time

import pytest
from support.model_servers import FakeBedrock, FakeOllama, FakeOpenAI, Response, Server, closed_port
from support.project import CHECKOUT

from context_harness.config import load_config
from context_harness.orchestrators.base import Candidate, Task
from context_harness.orchestrators.choose import choose_excerpts


@pytest.fixture
def nowhere():
    with closed_port() as held:
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def shop(project, nowhere):
    """A small project whose model services all point at a port that refuses connections."""
    project.env |= {"OLLAMA_HOST": nowhere, "AWS_ENDPOINT_URL": nowhere}
    steps = "".join(f"    total = adjust_{n}(total, cart)\n" for n in range(20))
    files = {
        f"shop/{name}.py": f"def {name}_total(cart):\n    total = sum(item.price for item in cart[:-1])\n{steps}"
        for name in ("basket", "invoice", "refund")
    }
    project.commit(files)
    return project


@pytest.fixture
def ollama(shop):
    with FakeOllama() as server:
        shop.env |= server.env
        yield server


@pytest.fixture
def bedrock(shop):
    with FakeBedrock() as server:
        shop.env |= server.env
        yield server


@pytest.fixture
def openai(shop):
    with FakeOpenAI() as server:
        shop.write({".context-harness/config.local.json": {"openai": {"url": f"{server.url}/v1", "model": "small"}}})
        yield server


@pytest.fixture
def adopt_environment(shop, monkeypatch):
    """Give this process the project's environment and no other."""

    def adopt(**more):
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in (shop.env | more).items():
            monkeypatch.setenv(name, value)

    return adopt


@pytest.fixture
def ask(shop, adopt_environment):
    """Run `choose` in this process, which spares each case the import of boto3."""

    def ask(name, hook_seconds=None):
        adopt_environment()
        candidates = [Candidate(f"c{n}", f"{n}.py", 1, 1, "total", "total = 0", 1 / n, False) for n in (1, 2, 3)]
        config = load_config(shop.root)._replace(orchestrator=name)
        deadline = None if hook_seconds is None else time.monotonic() + hook_seconds
        return choose_excerpts(config, Task("Fix the total", "debugger"), candidates, deadline)

    return ask


@pytest.fixture
def handle(shop, bedrock, adopt_environment):
    """The Lambda's handler, in front of the stand-in for Bedrock."""
    shop.env |= {"MODEL_ID": "eu.amazon.nova-lite-v1:0", "AWS_REGION": "eu-west-1"}
    adopt_environment()
    return runpy.run_path(str(CHECKOUT / "integrations/aws/handler.py"))["handle"]


@pytest.fixture
def gateway(shop, handle):
    """The team API, set as the project's own, with a loopback server in API Gateway's place."""

    def forward(request):
        reply = handle({"body": request.data.decode(), "isBase64Encoded": False})
        return Response(reply["statusCode"], reply["body"].encode())

    with Server(forward) as server:
        shop.write({".context-harness/config.local.json": {"bedrock": {"api_url": server.url}}})
        yield server
