"""Directories and archives as sources of clouds."""

import shutil
import zipfile

import pytest
from support import write_box_archive

import wasserlearn as wl
from wasserlearn.io import sources


def test_zip_tar_and_directory_give_equal_clouds(tmp_path):
    expected = wl.read_clouds(write_box_archive(tmp_path / "boxes.zip", 2))
    assert expected.names == ["flat_0000", "flat_0001", "tall_0000", "tall_0001"]
    assert expected.metadata["labels"].tolist() == ["flat", "flat", "tall", "tall"]
    directory = tmp_path / "boxes"
    shutil.unpack_archive(tmp_path / "boxes.zip", directory)
    tar_path = shutil.make_archive(directory, "gztar", directory)

    for path in (directory, tar_path):
        assert (wl.read_clouds(path).points == expected.points).all()


def test_entry_outside_the_archive_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../a.csv", "1,2\n")
    with pytest.raises(wl.InputError, match="outside the archive"):
        wl.read_clouds(tmp_path / "a.zip")


def test_truncated_archive_is_rejected(tmp_path):
    path = write_box_archive(tmp_path / "boxes.zip")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(wl.InputError, match="corrupt archive"):
        wl.read_clouds(path)


def test_archive_above_the_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ARCHIVE_BYTES", 1000)
    with pytest.raises(wl.InputError, match="exceeds the uncompressed size limit"):
        wl.read_clouds(write_box_archive(tmp_path / "boxes.zip"))
