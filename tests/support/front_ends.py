"""Random front ends, before random networks."""

from random import Random

import numpy as np

from shiftpair_golden.model.input_format import (
    Box,
    InputFormat,
    OneHot,
    Ramp,
    Raw,
    Scaled,
    Shifted,
    Sliding,
    Thermometer,
)
from tests.support.designs import Design
from tests.support.graph_models import random_graph_model
from tests.support.models import random_model

KINDS = ("table", "windows", "box")
STYLES = ("folded", "loadable", "unrolled", "maps")


def fronted_designs(numbers):
    """Any 12 in a row have every kind of front end before every style of core."""
    return [_design(Random(f"front {n}"), KINDS[n % 3], STYLES[n % 4], n) for n in numbers]


def _design(random, kind, style, number):
    options = {"name": f"front{number}", "aresetn": random.random() < 0.3}
    options["bus_bits"] = random.choice([8, 16, 24, 32, 32, 40, 64, 128])
    network = _network(random, kind, style)
    form = {"table": _table, "windows": _windows, "box": _box}[kind](random, network.input)
    model = network.model_copy(update={"input": form})
    if style == "unrolled":
        return Design(model, options | {"unrolled": True})
    loadable = style == "loadable" or (style == "maps" and random.random() < 0.3)
    return Design(model, options | {"lanes": random.randint(1, 6), "loadable": loadable})


def _network(random, kind, style):
    while True:
        bits = 1 if kind == "box" else random.choice([1, 1, 4, 8, 8, random.randint(2, 16)])
        size = random.randint(1, 5) * random.randint(1, 6)
        signed, seed = bits > 1 and random.random() < 0.8, random.getrandbits(32)
        model = (
            random_graph_model(seed, most_values=60, hidden=1)
            if style == "maps"
            else random_model(seed, inputs=size, bits=bits, signed=signed, hidden=(4,), sizes=(2,))
        )
        form = model.input
        is_ink = form.bits == 1 and len(_divisors(form.size)) > 2
        if not (form.bits == 1 and form.signed) and (is_ink or kind != "box"):
            return model


def _divisors(size):
    return [n for n in range(1, size + 1) if size % n == 0]


def _box(random, form):
    rows = random.choice(_divisors(form.size)[1:-1])
    picture = random.randint(2, 3 * rows), random.randint(2, 13)
    box = Box(picture=picture, raster=(rows, form.size // rows))
    return InputFormat(size=form.size, bits=1, encoding="raster", box=box)


def _table(random, form):
    return InputFormat(**dict(form) | {"encoding": "table"} | _columns(random, form, form.size))


def _windows(random, form):
    length = random.choice(_divisors(form.size)[1:] or [1])
    hop = random.choice([1, length, random.randint(1, length), random.randint(1, 2 * length)])
    own = {"encoding": "windows", "window": Sliding(length=length, hop=hop)}
    return InputFormat(**dict(form) | own | _columns(random, form, form.size // length))


def _columns(random, form, inputs):
    bits = random.choice([16, 16, 24, random.randint(4, 24)])
    raw = Raw(bits=max(bits, form.bits + 1), signed=form.signed or random.random() < 0.5)
    rules, whole = [], []
    while left := inputs - sum(rule.size for rule in rules):
        name, size = f"c{len(rules)}", random.randint(1, min(left, 4))
        kind = random.choice(["thermometer"] * 4 if form.bits == 1 else ["shifted"] * 4)
        kind = random.choice([kind, kind, kind, "one-hot", "level"])
        whole += [name] * (kind in ("shifted", "thermometer"))
        if kind == "one-hot":
            hot = random.randint(1, form.codes[-1])
            rules.append(OneHot(name=name, categories=tuple("abcd"[:size]), hot=hot))
        elif kind == "shifted":
            rules.append(Shifted(name=name, ramps=_ramps(random, form.codes, raw.values)))
        elif form.bits > 1:
            rules.append(Scaled(name=name, knots=(0, 1), codes=(form.codes[0], form.codes[-1] - 1)))
        else:
            low, high = raw.values[0], raw.values[-1]
            thresholds = sorted(random.uniform(1.1 * low - 2, 1.1 * high) for _ in range(size))
            span = sorted(random.choices(raw.values, k=2))
            rules.append(Thermometer(name=name, thresholds=thresholds, span=span))
    return {"columns": tuple(rules), "raw": raw.model_copy(update={"whole": tuple(whole)})}


def _ramps(random, codes, values):
    count = random.choice([1, 1, 2, 5])
    reach = max(count + 1, len(values) >> random.randint(0, len(values).bit_length()))
    first = random.randint(0, len(values) - reach)
    knots = sorted(random.sample(values[first : first + reach], count + 1))
    bases = sorted(random.choices(codes, k=count + 1))
    ramps = []
    for start, length, base, rise in zip(
        knots, np.diff(knots), bases, np.diff(bases), strict=False
    ):
        ramp = Ramp(start, int(length), base, random.randint(0, 7), -16)
        while ramp.top > base + rise:
            ramp = ramp._replace(shift=ramp.shift + 1)
        ramps.append(ramp)
    return tuple(ramps)
