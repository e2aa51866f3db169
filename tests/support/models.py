"""Random integer models whose activations are really exercised."""

import numpy as np

from shiftpair_golden.model.activations import Comparators, NearBest, Table
from shiftpair_golden.model.evaluate import activate, evaluate
from shiftpair_golden.model.heads import (
    AnomalyHead,
    ClassHead,
    DecisionHead,
    Quantity,
    Scale,
    ThermometricHead,
    ValueHead,
)
from shiftpair_golden.model.input_format import InputFormat, values_in
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import Codebook, window_codebook


def random_inputs(form, rng, count):
    """About half of the inputs are 0."""
    held = values_in(form.bits, form.signed)
    values = rng.integers(held.start, held.stop, (count, form.size))
    return values * (rng.random(values.shape) < (0.8 if form.bits == 1 else 0.5))


def small_codebook(rng, code_bits):
    pairs = rng.permutation(window_codebook(-3).pairs)[: 1 << code_bits]
    return Codebook(lowest=-3, code_bits=code_bits, pairs=pairs)


def thermometric_head(
    rng, sizes, *, probability_bits=1, equal=True, fraction_bits=None, variance_bits=None
):
    def levels(size):
        if equal:
            return range(size + 1)
        return np.cumsum([rng.integers(-20, 20), *rng.integers(1, 9, size)]).tolist()

    limits = {} if variance_bits is None else {"reject_above": (1 << variance_bits) // 4}
    return ThermometricHead(
        variance_bits=variance_bits,
        probability_bits=probability_bits,
        fraction_bits=probability_bits * max(sizes) if fraction_bits is None else fraction_bits,
        quantities=[
            Quantity(name=f"q{n}", levels=levels(size), **limits) for n, size in enumerate(sizes)
        ],
    )


def random_model(
    seed=0,
    *,
    inputs=20,
    bits=1,
    signed=False,
    hidden=(7,),
    hidden_bits=2,
    lowest_code=0,
    sizes=(3, 1, 4),
    window=7,
    code_bits=None,
    **head_options,
):
    rng = np.random.default_rng(seed)
    form = InputFormat(size=inputs, bits=bits, signed=signed)
    head = thermometric_head(rng, sizes, **head_options)
    feed, layers = random_inputs(form, rng, 200), []
    for number, units in enumerate([*hidden, sum(sizes)]):
        book = small_codebook(rng, code_bits) if code_bits else window_codebook(-number, window)
        codes = rng.integers(len(book.pairs), size=(feed.shape[1], units))
        totals = feed @ book.values[codes]
        bias = -np.median(totals, axis=0).astype(np.int64)
        spread = int((totals + bias).std()) + 1
        if number < len(hidden):
            entries = np.linspace(lowest_code, (1 << hidden_bits) - 1, 11).round().astype(int)
            shift = max(0, spread.bit_length() - 3)
            activation = Table(shift=shift, first=-5, entries=entries.tolist())
        else:
            thresholds = np.linspace(-spread, spread // 3, 1 << head.probability_bits).astype(int)
            activation = Comparators(thresholds=thresholds.tolist())
        layers.append(Layer(codebook=book, weight_codes=codes, bias=bias, activation=activation))
        feed = activate(activation, totals + bias).astype(np.int64)
    return IntegerModel(input=form, layers=layers, head=head)


def random_plain_model(kind, units=3):
    """A model whose head reads the last sums. Two units are alike, so that ties are common."""
    model = random_model(bits=4, signed=True, sizes=[units])
    *hidden, last = model.layers
    twice = np.arange(units) % max(1, units - 1)
    last = Layer(
        codebook=last.codebook,
        weight_codes=last.weight_codes[:, twice],
        bias=last.bias[twice],
        activation=None,
    )
    heads = {
        "class": lambda: ClassHead(labels=list("abcdefg"[:units]), reject_below=20),
        "value": lambda: ValueHead(values=[Scale(name="v", scale=0.5)] * units),
        "anomaly": lambda: AnomalyHead(size=units),
    }
    model = IntegerModel(input=model.input, layers=[*hidden, last], head=heads[kind]())
    if kind != "anomaly":
        return model
    inputs = np.random.default_rng(0).integers(-8, 8, (99, model.input.size))
    usual = int(np.median(evaluate(model, inputs)["score"]))
    return model.with_head(AnomalyHead(size=units, alarm_above=usual))


def random_decision_model(seed=0, *, inputs=20, components=11, rule="best", features=False):
    """Weights of few values, and two units alike, so that ties are common."""
    rng, book = np.random.default_rng(seed), window_codebook(0, 1)

    def layer(rows, units, activation):
        codes = rng.integers(len(book.pairs), size=(rows, units))
        bias = rng.integers(-2, 3, units)
        codes[:, -1], bias[-1] = codes[:, 0], bias[0]
        return Layer(codebook=book, weight_codes=codes, bias=bias, activation=activation)

    layers = [layer(inputs, components, NearBest(gap=3) if features or rule != "best" else None)]
    classes = np.arange(components) * 2 % 3 if components > 2 else [1, 0]
    labels = "abc"[: max(classes) + 1]
    if rule != "best":
        layers.append(layer(components, len(labels), None))
    head = DecisionHead(labels=list(labels), classes=classes, reject_below=2, features=features)
    return IntegerModel(input=InputFormat(size=inputs, bits=1), layers=layers, head=head)
