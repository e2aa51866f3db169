"""A small table with a column of every sort, and a target that can be learned from it."""

import numpy as np
import pandas as pd

from shiftpair_golden.data.dataset import Column, Dataset

WEAR = ["low", "medium", "high"]


def pumps(count=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "temperature": rng.normal(-40, 12, count).round(2),
            "vibration": rng.lognormal(8, 2, count).round(1),
            "leak": rng.normal(0, 1e-6, count).round(9),
            "bearing": rng.choice(["ball", "roller", "plain"], count),
            "mains": 50,
        }
    )
    table["strain"] = (
        (table.temperature + 40) / 12 + np.log(table.vibration) / 2 - 4 + (table.bearing == "ball")
    ).round(3)
    table["wear"] = np.array(WEAR)[np.digitize(table.strain, [-0.3, 1])]
    return table


def rows_of(values, truth=None):
    values = np.asarray(values, float).reshape(len(values), -1)
    return Dataset(
        columns=[Column(name=f"x{n}") for n in range(values.shape[1])],
        values=values,
        targets=[Column(name="y")],
        truth=np.asarray(values[:, 0] if truth is None else truth, float)[:, None],
    )
