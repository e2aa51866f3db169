"""The proofs of an unrolled datapath. Only its sums and its codes are known by name."""
