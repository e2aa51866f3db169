"""Exact evaluation and Verilog, beside alkaid on the very same integer model."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bench.peers import alkaid_side
from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import Bench, friedman
from bench.timing import best_seconds
from shiftpair import OrdinalRegressor
from shiftpair.project import MODEL, VECTORS
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.evaluate import evaluate, trace
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate
from shiftpair_hw.output.manifest import MANIFEST, Manifest

_UNROLLED_HIDDEN = [(9,), (30, 14), (60, 30)]
_NO_PIPELINE = -1


def _by_alkaid(
    bench: Bench, model: IntegerModel, inputs: Array, *, stages: int, quickest: bool
) -> alkaid_side.Outcome:
    layers = [(x.weights, x.bias, x.activation.model_dump()) for x in model.layers if x.activation]
    plain = alkaid_side.Model(model.input.codes, layers)
    outcome = bench.peers.call(
        alkaid_side.compile_and_emulate, plain, inputs, stages=stages, quickest=quickest
    )
    if not np.array_equal(outcome.codes, trace(model, inputs).activations[-1]):
        raise SystemExit(f"alkaid's results for {model.shape} differ, so the work is not the same")
    return outcome


def costa(bench: Bench) -> Findings:
    folder = bench.digit_project("kl")
    model = IntegerModel.load(folder / MODEL)
    inputs = Dataset.load(folder / VECTORS).inputs(model.input)
    peer = _by_alkaid(bench, model, inputs, stages=_NO_PIPELINE, quickest=True)
    with threadpool_limits(1):
        evaluation = best_seconds(partial(evaluate, model, inputs), runs=50)
    verilog = best_seconds(partial(generate, model, CoreOptions()))
    ratios = peer.emulator_seconds / evaluation, peer.verilog_seconds / verilog
    table = Table(
        method="The trained `kl` model. Both sides give the same codes, and ours also decodes "
        "them. Evaluation is on one thread: the best of 5 runs of alkaid's emulator, and of 50 of "
        "ours, which take less time in all. alkaid has its quickest options, and can only unroll. "
        "We fold onto 64 lanes.",
        columns={"Costa's network": "{}", "alkaid, s": "{:.3g}", "Ours, s": "{:.3g}"}
        | {"Ratio": "{:.1f}x"},
        rows=[
            [f"Evaluating {len(inputs):,} digits", peer.emulator_seconds, evaluation, ratios[0]],
            ["Integer model to Verilog", peer.verilog_seconds, verilog, ratios[1]],
        ],
    )
    verdicts = [
        Verdict.faster("Exact evaluation of Costa's network", "alkaid", ratios[0], least=40),
        Verdict.faster("Costa's network to Verilog, folded", "alkaid", ratios[1], least=10),
    ]
    return Findings(tables=[table], verdicts=verdicts)


def unrolled(bench: Bench) -> Findings:
    table = Table(
        method="Seconds from a trained model to pipelined Verilog of as many stages, without "
        "imports. Ours also has its decoder, streams, manifest and data sheet. alkaid's quickest "
        "options skip its search and its optimiser.",
        columns={"Unrolled": "{}", "Weights": "{:,}", "alkaid, default": "{:.2f}"}
        | {"alkaid, quickest": "{:.2f}", "Ours": "{:.2f}", "Ratio to the quickest": "{:.2f}x"},
        rows=[],
    )
    made, ratios, options = friedman(4_000, 9), [], CoreOptions(unrolled=True)
    for hidden in _UNROLLED_HIDDEN:
        regressor = OrdinalRegressor(hidden=hidden, epochs=10, variance=False)
        model = regressor.fit(made.inputs, made.targets[:, 0]).model_
        codes = model.input.codes
        inputs = np.random.default_rng(0).integers(codes.start, codes.stop, (500, model.input.size))
        stages = Manifest.model_validate_json(
            generate(model, options)[MANIFEST]
        ).worst_latency_cycles
        own = best_seconds(partial(generate, model, options), runs=1)
        usual, quick = (
            _by_alkaid(bench, model, inputs, stages=stages, quickest=quickest).verilog_seconds
            for quickest in (False, True)
        )
        weights = sum(int(np.count_nonzero(layer.weights)) for layer in model.layers)
        ratios.append(quick / own)
        table.rows.append([model.shape, weights, usual, quick, own, ratios[-1]])
    verdict = Verdict.faster(
        "A model to Verilog, unrolled, at worst", "alkaid", min(ratios), least=2
    )
    return Findings(tables=[table], verdicts=[verdict])
