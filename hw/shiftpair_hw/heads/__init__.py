# amaranth: UnusedElaboratable=no
"""What turns the layers' values into a result. A new head is a module here and a case below."""

from amaranth import Shape

from shiftpair_golden.model.heads import ClassHead, ThermometricHead, ValueHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.heads.decision import DecisionUnit
from shiftpair_hw.heads.head import HeadUnit
from shiftpair_hw.heads.plain import ClassUnit, ValueUnit
from shiftpair_hw.heads.thermometric import ThermometricDecoder


def head_unit(
    model: IntegerModel, *, sum_shape: Shape, bus_bits: int, loadable: bool = False
) -> HeadUnit:
    if isinstance(model.head, ThermometricHead):
        return ThermometricDecoder(model.head, loadable=loadable)
    if isinstance(model.head, ClassHead):
        return ClassUnit(model.head, sum_shape=sum_shape, loadable=loadable)
    if isinstance(model.head, ValueHead):
        return ValueUnit(model.head, sum_shape=sum_shape)
    voting = len(model.layers) > 1
    return DecisionUnit(
        model.head, voting=voting, sum_shape=sum_shape, bus_bits=bus_bits, loadable=loadable
    )
