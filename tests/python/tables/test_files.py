"""Files that polyakit writes."""

import os
import stat

import pandas as pd
import pytest

from polyakit._storage.files import check_outputs, whole_file, write_csv


def test_text_stays_text_in_a_csv(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "-5", "@x", "-x", "a\r=b"], "b": [-0.1, 1 / 3, 0, 1, 2]})
    write_csv(frame, tmp_path / "t.csv")
    found = pd.read_csv(tmp_path / "t.csv", float_precision="round_trip")
    assert found["'=a"].tolist() == ["'=1+1", "-5", "'@x", "'-x", "a\r=b"]
    assert found["b"].tolist() == frame["b"].tolist()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail():
        with whole_file(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_outputs_never_replace_inputs_or_each_other(tmp_path):
    source, link = tmp_path / "in.csv", tmp_path / "link.csv"
    source.touch()
    link.symlink_to(source)
    for outputs, message in [
        ([link], "also an input"),
        ([tmp_path / "a", None, tmp_path / "a"], "another output"),
        ([tmp_path], "not a regular file"),
        ([tmp_path / "no" / "a"], "folder does not exist"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_outputs(outputs, [source])


def test_a_dash_or_a_padded_number_is_no_formula(tmp_path):
    write_csv(pd.DataFrame({"a": ["-", " -5", "-1.5e-3", "-1+1", "-e1"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines() == ["a", "-", " -5", "-1.5e-3", "'-1+1", "'-e1"]


def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((stat.S_ISDIR(os.fstat(fd).st_mode), (tmp_path / "t").exists()))
    )
    with whole_file(tmp_path / "t") as file:
        file.write(b"new")
    assert synced == [(False, False), (True, True)]
