"""Random integer models with windows, pools and residual sums."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np

from shiftpair_golden.model.activations import ChannelComparators, Comparators, Table
from shiftpair_golden.model.connections import Geometry, TensorShape, Window
from shiftpair_golden.model.evaluate import activate, trace
from shiftpair_golden.model.heads import (
    ClassHead,
    ClassValueHead,
    Scale,
    ValueHead,
)
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import power_codebook, window_codebook
from shiftpair_golden.model.windows import flat, patches, table_of
from tests.support.models import (
    random_inputs,
    small_codebook,
    thermometric_head,
)

GRAPH_HEADS = ("class", "value", "thermometric", "variance")
"""Those that are drawn for layers that are not dense. "class and values" may follow them too."""


@dataclass(frozen=True)
class Outline:
    """A layer of `graph_model`, without its numbers. Only a "full" layer needs `units`.

    `activation` is "table", "comparators" or "channel comparators". `weights` is "pairs", "powers"
    (one term), or the bits of a small codebook. The last layer's activation is its head's.
    """

    units: int | None = None
    window: Window | None = None
    operation: str = "full"
    source: int | None = None
    residual: int | None = None
    activation: str = "table"
    bits: int = 3
    signed: bool = False
    shifted: bool = False
    weights: str | int = "pairs"


def graph_model(shape, outlines, seed=0, *, head="class", bits=4, signed=False):
    """Random numbers for `outlines`, scaled so that codes vary and about half of them are 0."""
    rng, shape = np.random.default_rng(seed), TensorShape(*shape)
    form = InputFormat(size=shape.size, bits=bits, signed=signed)
    shapes, tensors, layers = [shape], [random_inputs(form, rng, 4 + 20_000 // shape.size)[:64]], []
    for outline in outlines:
        last = len(layers) == len(outlines) - 1
        source = len(layers) if outline.source is None else outline.source
        place = _place(outline, source, shapes[source])
        fields, sums = _numbers(outline, place, tensors, rng)
        if not last:
            activation = _activation(outline, sums)
        elif head in ("class", "value", "class and values"):
            activation = None
        else:
            steps = np.quantile(sums, [0.1, 0.2, 0.35, 0.5]).astype(int)
            activation = Comparators(thresholds=steps.tolist())
        layers.append(Layer(**fields, activation=activation))
        shapes.append(place.output)
        if activation:
            tensors.append(activate(activation, sums).astype(np.int64).reshape(len(tensors[0]), -1))
    return IntegerModel(input=form, input_shape=shape, layers=layers, head=_head(head, sums, rng))


def _place(outline, source, shape):
    window = outline.window or Window.covering(shape)
    units = outline.units if outline.operation == "full" else shape.channels
    return Geometry(source, window, shape, TensorShape(*window.output_size(shape), units))


def _numbers(outline, place, tensors, rng):
    """A layer's fields, and its (samples x positions, units) sums. Each unit's median is near 0."""
    books = {"pairs": window_codebook, "powers": power_codebook}
    named = books.get(outline.weights)
    book = named(-3) if named else small_codebook(rng, outline.weights)
    units, operation = place.output.channels, outline.operation
    lowest = np.iinfo(np.int32).min
    source = table_of(tensors[place.source], place.input)
    taps = patches(source, place, lowest if operation == "max pool" else 0)
    taps = flat(taps, place.output._replace(channels=taps.shape[1]))
    taps = taps.reshape(-1, place.window.taps, place.input.channels)
    if operation == "full":
        taps = taps.reshape(len(taps), -1)
        codes = rng.integers(len(book.pairs), size=(taps.shape[1], units))
        sums = (taps @ book.values[codes].astype(float)).astype(np.int64)
    else:
        if operation != "depthwise":
            taps = (taps.max if operation == "max pool" else taps.sum)(axis=1, keepdims=True)
            taps = np.where(taps == lowest, 0, taps)
        codes = rng.choice(np.flatnonzero(book.values), (taps.shape[1], units))
        sums = (taps * book.values[codes]).sum(axis=1)
    # Shifts even out the channels, and leave each a few bits.
    spare = np.maximum(0, np.frexp(sums.std(axis=0))[1] - 4)
    shifts = np.maximum(0, spare - rng.integers(2, size=units)).clip(max=15) * outline.shifted
    added, residual_shift = 0, 0
    if outline.residual is not None:
        added = tensors[outline.residual].reshape(sums.shape)
        residual_shift = int((sums >> shifts).std() / (added.std() + 1) / 2).bit_length()
        added = added << residual_shift
    bias = -np.median(sums + (added << shifts), axis=0).astype(np.int64) - rng.integers(
        2, size=units
    )
    fields = {
        name: getattr(outline, name) for name in ("window", "operation", "source", "residual")
    }
    fields |= {"codebook": book, "weight_codes": codes, "bias": bias}
    fields |= {"channel_shifts": shifts if outline.shifted else None}
    return fields | {"residual_shift": residual_shift}, (sums + bias >> shifts) + added


def _activation(outline, sums):
    """Steps at the sums' quantiles. Signed codes are 0 for the middle half."""
    bits = outline.bits if outline.activation == "table" else min(outline.bits, 3)
    below = 1 << bits - 1 if outline.signed and outline.activation != "comparators" else 0
    above = (1 << bits) - 1 - below
    rising = np.linspace(0.75 if below else 0.5, 0.97, above)
    shares = np.r_[np.linspace(0.25, 0.03, below)[::-1], rising]
    if outline.activation == "channel comparators":
        steps = np.quantile(sums, shares, axis=0).astype(np.int64).T + 1
        return ChannelComparators(thresholds=steps, first=-below)
    steps = np.quantile(sums, shares).astype(np.int64) + 1
    if outline.activation == "comparators":
        return Comparators(thresholds=steps.tolist())
    shift = (int(steps[-1] - steps[0]) >> bits + 1).bit_length()
    places = np.arange((steps[0] >> shift) - 1, (steps[-1] >> shift) + 2)
    entries = np.searchsorted(steps, places << shift, side="right") - below
    return Table(shift=shift, first=int(places[0]), entries=entries.tolist())


def _head(kind, sums, rng):
    units = sums.shape[1]
    if kind == "class and values":
        scores, values = np.hsplit(sums, [rng.integers(2, units)])
        parts = _head("class", scores, rng).model_dump() | dict(_head("value", values, rng))
        return ClassValueHead(**parts | {"kind": kind})
    if kind == "class":
        lead = int(np.median(np.diff(np.sort(sums, axis=1)[:, -2:])))
        return ClassHead(labels=list(map(str, range(units))), reject_below=lead // 2)
    if kind == "value":
        return ValueHead(values=[Scale(name=f"v{n}", scale=0.5) for n in range(units)])
    cuts = [0, *(cut for cut in range(1, units) if cut % 4 == 0 or rng.random() < 0.3), units]
    return thermometric_head(
        rng,
        np.diff(cuts).tolist(),
        probability_bits=2,
        equal=False,
        variance_bits=12 if kind == "variance" else None,
    )


def random_graph_model(seed=0, *, head=None, hidden=None, grain=None, most_values=200):
    """A small model that is not dense. What is left None is drawn.

    `head` is one of `GRAPH_HEADS`, and `hidden` counts the layers before the last. Channels come in
    multiples of `grain`, but for some inputs. No map has much more than `most_values` values.
    `seed` may be a `Random`, which then makes every choice of form.
    """
    random = seed if isinstance(seed, Random) else Random(seed)
    head = head or random.choice(GRAPH_HEADS)
    grain = grain or random.choice([1, 1, 2, 4, 8])
    hidden = random.choice([1, 2, 2, 3, 4, 0]) if hidden is None else hidden
    bits = random.choice([1, 4, 8, random.randint(1, 16)])
    options = {"head": head, "bits": bits, "signed": random.choice([False, False, True])}
    # A layer that gives every sample the same sums hides those before it, so it is drawn again.
    for _ in range(8):
        forms = _Outlines(random, grain, most_values)
        for _ in range(hidden):
            forms.add_hidden()
        forms.add_last(head)
        model = graph_model(forms.shapes[0], forms.outlines, random.getrandbits(32), **options)
        traced = trace(model, random_inputs(model.input, np.random.default_rng(0), 8))
        if all(np.ptp(values, axis=0).any() for values in traced.sums + traced.activations):
            break
    return model


def random_chain_model(random, head):
    """A dense model with the arithmetic of `random_graph_model`, in sizes for wide drains."""
    forms = _Outlines(random, random.choice([1, 2, 4, 8]), 0)
    outlines = [
        Outline(forms.channels(), **forms.activation(), **forms.arithmetic())
        for _ in range(random.randint(0, 3))
    ]
    outlines.append(Outline(max(3, forms.channels()), **forms.arithmetic()))
    options = {"bits": random.choice([1, 2, 4, 8, 11]), "signed": random.choice([False, True])}
    shape = 1, 1, random.randint(1, 70)
    return graph_model(shape, outlines, random.getrandbits(32), head=head, **options)


class _Outlines:
    """Draws layers that fit together."""

    def __init__(self, random, grain, most_values):
        self.pick, self.between = random.choice, random.randint
        self.grain, self.most_values = grain, most_values
        channels = self.pick([1, 3, *[self.channels()] * 3])
        rows, columns = self.between(2, 7), self.between(2, 7)
        rows, columns = self.pick(
            [*[(rows, columns)] * 7, *[(2 * rows, 1)] * 3, (1, columns), (1, 1)]
        )
        while rows > 1 and rows * columns * channels > most_values:
            rows -= 1
        self.shapes, self.outlines = [TensorShape(rows, columns, channels)], []

    def channels(self):
        return self.grain * self.pick([1, *[self.between(1, max(2, 8 // self.grain))] * 3])

    def add_hidden(self):
        source = self.source()
        before = self.shapes[source]
        operation = self.pick(["full", "full", "full", "depthwise", "max pool", "sum pool"])
        # Only a layer that keeps its input's shape is likely to find a tensor to add.
        keeps = self.pick([False, False, True])
        outline = Outline(
            units=before.channels if keeps else self.channels(),
            operation=operation,
            source=None if source == len(self.outlines) else source,
            **self.activation(),
            **self.arithmetic(),
        )
        for _ in range(20):
            window = self.same(before) if keeps else self.window(before, operation)
            output = _place(replace(outline, window=window), source, before).output
            if output.size <= max(self.most_values, before.size):
                break
        alike = [number for number, shape in enumerate(self.shapes) if shape == output]
        residual = self.pick([None, *alike, *alike])
        self.outlines.append(replace(outline, window=window, residual=residual))
        self.shapes.append(output)

    def add_last(self, head):
        before = self.shapes[-1]
        least = {"class": 2, "class and values": 3}.get(head, 1)
        pools = head not in ("thermometric", "variance") and before.channels >= least
        others = ["depthwise", "max pool", "sum pool"] if pools else []
        operation = self.pick([*["full"] * 4, *others])
        # A stride that is longer than the map leaves one position, wherever the window lies.
        once = self.window(before, "max pool").model_copy(update={"stride": (64, 64)})
        windows = [Window.covering(before), Window.covering(before), once]
        if operation == "full" and any(each.window for each in self.outlines):
            windows += [None] * 4
        units = max(least, self.pick([self.channels(), self.between(1, 7)]))
        self.outlines.append(Outline(units, self.pick(windows), operation, **self.arithmetic()))

    def source(self):
        newest = len(self.outlines)
        return self.pick([*[newest] * 4, self.between(0, newest)])

    def activation(self):
        return {
            "activation": self.pick(["table", "table", "comparators", "channel comparators"]),
            "bits": self.pick([1, 2, 3, 4, self.between(2, 8)]),
            "signed": self.pick([False, False, True]),
        }

    def arithmetic(self):
        weights = self.pick(["pairs", "pairs", "powers", self.between(2, 5)])
        return {"weights": weights, "shifted": self.pick([False, False, True])}

    def same(self, before):
        kernel = tuple(self.pick([1, 2, 3, 3]) if size > 1 else 1 for size in before[:2])
        return Window.same(before, kernel, dilation=self.pick([(1, 1), (1, 1), (2, 1), (1, 2)]))

    def window(self, before, operation):
        whole = Window.covering(before)
        kernel, stride, dilation, padding = zip(*map(self.axis, before[:2]), strict=True)
        drawn = Window(kernel=kernel, stride=stride, dilation=dilation, padding=padding)
        return self.pick([*[drawn] * 7, None if operation == "full" else whole])

    def axis(self, size):
        """Kernel, stride, dilation and padding, which may be so wide that a window sees no more."""
        if size == 1 and self.pick([True, True, True, False]):
            return 1, 1, 1, (0, 0)
        kernel = self.pick([1, 2, 2, 3, 3, 3, self.between(1, 5)])
        dilation = self.pick([1, 1, 1, 2, 3]) if kernel > 1 else 1
        span = (kernel - 1) * dilation + 1
        first, last = (self.pick([0, 0, 0, 1, span // 2, span // 2, span]) for _ in range(2))
        last = max(last, span - size - first)
        return kernel, self.pick([1, 1, 2, 2, 3]), dilation, (first, last)


def convolution(units, kernel=3, stride=1, **fields):
    """The outline of a square one that keeps a map's size, or divides it by `stride`."""
    margins = (kernel - stride + 1) // 2, kernel // 2
    window = Window(kernel=(kernel,) * 2, stride=(stride,) * 2, padding=(margins,) * 2)
    return Outline(units, window, **fields)


def small_convolutional_model():
    """6x5x2-6x5x4-6x5x4-3x2x4-3: a convolution, a depthwise one plus its input, a pool, a class."""
    pool = Outline(window=Window(kernel=(2, 2), stride=(2, 2)), operation="max pool")
    depthwise = convolution(None, operation="depthwise", residual=1, signed=True)
    return graph_model((6, 5, 2), [convolution(4), depthwise, pool, Outline(3)])
