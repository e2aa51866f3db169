import csv
import io
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftpair_golden import archive
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import Comparators
from shiftpair_golden.model.evaluate import evaluate, trace
from shiftpair_golden.model.evaluate_heads import Decoder
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import best_window, window_codebook
from shiftpair_golden.model.weight_table import weight_table
from shiftpair_golden.tasks.thermometric_code import ThermometricCode
from tests.support import reference
from tests.support.models import (
    random_decision_model,
    random_inputs,
    random_model,
    random_plain_model,
    thermometric_head,
)


@given(st.integers(-64, 49), st.integers(1, 15), st.integers(0, 1000))
def test_the_nearest_pair_is_that_of_exhaustive_search(lowest, exponents, seed):
    rng = np.random.default_rng(seed)
    terms = [0.0] + [s * 2.0**e for s in (1, -1) for e in range(lowest, lowest + exponents)]
    every = np.unique([a + b for a, b in product(terms, terms)])
    spread = rng.normal(size=200) * 2.0 ** rng.uniform(lowest - 2, lowest + exponents + 1, 200)
    weights = np.concatenate([spread, every, (every[1:] + every[:-1]) / 2])
    book = window_codebook(lowest, exponents)
    sa, a, sb, b = book.pairs[book.nearest(weights)].T
    chosen = sa * 2.0**a + sb * 2.0**b
    assert (chosen == every[::-1][np.abs(weights[:, None] - every[::-1]).argmin(axis=1)]).all()
    assert (book.round(weights) == chosen).all()


def test_seven_exponents_take_8_bits_and_a_power_of_two_one_term():
    book = window_codebook(0)
    assert book.code_bits == 8
    terms = np.count_nonzero(book.signs[book.nearest(np.array([0.0, 1, -8, 64, 3, 128]))], axis=1)
    assert terms.tolist() == [0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_window_follows_the_weights(rng, scale):
    weights = rng.normal(size=2000) * scale
    assert (best_window(weights).round(weights) - weights).std() < 0.05 * scale


@given(
    seed=st.integers(0, 1000),
    bits=st.integers(1, 16),
    signed=st.booleans(),
    hidden=st.lists(st.integers(1, 6), max_size=3),
    hidden_bits=st.integers(1, 8),
    window=st.integers(1, 15),
    probability_bits=st.integers(1, 4),
    equal=st.booleans(),
    fraction_bits=st.integers(0, 32),
)
def test_blas_equals_plain_shift_and_add(seed, **options):
    model = random_model(seed, **options)
    form = model.input
    ends = np.where(model.layers[0].weights.T > 0, form.codes[-1], form.codes[0])
    inputs = np.vstack([random_inputs(form, np.random.default_rng(seed), 3), ends[:2]])
    traced = trace(model, inputs)
    for row, sample in enumerate(inputs):
        plain = reference.layers(model, sample)
        assert [each[row].tolist() for each in traced.sums] == [sums for sums, _ in plain]
        assert [each[row].tolist() for each in traced.activations] == [codes for _, codes in plain]
        codes = iter(plain[-1][1])
        for n, quantity in enumerate(model.head.quantities):
            expected = reference.decode(model.head, quantity, [next(codes) for _ in quantity.steps])
            assert (traced.fields["mean"][row, n], traced.fields["level"][row, n]) == expected


@pytest.mark.parametrize("rule", ["best", "features"])
def test_decisions_and_their_ties_equal_plain_python(rng, rule):
    model = random_decision_model(rule=rule, features=True)
    inputs = random_inputs(model.input, rng, 100)
    fields = evaluate(model, inputs)
    assert {0, 1, 2} <= set(fields["margin"].ravel())
    for row, sample in enumerate(inputs.tolist()):
        votes = None
        scores = [reference.unit_sum(model.layers[0], unit, sample) for unit in range(11)]
        features = [int(score >= max(scores) - 3) for score in scores]
        if rule == "features":
            votes = [reference.unit_sum(model.layers[1], unit, features) for unit in range(3)]
        for name, value in reference.decide(model.head, scores, votes).items():
            assert fields[name][row].tolist() == [value]
        assert np.unpackbits(fields["features"][row], bitorder="little")[:11].tolist() == features


def test_a_sum_one_past_float32_is_exact(rng):
    book = window_codebook(0, 15)
    codes = book.nearest(np.array([[2.0**9], [1.0]]))
    model = IntegerModel(
        input=InputFormat(size=2, bits=16),
        layers=[
            Layer(
                codebook=book, weight_codes=codes, bias=[0], activation=Comparators(thresholds=[0])
            )
        ],
        head=thermometric_head(rng, [1]),
    )
    assert trace(model, np.array([[1 << 15, 1]])).sums[0].item() == (1 << 24) + 1


@pytest.mark.parametrize("equal", [True, False])
def test_the_integer_decoder_is_equation_4_on_every_input(rng, equal):
    head = thermometric_head(rng, [6], equal=equal)
    codes = np.array(list(product(range(3), repeat=6)))
    code, fields = ThermometricCode(levels=[head.quantities[0].levels]), Decoder(head)([], [codes])
    assert (head.real_values(fields["mean"]) == code.mean(codes / 2)).all()
    assert (fields["level"] == code.nearest(code.mean(codes / 2))).all()


@pytest.mark.parametrize(("size", "k"), [(6, 1), (3, 2), (2, 4)])
@pytest.mark.parametrize("equal", [True, False])
def test_the_integer_variance_is_equation_5_and_never_negative(rng, size, k, equal):
    codes = np.array(list(product(range(2**k + 1), repeat=size)))
    for bits, error in ((k * size, 0), (1, 30)):
        options = {"probability_bits": k, "fraction_bits": bits, "variance_bits": 2 * bits}
        head = thermometric_head(rng, [size], equal=equal, **options)
        (quantity,), fields = head.quantities, Decoder(head)([], [codes])
        exact = ThermometricCode(levels=[quantity.levels]).variance(codes / 2**k)
        assert np.abs(head.real_variances(fields["variance"]) - exact).max() <= error
        assert fields["variance"].min() == 0
        for name in ("variance", "reject"):
            plain = [reference.variance(head, quantity, row)[name] for row in codes.tolist()]
            assert fields[name][:, 0].tolist() == plain


def test_variances_worked_by_hand(rng):
    codes = np.array([[2, 2, 1, 0], [2, 1, 1, 2], [1, 1, 1, 1], [0, 2, 2, 2]])
    fields = Decoder(thermometric_head(rng, [4], variance_bits=8))([], [codes])
    assert fields["variance"][:, 0].tolist() == [64, 384, 367, 0]


def test_a_class_head_takes_the_earlier_of_a_tie(rng):
    model = random_plain_model("class")
    traced = trace(model, random_inputs(model.input, rng, 100))
    assert set(traced.fields["class"].ravel()) == {0, 1}
    for row, sums in enumerate(traced.sums[-1].tolist()):
        margin = max(sums) - sorted(sums)[-2]
        found = [traced.fields[name][row, 0] for name in ("class", "margin", "reject")]
        assert found == [sums.index(max(sums)), margin, margin < 20]


def test_reach_is_the_true_range_of_every_sum():
    layer = random_model(inputs=4, bits=2, signed=True).layers[0]
    sums = np.array(list(product(range(-2, 2), repeat=4))) @ layer.weights
    assert np.array_equal(layer.reach(range(-2, 2)), [sums.min(axis=0), sums.max(axis=0)])


@pytest.mark.parametrize("count", [0, 1, 2500])
def test_chunks_join_up(rng, count):
    model = random_model()
    inputs = random_inputs(model.input, rng, count)
    assert np.array_equal(evaluate(model, inputs)["mean"], trace(model, inputs).fields["mean"])


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (np.zeros((1, 19), int), r"\(samples, 20\)"),
        (np.zeros((1, 20)), "integer codes"),
        (np.full((1, 20), 2), "2 is outside 0 to 1"),
        (np.full((1, 20), -1), "-1 is outside"),
    ],
)
def test_inputs_outside_the_format_are_refused(inputs, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(random_model(), inputs)


def test_a_model_is_frozen_and_must_fit_together():
    model, other = random_model(), random_model(hidden=[5], sizes=[2])
    with pytest.raises(ValueError, match="read-only"):
        model.layers[0].weight_codes[0, 0] = 1
    with pytest.raises(ValueError, match="layer 2 takes 5 inputs, not 7"):
        IntegerModel(input=model.input, layers=[model.layers[0], other.layers[1]], head=other.head)
    with pytest.raises(ValueError, match="head takes 2 outputs, not 8"):
        IntegerModel(input=model.input, layers=model.layers, head=other.head)
    parts = {name: getattr(model.layers[0], name) for name in Layer.model_fields}
    with pytest.raises(ValueError, match="not in the codebook"):
        Layer(**parts | {"weight_codes": parts["weight_codes"] + 256})
    huge = Layer(**parts | {"bias": np.full(7, 1 << 47)})
    with pytest.raises(ValueError, match="more than 48 bits"):
        IntegerModel(input=model.input, layers=[huge, model.layers[1]], head=model.head)


def test_a_saved_model_comes_back_byte_for_byte(tmp_path):
    saved = random_model(equal=False, code_bits=4).to_bytes()
    (tmp_path / "m").write_bytes(saved)
    assert IntegerModel.load(tmp_path / "m").to_bytes() == saved


def test_a_cut_newer_foreign_or_pickled_file_is_refused(tmp_path, monkeypatch, mnist):
    whole, pickled = random_model().to_bytes(), io.BytesIO()
    np.savez(pickled, header=np.array({}, object))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 2)
        newer = random_model().to_bytes()
    cases = {
        whole[:-30]: "not a zip",
        newer: "version 2.*upgrade",
        mnist.test[:1].to_bytes(): "holds shiftpair rows",
        pickled.getvalue(): "allow_pickle",
    }
    for content, cause in cases.items():
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            IntegerModel.load(tmp_path / "m")


def test_a_model_that_breaks_a_rule_is_refused_in_that_rules_words(tmp_path):
    model = random_model()
    (tmp_path / "m").write_bytes(
        model.model_copy(update={"head": random_model(sizes=[2]).head}).to_bytes()
    )
    with pytest.raises(InputError, match="model: the head takes 2 outputs"):
        IntegerModel.load(tmp_path / "m")


def test_the_table_lists_every_weight_as_its_pair():
    model = random_model()
    rows = list(csv.DictReader(io.StringIO(weight_table(model))))
    assert len(rows) == 20 * 7 + 7 * 8
    for row in rows:
        number, source, unit, _, sa, a, sb, b = map(int, list(row.values())[:-1])
        layer = model.layers[number - 1]
        weight = layer.weights[source, unit] * 2.0**layer.codebook.lowest
        assert float(row["weight"]) == sa * 2.0**a + sb * 2.0**b == weight
