"""What training leaves behind, and the estimates at each of the paper's stages."""

from shiftpair_golden.archive import Frozen, StoredFloats, optional
from shiftpair_golden.arrays import Array, Bits, Floats
from shiftpair_golden.data.dataset import RASTER, Dataset
from shiftpair_golden.kl.task import Coefficients
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nn.network import FLOAT, Network, Precision
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.options.export import OrdinalExport
from shiftpair_golden.ordinal.targets import quantity_near
from shiftpair_golden.quantise.export import integer_layers
from shiftpair_golden.tasks.ordinal import Ordinal, thermometric_head
from shiftpair_golden.tasks.task import Calibration
from shiftpair_golden.tasks.thermometric_code import ThermometricCode
from shiftpair_golden.training.trained import Trained, staged_sums


class ThermometricNetwork(Frozen):
    """A float network with its levels, and the quantisers that it is to be exported with."""

    network: Network
    code: ThermometricCode
    codebooks: tuple[Codebook, ...]
    hidden_bits: int
    output_levels: int

    def export(self, options: OrdinalExport, typical: Dataset | None = None) -> IntegerModel:
        quantities = [quantity_near(f"kl{n}", each) for n, each in enumerate(self.code.levels, 1)]
        task = Ordinal(thermometric_head(quantities, self.output_levels))
        layers, unit = integer_layers(self.network, self.codebooks, self.hidden_bits)
        form, inputs = (typical.raster_format, typical.values) if typical else (RASTER, None)
        return task.export(form, layers, Calibration(inputs, unit), options)

    def outputs(self, pixels: Bits, precision: Precision = FLOAT) -> Floats:
        return sigmoid(self.network(pixels, precision))

    def estimate(self, pixels: Bits, precision: Precision = FLOAT) -> Floats:
        return self.code.mean(self.outputs(pixels, precision))

    def float_stages(self, pixels: Bits, truth: Floats) -> dict[str, Floats]:
        """The coefficients at stages d to f of section 4.3. Stage g is the integer model's."""
        return {
            "d": self.code.values(self.code.nearest(truth)),
            "e": self.estimate(pixels),
            "f": self.estimate(pixels, Precision(self.codebooks)),
        }


class LeastSquaresNetwork(Frozen):
    """The paper's rival: linear outputs that estimate the coefficients divided by `scale`."""

    network: Network
    scale: StoredFloats

    def estimate(self, pixels: Bits, precision: Precision = FLOAT) -> Floats:
        return self.network(pixels, precision) * self.scale


class TrainedKl(Trained):
    """The network that becomes the core, and the two that the report compares it with.

    `paper_recipe` is None when the core's own network was trained that way. `calibration` is a part
    of the training digits, which sets the reject flag's limits.
    """

    format_name = "a shiftpair kl network"

    transform: KarhunenLoeve
    core: ThermometricNetwork
    paper_recipe: ThermometricNetwork | None
    least_squares: LeastSquaresNetwork
    calibration: Dataset | None = optional(None)

    @property
    def is_coarse(self) -> bool:
        """Its presets' activations have 2 bits."""
        return True

    def export(self, options: OrdinalExport) -> IntegerModel:
        return self.core.export(options, self.calibration)

    def task(self, model: IntegerModel) -> Coefficients:
        return Coefficients(ThermometricHead.model_validate(model.head), self.transform)

    def float_stages(self, model: IntegerModel, test_inputs: Array) -> dict[str, Array]:
        core = self.core
        staged = staged_sums(core.network.tails(core.hidden_bits), model, test_inputs)
        return {name: core.code.mean(sigmoid(sums)) for name, sums in staged}
