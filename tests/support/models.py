"""Random integer models whose activations are really exercised."""

import numpy as np

from shiftpair_golden.model.activations import Comparators, Table
from shiftpair_golden.model.evaluate import activate
from shiftpair_golden.model.heads import Quantity, ThermometricHead
from shiftpair_golden.model.integer_model import InputFormat, IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import Codebook, window_codebook


def random_inputs(form, rng, count):
    """About half of the inputs are 0."""
    values = rng.integers(form.codes.start, form.codes.stop, (count, form.size))
    return values * (rng.random(values.shape) < (0.8 if form.bits == 1 else 0.5))


def small_codebook(rng, code_bits):
    pairs = rng.permutation(window_codebook(-3).pairs)[: 1 << code_bits]
    return Codebook(lowest=-3, code_bits=code_bits, pairs=pairs)


def thermometric_head(rng, sizes, *, probability_bits=1, equal=True, fraction_bits=None):
    def levels(size):
        if equal:
            return range(size + 1)
        return np.cumsum([rng.integers(-20, 20), *rng.integers(1, 9, size)]).tolist()

    return ThermometricHead(
        probability_bits=probability_bits,
        fraction_bits=probability_bits * max(sizes) if fraction_bits is None else fraction_bits,
        quantities=[Quantity(name=f"q{n}", levels=levels(size)) for n, size in enumerate(sizes)],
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
        layers.append(Layer(codebook=book, codes=codes, bias=bias, activation=activation))
        feed = activate(activation, totals + bias).astype(np.int64)
    return IntegerModel(input=form, layers=layers, head=head)
