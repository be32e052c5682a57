"""The user's AWS setup, and its failures in words that say what to do."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from context_harness.models.base import ModelError, Unavailable, foreign_line

NO_CREDENTIALS = "No AWS credentials were found. Run `aws configure` or `aws sso login`, or set AWS_PROFILE."


def open_session(region: str) -> Any:
    """Return a boto3 session in this Region or, if it is empty, in the user's own."""
    try:
        import boto3
    except ImportError:
        raise ModelError("The bedrock extra is missing. Install `context-harness[bedrock]`.") from None
    with aws_errors():  # boto3 itself reads only AWS_DEFAULT_REGION.
        session = boto3.Session(region_name=region.lower() or os.environ.get("AWS_REGION") or None)
        found = session.region_name
    if not found:
        raise ModelError("No AWS Region is set. Set bedrock.region, or AWS_REGION.")
    # It becomes part of a host name, and a cloned repository may have set it.
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]{2,12}){1,2}-[0-9]{1,2}", found):
        raise ModelError(
            f'"{foreign_line(found, 60)}" is not an AWS Region. Set bedrock.region to one, such as us-east-1.'
        )
    return session


@contextmanager
def aws_errors() -> Iterator[None]:
    """Turn botocore's failures, other than a service's own refusal, into ModelError."""
    from botocore import exceptions

    try:
        yield
    except exceptions.NoCredentialsError as error:
        raise ModelError(NO_CREDENTIALS) from error
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise Unavailable(f"AWS could not be reached: {foreign_line(error)}") from error
    except (exceptions.BotoCoreError, exceptions.ClientError) as error:
        raise ModelError(f"The AWS setup does not work: {foreign_line(error)}") from error
