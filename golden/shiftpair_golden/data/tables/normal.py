"""Tables for anomalies: normal rows to train on, and test rows whose target is 0 for normal."""

import shlex

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import LABEL, Column, Dataset
from shiftpair_golden.data.request import USUAL_TARGETS, Request, columns_in
from shiftpair_golden.data.tables.cells import Missing, as_numbers, as_texts
from shiftpair_golden.data.tables.columns import looks_like_labels
from shiftpair_golden.data.tables.reading import all_rows_like, infer_rows
from shiftpair_golden.data.tables.sheet import Parsing, Sheet, name_key
from shiftpair_golden.errors import InputError, listed, require

_FLAGS = ("false", "true")


def normal_rows(sheet: Sheet, request: Request) -> Dataset:
    """All of a sheet, with a target of zeros. A target that it has itself is never an input."""
    like, target = request.like, _target_in(sheet, request)
    left_out = {}
    if target and name_key(target) not in _keys(sheet, request.ignore):
        _check_all_normal(sheet, target, request)
        left_out[target] = "it is the target, and 0 in every row"
    elif request.target and not target and request.test is None:
        sheet.position(columns_in(request.target, sheet.header)[0])
    if like is None:
        ignored = (*request.ignore, *left_out)
        rows = infer_rows(sheet, request.model_copy(update={"ignore": ignored}), asking=True)
        _check_no_labels(sheet, rows, request)
    else:
        rows = all_rows_like(sheet, like.model_copy(update={"targets": ()}), request)
    return all_normal(rows.model_copy(update={"left_out": rows.left_out | left_out}))


def rows_with_anomalies(sheet: Sheet, like: Dataset, request: Request) -> Dataset:
    """Test rows, in the columns of `like`. They are all normal if they have nothing else."""
    # Extreme values are what such data is for.
    lenient = request.model_copy(update={"keep_extremes": True})
    stated = columns_in(request.target, sheet.header)
    target = sheet.header[sheet.position(stated[0])] if stated else _target_in(sheet, request)
    if target:
        wanted = like.model_copy(update={"targets": (_numbers_or_flags(sheet, target, request),)})
        rows = all_rows_like(sheet, wanted, lenient)
        check_truth(f"{sheet.name}: the target {target!r}", rows.truth[~np.isnan(rows.truth)])
        return rows.model_copy(update={"targets": (Column(name=target),)})
    known = [*like.left_out, *(each.name for each in like.columns), request.time, request.group]
    known += [like.window.time, like.window.group] if like.window else []
    explained = _keys(sheet, request.ignore) | {name_key(name) for name in known if name}
    if others := [name for name in sheet.header if name and name_key(name) not in explained]:
        raise InputError(
            f"say with --target which column of {sheet.name} is 0 for normal. Beside the inputs it "
            f"has {listed(others)}. If every row is normal, remove those"
        )
    return all_normal(all_rows_like(sheet, like.model_copy(update={"targets": ()}), lenient))


def all_normal(rows: Dataset) -> Dataset:
    truth = np.zeros((len(rows), 1))
    return rows.model_copy(update={"targets": (Column(name=LABEL),), "truth": truth})


def check_truth(what: str, truth: Array) -> None:
    """Codes such as 1 and -1 would make every sample an anomaly."""
    values = [f"{value:g}" for value in np.unique(truth)]
    require(
        len(values) == 1 or not truth.all(),
        f"{what} must be 0 for a normal sample, and holds only {listed(values, 5)}",
    )


def _keys(sheet: Sheet, names: tuple[str, ...]) -> set[str]:
    return set(map(name_key, columns_in(names, sheet.header)))


def _target_in(sheet: Sheet, request: Request) -> str | None:
    stated, like = _keys(sheet, request.target), request.like
    require(len(stated) <= 1, "anomaly takes one --target, which is 0 for normal")
    inputs = _keys(sheet, request.keep)
    usual = set(USUAL_TARGETS)
    if like is not None:
        inputs |= {name_key(column.name) for column in like.columns}
        usual.add(name_key(like.targets[0].name))
    require(not stated & inputs, f"--target names {listed(stated)}, which is an input")
    found = [name for name in sheet.header if name_key(name) in (stated or usual - inputs)]
    require(len(found) <= 1, f"say with --target which of {listed(found)} is 0 for normal")
    return found[0] if found else None


def _spellings(sheet: Sheet, target: str, request: Request) -> dict[str, object]:
    """Each text that the column holds, in the order of its first row, with that row."""
    place, found = sheet.position(target), dict[str, object]()
    missing = Missing(sheet, place, request.missing)
    for chunk in filter(len, sheet.chunks(Parsing())):
        positions, texts = as_texts(chunk.iloc[:, place])
        absent = missing.among(texts)
        for first in sorted(np.unique(positions, return_index=True)[1].tolist()):
            if not absent[positions[first]]:
                found.setdefault(str(texts[positions[first]]), chunk.index[first])
    return found


def _numbers_or_flags(sheet: Sheet, target: str, request: Request) -> Column:
    found = _spellings(sheet, target, request)
    if found and set(map(name_key, found)) <= set(_FLAGS):
        return Column(name=target, categories=_FLAGS)
    for (text, row), number in zip(found.items(), as_numbers(found), strict=True):
        if np.isnan(number):
            message = "is no number. The target is 0 for normal and 1 for an anomaly"
            raise sheet.fault(row, target, f"{listed([text])} {message}")
    return Column(name=target)


def _check_all_normal(sheet: Sheet, target: str, request: Request) -> None:
    found, quoted = _spellings(sheet, target, request), shlex.quote(target)
    for (text, row), number in zip(found.items(), as_numbers(found), strict=True):
        if number != 0 and name_key(text) != _FLAGS[0]:
            others = f" If all are normal, give --ignore {quoted}, or for an input, --keep {quoted}"
            raise sheet.fault(
                row,
                target,
                f"{listed([text])} is not 0, and anomaly trains on normal rows "
                f"alone. Move those that are not normal to the --test data."
                f"{others * (request.like is None)}",
            )


def _check_no_labels(sheet: Sheet, rows: Dataset, request: Request) -> None:
    """As an input, a label would find every anomaly of the test data, and none in the field."""
    settled = _keys(sheet, request.keep + request.categorical)
    for column, values in zip(rows.columns, rows.values.T, strict=True):
        if name_key(column.name) not in settled and looks_like_labels(column.name, values):
            quoted = shlex.quote(column.name)
            raise InputError(
                f"{sheet.name}: the column {column.name!r} looks like labels. If it is 0 for "
                f"normal, give --target {quoted}. If it is a real input, give --keep {quoted}. "
                "If it is neither, name it in --ignore"
            )
