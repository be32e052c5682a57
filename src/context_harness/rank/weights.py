"""Every weight of the ranker. Scores are log-odds. `benchmarks/fit_weights.py` prints these tables."""

# Set by hand: bug reports cannot teach them.
FIXED = {"uncommitted": 1.5, "named_in_title": 3.0, "not_source": -4.0, "asked_kind": 0.5}

FILES = {
    "title_text": 3.0,
    "task_text": 2.5,
    "title_path": 1.0,
    "task_path": 0.5,
    "title_commits": 1.5,
    "defines_title_word": 1.0,
    "defines_code_name": 0.7,
    "named": 1.0,
    "in_trace": 2.0,
    "quoted_phrase": 1.0,
    "called_as_title_word": 0.7,
}
CLOSE_READING = {"first_score": 1.0, "best_title_words": 1.0, "best_task_words": 1.0}
CHUNKS = {
    "title_local": 2.0,
    "task_local": 2.0,
    "size": 0.7,
    "prose": -2.0,
    "name_in_title": 1.0,
    "name_in_code": 0.7,
    "frame": 3.0,
    "pasted": 1.0,
    "phrase": 1.0,
}
