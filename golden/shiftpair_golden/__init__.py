"""The golden model: data, training, export, the integer model and its exact evaluation."""
