"""Predicts a single row, for which planning and a workspace would cost more than the work.

The plan is always the same: one thread, and the sparse kernel in every layer that is not in int8.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int32_t, uint64_t, uintptr_t

from fastnn.core.inputs cimport Reader, element_of
from fastnn.core.kernels cimport (
    CACHE_LINE, EXP, OPERAND_INT8, InputView, Kernels, Matrix, RowIndices, RowRange, SparseRows,
    flush_subnormals, idle_at, set_float_mode,
)
from fastnn.core.network cimport Network, NetworkView
from fastnn.core.passes.forward cimport Dropout, forward
from fastnn.core.planning.plan cimport LayerPlan, PlanView
from fastnn.core.planning.workspace cimport LayerBuffers, Worker
from fastnn.core.runtime.team cimport team_of_one

cnp.import_array()

cdef enum:
    # Larger networks gain from threads, and should not hold the GIL.
    LARGEST_BYTES = 1 << 20
    # The scratch holds this many rows: the dense values, the input, a later layer's non-zero values
    # or words, and their indices.
    SCRATCH_ROWS = 4
    STACK_BYTES = 16 * 1024  # scratch of up to this size needs no allocation


cdef inline Py_ssize_t row_bytes(const NetworkView* net) noexcept nogil:
    return (net.widest * net.kernels.element_bytes // CACHE_LINE + 3) * CACHE_LINE


cdef bint run_row(
    const NetworkView* net, const InputView* x, int function, char* scratch, void* out
) noexcept nogil:
    """Returns whether the row and its outputs were finite."""
    cdef const Kernels* kernels = net.kernels
    cdef Py_ssize_t size = row_bytes(net)
    cdef Matrix values = Matrix(scratch, 0)
    cdef int32_t counts[2]
    cdef int32_t* indices = <int32_t*>(scratch + 3 * size)
    cdef RowIndices only_row = RowIndices(NULL, 0, 1)
    cdef bint starts_in_int8 = net.layers[0].packed.operand == OPERAND_INT8
    cdef int operand
    cdef RowRange row_range
    cdef PlanView plan
    cdef Worker worker
    worker.net, worker.plan, worker.me = net, &plan, team_of_one()
    worker.layers = <LayerBuffers*>(scratch + SCRATCH_ROWS * size)
    worker.prefetcher = idle_at(scratch)
    worker.left_words, worker.ranges, worker.flaws = scratch + 2 * size, &row_range, NULL
    plan.depth, plan.sparse_input = net.depth, not starts_in_int8
    plan.layers = <LayerPlan*>(worker.layers + net.depth)
    for number in range(net.depth):
        operand = plan.layers[number].kernels.operand = net.layers[number].packed.operand
        plan.layers[number].kernels.sparse_forward = operand != OPERAND_INT8
        plan.layers[number].by_rows, plan.layers[number].prefetch = True, False
        # A layer lists its inputs before it writes any output, so one row serves for both.
        worker.layers[number].slices[0].inputs = worker.layers[number].outputs = values
        worker.layers[number].slopes.data = NULL
        worker.layers[number].nonzeros = SparseRows(
            scratch + (1 + (number > 0)) * size, indices, &counts[number > 0], 0
        )
    if starts_in_int8:  # which turns a row that is not finite into NaN
        kernels.gather(x, &only_row, 0, 1, values)
        counts[0] = 0
    else:
        kernels.gather_sparse(x, &only_row, 0, 1, &worker.layers[0].nonzeros, values.data)
    forward(&worker, 1, Dropout(NULL, 0))
    width = net.layers[net.depth - 1].fan_out
    kernels.apply(function, values, Matrix(out, 0), width, 0, 1)
    # Checked last: straight after the gather, these loads would stall on its unaligned stores.
    return kernels.all_finite_sparse(&worker.layers[0].nonzeros, 0, 1) and kernels.all_finite(
        values if function != EXP else Matrix(out, 0), width, 0, 1
    )


def forward_row(Network network not None, Reader reader not None, x, int function):
    """`function` of the logits, if x is an array of one good row, in its shape; otherwise None."""
    if not cnp.PyArray_CheckExact(x):
        return None
    cdef cnp.ndarray row = <cnp.ndarray>x
    cdef const NetworkView* net = &network.view
    cdef Py_ssize_t size = net.kernels.element_bytes
    cdef int ndim = row.ndim, element = element_of(row)
    if (
        not (ndim == 1 or (ndim == 2 and row.shape[0] == 1))
        or not row.shape[ndim - 1] == reader.width == net.layers[0].fan_in
        or reader.dtype is not network.dtype
        or element < 0
        or net.bytes_read > LARGEST_BYTES
    ):
        return None
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = 1, net.layers[net.depth - 1].fan_out
    cdef cnp.ndarray out = cnp.PyArray_EMPTY(
        ndim, shape + 2 - ndim, cnp.NPY_FLOAT if size == 4 else cnp.NPY_DOUBLE, 0
    )
    cdef InputView view = reader.view_of(row, element)
    cdef char stack[STACK_BYTES]
    cdef Py_ssize_t needed = CACHE_LINE + SCRATCH_ROWS * row_bytes(net)
    needed += net.depth * (sizeof(LayerBuffers) + sizeof(LayerPlan))
    cdef char* memory = &stack[0] if needed <= STACK_BYTES else <char*>PyMem_Malloc(needed)
    if memory == NULL:
        raise MemoryError()
    cdef uint64_t mode = flush_subnormals()
    cdef bint finite = run_row(
        net, &view, function, memory + (-<uintptr_t>memory) % CACHE_LINE, out.data
    )
    set_float_mode(mode)
    if needed > STACK_BYTES:
        PyMem_Free(memory)
    return out if finite else None
