"""The results of Costa's section 4.3, measured again."""

from typing import Any

import numpy as np
from markupsafe import Markup

from shiftpair.reporting.drawing import BLUE, GREEN, INK, ORANGE, Chart, bitmap, rejection_chart
from shiftpair.reporting.evidence import Evidence, Section
from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.kl.presets import PAPER_WRONG_BITS_PCT
from shiftpair_golden.kl.task import first_coefficient_failed
from shiftpair_golden.kl.trained import ThermometricNetwork, TrainedKl
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import GRID, normalise
from shiftpair_golden.nn.network import FLOAT, Precision
from shiftpair_golden.options.export import OrdinalExport
from shiftpair_golden.tasks.rejection import RejectionCurve, rejection_curve

_PALETTE = ["#ffffff", INK, ORANGE, "#7db1ff"]  # paper, ink, ink added, ink missing
_STRIPS = {"10th percentile": 0.1, "Median": 0.5, "90th percentile": 0.9, "Worst": 1.0}


def section(evidence: Evidence[TrainedKl]) -> Section:
    trained, test = evidence.trained, evidence.test
    task = trained.task(evidence.model)
    pixels, truth = test.values, task.truth(test)

    def wrong_bits(estimates: dict[str, Floats]) -> dict[str, float]:
        errors = {stage: task.errors(each, truth[: len(each)]) for stage, each in estimates.items()}
        return {stage: float(each.mean()) for stage, each in errors.items()}

    def integer_estimate(model: IntegerModel) -> Floats:
        return trained.task(model).answers(evaluate(model, pixels))

    stages = trained.core.float_stages(pixels, truth)
    stages["g"] = integer_estimate(evidence.model)
    if evidence.rtl and len(evidence.rtl["mean"]):
        stages["rtl"] = task.answers(evidence.rtl)
    table = {"paper": PAPER_WRONG_BITS_PCT, "core": wrong_bits(stages)}
    reference = trained.paper_recipe or trained.core
    if trained.paper_recipe:
        by_paper = reference.float_stages(pixels, truth)
        by_paper["g"] = integer_estimate(reference.export(OrdinalExport()))
        table["paper_recipe"] = wrong_bits(by_paper)

    comparison = {}
    for name, each in (("thermometric", reference), ("least_squares", trained.least_squares)):
        windows = each.network.best_codebooks()
        precisions = {
            "float": FLOAT,
            "shift_pairs": Precision(windows),
            "two_bit_hidden": Precision(windows, reference.hidden_bits),
        }
        comparison[name] = wrong_bits({k: each.estimate(pixels, p) for k, p in precisions.items()})

    curve, half_step_pct = _first_coefficient(evidence, reference, pixels, truth)
    facts = {
        "wrong_bits_pct": table,
        "rtl_samples": len(stages.get("rtl", ())),
        "least_squares_shape": "-".join(map(str, trained.least_squares.network.sizes)),
        "comparison_wrong_bits_pct": comparison,
        "hidden_bits": trained.core.hidden_bits,
        "output_levels": trained.core.output_levels,
        "first_coefficient": {
            "variance_from": "float network" if task.head.variance_bits is None else "core",
            "rejected_pct": curve.rejected_pct.tolist(),
            "failures_pct": curve.failures_pct.round(4).tolist(),
            "rejected_at_half_step_pct": half_step_pct,
        },
    }
    pictures = {
        "strips": _strips(trained.transform, test, truth, stages),
        "comparison": _comparison_chart(comparison, table["core"]["g"]),
        "rejection": rejection_chart(
            curve,
            by="Rejected by variance",
            measure="Failures among the rest (%)",
            mark=(half_step_pct, "Deviation above half a step"),
        ),
    }
    return Section(facts, pictures)


def _first_coefficient(
    evidence: Evidence[TrainedKl], reference: ThermometricNetwork, pixels: Bits, truth: Floats
) -> tuple[RejectionCurve, float]:
    """From the core's own variance if it has one, and else from the `reference` in float."""
    head = evidence.trained.task(evidence.model).head
    if head.variance_bits is not None:
        code, (fields, _) = evidence.trained.core.code, evidence.results()
        means, variances = head.real_values(fields["mean"]), head.real_variances(fields["variance"])
    else:
        code, outputs = reference.code, reference.outputs(pixels)
        means, variances = code.mean(outputs), code.variance(outputs)
    step, variance = np.diff(code.levels[0]).mean(), variances[:, 0]
    failed = first_coefficient_failed(code, means, truth)
    return rejection_curve(failed, variance), 100 * float((variance > (step / 2) ** 2).mean())


def _strips(
    transform: KarhunenLoeve, test: Dataset, truth: Floats, stages: dict[str, Floats]
) -> list[dict[str, Any]]:
    """Digits chosen by rank, so that the picture cannot flatter the model."""
    count = min(map(len, stages.values()))
    reference = transform.rebuild(truth[:count])
    wrong = (transform.rebuild(stages["g"][:count]) != reference).sum(axis=1)
    ranked = np.argsort(wrong, kind="stable")
    strips = []
    for title, quantile in _STRIPS.items():
        sample = int(ranked[round(quantile * (count - 1))])
        raster, true = test[sample : sample + 1].rasters, reference[sample].reshape(GRID, GRID)
        cells: list[dict[str, Any]] = [
            {"image": bitmap(image, _PALETTE)} for image in (raster[0], normalise(raster)[0], true)
        ]
        for estimates in stages.values():
            ours = transform.rebuild(estimates[sample : sample + 1]).reshape(GRID, GRID)
            marked = np.select([ours & true, ours, true], [1, 2, 3])
            cells.append({"image": bitmap(marked, _PALETTE), "wrong": int((ours != true).sum())})
        strips.append({"title": title, "sample": sample, "cells": cells})
    return strips


def _comparison_chart(comparison: dict[str, dict[str, float]], core: float) -> Markup:
    chart = Chart()
    with chart.axes() as axes:
        for (name, row), colour, shift in zip(
            comparison.items(), (BLUE, ORANGE), (-1, 1), strict=True
        ):
            label = name.replace("_", " ").capitalize()
            places = np.arange(len(row)) + 0.19 * shift
            bars = axes.bar(places, list(row.values()), 0.35, color=colour, label=label)
            axes.bar_label(bars, fmt="%.2f", label_type="center", color="white")
        axes.axhline(core, color=GREEN, linestyle="--", label=f"This core, {core:.2f}")
        axes.set_xticks(range(3), ["Float", "Shift pairs", "and 2-bit hidden units"])
        highest = max(core, *(value for row in comparison.values() for value in row.values()))
        axes.set(ylabel="Wrong bits (%)", ylim=(0, 1.22 * highest))
        axes.legend(loc="upper left", ncols=3, columnspacing=1, handlelength=1.4)
    return chart.svg
