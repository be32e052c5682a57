"""Every weight of the ranker. Scores are log-odds. `benchmarks/fit_weights.py` prints these tables."""

# Set by hand: bug reports cannot teach them.
FIXED = {"uncommitted": 1.5, "named_in_title": 7.0, "in_logged_trace": 4.0, "not_source": -4.0, "asked_kind": 0.5}

FILES = {
    "task_text": 2.03,
    "called_as_scope": 1.89,
    "task_path": 1.35,
    "task_commits": 1.13,
    "title_pairs": 1.06,
    "title_text": 1.03,
    "defines_code_name": 0.91,
    "title_definitions": 0.91,
    "quoted_phrase": 0.85,
    "named": 0.82,
    "named_module": 0.65,
    "title_commits": 0.57,
    "in_trace": 0.45,
    "size": 0.33,
    "activity": 0.24,
}

LEADERS = {
    "called_as_scope": 1.44,
    "folder": 0.94,
    "task_commits": 0.91,
    "best_chunk": 0.88,
    "best_definitions": 0.85,
    "best_title_chunk": 0.83,
    "best_name": 0.79,
    "task_text": 0.79,
    "quoted_phrase": 0.7,
    "has_functions": 0.68,
    "title_pairs": 0.65,
    "imported": 0.62,
    "density": 0.6,
    "task_path": 0.58,
    "named_module": 0.56,
    "named": 0.55,
    "innermost_frame": 0.52,
    "title_commits": 0.44,
    "defines_code_name": 0.41,
    "package_file": -0.42,
    "comments": -1.0,
}

CHUNKS = {
    "outer_named": 1.49,
    "task_local": 1.21,
    "outer_title_words": 0.92,
    "words": 0.87,
    "pasted": 0.78,
    "frame": 0.73,
    "size": 0.69,
    "title_local": 0.59,
    "neighbour": 0.58,
    "name_task_words": 0.55,
    "name_in_code": 0.51,
    "branches": 0.45,
    "phrase": 0.34,
    "best_of_definition": 0.26,
    "name_title_words": 0.21,
    "name_in_trace": 0.14,
    "prose": -1.94,
}
