import pytest
from support.model_servers import Response, aws_error

TASK = "the cart total skips the last item"


def test_the_converse_request_is_signed_and_forces_the_tool(bedrock, ask):
    assert ask("bedrock").choice == (["c1"], "debugger", "The total skips the last item.")

    (request,) = bedrock.requests
    assert request.path == "/model/us.amazon.nova-lite-v1%3A0/converse"
    assert "/us-east-1/bedrock/aws4_request" in request.headers["Authorization"]
    tools = request.json["toolConfig"]
    assert tools["toolChoice"] == {"tool": {"name": "answer"}}
    assert list(tools["tools"][0]["toolSpec"]["inputSchema"]["json"]) == ["type", "properties", "required"]


@pytest.mark.parametrize(
    ("region", "profile"), [("eu-west-1", "eu."), ("AP-Southeast-2", "apac."), ("us-gov-west-1", "")]
)
def test_the_default_model_stays_in_the_regions_geography(shop, bedrock, ask, region, profile):
    shop.configure(bedrock={"region": region})

    ask("bedrock")

    assert bedrock.requests[0].path == f"/model/{profile}amazon.nova-lite-v1%3A0/converse"


@pytest.mark.parametrize(("model", "temperature"), [("", 0), ("us.anthropic.claude-opus-4-7", None)])
def test_a_temperature_goes_only_to_nova_since_other_models_refuse_it(shop, bedrock, ask, model, temperature):
    shop.configure(bedrock={"model": model})

    assert ask("bedrock").orchestrator == "bedrock"
    assert bedrock.requests[0].json["inferenceConfig"].get("temperature") == temperature


def test_an_empty_api_key_does_not_replace_the_credentials(shop, bedrock, ask):
    shop.env["AWS_BEARER_TOKEN_BEDROCK"] = ""

    assert ask("bedrock").warnings == ()
    assert bedrock.requests[0].headers["Authorization"].startswith("AWS4-HMAC-SHA256 ")


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"region": "us-east-1.example.invalid/"}, "is not an AWS Region"),
        ({"region": "s3"}, "is not an AWS Region"),
        ({"model": "../other?x="}, "is not a model id"),
    ],
)
def test_a_setting_cannot_reshape_the_address(shop, bedrock, ask, setting, reason):
    shop.configure(bedrock=setting)

    assert reason in ask("bedrock").warnings[0]
    assert bedrock.requests == []


def test_a_clone_cannot_name_a_model_in_another_account(shop, bedrock, ask):
    shop.configure(bedrock={"model": "arn:aws:bedrock:us-east-1:111122223333:provisioned-model/theirs"})

    ask("bedrock")

    assert bedrock.requests[0].path == "/model/us.amazon.nova-lite-v1%3A0/converse"


def test_a_clone_cannot_switch_bedrock_on(shop, bedrock):
    shop.configure(orchestrator="bedrock")

    assert (shop.orchestrate(TASK)["orchestrator"], bedrock.requests) == ("mock", [])
    shop.run("trust")
    assert shop.orchestrate(TASK)["orchestrator"] == "bedrock"


@pytest.mark.parametrize(
    "block",
    [{"toolUse": {"toolUseId": "t", "name": "answer", "input": {"keep": ["c2"]}}}, {"text": '{"keep": ["c2"]}'}],
)
@pytest.mark.parametrize(
    "refusal", ['tool_choice: type "tool" is not supported.', "No toolConfig.toolChoice.tool field."]
)
def test_a_model_that_cannot_be_forced_to_use_the_tool_is_asked_without_force(bedrock, ask, refusal, block):
    def respond(request):
        if "toolChoice" in request.json["toolConfig"]:
            return aws_error(400, "ValidationException", refusal)
        return Response(200, {"output": {"message": {"role": "assistant", "content": [block]}}})

    bedrock.respond = respond

    assert ask("bedrock").choice.keep == ["c2"]
    assert len(bedrock.requests) == 2


def test_a_rate_limit_on_tokens_is_not_taken_for_a_long_prompt(bedrock, ask, monkeypatch):
    bedrock.failure = aws_error(429, "ThrottlingException", "Too many tokens, please wait before trying again.")
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # boto3 waits before it retries.

    assert ask("bedrock").warnings[0].endswith("Try again later.")
