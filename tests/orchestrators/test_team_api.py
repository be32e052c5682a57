import base64
import json
import random

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support.model_servers import Server, aws_error

from context_harness.orchestrators.base import Candidate, Task
from context_harness.orchestrators.team_api import write_request

EXCERPT = Candidate("c1", "pay.py", 1, 1, "pay", "private_code = 1", 1.0, False)
GOOD = json.loads(write_request(Task("private task", "debugger", ("private error",)), [EXCERPT]))


def test_the_call_is_signed_as_it_arrives(shop, gateway, ask):
    (shop.home / ".netrc").write_text("default login someone password other\n")

    assert ask("bedrock").orchestrator == "bedrock"

    (request,) = gateway.requests
    signed = {name: request.headers[name] for name in ("Content-Type", "Host", "X-Amz-Date")}
    arrived = AWSRequest("POST", gateway.url + request.path, signed, request.data)
    arrived.context["timestamp"] = signed["X-Amz-Date"]
    signer = SigV4Auth(Credentials("testing", "testing"), "execute-api", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(arrived, signer.canonical_request(arrived)), arrived)
    assert request.path == "/choose"
    assert request.headers["Authorization"].endswith(f"Signature={signature}")


def test_the_model_is_asked_the_same_with_or_without_the_api(shop, bedrock, gateway, ask):
    ask("bedrock")
    shop.write({".context-harness/config.local.json": {}})
    ask("bedrock")

    through_the_api, direct = bedrock.requests
    assert len(gateway.requests) == 1
    assert through_the_api.data == direct.data


def test_an_untrusted_api_gets_no_connection(shop, bedrock, ask):
    with Server(lambda request: aws_error(500, "Unexpected")) as api:
        shop.configure(bedrock={"api_url": api.url})

        ask("bedrock")

        assert api.requests == []


def test_code_is_not_sent_to_another_machine_in_the_clear(shop, gateway, ask):
    as_if_remote = gateway.url.replace("127.0.0.1", "127.1")
    shop.write({".context-harness/config.local.json": {"bedrock": {"api_url": as_if_remote}}})

    assert "not an https:// address" in ask("bedrock").warnings[0]
    assert gateway.requests == []


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (None, 400, "JSON object"),
        ("[" * 100_000, 400, "JSON object"),
        (GOOD | {"version": 2}, 400, "version 1"),
        (GOOD | {"task": 1}, 400, '"task"'),
        (GOOD | {"errors": [1]}, 400, '"errors"'),
        (GOOD | {"candidates": []}, 400, "from 1 to 400"),
        (GOOD | {"candidates": GOOD["candidates"] * 401}, 400, "from 1 to 400"),
        (GOOD | {"candidates": GOOD["candidates"] * 2}, 400, "unique"),
        (GOOD | {"candidates": ["c1"]}, 400, '"id"'),
        (GOOD | {"task": "x" * 1_000_000}, 413, "1,000,000 bytes"),
    ],
    ids=range(10),
)
def test_a_malformed_or_oversized_request_reaches_no_model(handle, bedrock, body, status, reason):
    reply = handle({"body": json.dumps(body) if isinstance(body, dict) else body})

    assert (reply["statusCode"], bedrock.requests) == (status, [])
    assert reason in json.loads(reply["body"])["error"]


def test_a_field_of_any_other_value_is_answered_or_refused(handle):
    chance = random.Random(5)
    values = [None, True, -1, 1.5, "", "\ud800", "\0\n", [], [[]], {}, {"id": "c1"}]
    for _ in range(40):
        excerpt = GOOD["candidates"][0].copy()
        request = GOOD | {"candidates": [excerpt]}
        target = chance.choice([request, excerpt])
        target[chance.choice(list(target))] = chance.choice(values)

        assert handle({"body": json.dumps(request)})["statusCode"] in (200, 400), request


def test_the_client_stays_within_the_apis_limits(handle):
    large = [EXCERPT._replace(id=f"c{n}", text="ü = 1\n" * 20_000) for n in range(30)]
    data = write_request(Task("ü" * 500_000, "debugger", ("e" * 500_000,)), large)

    reply = handle({"body": base64.b64encode(data).decode(), "isBase64Encoded": True})

    assert (reply["statusCode"], json.loads(reply["body"])["keep"]) == (200, ["c0"])


def test_the_log_holds_no_code_even_when_bedrock_quotes_it(handle, bedrock, capsys):
    handle({"body": json.dumps(GOOD)})
    bedrock.failure = aws_error(400, "ValidationException", "Cannot read private_code = 1")
    handle({"body": json.dumps(GOOD)})

    assert capsys.readouterr() == ('{"status": 200, "fault": null}\n{"status": 502, "fault": "ModelError"}\n', "")
