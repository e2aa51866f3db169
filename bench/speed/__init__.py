"""Times and memory. A part is a function from a `Bench` to `Findings`, listed in `__main__.py`."""
