"""The network of Colin Pitrat's article, on the compiled engine.

A program written for the article needs one line changed: `from fastnn import mnist, neuralnet`.
`fastnn.reference` has the same names in naive pure Python, and gives the same results.
"""

from fastnn.neuralnet.activation import LeakyReLu, ReLu, Sigmoid, TanH, activations
from fastnn.neuralnet.network import NeuralNet
from fastnn.neuralnet.neuron import Neuron

__all__ = ["LeakyReLu", "NeuralNet", "Neuron", "ReLu", "Sigmoid", "TanH", "activations"]
