"""The SQLite index of a project's files, definitions and commit subjects."""
