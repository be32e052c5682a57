"""The protocol, against a real Ollama from .ci/ollama.sh. Its model is too small to pick well: only shape counts."""

import os
import subprocess
import time
from pathlib import Path

import pytest
import requests
from support.model_servers import closed_port

from context_harness.config import load_config
from context_harness.models import Deadline, TooLong
from context_harness.models.ollama import OllamaClient
from context_harness.orchestrators.base import ROLES

pytestmark = pytest.mark.real


def get(url):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, timeout=10).json()


def eventually(condition):
    for _ in range(600):
        try:
            if value := condition():
                return value
        except requests.ConnectionError:
            pass
        time.sleep(0.1)
    pytest.fail("Ollama did not get there within a minute.")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    assert "OLLAMA_TEST_CACHE" in os.environ, "Set OLLAMA_TEST_CACHE and run .ci/ollama.sh."
    cache, home = Path(os.environ["OLLAMA_TEST_CACHE"]), tmp_path_factory.mktemp("ollama")
    with closed_port() as held:
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
    env = {"HOME": str(home), "OLLAMA_HOST": url, "OLLAMA_MODELS": str(home / "models"), "OLLAMA_NO_CLOUD": "1"}
    program = cache / "ollama/bin/ollama"
    # One thread is steadier on shared cores.
    (home / "Modelfile").write_text(f"FROM {cache.resolve() / 'weights'}\nPARAMETER num_thread 1\n")
    with (
        (home / "log").open("w") as log,
        subprocess.Popen([program, "serve"], env=env, stderr=log, stdout=log) as serving,
    ):
        try:
            eventually(lambda: get(f"{url}/api/version"))
            subprocess.run([program, "create", "smol"], cwd=home, env=env, check=True, capture_output=True, timeout=300)
            yield url
        finally:
            serving.terminate()


@pytest.fixture
def real(project, server):
    project.env["OLLAMA_HOST"] = server
    project.configure(orchestrator="ollama", ollama={"model": "smol", "timeout": 150, "window": 1024})
    project.commit({"cart.py": "def cart_total(cart):\n    return sum(cart[:-1])\n", "tax.py": "TOTAL_TAX = 0.2\n"})
    return project


def test_a_session_start_loads_the_model(real, server):
    real.hook("claude-code", {"hook_event_name": "SessionStart", "session_id": "s1", "source": "startup"})

    (loaded,) = eventually(lambda: get(f"{server}/api/ps")["models"])
    assert (loaded["name"], loaded["context_length"]) == ("smol:latest", 1024)


def test_a_real_model_answers_orchestrate(real):
    result = real.orchestrate("the cart total skips the last item")

    assert (result["orchestrator"], result["warnings"]) == ("ollama", [])
    assert result["agent"] in ROLES
    assert result["snippets"]
    assert {snippet["path"] for snippet in result["snippets"]} <= {"cart.py", "tax.py"}


def test_an_overlong_prompt_is_refused_and_not_cut(real, server):
    config = load_config(real.root)
    config = config._replace(ollama=config.ollama._replace(url=server))

    with pytest.raises(TooLong, match="context length"):
        OllamaClient(config, Deadline(150)).ask("Count.", "apple pear " * 2000, {"type": "object"}, 600)


def test_doctor_tells_a_pulled_model_from_a_missing_one(real):
    assert "smol is ready" in real.run("doctor", "--verbose", exit_code=None).stdout
    real.configure(orchestrator="ollama")
    assert "ollama pull llama3.2" in real.run("doctor", "--verbose", exit_code=1).stdout


def test_the_same_server_answers_as_openai(real, server):
    real.configure(orchestrator="openai", openai={"url": f"{server}/v1", "model": "smol", "timeout": 150})
    answered = real.orchestrate("the cart total skips the last item")
    real.configure(orchestrator="openai", openai={"url": f"{server}/v1", "model": "absent"})
    refused = real.orchestrate("the cart total skips the last item")

    assert (answered["orchestrator"], answered["warnings"]) == ("openai", [])
    assert {snippet["path"] for snippet in answered["snippets"]} & {"cart.py", "tax.py"}
    assert "HTTP 404 (model 'absent' not found). Check openai.model" in refused["warnings"][0]
