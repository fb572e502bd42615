"""Tables as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import struct
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import polyakit as pk
from polyakit._tables import TableFile, categories, find_column, numbers, read_table
from polyakit.cli import main

CLEAN = "name,test score,group\n#1,1.25,é\n'tis,-20.5,b\nx',3,é\ny,4000.125,b\n"
FRAME = pd.read_csv(io.StringIO(CLEAN))
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def from_r(sep):
    return FRAME.rename(index=str).to_csv(sep=sep, index_label=False, quoting=csv.QUOTE_NONNUMERIC)


AS_SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace("test score", '"test score"').replace(",", "   ").replace("\n", " \n "),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("b\n", "b\r", 1),
    "no last line end": CLEAN.rstrip(),
    "empty lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "lines of spaces": " \n" + CLEAN.replace("\n", "\n \t \n"),
    "empty cells": CLEAN.replace("\n", "\n,,\n , ,\n,\n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "title": "Scores\n" + CLEAN,
    "title that is a heading": "Group\n" + CLEAN,
    "title of two lines": '"Scores\nin all",,\r\n' + CLEAN,
    "notes": "# one\n# two, three, 4\n# five, six, 7\n" + CLEAN,
    "many comments": "# note\n" * 300 + CLEAN,
    "padded title": "Scores;;\n;;\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "headings": "Name, Test_Score ,GROUP\n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",é", ', "é"').replace("x'", '"x, y"'),
    "line end in a cell": CLEAN.replace("x'", '"x\n""y"""'),
    "commas in cells": SEMICOLONS.replace("name", "name, first").replace("x'", "x, y"),
    "thousands": CLEAN.replace("4000.125", '"4,000.125"'),
    "german thousands": SEMICOLONS.replace("4000", "4.000"),
    "typeset": SEMICOLONS.replace("4000", "4\u202f000").replace("-", "\u2212"),
    "full width": CLEAN.replace("1.25", "\uff11\uff0e\uff125"),
    "pandas' index": FRAME.to_csv(),
    "R's tabs": from_r("\t"),
    "R's spaces": from_r(" "),
}
NAMED = [(), ("test score", "group")]


def assert_clean(table):
    assert numbers(table, find_column(table, "test score")).tolist() == [1.25, -20.5, 3, 4000.125]
    codes, groups = categories(table, find_column(table, "group"))
    assert [groups[code] for code in codes] == ["é", "b", "é", "b"]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def survey(saved, capsys):
    def run(content, options):
        path = content if isinstance(content, os.PathLike) else saved(content)
        with warnings.catch_warnings(action="default"):
            status = main(["survey", str(path), "--json", "--draws", "50", *options.split()])
        out, err = capsys.readouterr()
        rows = [] if status else json.loads(out or "[]")
        return {row.get("category", row.get("domain")): row["value"] for row in rows}, err

    return run


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("names", NAMED)
@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(form, names, saved):
    saved("other\n1\n", "scores 1.csv")
    assert_clean(read_table(saved(AS_SAVED[form], "scores [1].csv"), names))


@pytest.mark.parametrize("names", NAMED)
@pytest.mark.parametrize("above", ["Scores, 2020\n\n", "Year,2020,\nBy,me,\n", "Who,,What\n", "by,group\n"])
def test_notes_of_several_cells_are_left_out_aloud(above, names, saved):
    with pytest.warns(UserWarning, match="was taken for the header"):
        assert_clean(read_table(saved(above + CLEAN), names))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("rows", [0, 300_000])
def test_encodings(encoding, rows, saved):
    text = "\ufeff" * encoding.endswith("be") + "y\tg\r\n" + "1\tab\r\n" * rows + "2\tZürich €"
    table = read_table(saved(text.encode(encoding)))
    assert (len(table), table["g"].iloc[-1]) == (rows + 1, "Zürich €")


def zipped(content, *others):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("folder/t.csv", *others):
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "ZIP": lambda content: zipped(content, "__MACOSX/._t.csv"),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_files_are_read_whole_or_refused(ending, saved):
    assert_clean(read_table(saved(PACKERS[ending](CLEAN.encode()), f"t.csv.{ending}")))
    assert_clean(read_table(saved(PACKERS[ending](FRAME.to_parquet()), f"t.parquet.{ending}")))
    long = pd.DataFrame(np.random.default_rng(0).random((9000, 2)), columns=["a", "b"]).to_csv().encode()
    with pytest.raises(ValueError, match="cut short"):
        read_table(saved(PACKERS[ending](long)[:-30], f"t.csv.{ending}"))


def test_an_archive_of_two_files_is_refused(saved):
    with pytest.raises(ValueError, match="not one file"):
        read_table(saved(zipped(CLEAN, "other.csv"), "t.zip"))


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_pipes(name):
    line = [sys.executable, "-m", "polyakit", "survey", name, "--mean", "test score", "--json"]
    done = subprocess.run(line, input=CLEAN.encode("utf-16"), capture_output=True, check=True)
    assert json.loads(done.stdout)[0]["value"] == pytest.approx(FRAME["test score"].mean())


def test_a_folders_name_adds_no_column(tmp_path):
    (path := tmp_path / "year=2024" / "t.csv").parent.mkdir()
    path.write_text(CLEAN, encoding="utf-8")
    FRAME.to_parquet(path.with_suffix(".parq"))
    assert list(read_table(path)) == list(read_table(path.with_suffix(".parq"))) == list(FRAME)


def test_parquet_keeps_its_types_and_index(saved):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, 2**60, None]), "g": ["NA", "b", None], "y": [1.5, 2, 3]})
    table = read_table(saved(frame.astype({"g": "category"}).set_index("y").to_parquet(), "t.pq"))
    assert (categories(table, "id")[1], categories(table, "g")[1]) == ([2**60, 2**60 + 1], ["NA", "b"])
    assert numbers(table, "y").tolist() == [1.5, 2, 3]


def test_workbooks(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Made up"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Wave 1", index=False, startrow=3, startcol=1)
        book.sheets["Wave 1"]["B1"] = "Scores"
        pd.DataFrame({"y": [1.234, "2,5", "NA"]}).to_excel(book, sheet_name="Mixed", index=False)
        pd.DataFrame({"g": ["a", "b", "Total"], "z": [1, 2, 3]}).to_excel(book, sheet_name="Sum", index=False)
    assert_clean(read_table(path, ["group"]))
    assert_clean(read_table(TableFile(path, sheet="wave 1")))
    np.testing.assert_equal(
        numbers(read_table(TableFile(path, decimal=","), ["y"]), "y"), [1.234, 2.5, np.nan]
    )
    for sheet, message in (
        (None, "--sheet"),
        ("Wave1", "did you mean 'Wave 1'"),
        ("Sum", "row 4 of sheet 'Sum'"),
    ):
        with pytest.raises(ValueError, match=message):
            read_table(TableFile(path, sheet=sheet))


def write_stata(frame, path, labels):
    frame.to_stata(path, write_index=False, version=118, value_labels=labels)


def write_spss(frame, path, labels):
    pytest.importorskip("pyreadstat").write_sav(frame, str(path), variable_value_labels=labels)


@pytest.mark.parametrize(("ending", "write"), [("dta", write_stata), ("sav", write_spss)])
def test_value_labels(ending, write, tmp_path, survey):
    frame = pd.DataFrame({"sex": [1, 2, 1, 2, 2], "age": [20, 30, 40, 50, 99]})
    write(frame, path := tmp_path / f"t.{ending}", {"sex": {1: "mâle", 2: "femelle"}, "age": {99: "refused"}})
    assert "has 'refused' in row 5" in survey(path, "--total age --population 10")[1]
    means, _ = survey(path, "--mean age --by sex --missing-values refused --missing drop")
    assert means == pytest.approx({"mâle": 30, "femelle": 40})


def transport_file(rows):
    """Version 5, with a number y and 16 bytes of text g. The numbers are whole, from 0 to 15."""

    def card(kind, counts="0" * 30):
        return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{counts}  "

    def padded(content):
        return content + b" " * (-len(content) % 80)

    date = "01JAN24:00:00:00"
    cards = [card("LIBRARY"), f"{'SAS     SAS     SASLIB  9.4':64}{date}", f"{date:80}"]
    cards += [card("MEMBER", "000000000000000001600000000140"), card("DSCRPTR")]
    cards += [f"{'SAS     T       SASDATA 9.4':64}{date}", f"{date:80}", card("NAMESTR", f"{2:010}{0:020}")]
    fields = b"".join(
        struct.pack(">hhhh8s68xl52x", kind, 0, size, number, name.ljust(8), place)
        for number, (kind, size, name, place) in enumerate([(1, 8, b"y", 0), (2, 16, b"g", 8)], 1)
    )
    records = b"".join(
        bytes([0x41 * bool(y), y << 4, 0, 0, 0, 0, 0, 0]) + g.encode().ljust(16) for y, g in rows
    )
    return "".join(cards).encode() + padded(fields) + card("OBS").encode() + padded(records)


def test_a_sas_transport_file_keeps_its_zeros_and_last_rows(saved):
    content = transport_file([(0, "é"), (5, "b"), (7, ""), (15, "b"), (2, ""), (3, "")])
    table = read_table(saved(content, "t.xpt"))
    assert numbers(table, "y").tolist() == [0, 5, 7, 15, 2, 3]
    assert categories(table, "g")[0].tolist() == [1, 0, -1, 0, -1, -1]
    with pytest.raises(ValueError, match="one data set"):
        read_table(saved(content + content[240:], "t.xpt"))


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "dta", "xpt", "sas7bdat", "csv.gz"])
def test_a_file_of_another_format_gets_our_own_words(ending, saved):
    with pytest.raises(ValueError, match=rf"^\S*t\.{ending} is [^\n]*damaged[^\n]*$"):
        read_table(saved(CLEAN, f"t.{ending}"))


ROWS = "g,y,w\n" + "a,1,2\nb,2,2\n" * 2


@pytest.mark.parametrize("names", [(), ("y",)])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"x,y\n", "no rows"),
        (b"x,y", "no rows"),
        (b"x,y\n\x81,1\n", "--encoding"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding"),
        (("x,y\né,1\n" + "a,1\n" * 300_000).encode() + b"\xe9,2\n", "--encoding"),
        (b"x,y\n1,2\n3\n4,5\n6,7\n", "line 3 .* has 1 cell, but the header, on line 1, has 2"),
        ('Title\n\ng,y\n"a\nb",1\n\nc,2,3\nd,4\n', "line 7 .* has 3 cells"),
        (ROWS + "a,1,2\n" * 500 + "b,1\n", "line 506 "),
        ("x\ty\n1\t2\t3\n2\t3\t4\n", "line 2 .* has 3 cells, but the header"),
        ('y,g\n1,a\n2,"b\n3,c\n4,d\n', "line 3 .* quotation mark"),
        ('y,g\n1,"a\n2,b\n3,"c\n4,d\n', "line 2 .* quotation mark"),
        (ROWS + "\nSource: made up\n", "line 7 "),
        (ROWS + ",,\nMade up,,\n", "line 7 .* footnote"),
        (ROWS + "Note: a, b,\n", "line 6 .* footnote"),
        (ROWS + "Total,6,8\n", "line 6 .* totals"),
        (ROWS + ",6,8\n", "line 6 .* totals"),
        (ROWS + "\ufeff" + ROWS, "line 6 .* repeats the header"),
        (ROWS + "W,Y,G\n2,1,a\n", "line 6 .* repeats the header"),
        (ROWS + "g,y,w,z\n" + "a,1,2,3\n" * 2, "line 6 "),
        (ROWS + "g,y,w,z,x\n" + "a,1,2,3,4\n" * 20, "line 6 "),
        ("y,g\n1,a\ny,g,z\n" + "1,a,3\n" * 20, "line 3 "),
        ('"x"\t"y"\n"1"\t"2"\t\n"2"\t"3"\t\n', "line 2 .* has 3 cells"),
        ("1.5\n1.5,2\n2.5,3\n3.5,4\n", "line 2 "),
        (b"y,y\n1,2\n", "any of the columns 'y', 'y'"),
        (b"x,yy\n1,2\n", "did you mean 'yy'"),
        (b"x,y\n1,2\n2,12%\n", "'12%' in row 2"),
        (b"x;y\n1;2,5\n2;2.5\n3;1,5\n", "'2.5' in row 2"),
        (b'x,y\n"0,5","12,500"\n2,987\n', "two ways: '12,500' is 12.500 or 12500; .* --decimal"),
        (b"x;y\n0.5;1.234\n2;987\n", "two ways: '1.234' is 1.234 or 1234"),
        (b'y\n"1,234"\n987\n', "two ways"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str | bytes) else None,
)
def test_a_bad_table_gets_its_cause(content, message, names, saved):
    def read():
        table = read_table(saved(content), names)
        return numbers(table, find_column(table, "y"))

    with pytest.raises(ValueError, match=message):
        read()


@pytest.mark.parametrize("last", ["a,,", "17,,", ",3,2", "Total,1,2\nTotal,2,2"])
def test_a_last_row_with_gaps_is_data(last, saved):
    assert len(read_table(saved(ROWS + last))) == 5 + last.count("\n")


def test_any_table_comes_back_cell_for_cell(saved):
    rng = np.random.default_rng(0)
    pieces = [
        "a",
        "B c",
        "1",
        "2.5",
        "3,5",
        "x;y",
        "p|q",
        "t\tu",
        'say "hi"',
        "two\nlines",
        "é",
        "NA",
        "# no",
    ]
    for _ in range(150):
        width, sep = rng.integers(1, 5), rng.choice(list(",;\t|"))
        rows = [[f"h{j}" for j in range(width)], *rng.choice(pieces, (rng.integers(1, 7), width)).tolist()]
        quoting = csv.QUOTE_ALL if rng.random() < 0.3 else csv.QUOTE_MINIMAL
        csv.writer(text := io.StringIO(), delimiter=sep, quoting=quoting).writerows(rows)
        table = read_table(saved(text.getvalue()), ["h0"])
        assert [list(table), *table.to_numpy().tolist()] == rows


@pytest.mark.parametrize("names", [(), ("y",)])
@pytest.mark.parametrize(
    "cells",
    [
        ["1,5", "2,5", "-3"],
        ["tv", "tv;web", "web"],
        ["Bad Ems", "New York", "Ulm"],
        ["y", "n", "y"],
        ["1 200", "3 400"],
    ],
)
def test_one_column(cells, names, saved):
    assert read_table(saved("\n".join(["y", *cells])), names)["y"].tolist() == cells


@pytest.mark.parametrize("title", ["", "Draws\n\n", "Draws;;\n;;\n"])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_decimal_comma_in_every_cell(title, separator, saved):
    path = saved((title + "x;y;z\n" + "0,1;-0,2;0,3\n" * 3000).replace(";", separator))
    assert numbers(read_table(path), "y").tolist() == [-0.2] * 3000


@pytest.mark.parametrize(
    ("row", "decimal", "value"),
    [
        ("0.5;1,234", None, 1.234),
        ('"0,5",1.234', None, 1.234),
        ("0;0.123", None, 0.123),
        ("0;1.234.567", None, 1234567),
        ("0;1.234", ",", 1234),
        ("0;1.234", ".", 1.234),
        ('0,"1,234"', ".", 1234),
        ('0,"1,234"', ",", 1.234),
    ],
)
def test_the_decimal_mark_follows_from_the_column_and_the_separator(row, decimal, value, saved):
    path = saved(f"x{';' if ';' in row else ','}y\n{row}\n")
    assert numbers(read_table(TableFile(path, decimal=decimal)), "y").tolist() == [value]


def test_numbers_keep_every_digit(saved):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    for options in {}, {"sep": ";", "decimal": ","}:
        path = saved(pd.DataFrame({"y": values}).to_csv(**options))
        assert numbers(read_table(path), "y").tolist() == values.tolist()


def test_missing_values_become_nan():
    frame = pd.DataFrame({"y": ["1e3", "NA", None, " ", "#N/A"], "z": pd.array([1, None, 2, 3, 4])})
    np.testing.assert_equal(numbers(frame, "y"), [1000, *[np.nan] * 4])
    np.testing.assert_equal(numbers(frame, "z"), [1, np.nan, 2, 3, 4])


@pytest.mark.parametrize(
    "spellings",
    [
        ["Male", "male ", "MALE", "Male."],
        ["Bad Ems", "Bad\u00a0Ems", "Bad  Ems"],
        ["1", "1.0", "01", "1,00"],
        ["18-24", "18 - 24"],
    ],
)
def test_spellings_of_one_category(spellings):
    with pytest.warns(UserWarning, match="spellings were merged"):
        codes, labels = categories(pd.DataFrame({"g": [*spellings[::-1], spellings[0]]}), "g")
    assert (set(codes), labels) == ({0}, spellings[:1])


@pytest.mark.parametrize(
    "column",
    [
        ["1.1", "1.10", "10", "1", "-1", "1 0", "0", "1e1"],
        [str(2**60), str(2**60 + 1)],
        pd.Categorical(["Aa", "AA"]),
    ],
)
def test_categories_that_stay_apart(column):
    assert len(categories(pd.DataFrame({"g": column}), "g")[1]) == len(column)


REGIONS = "g,y\n" + "EU,1\nNA,2\nAS,-99\n" * 4


def test_what_is_missing_is_said_and_can_be_chosen(survey):
    assert "'g' is missing (4 spelt 'NA') in rows 2, 5" in survey(REGIONS, "--proportion g")[1]
    assert "(4 spelt '.')" in survey(REGIONS.replace("NA", "."), "--proportion g")[1]
    shares, said = survey(REGIONS, "--proportion g --missing drop")
    assert shares == pytest.approx({"AS": 0.5, "EU": 0.5})
    assert "4 rows were dropped, as column 'g' is missing there (4 spelt 'NA')" in said
    means, said = survey(REGIONS, "--mean y --by g --missing drop --missing-values -99")
    assert means == pytest.approx({"EU": 1, "NA": 2})
    assert "4 spelt '-99'" in said


def test_saved_weights_leave_every_cell_as_it_was(survey, tmp_path):
    lines = ["g,y,w", "NA,007,1.50", " a ,.,2", "A,-,1e0", ",-3,1"]
    survey("\n".join(lines), f"--weights w --out-weights {tmp_path / 'out.csv'}")
    assert [line.rpartition(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()] == lines


def test_spaces_before_quotes_far_down(saved):
    assert read_table(saved("y, g\n" + "1, a\n" * 300 + '2, "b, c"\n'))["g"].iloc[-1] == "b, c"


def test_the_users_own_function_sees_gaps(saved):
    post = pk.survey.posterior(saved("y,g\n1,a\nNA,\n3,a\n"), draws=4)
    assert post.apply(lambda frame, _: frame["y"].astype(float).mean() + frame["g"].isna().sum()).value == 3


def test_options_settle_a_file(survey):
    text = "g:y\nБ:1.500\nБ:2.500\n".encode("cp1251")
    assert survey(text, "--mean y --by g --sep : --encoding cp1251 --decimal ,")[0] == {"Б": 2000}


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_tables_of_other_libraries(kind):
    table = kind({"g": ["a", "b"] * 10, "y": np.arange(20.0)})
    assert pk.survey.posterior(table, draws=4).mean("y", by="g").value.to_dict() == {"a": 9, "b": 10}
