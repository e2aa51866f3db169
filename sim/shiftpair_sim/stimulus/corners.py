"""A search, on the golden model, for inputs that reach what real samples leave idle."""

from collections.abc import Iterator

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.model.activations import Activation, Comparators, NearBest
from shiftpair_golden.model.evaluate import Trace, trace
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel

_ROUNDS, _TRIES = 24, 512
_MOST_FOUND = 1_500
_MEANS = 512
_FAR = 1 << 62  # a limit that draws the search to the greatest value
_FIELDS = ("level", "class", "component", "reject")


def corner_inputs(model: IntegerModel, start: Array, rng: np.random.Generator) -> Array:
    """Inputs that each show something new: a code, a result, its size, or a sum on an edge.

    Each round changes a few inputs of those found so far, and of those nearest to a close call.
    """
    seen: dict[int, Array] = {}
    found, nearest, tried = start[:0], start[:0], start
    for _ in range(_ROUNDS):
        values = trace(model, tried)
        firsts = [np.empty(0, int)]
        for kind, (events, count) in enumerate(_events(model, values)):
            known = seen.setdefault(kind, np.zeros(count + 1, bool))
            rows, columns = np.nonzero(~known[events] & (events != count))
            new, first = np.unique(events[rows, columns], return_index=True)
            known[new] = True
            firsts.append(rows[first])
        found = np.concatenate([found, tried[np.unique(np.concatenate(firsts))]])
        nearest = tried[[int(np.abs(each).min(axis=1).argmin()) for each in _calls(model, values)]]
        parents = found[rng.integers(len(found), size=_TRIES)] if len(found) else tried
        close = np.repeat(nearest, _TRIES // 8, axis=0)
        tried = np.concatenate(
            [nearest, _varied(model, parents, rng, 0.5), _varied(model, close, rng, 0)]
        )
    # The last to be found are the hardest to reach.
    return np.concatenate([found, nearest, start[:1]])[-_MOST_FOUND:]


def _varied(model: IntegerModel, inputs: Array, rng: np.random.Generator, most: float) -> Array:
    """Each sample with some inputs drawn anew: about two, or up to the share `most`."""
    codes, size = model.input.codes, model.input.size
    least = min(1, 2 / size)
    shares = np.exp(rng.uniform(np.log(least), np.log(max(least, most)), (len(inputs), 1)))
    rows, columns = np.nonzero(rng.random(inputs.shape, np.float32) < shares)
    # Small steps are as likely as large ones, to settle on an exact sum.
    steps = rng.choice([-1, 1], len(rows)) << rng.integers(model.input.bits, size=len(rows))
    varied = inputs.astype(np.int32)
    varied[rows, columns] = (varied[rows, columns] + steps).clip(codes[0], codes[-1])
    return varied


def _events(model: IntegerModel, values: Trace) -> Iterator[tuple[Integers, int]]:
    """Kinds of event: (samples, any) numbers below a count, or the count itself for none."""
    for layer, sums, codes in zip(model.layers, values.sums, values.codes, strict=False):
        assert layer.activation
        yield _by_column(codes, layer.top + 1)
        if not isinstance(layer.activation, NearBest) and len(edges := _edges(layer.activation)):
            place = np.searchsorted(edges, sums).clip(max=len(edges) - 1)
            yield np.where(edges[place] == sums, place, len(edges)), len(edges)
    for name in _FIELDS:
        if name in values.fields:
            yield _by_column(values.fields[name], max(256, model.layers[0].units))
    for name in ("margin", "variance", "value"):
        if name in values.fields:
            yield _by_column(np.frexp(values.fields[name].astype(float))[1], 65)
    if isinstance(head := model.head, ThermometricHead):
        # Half a level tells the sides of a midpoint apart, unless the levels are very many.
        firsts, spans = np.array([(q.levels[0], sum(q.steps)) for q in head.quantities]).T
        halves = (values.fields["mean"].astype(np.int64) << 1 >> head.fraction_bits) - 2 * firsts
        yield _by_column(halves // (1 + 2 * spans // _MEANS), _MEANS)
    for distances in _calls(model, values):
        yield np.where((distances == 0).any(axis=1, keepdims=True), 0, 1), 1


def _by_column(values: Integers, count: int) -> tuple[Integers, int]:
    return values + count * np.arange(values.shape[1]), count * values.shape[1]


def _edges(rule: Activation) -> Integers:
    """The sums at which the code changes, and those just below them."""
    assert not isinstance(rule, NearBest)
    if isinstance(rule, Comparators):
        steps = np.array(rule.thresholds)
    else:
        places = rule.first + 1 + np.flatnonzero(np.diff(rule.entries))
        steps = places[np.abs(places) < 1 << 62 - rule.shift] << rule.shift
    return np.unique([steps - 1, steps])


def _calls(model: IntegerModel, values: Trace) -> Iterator[Integers]:
    """Close calls: (samples, any) distances from a tie, or from one side of a limit."""
    limits: list[tuple[Array, Array | int]] = []
    if "margin" in values.fields:
        margin = values.fields["margin"]
        ends = (1, min(getattr(model.head, "reject_below", 0), _FAR), _FAR)
        limits += [(margin, end) for end in ends]
    if isinstance(rule := model.layers[0].activation, NearBest):
        sums = values.sums[0]
        limits.append((sums.max(axis=1, keepdims=True) - sums, rule.gap + 1))
    if "variance" in values.fields:
        above = [each.reject_above or 0 for each in getattr(model.head, "quantities", ())]
        limits.append((values.fields["variance"], np.array([min(n, _FAR) + 1 for n in above])))
    for value, limit in limits:
        yield from (value.astype(np.int64) - limit + side for side in (0, 1))
