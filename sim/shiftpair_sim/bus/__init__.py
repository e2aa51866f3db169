"""A host on a memory-mapped bus: what it does, and the benches that play that."""
