"""What training leaves behind, and the estimates at each of the paper's stages."""

from shiftpair_golden.archive import Archive, StoredFloats, Value
from shiftpair_golden.arrays import Bits, Fields, Floats
from shiftpair_golden.data.digits import RASTER, Digits
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.ordinal.thermometric import ThermometricCode
from shiftpair_golden.training.export import export
from shiftpair_golden.training.network import FLOAT, Network, Precision
from shiftpair_golden.training.sigmoid import sigmoid


class ThermometricNetwork(Value):
    """A float network with its levels, and the quantisers that it is to be exported with."""

    network: Network
    code: ThermometricCode
    codebooks: tuple[Codebook, ...]
    hidden_bits: int
    output_levels: int

    def export(self) -> IntegerModel:
        return export(
            self.network,
            self.code,
            input_format=RASTER,
            names=[f"kl{number}" for number in range(1, len(self.code.levels) + 1)],
            codebooks=self.codebooks,
            hidden_bits=self.hidden_bits,
            output_levels=self.output_levels,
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

    `paper_recipe` is None when the core's own network was trained that way.
    """

    format_name = "a shiftpair kl network"

    transform: KarhunenLoeve
    core: ThermometricNetwork
    paper_recipe: ThermometricNetwork | None
    least_squares: LeastSquaresNetwork

    def truth(self, digits: Digits) -> Floats:
        """Stage c: the coefficients that NIST's pipeline gives."""
        return self.transform.coefficients(normalise(digits.rasters))

    def score(self, model: IntegerModel, digits: Digits) -> dict[str, float]:
        estimate = integer_estimate(model, digits.pixels)
        return {"wrong_bits_pct": self.transform.wrong_bits_pct(estimate, self.truth(digits))}


def coefficients_of(model: IntegerModel, fields: Fields) -> Floats:
    """What a core's result stands for."""
    assert isinstance(model.head, ThermometricHead)
    return model.head.real_values(fields["mean"])


def integer_estimate(model: IntegerModel, pixels: Bits) -> Floats:
    return coefficients_of(model, evaluate(model, pixels))
