"""The levels of a user's target: its own few values, or a cut of its range (section 3.3)."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.dataset import Column
from shiftpair_golden.data.formats import capped_repeats, cosine_quantiles, is_heavy_tailed
from shiftpair_golden.errors import require
from shiftpair_golden.model.heads import Quantity

_MAX_OWN_LEVELS = 32
_CUT_LEVELS = (12, 24)  # for few rows, and for many
_USUAL_SPAN, _MAX_SPAN = 255, 1 << 16


def quantity_for(target: Column, values: Floats, spacing: str | None = None) -> Quantity:
    """Where every value is a level, the levels get labels, and the answer is one of them."""
    name, given, distinct = target.name, target.levels, np.unique(values)
    require(len(distinct) > 1, f"the rows to train on have one level of {name!r}, and need two")
    if target.categories:
        levels = tuple(range(len(target.categories)))
        return Quantity(name=name, levels=levels, labels=target.categories)
    if not isinstance(given, int) and given:
        places = np.array(given, float)
        require((np.diff(places) > 0).all(), f"the levels of {name!r} must rise: {given}")
        own = np.isin(distinct, places).all() and exact_quantity(name, places)
        return own or cut_at(name, places)
    few = len(distinct) <= min(_MAX_OWN_LEVELS, len(values) / 2)
    suited = not spacing and (given == len(distinct) or (few and not given))
    if suited and (own := exact_quantity(name, distinct)):
        return own
    count = given if isinstance(given, int) else np.clip(len(values) // 50, *_CUT_LEVELS)
    shares = np.linspace(0, 1, count)
    if spacing == "equal" or not (spacing or is_heavy_tailed(values)):
        return cut_at(name, np.quantile(distinct[[0, -1]], shares))
    return cut_at(
        name,
        np.unique(
            np.quantile(capped_repeats(values), shares if spacing else cosine_quantiles(count))
        ),
    )


def exact_quantity(name: str, places: Floats) -> Quantity | None:
    """Labelled levels on an integer grid, if the places are short decimals that fit one."""
    for digits in range(7):
        counts = places * 10**digits
        whole = np.rint(counts)
        if np.abs(whole).max() < 1e15 and np.allclose(counts, whole, rtol=1e-7, atol=0):
            rises = (whole - whole[0]).astype(np.int64)
            unit = int(np.gcd.reduce(rises))
            if not np.diff(rises).all() or rises[-1] >= _MAX_SPAN * unit:
                return None
            return Quantity(
                name=name,
                levels=tuple((rises // unit).tolist()),
                scale=unit / 10**digits,
                offset=float(whole[0] / 10**digits),
                labels=labels_for(whole / 10**digits),
            )
    return None


def labels_for(numbers: Sequence[float] | Floats) -> tuple[str, ...]:
    return tuple(np.format_float_positional(number + 0.0, trim="-") for number in numbers)


def cut_at(name: str, places: Floats) -> Quantity:
    """The grid is fine enough to give the shortest step a few counts."""
    span = 4 * np.ptp(places) / np.diff(places).min()
    return quantity_near(name, places, int(np.clip(span, _USUAL_SPAN, _MAX_SPAN - 1)))


def quantity_near(name: str, levels: Floats, span: int = _USUAL_SPAN) -> Quantity:
    """Equal steps become 0, 1, 2 and so on. Unequal ones are rounded to about `span` counts."""
    steps = np.diff(levels)
    if np.allclose(steps, steps[0], rtol=1e-6, atol=0):
        whole = np.arange(len(levels))
    else:
        # A step that rounds to nothing is raised to one count, and the span leaves room for that.
        spare = max(span, 4 * len(steps)) - len(steps)
        whole = np.rint((levels - levels[0]) * spare / steps.sum()).astype(int)
        whole = np.concatenate([[0], np.cumsum(np.maximum(np.diff(whole), 1))])
    scale = float(steps.sum() / whole[-1])
    return Quantity(name=name, levels=tuple(whole.tolist()), scale=scale, offset=float(levels[0]))
