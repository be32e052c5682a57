"""What collecting logs yields. Every text here has had its secrets removed."""

from typing import NamedTuple


class Frame(NamedTuple):
    path: str  # a project file
    line: int  # 0 where the trace gives none
    function: str = ""


class Failure(NamedTuple):
    """One distinct failure, with its repeats grouped."""

    message: str  # the one line that says what went wrong
    text: str  # the latest occurrence, as the log has it
    frames: tuple[Frame, ...]  # those in the project, innermost first
    source: str  # the log's path, or "prompt"
    line: int  # where `text` starts in that log
    repeats: int
    time: float  # of the latest occurrence, in seconds since the epoch
    requested: bool = False  # the user pointed at it, by --log or in the prompt
    is_summary: bool = False  # a verdict on a whole run or test, which says less than the failure itself


class Logs(NamedTuple):
    failures: tuple[Failure, ...] = ()
    size: int = 0  # bytes collected, each log counted up to 100,000
    skipped: tuple[str, ...] = ()  # one sentence for each log that could not be used
