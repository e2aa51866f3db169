"""The integer model: the one contract between training and hardware."""
