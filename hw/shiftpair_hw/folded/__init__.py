"""The folded core: one array of lanes that works through every layer in turn."""
