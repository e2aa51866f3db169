"""Races to a validation error: in float beside scikit-learn, and quantised beside HGQ2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Self

import numpy as np

from bench.peers import hgq_side, sklearn_side
from bench.peers.regression import Examples, Run, quickest
from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import Bench, friedman, training_digits
from bench.timing import timed
from shiftpair import OrdinalRegressor
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.losses import squared_error
from shiftpair_golden.nn.network import Network
from shiftpair_golden.nn.optimisers import Adam

_TRAINING_ROWS, _VALIDATION_ROWS = 20_000, 4_000
_RATES_AND_BATCHES = list(product((1e-3, 3e-3, 1e-2, 3e-2), (64, 128, 256)))
_MLP_EPOCHS = 10
_HGQ_RATES_AND_EPOCHS = [(3e-2, 10), (3e-2, 20), (3e-2, 40), (1e-2, 40)]
_SLACK = 1.05  # so that the peer need not repeat its luckiest epoch
_EPOCHS_TRIED = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_COLUMNS = {
    "Error to reach": "{:.3g}",
    "Peer's settings": "{}",
    "Peer, s": "{:.2f}",
    "Our settings": "{}",
    "Ours, s": "{:.2f}",
    "Ratio": "{:.1f}x",
}


@dataclass(frozen=True)
class Race:
    """Each side's quickest run to an error of `goal`. `own` is None if we never reach it."""

    goal: float
    peer: Run
    own: Run | None

    @classmethod
    def of(cls, theirs: list[Run], trainers: Sequence[Callable[[int], Run]], slack: float) -> Self:
        """Our rate falls over a set number of epochs, so each length is a run of its own."""
        goal = slack * min(run.error for run in theirs)
        peer = quickest(theirs, goal)
        assert peer
        by_length = (quickest([train(n) for train in trainers], goal) for n in _EPOCHS_TRIED)
        return cls(goal, peer, next(filter(None, by_length), None))

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.own.seconds if self.own else 0

    def cells(self) -> list[str | float | None]:
        cells: list[str | float | None] = [self.goal]
        for run in (self.peer, self.own):
            cells += [", ".join(map(str, run.settings)), run.seconds] if run else [None, None]
        return [*cells, self.ratio or None]


def _table() -> tuple[Examples, Examples]:
    return friedman(_TRAINING_ROWS, 12), friedman(_VALIDATION_ROWS, 12, seed=1)


def _digits() -> tuple[Examples, Examples]:
    """Costa's task by least squares: from a digit's pixels to its 64 coefficients."""
    digits = training_digits(_TRAINING_ROWS + _VALIDATION_ROWS)
    parts = np.split(digits.values, [_TRAINING_ROWS])
    expansion = KarhunenLoeve.fit(parts[0], 64)
    train, valid = (Examples(x.astype(np.float32), expansion.coefficients(x)) for x in parts)
    return train, valid


def _in_float(
    train: Examples, valid: Examples, hidden: Sequence[int], rate: float, batch: int, epochs: int
) -> Run:
    rng, units = np.random.default_rng(0), [*hidden, train.targets.shape[1]]
    network = Network.random(train.inputs.mean(axis=0), units, rng, activation="relu")
    adam = Adam(epochs=epochs, rates=[rate] * len(network.parameters), batch=batch)
    seconds, _ = timed(
        lambda: fit(
            network, train.inputs, train.targets, loss=squared_error, optimiser=adam, rng=rng
        )
    )
    return Run((rate, batch, epochs), seconds, valid.squared_error(network(valid.inputs)))


def in_float(bench: Bench) -> Findings:
    table = Table(
        method="ReLU layers of the same sizes, float32, Adam, the squared error and one thread, "
        f"on {_TRAINING_ROWS:,} rows. Each side takes its quickest of the same "
        f"{len(_RATES_AND_BATCHES)} pairs of rate and batch. The error to reach is {_SLACK} times "
        f"the least that the MLP gets in {_MLP_EPOCHS} epochs. Settings are the rate, the batch "
        "and the epochs. The last column gives our side the peer's settings, whatever the error.",
        columns={"Float, beside scikit-learn": "{}", **_COLUMNS, "For equal steps": "{:.1f}x"},
        rows=[],
    )
    ratios, grid = [], _RATES_AND_BATCHES
    for name, (train, valid), hidden in (
        ("Friedman's first, 12-64-32-1", _table(), (64, 32)),
        ("Digits, 640-82-64", _digits(), (82,)),
    ):
        theirs = bench.peers.call(sklearn_side.mlp_runs, train, valid, hidden, grid, _MLP_EPOCHS)
        trainer = partial(_in_float, train, valid, hidden)
        race = Race.of(theirs, [partial(trainer, *each) for each in grid], _SLACK)
        for_equal_steps = race.peer.seconds / trainer(*race.peer.settings).seconds
        table.rows.append([name, *race.cells(), for_equal_steps])
        ratios.append(race.ratio)
    work = "Float training to the same validation loss, at worst"
    verdict = Verdict.faster(work, "scikit-learn", min(ratios), least=2)
    return Findings(tables=[table], verdicts=[verdict])


def _quantised(train: Examples, valid: Examples, hidden: Sequence[int], epochs: int) -> Run:
    model = OrdinalRegressor(hidden=hidden, epochs=epochs)
    seconds, _ = timed(lambda: model.fit(train.inputs, train.targets[:, 0]))
    return Run((epochs,), seconds, valid.absolute_error(model.predict(valid.inputs)))


def quantised(bench: Bench) -> Findings:
    task = (*_table(), (32, 16))
    theirs = bench.peers.call(hgq_side.quantised_runs, *task, _HGQ_RATES_AND_EPOCHS)
    trainer = cache(partial(_quantised, *task))
    races = {slack: Race.of(theirs, [trainer], slack) for slack in (_SLACK, 1)}
    work = "Quantised training to the peer's error, at worst"
    verdict = Verdict.faster(work, "HGQ2", min(race.ratio for race in races.values()), least=2)
    table = Table(
        method=f"The mean absolute error of quantised models on Friedman's first function, with "
        f"{_TRAINING_ROWS:,} rows and 32 and 16 hidden units. HGQ2 gets its quickest of "
        f"{len(_HGQ_RATES_AND_EPOCHS)} runs, every core, any number of bits, and no charge for "
        "compiling. Ours is a whole `OrdinalRegressor.fit` on one thread, with its "
        f"export. Its one setting is the epochs, and a dash means that {_EPOCHS_TRIED[-1]} were "
        "not enough.",
        columns={"Quantised, beside HGQ2": "{:g} times its least error", **_COLUMNS},
        rows=[[slack, *race.cells()] for slack, race in races.items()],
    )
    return Findings(tables=[table], verdicts=[verdict])
