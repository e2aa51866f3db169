"""Stops an import when the data fits clearly better under an option that the user did not state.

Nothing is chosen here. A loss is counted in units of the best constant answer's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import log_softmax

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.importing.feeding import Feed
from shiftpair_golden.importing.graph import Graph, GraphFunction, scores_of
from shiftpair_golden.importing.heads import as_option
from shiftpair_golden.importing.scalings import MEANINGS, Scaling, Statistics
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.tasks.classes import balancing_weights
from shiftpair_golden.tasks.task import Task

_SMOOTHING = 3e-4  # so that scores which are far too sure fit badly, even where they are right
_NOISE = 0.01
_MAX_SWAPPED_COLUMNS = 32
_SAMPLES = 4096
_PRODUCTS = 2e9
_SWAP_SAMPLES = 512


class _Doubt(NamedTuple):
    """Another reading, by the `loss` that it reaches."""

    loss: float
    message: str


def _clearly_better(loss: float, than: float) -> bool:
    return than - loss > max(_NOISE, min(0.3 * than, 0.1))


@dataclass(frozen=True)
class Checks:
    """Those that suit any head. `network` is still the graph's own, with no scaling in it."""

    graph: Graph
    network: GraphFunction
    task: Task[Any]
    feed: Feed
    targets: Statistics
    options: ImportOptions
    classes_are_stated: bool
    scaling: Scaling

    def run(self, rows: Dataset) -> None:
        """`rows` are calibration samples, in a random order."""
        rows = self._some(rows, self.graph.affordable(_PRODUCTS, _SAMPLES, 128))
        sums = self.network(self.feed(rows.values, self.scaling))
        doubts = [
            *self._scalings(rows),
            *self._colours(rows, sums),
            *self._columns(self._some(rows, _SWAP_SAMPLES)),
            *self._outputs(sums, rows.truth),
        ]
        # One fault can make several options look better. The one that helps most is its cause.
        for doubt in doubts:
            if not any(_clearly_better(other.loss, than=doubt.loss) for other in doubts):
                raise InputError(doubt.message)

    def _some(self, rows: Dataset, count: int) -> Dataset:
        return rows[:count]

    def _loss(self, sums: Floats, truth: Floats, of_targets: Scaling | None = None) -> float:
        scaling = of_targets or Scaling.of_targets(self.options)
        offsets, scales = scaling.offsets_and_scales(self.targets)
        answers = self.task.float_answers(offsets + scales * sums)
        return float(_distances(answers, truth).diagonal().mean())

    def _target_scalings(self) -> list[Scaling]:
        return [Scaling.of_targets(self.options)]

    def _plausible(self, sums: list[Floats], truth: Floats) -> list[Floats]:
        """Of each scaling of the inputs. The first's stand in for those that cannot be right."""
        return sums

    def _outputs(self, sums: Floats, truth: Floats) -> Iterator[_Doubt]:
        yield from ()

    def _scalings(self, rows: Dataset) -> Iterator[_Doubt]:
        inputs, targets = self.scaling.candidates(), self._target_scalings()
        sums = self._plausible(
            [self.network(self.feed(rows.values, s)) for s in inputs], rows.truth
        )
        losses = [self._loss(each, rows.truth, target) for each, target in product(sums, targets)]
        if not _clearly_better(min(losses), than=losses[0]):
            return
        best = next(n for n, loss in enumerate(losses) if loss <= min(losses) + _NOISE)
        found = list(product(inputs, targets))[best]
        tried = [each for each, many in zip(found, (inputs, targets), strict=True) if many[1:]]
        flags = {"input": "--scaling", "target": "--target-scaling"}
        yield _Doubt(
            min(losses),
            "the model fits the data clearly better with "
            + " and ".join(f"its {each.of}s {each.meaning}" for each in tried)
            + ", and the file does not say how it was trained. If that is how, give "
            + " ".join(f"{flags[each.of]} {each.name}" for each in tried)
            + f". Otherwise name another scaling ({', '.join(MEANINGS)}), or give "
            + ", ".join(f"--{each.of}-offset and --{each.of}-scale" for each in tried),
        )

    def _colours(self, rows: Dataset, sums: Floats) -> Iterator[_Doubt]:
        if not self.feed.is_colour or self.options.colours:
            return
        fed = replace(self.feed, bgr=True)(rows.values, self.scaling)
        loss = self._loss(self.network(fed), rows.truth)
        if _clearly_better(loss, than=self._loss(sums, rows.truth)):
            yield _Doubt(
                loss,
                "the model fits the pictures clearly better with blue first, as OpenCV reads them. "
                "Say how it was trained: --colours bgr or --colours rgb",
            )

    def _columns(self, rows: Dataset) -> Iterator[_Doubt]:
        """Swaps pairs of columns for as long as that helps."""
        count, scaling = len(rows.columns), self.scaling
        if self.options.inputs or not 2 <= count <= _MAX_SWAPPED_COLUMNS:
            return
        scaled, scaler = self.feed(rows.values, scaling), self.feed.scaler(scaling)

        def loss(order: list[int]) -> float:
            # Numbers stated in turn stay with the model's inputs. Statistics move with a column.
            in_turn = scaling.has_numbers and scaling.name in (None, "none")
            feeds = [scaled[:, order], *([scaler(rows.values[:, order])] if in_turn else [])]
            return min(self._loss(self.network(each), rows.truth) for each in feeds)

        order = list(range(count))
        least = as_given = loss(order)
        for _ in range(count):
            swaps = [_swapped(order, *pair) for pair in combinations(range(count), 2)]
            found, better = min((loss(each), each) for each in [*swaps, order[::-1]])
            if found > least - _NOISE:
                break
            least, order = found, better
        if _clearly_better(least, than=min(as_given, 1)):
            yield _Doubt(
                least,
                "the model fits the data clearly better with the columns in another order than "
                f"the file's, such as {as_option(rows.columns[n].name for n in order)}. "
                "List them in the model's order with --inputs",
            )


class ValueChecks(Checks):
    def _target_scalings(self) -> list[Scaling]:
        return Scaling.of_targets(self.options).candidates()

    def _outputs(self, sums: Floats, truth: Floats) -> Iterator[_Doubt]:
        offsets, scales = Scaling.of_targets(self.options).offsets_and_scales(self.targets)
        distances, names = _distances(offsets + scales * sums, truth), self.targets.names
        outputs, order = linear_sum_assignment(distances)
        least = distances[outputs, order].mean()
        if _clearly_better(least, than=float(distances.diagonal().mean())):
            yield _Doubt(
                least,
                "the model's outputs fit the targets clearly better in another order. List them in "
                f"the model's order, as in --target {as_option(names[n] for n in order)}",
            )
        if Scaling.of_targets(self.options).is_stated:
            return
        lines = np.column_stack([_on_line(*pair) for pair in zip(sums.T, truth.T, strict=True)])
        fitted = _distances(lines, truth).diagonal()
        for name, loss, as_given in zip(names, fitted, distances.diagonal(), strict=True):
            # A line always gains a little, so it must halve the loss.
            if _clearly_better(loss, than=min(as_given / 2, 1)):
                yield _Doubt(
                    float(fitted.mean()),
                    f"the model's output follows {name!r}, but on another scale. State how the "
                    "targets were scaled in training, with --target-scaling, or with "
                    "--target-offset and --target-scale. --target-scaling none leaves them be",
                )


class ClassChecks(Checks):
    def _some(self, rows: Dataset, count: int) -> Dataset:
        """Up to `count`, shared among the classes, so that a rare one keeps its samples."""
        groups = [np.flatnonzero(rows.truth[:, 0] == each) for each in np.unique(rows.truth)]
        return rows[np.concatenate([each[: max(1, count // len(groups))] for each in groups])]

    def _loss(self, sums: Floats, truth: Floats, of_targets: Scaling | None = None) -> float:
        order = self._best_order(sums, truth) if self._order_is_open else slice(None)
        return self._cross_entropy(sums[:, order], truth)

    def _plausible(self, sums: list[Floats], truth: Floats) -> list[Floats]:
        """Sharper scores alone are no sign, where they make more mistakes."""
        wrong = [_balanced(each.argmax(axis=1) != truth[:, 0], truth) for each in sums]
        if self._order_is_open or wrong[0] >= _NOISE:
            return sums
        return [s if w <= wrong[0] + _NOISE else sums[0] for s, w in zip(sums, wrong, strict=True)]

    def _outputs(self, sums: Floats, truth: Floats) -> Iterator[_Doubt]:
        self._check_logit(sums, truth)
        if self.classes_are_stated:
            return
        order, labels = self._best_order(sums, truth), self.task.head.labels
        least, as_given = (self._cross_entropy(each, truth) for each in (sums[:, order], sums))
        moved = (order != np.arange(len(order))).any()
        if moved and (self._order_is_open or _clearly_better(least, than=min(as_given, 1))):
            yield _Doubt(
                least,
                "the file does not name the model's classes, and the data fits them better as "
                f"{as_option(labels[n] for n in np.argsort(order))} than as {as_option(labels)}. "
                "List them in the model's order with --levels",
            )

    @property
    def _order_is_open(self) -> bool:
        """Whether only the alphabet, or the size of numbers that are no indices, gave the order."""
        indices = tuple(map(str, range(self.task.head.size)))
        return not self.classes_are_stated and self.task.head.labels != indices

    def _cross_entropy(self, sums: Floats, truth: Floats) -> float:
        """With equal weight on each class, whether or not the training gave them that."""
        counts = np.bincount(self.targets.values[:, 0].astype(np.intp), minlength=sums.shape[1])
        losses = []
        for logits in (sums, sums - np.log(counts + 1)):
            surprise = -log_softmax(logits, axis=1)
            own = np.take_along_axis(surprise, truth.astype(np.intp), axis=1)[:, 0]
            losses.append(_balanced(own + _SMOOTHING * surprise.mean(axis=1), truth))
        return min(losses) / float(np.log(sums.shape[1]))

    def _best_order(self, sums: Floats, truth: Floats) -> Integers:
        """For each label, the output that suits it. No bias of an output can change that."""
        scores, means = log_softmax(sums, axis=1), np.zeros((sums.shape[1],) * 2)
        for label in np.unique(truth).astype(int):
            means[label] = scores[truth[:, 0] == label].mean(axis=0)
        return np.asarray(linear_sum_assignment(means, maximize=True)[1])

    def _check_logit(self, sums: Floats, truth: Floats) -> None:
        """A logit decides at 0, and a regression on two numbers halfway between them."""
        output, *others = map(scores_of, self.graph.outputs.values())
        if self.options.head or others or output.size > 1 or self.graph.decides or output.logits:
            return
        as_logit, as_value = (
            np.square(each - truth[:, 0]).mean() for each in (sigmoid(sums[:, 1]), sums[:, 1])
        )
        require(
            as_logit <= as_value or (sums[:, 1] < -0.5).mean() > 0.05,
            "the model's one output looks more like an estimate of 0 or 1 than like a logit. Give "
            "--head value to keep that number, or --head class to decide where it passes 0",
        )


def _on_line(given: Floats, wanted: Floats) -> Floats:
    """`given` with the offset and the scale that bring it nearest to `wanted`."""
    terms = np.column_stack([given, np.ones(len(given))])
    nearest: Floats = terms @ np.linalg.lstsq(terms, wanted, rcond=None)[0]
    return nearest


def _distances(given: Floats, truth: Floats) -> Floats:
    """(outputs, targets): mean absolute errors, over that of each target's median."""
    constant = np.abs(truth - np.median(truth, axis=0)).mean(axis=0)
    errors = np.array([np.abs(column[:, None] - truth).mean(axis=0) for column in given.T])
    distances: Floats = errors / np.where(constant, constant, 1)
    return distances


def _swapped(order: list[int], first: int, second: int) -> list[int]:
    swapped = order.copy()
    swapped[first], swapped[second] = order[second], order[first]
    return swapped


def _balanced(losses: Array, truth: Floats) -> float:
    return float((losses * balancing_weights(truth[:, 0])).mean())
