"""An autoencoder as a detector of anomalies: its score is the mean squared reconstruction error."""

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.errors import require
from shiftpair_golden.importing.coding import Coded, file_coded, fixed_point
from shiftpair_golden.importing.conversion import Conversion
from shiftpair_golden.importing.flows import Flow
from shiftpair_golden.importing.graph import COARSE_LEVELS, Graph, network_of
from shiftpair_golden.nn.activations import Curve
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import Network

_INPUT_BITS = 12
_REACH = 2  # times the greatest normal value, since an anomaly may lie well beyond that
_KNOTS = 4_097


def check_autoencoder(graph: Graph, outputs: list[Flow]) -> None:
    sizes = [each.size for each in outputs]
    require(
        sizes == [graph.inputs] and not graph.decides,
        f"--head anomaly takes an autoencoder, which gives its {graph.inputs:,} inputs back. "
        f"This model gives {sum(sizes):,} values",
    )
    require(
        graph.input_tensor.shape.positions == 1,
        "--head anomaly takes an autoencoder that reads its inputs as one row, and this one "
        f"reads a map of {graph.input_tensor.shape}",
    )


def mean_squared_error(outputs: Array, inputs: Array) -> Array:
    return np.asarray(np.square(outputs - inputs).mean(axis=1, keepdims=True))


class AutoencoderConversion(Conversion):
    why_inexact = "an anomaly head rounds its squares"

    @property
    def is_dense(self) -> bool:
        """Its last layer but one also reads the inputs."""
        return False

    def _on_settled_codes(self, bits: int | None) -> tuple[Coded, Network]:
        """All inputs share one step, so that the last layer can take each from its own output."""
        graph, samples, inputs = self.graph, self.samples, self._inputs
        greatest = float(np.abs(samples.feed(samples.feed.rows.values, samples.scaling)).max())
        coded = file_coded(*inputs) or fixed_point(*inputs, bits or _INPUT_BITS, _REACH * greatest)
        in_turn = self.flows[0].flat().moved(lambda places: places[graph.order])
        *hidden, last = network_of(graph.fused([in_turn], coded.supply, COARSE_LEVELS)).layers
        step, reach = coded.supply.gain[0], len(coded.form.codes)
        knots = np.linspace(-reach, reach, _KNOTS)
        squares = last.model_copy(
            update={
                "weights": -last.weights / step,
                "bias": -last.bias / step,
                "residual": 0,
                "activation": Curve(knots=knots, values=np.square(knots * step)),
            }
        )
        mean = FloatLayer.plain(np.full((graph.inputs, 1), 1 / graph.inputs), np.zeros(1), None)
        return coded, Network(layers=(*hidden, squares, mean), input_shape=graph.input_tensor.shape)
