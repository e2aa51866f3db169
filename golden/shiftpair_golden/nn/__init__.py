"""The float network: layers with a forward and a backward pass, losses and optimisers."""
