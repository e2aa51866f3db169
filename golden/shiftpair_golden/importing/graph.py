"""A model file as any reader gives it, and the float network that it stands for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.flows import Decision, Flow, Value, joined
from shiftpair_golden.importing.functions import MAX_LEVELS, RELU, Function, Span, activation_of
from shiftpair_golden.importing.fusing import fused
from shiftpair_golden.importing.layer_ops import InputIsAMapError
from shiftpair_golden.importing.pruning import bounds_of, prune
from shiftpair_golden.importing.tensors import Tensor, Term, copied, in_order, readers_in, wiring
from shiftpair_golden.model.connections import TensorShape, Window
from shiftpair_golden.model.integer_model import check_weights
from shiftpair_golden.nn.activations import Activation
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import Network

COARSE_LEVELS = 16
"""A staircase of more levels is as well served by a range of fresh codes, unless all is exact."""


class Runtime(NamedTuple):
    """The format's own. `run` takes (samples, values) of `dtype`, and gives the named tensors so.

    It `rounds` if it works in integers anywhere.
    """

    name: str
    dtype: np.dtype[Any]
    run: Callable[[Array, Sequence[str]], dict[str, Array]]
    rounds: bool


class Entry(NamedTuple):
    """A file's own rounding of its input: `tensor` is `quantiser(gain * input + shift)`.

    That is `step` times one of the `codes`.
    """

    tensor: Tensor
    quantiser: Function
    codes: range
    step: float
    gain: Floats
    shift: Floats


class Supply(NamedTuple):
    """Value n of the input's tensor is `gain[n] * sample[order[n]] + shift[n]`.

    With `rounded`, that is the value after the file's own rounding. Samples lie within `span`.
    """

    order: Integers
    gain: Floats
    shift: Floats
    rounded: bool = False
    span: Span | None = None


@dataclass(frozen=True)
class Graph:
    """`input` has the shape that the file states, in a batch of one."""

    runtime: Runtime
    input: Flow
    outputs: dict[str, Value]

    def __post_init__(self) -> None:
        """What no core can hold is refused before any data is read."""
        self.function([scores_of(value) for value in self.results.values()], COARSE_LEVELS)

    @property
    def inputs(self) -> int:
        return self.input.size

    @cached_property
    def _tensors(self) -> list[Tensor]:
        return in_order(*(scores_of(value).tensor for value in self.outputs.values()))

    @property
    def input_tensor(self) -> Tensor:
        return self._tensors[0]

    @property
    def order(self) -> Integers:
        """Value n of the input's tensor is the file's input `order[n]`."""
        return np.argsort(self.input.places, axis=None)

    @property
    def is_quantised(self) -> bool:
        return any(each.levels is not None for each in self._tensors)

    @cached_property
    def entry(self) -> Entry | None:
        """Its gain and shift are by value of the input's tensor."""
        tensor, readers = self.input_tensor, readers_in(self._tensors)
        gain, shift = np.ones(tensor.shape.channels), np.zeros(tensor.shape.channels)
        read = {scores_of(value).tensor for value in self.outputs.values()}
        while readers[tensor] == 1 and tensor not in read:
            tensor = next(t for t in self._tensors if any(e.source is tensor for e in t.terms))
            if (gains := tensor.gains) is None or not gains.all():
                break
            gain, shift = gain * gains, shift * gains + tensor.bias
            if tensor.function:
                even = _even_codes(tensor.function.levels)
                spread = (np.tile(each, tensor.shape.positions) for each in (gain, shift))
                return Entry(tensor, tensor.function, *even, *spread) if even else None
        return None

    @property
    def decides(self) -> bool:
        return any(isinstance(value, Decision) for value in self.outputs.values())

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes' names, where the file has them."""
        decisions = [each for each in self.outputs.values() if isinstance(each, Decision)]
        named = {tuple(map(str, each.labels)) for each in decisions if each.labels}
        require(len(named) <= 1, f"the outputs {listed(self.outputs)} name different classes")
        return next(iter(named), ())

    @cached_property
    def results(self) -> dict[str, Value]:
        """The outputs, where the logits, probabilities and label of one decision count once."""
        decisions = {n: each for n, each in self.outputs.items() if isinstance(each, Decision)}
        if not decisions:
            return self.outputs
        first, decision = next(iter(decisions.items()))
        same = [name for name, each in self.outputs.items() if _share_logits(each, decision)]
        require(
            decisions.keys() <= set(same),
            f"one core cannot give all of the outputs {listed(decisions)}, since it makes one "
            "decision. Export a model for each",
        )
        return {n: each for n, each in self.outputs.items() if n == first or n not in same}

    def fused(
        self, flows: Sequence[Flow], supply: Supply, levels: int, *, exact: bool = False
    ) -> list[Tensor]:
        """The layers that give the `flows` in turn. A staircase of over `levels` is a span."""
        start = Tensor.input(self.input_tensor.shape)
        start.span = supply.span
        supplied = self.entry.tensor if supply.rounded and self.entry else self.input_tensor
        output = joined([flow.flat() for flow in flows], 0).flat().tensor
        output = copied(output, {supplied: _supplied(start, supply)})
        for tensor in in_order(output):
            steps = tensor.levels
            if steps is not None and len(steps) > levels:
                tensor.function = RELU if steps[0] == 0 else None
                tensor.span = min(0.0, float(steps[0])), max(0.0, float(steps[-1]))
        tensors = fused(output, exact=exact)
        prune(tensors)
        return tensors

    @property
    def as_it_stands(self) -> Supply:
        ones = np.ones(self.inputs)
        return Supply(np.arange(self.inputs), ones, 0 * ones, rounded=True)

    def function(self, flows: Sequence[Flow], levels: int = MAX_LEVELS) -> GraphFunction:
        return GraphFunction(self, network_of(self.fused(flows, self.as_it_stands, levels)))

    @cached_property
    def products(self) -> int:
        """About how many a sample takes, which says how many samples are affordable."""
        return 1 + sum(
            term.weights.size * tensor.shape.positions
            for tensor in self._tensors
            for term in tensor.terms
            if not term.is_wiring
        )

    def affordable(self, products: float, most: int, least: int = 16) -> int:
        return min(most, max(least, int(products / self.products)))


class GraphFunction(NamedTuple):
    """From samples as the file takes them, but real, to some of its values."""

    graph: Graph
    network: Network

    def __call__(self, samples: Array) -> Floats:
        values, entry = samples[:, self.graph.order], self.graph.entry
        if entry:
            values = entry.quantiser(values * entry.gain + entry.shift)
        return self.network(values)


def _even_codes(levels: Floats | None) -> tuple[range, float] | None:
    """If the levels are a step apart, and 0 would be one of them."""
    if levels is None or len(levels) < 2:
        return None
    step = float(np.ptp(levels) / (len(levels) - 1))
    codes = range(round(levels[0] / step), round(levels[0] / step) + len(levels))
    return (codes, step) if np.allclose(levels / step, codes, rtol=0, atol=1e-3) else None


def scores_of(value: Value) -> Flow:
    return value.scores if isinstance(value, Decision) else value


def logits_of(value: Value) -> Flow:
    """A last sigmoid is left out."""
    return scores_of(value).logits or scores_of(value)


def _share_logits(first: Value, second: Value) -> bool:
    ours, theirs = logits_of(first), logits_of(second)
    return ours.tensor is theirs.tensor and np.array_equal(ours.places.flat, theirs.places.flat)


def _supplied(start: Tensor, supply: Supply) -> Tensor:
    shape = start.shape
    picks = supply.order - np.arange(shape.size) // shape.channels * shape.channels
    rows: list[Array] = [
        each.reshape(shape.positions, -1) for each in (picks, supply.gain, supply.shift)
    ]
    require(
        not any(np.ptp(each, axis=0).any() for each in rows) and rows[0].max() < shape.channels,
        f"the model reads its input as a map of {shape}, and a picture's pixels do not come in "
        "that order. Give the samples as an array of floats, in the model's own shape",
    )
    picks, gain, shift = (each[0] for each in rows)
    return Tensor(shape, [Term(start, wiring(picks, gain, shape.channels))], shift)


def read_as_row_or_map(shape: tuple[int, ...], read: Callable[[Flow], Graph]) -> Graph:
    """Reads with the input as one row, and again as a map if an operator takes it for one."""
    size = math.prod(shape)
    check_weights(size)
    places = np.arange(size).reshape(shape)
    try:
        return read(Flow(Tensor.input(TensorShape(1, 1, size)), places))
    except InputIsAMapError as found:
        views = list(_views(places, found.places))
    refusal = InputError("it reads only a part of its input as a map")
    for view in views:
        tensor = Tensor.input(TensorShape(*view.shape))
        try:
            return read(Flow(tensor, np.argsort(view, axis=None).reshape(shape)))
        except InputError as error:
            refusal = error
    raise refusal


def _views(places: Integers, seen: Integers) -> Iterator[Integers]:
    """Where only some channels were seen, the input has them first or last."""
    views = [seen]
    if not np.array_equal(np.sort(seen, axis=None), places.flat):
        sample = places[0] if places.ndim in (3, 4) else places.reshape(1, -1)
        views = [np.moveaxis(sample, 0, -1), sample]
    for view in views:
        columns = 1 if view.ndim == 2 or len(view) == 1 else view.shape[1]
        if view.size > view.shape[-1]:
            yield view.reshape(-1, columns, view.shape[-1])


def network_of(
    tensors: list[Tensor], activations: Mapping[Tensor, Activation | None] | None = None
) -> Network:
    """From fused tensors. Their functions give the `activations`, unless those are stated."""
    check_weights(sum(_as_layer(each.terms[0]).weights.size for each in tensors[1:]))
    numbers, layers = {tensor: number for number, tensor in enumerate(tensors)}, []
    for number, tensor in enumerate(tensors[1:]):
        term, *added = _as_layer(tensor.terms[0]), *tensor.terms[1:]
        finite = np.isfinite(term.weights).all() and np.isfinite(tensor.bias).all()
        require(finite, "a weight is NaN or infinity")
        dense = term.operation == "full" and term.window == Window.covering(term.source.shape)
        layer = FloatLayer.plain(
            term.weights,
            tensor.bias.copy(),
            activations[tensor]
            if activations
            else activation_of(tensor.function, tensor.shape.channels, tensor.span),
            window=None if dense else term.window,
            operation=term.operation,
            source=None if numbers[term.source] == number else numbers[term.source],
            residual=numbers[added[0].source] if added else None,
            residual_gain=round(float(added[0].weights[0, 0]), 6) if added else 1.0,
            span=tensor.span if tensor is not tensors[-1] else None,
        )
        layers.append(layer)
    dense = all(layer.is_dense for layer in layers)
    return Network(layers=tuple(layers), input_shape=None if dense else tensors[0].shape)


def _as_layer(term: Term) -> Term:
    if term.gains is not None and term.source.shape.positions > 1:
        return term._replace(weights=term.gains[None], operation="depthwise")
    return term._replace(weights=term.table.copy())


def complete_spans(tensors: list[Tensor]) -> bool:
    """Pools and wiring stay within what their sources allow. Says whether all ranges are known."""
    bounds = bounds_of(tensors)
    for tensor in tensors[1:-1]:
        light = all(term.is_wiring_or_pool for term in tensor.terms)
        known = all(t.source.span or t.source.levels is not None for t in tensor.terms)
        if not tensor.span and tensor.levels is None and light and known:
            low, high = bounds[tensor]
            tensor.span = min(0.0, float(low.min())), max(0.0, float(high.max()))
    return all(each.span or each.levels is not None for each in tensors[1:-1])
