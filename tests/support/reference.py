"""The integer model in plain Python integers: slow, and plainly right."""

from fractions import Fraction

from shiftpair_golden.model.activations import NearBest, Table


def unit_sum(layer, unit, inputs):
    total = int(layer.bias[unit])
    for x, code in zip(inputs, layer.weight_codes[:, unit], strict=True):
        sa, a, sb, b = layer.codebook.pairs[code].tolist()
        for sign, exponent in ((sa, a), (sb, b)):
            if sign:
                shifted = x << (exponent - layer.codebook.lowest)
                total += shifted if sign > 0 else -shifted
    return total


def activation(rule, total):
    if isinstance(rule, Table):
        return rule.entries[min(max((total >> rule.shift) - rule.first, 0), len(rule.entries) - 1)]
    return sum(total >= threshold for threshold in rule.thresholds)


def decode(head, quantity, codes):
    """One quantity's mean and level."""
    mean = 0
    for code, step in reversed(list(zip(codes, quantity.steps, strict=True))):
        mean = code * (mean + (step << head.fraction_bits)) >> head.probability_bits
    mean += quantity.levels[0] << head.fraction_bits
    distances = [abs(Fraction(mean, 1 << head.fraction_bits) - v) for v in quantity.levels]
    return mean, max(n for n, distance in enumerate(distances) if distance == min(distances))


def variance(head, quantity, codes):
    """One quantity's variance and reject flag."""
    k, f = head.probability_bits, head.fraction_bits
    mean = second = square = 0
    for code, step in reversed(list(zip(codes, quantity.steps, strict=True))):
        growth = step * (2 * mean + (step << f)) << head.variance_bits - f
        second, square = code * (second + growth) >> k, code**2 * (square + growth) >> 2 * k
        mean = code * (mean + (step << f)) >> k
    spread, limit = second - square, quantity.reject_above
    return {"variance": spread, "reject": int(limit is not None and spread > limit)}


def layers(model, sample):
    """Each layer's sums and codes."""
    codes, result = [int(x) for x in sample], []
    for layer in model.layers:
        sums = [unit_sum(layer, unit, codes) for unit in range(layer.units)]
        if isinstance(rule := layer.activation, NearBest):
            codes = [int(max(sums) - total <= rule.gap) for total in sums]
        else:
            codes = [activation(rule, total) for total in sums] if rule else None
        result.append((sums, codes))
    return result


def decide(head, scores, votes=None):
    component = scores.index(max(scores))
    own = head.classes[component]
    margin = max(scores) - max(s for s, c in zip(scores, head.classes, strict=True) if c != own)
    label = votes.index(max(votes)) if votes else own
    reject = int(margin < head.reject_below)
    return {"class": label, "component": component, "margin": margin, "reject": reject}


def result(model, sample):
    """Every field of the result, as a list."""
    head, values = model.head, layers(model, sample)
    (scores, features), (sums, codes) = values[0], values[-1]
    if head.kind == "value":
        return {"value": sums}
    if head.kind == "class":
        margin = max(sums) - sorted(sums)[-2]
        reject = int(margin < head.reject_below)
        return {"class": [sums.index(max(sums))], "margin": [margin], "reject": [reject]}
    if head.kind == "decision":
        record = decide(head, scores, sums if len(values) > 1 else None)
        fields = {name: [value] for name, value in record.items()}
        if head.features:
            string = sum(bit << place for place, bit in enumerate(features))
            fields["features"] = list(string.to_bytes((len(features) + 7) // 8, "little"))
        return fields
    records, codes = [], iter(codes)
    for quantity in head.quantities:
        own = [next(codes) for _ in quantity.steps]
        records.append(dict(zip(("mean", "level"), decode(head, quantity, own), strict=True)))
        if head.variance_bits is not None:
            records[-1] |= variance(head, quantity, own)
    return {name: [record[name] for record in records] for name in records[0]}
