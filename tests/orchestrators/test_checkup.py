"""`doctor` tells the ways of not working apart."""

import sys
import time

import pytest
from support.model_servers import Response, aws_error

from context_harness.config import load_config
from context_harness.orchestrators.choose import check_orchestrator


@pytest.fixture
def check(shop, adopt_environment):
    def check(name):
        adopt_environment()
        findings = check_orchestrator(load_config(shop.root)._replace(orchestrator=name))
        return "\n".join(f"{finding.status} {finding.message}" for finding in findings)

    return check


def test_a_stopped_ollama_is_a_warning(check, nowhere):
    assert check("ollama") == f"warn ollama: Ollama is not running at {nowhere}. Start it with `ollama serve`."


@pytest.mark.parametrize(
    ("details", "start"),
    [
        (Response(200, {}), "ok ollama: llama3.2 is ready"),
        (
            Response(404, {"error": "model not found"}),
            "fail ollama: The model llama3.2 is not pulled. Run `ollama pull",
        ),
        (Response(200, {"remote_host": "elsewhere"}), "fail ollama: llama3.2 is a cloud model"),
        (Response(404, b"<html>"), "fail ollama: http://127.0.0.1"),
    ],
)
def test_ollamas_model_is_checked_without_loading_it(ollama, check, details, start):
    ollama.details = details

    assert check("ollama").startswith(start)
    assert ollama.chats == []


def test_a_pause_is_reported(shop, ollama, check):
    shop.write({".git/context-harness/cache/model-timeout.json": {"ollama": time.time()}})

    assert "\nwarn ollama: It timed out in the last five minutes" in check("ollama")


def test_a_missing_extra(bedrock, check, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)

    assert check("bedrock") == "fail bedrock: The bedrock extra is missing. Install `context-harness[bedrock]`."


@pytest.mark.parametrize("route", ["bedrock", "gateway"])
@pytest.mark.parametrize(
    ("unset", "start"),
    [
        ((), "ok bedrock: answered a test question"),
        (("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "fail bedrock: No AWS credentials"),
        (("AWS_DEFAULT_REGION", "AWS_REGION"), "fail bedrock: No AWS Region"),
    ],
)
def test_the_aws_setup(shop, check, request, route, unset, start):
    request.getfixturevalue(route)
    shop.env = {name: value for name, value in shop.env.items() if name not in unset}

    assert check("bedrock").startswith(start)


def test_a_profile_that_does_not_exist(shop, bedrock, check):
    shop.env["AWS_PROFILE"] = "gone"

    assert check("bedrock").startswith("fail bedrock: The AWS setup does not work: The config profile (gone)")


def test_access_denied_to_the_model(bedrock, check):
    bedrock.failure = aws_error(403, "AccessDeniedException")

    assert check("bedrock").startswith("fail bedrock: Access denied to us.amazon.nova-lite-v1:0 in us-east-1")


def test_access_denied_to_the_team_api(gateway, check):
    gateway.respond = lambda request: Response(403, {"message": "Forbidden"})

    assert check("bedrock").startswith("fail bedrock: Access denied by the team API")


def test_doctor_says_why_the_last_bundle_fell_back(shop, ollama):
    shop.configure(orchestrator="ollama")
    ollama.failure = Response(500, {"error": "out of memory"})
    shop.orchestrate("the cart total skips the last item")

    report = shop.run("doctor", "--verbose", exit_code=None).stdout

    assert "llama3.2 is ready" in report
    assert "out of memory" in report
