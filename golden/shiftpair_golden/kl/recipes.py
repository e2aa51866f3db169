"""Training for the digit task: the paper's recipe, ours, and least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.data.digits import MOST_DIGITS, Digits
from shiftpair_golden.errors import InputError
from shiftpair_golden.kl.pixel_error import PixelError
from shiftpair_golden.kl.presets import PAPER, Preset
from shiftpair_golden.kl.trained import LeastSquaresNetwork, ThermometricNetwork, TrainedKl
from shiftpair_golden.nist.distort import bend
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.ordinal.levels import equal_cells, share_levels
from shiftpair_golden.ordinal.thermometric import ThermometricCode
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.fit import fit
from shiftpair_golden.training.losses import Decoder, EntropicLoss, squared_error
from shiftpair_golden.training.network import Network, Precision
from shiftpair_golden.training.optimisers import Adam, Optimiser, Vogl

_DISTORTION = 0.035
_TUNING_SHARE = 1 / 3
_MOST_LEVELS = 17  # keeps an exact mean within three bytes


class _Rates(NamedTuple):
    """Adam's rates. Hidden codes are fewer than pixels, so their weights must grow larger."""

    first_layer: float
    later_layers: float
    levels: float = 0


_FLOAT_RATES = _Rates(1e-2, 2e-2)
_QUANTISED_RATES = _Rates(6e-3, 3e-2, 2e-3)
_TUNING_RATES = _Rates(3e-3, 1.5e-2, 1e-3)


@one_thread
def train(digits: Digits, preset: Preset, *, seed: int, progress: Progress = silent) -> TrainedKl:
    """Train the core's network by `preset`, and the report's two networks by the paper."""
    if not preset.terms < len(digits) <= MOST_DIGITS:
        raise InputError(
            f"training takes {preset.terms + 1} to {MOST_DIGITS:,} digits, not {len(digits):,}"
        )
    images = normalise(digits.rasters)
    transform = KarhunenLoeve.fit(images, preset.terms)
    truth = transform.coefficients(images)
    if truth[:, -1].std() < 1e-3:
        raise InputError(f"the digits are too much alike to give {preset.terms} coefficients")
    trainer = _Trainer(preset, transform, digits.rasters, truth, seed, progress)
    # The report's networks keep to the paper's schedule, unless the run is to be shorter still.
    epochs = min(preset.epochs, PAPER.epochs)
    rival = replace(trainer, preset=replace(preset, epochs=epochs, vogl=False))
    in_loop = preset.quantisers_in_loop
    return TrainedKl(
        transform=transform,
        core=trainer.in_the_loop() if in_loop else trainer.by_the_paper(),
        paper_recipe=rival.by_the_paper() if in_loop else None,
        least_squares=rival.least_squares(),
    )


@dataclass(frozen=True)
class _Trainer:
    preset: Preset
    transform: KarhunenLoeve
    rasters: Bits
    truth: Floats
    seed: int
    progress: Progress

    def by_the_paper(self) -> ThermometricNetwork:
        """Section 4.2: equal levels over each range, entropic loss, and float throughout."""
        low, high = self.truth.min(axis=0), self.truth.max(axis=0)
        code = equal_cells(low, high, share_levels(high - low, self.preset.levels))
        rng = np.random.default_rng(self.seed)
        network = self._thermometric_start(code, rng)
        fit(
            network,
            _flat(self.rasters),
            code.nearest(self.truth).astype(np.int16),
            loss=EntropicLoss(code),
            optimiser=self._optimiser(self.preset.epochs, _FLOAT_RATES, network),
            rng=rng,
            task="Training by the paper's recipe",
            progress=self.progress,
        )
        return self._finished(network, code)

    def in_the_loop(self) -> ThermometricNetwork:
        """Train through the quantisers and the decoder, and let the levels move.

        The first phase fits the coefficients. The second rounds the weights too, and fits pixels.
        """
        preset, rng = self.preset, np.random.default_rng(self.seed)
        spread = self.truth.std(axis=0)
        counts = share_levels(spread, preset.levels, most=_MOST_LEVELS)
        reach = spread * np.minimum(2, 0.55 + counts / 4) * counts / (counts - 1)
        start = equal_cells(-reach, reach, counts)
        network = self._thermometric_start(start, rng)
        decoder = Decoder(start, self.truth.dtype)

        # A short run makes no more copies than its shorter phase will see.
        copies = min(preset.distorted_copies, round(preset.epochs * _TUNING_SHARE) - 1)
        bent = [bend(self.rasters, rng, _DISTORTION) for _ in range(copies)]
        targets = [self.truth, *(self.transform.coefficients(normalise(copy)) for copy in bent)]
        phase = partial(
            fit,
            network,
            _flat(np.concatenate([self.rasters, *bent])),
            np.concatenate(targets),
            rng=rng,
            loss_parameters=decoder.parameters,
            progress=self.progress,
        )
        passes = preset.epochs / len(targets)
        phase(
            loss=decoder.then(squared_error, preset.output_levels),
            optimiser=self._optimiser(
                passes * (1 - _TUNING_SHARE), _QUANTISED_RATES, network, decoder
            ),
            precision=Precision(hidden_bits=preset.hidden_bits),
            task="Training through the quantisers",
        )
        codebooks = network.best_windows()
        phase(
            loss=decoder.then(PixelError(self.transform), preset.output_levels),
            optimiser=self._optimiser(passes * _TUNING_SHARE, _TUNING_RATES, network, decoder),
            precision=Precision(codebooks, preset.hidden_bits),
            task="Tuning the shift pairs",
        )
        return self._finished(network, decoder.code()).model_copy(update={"codebooks": codebooks})

    def least_squares(self) -> LeastSquaresNetwork:
        rng = np.random.default_rng(self.seed)
        network = self._start([*self.preset.least_squares_hidden, self.preset.terms], rng)
        scale = np.asarray(self.truth.std())
        fit(
            network,
            _flat(self.rasters),
            self.truth / scale,
            loss=squared_error,
            optimiser=self._optimiser(self.preset.epochs, _FLOAT_RATES, network),
            rng=rng,
            task="Training least squares, to compare",
            progress=self.progress,
        )
        return LeastSquaresNetwork(network=network, scale=scale)

    def _start(self, units: Sequence[int], rng: np.random.Generator) -> Network:
        return Network.random(_flat(self.rasters).mean(axis=0, dtype=np.float32), units, rng)

    def _thermometric_start(self, code: ThermometricCode, rng: np.random.Generator) -> Network:
        """Each output starts at the log odds of its target."""
        network = self._start([*self.preset.hidden, len(code.layout.owner)], rng)
        targets, cared = code.targets(code.nearest(self.truth).astype(np.int16))
        ones, zeros = targets.sum(axis=0), (cared & ~targets).sum(axis=0)
        network.layers[-1].bias[:] = np.log((ones + 1) / (zeros + 1))
        return network

    def _optimiser(
        self, epochs: float, rates: _Rates, network: Network, decoder: Decoder | None = None
    ) -> Optimiser:
        whole = max(1, round(epochs))
        if self.preset.vogl:
            return Vogl(epochs=whole)
        each = [rates.first_layer] * 2 + [rates.later_layers] * (len(network.parameters) - 2)
        return Adam(
            epochs=whole, rates=each + [rates.levels] * len(decoder.parameters if decoder else ())
        )

    def _finished(self, network: Network, code: ThermometricCode) -> ThermometricNetwork:
        return ThermometricNetwork(
            network=network,
            code=code,
            codebooks=network.best_windows(),
            hidden_bits=self.preset.hidden_bits,
            output_levels=self.preset.output_levels,
        )


def _flat(rasters: Bits) -> Bits:
    return rasters.reshape(len(rasters), -1)
