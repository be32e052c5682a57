"""Every weight of the ranker. Scores are log-odds. `benchmarks/fit_weights.py` prints these tables."""

# Set by hand: bug reports cannot teach them.
FIXED = {"uncommitted": 1.5, "named_in_title": 7.0, "in_logged_trace": 4.0, "not_source": -5.0, "asked_kind": 0.5}

FILES = {
    "called_as_scope": 2.55,
    "task_text": 2.16,
    "named_module": 1.88,
    "quoted_phrase": 1.53,
    "named": 1.31,
    "task_path": 1.25,
    "title_pairs": 1.14,
    "task_commits": 1.12,
    "title_text": 1.05,
    "title_definitions": 0.94,
    "defines_code_name": 0.86,
    "title_commits": 0.61,
    "in_trace": 0.6,
    "size": 0.31,
    "activity": 0.23,
}

LEADERS = {
    "called_as_scope": 1.76,
    "named_module": 1.13,
    "quoted_phrase": 1.1,
    "best_chunk": 0.96,
    "folder": 0.89,
    "task_text": 0.88,
    "best_definitions": 0.86,
    "task_commits": 0.84,
    "best_title_chunk": 0.81,
    "best_name": 0.76,
    "title_pairs": 0.69,
    "named": 0.62,
    "innermost_frame": 0.58,
    "imported": 0.57,
    "density": 0.56,
    "has_functions": 0.55,
    "title_commits": 0.54,
    "task_path": 0.51,
    "defines_code_name": 0.41,
    "package_file": -0.57,
    "comments": -1.32,
}

CHUNKS = {
    "outer_title_words": 2.12,
    "pasted": 1.72,
    "outer_named": 1.33,
    "frame": 1.32,
    "task_local": 1.27,
    "words": 0.84,
    "size": 0.6,
    "neighbour": 0.59,
    "title_local": 0.54,
    "name_task_words": 0.51,
    "branches": 0.49,
    "name_title_words": 0.49,
    "phrase": 0.49,
    "name_in_code": 0.48,
    "best_of_definition": 0.31,
    "prose": -1.64,
}
