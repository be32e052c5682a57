import threading

from context_harness.base.files import write_atomic


def test_a_file_that_someone_has_open_for_a_moment_is_still_replaced(tmp_path):
    path = tmp_path / "session.json"
    path.write_text("old")

    with path.open() as reader:
        threading.Timer(0.05, reader.close).start()
        write_atomic(str(path), "new")

    assert path.read_text() == "new"
