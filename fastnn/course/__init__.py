"""The models of a first course that are not made of layers: one neuron, and any graph of them."""
