"""The project as a whole: a map of its folders, what its documents say, and its manifests."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from context_harness.base.hints import NamedTuple
from context_harness.base.kinds import SOURCE, is_copy, is_prose, kind_of
from context_harness.base.text import count, fence, size
from context_harness.bundle import Block, Excerpt
from context_harness.bundle.pack import FileLines
from context_harness.bundle.sections import Collected
from context_harness.collect.project import manifests_among
from context_harness.index.database import Index
from context_harness.index.update import NOT_YET
from context_harness.rank.intent import says
from context_harness.rank.ranker import Ranking

_MAP_FOLDERS, _SHORT_MAP_FOLDERS = 30, 8
_FILES_NAMED = 5  # of each folder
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
    size: int


def overview(
    index: Index, collected: Collected, ranking: Ranking, lines: FileLines
) -> tuple[list[Block], list[Excerpt]]:
    """Return the project's map if the task is about the project or leads nowhere, and the guides that it asks for."""
    if collected.leads.is_about_project:
        return _project_map(index), _guides(collected.task, index.paths(), lines)
    if collected.task and not collected.focus and (collected.is_vague or ranking.is_weak):
        return _project_map(index), []
    return [], []


def _guides(task: str, paths: Sequence[str], lines: FileLines) -> list[Excerpt]:
    """Return the sections that answer a question about the project, and the start of its README and manifests."""
    named = (path for path in paths if path.count("/") < 2 and is_prose(path) and path[0] != ".")
    guides = [path for path in named if says(path.rpartition("/")[2].replace("_", " "), _GUIDE_NAMES)]
    guides.sort(key=lambda path: (path.count("/"), "readme" not in path.lower(), len(path)))
    documents = [list(_paragraphs(path, lines[path])) for path in guides[:_GUIDES]]
    topic = next((phrases for phrases in _TOPICS if says(task, phrases)), "")
    answers = [paragraph for document in documents for paragraph in document if says(paragraph.heading, topic)]
    readme = next(iter(documents), [])

    excerpts = []
    room = _PROSE_BYTES
    for paragraph in dict.fromkeys([*readme[:1], *answers, *readme]):
        if room > 0:
            excerpts.append(paragraph.excerpt)
            room -= paragraph.size
    return excerpts + [Excerpt(path, 1, _MOST_LINES, 1) for path in manifests_among(paths)[:_MANIFESTS]]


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
            yield _Paragraph(Excerpt(path, first, last, 1, (heading_line,)), heading, size(text))


def _project_map(index: Index) -> list[Block]:
    """List the main folders with their largest files, whose names are the project's own words."""
    files = index.files("path", index.paths())
    own = [file for file in files if file.skipped in ("", NOT_YET) and file.path[0] != "." and not is_copy(file.path)]
    paths = [file.path for file in sorted(own, key=lambda file: (file.kind, -file.size, file.path))]
    if not paths:
        return []
    text, short = _folder_list(paths, _MAP_FOLDERS), _folder_list(paths, _SHORT_MAP_FOLDERS)
    return [Block("project", text, 0, short, essential=True)]


def _folder_list(paths: list[str], most: int) -> str:
    """Split the folder with the most source into its subfolders, until there are enough rows."""
    groups = _by_subfolder("", paths)
    settled = {""}
    while unsettled := [folder for folder in groups if folder not in settled]:
        folder = max(unsettled, key=lambda folder: _source_files(groups[folder]))
        settled.add(folder)
        inner = _by_subfolder(folder, groups[folder])
        if len(groups) + len(inner) <= most and _source_files(groups[folder]) > 2 * _FILES_NAMED:
            del groups[folder]
            groups |= inner
    rows = []
    for folder in sorted(sorted(groups, key=lambda folder: -_source_files(groups[folder]))[:most]):
        names = [path.removeprefix(folder) for path in groups[folder]]
        row = f"{folder or './'}  {', '.join(names[:_FILES_NAMED])}"
        if len(names) > _FILES_NAMED:
            row += f" and {count(len(names) - _FILES_NAMED, 'more file')}"
        rows.append(row)
    return fence("\n".join(rows))


def _by_subfolder(folder: str, paths: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        name, slash, _ = path.removeprefix(folder).partition("/")
        if slash:
            groups.setdefault(f"{folder}{name}/", []).append(path)
        else:
            groups.setdefault(folder, []).append(path)
    return groups


def _source_files(paths: list[str]) -> int:
    return sum(kind_of(path) == SOURCE for path in paths)
