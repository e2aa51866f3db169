"""From the CSV file that make_pumps.py writes to a verified core, and its predictions."""

import pandas as pd

import shiftpair

built = shiftpair.build(
    "ordinal", "pumps.csv", "pump", target="wear", levels=["low", "medium", "high"], sim="verilator"
)
print(f"{built['test']['mae']:.2f} levels off, with {built['bits_differing']} differing bits")

shiftpair.predict("pump", "pumps.csv", "wear.csv")
print(pd.read_csv("wear.csv").head())
