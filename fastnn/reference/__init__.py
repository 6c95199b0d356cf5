"""The network of Colin Pitrat's article in naive pure Python, written to be read.

Start with `activation`, then `neuron`, then `network`. `fastnn.neuralnet` has the same names and
gives the same results, compiled. The two share no arithmetic, so that each checks the other.
"""

from fastnn.reference.activation import LeakyReLu, ReLu, Sigmoid, TanH, activations
from fastnn.reference.network import NeuralNet
from fastnn.reference.neuron import Neuron

__all__ = ["LeakyReLu", "NeuralNet", "Neuron", "ReLu", "Sigmoid", "TanH", "activations"]
