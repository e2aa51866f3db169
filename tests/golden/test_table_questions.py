"""Identifiers, times, sentinels and wild values never reach a model unasked."""

import numpy as np
import pandas as pd
import pytest

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Source
from shiftpair_golden.data.tables.extremes import extremes
from shiftpair_golden.data.tables.reading import infer_rows, rows_like
from shiftpair_golden.data.tables.sheet import Sheet
from shiftpair_golden.errors import InputError
from tests.support.tables import pumps

ROWS = 200
TABLE = pumps(ROWS).drop(columns=["wear", "mains"])
INPUTS = ["temperature", "vibration", "leak", "bearing"]
COUNT = np.arange(ROWS)
SHUFFLED = np.random.default_rng(0).permutation(ROWS)
DAYS = pd.date_range("2024-01-01", periods=20).repeat(10)[SHUFFLED]


def saved(folder, table, name="t.csv"):
    (table.to_csv if name.endswith("csv") else table.to_excel)(folder / name, index=False)
    return str(folder / name)


def read(folder, table, name="t.csv", **options):
    request = Request.of(target="strain", **options)
    sheet = Source(saved(folder, table, name)).test_part(request.wanted)
    return infer_rows(sheet, request, asking=True)


def names(rows):
    return [column.name for column in rows.columns]


def with_cells(column, rows, value):
    """`rows` as a spreadsheet counts."""
    table = TABLE.astype(object)
    table.loc[np.subtract(rows, 2), column] = value
    return table


@pytest.mark.parametrize(
    ("name", "cells", "file", "reason"),
    [
        ("sample_id", COUNT, "t.csv", "it names rows"),
        ("SampleID", SHUFFLED * 977, "t.csv", "it names rows"),
        ("when", DAYS, "t.csv", "it holds dates or times"),
        ("when", DAYS, "t.xlsx", "it holds dates or times"),
        ("when", DAYS.strftime("%d.%m.%y"), "t.csv", "it holds dates or times"),
        ("when", DAYS.strftime("%b %d, %Y"), "t.csv", "it holds dates or times"),
        ("when", DAYS.strftime("%d:15"), "t.csv", "it holds dates or times"),
    ],
)
def test_what_is_plainly_no_input_is_left_out_and_listed(tmp_path, name, cells, file, reason):
    table = TABLE.assign(**{name: cells})
    rows = read(tmp_path, table, file)
    assert (names(rows), rows.left_out) == (INPUTS, {name: reason})
    assert names(read(tmp_path, table, file, keep=name)) == [*INPUTS, name]


@pytest.mark.parametrize(
    ("name", "cells", "doubt"),
    [
        ("n", np.sqrt(COUNT), "rises from row to row"),
        ("n", -(COUNT // 5), "falls from row to row"),
        ("n", COUNT % 50, "rises from row to row"),
        ("n", SHUFFLED / 100, "takes each value once"),
        ("n", DAYS.as_unit("s").astype(int), "holds numbers that read as dates"),
        ("n", DAYS.as_unit("ms").astype(int), "holds numbers that read as dates"),
        ("n", DAYS.strftime("%Y%m%d"), "holds numbers that read as dates"),
        ("day", 45_300 + SHUFFLED % 8, "holds numbers that read as dates"),
        ("n", 45_300 + COUNT // 50, "holds numbers that read as dates"),
        ("time_ms", SHUFFLED // 3, "is named like a time"),
        ("pump_id", SHUFFLED % 7, "is named like an identifier"),
        ("n", [f"P{n % 50}" for n in SHUFFLED], "has 50 different words"),
    ],
)
def test_what_may_be_no_input_is_asked_about(tmp_path, name, cells, doubt):
    table = TABLE.assign(**{name: cells})
    with pytest.raises(InputError, match=f"'{name}' {doubt}.*--keep {name}.*--time"):
        read(tmp_path, table)
    assert names(read(tmp_path, table, keep=name)) == [*INPUTS, name]
    assert names(read(tmp_path, table, group=name)) == INPUTS


def test_readings_with_such_names_are_inputs(tmp_path, rng):
    more = {name: rng.normal(size=ROWS) for name in ("Id", "index", "cycle time")}
    more |= {"uv_index": SHUFFLED % 9, "setting": COUNT // 50, "adc": 45_300 + SHUFFLED % 8}
    assert names(read(tmp_path, TABLE.assign(**more))) == [*INPUTS, *more]


def test_arrays_and_an_imported_networks_columns_are_taken_as_they_stand(tmp_path):
    table = TABLE.assign(leak=COUNT)
    assert names(infer_rows(Sheet.of("X", table), Request.of(target="strain"))) == INPUTS
    path = saved(tmp_path, table)
    request = Request.of(target="strain", test=path)
    with pytest.raises(InputError, match="'leak' rises"):
        Reading.of(path, request, 0).split(ink=False)
    imported = Request.by(request, "either")
    assert names(Reading.of(path, imported, 0).split(ink=False)[0]) == INPUTS


@pytest.mark.parametrize(
    ("column", "lines", "value"),
    [
        ("strain", [77], 9999999),
        ("strain", [77, 90], -412.5),
        ("temperature", [77], 65535),
        ("temperature", range(77, 200), -9999),
        ("temperature", range(77, 90), -1000),
        ("vibration", [77], -999),
        ("vibration", [77], 1e30),
    ],
)
def test_an_extreme_value_is_asked_about_and_the_options_settle_it(tmp_path, column, lines, value):
    table = with_cells(column, lines, value)
    with pytest.raises(InputError, match=f"row 77, column '{column}': .* lies far") as raised:
        read(tmp_path, table)
    advised = str(raised.value).partition("--missing=")[2].split()[0]
    rows = read(tmp_path, table, missing=advised, drop_incomplete=True)
    assert rows.dropped == len(lines)
    assert rows.truth[:, 0].tolist() == TABLE.strain.drop(np.subtract(lines, 2)).tolist()
    assert len(read(tmp_path, table, keep_extremes=True)) == ROWS


def test_a_sentinel_among_classes_or_in_test_data_is_asked_about(tmp_path):
    with pytest.raises(InputError, match="row 2, column 'strain': -9999 lies far"):
        read(tmp_path, TABLE.assign(strain=[-9999, 0, 1, 2] * 50), targets_are="classes")
    test = saved(tmp_path, with_cells("temperature", [9], -9999), "u.csv")
    with pytest.raises(InputError, match=r"u\.csv, row 9, column 'temperature': -9999"):
        Reading.of(saved(tmp_path, TABLE), Request.of(target="strain", test=test), 0).split(
            ink=False
        )


@pytest.mark.parametrize("count", [50, 3000])
def test_honest_tails_are_not_extreme(rng, count):
    for _ in range(20):
        for values in (
            rng.lognormal(0, 2.5, count),
            rng.lognormal(3, 1.5, count).round() * (rng.random(count) < 0.3),
            rng.standard_t(2, count),
            rng.normal(1450, 2, count) * (rng.random(count) < 0.97),
            rng.integers(0, 100, count) * 1.0,
        ):
            assert not extremes(*np.unique(values, return_counts=True), target=True).size


def test_incomplete_rows_are_dropped_only_when_asked_and_never_in_predictions(tmp_path):
    table = with_cells("leak", [5, 6], "").assign(at=COUNT)
    table.loc[3, "bearing"], table.loc[10, "bearing"], table.loc[11, "strain"] = "air", "n.a.", 7
    table.loc[12, "at"], table.loc[13, "temperature"] = np.nan, 7
    options = {"missing": ["n.a.", "strain=7"], "time": "at"}
    with pytest.raises(InputError, match=r"row 5, column 'leak': .* missing.*--drop-incomplete"):
        read(tmp_path, table, **options)
    rows = read(tmp_path, table, drop_incomplete=True, **options)
    assert (rows.dropped, rows.columns[3].categories) == (5, ("ball", "plain", "roller"))
    assert rows.time.tolist() == np.delete(COUNT, [3, 4, 10, 11, 12]).tolist()
    sheet = Source(saved(tmp_path, with_cells("leak", [9], "-9999.0"))).test_part()
    request = Request.of(missing=-9999, drop_incomplete=True)
    with pytest.raises(InputError, match="row 9, column 'leak': the value is missing"):
        Dataset.joined(list(rows_like(sheet, rows.columns, (), request)))


def test_a_row_of_totals_is_no_sample(tmp_path):
    table = TABLE.drop(columns="bearing")
    table.loc["Total"] = table.sum()
    with pytest.raises(InputError, match="row 202 holds the totals"):
        read(tmp_path, table)


def test_a_quantity_is_no_set_of_classes(tmp_path):
    table = TABLE.assign(strain=TABLE.strain.round(1))
    with pytest.raises(InputError, match=r"looks like a quantity.*'ordinal'.*--categorical strain"):
        read(tmp_path, table, targets_are="classes")
    rows = read(tmp_path, table, targets_are="classes", categorical="strain")
    assert rows.labels.astype(float).tolist() == table.strain.tolist()
    rows = read(tmp_path, TABLE.assign(strain=SHUFFLED % 26), targets_are="classes")
    assert len(rows.targets[0].categories) == 26
