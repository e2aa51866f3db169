"""What a model is asked for: its target coding, loss, head, scores and baseline."""
