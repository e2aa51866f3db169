"""Training a mixture on digits: the paper's EM, then our tuning, then the feature classifier."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.data.digits import (
    MOST_DIGITS,
    NORMALISED_RASTER,
    RASTER,
    Digits,
    Split,
)
from shiftpair_golden.data.loading import Samples
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.data.splitting import held_out
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.mixture.em import StructuralEm
from shiftpair_golden.mixture.export import decision_head, score_layer
from shiftpair_golden.mixture.features import PAPER_THRESHOLD, binary, feature_classifier
from shiftpair_golden.mixture.measures import measure
from shiftpair_golden.mixture.presets import PAPER_SIZES, Preset
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.trained import TrainedMixture, classes_of
from shiftpair_golden.mixture.tuning import tune
from shiftpair_golden.model.evaluate import traces
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, check_weights
from shiftpair_golden.model.shift_pairs import Codebook, best_codebook
from shiftpair_golden.nist.distort import rotate
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.threads import one_thread

MOST_COMPONENTS = 4096
_VALIDATION_SHARE = 1 / 20
_ROTATIONS = (-4, -2, 2)  # degrees
_THRESHOLDS = (PAPER_THRESHOLD, 0.1, 0.3, 0.6)


@one_thread
def train(
    digits: Digits,
    preset: Preset,
    *,
    seed: int,
    progress: Progress = silent,
    like: TrainedMixture | None = None,
) -> TrainedMixture:
    """A twentieth of the digits is kept out, to set the feature and reject thresholds.

    The result keeps the components' classes and the codebook of `like`.
    """
    if not 2 <= len(digits) <= MOST_DIGITS:
        raise InputError(f"training takes 2 to {MOST_DIGITS:,} digits, not {len(digits):,}")
    digits, validation = held_out(digits, seed, _VALIDATION_SHARE)
    rng = np.random.default_rng(seed)
    labels, classes = label_positions(digits)
    check_components(preset.components, len(labels), NORMALISED_RASTER.size)
    form = RASTER if preset.tuning else NORMALISED_RASTER
    inputs, components = digits.inputs(form), components_like(like, labels, preset.components)
    rounding = codebook_like(like, preset.weight_bits)
    if preset.tuning:
        # EM only has to find a start, so it stops early, and its parameters stay moderate.
        em = StructuralEm(share=preset.share, floor=0.01, tolerance=1e-3)
        start = em.fit(inputs, classes, components, rng, progress)
        core, codebook = tune(start, digits, classes, preset.tuning, rng, progress, rounding)
    else:
        start, core = None, _by_the_paper(inputs, classes, components, preset.share, rng, progress)
        codebook = rounding(core.log_odds)
    return finished(core, start, codebook, form, digits, validation)


def label_positions(samples: Samples) -> tuple[Array, Integers]:
    """The labels in order, and each sample's position among them."""
    if isinstance(samples, Rows):
        positions, classes = np.unique(samples.truth[:, 0].astype(int), return_inverse=True)
        labels = np.array(samples.targets[0].categories)[positions]
    else:
        labels, classes = np.unique(np.asarray(samples.labels), return_inverse=True)
    if len(labels) < 2:
        raise InputError(f"every sample has the label {labels[0]}, and a classifier needs two")
    return labels, classes


def components_like(like: TrainedMixture | None, labels: Array, count: int) -> int | Integers:
    if like is None:
        return count
    wanted = like.labels.astype(str)
    same = np.array_equal(labels.astype(str), wanted)
    require(same, f"the core has the classes {listed(wanted)}, and the data {listed(labels)}")
    return like.core.classes


def codebook_like(like: TrainedMixture | None, bits: int) -> Callable[[Floats], Codebook]:
    return lambda weights: like.codebook if like else best_codebook(weights, bits)


def check_components(components: int, classes: int, inputs: int) -> None:
    if not classes <= components <= MOST_COMPONENTS:
        raise InputError(
            f"{classes} classes take {classes} to {MOST_COMPONENTS:,} components, "
            f"not {components:,}"
        )
    check_weights(components * inputs)


def finished(
    core: Mixture,
    start: Mixture | None,
    codebook: Codebook,
    form: InputFormat,
    train: Samples,
    validation: Samples,
) -> TrainedMixture:
    """Add the classifier over features. A mixture tuned from `start` may move their threshold."""
    (labels, classes), inputs = label_positions(train), train.inputs(form)

    def errors(threshold: float, classifier: Mixture) -> int:
        features = _hardware_features(core, codebook, threshold, validation.inputs(form))
        decided = np.concatenate([classifier.decide(chunk) for chunk in features])
        return int((decided != classes_of(validation, labels)).sum())

    candidates = [
        (
            threshold,
            feature_classifier(_hardware_features(core, codebook, threshold, inputs), classes),
        )
        for threshold in (_THRESHOLDS if start else [PAPER_THRESHOLD])
    ]
    threshold, classifier = min(candidates, key=lambda candidate: errors(*candidate))
    return TrainedMixture(
        input=form,
        labels=labels,
        class_means=np.stack([inputs[classes == n].mean(axis=0) for n in range(len(labels))]),
        core=core,
        em=start,
        codebook=codebook,
        threshold=threshold,
        classifier=classifier,
        validation=validation,
    )


@one_thread
def paper_table(split: Split, *, seed: int, progress: Progress = silent) -> list[dict[str, float]]:
    """The paper's five experiments, with its sizes and shares, measured on the test digits."""
    labels, classes = label_positions(split.train)
    inputs, test = (part.inputs(NORMALISED_RASTER) for part in (split.train, split.test))
    rows = []
    for preset in PAPER_SIZES:
        mixture = _by_the_paper(
            inputs, classes, preset.components, preset.share, np.random.default_rng(seed), progress
        )
        features = (binary(scores) for _, scores in mixture.score_chunks(inputs))
        classifier = feature_classifier(features, classes)
        truth = classes_of(split.test, labels)
        rows.append(measure(mixture, classifier, PAPER_THRESHOLD, test, truth))
    return rows


def _by_the_paper(
    inputs: Bits,
    classes: Integers,
    components: int | Integers,
    share: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Mixture:
    """Structural EM on the 32x32 raster, with three rotated copies of each digit."""
    count = components if isinstance(components, int) else len(components)
    images = inputs.reshape(len(inputs), math.isqrt(inputs.shape[1]), -1)
    copies = np.concatenate([images, *(rotate(images, angle) for angle in _ROTATIONS)])
    return StructuralEm(share=share).fit(
        copies.reshape(len(copies), -1),
        np.resize(classes, len(copies)),
        components,
        rng,
        progress,
        f"Structural EM, {count:,} components",
    )


def _hardware_features(
    mixture: Mixture, codebook: Codebook, threshold: float, inputs: Array
) -> Iterator[Array]:
    """The integer model's own features, a chunk of samples at a time."""
    model = IntegerModel(
        input=InputFormat(size=inputs.shape[1], bits=1),
        layers=(score_layer(mixture, codebook, threshold),),
        head=decision_head(np.unique(mixture.classes), mixture.classes),
    )
    return (traced.codes[0] for traced in traces(model, inputs))
