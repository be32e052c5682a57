"""Token counts without a tokenizer. Counting pieces holds on logs and JSON, where characters / 4 is half too low."""

import re

_PIECE = r"[A-Z]?[a-z]{1,10}|[A-Z]{1,4}|\d{1,3}|[!-/:-@\[-`{-~]{1,3}|\n[ \t]{0,32}|[ \t]{2,32}|[^\x00-\x7f]"


def estimate_tokens(text: str) -> int:
    return len(re.findall(_PIECE, text))
