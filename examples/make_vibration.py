"""Writes vibration.csv: a made-up log of an accelerometer's counts on a fan, at 1 kHz."""

import numpy as np
import pandas as pd

RUNS, RUN = 24, 500
TONES_HZ = {"healthy": 50, "unbalanced": 25, "worn": 180}

rng = np.random.default_rng(0)
time = np.arange(RUNS * RUN) / 1000
state = np.repeat(np.resize(list(TONES_HZ), RUNS), RUN)
tone = np.repeat(np.resize(list(TONES_HZ.values()), RUNS) * rng.normal(1, 0.03, RUNS), RUN)
counts = 400 * np.sin(2 * np.pi * tone * time) + rng.normal(0, 150, len(time))
log = pd.DataFrame({"time": time, "shake": counts.round().astype(int), "state": state})
log.to_csv("vibration.csv", index=False)
