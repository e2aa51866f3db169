"""Random designs: any integer model that is valid, with any options for its core.

`designs` is the Hypothesis strategy. `seeded_designs` makes the same choices from plain seeds, so
that a design's number is all that it takes to make it again. `wide_designs` have the engine's
other widths too, and most of them windows.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
from hypothesis import strategies as st

from shiftpair_golden.model.activations import SUM_BITS, Comparators, NearBest, Table
from shiftpair_golden.model.evaluate import activate
from shiftpair_golden.model.heads import (
    ClassHead,
    DecisionHead,
    Quantity,
    Scale,
    ThermometricHead,
    ValueHead,
)
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import MAX_WINDOW, Codebook, window_codebook
from tests.support.files import dut_in
from tests.support.graph_models import GRAPH_HEADS, random_chain_model, random_graph_model
from tests.support.models import random_inputs

FARTHEST = (1 << SUM_BITS - 1) - 1
HEADS = ("thermometric", "variance", "best", "votes", "class", "value")
STYLES = ("folded", "unrolled", "loadable")


@dataclass(frozen=True)
class Design:
    """`options` are keywords of `dut_in`."""

    model: IntegerModel
    options: dict

    def dut(self, folder, samples=12):
        """Write the core into a folder of its own name in `folder`."""
        return dut_in(folder / self.options["name"], self.model, samples, **self.options)


def seeded_designs(numbers):
    """Such as `seeded_designs(range(20))`. Any 18 in a row have every head in every style."""
    return [
        _design(Random(n), HEADS[n % 6], STYLES[(n + n // 6) % 3], f"design{n}") for n in numbers
    ]


@st.composite
def designs(draw):
    head, style = draw(st.sampled_from(HEADS)), draw(st.sampled_from(STYLES))
    return _design(draw(st.randoms(use_true_random=False)), head, style, "drawn")


def _design(random, head, style, name):
    model = _Models(random, largest=7 if style == "unrolled" else 19).draw(head)
    unit = 16 if model.input.bits > 8 and style != "unrolled" else 8
    options = {
        "name": name,
        "bus_bits": unit * random.choice([1, 1, 2, 3, 4, 5, 8, 512 // unit]),
        "aresetn": random.choice([False, True]),
    }
    if style == "unrolled":
        return Design(model, options | {"unrolled": True})
    return Design(
        model,
        options
        | {
            "lanes": random.randint(1, max(layer.units for layer in model.layers) + 1),
            "store_latency": random.choice([1, random.randint(1, 8)]),
            "loadable": style == "loadable",
        },
    )


def wide_designs(numbers):
    """Of each five, three have feature maps, and two are dense."""
    return [_wide_design(Random(f"wide {n}"), n) for n in numbers]


def _wide_design(random, number):
    head = random.choice([*GRAPH_HEADS, "class and values"])
    if number % 5 == 4:
        model = _Models(random, largest=19).draw(HEADS[number // 5 % 6])
    elif number % 5 == 3:
        model = random_chain_model(random, head)
    else:
        model = random_graph_model(random, head=head, most_values=100)
    options = {
        "name": f"wide{number}",
        "bus_bits": random.choice([8, 16, 24, 32, 32, 40, 64, 128, 512]),
        "lanes": random.choice([random.randint(1, 9), 2, 4, 8, 16]),
        "inputs_per_cycle": random.choice([1, 1, 2, 2, 4, 8, 16]),
        "drain": random.choice([1, 2, 4, 8, 16]),
        "store_latency": random.choice([1, 1, random.randint(1, 8)]),
        "loadable": random.random() < 0.3,
    }
    if not model.is_dense:
        # Icarus takes ten times as long over the widest words.
        options["map_word"] = random.choice([*[1, 2, 4, 8, 16] * 4, 32, 64])
        options["large_maps"] = random.random() < 0.35
        options["map_spill"] = random.choice([0, options["map_word"] // 2])
    return Design(model, options)


class _Models:
    """`random` makes every choice of form, simplest first. NumPy fills the arrays."""

    def __init__(self, random, largest):
        self.pick, self.between, self.largest = random.choice, random.randint, largest
        self.rng = np.random.default_rng(random.getrandbits(32))
        self.tries = self.pick([1, 8, 8, 8, 8])

    def size(self, least=1):
        return self.pick([least, self.between(least, 5), *[self.between(least, self.largest)] * 2])

    def draw(self, kind):
        form = InputFormat(
            size=self.pick([self.size(), self.between(1, 2 * self.largest)]),
            bits=self.pick([1, *[self.between(1, 16)] * 3]),
            signed=self.pick([False, True]),
        )
        self.feed, self.layers = random_inputs(form, self.rng, 40), []
        self.book = self.codebook()
        if kind in ("best", "votes"):
            head = self.decision(kind)
        else:
            self.hidden_layers(self.pick([0, 1, 1, 2, 3]))
            head = self.sums(kind) if kind in ("class", "value") else self.thermometric(kind)
        return IntegerModel(input=form, layers=self.layers, head=head)

    def hidden_layers(self, count):
        for _ in range(count):
            self.add_layer(self.size(), top=self.pick([1, 3, self.between(1, 255), 255]))

    def sums(self, kind):
        units = self.size(2 if kind == "class" else 1)
        self.add_layer(units, top=None)
        if kind == "value":
            return ValueHead(values=[Scale(name=f"v{n}", scale=1) for n in range(units)])
        return ClassHead(labels=list(map(str, range(units))), reject_below=self.gap())

    def decision(self, kind):
        components, features = self.size(2), self.pick([False, True])
        labels = self.between(2, components)
        top = self.pick([1, 7] if kind == "votes" else [None, 1, 7])
        self.add_layer(components, top=1 if features else top, reach_top=features)
        reject_below = self.gap()
        if kind == "votes":
            self.hidden_layers(self.pick([0, 0, 1]))
            self.add_layer(labels, top=self.pick([None, None, 3]))
        return DecisionHead(
            labels=list(map(str, range(labels))),
            classes=self.rng.permutation(np.arange(components) % labels).tolist(),
            reject_below=reject_below,
            features=features,
        )

    def thermometric(self, kind):
        bits = self.between(1, 4)
        sizes = [self.pick([1, self.between(1, 7)]) for _ in range(self.between(1, 4))]
        self.add_layer(sum(sizes), top=1 << bits)
        levels = [self.levels(size) for size in sizes]
        fraction_bits = self.pick([bits * max(sizes), 0, self.between(0, 32)])
        variance_bits, limits = None, [None] * len(sizes)
        if kind == "variance":
            most = 62 - 2 * (max(each[-1] - each[0] for each in levels).bit_length() + bits)
            fraction_bits = min(fraction_bits, most)
            variance_bits = self.pick([fraction_bits, self.between(fraction_bits, most), most])
            limits = [
                self.pick([None, 0, ((each[-1] - each[0]) ** 2 << variance_bits) // 16, 1 << 62])
                for each in levels
            ]
        return ThermometricHead(
            probability_bits=bits,
            fraction_bits=fraction_bits,
            variance_bits=variance_bits,
            quantities=[
                Quantity(name=f"q{n}", levels=each, reject_above=limit)
                for n, (each, limit) in enumerate(zip(levels, limits, strict=True))
            ],
        )

    def levels(self, steps):
        longest = self.pick([1, 9, 9, 1000, (1 << 24) // steps - 2])
        rises = self.pick([np.full(steps, longest), self.rng.integers(1, longest + 1, steps)])
        span = int(rises.sum())
        first = self.pick([0, -span // 2, -span - 1, 1 - (1 << 24), (1 << 24) - 1 - span])
        return np.cumsum([first, *rises]).tolist()

    def gap(self):
        """A limit on the lead of one of the newest layer's sums over another."""
        leads = np.diff(np.sort(self.totals, axis=1)[:, -2:], axis=1)
        usual = int(np.median(leads)) if leads.size else 2
        return self.pick([0, 1, usual, usual, usual + 1, FARTHEST])

    def codebook(self):
        window = window_codebook(self.between(-9, 3), self.between(1, MAX_WINDOW))
        bits = self.pick([None, self.between(1, 6)])
        if bits is None:
            return window
        count = self.pick([1 << bits, self.between(1, 1 << bits)])
        return Codebook(
            lowest=window.lowest, code_bits=bits, pairs=self.rng.choice(window.pairs, count)
        )

    def add_layer(self, units, top, reach_top=False):
        """A layer whose codes go up to `top`, or which has no activation if that is None.

        A layer that gives every sample the same values hides all the others, so most are redrawn.
        """
        for _ in range(self.tries):
            layer = self.layer(units, top, reach_top)
            values = activate(layer.activation, self.totals) if top else self.totals
            if np.ptp(values, axis=0).any():
                break
        self.layers.append(layer)
        self.feed = values.astype(np.int64)

    def layer(self, units, top, reach_top):
        book = self.pick([self.book, self.book, self.codebook()])
        values, shape = book.values, (self.feed.shape[1], units)
        anything = self.rng.integers(len(values), size=shape)
        zero, least, most = np.abs(values).argmin(), values.argmin(), values.argmax()
        codes = self.pick(
            [
                *[anything] * 7,
                np.where(self.rng.random(shape) < 0.7, zero, anything),
                anything[:, np.arange(units) // 2],
                self.rng.choice([least, most], shape),
                np.broadcast_to(self.rng.choice([least, most, zero], units), shape),
                np.full(shape, self.pick([zero, zero, least, most])),
            ]
        )
        totals = self.feed @ values[codes]
        centred = -np.median(totals, axis=0).astype(np.int64)
        far = self.rng.integers(-1, 2, units) << self.between(0, SUM_BITS - 2)
        bias = self.pick([0 * centred, *[centred] * 5, centred + far % 3, centred + far])
        self.totals = totals + bias
        activation = None if top is None else self.activation(top, reach_top)
        return Layer(codebook=book, weight_codes=codes, bias=bias, activation=activation)

    def activation(self, top, reach_top):
        kind = self.pick(["table", "comparators", *([] if self.layers else ["near best"])])
        if kind == "near best":
            return NearBest(gap=self.gap())
        if kind == "comparators":
            count = self.pick([min(top, 20), self.between(1, min(top, 20)), min(top, 40)])
            met = self.rng.choice(self.totals.ravel(), count) + self.rng.integers(0, 2, count)
            beyond = self.rng.choice([-FARTHEST - 1, FARTHEST, 1 << 33, -1 << 33], count)
            some = np.where(self.rng.random(count) < 0.4, beyond, met)
            thresholds = self.pick([met, met, met, met[np.arange(count) // 3], some])
            return Comparators(thresholds=sorted(thresholds.tolist()))
        count = self.pick([2, *[self.between(2, 40)] * 6, 16, 300, 1])
        anything = self.rng.integers(top + 1, size=count)
        ramp = np.linspace(0, top, count).round().astype(int)
        constant = np.full(count, self.pick([0, top]))
        entries = self.pick([*[ramp] * 3, *[anything] * 4, np.sort(anything), ramp[::-1], constant])
        if reach_top:
            entries[-1] = top
        fitting = (int(self.totals.std()) * 3 // count).bit_length()
        shift = self.pick([*[min(fitting, SUM_BITS - 1)] * 8, 0, self.between(0, SUM_BITS - 1)])
        middle = (int(np.median(self.totals)) >> shift) - count // 2
        first = self.pick([*[middle] * 12, 0, 1, -count, self.pick([FARTHEST, -FARTHEST - 1])])
        return Table(shift=shift, first=first, entries=entries.tolist())
