"""A sheet as the part to train on or the part to test on, whatever its targets are."""

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.tables.normal import normal_rows, rows_with_anomalies
from shiftpair_golden.data.tables.reading import all_rows_like, infer_rows
from shiftpair_golden.data.tables.sheet import Sheet


def training_rows(sheet: Sheet, request: Request, *, asking: bool = True) -> Dataset:
    """`asking` stops at doubtful columns and values."""
    if request.targets_are == "normal":
        return normal_rows(sheet, request)
    if request.like is not None:
        return all_rows_like(sheet, request.like, request)
    return request.with_levels(infer_rows(sheet, request, asking=asking))


def testing_rows(sheet: Sheet, like: Dataset, request: Request) -> Dataset:
    read = rows_with_anomalies if request.targets_are == "normal" else all_rows_like
    return read(sheet, like, request)
