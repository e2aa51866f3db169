"""Training a mixture: the paper's EM, then our tuning, then the feature classifier."""

from collections.abc import Callable, Iterator

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.data.dataset import NORMALISED_RASTER, Dataset
from shiftpair_golden.data.formats import binary_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.data.splitting import Split, hold_out, validation_folds
from shiftpair_golden.errors import choose, require
from shiftpair_golden.mixture.em import StructuralEm
from shiftpair_golden.mixture.export import decision_head, score_layer
from shiftpair_golden.mixture.features import PAPER_THRESHOLD, binary, feature_classifier
from shiftpair_golden.mixture.for_area import thin_mixture
from shiftpair_golden.mixture.measures import measure
from shiftpair_golden.mixture.presets import PAPER_SIZES, PRESETS, Preset
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.table_recipe import search_mixture
from shiftpair_golden.mixture.trained import TrainedMixture
from shiftpair_golden.mixture.tuning import tune
from shiftpair_golden.model.evaluate import traces
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, check_weights
from shiftpair_golden.model.shift_pairs import Codebook, best_codebook
from shiftpair_golden.nist.distort import rotate
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.options.training import MixtureOptions
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.tasks.classes import ClassObjective, class_labels
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.area.lowering import codebooks_for

MAX_COMPONENTS = 4096
_VALIDATION_SHARE = 1 / 20
_ROTATIONS = (-4, -2, 2)  # degrees
_THRESHOLDS = (PAPER_THRESHOLD, 0.1, 0.3, 0.6)


def train(
    data: Dataset, options: MixtureOptions, progress: Progress, like: TrainedMixture | None
) -> TrainedMixture:
    """The result keeps the input format, the components' classes and the codebook of `like`."""
    labels = class_labels(data, like.label_names if like else None)
    preset, objective = choose("preset", options.preset, PRESETS), ClassObjective(labels, data)
    if preset.tuning is None:
        options.refuse("pure EM, which stops by itself", "epochs")

    def codebook_for(weights: Floats) -> Codebook:
        return like.codebook if like else best_codebook(weights, options.weight_bits)

    fixed = like.core.classes if like else None
    start: Mixture | None
    rows: Integers
    fitted: Integers
    if options.area:
        form = data.raster_format if data.encoding == "raster" else binary_format(data)
        form, fold = with_front_end(form, data, options), validation_folds(data, options.seed)[0]
        _check_components(options.components or len(labels), len(labels), form.size)
        core, start = thin_mixture(data, form, objective, fold, options, progress)
        (codebook,), rows = codebooks_for([core.log_odds]), fold.validation
        fitted, scores = np.arange(len(data)), core.class_scores(data[rows].inputs(form))
    elif data.encoding == "raster":
        preset = preset.suited_to(len(data), len(labels), options)
        # A front end makes the raster, and nothing evens out its strokes.
        form = data.raster_format if preset.tuning or data.box else NORMALISED_RASTER
        form = with_front_end(form, data, options)
        _check_components(preset.components, len(labels), NORMALISED_RASTER.size)
        # A twentieth of the digits is kept out, to set the feature and reject thresholds.
        fitted, rows = map(np.sort, hold_out(data, options.seed, _VALIDATION_SHARE))
        digits, classes = data[fitted], objective.targets[fitted]
        components = preset.components if fixed is None else fixed
        core, start, codebook = _on_digits(
            digits, classes, components, preset, options.seed, codebook_for, progress
        )
        scores = core.class_scores(data[rows].inputs(form))
    else:
        choose("preset for such data", options.preset, dict.fromkeys(["default", "paper"]))
        form = like.input if like else with_front_end(binary_format(data), data, options)
        stated = options.components
        _check_components(len(labels) if stated is None else stated, len(labels), form.size)
        found = search_mixture(data, form, objective, options, fixed, progress)
        (core, start), rows, scores = found.model, found.rows, found.outputs
        fitted, codebook = np.arange(len(data)), codebook_for(core.log_odds)

    inputs, classes = data[fitted].inputs(form), objective.targets[fitted]
    validation = data[np.sort(rows)]

    def classifier_at(threshold: float) -> tuple[int, float, Mixture]:
        classifier = feature_classifier(
            _hardware_features(core, codebook, threshold, inputs), classes
        )
        features = _hardware_features(core, codebook, threshold, validation.inputs(form))
        decided = np.concatenate([classifier.decide(chunk) for chunk in features])
        return int((decided != validation.classes_in(labels)).sum()), threshold, classifier

    # A tuned mixture may move the features' threshold.
    _, threshold, classifier = min(map(classifier_at, _THRESHOLDS if start else [PAPER_THRESHOLD]))
    return TrainedMixture(
        input=form,
        labels=np.array(labels),
        class_means=np.stack([inputs[classes == n].mean(axis=0) for n in range(len(labels))]),
        core=core,
        em=start,
        codebook=codebook,
        threshold=threshold,
        classifier=classifier,
        validation=validation,
        held_out=objective.held_out(scores, rows),
        for_area=bool(options.area),
    )


def _on_digits(
    digits: Dataset,
    classes: Integers,
    components: int | Integers,
    preset: Preset,
    seed: int,
    codebook_for: Callable[[Floats], Codebook],
    progress: Progress,
) -> tuple[Mixture, Mixture | None, Codebook]:
    """The mixture, where its tuning began, and its codebook."""
    rng = np.random.default_rng(seed)
    if not preset.tuning:
        images = digits.rasters if digits.box else normalise(digits.rasters)
        core = _by_the_paper(images, classes, components, preset.share, rng, progress)
        return core, None, codebook_for(core.log_odds)
    # EM only has to find a start, so it stops early, and its parameters stay moderate.
    em = StructuralEm(share=preset.share, floor=0.01, tolerance=1e-3)
    start = em.fit(digits.values, classes, components, rng, progress)
    core, codebook = tune(start, digits, classes, preset.tuning, rng, progress, codebook_for)
    return core, start, codebook


def _check_components(components: int, classes: int, inputs: int) -> None:
    require(
        classes <= components <= MAX_COMPONENTS,
        f"{classes} classes take {classes} to {MAX_COMPONENTS:,} components, not {components:,}",
    )
    check_weights(components * inputs)


@one_thread
def paper_table(split: Split, *, seed: int, progress: Progress = silent) -> list[dict[str, float]]:
    """The paper's five experiments, with its sizes and shares, measured on the test digits."""
    labels = class_labels(split.train)
    classes, truth = (part.classes_in(labels) for part in split)
    images, test = normalise(split.train.rasters), split.test.inputs(NORMALISED_RASTER)
    inputs = images.reshape(len(images), -1)
    rows = []
    for preset in PAPER_SIZES:
        mixture = _by_the_paper(
            images, classes, preset.components, preset.share, np.random.default_rng(seed), progress
        )
        features = (binary(scores) for _, scores in mixture.score_chunks(inputs))
        classifier = feature_classifier(features, classes)
        rows.append(measure(mixture, classifier, PAPER_THRESHOLD, test, truth))
    return rows


def _by_the_paper(
    images: Bits,
    classes: Integers,
    components: int | Integers,
    share: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Mixture:
    """Structural EM, with three rotated copies of each digit."""
    count = components if isinstance(components, int) else len(components)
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
    return (traced.activations[0] for traced in traces(model, inputs))
