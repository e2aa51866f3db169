"""The peers' environment, and each peer's side of a comparison.

Our side imports a `*_side` module only to name its functions, which then run in that environment.
So such a module imports its peer inside its functions, and nothing of shiftpair.
"""
