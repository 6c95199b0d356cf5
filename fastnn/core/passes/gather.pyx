"""Brings a chunk of the caller's rows into the first layer's input, converted and scaled."""

from libc.stdint cimport uintptr_t
from libc.string cimport memset

from fastnn.core.inputs cimport columns_of
from fastnn.core.kernels cimport (
    CACHE_LINE, InputView, Kernels, Matrix, Prefetcher, SparseRows, idle_at
)
from fastnn.core.planning.workspace cimport LayerBuffers, Slice
from fastnn.core.runtime.partition cimport end_of_own, first_own, join_subteam
from fastnn.core.runtime.team cimport Member, begin_stage


cdef enum:
    # Rows are gathered this many bytes at a time, so that they are still in the first-level cache
    # when they are checked.
    L1_BYTES = 16 * 1024


cdef bint gather(
    Worker* worker, Inputs inputs, const RowIndices* indices, Py_ssize_t rows,
    Py_ssize_t next_first, bint check,
) noexcept nogil:
    """Gather this thread's rows, and aim its prefetcher at those of the chunk at `next_first`.

    Returns False if it was told to check, and found a row that is not finite. Rows that are read in
    place are left to `read_finite_rows`.
    """
    cdef const Kernels* kernels = worker.net.kernels
    cdef LayerBuffers* layer = worker.layers
    cdef SparseRows* nonzeros = &layer.nonzeros
    cdef Py_ssize_t first, end
    cdef bint finite = True
    cdef Member subteam
    cdef InputView columns
    begin_stage(&worker.me, True)
    for i in range(layer.n_slices):
        if not join_subteam(&worker.me, i, layer.n_slices, &subteam):
            continue
        first, end = first_own(&subteam, rows), end_of_own(&subteam, rows)
        if worker.plan.sparse_input:
            kernels.gather_sparse(&inputs.view, indices, first, end, nonzeros, worker.spare_row)
            finite = not check or kernels.all_finite_sparse(nonzeros, first, end)
        elif worker.plan.in_place:
            layer.slices[0].inputs = rows_in_place(kernels, &inputs.view, indices.first)
            memset(worker.flaws, 0, CACHE_LINE)
        else:
            finite &= gather_slice(worker, inputs, indices, layer.slices + i, first, end, check)
        columns = inputs.view
        if worker.me.size > 1 and not inputs.computed:
            columns = columns_of(kernels, &columns, layer.slices[i].first, layer.slices[i].width)
        worker.prefetcher = prefetcher_for(&columns, indices, next_first + first, next_first + end)
    return finite


cdef bint read_finite_rows(const Worker* worker, Py_ssize_t rows) noexcept nogil:
    """After a forward pass. The rows need a look only if a sum was not finite."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Slice* x = worker.layers.slices
    return (
        not worker.plan.in_place
        or kernels.all_finite(Matrix(worker.flaws, 0), kernels.lanes, 0, 1)
        or kernels.all_finite(x.inputs, x.width, 0, rows)
    )


cdef inline Matrix rows_in_place(
    const Kernels* kernels, const InputView* inputs, Py_ssize_t first
) noexcept nogil:
    cdef const char* row = inputs.data + first * inputs.row_bytes
    return Matrix(<void*>row, inputs.row_bytes // kernels.element_bytes)


cdef bint gather_slice(
    const Worker* worker, Inputs inputs, const RowIndices* indices, const Slice* to,
    Py_ssize_t first, Py_ssize_t end, bint check,
) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t at_once = 1 + L1_BYTES // (to.inputs.stride * kernels.element_bytes), last
    cdef bint finite = True
    while first < end:
        last = min(first + at_once, end)
        inputs.gather(indices, first, last, to.first, to.width, to.inputs, worker.spare_row)
        if check:
            finite &= kernels.all_finite(to.inputs, to.width, first, last)
        first = last
    return finite


cdef inline Prefetcher prefetcher_for(
    const InputView* inputs, const RowIndices* indices, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t length = inputs.width * inputs.column_bytes
    cdef uintptr_t data = <uintptr_t>inputs.data
    cdef Prefetcher prefetcher = idle_at(inputs.data)
    prefetcher.data, prefetcher.row_bytes, prefetcher.length = data, inputs.row_bytes, length
    end = min(end, indices.end)
    if inputs.starts or first >= end or not 0 < inputs.column_bytes <= 8:
        return prefetcher
    if indices.order:
        prefetcher.next, prefetcher.end = indices.order + first, indices.order + end
    elif inputs.row_bytes == length and length > 64:  # the processor keeps up with shorter rows
        prefetcher.at, prefetcher.stop = data + first * length, data + end * length
    return prefetcher
