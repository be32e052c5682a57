"""The one exception that users are meant to see."""


class HarnessError(Exception):
    """An expected failure. Its message says what went wrong and the way out."""
