"""What training leaves behind, and the estimates at each of the paper's stages."""

import numpy as np

from shiftpair_golden.archive import Archive, StoredFloats, Value, optional
from shiftpair_golden.arrays import Bits, Fields, Floats
from shiftpair_golden.data.digits import RASTER, Digits
from shiftpair_golden.model.confidence import with_confidence
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.ordinal.thermometric import ThermometricCode
from shiftpair_golden.rejection import rejection_curve
from shiftpair_golden.training.export import export, quantity_near, thermometric_head
from shiftpair_golden.training.network import FLOAT, Network, Precision
from shiftpair_golden.training.sigmoid import sigmoid
from shiftpair_golden.training.trained import staged_sums


class ThermometricNetwork(Value):
    """A float network with its levels, and the quantisers that it is to be exported with."""

    network: Network
    code: ThermometricCode
    codebooks: tuple[Codebook, ...]
    hidden_bits: int
    output_levels: int

    def export(self) -> IntegerModel:
        quantities = [quantity_near(f"kl{n}", each) for n, each in enumerate(self.code.levels, 1)]
        return export(
            self.network,
            thermometric_head(quantities, self.output_levels),
            input_format=RASTER,
            codebooks=self.codebooks,
            hidden_bits=self.hidden_bits,
        )

    def outputs(self, pixels: Bits, precision: Precision = FLOAT) -> Floats:
        return sigmoid(self.network(pixels, precision))

    def estimate(self, pixels: Bits, precision: Precision = FLOAT) -> Floats:
        return self.code.mean(self.outputs(pixels, precision))

    def float_stages(self, pixels: Bits, truth: Floats) -> dict[str, Floats]:
        """The coefficients at stages d to f of section 4.3. Stage g is `integer_estimate`."""
        return {
            "d": self.code.values(self.code.nearest(truth)),
            "e": self.estimate(pixels),
            "f": self.estimate(pixels, Precision(self.codebooks)),
        }


class LeastSquaresNetwork(Value):
    """The paper's rival: linear outputs that estimate the coefficients divided by `scale`."""

    network: Network
    scale: StoredFloats

    def estimate(self, pixels: Bits, precision: Precision = FLOAT) -> Floats:
        return self.network(pixels, precision) * self.scale


class TrainedKl(Archive):
    """The network that becomes the core, and the two that the report compares it with.

    `paper_recipe` is None when the core's own network was trained that way. `calibration` is a part
    of the training digits, which sets the reject flag's limits.
    """

    format_name = "a shiftpair kl network"

    transform: KarhunenLoeve
    core: ThermometricNetwork
    paper_recipe: ThermometricNetwork | None
    least_squares: LeastSquaresNetwork
    calibration: Digits | None = optional(None)

    def export(self, variance: bool | None = None, reject_pct: float | None = None) -> IntegerModel:
        inputs = self.calibration.pixels if self.calibration else None
        return with_confidence(self.core.export(), inputs, variance=variance, reject_pct=reject_pct)

    def truth(self, digits: Digits) -> Floats:
        """Stage c: the coefficients that NIST's pipeline gives."""
        return self.transform.coefficients(normalise(digits.rasters))

    def score(self, model: IntegerModel, digits: Digits) -> dict[str, float]:
        """With a variance, also kl1's failures, before and after rejecting half."""
        fields, truth = evaluate(model, digits.pixels), self.truth(digits)
        estimate = coefficients_of(model, fields)
        found = {"wrong_bits_pct": self.transform.wrong_bits_pct(estimate, truth)}
        if "variance" in fields:
            failed = first_coefficient_failed(self.core.code, estimate, truth)
            failures = rejection_curve(failed, fields["variance"][:, 0]).failures_pct
            found |= {
                "failures_pct": float(failures[0]),
                "failures_after_half_pct": float(failures[50]),
            }
        return found

    def stages(self, model: IntegerModel, digits: Digits) -> dict[str, float]:
        """Wrong bits in floating point, and then as one layer after another is made integer."""
        core, pixels, truth = self.core, digits.pixels, self.truth(digits)
        staged = staged_sums(core.network.tails(core.hidden_bits), model, pixels)
        found = {name: core.code.mean(sigmoid(sums)) for name, sums in staged}
        found[f"layer {len(model.layers)}"] = integer_estimate(model, pixels)
        return {name: self.transform.wrong_bits_pct(each, truth) for name, each in found.items()}


def first_coefficient_failed(code: ThermometricCode, estimate: Floats, truth: Floats) -> Bits:
    """A failure is an estimate more than one step from the truth."""
    failed: Bits = np.abs(estimate[:, 0] - truth[:, 0]) > np.diff(code.levels[0]).mean()
    return failed


def coefficients_of(model: IntegerModel, fields: Fields) -> Floats:
    """What a core's result stands for."""
    assert isinstance(model.head, ThermometricHead)
    return model.head.real_values(fields["mean"])


def integer_estimate(model: IntegerModel, pixels: Bits) -> Floats:
    return coefficients_of(model, evaluate(model, pixels))
