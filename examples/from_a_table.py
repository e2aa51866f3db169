"""From a CSV file of sensor readings to a verified core, and predictions for new rows."""

import numpy as np
import pandas as pd

import shiftpair

rng = np.random.default_rng(0)
pumps = pd.DataFrame(
    {
        "temperature": rng.normal(60, 12, 600),
        "vibration": rng.lognormal(0, 1, 600),
        "bearing": rng.choice(["ball", "roller"], 600),
    }
)
strain = (pumps.temperature - 60) / 12 + np.log(pumps.vibration) + (pumps.bearing == "ball")
pumps["wear"] = pd.cut(strain, [-np.inf, 0, 1.5, np.inf], labels=["low", "medium", "high"])
pumps.to_csv("pumps.csv", index=False)

built = shiftpair.build(
    "ordinal", "pumps.csv", "pump", target="wear", levels=["low", "medium", "high"], sim="verilator"
)
print(f"{built['test']['mae']:.2f} levels off, with {built['bits_differing']} differing bits")

shiftpair.predict("pump", "pumps.csv", "wear.csv")
print(pd.read_csv("wear.csv").head())
