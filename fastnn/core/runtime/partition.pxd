# How a team divides a product. Threads split its outputs, never a sum, so the bits are the same for
# any number of them.
from fastnn.core.kernels cimport Block, Kernels, ceil_div
from fastnn.core.runtime.team cimport Member


cdef struct Panels:
    # A result's columns, `vectors` vectors in all, cut into `count` panels of `width` vectors.
    # The first `wider` of them have one vector more.
    Py_ssize_t vectors, count, width, wider


cdef inline Panels cut_into_panels(Py_ssize_t vectors, Py_ssize_t widest) noexcept nogil:
    cdef Py_ssize_t count = ceil_div(vectors, widest)
    return Panels(vectors, count, vectors // count, vectors % count)


cdef inline Block whole_panel(
    const Panels* panels, Py_ssize_t number, Py_ssize_t rows
) noexcept nogil:
    cdef Py_ssize_t vector = number * panels.width + min(number, panels.wider)
    return Block(0, rows, vector, panels.width + (number < panels.wider))


cdef inline Py_ssize_t first_own(const Member* me, Py_ssize_t n) noexcept nogil:
    """Of n things divided evenly, this member has those from `first_own` up to `end_of_own`."""
    return 0 if me.size == 1 else n * me.rank // me.size


cdef inline Py_ssize_t end_of_own(const Member* me, Py_ssize_t n) noexcept nogil:
    return n if me.size == 1 else n * (me.rank + 1) // me.size


cdef inline Py_ssize_t row_at(
    const Block* panel, Py_ssize_t position, Py_ssize_t multiple
) noexcept nogil:
    """With the panels laid end to end, the row of this one that lies `position` vectors from the
    start: rounded to a multiple, and kept within the panel."""
    cdef Py_ssize_t row = (position - panel.vector * panel.row_end) // panel.vectors
    if row >= panel.row_end:
        return panel.row_end
    return min(panel.row_end, (max(row, 0) + multiple // 2) // multiple * multiple)


cdef inline bint own_block(
    const Member* me, const Panels* panels, Py_ssize_t number, Py_ssize_t rows,
    Py_ssize_t multiple, Block* block,
) noexcept nogil:
    """Find this member's block in one panel of a result of `rows` rows. False if it has none.

    In a stage that keeps to own rows, a member has the same rows of every panel. Otherwise the
    panels are laid end to end, and each member gets an equal length, cut at a `multiple` of rows.
    So it meets the same columns of the weights in every step, and they stay in its cache.
    """
    cdef Py_ssize_t length = rows * panels.vectors, first
    block[0] = whole_panel(panels, number, rows)
    if me.size == 1:
        return True
    if me.on_own_rows:
        block.row, block.row_end = first_own(me, rows), end_of_own(me, rows)
    else:
        first = row_at(block, first_own(me, length), multiple)
        block.row_end = row_at(block, end_of_own(me, length), multiple)
        block.row = first
    return block.row < block.row_end


cdef inline Py_ssize_t tile_height(
    const Kernels* kernels, const Panels* panels, Py_ssize_t number
) noexcept nogil:
    return kernels.tile_rows[panels.width + (number < panels.wider)]


cdef inline bint keep_own_rows(const Member* me, Py_ssize_t multiple, Block* block) noexcept nogil:
    """Narrow a whole panel to an even portion of its rows, cut at a `multiple`. False if empty."""
    cdef Py_ssize_t rows = block.row_end, groups
    if me.size > 1:
        groups = ceil_div(rows, multiple)
        block.row = first_own(me, groups) * multiple
        block.row_end = min(rows, end_of_own(me, groups) * multiple)
    return block.row < block.row_end


cdef inline bint join_subteam(
    const Member* me, int number, int count, Member* subteam
) noexcept nogil:
    """Whether this member is in one of `count` equal subteams, and its place there. A team of one
    is in all of them."""
    cdef int first, end
    subteam[0] = me[0]
    if count == 1 or me.size == 1:
        return True
    first, end = me.size * number // count, me.size * (number + 1) // count
    subteam.rank, subteam.size = me.rank - first, end - first
    return first <= me.rank < end
