"""The CDK app of the team API. See docs/team-api.md."""

import os
import shutil
import tempfile
from pathlib import Path

import aws_cdk as cdk
from stack import TeamApiStack

import context_harness
from context_harness.base.templating import template_path
from context_harness.models.bedrock import default_model


def gather_code(folder: Path) -> None:
    """Put the handler beside the installed package. What it imports needs only boto3, which Lambda provides."""
    package = Path(context_harness.__file__).parent
    shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(template_path("models"), folder / package.name / "templates/models", dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("handler.py"), folder)


def main() -> None:
    app = cdk.App()
    region = os.environ.get("CDK_DEFAULT_REGION") or "us-east-1"
    with tempfile.TemporaryDirectory() as folder:
        gather_code(Path(folder))
        TeamApiStack(
            app,
            code=folder,
            region=region,
            model=app.node.try_get_context("model") or default_model(region),
            rate=float(app.node.try_get_context("rate") or 2),
            burst=int(app.node.try_get_context("burst") or 10),
        )
        app.synth()


if __name__ == "__main__":
    main()
