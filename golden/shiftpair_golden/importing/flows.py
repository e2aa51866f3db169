"""Values that depend on the samples, as a file's operators see them, and arithmetic on them.

An operator that only moves values, such as a transposition or a slice, is applied to their places.
So no channel order is ever assumed: it shows in the places that a convolution is given.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.errors import require
from shiftpair_golden.importing.functions import IDENTITY, RELU, SIGMOID, Function, line
from shiftpair_golden.importing.tensors import POINT, Tensor, Term, wiring
from shiftpair_golden.model.connections import TensorShape, Window

PADDING = -1
MIXES = "it mixes the samples of a batch"
_PRODUCT = (
    "it combines two tensors otherwise than by adding them, as attention, gates and "
    "layer normalisation do"
)


@dataclass(frozen=True)
class Flow:
    """`places` has the value's shape in a batch of one. Each is a flat index into the `tensor`.

    `name` is the file's. With `coding`, a step and a zero point, the file holds it as integers.
    """

    tensor: Tensor
    places: Integers
    name: str = ""
    coding: tuple[float, int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.places.shape

    @property
    def size(self) -> int:
        return self.places.size

    def moved(self, move: Callable[[Integers], Array]) -> Flow:
        places = np.asarray(move(self.places), np.int64)
        require(places.size, "it leaves no values")
        return replace(self, places=places)

    def reshaped(self, shape: Sequence[int]) -> Flow:
        return self.moved(lambda places: places.reshape(shape))

    def transposed(self, axes: Sequence[int]) -> Flow:
        return self.moved(lambda places: places.transpose(axes))

    def scaled(self, gain: Any = 1.0, shift: Any = 0.0) -> Flow:
        """`x * gain + shift`, with constants that broadcast over a sample."""
        shape = np.broadcast_shapes(self.shape, np.shape(gain), np.shape(shift))
        require(math.prod(shape) == self.size, "its constant is larger than a sample")
        return added([(self, gain)], shift)

    def through(self, function: Function) -> Flow:
        keeps_padding = (self.places != PADDING).all() or not function(np.zeros(1)).any()
        flow = self if keeps_padding else self.flat().reshaped(self.shape)
        return Flow(flow.tensor.passed_on(function), flow.places)

    def through_tanh(self) -> Flow:
        """tanh(x) = 2 sigmoid(2 x) - 1, and a sigmoid's codes need no sign."""
        return self.scaled(2).through(SIGMOID).scaled(2, -1)

    def leaking(self, slopes: Floats) -> Flow:
        """A ReLU with these `slopes` below 0."""
        if not np.ptp(slopes):
            return self.through(Function(lambda x: np.where(x < 0, slopes.flat[0] * x, x)))
        return added([(self.through(RELU), 1), (self.scaled(-1).through(RELU), -slopes)])

    def flat(self) -> Flow:
        """The values in a tensor of their own, in their order, with one position."""
        shape, source = TensorShape(1, 1, self.size), self.tensor
        weights = wiring(self.places.ravel(), np.ones(self.size), source.shape.size)
        term = Term(source, weights, Window.covering(source.shape))
        return Flow(Tensor(shape, [term], np.zeros(self.size)), np.arange(self.size))

    @property
    def logits(self) -> Flow | None:
        """If it ends in a sigmoid, but for rounding, what that was taken of."""
        tensor = self.tensor
        while tensor.levels is not None:
            tensor = tensor.terms[0].source
        return Flow(tensor.terms[0].source, self.places) if tensor.function is SIGMOID else None


@dataclass(frozen=True)
class Decision:
    """`endings`, such as a softmax, follow the `scores`. Then it perhaps `picks` the greatest."""

    scores: Flow
    shape: tuple[int, ...]
    endings: tuple[Callable[[Floats], Floats], ...] = ()
    picks: bool = False
    labels: tuple[Any, ...] = ()
    name: str = ""
    coding: tuple[float, int] | None = None

    def reshaped(self, shape: Sequence[int]) -> Decision:
        return replace(self, shape=np.empty(self.shape, bool).reshape(shape).shape)

    def then(self, ending: Callable[[Floats], Floats]) -> Decision:
        return replace(self, endings=(*self.endings, ending))


Value = Flow | Decision


def as_flow(value: Value) -> Flow:
    """For an operator that computes with it."""
    require(isinstance(value, Flow), "it comes after a softmax or an argmax")
    assert isinstance(value, Flow)
    return value


def quantised(value: Value, function: Function) -> Value:
    return value.then(function) if isinstance(value, Decision) else value.through(function)


def decided(value: Value, axis: int, batch: int, *, to_the_end: bool = False) -> Decision:
    """For a softmax or an argmax, whose `axis` must span all of one sample's scores."""
    decision = value if isinstance(value, Decision) else Decision(value, value.shape)
    shape, size = value.shape, math.prod(value.shape)
    require(not decision.picks, "it comes after an argmax")
    require(-len(shape) <= axis < len(shape), f"there is no axis {axis}")
    group = math.prod(shape[axis:]) if to_the_end else shape[axis]
    require(axis % len(shape) or (batch == 1 and group > 1), MIXES)
    require(
        group == size > 1,
        f"along its axis {axis} it takes a sample's {size} scores in groups of {group}, and a "
        "core makes one decision among two or more. Export each group as a model of its own",
    )
    return decision


def added(parts: Sequence[tuple[Flow, Any]], shift: Any = 0.0) -> Flow:
    """The sum of each flow times its gains, and the `shift`. All of them broadcast together.

    It stays a map if all parts lie at the same positions, and only channels tell constants apart.
    """
    constants = [np.asarray(each, float) for each in (*(gain for _, gain in parts), shift)]
    require(all(np.isfinite(each).all() for each in constants), "a weight is NaN or infinity")
    arrays = np.broadcast_arrays(*(flow.places for flow, _ in parts), *constants)
    shape, flat = arrays[0].shape, [each.ravel() for each in arrays]
    places, gains, shifts = flat[: len(parts)], flat[len(parts) : -1], flat[-1]
    sources = [flow.tensor for flow, _ in parts]

    own = np.array([p // each.shape.channels for p, each in zip(places, sources, strict=True)])
    positions = own.max(axis=0)
    inside, (rows, columns, _) = positions != PADDING, sources[0].shape
    picks = [_channels(p, each) for p, each in zip(places, sources, strict=True)]
    first, units = _distinct([each[inside] for each in (*picks, *gains, shifts)])
    first = np.flatnonzero(inside)[first]
    stays_a_map = (
        all(each.shape[:2] == (rows, columns) for each in sources)
        and ((own == positions) | (own == PADDING)).all()
        and not shifts[~inside].any()
        and len(first) * rows * columns <= max(len(shifts), sum(s.shape.size for s in sources))
    )
    if stays_a_map:
        found = np.full(len(shifts), PADDING)
        found[inside] = positions[inside] * len(first) + units
        windows = [POINT] * len(sources)
    else:
        first = found = np.arange(len(shifts))
        rows, columns, picks = 1, 1, places
        windows = [Window.covering(each.shape) for each in sources]
    terms = [
        Term(source, wiring(pick[first], gain[first], window.taps * source.shape.channels), window)
        for source, pick, gain, window in zip(sources, picks, gains, windows, strict=True)
    ]
    tensor = Tensor(TensorShape(rows, columns, len(first)), terms, shifts[first])
    return Flow(tensor, found.reshape(shape))


def _channels(places: Integers, tensor: Tensor) -> Integers:
    return np.where(places == PADDING, PADDING, places % tensor.shape.channels)


def _distinct(columns: Sequence[Array]) -> tuple[Integers, Integers]:
    """Of the rows across `columns`: where each distinct one first is, and which each row is.

    They are in the order of their columns, with padding last.
    """
    kinds = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = column.astype(np.uint64) if column.dtype.kind == "i" else column
        values, ranks = np.unique(keys, return_inverse=True)
        _, first, kinds = np.unique(kinds * len(values) + ranks, True, True)
    return first, kinds


def joined(flows: Sequence[Flow], axis: int) -> Flow:
    """One after another along an axis."""
    tensors = list(dict.fromkeys(flow.tensor for flow in flows))

    def part_of(tensor: Tensor) -> Flow:
        pieces = [np.where(flow.tensor is tensor, flow.places, PADDING) for flow in flows]
        return Flow(tensor, np.concatenate(pieces, axis))

    parts = list(map(part_of, tensors))
    return added([(part, 1) for part in parts]) if parts[1:] else parts[0]


def combined(function: Callable[..., Array], operands: Sequence[Any]) -> Flow:
    """An element-wise function of single numbers, and of flows that all stem from one tensor.

    That reads `x * sigmoid(x)`, and whatever else an exporter spells out in several operators.
    """
    flows = [each for each in operands if isinstance(each, Flow)]
    constants = [each for each in operands if each is not None and not isinstance(each, Flow)]
    alike = all(len(np.unique(each)) == 1 for each in constants)
    require(alike, "its constant differs from one value to the next")
    shape = np.broadcast_shapes(*(flow.shape for flow in flows), *map(np.shape, constants))
    require(all(flow.size == math.prod(shape) for flow in flows), _PRODUCT)
    require(all(np.array_equal(f.places.flat, flows[0].places.flat) for f in flows), _PRODUCT)
    stems = [_stems(flow.tensor) for flow in flows]
    shared = [stem for stem in stems[0] if all(stem in others for others in stems)]
    require(shared, _PRODUCT)

    inner = {flow.tensor: each[shared[0]] for flow, each in zip(flows, stems, strict=True)}

    def operand(given: Any, x: Floats) -> Any:
        if isinstance(given, Flow):
            return inner[given.tensor](x)
        return None if given is None else np.ravel(given)[0]

    def apply(x: Floats) -> Floats:
        given = [operand(each, x) for each in operands]
        return np.asarray(function(*given), float)

    return Flow(shared[0], flows[0].places.reshape(shape)).through(Function(apply))


def _stems(tensor: Tensor) -> dict[Tensor, Function]:
    """Each tensor that this is one function of, in all channels, with the nearest first."""
    stems = {tensor: IDENTITY}
    if not tensor.terms or any(term.gains is None for term in tensor.terms):
        return stems
    lines = [line(term.weights.diagonal(), 0 * tensor.bias) for term in tensor.terms]
    outer = (tensor.function or IDENTITY).after(line(np.ones(len(tensor.bias)), tensor.bias))
    if not all(each.alike for each in (outer, *lines)):
        return stems
    earlier = [_stems(term.source) for term in tensor.terms]
    for stem in (stem for stem in earlier[0] if all(stem in each for each in earlier)):
        parts = [each.after(found[stem]) for each, found in zip(lines, earlier, strict=True)]
        stems[stem] = outer.after(_total(parts))
    return stems


def _total(parts: Sequence[Function]) -> Function:
    return Function(lambda x: np.sum([part(x) for part in parts], axis=0))


def summed(flows: Sequence[Flow], sign: float) -> Flow:
    """Two functions of one tensor, such as a leaky ReLU's halves, are one function of it."""
    first, second = flows
    stems = _stems(first.tensor).keys() & _stems(second.tensor).keys()
    if stems and np.array_equal(first.places, second.places):
        return combined(lambda a, b: a + sign * b, [first, second])
    return added([(first, 1), (second, sign)])
