"""Seeded ways to spoil a file, for fuzzing its reader."""

import json
from copy import deepcopy

from shiftpair_golden.errors import InputError

ODD_VALUES = [
    *(None, True, -1, 0, 1, 2, 65, 1 << 40, 1 << 63, -(10**30), 0.5, 1e308, float("nan")),
    *("", "array0", "header", "../x", "x\n", "\0", "\ud800", [], [0], [[1, 2]], [-1, -1, 1], {}),
]


def damaged(content, rng, count):
    """`count` of each: cut short, with a bit flipped, with bytes overwritten, and with more."""
    for _ in range(count):
        place = int(rng.integers(len(content)))
        before, after = content[:place], content[place:]
        yield before
        yield before + bytes([after[0] ^ 1 << int(rng.integers(8))]) + after[1:]
        yield before + rng.choice([b"\xff" * 4, b"\x7f" * 4, rng.bytes(4)]) + after[4:]
        yield before + rng.bytes(int(rng.integers(1, 9))) + after


def _places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)[:2]
    for key in keys:
        yield (*path, key)
        yield from _places(value[key], (*path, key))


def edited(text, rng, count):
    """`count` texts of JSON, each with one entry taken out or given an odd value."""
    original = json.loads(text)
    places = list(_places(original))
    for _ in range(count):
        *path, last = places[rng.integers(len(places))]
        parent = whole = deepcopy(original)
        for key in path:
            parent = parent[key]
        if rng.random() < 0.1:
            del parent[last]
        else:
            parent[last] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        yield json.dumps(whole).encode()


def accepted(read, path, contents):
    """What `read` gives for those of `contents` that it takes. It must refuse others by name."""
    values, refusals = [], []
    for content in contents:
        path.write_bytes(content)
        try:
            values.append(read())
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(refusal.startswith(str(path)) and not refusal.endswith(": ") for refusal in refusals)
    return values
