"""What tasks and bug reports say whatever they are about."""

import re

ROUTINE_WORDS = """bug issue problem fix debug broken wrong incorrect incorrectly correct correctly expected unexpected
    actual behavior behaviour reproduce steps describe description please thanks work works working seem seems happen
    think believe like just also only see following example instead however still now some any other sure able about
    after before because since even get got try tried use used using want need make cause result doesn don didn isn
    cannot not no am im ve very there here something anymore properly possible maybe probably currently version
    traceback most recent last always really specific improve inconsistent inconsistency
    arregla corrige depura falla fallo problema favor funciona"""
# A language's own errors are caught all over a project, and say nothing of where this one arose.
_STOCK_ERRORS = (
    *("AttributeError", "TypeError", "ValueError", "KeyError", "IndexError", "RuntimeError", "AssertionError"),
    *("NullPointerException", "object has no attribute", "Cannot read property", "Cannot read properties"),
)
_REPORT_KINDS = ("Feature request", "Feature Request", "feature request", "Bug report", "Bug Report", "bug report")
_COMMENTS_AND_LINKS = r"(?s)<!--.{0,2000}?-->|(?:!\[[^\]\n]{0,100}\]\(|<img [^>]{0,200}?)?https?://\S+"
_ISSUE_NUMBER = r"(?<= )#\d{2,5}\b"
#   ### Steps to reproduce     **Expected behaviour**     numpy: 1.19.2     - OS: macOS 14.1
_FORM_LINE = (
    r"#{1,6} [A-Za-z ]{3,40}[:?]?$|(\*\*|__)[^`*]{3,90}\1:?$|[-* ]*[\w. -]{2,30}(?::|==| ) *v?(?:\d+\.\d\S*|None)$"
    r"|(?i:[-* ]*(?:os|operating system|browser|device|platform)(?: name and version| version)?\W{0,2}:)"
)
#   File "cart.py", line 8, in total     cart.py:8: in total     (each with its line of code)     at total (cart.js:8:3)
_FRAME = r'(?m)^[ \t]*(?:(?:File ".+", line \d.*|\S+:\d+: in \S+)(?:\r?\n[ \t]+(?!File ")\S.*)?|at \S.*:\d+\)?\r?$)'


def without_frames(text: str) -> str:
    """A trace quotes paths and code that it only passed through."""
    return re.sub(_FRAME, "", text)


def without_noise(text: str) -> str:
    """Drop links and pictures, and the headings, comments and version lists of a report's form."""
    if "<!--" in text or "://" in text:
        text = re.sub(_COMMENTS_AND_LINKS, " ", text)
    for words in (*_STOCK_ERRORS, *_REPORT_KINDS):
        text = text.replace(words, " ")
    title, *rest = text.strip().split("\n")
    told = (line for line in rest if len(line) > 100 or not re.match(_FORM_LINE, line.strip()))
    return "\n".join([title, *(re.sub(_ISSUE_NUMBER, "", line) for line in told)])
