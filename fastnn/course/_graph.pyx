"""Any acyclic network of neurons: each edge is visited once forward and once backward.

Nodes are numbered so that every edge leads to a higher number, the inputs first. The parameters lie
neuron by neuron: its bias, then the weights of the edges into it. A node holds one value for each
row of a block of examples, so that the work on an edge is a short loop over those rows.
"""

cimport numpy as cnp
from libc.string cimport memset

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport IDENTITY, SQUARED_ERROR, Kernels, Matrix, OptimizerStep
from fastnn.course._row_loop cimport RowLoop, doubles_of

import numpy as np

from fastnn.core.finite import check_finite

cnp.import_array()


cdef extern from "scalar_ops.h" nogil:
    ctypedef struct RealStep:
        pass

    double activate(int activation, double z)
    double derive(int activation, double a, double d_a)
    double elementwise_loss(
        int loss, int output, double z, double target, double setting, double* d_z
    )
    RealStep real_step(const OptimizerStep*)
    double sgd(const RealStep*, double w, double d_w)
    double momentum(const RealStep*, double w, double d_w, double* velocity)


cdef enum:
    BLOCK_ROWS = 32
    # Large graphs take fewer rows at once, which bounds their memory and the wait after Ctrl-C.
    BLOCK_WORK = 1 << 22


cdef struct Shape:
    Py_ssize_t n_inputs, n_nodes, n_parameters
    const Py_ssize_t* starts       # per node, and one more: where its parameters are
    const Py_ssize_t* sources      # per parameter: the node that the edge comes from
    const Py_ssize_t* activations  # per node


cdef struct Block:
    const Kernels* kernels  # NULL if every block has one row, for which single doubles are faster
    double* values          # (nodes, rows)
    double* d_values


cdef inline void forward(Shape graph, const double* w, Block block, Py_ssize_t rows) noexcept nogil:
    cdef double z[BLOCK_ROWS]
    cdef Py_ssize_t node, edge, r
    cdef double* a
    cdef const double* x
    for node in range(graph.n_inputs, graph.n_nodes):
        a = block.values + node * rows
        for r in range(rows):
            z[r] = w[graph.starts[node]]
        for edge in range(graph.starts[node] + 1, graph.starts[node + 1]):
            x = block.values + graph.sources[edge] * rows
            for r in range(rows):
                z[r] += w[edge] * x[r]
        if block.kernels:
            block.kernels.apply(graph.activations[node], Matrix(&z[0], 0), Matrix(a, 0), rows, 0, 1)
        else:
            a[0] = activate(graph.activations[node], z[0])


cdef inline void backward(
    Shape graph, const double* w, double* d_w, Block block, Py_ssize_t rows
) noexcept nogil:
    """Adds to `d_w`. By a node's turn, all that read it have added to its gradient."""
    cdef Py_ssize_t node, edge, r
    cdef double weight, total
    cdef double* d_z
    cdef double* d_x
    cdef const double* a
    cdef const double* x
    for node in range(graph.n_nodes - 1, graph.n_inputs - 1, -1):
        a, d_z = block.values + node * rows, block.d_values + node * rows
        if block.kernels:
            block.kernels.derive(graph.activations[node], a, d_z, rows)
        else:
            d_z[0] = derive(graph.activations[node], a[0], d_z[0])
        total = d_w[graph.starts[node]]
        for r in range(rows):
            total += d_z[r]
        d_w[graph.starts[node]] = total
        for edge in range(graph.starts[node] + 1, graph.starts[node + 1]):
            x = block.values + graph.sources[edge] * rows
            d_x = block.d_values + graph.sources[edge] * rows
            weight, total = w[edge], d_w[edge]
            for r in range(rows):
                total += d_z[r] * x[r]
            for r in range(rows):
                d_x[r] += weight * d_z[r]
            d_w[edge] = total


cdef inline const Py_ssize_t* indices_of(cnp.ndarray array) noexcept:
    return <Py_ssize_t*>array.data


cdef class Graph:
    """Nodes in order, by each one's activation and the number and sources of the edges into it."""

    cdef Shape shape
    cdef tuple arrays

    def __cinit__(self, Py_ssize_t n_inputs, activations, fan_ins, sources):
        targets = np.repeat(np.arange(len(activations)), fan_ins)
        sources, activations = np.array(sources, np.intp), np.array(activations, np.intp)
        if not ((targets >= n_inputs) & (sources >= 0) & (sources < targets)).all():
            raise ValueError("every edge must lead to a neuron from an earlier node")
        first_edges = np.cumsum([0, *fan_ins], dtype=np.intp)
        starts = first_edges + np.maximum(np.arange(len(first_edges)) - n_inputs, 0)
        sources = np.insert(sources, first_edges[n_inputs:len(activations)], -1)  # for the biases
        self.arrays = (starts, sources, activations)
        self.shape = Shape(
            n_inputs, len(activations), len(sources), indices_of(starts), indices_of(sources),
            indices_of(activations),
        )


cdef class Pass(RowLoop):
    """Runs blocks of rows forward, for the sake of some nodes."""

    cdef Shape graph
    cdef Block block
    cdef Py_ssize_t block_rows, n_wanted
    cdef const Py_ssize_t* wanted
    cdef double* parameters
    cdef tuple arrays

    cdef int prepare(
        self, Graph graph, cnp.ndarray parameters, Inputs inputs, nodes, Py_ssize_t most_rows
    ) except -1:
        cdef cnp.ndarray wanted = np.array(nodes, np.intp)
        cdef Py_ssize_t node, size
        self.open(inputs)
        self.graph, self.wanted, self.n_wanted = graph.shape, indices_of(wanted), len(wanted)
        self.parameters = doubles_of(parameters, self.graph.n_parameters)
        if inputs.view.width != self.graph.n_inputs:
            raise ValueError(f"the graph has {self.graph.n_inputs} inputs")
        for node in self.wanted[:self.n_wanted]:
            if not 0 <= node < self.graph.n_nodes:
                raise ValueError(f"the graph has no node {node}")
        self.block_rows = max(1, min(most_rows, BLOCK_ROWS, BLOCK_WORK // self.row_work()))
        size = self.graph.n_nodes * self.block_rows
        cdef cnp.ndarray room = np.empty(2 * size)
        self.block.kernels = self.kernels if self.block_rows > 1 else NULL
        self.block.values, self.block.d_values = <double*>room.data, <double*>room.data + size
        self.arrays = (graph, parameters, wanted, room)
        return 0

    cdef Py_ssize_t row_work(self) noexcept:
        return self.graph.n_nodes + self.graph.n_parameters

    cdef int run_rows(self, cnp.ndarray order) except -1:
        if not self.loop(order, 10 * self.row_work()):
            check_finite(self.inputs)
            raise ValueError("the input changed while it was being read")
        return 0

    cdef bint evaluate(self, Py_ssize_t first, Py_ssize_t rows) noexcept nogil:
        """Give every node its values, unless an input is not finite."""
        cdef Py_ssize_t r, k
        memset(self.block.values, 0, self.graph.n_inputs * rows * sizeof(double))
        for r in range(rows):
            self.read(first + r)
            if not self.kernels.all_finite_sparse(&self.row.nonzeros, 0, 1):
                return False
            values, columns = <double*>self.row.nonzeros.value, self.row.nonzeros.index
            for k in range(1, self.row.count):
                self.block.values[(columns[k] - 1) * rows + r] = values[k]
        if self.block.kernels:
            forward(self.graph, self.parameters, self.block, rows)
        else:  # the constant lets the compiler drop the loops over rows
            forward(self.graph, self.parameters, self.block, 1)
        return True


cdef class Evaluation(Pass):
    cdef double* out

    cdef Py_ssize_t visit(self, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t rows = min(self.block_rows, self.indices.end - first), r, j
        cdef double* out = self.out + first * self.n_wanted
        if not self.evaluate(first, rows):
            return -1
        for j in range(self.n_wanted):
            for r in range(rows):
                out[r * self.n_wanted + j] = self.block.values[self.wanted[j] * rows + r]
        return first + rows


def evaluate(Graph graph not None, cnp.ndarray parameters, Inputs inputs not None, nodes):
    """The values of some nodes, as a matrix of rows by nodes."""
    cdef Evaluation evaluation = Evaluation.__new__(Evaluation)
    evaluation.prepare(graph, parameters, inputs, nodes, inputs.rows)
    out = np.empty((inputs.rows, evaluation.n_wanted))
    evaluation.out = doubles_of(out, out.size)
    evaluation.run_rows(None)
    return out


cdef class Backpropagation(Pass):
    """The squared error between the nodes `outputs` and the rows of `targets`, batch by batch."""

    cdef readonly cnp.ndarray gradient
    cdef const double* targets
    cdef double* velocity
    cdef Py_ssize_t batch
    cdef double loss
    cdef RealStep step
    cdef bint descends

    def __cinit__(
        self, Graph graph not None, cnp.ndarray parameters, Inputs inputs not None, outputs,
        cnp.ndarray targets, Py_ssize_t batch_size,
    ):
        if batch_size < 1 or inputs.rows < 1:
            raise ValueError("a batch needs at least one row")
        self.batch = min(batch_size, inputs.rows)
        self.prepare(graph, parameters, inputs, outputs, self.batch)
        self.targets = doubles_of(targets, inputs.rows * self.n_wanted)
        self.gradient = np.zeros(self.graph.n_parameters)
        self.arrays += (targets,)

    def accumulate(self):
        """Add each batch's mean gradient to `gradient`, and return the mean loss."""
        self.descends = False
        return self.mean_loss(None)

    def descend(self, cnp.ndarray order, rate, beta_1, bint nesterov, cnp.ndarray velocity):
        """Take a step after each batch, with momentum if there is a velocity; the mean loss."""
        cdef OptimizerStep step
        memset(&step, 0, sizeof(step))
        step.rate, step.beta_1, step.nesterov = rate, beta_1, nesterov
        self.step, self.descends = real_step(&step), True
        self.velocity = NULL if velocity is None else doubles_of(velocity, self.graph.n_parameters)
        return self.mean_loss(order)

    cdef mean_loss(self, cnp.ndarray order):
        self.loss = 0
        self.run_rows(order)
        return self.loss / self.indices.end

    cdef Py_ssize_t visit(self, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t start = first - first % self.batch
        cdef Py_ssize_t end = min(start + self.batch, self.indices.end)
        cdef Py_ssize_t rows = min(self.block_rows, end - first)
        cdef double* gradient = <double*>self.gradient.data
        if not self.evaluate(first, rows):
            return -1
        self.loss_and_gradient(first, rows, 1.0 / (end - start))
        if self.block.kernels:
            backward(self.graph, self.parameters, gradient, self.block, rows)
        else:
            backward(self.graph, self.parameters, gradient, self.block, 1)
        if self.descends and first + rows == end:
            self.update(self.parameters, gradient)
        return first + rows

    cdef void loss_and_gradient(
        self, Py_ssize_t first, Py_ssize_t rows, double scale
    ) noexcept nogil:
        cdef Py_ssize_t r, j, at, example
        cdef double d_a, target
        memset(self.block.d_values, 0, self.graph.n_nodes * rows * sizeof(double))
        for r in range(rows):
            example = self.indices.order[first + r] if self.indices.order else first + r
            for j in range(self.n_wanted):
                at, target = self.wanted[j] * rows + r, self.targets[example * self.n_wanted + j]
                self.loss += elementwise_loss(
                    SQUARED_ERROR, IDENTITY, self.block.values[at], target, 0, &d_a
                )
                self.block.d_values[at] += scale * d_a

    cdef void update(self, double* w, double* d_w) noexcept nogil:
        cdef RealStep step = self.step
        cdef double* velocity = self.velocity
        cdef Py_ssize_t i
        for i in range(self.graph.n_parameters):
            if velocity:
                w[i] = momentum(&step, w[i], d_w[i], velocity + i)
            else:
                w[i] = sgd(&step, w[i], d_w[i])
            d_w[i] = 0
