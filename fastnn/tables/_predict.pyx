"""Runs rows through every member of an ensemble, and averages the members' logits."""

cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport uint64_t
from libc.string cimport memset
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from fastnn.core.inputs cimport Inputs, Reader
from fastnn.core.kernels cimport Matrix, RowIndices, flush_subnormals, set_float_mode
from fastnn.core.network cimport Network, NetworkView
from fastnn.core.passes.forward cimport Dropout, forward
from fastnn.core.planning.plan cimport Plan, plan_prediction
from fastnn.core.planning.workspace cimport Worker, Workspace
from fastnn.core.runtime.team cimport Member, Task, Threads, run, take_unit
from fastnn.tables._embedding cimport (
    FeatureView, Layout, Values, Vector, embed, locate_rows, values_in
)

import numpy as np

from fastnn.core.kernels import FUNCTIONS

cnp.import_array()

cdef enum:
    CHUNK_ROWS = 48   # their inputs stay in the first-level cache
    UNIT_ROWS = 480   # that one member runs before the next, while its weights are cached
    LOCATING_CYCLES = 20
    EMBEDDING_CYCLES = 5


cdef struct MemberView:
    const NetworkView* net
    const Vector* embedding


cdef struct Job:
    const FeatureView* features
    const MemberView* members
    Py_ssize_t n_features, n_members, width
    const Worker* workers
    const Values* columns  # or NULL, if `positions` has those of every row
    float* positions       # otherwise scratch, with `unit` rows for each thread
    Py_ssize_t unit
    int function
    float* out


cdef void predict_rows(const Job* job, int rank, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef Worker worker = job.workers[rank]
    cdef Matrix out = Matrix(job.out, job.width)
    cdef Py_ssize_t start, chunk = worker.plan.chunk_rows
    cdef float* positions = job.positions + (
        (rank * job.unit if job.columns else first) * job.n_features
    )
    for i in range(job.n_features if job.columns else 0):
        feature = job.features + i
        locate_rows(feature, job.columns[feature.column], first, end, positions + i, job.n_features)
    memset(job.out + first * job.width, 0, (end - first) * job.width * sizeof(float))
    for number in range(job.n_members):
        worker.net, embedding, start = job.members[number].net, job.members[number].embedding, first
        while start < end:
            at = positions + (start - first) * job.n_features
            add_logits(job, &worker, embedding, at, start, min(chunk, end - start))
            start += chunk
    worker.net.kernels.apply(job.function, out, out, job.width, first, end)


cdef void add_logits(
    const Job* job, Worker* worker, const Vector* embedding, const float* positions,
    Py_ssize_t first, Py_ssize_t rows,
) noexcept nogil:
    cdef Matrix inputs = worker.layers[0].slices[0].inputs
    cdef Matrix logits = worker.layers[worker.net.depth - 1].outputs
    cdef float share = 1.0 / job.n_members
    embed(
        job.features, job.n_features, embedding, NULL, positions, RowIndices(NULL, 0, rows), 0,
        rows, inputs,
    )
    forward(worker, rows, Dropout(NULL, 0))
    for row in range(rows):
        for j in range(job.width):
            job.out[(first + row) * job.width + j] += (
                share * (<float*>logits.data)[row * logits.stride + j]
            )


cdef void predict_apart(Task* task, Member* me) noexcept nogil:
    cdef Py_ssize_t start = take_unit(task, me)
    while start >= 0:
        predict_rows(<Job*>task.context, me.rank, start, min(start + task.unit, task.total))
        start = take_unit(task, me)


cdef class Ensemble:
    """Networks of one shape, each behind an embedding of its own. It copies none of them."""

    cdef Layout layout
    cdef tuple networks, embeddings
    cdef MemberView* members
    cdef Job job
    cdef readonly Threads threads
    # For single rows, which hold the GIL from start to end and so can share their scratch.
    cdef Workspace row_workspace
    cdef cnp.ndarray row_positions, row_columns
    cdef Py_ssize_t n_columns

    def __cinit__(self, Layout layout not None, networks, embeddings):
        cdef Network network, first = networks[0]
        self.layout, self.networks, self.embeddings = layout, tuple(networks), tuple(embeddings)
        self.members = <MemberView*>PyMem_Calloc(len(networks), sizeof(MemberView))
        if self.members == NULL:
            raise MemoryError()
        for number, network in enumerate(self.networks):
            if network.sizes != first.sizes or network.dtype != np.float32:
                raise ValueError("the members must be float32 networks of one shape")
            self.members[number].net = &network.view
            self.members[number].embedding = layout.address_of_embedding(self.embeddings[number])
        self.job.features, self.job.n_features = layout.features, layout.count
        self.job.members, self.job.n_members = self.members, len(networks)
        self.job.width, self.threads = first.sizes[first.view.depth], Threads()
        self.row_workspace = self.workspace(1)
        self.row_positions = np.empty(layout.count, np.float32)
        for i in range(layout.count):
            self.n_columns = max(self.n_columns, layout.features[i].column + 1)
        self.row_columns = np.empty(self.n_columns * sizeof(Values), np.uint8)

    def __dealloc__(self):
        PyMem_Free(self.members)

    cdef Workspace workspace(self, Py_ssize_t rows):
        """For threads that each run chunks of their own, whose inputs are written as dense rows."""
        cdef Network network = self.networks[0]
        cdef Py_ssize_t width = self.layout.width, chunk = min(rows, CHUNK_ROWS)
        dense = Inputs(Reader(width, np.float32), np.ones((1, width), np.float32))
        cdef Plan plan = plan_prediction(network, dense, chunk, network.view.depth, 0)
        plan.view.chunk_rows = chunk
        plan.view.cooperative = plan.view.sparse_input = plan.view.in_place = False
        plan.view.row_cycles += EMBEDDING_CYCLES * self.job.n_features
        plan.view.row_cycles *= self.job.n_members
        plan.view.row_cycles += LOCATING_CYCLES * self.job.n_features
        plan.view.threads = self.threads.choose(rows * plan.view.row_cycles, rows // CHUNK_ROWS)
        return Workspace.__new__(Workspace, plan, False)

    def run(self, cnp.ndarray positions not None, function="identity"):
        """`function` of the mean logits, for each row of positions that the layout has located."""
        cdef Job job = self.job
        job.positions = <float*>self.layout.address_of_positions(positions)
        return self.run_job(&job, positions.shape[0], function)

    def run_columns(self, list columns not None, function):
        """The same for each column's values, which the threads locate as they come to them."""
        cdef Job job = self.job
        cdef cnp.ndarray views = np.empty_like(self.row_columns)
        self.check_columns(len(columns))
        cdef Py_ssize_t rows = len(columns[0])
        for place in range(self.n_columns):
            (<Values*>views.data)[place] = values_in(<cnp.ndarray?>columns[place], rows)
        job.columns = <Values*>views.data
        return self.run_job(&job, rows, function)

    cdef int check_columns(self, Py_ssize_t count) except -1:
        if count < self.n_columns:
            raise ValueError("a feature reads a column that was not given")
        return 0

    cdef cnp.ndarray run_job(self, Job* job, Py_ssize_t rows, function):
        cdef cnp.ndarray out = np.empty((rows, job.width), np.float32), scratch
        if rows == 0:
            return out
        cdef Workspace workspace = self.workspace(rows)
        cdef int team_size = workspace.plan.view.threads
        job.workers = workspace.workers
        job.function, job.out = FUNCTIONS[function], <float*>out.data
        job.unit = min(UNIT_ROWS, (rows + team_size - 1) // team_size)
        if job.columns:
            scratch = np.empty((team_size, job.unit, job.n_features), np.float32)
            job.positions = <float*>scratch.data
        cdef Task task
        task.work, task.context, task.done, task.total = predict_apart, job, 0, rows
        task.unit, task.row_cycles = job.unit, workspace.plan.view.row_cycles
        run(&task, team_size, self.threads.tuner("predict", rows * task.row_cycles, team_size))
        return out

    def run_row(self, row, tuple columns not None, int function):
        """The same for a mapping from name to cell, given each column's (name, kind, codes, read).

        Plain numbers and known categories are read here, and any other cell by `read`.
        """
        cdef Job job = self.job
        cdef cnp.npy_intp count = len(columns), width = job.width
        cdef cnp.ndarray values = cnp.PyArray_EMPTY(1, &count, cnp.NPY_DOUBLE, 0)
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(1, &width, cnp.NPY_FLOAT, 0)
        cdef Values* views = <Values*>self.row_columns.data
        self.check_columns(count)
        for place in range(count):
            (<double*>values.data)[place] = value_in(row, columns[place])
        for place in range(self.n_columns):  # only now, for `read` may have let another thread in
            views[place] = Values(<double*>values.data + place, 0)
        job.columns, job.positions = views, <float*>self.row_positions.data
        job.workers = self.row_workspace.workers
        job.function, job.out = function, <float*>out.data
        cdef uint64_t mode = flush_subnormals()
        predict_rows(&job, 0, 0, 1)
        set_float_mode(mode)
        return out


cdef double value_in(row, tuple column) except? -1:
    name, kind, codes, read = column
    cell = row[name]
    if cell is None:
        return NAN
    if type(cell) is str:
        if (code := (<dict?>codes).get(cell)) is not None:
            return code
    elif (type(cell) is float or type(cell) is int) and kind == "number":
        return cell
    return read(cell)
