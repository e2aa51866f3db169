"""The files that a hardware engineer is handed."""
