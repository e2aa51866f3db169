"""The one place that holds samples out, so that they stand for fresh data."""

from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, require

_FOLDS, _MAX_FOLDS_USED = 5, 3
ENOUGH_VALIDATION, MAX_VALIDATION = 1_000, 20_000
_MAX_BLOCKS, _RUNS_IN_A_BLOCK = 5, 3
_SMALL_CLASS = 100  # samples, which a plain draw may leave all on one side
_CHANCE = 0.2  # expected repeats of a row, from which on they are no sign of copying


class Split(NamedTuple):
    train: Dataset
    test: Dataset


class Fold(NamedTuple):
    """Positions of samples, in a seeded random order."""

    train: Integers
    validation: Integers


def hold_out(data: Dataset, seed: int, share: float) -> Fold:
    return _folds(data, seed, max(1, round(len(data) * share)), count=1)[0]


def split(data: Dataset, seed: int, share: float = 1 / 6) -> Split:
    """The samples that are kept and those that are held out, each in their first order."""
    train, test = (data[np.sort(rows)] for rows in hold_out(data, seed, share))
    return Split(train, test.model_copy(update={"held_out": True}))


def validation_folds(
    data: Dataset, seed: int, rows: int = ENOUGH_VALIDATION, max_rows: int = MAX_VALIDATION
) -> list[Fold]:
    """Few samples are held out in up to three turns, to steady the verdict with `rows` in all."""
    most = max(ENOUGH_VALIDATION, min(len(data) // 10, max_rows))
    size = int(np.clip(len(data) // _FOLDS, 1, most))
    count = int(np.clip(rows // size, 1, _MAX_FOLDS_USED))
    return _folds(data, seed, size, count, _blocks(data, size))


def cross_folds(data: Dataset, seed: int, count: int) -> list[Fold]:
    """Up to `count` folds that hold out every sample once, unless some are marked to validate."""
    folds = _folds(data, seed, max(1, round(len(data) / count)), count - 1)
    if data.validation is not None and data.validation.any():
        return folds
    held = np.concatenate([fold.validation for fold in folds])
    rest = np.setdiff1d(np.arange(len(data)), held)
    return [*folds, _apart(data, Fold(np.random.default_rng(seed).permutation(held), rest))]


def _blocks(data: Dataset, size: int) -> int:
    """In how many places a recording of classes gives up its `size` validation samples.

    Its end alone may be unlike the rest. A block spans several runs of each class, so that few of
    its samples have a neighbour in training.
    """
    stated = data.time is not None or data.group is not None
    if stated or data.order != "recording" or not _has_classes(data):
        return 1
    classes = data.truth[:, 0]
    _, runs = np.unique(classes[np.diff(classes, prepend=np.nan) != 0], return_counts=True)
    return int(np.clip(runs.min() * size / len(data) / _RUNS_IN_A_BLOCK, 1, _MAX_BLOCKS))


def split_rule(data: Dataset) -> str:
    """What a split holds out, in words."""
    if data.group is not None:
        return "whole groups" if data.time is None else "the latest groups"
    if data.time is not None:
        return "the latest rows"
    if data.order == "recording":
        last = "the last windows" if data.window else "the last rows"
        return f"{last} of each class" if _has_classes(data) else last
    return "a random part"


def copies_across(samples: Split) -> int:
    """How many test samples are copies of training samples."""
    count = len(samples.train)
    return int((_originals(Dataset.joined(samples))[count:] < count).sum())


def _folds(data: Dataset, seed: int, size: int, count: int, blocks: int = 1) -> list[Fold]:
    shuffled = np.random.default_rng(seed).permutation(len(data))
    if data.validation is not None and data.validation.any():
        marked = data.validation[shuffled]
        return [Fold(shuffled[~marked], shuffled[marked])]
    turns = _turns(data, shuffled)
    turns %= turns.max() // blocks + 1
    ends = np.cumsum(np.bincount(turns))[:-1]
    if not len(ends):
        stated = [name for name in ("group", "time") if getattr(data, name) is not None]
        what = f"different values of --{stated[0]}" if stated else "different samples"
        raise InputError(f"holding out test and validation samples takes 3 or more {what}")
    cuts = {1 + int(np.abs(ends - size * number).argmin()) for number in range(1, count + 1)}
    if data.group is not None and data.time is None and _has_classes(data):
        # A group is often of one class, and a score needs every class.
        enough = _turns_with_every_class(turns, data.truth[:, 0])
        cuts = {max(cut, enough) for cut in cuts} if ends[enough - 1] <= 0.6 * len(data) else cuts
    folds = np.searchsorted(sorted(cuts), turns[shuffled], side="right")
    found = (Fold(shuffled[folds != n], shuffled[folds == n]) for n in range(len(cuts)))
    return [_apart(data, fold) for fold in found]


def _apart(data: Dataset, fold: Fold) -> Fold:
    """Without the training windows that share an instant with one that is held out."""
    if not data.window or data.row is None or data.group is not None:
        return fold
    held, own, length = np.sort(data.row[fold.validation]), data.row[fold.train], data.window.length
    clear = np.searchsorted(held, own - length, "right") == np.searchsorted(held, own + length)
    require(clear.any(), "the recording is too short to hold some out. Give a shorter --window")
    return Fold(fold.train[clear], fold.validation)


def _turns(data: Dataset, shuffled: Integers) -> Integers:
    """When each sample is held out, from 0 up. Samples of one turn stay on one side."""
    keys: Array = np.argsort(shuffled)
    if data.time is not None:
        keys = -data.time
    elif data.order == "recording" and data.group is None:
        keys = -np.arange(len(data))
    if data.group is not None:
        _, firsts, groups = np.unique(data.group, return_index=True, return_inverse=True)
        by_group = keys[firsts]
        if data.time is not None:
            np.minimum.at(by_group, groups, keys)
        keys = np.argsort(np.argsort(by_group, kind="stable"))[groups]
    if data.order != "independent":
        keys = keys[_originals(data)]
    _, firsts, turns = np.unique(keys, return_index=True, return_inverse=True)
    if data.time is None and _has_classes(data):
        classes = data.truth[firsts, 0].astype(np.intp)
        if data.order == "recording" or np.bincount(classes).min() < _SMALL_CLASS:
            return _stratified(classes)[turns]
    return turns


def _turns_with_every_class(turns: Integers, classes: Array) -> int:
    """How many turns it takes to hold out some of each class that has two or more."""
    own = (turns[classes == each] for each in np.unique(classes))
    return 1 + max((int(each.min()) for each in own if np.ptp(each)), default=0)


def _has_classes(data: Dataset) -> bool:
    return bool(data.targets and data.targets[0].categories)


def _stratified(classes: Integers) -> Integers:
    """New turns for those of these classes, in which each class gives up the same share."""
    counts, by_class = np.bincount(classes), np.argsort(classes, kind="stable")
    ranks = np.argsort(by_class) - (np.cumsum(counts) - counts)[classes]
    return np.argsort(np.argsort((ranks + 0.5) / counts[classes], kind="stable"))


def _originals(data: Dataset) -> Integers:
    """The position of the first row that each row is a copy of.

    Rows of a few coarse columns repeat in fresh data too, so those are no copies.
    """
    seen: dict[int, int] = {}
    pairs = enumerate(zip(data.values, data.truth, strict=True))
    firsts = np.array(
        [seen.setdefault(hash((row.tobytes(), truth.tobytes())), n) for n, (row, truth) in pairs]
    )
    if len(seen) == len(data) or data.encoding != "table":
        return firsts
    distinct = np.fromiter(seen.values(), np.intp)
    expected = np.full(len(data), float(len(distinct)))
    for column in (*data.values.T, *data.truth.T):
        _, values, counts = np.unique(column[distinct], return_inverse=True, return_counts=True)
        expected[distinct] *= counts[values] / len(distinct)
    return np.where(expected[firsts] < _CHANCE, firsts, np.arange(len(data)))
