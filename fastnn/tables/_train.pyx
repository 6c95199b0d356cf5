"""Trains one member on one thread: its network by Adam, and its embedding with it."""

cimport numpy as cnp
from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from fastnn.core.inputs cimport Inputs, Reader
from fastnn.core.kernels cimport (
    ADAM, Matrix, RowIndices, flush_subnormals, random_at, set_float_mode
)
from fastnn.core.network cimport Network
from fastnn.core.passes.backward cimport backward_layer, loss_and_gradient
from fastnn.core.passes.forward cimport Dropout, drop_out, forward_layer
from fastnn.core.passes.update cimport Update, update
from fastnn.core.planning.plan cimport Plan, plan_training
from fastnn.core.planning.workspace cimport Worker, Workspace
from fastnn.core.targets cimport Targets
from fastnn.tables._embedding_trainer cimport EmbeddingTrainer

import numpy as np

cnp.import_array()

cdef double BETA_1 = 0.9, BETA_2 = 0.95


cdef class MemberTrainer:
    """Steps through batches of the rows whose positions `embedding` has, and these `targets`."""

    cdef EmbeddingTrainer embedding
    cdef Network network
    cdef Targets targets
    cdef Workspace workspace
    cdef Update how
    cdef list moments
    cdef double[::1] dropout
    cdef double weight_decay, mean_weight
    cdef Py_ssize_t batch_size, steps
    cdef uint64_t key

    def __cinit__(
        self, EmbeddingTrainer embedding not None, Network network not None,
        Targets targets not None, Py_ssize_t batch_size, dropout, double weight_decay, uint64_t key,
    ):
        if (network.sizes[1], network.sizes[network.view.depth], targets.rows) != (
            embedding.layout.width, targets.view.width, embedding.rows
        ) or not network.dtype == targets.dtype == np.float32 or batch_size < 1:
            raise ValueError("the embedding, the network and the targets do not fit each other")
        self.embedding, self.network, self.targets = embedding, network, targets
        self.moments = [network.zeros(1), network.zeros(2)]
        self.dropout = np.full(network.view.depth, dropout, np.float64)
        self.batch_size, self.weight_decay, self.key = batch_size, weight_decay, key
        self.mean_weight = 1 if targets.weights is None else targets.weights.mean()
        self.how.step.kind, self.how.step.epsilon = ADAM, 1e-8
        self.how.step.beta_1, self.how.step.beta_2 = BETA_1, BETA_2
        self.how.destination = network.view.parameters
        for number in range(2):
            self.how.moments[number] = network.address_of(self.moments[number])
        dense = Inputs(Reader(1, np.float32), np.ones((1, 1), np.float32))
        cdef Plan plan = plan_training(network, dense, batch_size, batch_size, &self.how.step)
        plan.view.chunk_rows, plan.view.threads = batch_size, 1
        self.workspace = Workspace.__new__(Workspace, plan, True)
        cdef Worker* worker = self.workspace.workers
        cdef Matrix d_inputs = worker.layers[0].d_sums
        for row in range(batch_size):  # the embedding reads a little beyond each row
            memset(<float*>d_inputs.data + row * d_inputs.stride, 0, (network.sizes[1] + 8) * 4)
            (<float*>worker.layers[0].slices[0].inputs.data)[
                row * worker.layers[0].slices[0].inputs.stride
            ] = 0

    def run(self, const int64_t[::1] order, const double[::1] rates):
        """Take a step at each rate, on a whole batch of `order`. Returns the mean loss."""
        cdef Py_ssize_t rows = order.shape[0], step
        if rows == 0 or rows != rates.shape[0] * self.batch_size:
            raise ValueError("the order must hold one batch for each rate")
        if np.min(order) < 0 or np.max(order) >= self.targets.rows:
            raise ValueError("the order names a row that does not exist")
        cdef double loss = 0
        cdef uint64_t mode
        with nogil:
            mode = flush_subnormals()
            for step in range(rates.shape[0]):
                loss += self.step(RowIndices(&order[0], step * self.batch_size, rows), rates[step])
            set_float_mode(mode)
        return loss / rates.shape[0]

    cdef double step(self, RowIndices indices, double rate) noexcept nogil:
        cdef Worker* worker = self.workspace.workers
        cdef Py_ssize_t rows = self.batch_size
        cdef const int64_t* batch = indices.order + indices.first
        cdef Dropout dropout = Dropout(&self.dropout[0], random_at(self.key, self.steps))
        cdef double loss = 0
        cdef int n
        self.steps += 1
        cdef double seen = 1 - pow(BETA_2, self.steps)
        self.embedding.forward(batch, rows, worker.layers[1].slices[0].inputs)
        for n in range(1, worker.net.depth):
            if n > 1:
                drop_out(
                    worker, n - 1, rows, dropout, worker.layers[n - 1].outputs,
                    worker.layers[n].slices[0].inputs,
                )
            forward_layer(worker, n, rows, worker.net.layers[n].activation)
        loss_and_gradient(worker, &self.targets.view, &indices, rows, 1 / (rows * self.mean_weight))
        for n in range(worker.net.depth - 1, 0, -1):
            backward_layer(worker, n, rows, worker.net.layers[n - 1].activation)
            if n > 1:
                d_below = worker.layers[n - 1].d_sums
                drop_out(worker, n - 1, rows, dropout, d_below, d_below)
        self.how.step.rate = rate * sqrt(seen) / (1 - pow(BETA_1, self.steps))
        self.how.step.decay = rate * self.weight_decay
        update(worker, rows, &self.how)
        self.embedding.update(
            batch, rows, worker.layers[1].slices[0].inputs, worker.layers[0].d_sums, rate
        )
        for row in range(rows):
            loss += worker.losses[row]
        return loss
