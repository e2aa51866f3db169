"""Training for the digit task: the paper's recipe, ours, and least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.data.dataset import RASTER, Dataset
from shiftpair_golden.errors import InputError, choose, require
from shiftpair_golden.kl.pixel_error import PixelError
from shiftpair_golden.kl.presets import PAPER, PRESETS, VOGL_EPOCHS, Preset
from shiftpair_golden.kl.trained import LeastSquaresNetwork, ThermometricNetwork, TrainedKl
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nist.distort import bend
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.nist.raster import packed
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.losses import squared_error
from shiftpair_golden.nn.network import Network, Precision, check_sizes
from shiftpair_golden.nn.optimisers import Adam, Optimiser, Vogl
from shiftpair_golden.options.training import KlOptions
from shiftpair_golden.ordinal.levels import equal_cells, share_levels
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.thermometric_code import ThermometricCode
from shiftpair_golden.tasks.thermometric_losses import Decoder, EntropicLoss, log_odds_start
from shiftpair_golden.training.recipe import layer_options
from shiftpair_golden.training.trained import MAX_CALIBRATION

_DISTORTION = 0.035
_TUNING_SHARE = 1 / 3
_MAX_LEVELS = 17  # keeps an exact mean within three bytes


class _Rates(NamedTuple):
    """Adam's rates. Hidden codes are fewer than pixels, so their weights must grow larger."""

    first_layer: float
    later_layers: float
    levels: float = 0


_FLOAT_RATES = _Rates(1e-2, 2e-2)
_QUANTISED_RATES = {"sigmoid": _Rates(6e-3, 3e-2, 2e-3), "relu": _Rates(8e-3, 8e-3, 2e-3)}


def train(
    digits: Dataset, options: KlOptions, progress: Progress, like: TrainedKl | None
) -> TrainedKl:
    """Train the core's network by its preset, and the report's two networks by the paper.

    The result keeps the transform, the layers, the levels and the codebooks of `like`.
    """
    preset = choose("preset", options.preset, PRESETS)
    options.refuse("kl, whose front end is --box", "front_end", "raw_bits")
    if like:
        layers = layer_options(like.core.network, like.core.hidden_bits)
        options = options.model_copy(update=layers | {"output_levels": like.core.output_levels})
    if options.stated.get("output_levels", 3) > 3 and preset.quantisers_in_loop:
        # Clipped ReLUs give the variance that picks out more of the failures.
        options = options.with_defaults(activation="relu")
    if options.optimiser == "vogl":
        options = options.with_defaults(epochs=VOGL_EPOCHS)
        preset = replace(preset, distorted_copies=0)
    options = options.with_defaults(**preset.options)
    require(
        len(digits) > preset.terms, f"training takes over {preset.terms} digits, not {len(digits)}"
    )
    check_sizes([RASTER.size, *(options.hidden or ()), preset.levels - preset.terms])
    images = normalise(digits.rasters)
    transform = like.transform if like else KarhunenLoeve.fit(images, preset.terms)
    truth = transform.coefficients(images)
    if truth[:, -1].std() < 1e-3:
        raise InputError(f"the digits are too much alike to give {preset.terms} coefficients")
    trainer = _Trainer(
        preset, options, transform, digits.rasters, truth, progress, like.core if like else None
    )
    # The report's networks keep to the paper's schedule, unless the run is to be shorter still.
    by_paper = {**PAPER.options, "epochs": min(options.epochs, PAPER.options["epochs"])}
    rival = replace(
        trainer, preset=PAPER, options=KlOptions(**by_paper, seed=options.seed), like=None
    )
    in_loop = preset.quantisers_in_loop
    return TrainedKl(
        transform=transform,
        core=trainer.in_the_loop() if in_loop else trainer.by_the_paper(),
        paper_recipe=rival.by_the_paper() if in_loop else None,
        least_squares=rival.least_squares(),
        calibration=digits[:: 1 + len(digits) // MAX_CALIBRATION],
    )


@dataclass(frozen=True)
class _Trainer:
    preset: Preset
    options: KlOptions
    transform: KarhunenLoeve
    rasters: Bits
    truth: Floats
    progress: Progress
    like: ThermometricNetwork | None

    @property
    def _epochs(self) -> int:
        assert self.options.epochs, "every preset has them"
        return self.options.epochs

    def by_the_paper(self) -> ThermometricNetwork:
        """Section 4.2: equal levels over each range, entropic loss, and float throughout."""
        code = self.like.code if self.like else self._equal_levels()
        rng = np.random.default_rng(self.options.seed)
        network = self._thermometric_start(code, rng)
        fit(
            network,
            _flat(self.rasters),
            code.nearest(self.truth).astype(np.int16),
            loss=EntropicLoss(code),
            optimiser=self._optimiser(self._epochs, _FLOAT_RATES, network),
            rng=rng,
            task="Training by the paper's recipe",
            progress=self.progress,
        )
        return self._finished(network, code)

    def in_the_loop(self) -> ThermometricNetwork:
        """Train through the quantisers and the decoder, and let the levels move.

        The first phase fits the coefficients. The second rounds the weights too, and fits pixels.
        Outputs of over three levels can carry a variance. For that they keep the paper's levels,
        which no digit lies beyond, and its loss is added.
        """
        preset, rng = self.preset, np.random.default_rng(self.options.seed)
        options, rates = self.options, _QUANTISED_RATES[self.options.activation]
        start, entropic = self._close_levels(), 0
        if options.output_levels > 3:
            start, entropic, rates = self._equal_levels(), 1, rates._replace(levels=0)
        if self.like:
            start, rates = self.like.code, rates._replace(levels=0)
        network = self._thermometric_start(start, rng)
        decoder = Decoder(start, self.truth.dtype, fixed=not rates.levels)

        # A short run makes no more copies than its shorter phase will see.
        copies = min(preset.distorted_copies, round(self._epochs * _TUNING_SHARE) - 1)
        pixels, targets = [packed(self.rasters)], [self.truth]
        for _ in range(copies):
            bent = bend(self.rasters, rng, _DISTORTION)
            pixels.append(packed(bent))
            targets.append(self.transform.coefficients(normalise(bent)))
        phase = partial(
            fit,
            network,
            _Pixels(np.concatenate(pixels)),
            np.concatenate(targets),
            rng=rng,
            loss_parameters=decoder.parameters,
            progress=self.progress,
        )
        passes = self._epochs / len(targets)
        phase(
            loss=decoder.then(squared_error, options.output_levels, entropic),
            optimiser=self._optimiser(passes * (1 - _TUNING_SHARE), rates, network, decoder),
            precision=Precision(hidden_bits=options.hidden_bits),
            task="Training through the quantisers",
        )
        codebooks, rates = self._codebooks(network), _Rates(*(rate / 2 for rate in rates))
        phase(
            loss=decoder.then(PixelError(self.transform), options.output_levels, entropic),
            optimiser=self._optimiser(passes * _TUNING_SHARE, rates, network, decoder),
            precision=Precision(codebooks, options.hidden_bits),
            task="Tuning the shift pairs",
        )
        code = decoder.code() if rates.levels else start
        return self._finished(network, code).model_copy(update={"codebooks": codebooks})

    def least_squares(self) -> LeastSquaresNetwork:
        rng = np.random.default_rng(self.options.seed)
        network = self._start([*self.preset.least_squares_hidden, self.preset.terms], rng)
        scale = np.asarray(self.truth.std())
        fit(
            network,
            _flat(self.rasters),
            self.truth / scale,
            loss=squared_error,
            optimiser=self._optimiser(self._epochs, _FLOAT_RATES, network),
            rng=rng,
            task="Training least squares, to compare",
            progress=self.progress,
        )
        return LeastSquaresNetwork(network=network, scale=scale)

    def _codebooks(self, network: Network) -> tuple[Codebook, ...]:
        bits = self.options.weight_bits
        return self.like.codebooks if self.like else network.best_codebooks(bits)

    def _equal_levels(self) -> ThermometricCode:
        low, high = self.truth.min(axis=0), self.truth.max(axis=0)
        return equal_cells(low, high, share_levels(high - low, self.preset.levels))

    def _close_levels(self) -> ThermometricCode:
        """Levels over the bulk of each coefficient, shared by its deviation."""
        spread = self.truth.std(axis=0)
        counts = share_levels(spread, self.preset.levels, most=_MAX_LEVELS)
        reach = spread * np.minimum(2, 0.55 + counts / 4) * counts / (counts - 1)
        return equal_cells(-reach, reach, counts)

    def _start(self, units: Sequence[int], rng: np.random.Generator) -> Network:
        centre = _flat(self.rasters).mean(axis=0, dtype=np.float32)
        return Network.random(centre, units, rng, activation=self.options.activation)

    def _thermometric_start(self, code: ThermometricCode, rng: np.random.Generator) -> Network:
        network = self._start([*(self.options.hidden or ()), len(code.layout.owner)], rng)
        network.layers[-1].bias[:] = log_odds_start(code, self.truth)
        return network

    def _optimiser(
        self, epochs: float, rates: _Rates, network: Network, decoder: Decoder | None = None
    ) -> Optimiser:
        whole = max(1, round(epochs))
        if self.options.optimiser == "vogl":
            return Vogl(epochs=whole)
        each = [rates.first_layer] * 2 + [rates.later_layers] * (len(network.parameters) - 2)
        each += [rates.levels] * len(decoder.parameters if decoder else ())
        return Adam(epochs=whole, rates=each, batch=self.preset.batch)

    def _finished(self, network: Network, code: ThermometricCode) -> ThermometricNetwork:
        return ThermometricNetwork(
            network=network,
            code=code,
            codebooks=self._codebooks(network),
            hidden_bits=self.options.hidden_bits,
            output_levels=self.options.output_levels,
        )


@dataclass(frozen=True)
class _Pixels:
    """Rasters that stay packed until a batch is drawn, in an eighth of the memory."""

    packed: Array

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, chosen: Integers) -> Array:
        return np.unpackbits(self.packed[chosen], axis=1)


def _flat(rasters: Bits) -> Bits:
    return rasters.reshape(len(rasters), -1)
