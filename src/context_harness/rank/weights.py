"""What each signal is worth, as log-odds. `benchmarks/fit_weights.py` writes the tables from FILES on."""

import math
from collections.abc import Mapping

# Set by hand: the fitted cases have no logs or uncommitted work, and only source files are right in them.
FIXED = {
    "named_in_title": 7.0,
    "in_logged_trace": 4.0,
    "under_test": 8.0,
    "shows_text": 8.0,
    "asked_for": 8.0,
    "uncommitted": 1.5,
    "asked_kind": 0.5,
    "not_source": -5.0,
    "seldom_edited": -3.0,
}


def weights_for(table: Mapping[str, tuple[float, float]], report: float) -> dict[str, float]:
    """A table has two weights for each signal: in a short request, and in the report of a fault. Blend them."""
    return {name: (1 - report) * first + report * second for name, (first, second) in table.items()} | FIXED


def softmax(scores: list[float]) -> list[float]:
    """Turn scores into chances that add up to 1."""
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]


FILES = {
    "called_as_scope": (1.56, 3.18),
    "changed_together": (2.48, 1.47),
    "task_text": (1.18, 1.97),
    "named": (0.78, 1.52),
    "task_commits": (1.05, 1.19),
    "quoted_phrase": (0.91, 1.19),
    "title_in_file": (1.1, 0.89),
    "named_module": (0.59, 1.18),
    "task_path": (0.77, 0.95),
    "title_pairs": (0.76, 0.91),
    "title_definitions": (0.59, 0.96),
    "uses_leader": (0.71, 0.73),
    "title_commits": (0.93, 0.47),
    "name_as_code": (0.96, 0.43),
    "defines_code_name": (0.54, 0.7),
    "title_text": (0.44, 0.64),
    "in_trace": (0.34, 0.42),
    "just_changed": (0.69, 0.0),
    "name_as_place": (0.66, 0.0),
    "name_in_title": (0.66, 0.0),
    "folder_in_title": (0.28, 0.27),
    "folder_just_changed": (0.33, 0.21),
    "size": (0.27, 0.19),
}

RERANK = {
    "called_as_scope": (1.24, 2.32),
    "changed_together": (1.81, 0.65),
    "task_commits": (0.86, 1.06),
    "named_module": (0.63, 0.94),
    "best_chunk": (0.7, 0.81),
    "best_title_chunk": (0.73, 0.66),
    "named": (0.51, 0.85),
    "density": (0.41, 0.87),
    "best_name": (0.44, 0.83),
    "quoted_phrase": (0.62, 0.64),
    "innermost_frame": (0.48, 0.75),
    "name_as_code": (0.94, 0.26),
    "title_commits": (0.76, 0.42),
    "imported": (0.31, 0.78),
    "title_pairs": (0.51, 0.57),
    "task_text": (0.02, 0.93),
    "task_path": (0.44, 0.35),
    "just_changed": (0.77, 0.0),
    "title_in_file": (0.52, 0.25),
    "defines_code_name": (0.41, 0.35),
    "folder": (0.15, 0.61),
    "name_in_title": (0.59, 0.0),
    "name_as_place": (0.49, 0.0),
    "uses_leader": (0.37, 0.11),
    "folder_in_title": (0.25, 0.0),
    "folder_just_changed": (0.04, 0.0),
    "package_file": (0.09, -0.5),
    "comments": (-0.58, -1.04),
}

CHUNKS = {
    "pasted": (0.88, 2.0),
    "frame": (1.33, 1.27),
    "outer_title_words": (0.72, 1.84),
    "words": (0.89, 1.1),
    "task_local": (0.87, 0.92),
    "outer_named": (0.63, 1.15),
    "title_local": (0.77, 0.8),
    "phrase": (0.9, 0.43),
    "size": (0.71, 0.41),
    "neighbour": (0.39, 0.53),
    "name_task_words": (0.44, 0.41),
    "ends_definition": (0.5, 0.29),
    "ends_file": (0.49, 0.03),
    "name_title_words": (0.0, 0.52),
    "table": (0.52, 0.0),
    "name_in_code": (0.05, 0.37),
    "branches": (0.0, 0.39),
    "prose": (-0.93, -1.75),
}

CONFIDENCE = {
    "base": -2.81,
    "best_five": 5.32,
    "one_chunk": 1.21,
    "name": 0.74,
}
