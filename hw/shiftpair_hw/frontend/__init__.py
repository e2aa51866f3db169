"""What turns a sensor's values into a network's inputs, in front of any engine."""
