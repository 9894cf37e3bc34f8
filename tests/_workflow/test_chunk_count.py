"""The automatic number of chunks of a study."""

import zipfile

from wasserlearn._workflow.chunks import choose_chunk_count


def test_chunk_count_grows_with_file_count_and_byte_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for index in range(6000):
            archive.writestr(f"{index}.off", "")
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(1 << 30)
    (tmp_path / "small.csv").touch()
    expected = {"small.csv": 1, "many.zip": 3, "large.csv": 9, "missing": 1}

    assert {name: choose_chunk_count(str(tmp_path / name)) for name in expected} == expected
