"""What the simulators send to a core."""
