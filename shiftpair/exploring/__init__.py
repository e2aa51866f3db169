"""A family of models: choosing it, training it in parallel, and keeping the best."""
