# The C kernels; src_c/kernels.h documents them.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t


cdef extern from "kernels.h" nogil:
    enum:
        IDENTITY, SIGMOID, TANH, RELU, LEAKY_RELU, SOFTMAX, EXP, LOG
        CROSS_ENTROPY, BINARY_CROSS_ENTROPY, SQUARED_ERROR, ABSOLUTE_ERROR, POISSON
        STORE, SGD, MOMENTUM, ADAM
        UINT8, INT8, UINT16, INT16, INT32, INT64, FLOAT32, FLOAT64
        ACTIVATE, DERIVE, STEP
        CACHE_LINE, STRIP_VECTORS, PART_ROWS, SKIP_ROWS, MAX_INSTRUCTION_SETS

    ctypedef struct Matrix:
        void* data
        ptrdiff_t stride

    ctypedef struct Block:
        ptrdiff_t row, row_end, vector, vectors

    ctypedef struct Compressed:
        void* value
        int32_t* index
        int32_t* count
        ptrdiff_t capacity

    ctypedef struct Rule:
        int kind, nesterov
        double rate, beta_1, beta_2, epsilon, l2, decay

    ctypedef struct End:
        int kind, prefetch
        ptrdiff_t stride
        void* out
        const void* source
        void* moments[2]
        Rule rule
        double* squares
        double squares_scale

    ctypedef struct Left:
        const void* left
        ptrdiff_t row_stride, depth_stride, depth
        Matrix lists

    ctypedef struct SparseLeft:
        const Compressed* x
        ptrdiff_t rows, band
        int32_t* cursors
        void* sums

    ctypedef struct Lookahead:
        uintptr_t at, stop
        const int64_t* next
        const int64_t* end
        uintptr_t data
        ptrdiff_t row_bytes, length

    ctypedef struct Source:
        const char* data
        int element
        ptrdiff_t width, row_bytes, column_bytes
        const int64_t* starts
        const int32_t* columns
        const double* offset
        const double* factor
        const void* real_factor

    ctypedef struct Picks:
        const int64_t* order
        ptrdiff_t first, end

    ctypedef struct Targets:
        int loss, output
        ptrdiff_t width
        const int32_t* labels
        const void* values
        const double* weights
        double smoothing

    ctypedef struct Kernels:
        ptrdiff_t lanes, element_bytes, tile_vectors
        ptrdiff_t tile_rows[5]
        void (*product)(const Left*, Matrix, const End*, const Block*, Lookahead*) nogil
        void (*mark_nonzeros)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*list_columns)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*list_rows)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*pack_transposed)(Matrix, ptrdiff_t, ptrdiff_t, const Block*, void*) nogil
        void (*product_transposed)(
            Matrix, Matrix, ptrdiff_t, ptrdiff_t, const End*, const Block*
        ) nogil
        void (*sparse_product)(
            const Compressed*, Matrix, const End*, const Block*, Lookahead*
        ) nogil
        void (*sparse_step)(const SparseLeft*, Matrix, const End*, const Block*, Lookahead*) nogil
        void (*finish_parts)(const void*, ptrdiff_t, ptrdiff_t, const End*, const Block*) nogil
        void (*gather)(const Source*, const Picks*, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*gather_compressed)(
            const Source*, const Picks*, ptrdiff_t, ptrdiff_t, const Compressed*, void*
        ) nogil
        void (*compress)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, const Compressed*) nogil
        bint (*finite)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t) nogil
        bint (*finite_compressed)(const Compressed*, ptrdiff_t, ptrdiff_t) nogil
        void (*dropout)(Matrix, Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, double, uint64_t) nogil
        void (*apply)(int, Matrix, Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t) nogil
        void (*derive)(int, const void*, void*, ptrdiff_t) nogil
        void (*loss)(
            const Targets*, const Picks*, ptrdiff_t, ptrdiff_t, Matrix, double, Matrix, double*
        ) nogil

    ctypedef struct InstructionSet:
        const char* name
        const Kernels* float32
        const Kernels* float64

    bint is_plain_sgd(const Rule*)
    int usable_instruction_sets(InstructionSet*)


cdef extern from "random.h" nogil:
    uint64_t random_at(uint64_t key, uint64_t position)
    uint64_t random_skip(uint64_t key, uint64_t positions)


cdef extern from "runtime/subnormals.h" nogil:
    uint64_t flush_subnormals()
    void set_float_mode(uint64_t mode)


cdef const Kernels* kernels_for(Py_ssize_t element_bytes) noexcept nogil


cdef inline Py_ssize_t list_slots(const Kernels* kernels, Py_ssize_t nonzeros) noexcept nogil:
    """Beside a row's non-zeros come the constant, and the end mark or a vector's overshoot."""
    return 1 + nonzeros + kernels.lanes


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Py_ssize_t round_up(Py_ssize_t a, Py_ssize_t multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple
