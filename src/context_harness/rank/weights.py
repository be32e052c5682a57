"""Every weight of the ranker, as log-odds. `benchmarks/fit_weights.py` writes the tables from FILES on."""

from collections.abc import Mapping

# Set by hand: the fitted cases have no logs or uncommitted work, and only source files are right in them.
FIXED = {
    "named_in_title": 7.0,
    "in_logged_trace": 4.0,
    "under_test": 6.0,
    "shows_text": 7.0,
    "asked_for": 8.0,
    "uncommitted": 1.5,
    "asked_kind": 0.5,
    "not_source": -5.0,
}


def weights_for(table: Mapping[str, tuple[float, float]], report: float) -> dict[str, float]:
    """A table has two weights for each signal: in a short request, and in the report of a fault. Blend them."""
    return {name: (1 - report) * first + report * second for name, (first, second) in table.items()} | FIXED


FILES = {
    "called_as_scope": (1.85, 2.78),
    "changed_together": (2.24, 1.48),
    "task_text": (1.49, 1.97),
    "named_module": (1.14, 1.23),
    "named": (0.74, 1.51),
    "task_commits": (0.93, 1.12),
    "title_text": (0.96, 1.02),
    "task_path": (0.8, 1.0),
    "quoted_phrase": (0.77, 1.0),
    "uses_leader": (0.98, 0.6),
    "title_pairs": (0.5, 1.05),
    "name_as_code": (0.93, 0.56),
    "defines_code_name": (0.77, 0.71),
    "title_commits": (0.89, 0.59),
    "title_definitions": (0.61, 0.81),
    "name_as_place": (0.64, 0.23),
    "just_changed": (0.77, 0.0),
    "in_trace": (0.27, 0.38),
    "size": (0.34, 0.26),
    "name_in_title": (0.43, 0.15),
    "often_changed": (0.16, 0.07),
}

RERANK = {
    "called_as_scope": (1.55, 2.18),
    "changed_together": (1.38, 0.82),
    "named_module": (1.07, 1.12),
    "task_commits": (0.68, 0.94),
    "best_chunk": (0.7, 0.88),
    "named": (0.49, 0.99),
    "task_text": (0.51, 0.97),
    "name_as_code": (0.89, 0.36),
    "best_title_chunk": (0.51, 0.68),
    "innermost_frame": (0.37, 0.79),
    "defines_code_name": (0.62, 0.49),
    "quoted_phrase": (0.49, 0.59),
    "title_commits": (0.68, 0.4),
    "uses_leader": (0.76, 0.29),
    "task_path": (0.58, 0.41),
    "title_pairs": (0.29, 0.68),
    "best_name": (0.39, 0.57),
    "imported": (0.36, 0.52),
    "density": (0.32, 0.53),
    "name_as_place": (0.63, 0.2),
    "folder": (0.2, 0.57),
    "just_changed": (0.56, 0.0),
    "title_in_file": (0.41, 0.04),
    "title_definitions": (0.18, 0.23),
    "best_definitions": (0.0, 0.39),
    "name_in_title": (0.23, 0.0),
    "size": (0.19, 0.03),
    "often_changed": (0.07, 0.09),
    "has_functions": (0.0, 0.1),
    "title_in_one_chunk": (0.09, 0.0),
    "title_text": (0.02, 0.0),
    "in_trace": (0.01, 0.0),
    "package_file": (0.08, -0.74),
    "comments": (-0.88, -1.27),
}

CHUNKS = {
    "outer_title_words": (1.0, 1.85),
    "pasted": (0.64, 2.1),
    "frame": (0.84, 1.24),
    "outer_named": (0.6, 1.14),
    "task_local": (0.72, 0.96),
    "phrase": (1.07, 0.56),
    "size": (0.68, 0.52),
    "title_local": (0.47, 0.55),
    "words": (0.32, 0.66),
    "neighbour": (0.4, 0.49),
    "name_task_words": (0.42, 0.4),
    "name_title_words": (0.0, 0.56),
    "branches": (0.07, 0.46),
    "name_in_code": (0.01, 0.33),
    "title_words": (0.2, 0.03),
    "best_of_definition": (0.0, 0.08),
    "prose": (-1.12, -1.72),
}

CONFIDENCE = {
    "base": -2.45,
    "best_five": 4.68,
    "one_chunk": 1.07,
    "name": 0.64,
}

LEADERS = weights_for(RERANK, 1)  # SHIM
