"""`make peer`: the area of unrolled cores, beside HGQ2 + alkaid."""
