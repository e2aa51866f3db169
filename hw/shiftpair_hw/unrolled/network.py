"""All of a model's layers and its head, from a sample's inputs to its result's records."""

from collections.abc import Sequence

from amaranth import Cat

from shiftpair_golden.model.heads import ClassHead, DecisionHead, ThermometricHead, ValueHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.unrolled.activations import layer_codes
from shiftpair_hw.unrolled.adders import Feed, layer_sums
from shiftpair_hw.unrolled.contest import contest
from shiftpair_hw.unrolled.pipeline import Pipeline, Staged
from shiftpair_hw.unrolled.thermometric import Record, decoded, looked_up, staircases


def results(pipe: Pipeline, model: IntegerModel, feeds: Sequence[Feed]) -> dict[str, list[Record]]:
    """The records of each of the head's outputs, under the names that `HeadUnit` gives them."""
    head = model.head
    sums: list[list[Staged]] = []
    codes: list[list[Staged]] = []
    for number, layer in enumerate(model.layers, 1):
        name, is_last = f"layer{number}", number == len(model.layers)
        if (
            is_last
            and isinstance(head, ThermometricHead)
            and (records := staircases(pipe, head, layer, feeds))
        ):
            return {"o": records}
        sums.append(layer_sums(pipe, name, layer, feeds))
        if layer.activation:
            codes.append(layer_codes(pipe, name, layer.activation, sums[-1]))
        if not is_last:
            onward = model.layers[number].weights
            feeds = [
                registered(pipe, Feed(code), negative=bool((row <= 0).all()))
                for code, row in zip(codes[-1], onward, strict=True)
            ]
    if isinstance(head, ThermometricHead):
        return {"o": decoded(pipe, head, [pipe.after(code) for code in codes[-1]])}
    if isinstance(head, ValueHead):
        return {"o": [{"value": each} for each in sums[-1]]}
    if isinstance(head, ClassHead):
        winner, margin = contest(pipe, "scores", sums[-1], range(head.size))
        return {"o": [{"class": winner} | _margin(pipe, margin, head.reject_below)]}
    return _decision(pipe, head, sums, codes)


def registered(pipe: Pipeline, feed: Feed, *, negative: bool) -> Feed:
    """An input that is only ever subtracted is inverted before its register, where that is free."""
    if negative and not feed.bits.is_constant:
        feed = feed.complement(pipe, f"not_{feed.bits.value.name}")
    return Feed(pipe.after(feed.bits), feed.sign, feed.offset)


def _margin(pipe: Pipeline, margin: Staged, reject_below: int) -> Record:
    reject = pipe.wire("reject", 0, 1, lambda value: value < reject_below, margin)
    return {"margin": margin, "reject": reject}


def _decision(
    pipe: Pipeline, head: DecisionHead, sums: list[list[Staged]], codes: list[list[Staged]]
) -> dict[str, list[Record]]:
    component, margin = contest(pipe, "scores", sums[0], head.classes)
    if len(sums) > 1:
        label, _ = contest(pipe, "votes", sums[-1], range(len(head.labels)))
    else:
        label = looked_up(pipe, "label", head.classes, component)
    record = {"class": label, "component": component} | _margin(pipe, margin, head.reject_below)
    found = {"o": [record]}
    if head.features:
        found["features"] = [
            {"features": pipe.wire(f"features{at // 8}", 0, 255, Cat, *codes[0][at : at + 8])}
            for at in range(0, len(codes[0]), 8)
        ]
    return found
