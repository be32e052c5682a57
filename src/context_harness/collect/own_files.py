"""The files that we put in a project, which are neither candidates nor changes."""

from context_harness.workspace import FOLDER


def is_own_file(path: str) -> bool:
    return path.startswith(FOLDER + "/")
