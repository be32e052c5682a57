"""What each signal is worth, as log-odds. `benchmarks/fit_weights.py` writes the tables from FILES on."""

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


FILES = {
    "called_as_scope": (1.97, 2.95),
    "changed_together": (2.29, 1.53),
    "task_text": (1.25, 1.92),
    "named_module": (1.13, 1.29),
    "named": (0.79, 1.47),
    "task_commits": (0.94, 1.14),
    "title_in_file": (1.12, 0.93),
    "quoted_phrase": (0.84, 1.07),
    "uses_leader": (1.03, 0.69),
    "task_path": (0.66, 0.99),
    "title_pairs": (0.56, 1.03),
    "title_definitions": (0.66, 0.84),
    "defines_code_name": (0.69, 0.74),
    "name_as_code": (0.81, 0.58),
    "title_commits": (0.88, 0.47),
    "title_text": (0.53, 0.63),
    "folder_just_changed": (0.47, 0.29),
    "folder_in_title": (0.28, 0.47),
    "in_trace": (0.35, 0.39),
    "name_as_place": (0.54, 0.07),
    "just_changed": (0.55, 0.0),
    "name_in_title": (0.55, 0.0),
    "size": (0.29, 0.21),
}

RERANK = {
    "called_as_scope": (2.4, 2.67),
    "changed_together": (2.02, 0.91),
    "named_module": (1.27, 1.34),
    "task_commits": (0.91, 1.16),
    "named": (0.8, 0.97),
    "name_as_code": (1.21, 0.32),
    "task_text": (0.43, 1.1),
    "best_title_chunk": (0.81, 0.7),
    "innermost_frame": (0.65, 0.81),
    "quoted_phrase": (0.75, 0.7),
    "best_chunk": (0.58, 0.73),
    "best_name": (0.49, 0.73),
    "title_pairs": (0.46, 0.71),
    "imported": (0.25, 0.86),
    "uses_leader": (0.72, 0.28),
    "density": (0.22, 0.75),
    "defines_code_name": (0.56, 0.33),
    "title_commits": (0.6, 0.27),
    "task_path": (0.41, 0.36),
    "folder": (0.09, 0.59),
    "name_in_title": (0.67, 0.0),
    "just_changed": (0.64, 0.0),
    "name_as_place": (0.41, 0.0),
    "folder_in_title": (0.28, 0.11),
    "folder_just_changed": (0.21, 0.15),
    "title_definitions": (0.13, 0.19),
    "size": (0.16, 0.12),
    "title_in_file": (0.18, 0.0),
    "package_file": (0.06, -0.62),
    "comments": (-0.97, -1.5),
}

CHUNKS = {
    "pasted": (1.64, 2.36),
    "frame": (1.92, 1.3),
    "outer_title_words": (0.97, 2.24),
    "phrase": (1.46, 0.61),
    "outer_named": (0.7, 1.22),
    "task_local": (0.9, 1.01),
    "title_local": (0.64, 0.71),
    "size": (0.73, 0.55),
    "words": (0.59, 0.68),
    "neighbour": (0.43, 0.63),
    "name_task_words": (0.43, 0.44),
    "name_title_words": (0.0, 0.69),
    "branches": (0.03, 0.42),
    "name_in_code": (0.09, 0.3),
    "prose": (-1.68, -2.14),
}

CONFIDENCE = {
    "base": -2.38,
    "best_five": 4.7,
    "one_chunk": 1.08,
    "name": 0.73,
}
