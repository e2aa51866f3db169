"""Files as people save them give the clean file's rows, or a message with row and column."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from shiftpair_golden.data import limits
from shiftpair_golden.data.dataset import Column
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Source
from shiftpair_golden.data.tables import reading, text_files
from shiftpair_golden.data.tables.reading import infer_rows, rows_like
from shiftpair_golden.errors import InputError
from tests.support.tables import WEAR, pumps

TABLE = pumps(40)
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()


def read(path, target="wear", levels=WEAR, **options):
    request = Request.of(target=target, levels=levels, **options)
    return infer_rows(Source(str(path)).test_part(request.wanted), request, asking=True)


def read_text(folder, text, *arguments, **options):
    (folder / "t.csv").write_bytes(text.encode())
    return read(folder / "t.csv", *arguments, **options)


def sheet_of(folder, text, wanted=()):
    (folder / "t.csv").write_text(text)
    return Source(str(folder / "t.csv")).test_part(wanted)


def assert_clean(rows):
    assert [c.name.lower() for c in rows.columns] == list(TABLE.columns[:-1])
    assert [w.lower() for w in rows.columns[3].categories] == ["ball", "plain", "roller"]
    expected = TABLE.assign(bearing=TABLE.bearing.map({"ball": 0, "plain": 1, "roller": 2}))
    np.testing.assert_allclose(rows.values, expected.iloc[:, :-1], rtol=1e-12)
    assert rows.labels.tolist() == TABLE.wear.tolist()


SAVED = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "single spaces": TABLE.to_csv(index=False, sep=" "),
    "single spaces, decimal commas": "# a note\n" + TABLE.to_csv(index=False, sep=" ", decimal=","),
    "aligned": "Pumps by wear\n" + TABLE.astype(str).to_string(index=False).replace("\n", " \n"),
    "spaces under a comment": "# " + CLEAN.replace(",", " "),
    "semicolons, quoted": TABLE.to_csv(index=False, sep=";", quoting=2),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "decimal commas, tabs": TABLE.to_csv(index=False, sep="\t", decimal=","),
    "decimal commas, quoted": TABLE.to_csv(index=False, decimal=","),
    "byte-order mark, CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "titles": f"Pumps, by wear\nExported 2026-01-02\n\n{CLEAN}",
    "padded titles": f"Wear,,,,,,\n,,,,,,\n{CLEAN},,,,,,\n",
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "comments": "\n".join(["# a, b", HEADER, "#x", *LINES[:9], "# 1,2,3,4,5,6,7,8,9", *LINES[9:]]),
    "header as a comment": f"# {CLEAN}",
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n  \n,,,,,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": "\n".join([HEADER.upper(), *LINES[:20], *map(str.title, LINES[20:])]),
    "an index": TABLE.to_csv(),
    "last separators": CLEAN.replace("\n", ",\n"),
    "last separators in rows": "\n".join([HEADER, *(f"{line}," for line in LINES)]),
    "typographic minus": "\n".join([HEADER, *(re.sub("^-", "\u2212", each) for each in LINES)]),
}


@pytest.mark.parametrize("block", [1 << 20, 900])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_each_way_of_saving_gives_the_clean_rows(tmp_path, monkeypatch, text, block):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", block)
    assert_clean(read_text(tmp_path, text))


def test_numbers_parsed_in_bulk_equal_those_read_as_text(tmp_path, monkeypatch, rng):
    numbers = (rng.normal(size=60) * 10.0 ** rng.integers(-30, 30, 60)).tolist()
    spelled = [*map(repr, numbers), "+5", " 7 ", "1E3", ".5", "5.", "007", str(2**63 + 1)]
    rows = [f"{cell},0{n % 2},{n}" for n, cell in enumerate(spelled)]
    text = "\n".join(["a,code,y", "0.5,00,0", *rows])
    as_text = read_text(tmp_path, text, "y", None, categorical="code")
    monkeypatch.setattr(text_files, "_OPENING_CHARACTERS", 1)
    in_bulk = read_text(tmp_path, text, "y", None, categorical="code")
    assert in_bulk.fingerprint() == as_text.fingerprint()
    assert in_bulk.columns[1].categories == ("00", "01")
    with pytest.raises(InputError, match="row 3, column 'a': 'True' is not a number"):
        list(rows_like(sheet_of(tmp_path, "a,b\n0.5,1\nTrue,2\nFalse,3\n"), in_bulk.columns[:1]))


def test_a_workbook_with_a_title_and_a_second_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Pumps"
    assert_clean(read(tmp_path / "t.xlsx"))
    TABLE.assign(leak=TABLE.leak.mask(TABLE.index == 5)).to_excel(tmp_path / "t.xlsx", startrow=2)
    with pytest.raises(InputError, match="row 9, column 'leak': the value is missing"):
        read(tmp_path / "t.xlsx")


def test_npz_files_of_columns_and_of_arrays(tmp_path, rng):
    np.savez(tmp_path / "t.npz", **{name: np.array(TABLE[name].tolist()) for name in TABLE})
    assert_clean(read(tmp_path / "t.npz"))
    x, y = rng.random((30, 4, 5)), np.arange(30) % 3
    np.savez(tmp_path / "t.npz", x_train=x[:20], y_train=y[:20], x_test=x[20:], y_test=y[20:])
    train, test = Reading.of(str(tmp_path / "t.npz"), Request(), 0).split(ink=False)
    assert (len(train), train.columns[19].name) == (20, "x19")
    assert (test.values == x[20:].reshape(10, 20)).all()
    assert (test.truth[:, 0] == y[20:]).all()


def with_cell(row, column, text, **saving):
    """`row` as a spreadsheet counts, under a title and an empty line."""
    table = TABLE.astype(object)
    table.loc[row - 4, column] = text
    return "Title\n\n" + table.to_csv(index=False, **saving)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_cell(30, "leak", ""), "row 30, column 'leak': the value is missing"),
        (with_cell(4, "leak", "NaN"), r"row 4, column 'leak': the value is missing \('NaN'\)"),
        (with_cell(9, "bearing", "?"), "row 9, column 'bearing': the value is missing"),
        (with_cell(43, "vibration", "high"), "row 43, column 'vibration': 'high' is not a number"),
        (with_cell(7, "mains", "fifty"), "row 7, column 'mains': 'fifty' is not a number"),
        (with_cell(7, "leak", "inf"), "row 7, column 'leak': 'inf' is too large"),
        (with_cell(8, "wear", "worn"), "row 8, column 'wear': 'worn' is not one of 'low', "),
        (with_cell(40, "vibration", "1,250"), "row 40, .* thousands separator"),
        (with_cell(40, "vibration", "1.250,5", sep=";"), "row 40, .* thousands separator"),
        (with_cell(40, "vibration", "12,5", sep=";"), "row 40, .* another decimal mark"),
        (with_cell(5, "vibration", "12,5", sep=";"), "row 5, .* another decimal mark"),
        (CLEAN + "1,2\n", "row 42 has fewer cells than the header's 7"),
        (CLEAN + LINES[0] + ",7\n", "row 42 has more cells"),
        (CLEAN + LINES[0] + ",7,8\n", "row 42 has more cells"),
        (CLEAN + '"open\n1\n', "row 42: a quotation mark is never closed"),
        (CLEAN.replace("leak", "mains"), "2 columns named 'mains'"),
        (CLEAN.replace("wear", "state"), "no column 'wear'. Its columns are 'temperature', "),
        (TABLE.assign(wear="low").to_csv(), "row 2, column 'wear': .* two levels"),
        ("1,2,3\n4,5,6\n", "row of column names"),
        ("\n".join(LINES), "has no header: it starts with the values '-38.49'"),
        ("a,x\nb,y\na,y\nb,x\n", "has no header"),
        (with_cell(30, "leak", "", sep=" "), "row 30 has fewer cells than the header's 7"),
        (CLEAN.replace(",ball,", ',"ball,', 1).replace(",plain,", ',plain",'), "look like rows"),
        (CLEAN.replace(",50,", ",5\0000,", 1), "zero bytes"),
        (HEADER, "no rows under its header"),
        ("\n \n", "is empty"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
@pytest.mark.parametrize("opening", [1 << 16, 60])
def test_a_fault_is_named_with_its_place(tmp_path, monkeypatch, text, cause, opening):
    monkeypatch.setattr(text_files, "_OPENING_CHARACTERS", opening)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def test_a_file_that_is_not_utf8_says_how_to_save_it(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode("utf-16"))
    with pytest.raises(InputError, match="Save it as 'CSV UTF-8'"):
        read(tmp_path / "t.csv")


def test_words_are_never_sorted_into_levels_and_a_target_never_guessed(tmp_path):
    with pytest.raises(InputError, match=r"row 2, column 'wear': words have no order.*--levels"):
        read_text(tmp_path, CLEAN, levels=None)
    with pytest.raises(InputError, match="say with --target"):
        read_text(tmp_path, CLEAN, None)
    assert read_text(tmp_path, CLEAN.replace("wear", "Label"), None).targets[0].name == "Label"


def test_several_targets_each_with_its_own_levels(tmp_path):
    text = CLEAN.replace("strain", '"strain, %"')
    rows = read_text(tmp_path, text, ["strain, %", "wear"], ["wear=high,medium,low"])
    assert [target.categories for target in rows.targets] == [(), ("high", "medium", "low")]
    assert rows.truth[:, 0].tolist() == TABLE.strain.tolist()


def test_columns_that_name_rows_are_left_out_and_odd_categories_kept(tmp_path):
    more = TABLE.assign(
        id=range(40),
        serial=[f"P{n}" for n in range(40)],
        doors=["2", "3", "4", "5more"] * 10,
        line=[1, 2] * 20,
    )
    more.insert(0, "colour", ["#f00", "#0f0\nlime"] * 20)
    rows = read_text(tmp_path, more.to_csv(index=False), categorical="line", ignore="leak,mains")
    assert rows.left_out == {"id": "it names rows", "serial": "it names rows"}
    assert {c.name: c.categories for c in rows.columns if c.name not in TABLE} == {
        "colour": ("#0f0\nlime", "#f00"),
        "doors": ("2", "3", "4", "5more"),
        "line": ("1", "2"),
    }
    assert len(rows) == 40


def test_later_files_are_matched_by_name_and_held_to_the_categories(tmp_path):
    first = read_text(tmp_path, CLEAN)

    def again(table):
        table.to_csv(tmp_path / "u.csv", index=False)
        return next(rows_like(Source(str(tmp_path / "u.csv")).test_part(), first.columns))

    assert (again(TABLE.iloc[:, ::-1].assign(note="", wear="")).values == first.values).all()
    with pytest.raises(InputError, match="row 2, column 'bearing': 'air' is not one of 'ball'"):
        again(TABLE.assign(bearing="air"))
    with pytest.raises(InputError, match="no column 'leak'"):
        again(TABLE.drop(columns="leak"))


def test_limits_are_checked_before_any_cell_is_read(tmp_path):
    with pytest.raises(InputError, match="2,000,001 rows, and training takes up to 2,000,000"):
        read_text(tmp_path, "a,wear\n" + "?,?\n" * (limits.MAX_ROWS + 1))
    wide = ",".join(map("c{}".format, range(5000)))
    with pytest.raises(InputError, match="5,001 columns"):
        read_text(tmp_path, f"{wide},wear\n{wide},low\n")
    with pytest.raises(InputError, match="2 to 256 levels, not 300"):
        Request.of(target="wear", levels=300)


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y", "%d %b %Y"])
def test_the_time_and_the_group_are_read_and_are_no_inputs(tmp_path, form):
    days = pd.date_range("1970-01-02", periods=40)
    table = TABLE.assign(at=days.strftime(form), pump=["A1", "a1 ", "7", "7.0"] * 10)
    rows = read_text(tmp_path, table.to_csv(index=False), time="at", group="pump")
    assert_clean(rows)
    assert rows.time.tolist() == [86_400 * day for day in range(1, 41)]
    assert rows.group.tolist() == ["a1", "a1", "7", "7"] * 10


def test_a_time_is_a_number_or_a_date_that_reads_one_way(tmp_path):
    def times(cells):
        return read_text(tmp_path, TABLE.assign(at=cells).to_csv(index=False), time="at").time

    assert times(np.arange(40) / 4).tolist() == [n / 4 for n in range(40)]
    with pytest.raises(InputError, match="row 3, column 'at': '01/02/2024' may start with the day"):
        times(["01/01/2024", "01/02/2024"] * 20)
    with pytest.raises(InputError, match="row 41, column 'at': 'soon' is not a number, or a time"):
        times(["2024-01-01"] * 39 + ["soon"])


def test_a_gzipped_table_is_read_and_a_cut_one_refused(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    (tmp_path / "t.csv.gz").write_bytes(packed)
    assert_clean(read(tmp_path / "t.csv.gz"))
    (tmp_path / "t.csv.gz").write_bytes(packed[:-20])
    with pytest.raises(InputError, match="damaged gzip"):
        read(tmp_path / "t.csv.gz")


@pytest.mark.parametrize("block", [1 << 20, 1])
def test_no_row_is_taken_for_a_comment_or_a_blank(tmp_path, monkeypatch, block):
    tagged = TABLE.set_axis([f"# {n}" for n in range(40)]).to_csv(index_label="tag")
    assert_clean(read_text(tmp_path, tagged))
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", block)
    lone = [Column(name="a")]
    parts = rows_like(sheet_of(tmp_path, "a\n1\n# note\n2\n\n"), lone)
    assert [row for part in parts for row in part.values.tolist()] == [[1], [2]]
    for gap in ("", '""', "#N/A"):
        with pytest.raises(InputError, match="row 3, column 'a': the value is missing"):
            list(rows_like(sheet_of(tmp_path, f"a\n1\n{gap}\n2\n"), lone))


def values_in(folder, text):
    parts = rows_like(sheet_of(folder, text, ["a"]), [Column(name="a"), Column(name="b")])
    return [row for part in parts for row in part.values.tolist()]


@pytest.mark.parametrize("opening", [1 << 16, 1])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_short_row_is_refused_though_its_last_column_is_not_read(
    tmp_path, monkeypatch, separator, opening
):
    monkeypatch.setattr(text_files, "_OPENING_CHARACTERS", opening)
    text = 'a,b,c,\n0.5,2,"x\ny"\n3,4,\n# note\n'.replace(",", separator)
    assert values_in(tmp_path, text) == [[0.5, 2], [3, 4]]
    with pytest.raises(InputError, match=r"row 5 has fewer cells .* remove the row"):
        values_in(tmp_path, f"{text}6{separator}7\n")


def test_a_short_row_is_refused_where_each_row_ends_in_a_separator(tmp_path):
    text = "a,b,c\n1,2,x,\n3,4,,\n5,6,x\n"
    assert values_in(tmp_path, text) == [[1, 2], [3, 4], [5, 6]]
    with pytest.raises(InputError, match="row 5 has fewer cells"):
        values_in(tmp_path, text + "7,8,\n")


def test_a_short_row_is_incomplete_in_training(tmp_path):
    lines = TABLE.assign(note="x").to_csv(index=False).splitlines()
    text = "\n".join([*lines[:9], LINES[0], *lines[9:]])
    with pytest.raises(InputError, match=r"row 10 has fewer cells .* --drop-incomplete"):
        read_text(tmp_path, text, ignore="note")
    rows = read_text(tmp_path, text, ignore="note", drop_incomplete=True)
    assert_clean(rows)
    assert rows.dropped == 1


@pytest.mark.parametrize("block", [1 << 20, 1])
@pytest.mark.parametrize("empty", [",", " , ", '"",""'])
def test_a_row_of_separators_is_skipped_only_at_the_end(tmp_path, monkeypatch, empty, block):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", block)
    text = f"a,b\n1,2\n\n  \n# note,\n3,4\n{empty}\n{empty}\n\n"
    assert values_in(tmp_path, text) == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="row 7 holds only separators"):
        values_in(tmp_path, text + "5,6\n")


def test_a_sample_of_the_rows_keeps_their_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_SAMPLE_ROWS", 10)
    assert_clean(read_text(tmp_path, CLEAN))
    assert_clean(read_text(tmp_path, CLEAN.replace("\n", "\n,,\n")))
    with pytest.raises(InputError, match="row 10 has more cells"):
        read_text(tmp_path, CLEAN.replace(LINES[8], LINES[8] + ",7,8"))


@pytest.mark.parametrize(
    "form",
    [
        "{}%",
        "{}.5 %",
        "({})",
        "${}.00",
        "€ {}",
        "{},50 €",
        "USD {}",
        "{} m/s²",
        "{}°C",
        "<{}",
        "0x{}",
    ],
)
@pytest.mark.parametrize("different", [4, 36])
def test_numbers_with_units_are_refused_at_the_first(tmp_path, form, different):
    cells = ["7"] * 4 + [form.format(10 + n % different) for n in range(36)]
    with pytest.raises(InputError, match=r"row 6, column 'load': .* is not a plain number"):
        read_text(tmp_path, TABLE.assign(load=cells).to_csv(index=False))


def numbers_in(folder, cells, other="5", separator=";", **options):
    text = "".join(
        f'"{a}"{separator}"{b}"\n' for a, b in [("a", "b"), *((c, other) for c in cells)]
    )
    parts = rows_like(sheet_of(folder, text), [Column(name="a")], (), Request.of(**options))
    return [value for part in parts for value in part.values[:, 0]]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["2.619", "564", "1.000.000,5"], {"decimal": "comma"}, [2619, 564, 1_000_000.5]),
        (["2.619", "1,250.5", "1 250", "1'250"], {"decimal": "point"}, [2.619, 1250.5, 1250, 1250]),
        (["2.619", "0.125"], {}, [2.619, 0.125]),
        (["2,619", "12,5"], {}, [2.619, 12.5]),
        (["2.619"], {"other": "0.5"}, [2.619]),
        (["2.619", "1.449"], {"separator": ","}, [2.619, 1.449]),
        (["2.619"] * 30 + ["2.5"], {}, [2.619] * 30 + [2.5]),
    ],
)
def test_the_option_or_the_file_settles_the_marks(tmp_path, monkeypatch, cells, options, expected):
    monkeypatch.setattr(text_files, "_OPENING_CHARACTERS", 20)
    assert numbers_in(tmp_path, cells, **options) == expected


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2.619", {}),
        ("2,619", {}),
        ("2.619", {"separator": ","}),
        ("2.619", {"separator": "\t"}),
        ("2.619", {"other": "0,5"}),
    ],
)
def test_a_mark_that_reads_two_ways_is_asked_about(tmp_path, cell, options):
    with pytest.raises(InputError, match=r"row 3, column 'a': .* thousands .* --decimal"):
        numbers_in(tmp_path, ["564", cell], **options)


def test_a_workbooks_own_numbers_have_no_marks(tmp_path):
    table = pd.DataFrame({"a": [2.619, 564, "1.250,5"], "y": [1, 2, 3]})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    rows = read(tmp_path / "t.xlsx", "y", None, decimal="comma")
    assert rows.values[:, 0].tolist() == [2.619, 564, 1250.5]
    table[:2].to_excel(tmp_path / "t.xlsx", index=False)
    assert read(tmp_path / "t.xlsx", "y", None).values[:, 0].tolist() == [2.619, 564]
