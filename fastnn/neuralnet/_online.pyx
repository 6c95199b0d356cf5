"""Runs a float64 network one example at a time, by the article's rules.

The engine runs one layer at a time with no activation, so that any activation can stand between
two layers: a kernel's, named by its code, or a Python object's, for which the code is -1.
"""

cimport numpy as cnp
from libc.string cimport memcpy, memset

from fastnn.core.inputs cimport Inputs, Reader
from fastnn.core.kernels cimport IDENTITY, N_ACTIVATIONS, Kernels, Matrix, RowIndices, kernels_for
from fastnn.core.network cimport Network, NetworkView
from fastnn.core.passes.backward cimport backward_layer
from fastnn.core.passes.forward cimport forward_layer
from fastnn.core.passes.gather cimport gather
from fastnn.core.passes.update cimport Update, summing_into, update, update_from_stored
from fastnn.core.planning.plan cimport plan_training
from fastnn.core.planning.workspace cimport Worker, Workspace
from fastnn.core.runtime.team cimport Member, team_of_one
from fastnn.neuralnet._sequences cimport read_row

import numpy as np

cnp.import_array()

# Holding an example's changes back costs memory; summing them costs a sweep of all the weights.
cdef Py_ssize_t MOST_HELD = 8


cdef int activate(
    int code, activation, const double* sums, double* outputs, Py_ssize_t n
) except -1:
    if 0 <= code < N_ACTIVATIONS:
        kernels_for(sizeof(double)).apply(code, Matrix(<void*>sums, 0), Matrix(outputs, 0), n, 0, 1)
    else:
        function = activation.value
        for j in range(n):
            outputs[j] = function(sums[j])
    return 0


cdef int derive(
    int code, activation, const double* sums, double* spare, double* errors, Py_ssize_t n
) except -1:
    """Multiply each error by the activation's slope at its sum."""
    if 0 <= code < N_ACTIVATIONS:
        activate(code, activation, sums, spare, n)
        kernels_for(sizeof(double)).derive(code, spare, errors, n)
    else:
        function = activation.derivative
        for j in range(n):
            errors[j] *= <double>function(sums[j])
    return 0


def value_at(int code, double x):
    cdef double value = 0
    activate(code, None, &x, &value, 1)
    return value


def slope_at(int code, double x):
    cdef double value, slope = 1
    derive(code, None, &x, &value, &slope, 1)
    return slope


cdef inline double* row_of(list rows, int number) noexcept:
    return <double*>(<cnp.ndarray>rows[number]).data


cdef inline bint finite(const Kernels* kernels, double* values, Py_ssize_t n) noexcept:
    return kernels.all_finite(Matrix(values, 0), n, 0, 1)


cdef class Trace:
    """One example's way through a network: each layer's inputs, and its sums."""

    cdef cnp.ndarray example, spare
    cdef Inputs inputs
    cdef Workspace workspace
    cdef Worker* worker
    cdef readonly list sums
    cdef double rate

    def __cinit__(self, Network network not None):
        cdef Update how = summing_into(NULL, 1, False)
        # Planned on zeros, for the sparse kernels: they lose little on a dense example.
        self.example = np.zeros((1, network.sizes[0]))
        self.inputs = Inputs(Reader(network.sizes[0], np.float64), self.example)
        self.workspace = Workspace(plan_training(network, self.inputs, 1, 1, &how.step), False)
        self.worker = self.workspace.workers
        self.sums = [np.empty(size) for size in network.sizes[1:]]
        self.spare = np.empty(max(network.sizes[1:]))

    def inputs_of(self, int number):
        if not 0 < number < self.worker.net.depth:
            return self.example[0].copy()
        return np.array(self.outputs_of(number - 1))

    cdef list outputs_of(self, int number):
        cdef const double* outputs = <double*>self.worker.layers[number].outputs.data
        return [outputs[j] for j in range(self.worker.net.layers[number].fan_out)]

    cdef bint run_forward(self, values, int code, activation) except -1:
        """Returns whether every sum and output was finite."""
        cdef const NetworkView* net = self.worker.net
        cdef RowIndices indices = RowIndices(NULL, 0, 1)
        cdef int number
        read_row(values, <double*>self.example.data, net.layers[0].fan_in, "inputs")
        gather(self.worker, self.inputs, &indices, 1, 1, False)
        for number in range(net.depth):
            n, sums = net.layers[number].fan_out, row_of(self.sums, number)
            outputs = <double*>self.worker.layers[number].outputs.data
            forward_layer(self.worker, number, 1, IDENTITY)
            if not finite(net.kernels, outputs, n):
                return False
            memcpy(sums, outputs, n * sizeof(double))
            activate(code, activation, sums, outputs, n)
            if not finite(net.kernels, outputs, n):
                return False
        return True

    cdef bint run_backward(self, errors, int code, activation) except -1:
        """Leave each neuron's δ = 2 * error * slope in d_sums. Returns whether all are finite."""
        cdef const NetworkView* net = self.worker.net
        cdef int number, last = net.depth - 1
        cdef double factor = 2
        cdef double* deltas = <double*>self.worker.layers[last].d_sums.data
        memset(deltas, 0, net.layers[last].stride * sizeof(double))
        read_row(errors, deltas, net.layers[last].fan_out, "errors")
        for number in range(last, -1, -1):
            n, deltas = net.layers[number].fan_out, <double*>self.worker.layers[number].d_sums.data
            for j in range(n):
                deltas[j] *= factor
            derive(code, activation, row_of(self.sums, number), <double*>self.spare.data, deltas, n)
            if not finite(net.kernels, deltas, n):
                return False
            if number > 0:
                backward_layer(self.worker, number, 1, IDENTITY)
                factor = 2.0 / n  # The layer below gets the mean of what this one passes it.
        return True

    cdef void add_to(self, char* destination, double factor) noexcept:
        cdef Update how = summing_into(destination, factor * self.rate, False)
        update(self.worker, 1, &how)


cdef class OnlineLearner:
    """Evaluates examples, and sums the changes that they ask for until the round ends.

    The last few examples' changes are held back, so that a short round steps straight to the
    weights of their non-zero inputs. `deltas` sums each neuron's δ over the last `count` examples.
    """

    cdef readonly Network network
    cdef readonly list deltas
    cdef readonly Py_ssize_t count
    cdef public Trace last  # the last evaluation made for training
    cdef list idle          # traces to reuse; each call takes its own, for threads' sake
    cdef list held
    cdef size_t evaluations
    cdef cnp.ndarray summed
    cdef bint any_summed

    def __cinit__(self, sizes):
        self.network = Network(sizes, ["identity"] * (len(sizes) - 1), np.float64)
        self.deltas = [np.zeros(size) for size in sizes[1:]]
        self.summed = self.network.zeros(1)
        self.idle, self.held = [], []

    def evaluate(self, values, bint for_training, int code, activation):
        """The outputs, or None if a sum or an output is not finite."""
        cdef Trace trace = self.idle.pop() if self.idle else Trace(self.network)
        outputs = None
        if trace.run_forward(values, code, activation):
            outputs = trace.outputs_of(self.network.view.depth - 1)
            if for_training:
                self.last, trace = trace, self.last
                self.evaluations += 1
        if trace is not None and trace not in self.held:
            self.idle.append(trace)
        return outputs

    def backpropagate(self, errors, double rate, int code, activation):
        """Learn from `last`, unless a δ is not finite. Returns whether it did."""
        cdef Trace trace = self.last
        cdef size_t evaluations = self.evaluations
        cdef int number
        if trace is None:
            raise RuntimeError("nothing to learn from: first evaluate with for_training=True")
        if trace in self.held or len(self.held) == MOST_HELD:
            self.sum_held()
        if not trace.run_backward(errors, code, activation):
            return False
        if self.evaluations != evaluations:
            raise RuntimeError("another evaluation for training was made during backpropagation")
        for number in range(self.network.view.depth):
            total = row_of(self.deltas, number)
            for j in range(self.network.view.layers[number].fan_out):
                total[j] += (<double*>trace.worker.layers[number].d_sums.data)[j]
        trace.rate = rate
        self.held.append(trace)
        self.count += 1
        return True

    cdef release_held(self, char* destination, double factor):
        """Add the held changes to `destination`, unless it is NULL, and free their traces."""
        cdef Trace trace
        for trace in self.held:
            if destination:
                trace.add_to(destination, factor)
            if trace is not self.last:
                self.idle.append(trace)
        del self.held[:]

    cdef sum_held(self):
        self.release_held(self.summed.data, 1)
        self.any_summed = True

    def changes(self):
        """The round's summed changes, laid out like the parameters, to read or to add to."""
        self.sum_held()
        return self.summed

    cpdef restart_count(self):
        cdef int number
        self.count = 0
        for number in range(self.network.view.depth):
            size = self.network.view.layers[number].fan_out * sizeof(double)
            memset(row_of(self.deltas, number), 0, size)

    def end_round(self, double factor):
        """Add `factor` times the round's changes to the parameters, and clear them."""
        cdef const NetworkView* net = &self.network.view
        cdef Update how = summing_into(net.parameters, factor, False)
        cdef Member me = team_of_one()
        self.release_held(net.parameters, factor)
        if self.any_summed:
            update_from_stored(net, &me, self.summed.data, 1, &how)
        self.drop_round()

    cpdef drop_round(self):
        if self.any_summed:
            memset(self.summed.data, 0, self.network.view.size * sizeof(double))
        self.any_summed = False
        self.release_held(NULL, 0)
        self.restart_count()
