"""What users may state, once for each step and kind. Nothing here is slow to import."""
