"""Finding what separates the cells of a text table."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence

from shiftpair_golden.data.tables.header import names_any

SPACES = " "  # any run of spaces and tabs
_SEPARATORS = "\t;|,"  # a comma comes last, since it may be the decimal mark of the others


def split_rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, with the count of the lines up to its end."""
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        commented = separator == SPACES and row[:1] == ["#"]
        yield [" ".join(row[:2]), *row[2:]] if commented else row, reader.line_num


def _spaces_separate(head: list[str], wanted: Sequence[str]) -> bool:
    """Titles and cells hold spaces too, so these must cut the header as they cut most rows."""
    rows = [row for row, _ in split_rows(head, SPACES) if row]
    plain = [row for row in rows if not row[0].startswith("#")]
    width, count = max(Counter(map(len, plain)).items(), key=lambda each: each[1], default=(0, 0))
    if width < 2 or count < 0.6 * len(plain) or names_any(head, wanted):
        return False
    full = [row for row in rows if len(row) == width]
    headers = [row for row in full if names_any([row[0].removeprefix("# "), *row[1:]], wanted)]
    return not set(_SEPARATORS) & set("".join((headers or full)[0]))


def find_separator(head: list[str], wanted: Sequence[str]) -> str:
    """The first that cuts most rows alike. One that sets a `wanted` name apart is preferred."""
    alike, naming = {}, []
    for separator in _SEPARATORS:
        rows = [row for row in csv.reader(head, delimiter=separator) if len(row) > 1]
        widths = Counter(len(row) for row in rows if not row[0].startswith("# "))
        alike[separator] = max(widths.values(), default=0)
        naming += [separator] * any(names_any(row, wanted) for row in rows)
    if not naming and _spaces_separate(head, wanted):
        return SPACES
    candidates = naming or list(_SEPARATORS)
    return next(
        each for each in candidates if alike[each] >= 0.6 * max(map(alike.__getitem__, candidates))
    )
