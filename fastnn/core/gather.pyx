"""Brings a chunk of the caller's examples into the first layer's input."""

from libc.stdint cimport uintptr_t

from fastnn.core.kernels cimport Compressed, Kernels, Lookahead
from fastnn.core.network cimport Net, element
from fastnn.core.share cimport join_span
from fastnn.core.team cimport Member, begin_stage, end_of_own, first_own
from fastnn.core.workspace cimport Buffers, Span


cdef enum:
    L1_BYTES = 16 * 1024  # of rows that are checked and marked before the next are gathered


cdef bint gather(
    Worker* worker, const Source* source, const Picks* picks, Py_ssize_t rows,
    Py_ssize_t next_first, bint check,
) noexcept nogil:
    """Gather this member's share, and have the products fetch that of a chunk at `next_first`.

    Returns False if it was told to check, and found a row that is not finite.
    """
    cdef const Kernels* kernels = worker.net.kernels
    cdef Buffers* buffers = worker.buffers
    cdef Compressed* lists = &buffers.nonzeros
    cdef Py_ssize_t first, end
    cdef bint finite = True
    cdef Member group
    cdef Source columns
    begin_stage(&worker.me, True)
    for i in range(buffers.n_spans):
        if not join_span(&worker.me, i, buffers.n_spans, &group):
            continue
        first, end = first_own(&group, rows), end_of_own(&group, rows)
        columns = columns_of(worker.net, source, buffers.spans + i)
        if worker.plan.gathers_nonzeros:
            kernels.gather_compressed(source, picks, first, end, lists, worker.spare_row)
            finite = not check or kernels.finite_compressed(lists, first, end)
        else:
            finite &= gather_span(kernels, &columns, picks, buffers.spans + i, first, end, check)
        worker.ahead = lookahead(
            source if worker.me.size == 1 else &columns, picks, next_first + first, next_first + end
        )
    return finite


cdef bint gather_span(
    const Kernels* kernels, const Source* columns, const Picks* picks, const Span* span,
    Py_ssize_t first, Py_ssize_t end, bint check,
) noexcept nogil:
    cdef Py_ssize_t at_once = 1 + L1_BYTES // (span.inputs.stride * kernels.element_bytes), last
    cdef bint finite = True
    while first < end:
        last = min(first + at_once, end)
        kernels.gather(columns, picks, first, last, span.inputs)
        if check:
            finite &= kernels.finite(span.inputs, span.width, first, last)
        if span.marks.data:
            kernels.mark_nonzeros(span.inputs, span.width, first, last, span.marks)
        first = last
    return finite


cdef Source columns_of(const Net* net, const Source* source, const Span* span) noexcept nogil:
    cdef Source columns = source[0]
    columns.data += span.first * source.column_bytes
    columns.width = span.width
    if source.offset:
        columns.offset += span.first
    if source.factor:
        columns.factor += span.first
        columns.real_factor = element(net, source.real_factor, span.first)
    return columns


cdef inline Lookahead lookahead(
    const Source* source, const Picks* picks, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t length = source.width * source.column_bytes
    cdef uintptr_t data = <uintptr_t>source.data
    cdef Lookahead ahead = Lookahead(0, 0, NULL, NULL, data, source.row_bytes, length)
    end = min(end, picks.end)
    if source.starts or first >= end or not 0 < source.column_bytes <= 8:
        return ahead
    if picks.order:
        ahead.next, ahead.end = picks.order + first, picks.order + end
    elif source.row_bytes == length and length > 64:  # the processor keeps up with shorter rows
        ahead.at, ahead.stop = data + first * length, data + end * length
    return ahead
