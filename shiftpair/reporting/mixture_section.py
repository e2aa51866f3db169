"""Grim's results, measured again, and what the mixture gets wrong."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex

from shiftpair.reporting.drawing import INK, bitmap, rejection_chart
from shiftpair.reporting.evidence import Evidence, Section
from shiftpair.reporting.network_section import confusion
from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.mixture.measures import measure
from shiftpair_golden.mixture.presets import PAPER_TABLE
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.trained import TrainedMixture
from shiftpair_golden.nist.raster import ROWS
from shiftpair_golden.tasks.rejection import rejection_curve

_MAX_COMPONENTS = 10  # shown for each class
_MAX_MISTAKES = 240
_SHADES = 32
# White is kept for unused pixels, so the scale of means starts at a pale blue.
_RAMP = LinearSegmentedColormap.from_list("means", ["#cfdcf0", INK], _SHADES)
_PALETTE = [*(to_hex(_RAMP(shade)) for shade in range(_SHADES)), "#ffffff"]


def section(evidence: Evidence[TrainedMixture]) -> Section:
    trained, test = evidence.trained, evidence.test
    inputs, truth = test.inputs(trained.input), test.classes_in(trained.label_names)
    fields, source = evidence.results()
    decided, has_margin = fields["class"][:, 0], "margin" in fields
    margin, rejected = (
        fields.get(name, 0 * fields["class"])[:, 0] for name in ("margin", "reject")
    )
    wrong = decided != truth
    curve = rejection_curve(wrong, -margin, max_pct=20)

    facts: dict[str, Any] = {
        "labels": trained.labels.tolist(),
        "decisions_from": source,
        "error_pct": float((100 * wrong).mean()),
        "feature_threshold": trained.threshold,
        "validation_samples": len(trained.validation),
        "core": measure(trained.core, trained.classifier, trained.threshold, inputs, truth),
        "em_error_pct": trained.em and 100 * float((trained.em.decide(inputs) != truth).mean()),
        "sizes": evidence.table and evidence.table["sizes"],
        "paper_sizes": PAPER_TABLE,
        "confusion": confusion(truth, decided, len(trained.labels)),
        "rejection": {
            "rejected_pct": curve.rejected_pct.tolist(),
            "error_pct": curve.failures_pct.round(4).tolist(),
        }
        if has_margin
        else None,
        "wrong_samples": np.flatnonzero(wrong).tolist(),
    }
    chart = rejection_chart(
        curve,
        by="Rejected by margin",
        measure="Error among the rest (%)",
        mark=(100 * float(rejected.mean()), "The core's reject flag"),
    )
    if test.encoding != "raster":
        return Section(facts, {"rejection": chart})
    labels = test.labels
    surest_first = sorted(facts["wrong_samples"], key=lambda sample: -margin[sample])
    mixtures = {"After EM": trained.em, "After tuning" if trained.em else "": trained.core}
    pictures = {
        "class_means": [_shaded(means) for means in trained.class_means],
        "components": {title: _components(each) for title, each in mixtures.items() if each},
        "max_components": _MAX_COMPONENTS,
        "rejection": chart,
        "mistakes": [
            {
                "sample": sample,
                "image": bitmap(test[sample : sample + 1].rasters[0], ["#ffffff", INK]),
                "truth": labels[sample],
                "read": trained.labels[decided[sample]],
                "rejected": bool(rejected[sample]),
            }
            for sample in surest_first[:_MAX_MISTAKES]
        ],
    }
    return Section(facts, pictures)


def _shaded(means: Floats, used: Array | bool = True) -> str:
    shades = np.where(used, np.rint(means * (_SHADES - 1)), _SHADES)
    return bitmap(shades.reshape(ROWS, -1), _PALETTE)


def _components(mixture: Mixture) -> list[list[str]]:
    """For each class, pictures of its first components."""
    means = mixture.means
    return [
        [_shaded(means[:, m], mixture.used[:, m]) for m in members[:_MAX_COMPONENTS]]
        for members in (np.flatnonzero(mixture.classes == c) for c in np.unique(mixture.classes))
    ]
