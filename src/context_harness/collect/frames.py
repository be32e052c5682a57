"""Read the places in the source that a stack trace, a compiler or a link points to."""

import os
import re
from collections.abc import Iterator

from context_harness.base.text import shorten_middle
from context_harness.collect.paths import PathResolver
from context_harness.collect.records import Frame

_MAX_LINE = 1000
_MAX_TEXT = 100_000
_MAX_FRAMES = 40
_INNERMOST_LAST = ('", line ', "most recent call last", "\nE  ")

# A file's extension, then its line, as each tool writes it:
#   a.js:12:5    a.tsx?t=17:12:5    a.py", line 12    a.cs:line 12    a.php on line 12    a.php(12)    a.ts(12,5)
#   A.java:[12,5]    a.py#L12    ./a.js 12:5    and without a line:  a.py in total(cart)    a.py::test_total
#   and in a JSON record:  a.go", "source.line": 12    a.py", "lineno": 12
_PLACE = (
    r"\.[A-Za-z][A-Za-z\d+]{0,9}(?P<end>)(?:\?[\w=&.-]{1,80})?"
    r"(?:(?::\[?|\"?, line |:line | on line | line |\((?=\d+[,)])|#L| (?=\d+:\d+\b(?!:))"
    r"|\", \"[\w.]{0,20}line(?:no)?\": )(?P<line>\d{1,7})\b"
    r"|(?<=\.py)(?= in [\w<]|::\w))"
)
#   at com.shop.Cart.total(Cart.java:12)    at app//com.shop.Cart$1.run(Cart.kt:12)
_JVM_FRAME = r"\bat (?:\S*/)?(?:([\w.]+)\.)?[\w$]+\.([\w$<>-]+) ?\((\w+\.(?:java|kt|scala|groovy)):(\d{1,7})\)"
#   , in total    :in `total'    :in 'Cart#total'    ::test_total
_NAME_AFTER = r"(?:[,:]? ?in [`']?(?:block (?:\(.{1,12}\) )?in )?|(?:::\w+)*::)(?:[\w:]+[#.])?(?!block )(\w+)"
#   at Cart.total (    at Shop.Cart.Total(Int32 n) in    total@    #0 0x55d in total
_NAME_BEFORE = r"(?:\bat (?:async |new )?|^\s*(?=\S+@)|0x\w+ in )(?:[\w$.<>`+:]*[.:])?([\w$]+)(?: ?[(@\[]| \S*/)"
#   /app/my shop/a.js    C:\My Shop\a.cs    file:///app/a.js    webpack:///./src/a.js
_PATH_START = r"(?:^|(?<=[\s(\[@=]))(?:[a-z-]{3,20}://|[A-Za-z]:[\\/]|[.~]{0,2}[\\/](?=\S))"


def project_frames(text: str, resolver: PathResolver) -> tuple[Frame, ...]:
    """Return the places in the project that a text points to, innermost first, each once."""
    text = shorten_middle(text, _MAX_TEXT)
    if any(sign in text for sign in _INNERMOST_LAST) and "recent call first" not in text:
        frames = list(_frames(text, resolver))[::-1]
    else:  # The root cause comes last.
        frames = [frame for cause in text.split("Caused by: ")[::-1] for frame in _frames(cause, resolver)]
    places: dict[tuple[str, int], Frame] = {}
    for frame in frames:  # Of several at one line, the outermost names its function: the others are what it called.
        if frame.function or frame[:2] not in places:
            places[frame[:2]] = frame
    return tuple(places.values())[:_MAX_FRAMES]


def _frames(text: str, resolver: PathResolver) -> Iterator[Frame]:
    lines = [line[:_MAX_LINE] for line in text.split("\n")]
    for index, line in enumerate(lines):
        if "." not in line:
            continue
        if jvm := _jvm_frame(line):
            if path := resolver.resolve_class(jvm[1] or "", jvm[3]):
                yield Frame(path, int(jvm[4]), jvm[2])
            continue
        done, following = 0, lines[index + 1 : index + 12]
        for place in re.finditer(_PLACE, line):
            lead, done = line[done : place.end("end")], place.end()
            if path := next(filter(None, map(resolver.resolve, _spellings(lead))), None):
                # A compiled file's lines are not those of its source.
                same_file = os.path.splitext(path)[1].lower() == os.path.splitext(lead)[1].lower()
                number = int(place["line"] or 0) or _marked_line(following)
                yield Frame(path, number * same_file, _function(lead, line[done:], lines[max(index - 1, 0)]))
        # ESLint puts the file above its findings.
        finding = following and " error " in following[0] and re.match(r" +(\d{1,7}):\d+ +error ", following[0])
        if finding and (path := resolver.resolve(line)):
            yield Frame(path, int(finding[1]))


def _jvm_frame(line: str) -> "re.Match[str] | None":
    return re.search(_JVM_FRAME, line) if any(e in line for e in (".java:", ".kt:", ".scala:", ".groovy:")) else None


def _spellings(lead: str) -> list[str]:
    """Return the paths that may end where `lead` does: nothing says whether a space is a part of one."""
    lead = re.split(r"[\"'`<>]", lead)[-1]
    word = re.split(r"[\s(\[=]", lead)[-1]
    starts = [start.start() for start in re.finditer(_PATH_START, lead)]
    if starts and not re.search(r"[:,] |\.\w+ ", lead[starts[-1] :]):
        return [lead[starts[-1] :]]
    return [word] if word == lead else [re.split(r" \(|\bat |--> |: ", lead)[-1].strip(), word.lstrip("@")]


def _marked_line(following: list[str]) -> int:
    """Return the line that IPython marks with an arrow."""
    marks = (re.match(r"-+> ?(\d{1,7})\b", line) for line in following)
    return next((int(mark[1]) for mark in marks if mark), 0)


def _function(before: str, after: str, above: str) -> str:
    name = re.match(_NAME_AFTER, after) or re.search(_NAME_BEFORE, before[:300])
    if not name and before.endswith((".go", ".rs")):  # main.(*Cart).Total(0x0)    3: shop::cart::total
        name = re.search(r"(?:\.|::)(\w+)(?:\[\.\.\.\])?(?:\([^()]*\))?$", above[-300:])
    return name[1] if name else ""
