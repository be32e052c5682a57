"""The answer to a question about the whole project: a map, what its documents say, and its manifests."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from context_harness.base.kinds import SOURCE, is_prose, kind_of
from context_harness.base.text import count, fence, one_line, size
from context_harness.bundle import Block, Excerpt, Part
from context_harness.bundle.pack import FileLines
from context_harness.collect.project import manifests_among
from context_harness.rank.intent import says

_VALUE = 0.9
_MAP_FOLDERS = 30
_PROSE_BYTES = 4500
_MOST_LINES = 45  # of a manifest or a paragraph
_MANIFESTS, _GUIDES = 4, 6
_NO_TEXT = r"\s*(?:$|\[?!\[|(?:<[^>]*>\s*)+$)"  # Badges and pictures say nothing to a model.
_GUIDE_NAMES = "readme contributing hacking develop* install* setup getting-started quickstart architecture testing"
# A question and a heading that have a phrase of the same line are about the same thing. The first line counts first.
_TOPICS = (
    "test*",
    "run running local* install* set-up setup start* quickstart build* usage",
    "architecture structure* organi* layout design stack overview",
)
_ASIDES = "sponsor* backers donat* licen* contributors acknowledg* thanks credits release-notes changelog"


class _Paragraph(NamedTuple):
    excerpt: Excerpt
    heading: str


def overview_parts(task: str, paths: Sequence[str], lines: FileLines) -> list[Part]:
    """Return the map, the sections that answer the question, and the start of the README and of each manifest."""
    named = (path for path in paths if path.count("/") < 2 and is_prose(path) and path[0] != ".")
    guides = [path for path in named if says(path.rpartition("/")[2].replace("_", " "), _GUIDE_NAMES)]
    guides.sort(key=lambda path: (path.count("/"), "readme" not in path.lower(), len(path)))
    documents = [list(_paragraphs(path, lines[path])) for path in guides[:_GUIDES]]
    topic = next((phrases for phrases in _TOPICS if says(task, phrases)), "")
    answers = [paragraph for document in documents for paragraph in document if says(paragraph.heading, topic)]
    readme = documents[0] if documents else []

    parts: list[Part] = [Block("project", _map(paths), _VALUE, essential=True)]
    room = _PROSE_BYTES
    for excerpt, _ in dict.fromkeys([*readme[:1], *answers, *readme]):
        if room > 0:
            parts.append(excerpt._replace(value=_VALUE * room / _PROSE_BYTES))
            room -= excerpt.size
    for place, path in enumerate(manifests_among(paths)[:_MANIFESTS], 2):
        parts.append(Excerpt(path, 1, _MOST_LINES, _VALUE / place**2))
    return parts


def _paragraphs(path: str, lines: list[str]) -> Iterator[_Paragraph]:
    heading, heading_line, in_code = "", 0, False
    for is_text, group in groupby(enumerate(lines, 1), key=lambda pair: not re.match(_NO_TEXT, pair[1])):
        paragraph = dict(list(group)[:_MOST_LINES])
        first, last = min(paragraph), max(paragraph)
        text = "\n".join(paragraph.values())
        if text.startswith("#") and not in_code:
            heading, heading_line = paragraph[first], first
        in_code ^= text.count("```") % 2 == 1
        if is_text and last != heading_line and not says(heading, _ASIDES):
            yield _Paragraph(Excerpt(path, first, last, 0, (heading_line,), size=size(text)), heading)


def _map(paths: Sequence[str]) -> str:
    """List the folders with their main kinds of file, opening the fullest until the list is long enough."""
    groups = {"": [path for path in paths if not path.startswith(".")]}
    closed: set[str] = set()
    while opened := [folder for folder in groups if folder not in closed]:
        folder = max(opened, key=lambda folder: sum(kind_of(path) == SOURCE for path in groups[folder]))
        inner: dict[str, list[str]] = {}
        for path in groups[folder]:
            name, slash, _ = path.removeprefix(folder).partition("/")
            inner.setdefault(folder + name + slash if slash else folder, []).append(path)
        closed.add(folder)
        if not folder or (len(groups) + len(inner) <= _MAP_FOLDERS and len(groups[folder]) > _MAP_FOLDERS // 3):
            del groups[folder]
            groups |= inner
    rows = []
    for folder in sorted(sorted(groups, key=lambda folder: -len(groups[folder]))[:_MAP_FOLDERS]):
        names = sorted(path.removeprefix(folder) for path in groups[folder])
        endings = Counter("." + name.rpartition(".")[2] for name in names if "." in name.rpartition("/")[2])
        if folder and len(names) > 2:
            content = " ".join([count(len(names), "file"), *(ending for ending, _ in endings.most_common(2))])
        else:
            content = one_line(", ".join(names), 300)
        rows.append(f"{folder or './'}  {content}")
    return fence("\n".join(rows))
