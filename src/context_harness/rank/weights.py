"""Every weight of the ranker. Scores are log-odds. `benchmarks/fit_weights.py` prints these tables."""

# Set by hand: bug reports cannot teach them.
FIXED = {"uncommitted": 1.5, "named_in_title": 7.0, "in_logged_trace": 4.0, "not_source": -5.0, "asked_kind": 0.5}

FILES = {
    "called_as_scope": 2.28,
    "task_text": 2.13,
    "named_module": 1.85,
    "quoted_phrase": 1.5,
    "named": 1.34,
    "task_path": 1.16,
    "task_commits": 1.15,
    "title_pairs": 1.15,
    "title_text": 1.06,
    "title_definitions": 0.94,
    "defines_code_name": 0.86,
    "in_trace": 0.59,
    "title_commits": 0.57,
    "called_in_title": 0.38,
    "size": 0.3,
    "activity": 0.24,
}

LEADERS = {
    "called_as_scope": 1.37,
    "named_module": 1.23,
    "quoted_phrase": 1.11,
    "best_chunk": 1.02,
    "branching": 0.91,
    "folder": 0.85,
    "task_commits": 0.85,
    "task_text": 0.85,
    "best_title_chunk": 0.8,
    "title_pairs": 0.79,
    "best_definitions": 0.77,
    "best_name": 0.64,
    "innermost_frame": 0.63,
    "named": 0.59,
    "imported": 0.54,
    "density": 0.52,
    "has_functions": 0.48,
    "task_path": 0.46,
    "defines_code_name": 0.45,
    "title_commits": 0.45,
    "subject": 0.43,
    "called_in_title": 0.33,
    "package_file": -0.57,
    "comments": -1.09,
}

CHUNKS = {
    "outer_title_words": 2.12,
    "pasted": 1.74,
    "frame": 1.33,
    "outer_named": 1.33,
    "task_local": 1.25,
    "words": 0.83,
    "neighbour": 0.61,
    "size": 0.6,
    "title_local": 0.56,
    "name_task_words": 0.52,
    "phrase": 0.5,
    "branches": 0.49,
    "name_title_words": 0.49,
    "name_in_code": 0.48,
    "best_of_definition": 0.31,
    "prose": -1.64,
}
