"""Runs a float64 network one example at a time, by the article's rules.

The engine's passes run a layer at a time with no activation, so that any activation can stand
between them: a kernel's, named by its code, or a Python object's, for which the code is -1.
"""

cimport numpy as cnp
from libc.string cimport memcpy, memset

from fastnn.core.backward cimport backward
from fastnn.core.examples cimport Inputs
from fastnn.core.forward cimport Dropout, forward
from fastnn.core.gather cimport gather
from fastnn.core.kernels cimport IDENTITY, LEAKY_RELU, Kernels, Matrix, Picks, kernels_for
from fastnn.core.layout cimport Layout
from fastnn.core.network cimport Layer, Net, Network
from fastnn.core.plan cimport plan_training
from fastnn.core.sequences cimport read_row
from fastnn.core.team cimport Member, soloist
from fastnn.core.update cimport Step, summing_into, update, update_from_parts
from fastnn.core.workspace cimport Worker, Workspace

import numpy as np

cnp.import_array()

# Holding an example's changes back costs memory; summing them costs a sweep of all the weights.
cdef Py_ssize_t MOST_HELD = 8


cdef int activate(
    int code, activation, const double* sums, double* outputs, Py_ssize_t n
) except -1:
    if IDENTITY <= code <= LEAKY_RELU:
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
    if IDENTITY <= code <= LEAKY_RELU:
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


cdef struct Window:
    # Consecutive layers, at most two, seen as a network of their own that has no activations.
    Layer layers[2]
    Net net
    Layout plan
    Worker worker


cdef Worker* open_window(Window* window, const Worker* whole, int first, int depth) noexcept:
    window.net, window.plan, window.worker = whole.net[0], whole.plan[0], whole[0]
    for i in range(depth):
        window.layers[i] = whole.net.layers[first + i]
        window.layers[i].activation = IDENTITY
    window.net.layers, window.net.depth = window.layers, depth
    window.plan.layers, window.plan.depth = whole.plan.layers + first, depth
    window.plan.gathers_nonzeros &= first == 0
    window.worker.net, window.worker.plan = &window.net, &window.plan
    window.worker.buffers += first
    return &window.worker


cdef inline double* row_of(list rows, int number) noexcept:
    return <double*>(<cnp.ndarray>rows[number]).data


cdef inline bint finite(const Kernels* kernels, double* values, Py_ssize_t n) noexcept:
    return kernels.finite(Matrix(values, 0), n, 0, 1)


cdef class Trace:
    """One example's way through a network: each layer's inputs, and its sums."""

    cdef cnp.ndarray example, spare
    cdef Inputs inputs
    cdef Workspace workspace
    cdef Worker* worker
    cdef readonly list sums
    cdef double rate

    def __cinit__(self, Network network not None):
        cdef Step step = summing_into(NULL, 1, False)
        # Planned on zeros, for the sparse kernels: they lose little on a dense example.
        self.example = np.zeros((1, network.sizes[0]))
        self.inputs = Inputs(network, self.example)
        self.workspace = Workspace(plan_training(self.inputs, 1, 1, &step.rule), False)
        self.worker = self.workspace.workers
        self.sums = [np.empty(size) for size in network.sizes[1:]]
        self.spare = np.empty(max(network.sizes[1:]))

    def inputs_of(self, int number):
        if not 0 < number < self.worker.net.depth:
            return self.example[0].copy()
        return np.array(self.outputs_of(number - 1))

    cdef list outputs_of(self, int number):
        cdef const double* outputs = <double*>self.worker.buffers[number].outputs.data
        return [outputs[j] for j in range(self.worker.net.layers[number].fan_out)]

    cdef bint run_forward(self, values, int code, activation) except -1:
        """Returns whether every sum and output was finite."""
        cdef const Net* net = self.worker.net
        cdef Picks picks = Picks(NULL, 0, 1)
        cdef Window window
        cdef int number
        read_row(values, <double*>self.example.data, net.layers[0].fan_in, "inputs")
        gather(self.worker, &self.inputs.source, &picks, 1, 1, False)
        for number in range(net.depth):
            n, sums = net.layers[number].fan_out, row_of(self.sums, number)
            outputs = <double*>self.worker.buffers[number].outputs.data
            forward(open_window(&window, self.worker, number, 1), 1, Dropout(NULL, 0))
            if not finite(net.kernels, outputs, n):
                return False
            memcpy(sums, outputs, n * sizeof(double))
            activate(code, activation, sums, outputs, n)
            if not finite(net.kernels, outputs, n):
                return False
        return True

    cdef bint run_backward(self, errors, int code, activation) except -1:
        """Leave each neuron's δ = 2 * error * slope in d_sums. Returns whether all are finite."""
        cdef const Net* net = self.worker.net
        cdef int number, last = net.depth - 1
        cdef double share = 2
        cdef double* deltas = <double*>self.worker.buffers[last].d_sums.data
        cdef Window window
        memset(deltas, 0, net.layers[last].stride * sizeof(double))
        read_row(errors, deltas, net.layers[last].fan_out, "errors")
        for number in range(last, -1, -1):
            n, deltas = net.layers[number].fan_out, <double*>self.worker.buffers[number].d_sums.data
            for j in range(n):
                deltas[j] *= share
            derive(code, activation, row_of(self.sums, number), <double*>self.spare.data, deltas, n)
            if not finite(net.kernels, deltas, n):
                return False
            if number > 0:
                backward(open_window(&window, self.worker, number - 1, 2), 1, Dropout(NULL, 0))
                share = 2.0 / n  # The layer below gets the mean of what this one passes it.
        return True

    cdef void add_to(self, char* target, double factor) noexcept:
        cdef Step step = summing_into(target, factor * self.rate, False)
        update(self.worker, 1, &step)


cdef class Stepper:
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
            outputs = trace.outputs_of(self.network.net.depth - 1)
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
        for number in range(self.network.net.depth):
            total = row_of(self.deltas, number)
            for j in range(self.network.net.layers[number].fan_out):
                total[j] += (<double*>trace.worker.buffers[number].d_sums.data)[j]
        trace.rate = rate
        self.held.append(trace)
        self.count += 1
        return True

    cdef release_held(self, char* target, double factor):
        """Add the held changes to `target`, unless it is NULL, and free their traces."""
        cdef Trace trace
        for trace in self.held:
            if target:
                trace.add_to(target, factor)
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
        for number in range(self.network.net.depth):
            size = self.network.net.layers[number].fan_out * sizeof(double)
            memset(row_of(self.deltas, number), 0, size)

    def end_round(self, double factor):
        """Add `factor` times the round's changes to the parameters, and clear them."""
        cdef const Net* net = &self.network.net
        cdef Step step = summing_into(net.parameters, factor, False)
        cdef Member me = soloist()
        self.release_held(net.parameters, factor)
        if self.any_summed:
            update_from_parts(net, &me, self.summed.data, 1, &step)
        self.drop_round()

    cpdef drop_round(self):
        if self.any_summed:
            memset(self.summed.data, 0, self.network.net.size * sizeof(double))
        self.any_summed = False
        self.release_held(NULL, 0)
        self.restart_count()

    def activate_hidden_layers(self, int code):
        """Set the activation that the engine's own loops, such as a `Trainer`'s, apply."""
        if not IDENTITY <= code <= LEAKY_RELU:
            raise ValueError(f"{code} is not the code of an activation")
        for number in range(self.network.net.depth - 1):
            self.network.net.layers[number].activation = code
