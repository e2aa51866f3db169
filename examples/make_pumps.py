"""Writes pumps.csv: made-up readings of pumps, with how worn each one is."""

import numpy as np
import pandas as pd

ROWS = 1200

rng = np.random.default_rng(0)
pumps = pd.DataFrame(
    {
        "serial": [f"P-{number:04}" for number in range(ROWS)],
        "temperature": rng.normal(60, 12, ROWS).round(1),
        "vibration": rng.lognormal(0, 1, ROWS).round(3),
        "bearing": rng.choice(["ball", "roller"], ROWS),
    }
)
strain = (pumps.temperature - 60) / 12 + np.log(pumps.vibration) + (pumps.bearing == "ball")
strain += rng.normal(0, 0.2, ROWS)
pumps["wear"] = pd.cut(strain, [-np.inf, 0, 1.5, np.inf], labels=["low", "medium", "high"])
pumps.to_csv("pumps.csv", index=False)
