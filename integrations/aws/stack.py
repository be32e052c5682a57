"""A throttled HTTP API with IAM auth, in front of one Lambda that may call one Bedrock model."""

import json
import re

import aws_cdk as cdk
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk.aws_apigatewayv2_authorizers import HttpIamAuthorizer
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration

from context_harness.orchestrators.team_api import ROUTE

# provider.model, with a geography in front if it is an inference profile
_MODEL_ID = re.compile(r"(?P<geography>(?:us|us-gov|eu|apac|ca|au|jp|global)\.)?(?P<bare>[a-z0-9-]+\.[a-z0-9.:-]+)")
_ACCESS_LOG = {
    "request": "$context.requestId",
    "time": "$context.requestTime",
    "caller": "$context.identity.userArn",
    "status": "$context.status",
}


class TeamApiStack(cdk.Stack):
    def __init__(self, app: cdk.App, *, code: str, region: str, model: str, rate: float, burst: int) -> None:
        super().__init__(app, "ContextHarnessTeamApi", env=cdk.Environment(region=region))
        function = self._function(code, model)

        api = gateway.HttpApi(
            self, "ContextHarness", default_authorizer=HttpIamAuthorizer(), create_default_stage=False
        )
        stage = gateway.HttpStage(
            self,
            "Stage",
            http_api=api,
            auto_deploy=True,
            throttle=gateway.ThrottleSettings(rate_limit=rate, burst_limit=burst),
        )
        stage.node.default_child.access_log_settings = gateway.CfnStage.AccessLogSettingsProperty(
            destination_arn=self._log_group("AccessLog").log_group_arn, format=json.dumps(_ACCESS_LOG)
        )
        integration = HttpLambdaIntegration("Choose", function)
        (route,) = api.add_routes(path=ROUTE, methods=[gateway.HttpMethod.POST], integration=integration)

        callers = iam.ManagedPolicy(self, "CallerPolicy", description="Call the Context Harness team API")
        route.grant_invoke(callers)
        cdk.CfnOutput(self, "ApiUrl", value=api.api_endpoint, description="The value for bedrock.api_url")
        cdk.CfnOutput(self, "CallerPolicyArn", value=callers.managed_policy_arn, description="Attach to each teammate")

    def _function(self, code: str, model: str) -> lambda_.Function:
        # Lambda's default role could write to every log group in the account.
        role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        log_group = self._log_group("FunctionLog")
        log_group.grant_write(role)
        self._grant_model(role, model)
        return lambda_.Function(
            self,
            "Function",
            runtime=lambda_.Runtime.PYTHON_3_13,
            architecture=lambda_.Architecture.ARM_64,
            code=lambda_.Code.from_asset(code),
            handler="handler.handle",
            environment={"MODEL_ID": model},
            memory_size=1024,  # Lambda shares out CPU by memory, and importing boto3 needs it.
            timeout=cdk.Duration.seconds(28),  # An HTTP API waits for 30.
            role=role,
            log_group=log_group,
        )

    def _grant_model(self, role: iam.Role, model: str) -> None:
        def allow(resource: str, **more: object) -> None:
            role.add_to_policy(iam.PolicyStatement(actions=["bedrock:InvokeModel"], resources=[resource], **more))

        parts = _MODEL_ID.fullmatch(model)
        if not parts:
            raise SystemExit(f'"{model}" is not a model id. Pass one such as -c model=us.amazon.nova-lite-v1:0.')
        bedrock = f"arn:{self.partition}:bedrock"
        allow(f"{bedrock}:{self.region}:{self.account}:project/default")
        if parts["geography"]:
            # A profile passes the call on to the model in any Region of its geography.
            profile = f"{bedrock}:{self.region}:{self.account}:inference-profile/{model}"
            only_through_profile = {"StringEquals": {"bedrock:InferenceProfileArn": profile}}
            allow(profile)
            allow(f"{bedrock}:*::foundation-model/{parts['bare']}", conditions=only_through_profile)
        else:
            allow(f"{bedrock}:{self.region}::foundation-model/{model}")

    def _log_group(self, name: str) -> logs.LogGroup:
        return logs.LogGroup(
            self, name, retention=logs.RetentionDays.ONE_MONTH, removal_policy=cdk.RemovalPolicy.DESTROY
        )
