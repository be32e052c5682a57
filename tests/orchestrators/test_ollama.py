import random
import sys
from contextlib import suppress

import pytest
from support.model_servers import FakeOllama, Response
from urllib3.util import parse_url

from context_harness.config import load_config
from context_harness.config.trust import is_loopback
from context_harness.models import ModelError
from context_harness.models.ollama import server_url

TASK = "the cart total skips the last item"
needs_short_addresses = pytest.mark.skipif(sys.platform == "win32", reason="Windows does not resolve 127.1")


def as_if_remote(server):
    """Return an address that reaches this loopback server, but that the product does not know as this machine."""
    return server.url.replace("127.0.0.1", "127.1")


def test_one_word_in_the_config_sends_the_request_that_ollama_needs(shop, ollama):
    shop.configure(orchestrator="ollama")

    assert shop.orchestrate(TASK)["orchestrator"] == "ollama"

    (chat,) = ollama.chats
    assert chat["model"] == "llama3.2"
    assert [chat[switch] for switch in ("stream", "think", "truncate", "shift")] == [False] * 4
    assert chat["options"] == {"temperature": 0, "num_predict": 300, "num_ctx": 4096}
    assert chat["format"]["required"] == ["diagnosis", "keep", "role"]
    assert TASK in chat["messages"][1]["content"]


def test_a_stopped_ollama_gives_a_bundle_and_says_so(shop, nowhere):
    done = shop.run("orchestrate", "--prompt", TASK, "--orchestrator", "ollama")

    assert "basket_total" in done.stdout
    assert f"Ollama is not running at {nowhere}" in done.stderr


def test_the_window_is_never_more_than_the_models_own(ollama, ask):
    ollama.details = Response(200, {"model_info": {"llama.context_length": 2048}})

    ask("ollama")

    assert ollama.chats[0]["options"]["num_ctx"] == 2048


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        ('"llama3.2" does not support chat', 1),
        ('time: missing unit in duration "300"', 1),
        ("request (5000 tokens) exceeds the available context size (4096 tokens)", 2),
    ],
)
def test_only_a_refusal_for_length_is_tried_again(ollama, ask, error, tries):
    ollama.failure = Response(400, {"error": error})

    assert error in ask("ollama").warnings[0]
    assert len(ollama.chats) == tries


def test_a_refused_prompt_is_shortened_and_sent_once_more(shop, ollama):
    ollama.failure = Response(400, {"error": "the input length exceeds the context length"})

    result = shop.orchestrate(f"{TASK} " * 500, "--orchestrator", "ollama")

    first, second = (chat["messages"][1]["content"] for chat in ollama.chats)
    assert len(second) < len(first)
    assert "exceeds the context length" in result["warnings"][0]


@pytest.mark.parametrize(("prompt_tokens", "tries", "reason"), [(4090, 2, "no room"), (90, 1, "cut short")])
def test_a_cut_answer_is_asked_for_again_only_if_the_window_was_full(ollama, ask, prompt_tokens, tries, reason):
    cut = {"message": {"content": '{"diag'}, "done_reason": "length", "prompt_eval_count": prompt_tokens}
    ollama.failure = Response(200, cut)

    assert reason in ask("ollama").warnings[0]
    assert len(ollama.chats) == tries


@pytest.mark.parametrize("model", ["glm-4.6:cloud", "gpt-oss:120b-cloud", "GLM:Cloud"])
def test_a_cloud_name_is_never_asked_for(shop, ollama, ask, model):
    shop.configure(ollama={"model": model})

    assert "is a cloud model" in ask("ollama").warnings[0]
    assert ollama.requests == []


@pytest.mark.parametrize(
    "details", [Response(200, {"remote_host": "elsewhere"}), Response(500, {}), Response(200, b"")]
)
def test_a_model_not_shown_to_be_local_gets_no_code(ollama, ask, details):
    ollama.details = details

    assert ask("ollama").orchestrator == "mock"
    assert ollama.chats == []


def test_a_model_name_never_becomes_a_command_to_paste(shop, ollama, ask):
    ollama.details = Response(404, {"error": "not found"})
    shop.configure(ollama={"model": "x; echo hello"})

    assert ask("ollama").warnings[0].endswith("Run `ollama pull MODEL`.")


def test_no_proxy_is_used(shop, ollama, ask):
    with FakeOllama() as proxy:
        shop.env |= dict.fromkeys(["HTTP_PROXY", "http_proxy", "ALL_PROXY"], proxy.url)

        assert ask("ollama").orchestrator == "ollama"
        assert proxy.requests == []


def test_no_redirect_is_followed(ollama, ask):
    with FakeOllama() as other:
        ollama.failure = Response(307, b"", (("Location", f"{other.url}/api/chat"),))

        assert "HTTP 307" in ask("ollama").warnings[0]
        assert other.requests == []


def test_an_endless_answer_is_refused(ollama, ask):
    ollama.failure = Response(200, b" " * 5_000_000)

    assert "larger than 4 MB" in ask("ollama").warnings[0]


@needs_short_addresses
@pytest.mark.parametrize("named_by", ["config", "environment"])
def test_another_host_gets_no_connection_until_it_is_trusted(shop, named_by):
    with FakeOllama() as remote:
        shop.configure(orchestrator="ollama", ollama={"url": as_if_remote(remote) if named_by == "config" else ""})
        if named_by == "environment":
            shop.env["OLLAMA_HOST"] = as_if_remote(remote)

        before = shop.orchestrate(TASK)
        shop.run("doctor", exit_code=None)

        assert (before["orchestrator"], remote.requests) == ("mock", [])
        assert "harness-cli trust" in " ".join(before["warnings"])
        assert as_if_remote(remote) in shop.run("trust").stdout
        assert shop.orchestrate(TASK)["orchestrator"] == "ollama"


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("localhost", "http://localhost:11434"),
        (' "127.0.0.1:1234" ', "http://127.0.0.1:1234"),
        (":1234", "http://127.0.0.1:1234"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::", "http://[::1]:11434"),
        ("[::1]:1234", "http://[::1]:1234"),
        ("HTTP://LocalHost", "http://localhost:80"),
        ("https://localhost/ollama/", "https://localhost:443/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(shop, adopt_environment, written, url):
    adopt_environment(OLLAMA_HOST=written)

    assert server_url(load_config(shop.root)) == url


@pytest.mark.parametrize("form", ["{}/admin?x=", "{}/#", "{}0000", "ftp{}", "'{}'"])
def test_an_address_that_is_more_than_a_server_is_refused(shop, ollama, ask, form):
    shop.write({".context-harness/config.local.json": {"ollama": {"url": form.format(ollama.url)}}})

    assert "ollama.url is not an address" in ask("ollama").warnings[0]
    assert ollama.requests == []


def test_no_address_that_passes_as_local_is_read_as_another_machine(shop):
    config = load_config(shop.root)
    chance = random.Random(5)
    pieces = ["http://", "localhost", "127.0.0.1", "far.invalid", "::", "ffff:", "192.0.2.1", ":8", *"[]:/@\\'\" \t#?."]
    addresses = {"".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(5000)}

    for address in filter(is_loopback, addresses):
        with suppress(ModelError):
            url = server_url(config._replace(ollama=config.ollama._replace(url=address)))
            assert parse_url(url).host in ("127.0.0.1", "localhost", "[::1]"), address


def test_a_session_start_loads_the_model_and_runs_none_of_the_projects_code(shop, ollama):
    shop.configure(orchestrator="ollama")
    shop.write({"requests.py": "raise SystemExit"})

    shop.hook("claude-code", {"hook_event_name": "SessionStart", "session_id": "s1", "source": "startup"})

    ollama.wait_for(2)
    assert [(chat["messages"], chat["options"]) for chat in ollama.chats] == [([], {"num_ctx": 4096})]


def test_a_fenced_answer_of_a_model_that_ignores_the_format_is_used(ollama, ask):
    ollama.failure = Response(200, {"message": {"content": 'Here it is:\n```json\n{"keep": ["c2"]}\n```'}})

    assert ask("ollama").choice.keep == ["c2"]
