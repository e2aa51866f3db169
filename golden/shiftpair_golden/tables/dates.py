"""Dates and times of day, as seconds."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.tables.sheet import Sheet

_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f")
_EXAMPLE = "2024-01-31 13:45:00"


def seconds(sheet: Sheet, cells: "pd.Series[Any]", column: str) -> Floats:
    """Seconds since 1970. Day and month may come in either order, where the column settles it."""
    texts = cells.astype(str).str.strip().to_numpy(object)
    readings = [_parsed(texts, form) for form in _formats(texts[0])]
    whole = [reading for reading in readings if np.isfinite(reading).all()]
    if not whole:
        place = max(int(np.isnan(reading).argmax()) for reading in readings)
        message = f"{texts[place]!r} is not a number, or a time such as {_EXAMPLE}"
        raise sheet.fault(cells.index[place], column, message)
    if (differing := whole[0] != whole[-1]).any():
        place = int(differing.argmax())
        message = f"{texts[place]!r} may start with the day or the month. Write it as {_EXAMPLE}"
        raise sheet.fault(cells.index[place], column, message)
    return whole[0]


def _formats(text: str) -> list[str]:
    if text[:4].isdecimal() and text[4:5] in "-/.":
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guessed = [guess_datetime_format(text, dayfirst=first) for first in (False, True)]
    return [form for form in guessed if form] or list(_CLOCKS)


def _parsed(texts: Array, form: str) -> Floats:
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return np.array((moments - pd.Timestamp(0, tz="UTC")).total_seconds(), float)
