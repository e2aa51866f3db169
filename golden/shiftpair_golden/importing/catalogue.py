"""What an import does in its own way for each head."""

from collections.abc import Callable
from typing import NamedTuple

from shiftpair_golden.arrays import Array
from shiftpair_golden.importing.autoencoder import AutoencoderConversion, mean_squared_error
from shiftpair_golden.importing.conversion import ClassValueConversion, Conversion, CornConversion
from shiftpair_golden.importing.fit_checks import Checks, ClassChecks, ValueChecks
from shiftpair_golden.model.heads import Head


class HeadImport(NamedTuple):
    """`name` is the user's word. `sums` makes the head's of a file's outputs and inputs.

    A head of several parts has the `checks` of each.
    """

    name: str
    conversion: type[Conversion] = Conversion
    checks: type[Checks] | None = None
    scaled_targets: bool = False
    sums: Callable[[Array, Array], Array] = lambda outputs, inputs: outputs


_HEADS = {
    "class": HeadImport("class", checks=ClassChecks),
    "value": HeadImport("value", checks=ValueChecks, scaled_targets=True),
    "class and values": HeadImport("class and values", ClassValueConversion, scaled_targets=True),
    "thermometric": HeadImport("corn", CornConversion, Checks),
    "anomaly": HeadImport("anomaly", AutoencoderConversion, sums=mean_squared_error),
}


def import_of(head: Head) -> HeadImport:
    return _HEADS[head.kind]
