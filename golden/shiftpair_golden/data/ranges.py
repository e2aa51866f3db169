"""Values that lie outside the range that a model was made for."""

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.input_format import InputFormat


def outside_range(rows: Dataset, form: InputFormat) -> dict[str, Array]:
    """For each rule that has a range, by its name: whether each sample has a value outside it."""
    columns, found = {} if form.picture or not form.columns else rows.named_columns, {}
    for rule in form.columns:
        if rule.limits:
            values = rows.values if form.picture else columns[rule.name]
            values = values.reshape(len(rows), form.repeats)
            # As NumPy's doubles, the limits are not rounded to the values' type.
            low, high = np.array(rule.limits)
            found[rule.name] = (values.min(axis=1) < low) | (values.max(axis=1) > high)
    return found
