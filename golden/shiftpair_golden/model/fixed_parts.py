"""What a loadable core's logic depends on. Models that agree in all of it can share one core."""

from shiftpair_golden.model.activations import Table
from shiftpair_golden.model.heads import DecisionHead, ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel


def fixed_parts(model: IntegerModel) -> dict[str, object]:
    """Plain values, under names that a message can use."""
    form, head = model.input, model.head
    parts: dict[str, object] = {
        "the inputs": (form.size, form.bits, form.signed),
        "the layers' sizes": model.shape,
        "the head": head.kind,
    }
    for number, layer in enumerate(model.layers, 1):
        book, rule = layer.codebook, layer.activation
        parts[f"the codebook of layer {number}"] = book.signs.tolist(), book.shifts.tolist()
        parts[f"the activation of layer {number}"] = (
            (rule.shift, rule.first, rule.entries)
            if isinstance(rule, Table)
            else rule and (rule.kind, rule.top)
        )
    if isinstance(head, ThermometricHead):
        parts["the levels"] = [quantity.levels for quantity in head.quantities]
        parts["the decoder's bits"] = head.probability_bits, head.fraction_bits, head.variance_bits
    if isinstance(head, DecisionHead):
        parts["the components' classes"] = head.classes
        parts["the features"] = head.features
    return parts
