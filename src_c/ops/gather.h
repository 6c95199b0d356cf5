/* Brings the caller's examples into a batch: selects, converts and scales them. */
#pragma once

#include "sparse_rows.h"

#define EACH_ELEMENT(CASE) \
    CASE(ELEMENT_UINT8) CASE(ELEMENT_INT8) CASE(ELEMENT_UINT16) CASE(ELEMENT_INT16) \
    CASE(ELEMENT_INT32) CASE(ELEMENT_INT64) CASE(ELEMENT_FLOAT32) CASE(ELEMENT_FLOAT64)

INLINE ptrdiff_t bytes_of(int element) {
    return element <= ELEMENT_INT8                                  ? 1
           : element <= ELEMENT_INT16                               ? 2
           : element == ELEMENT_INT32 || element == ELEMENT_FLOAT32 ? 4
                                                                    : 8;
}

INLINE double read_element(int element, const char *at) {
    switch (element) {
    case ELEMENT_UINT8: return *(const uint8_t *)at;
    case ELEMENT_INT8: return *(const int8_t *)at;
    case ELEMENT_UINT16: return *(const uint16_t *)at;
    case ELEMENT_INT16: return *(const int16_t *)at;
    case ELEMENT_INT32: return *(const int32_t *)at;
    case ELEMENT_INT64: return (double)*(const int64_t *)at;
    case ELEMENT_FLOAT32: return *(const float *)at;
    default: return *(const double *)at;
    }
}

/* An offset is taken off in double precision: a large one would swamp a float's digits. */
INLINE real centred(const InputView *source, ptrdiff_t column, double x) {
    return (real)((x - source->offset[column]) * source->factor[column]);
}

/* Plain loops, which the compiler vectorises where `step` is a constant. */
INLINE void convert_as(int element, ptrdiff_t step, InputView source, const char *restrict from,
                       real *restrict to) {
    const real *factor = source.real_factor;
    if (source.offset)
        for (ptrdiff_t j = 0; j < source.width; j++)
            to[j] = centred(&source, j, read_element(element, from + j * step));
    else if (factor)
        for (ptrdiff_t j = 0; j < source.width; j++)
            to[j] = (real)read_element(element, from + j * step) * factor[j];
    else
        for (ptrdiff_t j = 0; j < source.width; j++)
            to[j] = (real)read_element(element, from + j * step);
}

INLINE void convert_row_of(int element, const InputView *source, const char *from, real *to) {
    if (source->column_bytes == bytes_of(element))
        convert_as(element, bytes_of(element), *source, from, to);
    else convert_as(element, source->column_bytes, *source, from, to);
}

INLINE real csr_value(const InputView *source, int64_t k) {
    double x = read_element(source->element, source->data + k * source->column_bytes);
    const real *factor = source->real_factor;
    if (source->offset) return centred(source, source->columns[k], x);
    return factor ? (real)x * factor[source->columns[k]] : (real)x;
}

OUT_OF_LINE void convert_row(const InputView *source, ptrdiff_t example, real *to) {
    if (source->starts) {
        for (ptrdiff_t j = 0; j < source->width; j++)
            to[j] = source->offset ? centred(source, j, 0) : 0;
        for (int64_t k = source->starts[example]; k < source->starts[example + 1]; k++)
            to[source->columns[k]] = csr_value(source, k);
        return;
    }
#define CASE(element) \
    case element: \
        convert_row_of(element, source, source->data + example * source->row_bytes, to); \
        break;
    switch (source->element) { EACH_ELEMENT(CASE) }
#undef CASE
}

INLINE const real *plain_row(const InputView *source, ptrdiff_t example) {
    return (const real *)(source->data + example * source->row_bytes);
}

static void gather(const InputView *from, const RowIndices *given_indices, ptrdiff_t row,
                   ptrdiff_t row_end, Matrix to) {
    const InputView source = *from;
    const RowIndices indices = *given_indices;
    const int plain = is_plain(&source, sizeof(real));
    for (; row < row_end; row++) {
        if (plain) {
            const real *x = plain_row(&source, example_at(&indices, row));
            for (ptrdiff_t j = 0; j < source.width; j += LANES) {
                PREFETCH_TO_WRITE(row_of(to, row + 1) + j);
                vstore(row_of(to, row) + j, load_within(x + j, source.width - j));
            }
        } else convert_row(from, example_at(&indices, row), row_of(to, row));
    }
}

/* Plain loops, which the compiler vectorises. */
INLINE void copy_csr_row(const InputView *source, ptrdiff_t example, const SparseRows *to,
                         ptrdiff_t row) {
    const int64_t start = source->starts[example], count = source->starts[example + 1] - start;
    const int32_t *restrict columns = source->columns + start;
    int32_t *restrict index = to->index + row * to->capacity + 1;
    real *restrict value = (real *)to->value + row * to->capacity + 1;
    const real *factor = source->real_factor;
    InputView values = {.data = source->data,
                        .element = source->element,
                        .width = count,
                        .row_bytes = source->column_bytes,
                        .column_bytes = source->column_bytes};
    open_row(to, row);
    convert_row(&values, start, value);
    for (int64_t k = 0; k < count; k++) index[k] = columns[k] + 1;
    for (int64_t k = 0; factor && k < count; k++) value[k] *= factor[columns[k]];
    close_row(to, row, 1 + count);
}

/* A shuffled row lies far from the last, and so does the number that says where it starts. */
INLINE void prefetch_csr_rows(const InputView *source, const RowIndices *indices, ptrdiff_t row) {
    if (!indices->order || indices->first + row + 4 >= indices->end) return;
    PREFETCH(source->starts + example_at(indices, row + 4));
    const int64_t *start = source->starts + example_at(indices, row + 2);
    for (int64_t k = start[0]; k < smaller(start[1], start[0] + 256);
         k += CACHE_LINE / sizeof(int32_t)) {
        PREFETCH(source->columns + k);
        PREFETCH(source->data + k * source->column_bytes);
    }
}

static void gather_sparse(const InputView *from, const RowIndices *indices, ptrdiff_t row,
                          ptrdiff_t row_end, const SparseRows *to, void *spare_row) {
    const InputView source = *from;
    for (; row < row_end; row++) {
        const ptrdiff_t example = example_at(indices, row);
        if (source.starts) prefetch_csr_rows(&source, indices, row);
        if (is_plain(&source, sizeof(real)))
            list_row(plain_row(&source, example), source.width, to, row);
        else if (source.starts && !source.offset) copy_csr_row(&source, example, to, row);
        else {
            convert_row(from, example, spare_row);
            list_row(spare_row, source.width, to, row);
        }
    }
}
