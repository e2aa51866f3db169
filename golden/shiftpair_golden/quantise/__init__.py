"""From a float network to shift pairs and integer codes."""
