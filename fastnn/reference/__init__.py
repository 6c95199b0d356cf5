"""The network of Colin Pitrat's article in naive pure Python, written to be read.

Start with `activation`, then `neuron`, then `network`. `fastnn.neuralnet` has the same names and
gives the same results, compiled. The two share no arithmetic, so that each checks the other.

`Perceptron` and `NeuronGraph` stand in the same way beside `fastnn`'s. They are not the article's,
so `import *` leaves them out.
"""

from fastnn.reference.activation import LeakyReLu, ReLu, Sigmoid, TanH, activations
from fastnn.reference.graph import NeuronGraph as NeuronGraph
from fastnn.reference.network import NeuralNet
from fastnn.reference.neuron import Neuron
from fastnn.reference.perceptron import Perceptron as Perceptron

__all__ = ["LeakyReLu", "NeuralNet", "Neuron", "ReLu", "Sigmoid", "TanH", "activations"]
