"""The Files section: each likely file once, with its length, the passages that match and what the leads say of it."""

from collections.abc import Sequence

from context_harness.base.text import count, one_line
from context_harness.bundle import Excerpt, FileMap
from context_harness.bundle.pack import line_range
from context_harness.bundle.sections import Collected
from context_harness.index.database import Index
from context_harness.rank.passages import Passage
from context_harness.rank.ranker import RankedFile, Ranking

_LEGEND = (
    "A search, not the answer: read before you edit, and look for other places that do the same. "
    "Best first, with the lines that match."
)
_MOST_PASSAGES = 4  # of one file
_LIKELY_PASSAGE = 0.003  # Besides a file's best passage, those with this chance are listed.
_LEADERS = 3  # If none of them has a word of the task, a weak ranking is only chance.
_NAME_BYTES = 50
_FURTHER_FILES = 4  # that a lead adds to the ranked ones, where the task did not ask for them all
_FILES_AFTER_A_MODEL = 10
# How much of the room the map gets before the code. What the code leaves is the map's too.
_SHARE_IF_BRIEF, _SHARE_IF_DETAILED, _SHARE_IF_ASKED_FOR = 0.6, 0.2, 0.8


def map_files(index: Index, collected: Collected, ranking: Ranking) -> FileMap:
    leads = collected.leads
    has_a_match = leads.notes or any(map(_matching_passages, ranking.likely[:_LEADERS]))
    if collected.has_nothing_to_search_for or (ranking.is_weak and (collected.is_review or not has_a_match)):
        return FileMap({})
    leads.note_precedent(ranking.paths)
    if not leads.is_asked_for and any("shows_text" in each.signals for each in ranking.likely):
        leads.note_screen_texts(index, collected.query)
    ranked = {each.file.path: each for each in ranking.likely}
    lengths = index.lengths([*ranked, *leads.notes])
    further = [path for path in leads.notes if path in lengths and path not in ranked]
    if leads.is_asked_for:
        paths = [path for path in ranked if path in leads.notes] + further
        if not leads.focus:
            paths += (path for path in ranked if path not in leads.notes)
        share = _SHARE_IF_ASKED_FOR
    else:
        paths = [*ranked, *further[:_FURTHER_FILES]]
        detail = collected.query.detail
        share = (1 - detail) * _SHARE_IF_BRIEF + detail * _SHARE_IF_DETAILED

    rows = {}
    for path in paths:
        details = leads.notes.get(path, [])
        if path in ranked and not leads.focus and (passages := _matching_passages(ranked[path])):
            details = [", ".join(map(_describe, passages)), *details]
        rows[path] = f"{path} ({count(lengths.get(path, 0), 'line')})"
        if details:
            rows[path] += ": " + "; ".join(details)
    return FileMap(rows, leads.remarks, _LEGEND, share)


def after_a_model(files: FileMap, chosen: Sequence[Excerpt]) -> FileMap:
    """Put the files that a model chose first. It has seen the others, so fewer of them are worth naming."""
    if files.share == _SHARE_IF_ASKED_FOR:
        return files
    first = [excerpt.path for excerpt in chosen if excerpt.path in files.rows]
    paths = [*first, *list(files.rows)[:_FILES_AFTER_A_MODEL]]
    return files._replace(rows={path: files.rows[path] for path in paths})


def _matching_passages(ranked: RankedFile) -> list[Passage]:
    """Return the best passages that have words of the task. A long definition counts once."""
    by_name: dict[tuple[str, ...], Passage] = {}
    for passage in ranked.passages:
        is_scrap = not passage.names and passage.end - passage.start < 2  # such as `export default Cart`
        is_likely = ranked.chance * passage.share >= _LIKELY_PASSAGE and not is_scrap
        if passage.has_terms and (is_likely or not by_name):
            by_name.setdefault(passage.names, passage)
    return list(by_name.values())[:_MOST_PASSAGES]


def _describe(passage: Passage) -> str:
    name = one_line("".join(passage.names[-1:]), _NAME_BYTES)
    return f"{name} {line_range(passage.start, passage.end)}".strip()
