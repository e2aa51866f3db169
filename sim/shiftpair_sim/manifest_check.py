"""What the manifest says of the model, held to the model.

A simulation starts at the input codes and ends at the result's bits, so it sees none of this.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.input_format import InputFormat, Sent
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import HEAD_KEYS, Manifest, ResultFormat


def manifest_differences(manifest: Manifest, model: IntegerModel) -> list[str]:
    """A phrase for each, with its place in the manifest."""
    result, form = manifest.result, model.input
    of_head = {name: ResultFormat.model_fields[name].default for name in HEAD_KEYS}
    wanted: dict[str, Any] = {
        "shape": model.shape,
        "sample": dict(form) | _slots(form.sent) | {"groups": form.sent.groups},
        "result": {name: getattr(model.head, name, absent) for name, absent in of_head.items()},
    }
    if bool(manifest.front_end) != form.has_front_end:
        return [f"there is {'no' if form.has_front_end else 'a'} front end, unlike in the model"]
    wanted |= {"front_end": {"inputs": _slots(form)}} if form.has_front_end else {}
    found = [*_differences(manifest, wanted, ""), *_layer_differences(manifest, model)]
    fields, names = _fields(model), [field.name for field in result.fields]
    if sorted(names) != sorted(fields):
        return [*found, f"result.fields are {names}, and the model's are {list(fields)}"]
    for field in result.fields:
        found += _differences(field, fields[field.name], f"result.fields[{field.name}]")
    return found


def _slots(form: InputFormat | Sent) -> dict[str, Any]:
    return {name: getattr(form, name) for name in ("size", "bits", "signed")}


def _layer_differences(manifest: Manifest, model: IntegerModel) -> Iterator[str]:
    count = len(model.layers)
    if manifest.probes:
        shown = [sorted(set(order) - {-1}) for order in manifest.probes.unit_orders]
        if shown != [list(range(layer.units)) for layer in model.layers]:
            yield "probes.unit_orders do not hold the model's units"
    if len(manifest.layers) not in (0, count):
        yield f"there are {len(manifest.layers)} layers, and the model has {count}"
    layers = zip(manifest.layers, model.layers, model.geometries, strict=False)
    for number, (stated, layer, place) in enumerate(layers):
        wanted = place._asdict() | layer.connections | {"source": place.source}
        yield from _differences(stated, wanted, f"layers[{number}]")


def _fields(model: IntegerModel) -> dict[str, dict[str, Any]]:
    """What the model fixes of each result field. Its place and width are the generator's."""
    blank = evaluate(model, np.zeros((1, model.input.size), int))
    counts = {name: values.size for name, values in blank.items()} | {"status": 1}
    fields: dict[str, dict[str, Any]] = {
        name: {"count": count, "signed": False, "fraction_bits": 0}
        for name, count in counts.items()
    }
    head: Any = model.head
    if "mean" in fields:
        negative = any(quantity.levels[0] < 0 for quantity in head.quantities)
        fields["mean"] |= {"signed": negative, "fraction_bits": head.fraction_bits}
    if "variance" in fields:
        fields["variance"]["fraction_bits"] = head.variance_bits
    for name in fields.keys() & {"value", "score"}:
        sums = len(head.values) if name == "value" else head.size
        if ((model.reaches[-1][0] + model.layers[-1].bias)[-sums:] < 0).any():
            fields[name]["signed"] = True
        else:
            # The sum may share a signed word with other layers' sums.
            del fields[name]["signed"]
    return fields


def _differences(found: Any, wanted: Any, place: str) -> Iterator[str]:
    if isinstance(wanted, dict) or (type(found) is type(wanted) and hasattr(wanted, "model_dump")):
        for name, each in dict(wanted).items():
            yield from _differences(getattr(found, name), each, f"{place}.{name}".lstrip("."))
    elif isinstance(wanted, tuple) and isinstance(found, tuple) and len(found) == len(wanted):
        for number, pair in enumerate(zip(found, wanted, strict=True)):
            yield from _differences(*pair, f"{place}[{number}]")
    elif found != wanted:
        yield f"{place} is {found!r:.80}, and the model's is {wanted!r:.80}"
