"""Training a mixture: the paper's EM, then our tuning, then the feature classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.data.dataset import NORMALISED_RASTER, Dataset
from shiftpair_golden.data.formats import binary_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.data.splitting import Split, hold_out, validation_folds
from shiftpair_golden.errors import choose, require
from shiftpair_golden.mixture.em import WARM_START, StructuralEm
from shiftpair_golden.mixture.export import decision_head, score_layer
from shiftpair_golden.mixture.features import PAPER_THRESHOLD, binary, feature_classifier
from shiftpair_golden.mixture.for_area import pruned_mixture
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

    trainer = _Trainer(data, objective, options, progress, like)
    if options.area:
        found = trainer.for_area()
    elif data.encoding == "raster":
        found = trainer.on_digits(preset)
    else:
        found = trainer.by_search()
    form, core, start, codebook, fitted, rows, scores = found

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


class _Fit(NamedTuple):
    """`start` is where the tuning of `core` began. `scores` are the classes', on `validation`."""

    form: InputFormat
    core: Mixture
    start: Mixture | None
    codebook: Codebook
    train: Integers
    validation: Integers
    scores: Floats


@dataclass(frozen=True)
class _Trainer:
    data: Dataset
    objective: ClassObjective
    options: MixtureOptions
    progress: Progress
    like: TrainedMixture | None

    def for_area(self) -> _Fit:
        data, options = self.data, self.options
        form = data.raster_format if data.encoding == "raster" else binary_format(data)
        form, fold = with_front_end(form, data, options), validation_folds(data, options.seed)[0]
        self._check_components(options.components, form)
        core, start = pruned_mixture(data, form, self.objective, fold, options, self.progress)
        (codebook,) = codebooks_for([core.log_odds])
        scores = core.class_scores(data[fold.validation].inputs(form))
        return _Fit(form, core, start, codebook, np.arange(len(data)), fold.validation, scores)

    def on_digits(self, preset: Preset) -> _Fit:
        data, options, progress = self.data, self.options, self.progress
        preset = preset.suited_to(len(data), self.objective.outputs, options)
        # A front end makes the raster, and nothing evens out its strokes.
        form = data.raster_format if preset.tuning or data.box else NORMALISED_RASTER
        form = with_front_end(form, data, options)
        self._check_components(preset.components, NORMALISED_RASTER)
        # Some digits are kept out, to set the feature and reject thresholds.
        train, validation = map(np.sort, hold_out(data, options.seed, _VALIDATION_SHARE))
        digits, classes = data[train], self.objective.targets[train]
        components = self.like.core.classes if self.like else preset.components
        rng, start = np.random.default_rng(options.seed), None
        if tuning := preset.tuning:
            em = replace(WARM_START, share=preset.share)
            start = em.fit(digits.values, classes, components, rng, progress)
            core, codebook = tune(start, digits, classes, tuning, rng, progress, self._codebook)
        else:
            images = digits.rasters if digits.box else normalise(digits.rasters)
            core = _by_the_paper(images, classes, components, preset.share, rng, progress)
            codebook = self._codebook(core.log_odds)
        scores = core.class_scores(data[validation].inputs(form))
        return _Fit(form, core, start, codebook, train, validation, scores)

    def by_search(self) -> _Fit:
        data, options, like = self.data, self.options, self.like
        choose("preset for such data", options.preset, dict.fromkeys(["default", "paper"]))
        form = like.input if like else with_front_end(binary_format(data), data, options)
        self._check_components(options.components, form)
        fixed = like.core.classes if like else None
        found = search_mixture(data, form, self.objective, options, fixed, self.progress)
        core, start = found.model
        codebook = self._codebook(core.log_odds)
        return _Fit(form, core, start, codebook, np.arange(len(data)), found.rows, found.outputs)

    def _codebook(self, weights: Floats) -> Codebook:
        return self.like.codebook if self.like else best_codebook(weights, self.options.weight_bits)

    def _check_components(self, stated: int | None, form: InputFormat) -> None:
        classes = self.objective.outputs
        count = classes if stated is None else stated
        require(
            classes <= count <= MAX_COMPONENTS,
            f"{classes} classes take {classes} to {MAX_COMPONENTS:,} components, not {count:,}",
        )
        check_weights(count * form.size)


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
