"""The bits of each hidden layer, and where its units are clipped."""

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.nn.activations import CEILING
from shiftpair_golden.training.area.packed import Packed, Samples

_CEILINGS = np.geomspace(1.1, 0.2, 10)  # of a unit's greatest value


def with_hidden_bits(
    model: Packed, samples: Samples, price: float, max_bits: int, *, is_rounded: bool
) -> Packed:
    """Each layer gets the bits at which the harm of rounding balances its LUTs.

    A ReLU can be scaled freely, so each unit gets the ceiling that harms it least. Once the weights
    are rounded, that scale is a power of two, and a unit may leave its top bits unused.
    """
    run, widths = model.run(samples), []
    weights = [each.copy() for each in model.network.weights]
    biases = [layer.bias.copy() for layer in model.network.layers]
    for n, (forward, back) in enumerate(zip(run.forward[:-1], run.backward, strict=False)):
        values, curvatures = forward.outputs, np.square(back.at_sums) / (2 * len(samples.inputs))
        tops, each_bit = (
            values.max(axis=0).clip(1e-3),
            price * (1 + (weights[n + 1] != 0).sum(axis=1)),
        )
        ceilings, spare = np.outer(_CEILINGS, tops), np.zeros((len(_CEILINGS), 1))
        if is_rounded:
            places = np.arange(-1.0, max_bits)[:, None]
            ceilings, spare = np.exp2(np.ceil(np.log2(tops)) + places), places.clip(0)
        offers = []
        for bits in range(1, max_bits + 1):
            harms = np.array([_harms(values, curvatures, own, bits) for own in ceilings])
            costs = harms + each_bit * (bits - spare).clip(1)
            offers.append((costs.min(axis=0).sum() + price * bits, bits, costs.argmin(axis=0)))
        _, bits, chosen = min(offers, key=lambda offer: offer[0])
        gains = CEILING / ceilings[chosen, np.arange(len(chosen))]
        weights[n] *= gains
        biases[n] *= gains
        weights[n + 1] /= gains[:, None]
        widths.append(bits)
    return Packed(weights, biases, model.criterion, widths)


def _harms(values: Floats, curvatures: Floats, ceilings: Floats, bits: int) -> Floats:
    steps = (ceilings / 2**bits).astype(np.float32)
    errors = values - (values / steps).round().clip(max=2**bits - 1) * steps
    harms: Floats = (curvatures * np.square(errors)).sum(axis=0)
    return harms
