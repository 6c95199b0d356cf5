"""The formal neuron's sum and the perceptron rule. Parameters are the bias, then the weights."""

cimport numpy as cnp
from libc.math cimport NAN, isfinite
from libc.stdint cimport int32_t

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport ELEMENT_FLOAT64, InputView
from fastnn.course._row_loop cimport RowLoop, doubles_of

import numpy as np

cnp.import_array()


cdef class Neuron(RowLoop):
    cdef double* parameters
    cdef bint in_place    # rows of adjacent doubles need no reading: `index` counts 1, 2, 3...
    cdef const double* x  # the current row: x[k] goes with parameters[index[k]], for k < n
    cdef int32_t* index
    cdef Py_ssize_t n

    cdef bint apply(self, Inputs inputs, cnp.ndarray parameters) except -1:
        cdef const InputView* source = &inputs.view
        cdef Py_ssize_t k
        self.open(inputs)
        self.parameters = doubles_of(parameters, 1 + source.width)
        self.x, self.index = <double*>self.row.nonzeros.value + 1, self.row.nonzeros.index + 1
        self.n = source.width
        self.in_place = (
            source.element == ELEMENT_FLOAT64 and source.column_bytes == sizeof(double)
            and not source.starts and not source.factor
        )
        if self.in_place:
            for k in range(self.n):
                self.index[k] = k + 1
        return self.loop(None, 50 + 4 * inputs.longest_row)

    cdef double sum_of(self, Py_ssize_t position) noexcept nogil:
        """b + w·x, added in order: rounding decides near ties, and so every later update."""
        cdef const InputView* source = &self.inputs.view
        cdef double total = self.parameters[0]
        cdef Py_ssize_t k
        if self.in_place:
            self.x = <const double*>(source.data + position * source.row_bytes)
        else:
            self.read(position)
            self.n = self.row.count - 1
        for k in range(self.n):
            total += self.parameters[self.index[k]] * self.x[k]
        return total


cdef class Summing(Neuron):
    cdef double* sums

    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil:
        self.sums[position] = self.sum_of(position)
        return position + 1


cdef class Learning(Neuron):
    cdef const double* labels
    cdef double rate
    cdef bint has_bias
    cdef Py_ssize_t mistakes

    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil:
        cdef double total = self.sum_of(position), label = self.labels[position]
        if not isfinite(total):
            return -1
        if label * total <= 0:
            self.mistakes += 1
            self.move(self.rate * label)
        return position + 1

    cdef void move(self, double step) noexcept nogil:
        cdef double* w = self.parameters
        cdef const double* x = self.x
        cdef const int32_t* index = self.index
        cdef Py_ssize_t k
        if self.has_bias:
            w[0] += step
        for k in range(self.n):
            w[index[k]] += step * x[k]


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
    neuron.has_bias = bias
    return neuron.mistakes if neuron.apply(inputs, parameters) else NAN
