"""The CDK stack, synthesised offline."""

import json
import os
import subprocess
import sys

import pytest
from support.project import CHECKOUT, SCRIPTS

from context_harness.orchestrators.base import Candidate, Task
from context_harness.orchestrators.team_api import write_request

pytestmark = pytest.mark.real
TEMPLATE = "ContextHarnessTeamApi.template.json"
BEDROCK = "arn:AWS::Partition:bedrock"
# Lambda has the standard library, and boto3 with what that needs.
AS_IN_LAMBDA = """
import json, sys

class OnlyBoto3:
    def find_spec(self, name, *_):
        provided = set("handler context_harness boto3 botocore dateutil jmespath s3transfer six urllib3".split())
        if name.partition(".")[0] not in provided | sys.stdlib_module_names and not name.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyBoto3())
import handler
print(sys.modules["context_harness"].__file__, handler.handle({"body": sys.stdin.read()})["body"], sep="\\n")
"""


def synthesise(folder, region, **context):
    env = {"CDK_OUTDIR": str(folder), "CDK_DEFAULT_REGION": region, "CDK_CONTEXT_JSON": json.dumps(context)}
    env = os.environ | env | {"AWS_EC2_METADATA_DISABLED": "true"}
    subprocess.run(
        [sys.executable, "-B", "app.py"], cwd=CHECKOUT / "integrations/aws", env=env, check=True, timeout=300
    )
    return folder


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    return synthesise(tmp_path_factory.mktemp("cdk"), "eu-west-1")


def properties(stack, kind):
    """Return the properties of each resource of a kind, with references and joins as plain text."""

    def plain(node):
        if "Fn::Join" in node:
            return "".join(node["Fn::Join"][1])
        return node.get("Ref") or node.get("Fn::GetAtt", [node])[0]

    resources = json.loads((stack / TEMPLATE).read_text(), object_hook=plain)["Resources"].values()
    return [resource["Properties"] for resource in resources if resource["Type"] == f"AWS::{kind}"]


def statements(stack, kind):
    (policy,) = properties(stack, kind)
    return policy["PolicyDocument"]["Statement"]


def test_cfn_lint_passes(stack):
    # W3005 is about a redundant DependsOn that CDK writes itself.
    command = [os.path.join(SCRIPTS, "cfn-lint"), "-r", "eu-west-1", "-i", "W3005", "-t", stack / TEMPLATE]

    done = subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert (done.returncode, done.stdout.strip()) == (0, "")


def test_the_only_way_in_needs_iam_and_is_throttled(stack):
    (route,) = properties(stack, "ApiGatewayV2::Route")
    (stage,) = properties(stack, "ApiGatewayV2::Stage")
    (permission,) = properties(stack, "Lambda::Permission")

    assert (route["RouteKey"], route["AuthorizationType"]) == ("POST /choose", "AWS_IAM")
    assert stage["DefaultRouteSettings"] == {"ThrottlingBurstLimit": 10, "ThrottlingRateLimit": 2}
    assert list(json.loads(stage["AccessLogSettings"]["Format"])) == ["request", "time", "caller", "status"]
    assert permission["Principal"] == "apigateway.amazonaws.com"
    assert permission["SourceArn"].endswith(f":{route['ApiId']}/*/*/choose")


def test_the_function_may_only_call_its_model_and_write_its_log(stack):
    (role,) = properties(stack, "IAM::Role")
    (function,) = properties(stack, "Lambda::Function")
    log, *model = statements(stack, "IAM::Policy")
    profile = f"{BEDROCK}:eu-west-1:AWS::AccountId:inference-profile/eu.amazon.nova-lite-v1:0"

    assert list(role) == ["AssumeRolePolicyDocument"]
    assert log["Action"] == ["logs:CreateLogStream", "logs:PutLogEvents"]
    assert log["Resource"] == function["LoggingConfig"]["LogGroup"]
    assert {statement["Action"] for statement in model} == {"bedrock:InvokeModel"}
    assert {statement["Resource"]: statement.get("Condition") for statement in model} == {
        f"{BEDROCK}:eu-west-1:AWS::AccountId:project/default": None,
        profile: None,
        f"{BEDROCK}:*::foundation-model/amazon.nova-lite-v1:0": {
            "StringEquals": {"bedrock:InferenceProfileArn": profile}
        },
    }


def test_a_teammate_may_only_call_the_route(stack):
    (route,) = properties(stack, "ApiGatewayV2::Route")
    (statement,) = statements(stack, "IAM::ManagedPolicy")

    assert statement["Action"] == "execute-api:Invoke"
    assert statement["Resource"].endswith(f":{route['ApiId']}/*/POST/choose")


def test_the_model_and_the_rate_are_settings(tmp_path):
    stack = synthesise(tmp_path, "us-east-1", model="amazon.nova-pro-v1:0", rate="0.5", burst="3")

    assert properties(stack, "Lambda::Function")[0]["Environment"]["Variables"] == {"MODEL_ID": "amazon.nova-pro-v1:0"}
    assert (
        statements(stack, "IAM::Policy")[-1]["Resource"]
        == f"{BEDROCK}:us-east-1::foundation-model/amazon.nova-pro-v1:0"
    )
    (stage,) = properties(stack, "ApiGatewayV2::Stage")
    assert stage["DefaultRouteSettings"] == {"ThrottlingBurstLimit": 3, "ThrottlingRateLimit": 0.5}


def test_the_uploaded_code_runs_with_what_lambda_provides(stack, shop, bedrock):
    (asset,) = stack.glob("asset.*")
    env = shop.env | properties(stack, "Lambda::Function")[0]["Environment"]["Variables"] | {"AWS_REGION": "eu-west-1"}
    request = write_request(Task("Fix it", "debugger"), [Candidate("c1", "a.py", 1, 1, "a", "a = 1", 1.0, False)])

    output = subprocess.check_output(
        [sys.executable, "-c", AS_IN_LAMBDA], cwd=asset, env=env, input=request, timeout=120
    )

    *_, package, answer = output.decode().splitlines()
    assert package.startswith(str(asset))
    assert json.loads(answer) == {"keep": ["c1"], "role": "debugger", "diagnosis": "The total skips the last item."}
