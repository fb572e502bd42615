import duckdb
import numpy as np
import pandas as pd
import pytest

from polyakit._files import check_outputs, whole_file, write_csv
from polyakit._tables import categories, find_column, numbers, read_table

CLEAN = "name,test score,group\n#1,1.25,a\n'tis,-20.5,b\nx',3,a\ny,4000.125,b\n"
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "empty lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "empty cells": CLEAN.replace("\n", "\n,,\n"),
    "title": "Scores\n" + CLEAN,
    "title and gap": "Scores, 2020\n\n" + CLEAN,
    "notes": "# one\n# two, three\n" + CLEAN,
    "padded title": "Scores;;\n;;\n" + SEMICOLONS,
    "headings": "Name, Test_Score ,GROUP\n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "thousands": CLEAN.replace("4000.125", '"4,000.125"'),
    "german thousands": SEMICOLONS.replace("4000", "4.000"),
    "typeset": SEMICOLONS.replace("4000", "4\u202f000").replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(form, tmp_path):
    path = tmp_path / "scores [1].csv"
    path.write_bytes(AS_SAVED[form].encode())
    (tmp_path / "scores 1.csv").write_text("other\n1\n")
    table = read_table(path)
    assert numbers(table, find_column(table, "test score")).tolist() == [1.25, -20.5, 3, 4000.125]
    codes, groups = categories(table, find_column(table, "group"))
    assert (codes.tolist(), groups) == ([0, 1, 0, 1], ["a", "b"])


def test_parquet(tmp_path):
    duckdb.sql("select 1.5 as y, null::int as z").write_parquet(str(tmp_path / "t.parquet"))
    table = read_table(tmp_path / "t.parquet")
    np.testing.assert_equal([numbers(table, "y"), numbers(table, "z")], [[1.5], [np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"x,y\n", "no rows"),
        (b"x,y\n\xe9,1\n", "UTF-8"),
        (b"x,y\n1,2\n3\n4,5\n6,7\n", "numbers of cells"),
        (b"y,y\n1,2\n", "any of the columns 'y', 'y'"),
        (b"x,yy\n1,2\n", "did you mean 'yy'"),
        (b"x,y\n1,2\n2,12%\n", "'12%' in row 2"),
        (b"x;y\n1;2,5\n2;2.5\n3;1,5\n", "'2.5' in row 2"),
        (b"x;y\n1;1,234\n2;987\n", "two ways: '1,234' is 1.234 or 1234"),
        (b"x;y\n0,5;1.234\n2;987\n", "two ways: '1.234'"),
    ],
)
def test_a_bad_table_gets_its_cause(content, message, tmp_path):
    def read():
        table = read_table(tmp_path / "t.csv")
        return numbers(table, find_column(table, "y"))

    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read()


@pytest.mark.parametrize("title", ["", "Draws\n\n", "Draws;;\n;;\n"])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_decimal_comma_in_every_cell(title, separator, tmp_path):
    (tmp_path / "t.csv").write_text((title + "x;y;z\n" + "0,1;-0,2;0,3\n" * 3000).replace(";", separator))
    assert numbers(read_table(tmp_path / "t.csv"), "y").tolist() == [-0.2] * 3000


@pytest.mark.parametrize(
    ("other", "cell", "value"), [("0,5", "1,234", 1.234), ("0.5", "1,234", 1234), ("5", "1.234", 1.234)]
)
def test_other_columns_show_the_decimal_mark(other, cell, value):
    assert numbers(pd.DataFrame({"x": [other], "y": [cell]}), "y").tolist() == [value]


def test_missing_values_become_nan():
    frame = pd.DataFrame({"y": ["1e3", "NA", None, " ", "#N/A"], "z": pd.array([1, None, 2, 3, 4])})
    np.testing.assert_equal(numbers(frame, "y"), [1000, *[np.nan] * 4])
    np.testing.assert_equal(numbers(frame, "z"), [1, np.nan, 2, 3, 4])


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
