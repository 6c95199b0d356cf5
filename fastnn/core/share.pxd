# How a team divides a product. Threads split outputs, never sums, so the bits are the same for any
# number of them.
from fastnn.core.kernels cimport Block, ceil_div
from fastnn.core.network cimport Cut
from fastnn.core.team cimport Member, end_of_own, first_own


cdef inline Block piece_of(const Cut* cut, Py_ssize_t piece, Py_ssize_t rows) noexcept nogil:
    """All rows of one panel or strip."""
    cdef Py_ssize_t vector = piece * cut.size + min(piece, cut.longer)
    return Block(0, rows, vector, cut.size + (piece < cut.longer))


cdef inline Py_ssize_t boundary(
    const Block* piece, Py_ssize_t position, Py_ssize_t granule
) noexcept nogil:
    cdef Py_ssize_t row = (position - piece.vector * piece.row_end) // piece.vectors
    if row >= piece.row_end:
        return piece.row_end
    return min(piece.row_end, (max(row, 0) + granule // 2) // granule * granule)


cdef inline bint take_share(
    const Member* me, const Cut* cut, Py_ssize_t granule, Block* piece
) noexcept nogil:
    """Narrow a piece to this member's rows of it, and say whether any are left.

    Unless the stage keeps to own rows, the pieces are laid end to end and each member gets an equal
    length, cut on multiples of `granule`. So a member meets the same columns of the weights in
    every product and step, and they stay in its cache.
    """
    cdef Py_ssize_t rows = piece.row_end, length = rows * cut.vectors, first
    if me.size == 1:
        return True
    if me.on_own_rows:
        piece.row, piece.row_end = first_own(me, rows), end_of_own(me, rows)
    else:
        first = boundary(piece, first_own(me, length), granule)
        piece.row_end = boundary(piece, end_of_own(me, length), granule)
        piece.row = first
    return piece.row < piece.row_end


cdef inline bint take_rows(const Member* me, Py_ssize_t granule, Block* piece) noexcept nogil:
    """Narrow a piece to the same rows as every other, and say whether any are left."""
    cdef Py_ssize_t rows = piece.row_end, groups
    if me.size > 1:
        groups = ceil_div(rows, granule)
        piece.row = first_own(me, groups) * granule
        piece.row_end = min(rows, end_of_own(me, groups) * granule)
    return piece.row < piece.row_end


cdef inline bint join_span(const Member* me, int span, int spans, Member* group) noexcept nogil:
    """Whether this member works on a span of the inputs, and its place among those who do."""
    cdef int first, end
    group[0] = me[0]
    if spans == 1 or me.size == 1:
        return True
    first, end = me.size * span // spans, me.size * (span + 1) // spans
    group.rank, group.size = me.rank - first, end - first
    return first <= me.rank < end
