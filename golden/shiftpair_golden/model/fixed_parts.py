"""What a loadable core's logic depends on. Models that agree in all of it can share one core."""

from shiftpair_golden.model.activations import Table
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.steps import LOADED, steps_of


def fixed_parts(model: IntegerModel) -> dict[str, object]:
    """Plain values under names that a message can use. Both are part of the image's signature."""
    form, head = model.input, model.head
    parts: dict[str, object] = {
        "the inputs": (form.size, form.bits, form.signed),
        "the layers' sizes": model.shape,
        "the head": head.kind,
    }
    if form.box:
        parts["the picture's size"] = form.box.picture
    if form.raw:
        parts["the raw values"] = form.raw.bits, form.raw.signed
        parts["the window"] = form.window and (form.window.length, form.window.hop)
        parts["the scaler's steps"] = [step[len(LOADED) :] for step in steps_of(form)]
    for number, layer in enumerate(model.layers, 1):
        book, rule = layer.codebook, layer.activation
        parts[f"the codebook of layer {number}"] = book.signs.tolist(), book.shifts.tolist()
        parts[f"the activation of layer {number}"] = (
            (rule.shift, rule.first, rule.entries)
            if isinstance(rule, Table)
            else rule and (rule.kind, rule.top)
        )
        if rule and not isinstance(rule, Table) and rule.bottom:
            parts[f"the least code of layer {number}"] = rule.bottom
        if layer.channel_shifts is not None:
            parts[f"the channel scales of layer {number}"] = True
        if not layer.is_dense:
            place = model.geometries[number - 1]
            parts[f"the connections of layer {number}"] = (
                (layer.operation, place.source, layer.residual, layer.residual_shift),
                (place.window.kernel, place.window.stride, place.window.dilation),
                place.window.padding,
            )
    return parts | head.fixed_parts


def signature_text(
    layout: list[tuple[int, int, bool]], lanes: int | list[tuple[int, int]], model: IntegerModel
) -> str:
    """What a weight image's signature hashes, as docs/formats.md states it. Cores in the field
    check it, so no byte of it may change.

    `layout` has each part's count of words, their bits, and whether they are signed. With a wide
    drain or a depthwise layer, `lanes` has each layer's units in a pass, and its drain.
    """
    return _text((layout, lanes, fixed_parts(model)))


def _text(value: object) -> str:
    match value:
        case None:
            return "None"
        case bool():
            return "True" if value else "False"
        case int():
            return f"{value:d}"
        case str():
            return f'"{value}"' if "'" in value else f"'{value}'"
        case list():
            return f"[{', '.join(map(_text, value))}]"
        case tuple():
            return f"({', '.join(map(_text, value))}{',' * (len(value) == 1)})"
        case dict():
            return "{" + ", ".join(f"{_text(k)}: {_text(v)}" for k, v in value.items()) + "}"
    raise TypeError(f"a signature cannot hold a {type(value).__name__}")
