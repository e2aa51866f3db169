"""Samples in the form that a finished model takes, a chunk at a time."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from shiftpair_golden.data.clips import Clips
from shiftpair_golden.data.dataset import Dataset, columns_of
from shiftpair_golden.data.file_codes import decoded
from shiftpair_golden.data.images import ImageArray, Images
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Part, Source, as_images, as_sheet, part_to_test
from shiftpair_golden.data.windows import every_window
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.options.data import CellOptions

_CHUNK, _CHUNK_BYTES = 8192, 1 << 26


class Stream(NamedTuple):
    """About the `expected` number of samples, perhaps of a test part only."""

    chunks: Iterator[Dataset]
    expected: int
    test_part: bool = False


def samples_for(form: InputFormat, data: str, options: CellOptions | None = None) -> Stream:
    """All of `data`, or its test part if it has one, as a model of this format takes it."""
    source = Source(data, decode=partial(decoded, form))
    parts = source.parts([column.name for column in columns_of(form)])
    return stream_of(form, part_to_test(parts), options)._replace(test_part="test" in parts)


def stream_of(form: InputFormat, part: Part, options: CellOptions | None = None) -> Stream:
    if form.encoding not in ("table", "windows"):
        return _of_images(form, as_images(part))
    # pandas is slow to load, and only tables need it.
    from shiftpair_golden.data.tables.reading import instants_like, rows_like

    cells = options.model_dump(include=set(CellOptions.model_fields)) if options else {}
    columns, request = tuple(columns_of(form)), Request(**cells, sliding=form.window)
    if form.window and isinstance(part, Clips):
        clips = (every_window(part.name, [each]) for each in part.instants(request, columns))
        return Stream(chain.from_iterable(clips), len(part.paths))
    sheet = as_sheet(part)
    if not form.window:
        return Stream(rows_like(sheet, columns, (), request), sheet.rows)
    windows = every_window(sheet.name, instants_like(sheet, columns, request))
    return Stream(windows, sheet.rows // form.window.hop)


def _of_images(form: InputFormat, images: Images) -> Stream:
    step = min(_CHUNK, 1 + _CHUNK_BYTES // form.size)
    starts = range(0, len(images), step)
    if form.takes_ink and isinstance(images, ImageArray):
        # Polarity and scale are judged from the whole array.
        whole = images.dataset(None, form.box)
        chunks = (whole[start : start + step] for start in starts)
    else:
        chunks = (images[start : start + step].dataset(form.picture, form.box) for start in starts)
    return Stream(chunks, len(images))
