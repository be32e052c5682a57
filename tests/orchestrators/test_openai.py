"""What is particular to `openai`. test_choosing.py has what it shares with the other services."""

import json
import random

import pytest
from support.model_servers import FakeOpenAI, Response, completion

from context_harness.config.trust import is_loopback
from context_harness.models import ModelError, estimate_tokens
from context_harness.models.openai import base_url

TASK = "the cart total skips the last item"
KEY = "plainwordsasakey"
ANSWER = json.dumps({"keep": ["c2"]})


def set_locally(shop, server, **settings):
    shop.write({".context-harness/config.local.json": {"openai": {"url": server.url, "model": "small"} | settings}})


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_address_may_be_written_in_any_usual_way(shop, openai, ask, path):
    set_locally(shop, openai, url=openai.url.removeprefix("http://") + path)

    assert ask("openai").orchestrator == "openai"
    assert [request.path for request in openai.requests] == ["/v1/chat/completions"]


def test_a_shared_config_names_the_keys_variable_only_once_it_is_trusted(shop):
    shop.env |= {"TEAM_KEY": KEY, "OPENAI_API_KEY": KEY}
    with FakeOpenAI() as server:
        shop.configure(orchestrator="openai", openai={"url": server.url, "key_variable": "TEAM_KEY"})
        untrusted = shop.orchestrate(TASK)
        shop.run("trust")
        trusted = shop.orchestrate(TASK)

    assert [request.headers["Authorization"] for request in server.requests] == [None, f"Bearer {KEY}"]
    assert "openai.key_variable" in untrusted["warnings"][0]
    assert (trusted["orchestrator"], trusted["warnings"]) == ("openai", [])


def test_a_refused_key_is_not_repeated(shop, openai, ask):
    set_locally(shop, openai, key_variable="TEAM_KEY")
    shop.env["TEAM_KEY"] = f" {KEY}\n"
    openai.failure = Response(401, {"error": {"message": f"Unknown: {KEY}"}})

    (warning,) = ask("openai").warnings

    assert "HTTP 401 (Unknown: [REDACTED])" in warning
    assert openai.requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"key_variable": "UNSET_KEY"}, "UNSET_KEY holds none"),
        ({"key_variable": KEY}, "That variable holds none"),
        ({"model": "big:120b-cloud"}, "is a cloud model"),
    ],
)
def test_a_wrong_setting_sends_nothing(shop, openai, ask, settings, reason):
    set_locally(shop, openai, **settings)

    assert reason in ask("openai").warnings[0]
    assert openai.requests == []


def test_an_address_that_needs_no_trust_is_never_read_as_another_host():
    chance = random.Random(3)
    pieces = ["http://", "ftp://", "127.0.0.1", "localhost", "[::1]", "elsewhere", ":", "80", "/", "//", "@", " ", "."]
    addresses = {"".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(5000)}
    accepted = []
    for address in filter(is_loopback, addresses):
        try:
            accepted.append(base_url(address))
        except ModelError:
            continue

    assert len(accepted) > 50
    assert [url for url in accepted if not is_loopback(url)] == []


def test_a_stopped_server_is_named(shop, openai, ask, nowhere):
    set_locally(shop, openai, url=nowhere)

    assert f"Nothing answers at {nowhere}/v1. Start the server" in ask("openai").warnings[0]


def test_fields_that_the_server_refuses_are_left_out_or_renamed(openai, ask):
    def respond(request):
        for field in ("max_tokens", "temperature", "response_format"):
            if field in request.json:
                return Response(400, {"error": {"message": f"Unsupported parameter: '{field}'"}})
        return completion(ANSWER)

    openai.respond = respond

    assert ask("openai").choice.keep == ["c2"]
    assert sorted(openai.requests[-1].json) == ["max_completion_tokens", "messages", "model"]


@pytest.mark.parametrize("content", [f"```json\n{ANSWER}\n```", f"<think>Perhaps {{c1}}.</think>\n{ANSWER}"])
def test_a_fence_or_thoughts_around_the_answer_are_dropped(openai, ask, content):
    openai.failure = completion(content)

    assert ask("openai").choice.keep == ["c2"]


@pytest.mark.parametrize("status", [200, 400])
def test_a_prompt_that_is_too_long_is_shortened_once(shop, openai, status):
    openai.failure = Response(status, {"error": "The model is loaded with a context length of only 2048 tokens."})

    result = shop.orchestrate(f"{TASK} " * 500, "--orchestrator", "openai")

    first, second = (len(request.data) for request in openai.requests)
    assert (second < first, result["orchestrator"]) == (True, "mock")


def reply(finish_reason, **message):
    return Response(200, {"choices": [{"finish_reason": finish_reason, "message": message}]})


@pytest.mark.parametrize(
    "cut", [{"content": '{"diagnosis": "Guests have no'}, {"content": None, "reasoning_content": '{"keep": ["c1"]} or'}]
)
def test_an_answer_that_ran_out_of_room_is_asked_for_again(openai, ask, cut):
    replies = [reply("length", **cut), completion(ANSWER)]
    openai.respond = lambda request: replies.pop(0)

    assert ask("openai").choice.keep == ["c2"]


def test_the_prompt_leaves_room_for_all_the_tokens_that_are_asked_for(shop, openai):
    steps = "".join(f"    total = skip_last_item_{number}(cart, total)\n" for number in range(30))
    shop.commit({f"shop/cart_{number}.py": f"def cart_total_{number}(cart):\n{steps}" for number in range(40)})

    shop.orchestrate(TASK, "--orchestrator", "openai")

    request = openai.requests[0].json
    prompt_tokens = sum(estimate_tokens(message["content"]) for message in request["messages"])
    assert 3_500 < prompt_tokens + request["max_tokens"] <= 4_096


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_an_answer_that_is_filed_under_reasoning_is_used(openai, ask, field):
    openai.failure = reply("stop", content="", **{field: ANSWER})

    assert ask("openai").choice.keep == ["c2"]


def test_doctor_asks_a_question_without_the_projects_code(shop, openai):
    shop.configure(orchestrator="openai")

    assert "openai: answered a test question" in shop.run("doctor", "--verbose", exit_code=None).stdout
    assert b"basket" not in openai.requests[0].data
