"""The bits of each hidden layer, and where its units are clipped."""

import numpy as np

from shiftpair_golden.nn.activations import CEILING
from shiftpair_golden.training.area.cost import term_luts, unit_luts
from shiftpair_golden.training.area.packed import Packed, Samples

_CEILINGS = np.geomspace(1.1, 0.2, 10)  # of a unit's greatest value
_MENDED = 0.5  # the share of the harm that training through the quantisers then undoes


def with_hidden_bits(model: Packed, samples: Samples, price: float, max_bits: int) -> Packed:
    """Each layer gets the bits at which the harm of rounding balances its LUTs.

    A ReLU can be scaled freely, so each unit gets the ceiling that harms it least.
    """
    run, widths = model.run(samples), []
    weights = [each.copy() for each in model.network.weights]
    biases = [layer.bias.copy() for layer in model.network.layers]
    for n, (forward, back) in enumerate(zip(run.forward[:-1], run.backward, strict=False)):
        values, curvatures = forward.outputs, np.square(back.at_sums) / len(samples.inputs)
        ceilings = np.outer(_CEILINGS, values.max(axis=0).clip(1e-3)).astype(np.float32)
        offers = []
        for bits in range(1, max_bits + 1):
            rises = np.array(
                [
                    (
                        curvatures
                        * np.square(values - (values / step).round().clip(max=2**bits - 1) * step)
                    ).sum(axis=0)
                    for step in ceilings / 2**bits
                ]
            )
            luts = np.count_nonzero(weights[n + 1]) * term_luts(bits) + len(biases[n]) * unit_luts(
                bits
            )
            harm = (1 - _MENDED) * rises.min(axis=0).sum() / 2
            offers.append((harm + price * luts, bits, rises.argmin(axis=0)))
        _, bits, chosen = min(offers, key=lambda offer: offer[0])
        gains = CEILING / ceilings[chosen, np.arange(len(chosen))]
        weights[n] *= gains
        biases[n] *= gains
        weights[n + 1] /= gains[:, None]
        widths.append(bits)
    return Packed(weights, biases, model.criterion, widths)
