"""Every weight of the ranker. Scores are log-odds. `benchmarks/fit_weights.py` prints these tables."""

# Set by hand: bug reports cannot teach them.
FIXED = {"uncommitted": 1.5, "named_in_title": 7.0, "in_logged_trace": 4.0, "not_source": -4.0, "asked_kind": 0.5}

FILES = {
    "called_as_scope": 2.13,
    "prose_text": 1.3,
    "task_path": 1.27,
    "title_pairs": 1.13,
    "task_text": 1.11,
    "title_definitions": 1.09,
    "task_commits": 1.03,
    "named": 0.93,
    "title_text": 0.77,
    "defines_code_name": 0.71,
    "quoted_phrase": 0.57,
    "named_module": 0.56,
    "in_trace": 0.49,
    "title_commits": 0.46,
    "size": 0.32,
    "activity": 0.2,
}

LEADERS = {
    "called_as_scope": 1.82,
    "folder": 1.12,
    "has_functions": 0.83,
    "task_commits": 0.79,
    "best_title_chunk": 0.78,
    "density": 0.71,
    "title_pairs": 0.71,
    "task_path": 0.68,
    "innermost_frame": 0.59,
    "best_name": 0.56,
    "named_and_matching": 0.54,
    "prose_text": 0.53,
    "quoted_phrase": 0.52,
    "named_module": 0.51,
    "best_chunk": 0.48,
    "title_commits": 0.48,
    "named": 0.42,
    "best_telling_chunk": 0.41,
    "best_three_chunks": 0.37,
    "prose_words": 0.31,
    "title_definitions": 0.21,
    "defines_code_name": 0.05,
    "task_text": 0.03,
    "in_trace": 0.0,
    "title_text": 0.0,
}

CHUNKS = {
    "task_local": 1.71,
    "outer_named": 1.41,
    "pasted": 1.06,
    "size": 0.88,
    "frame": 0.87,
    "outer_title_words": 0.83,
    "name_task_words": 0.61,
    "neighbour": 0.6,
    "title_local": 0.6,
    "phrase": 0.4,
    "name_title_words": 0.33,
    "name_in_code": 0.3,
    "best_of_definition": 0.25,
    "name_in_trace": 0.25,
    "prose": -2.34,
}
