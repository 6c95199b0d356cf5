"""The formal neuron's sum and the perceptron rule. Parameters are the bias, then the weights."""

cimport numpy as cnp
from libc.math cimport NAN, isfinite

from fastnn.core.examples cimport Inputs
from fastnn.core.walk cimport Walk, doubles_of

import numpy as np

cnp.import_array()


cdef class Neuron(Walk):
    cdef double* parameters

    cdef bint apply(self, Inputs inputs, cnp.ndarray parameters) except -1:
        self.open(inputs)
        self.parameters = doubles_of(parameters, 1 + inputs.source.width)
        return self.walk(None, 50 + 4 * inputs.longest_row)

    cdef double sum_of(self, Py_ssize_t position) noexcept nogil:
        """b + w·x, added in order: rounding decides near ties, and so every later update."""
        cdef const double* x = <double*>self.row.value
        cdef double total = 0
        cdef Py_ssize_t k
        self.read(position)
        for k in range(self.count):
            total += self.parameters[self.row.index[k]] * x[k]
        return total


cdef class Summing(Neuron):
    cdef double* sums

    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil:
        self.sums[position] = self.sum_of(position)
        return position + 1


cdef class Learning(Neuron):
    cdef const double* labels
    cdef double rate
    cdef Py_ssize_t first_learnt, mistakes

    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil:
        cdef const double* x = <double*>self.row.value
        cdef double total = self.sum_of(position), label = self.labels[position]
        cdef double step = self.rate * label
        cdef Py_ssize_t k
        if not isfinite(total):
            return -1
        if label * total <= 0:
            self.mistakes += 1
            for k in range(self.first_learnt, self.count):
                self.parameters[self.row.index[k]] += step * x[k]
        return position + 1


def sums(Inputs inputs not None, cnp.ndarray parameters):
    """b + w·x for each row."""
    cdef Summing neuron = Summing.__new__(Summing)
    out = np.empty(inputs.rows)
    neuron.sums = doubles_of(out, inputs.rows)
    neuron.apply(inputs, parameters)
    return out


def learn(Inputs inputs not None, cnp.ndarray labels, cnp.ndarray parameters, rate, bint bias):
    """One pass of the perceptron rule. Returns the number of updates, or NaN if a sum overflows."""
    cdef Learning neuron = Learning.__new__(Learning)
    neuron.labels, neuron.rate = doubles_of(labels, inputs.rows), rate
    neuron.first_learnt = 0 if bias else 1
    return neuron.mistakes if neuron.apply(inputs, parameters) else NAN
