"""Every weight of the ranker. Scores are log-odds. `benchmarks/fit_weights.py` prints these tables."""

# Set by hand: bug reports cannot teach them.
FIXED = {"uncommitted": 1.5, "named_in_title": 7.0, "in_logged_trace": 4.0, "not_source": -5.0, "asked_kind": 0.5}

FILES = {
    "called_as_scope": 2.28,
    "task_text": 2.12,
    "named_module": 1.86,
    "quoted_phrase": 1.49,
    "named": 1.34,
    "task_commits": 1.16,
    "task_path": 1.16,
    "title_pairs": 1.13,
    "title_text": 1.11,
    "title_definitions": 0.93,
    "defines_code_name": 0.86,
    "in_trace": 0.59,
    "title_commits": 0.55,
    "called_in_title": 0.38,
    "size": 0.31,
    "activity": 0.23,
}

LEADERS = {
    "called_as_scope": 1.34,
    "named_module": 1.23,
    "quoted_phrase": 1.12,
    "best_chunk": 1.01,
    "branching": 0.92,
    "task_text": 0.89,
    "task_commits": 0.87,
    "folder": 0.85,
    "best_title_chunk": 0.83,
    "title_pairs": 0.77,
    "best_definitions": 0.75,
    "best_name": 0.66,
    "innermost_frame": 0.63,
    "named": 0.59,
    "imported": 0.56,
    "density": 0.51,
    "has_functions": 0.48,
    "defines_code_name": 0.47,
    "task_path": 0.46,
    "subject": 0.44,
    "title_commits": 0.43,
    "called_in_title": 0.35,
    "package_file": -0.55,
    "comments": -1.16,
}

CHUNKS = {
    "outer_title_words": 2.19,
    "pasted": 1.72,
    "outer_named": 1.32,
    "frame": 1.31,
    "task_local": 1.24,
    "words": 0.82,
    "size": 0.6,
    "title_local": 0.59,
    "neighbour": 0.58,
    "name_task_words": 0.52,
    "name_title_words": 0.51,
    "branches": 0.5,
    "phrase": 0.49,
    "name_in_code": 0.47,
    "best_of_definition": 0.31,
    "prose": -1.64,
}
