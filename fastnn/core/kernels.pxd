# The C kernels; src_c/kernels.h documents them.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t


cdef extern from "kernels.h" nogil:
    enum:
        IDENTITY, RELU, SOFTMAX, EXP, N_ACTIVATIONS
        SQUARED_ERROR, LINEAR
        STORE, SGD, MOMENTUM, ADAM
        ELEMENT_UINT8, ELEMENT_INT8, ELEMENT_UINT16, ELEMENT_INT16, ELEMENT_INT32, ELEMENT_INT64
        ELEMENT_FLOAT32, ELEMENT_FLOAT64
        OPERAND_REAL, OPERAND_BFLOAT16, OPERAND_INT8
        ACTIVATE, DERIVE, STEP
        CACHE_LINE, SPARSE_PANEL_VECTORS, REDUCED_ROWS, BAND, GROUP_ROWS, GRID_POINTS
        MAX_INSTRUCTION_SETS

    const char* FUNCTION_NAMES
    const char* LOSS_NAMES
    const char* OPTIMIZER_NAMES

    ctypedef struct Matrix:
        void* data
        ptrdiff_t stride

    ctypedef struct Block:
        ptrdiff_t row, row_end, vector, vectors

    ctypedef struct SparseRows:
        void* value
        int32_t* index
        int32_t* count
        ptrdiff_t capacity

    ctypedef struct OptimizerStep:
        int kind, nesterov
        double rate, beta_1, beta_2, epsilon, l2, decay

    ctypedef struct Epilogue:
        int kind, prefetch
        ptrdiff_t stride
        void* out
        void* slopes
        void* flaws
        const void* source
        void* moments[2]
        OptimizerStep step
        double* squares
        double squares_scale

    ctypedef struct LeftOperand:
        const void* data
        ptrdiff_t row_stride, depth_stride, depth
        bint has_constant

    ctypedef struct RightOperand:
        Matrix matrix
        ptrdiff_t width
        bint transposed

    ctypedef struct SkippingProduct:
        LeftOperand left
        RightOperand right
        Matrix masks
        bint transposed
        ptrdiff_t top
        void* scratch

    ctypedef struct SparseLeftOperand:
        const SparseRows* x
        ptrdiff_t rows, block_rows
        int32_t* cursors
        void* sums

    ctypedef struct SparseColumns:
        ptrdiff_t count
        const int32_t* numbers
        const int32_t* rows
        const int64_t* starts
        const void* values

    ctypedef struct Int8Layer:
        const float* input_factors
        const float* scales
        const float* column_sums
        const float* biases

    ctypedef struct RowRange:
        float low, step

    ctypedef struct Prefetcher:
        uintptr_t at, stop
        const int64_t* next
        const int64_t* end
        uintptr_t data
        ptrdiff_t row_bytes, length

    ctypedef struct InputView:
        const char* data
        int element
        ptrdiff_t width, row_bytes, column_bytes
        const int64_t* starts
        const int32_t* columns
        const double* offset
        const double* factor
        const void* real_factor

    ctypedef struct RowIndices:
        const int64_t* order
        ptrdiff_t first, end

    ctypedef struct TargetView:
        int loss, output
        ptrdiff_t width
        const int32_t* labels
        const void* values
        const double* weights
        const void* settings
        double smoothing

    ctypedef struct Distortion:
        ptrdiff_t height, width
        double rotation, scale, shear, shift, elastic
        const void* row_weights
        const void* column_weights

    ctypedef struct Kernels:
        ptrdiff_t lanes, element_bytes, tile_vectors, band_vectors
        ptrdiff_t tile_rows[5]
        void (*gemm)(const LeftOperand*, Matrix, const Epilogue*, const Block*, Prefetcher*) nogil
        void (*mask_nonzeros)(const LeftOperand*, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*skipping_gemm)(
            const SkippingProduct*, const Epilogue*, const Block*, Prefetcher*
        ) nogil
        void (*pack)(const RightOperand*, ptrdiff_t, ptrdiff_t, const Block*, void*) nogil
        void (*gemm_by_dots)(
            const LeftOperand*, Matrix, ptrdiff_t, const void*, const Epilogue*, const Block*
        ) nogil
        void (*sparse_gemm)(
            const SparseRows*, Matrix, const Epilogue*, const Block*, Prefetcher*
        ) nogil
        void (*sparse_update)(
            const SparseLeftOperand*, Matrix, const Epilogue*, const Block*, Prefetcher*
        ) nogil
        void (*lazy_update)(const SparseColumns*, Matrix, const Epilogue*, ptrdiff_t) nogil
        void (*reduce_partial_sums)(
            const void*, ptrdiff_t, ptrdiff_t, const Epilogue*, const Block*
        ) nogil
        void (*gather)(const InputView*, const RowIndices*, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*gather_sparse)(
            const InputView*, const RowIndices*, ptrdiff_t, ptrdiff_t, const SparseRows*, void*
        ) nogil
        void (*list_nonzeros)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, const SparseRows*) nogil
        bint (*all_finite)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t) nogil
        bint (*all_finite_sparse)(const SparseRows*, ptrdiff_t, ptrdiff_t) nogil
        bint (*all_inputs_finite)(const InputView*, ptrdiff_t, ptrdiff_t, void*) nogil
        void (*distort)(const Distortion*, uint64_t, const InputView*, ptrdiff_t, void*) nogil
        void (*dropout)(Matrix, Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, double, uint64_t) nogil
        void (*apply)(int, Matrix, Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t) nogil
        void (*derive)(int, const void*, void*, ptrdiff_t) nogil
        void (*loss_and_gradient)(
            const TargetView*, const RowIndices*, ptrdiff_t, ptrdiff_t, Matrix, double, Matrix,
            double*,
        ) nogil

    ctypedef struct NarrowKernels:
        bint has_bfloat16_dot, has_int8_dot
        void (*gemm)(
            const LeftOperand*, Matrix, const Int8Layer*, const RowRange*, const Epilogue*,
            const Block*, Prefetcher*,
        ) nogil
        void (*rows_to_bfloat16)(Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, Matrix) nogil
        void (*rows_to_int8)(
            Matrix, const float*, ptrdiff_t, ptrdiff_t, ptrdiff_t, Matrix, RowRange*
        ) nogil
        void (*columns_to_words)(int, Matrix, ptrdiff_t, ptrdiff_t, ptrdiff_t, Matrix) nogil

    ctypedef struct InstructionSet:
        const char* name
        const Kernels* float32
        const Kernels* float64
        const NarrowKernels* narrow

    Prefetcher idle_at(const void* address)
    bint keeps_slope(int activation)
    ptrdiff_t distortion_scratch(const Distortion*)
    ptrdiff_t depth_in_words(ptrdiff_t depth, ptrdiff_t per, ptrdiff_t lanes)
    bint is_plain(const InputView*, ptrdiff_t element_bytes)
    int moments_of(int optimizer)
    bint is_plain_sgd(const OptimizerStep*)
    int usable_instruction_sets(InstructionSet*)


cdef extern from "random.h" nogil:
    uint64_t random_at(uint64_t key, uint64_t position)
    uint64_t random_skip(uint64_t key, uint64_t positions)


cdef extern from "runtime/subnormals.h" nogil:
    uint64_t flush_subnormals()
    void set_float_mode(uint64_t mode)


cdef const Kernels* kernels_for(Py_ssize_t element_bytes) noexcept nogil
cdef const NarrowKernels* narrow_kernels() noexcept nogil
cdef bint runs_bfloat16() noexcept nogil


cdef inline Py_ssize_t words_for(
    const Kernels* kernels, int operand, Py_ssize_t depth
) noexcept nogil:
    """The depth of a product in steps of the tile: one for each value, or each word of 2 or 4."""
    if operand == OPERAND_REAL:
        return depth
    return depth_in_words(depth, 4 if operand == OPERAND_INT8 else 2, kernels.lanes)


cdef inline Py_ssize_t sparse_capacity(const Kernels* kernels, Py_ssize_t nonzeros) noexcept nogil:
    """The slots that a row of `SparseRows` needs: the constant 1, the non-zeros, and a vector
    more, because the kernels write whole vectors."""
    return 1 + nonzeros + kernels.lanes


cdef inline Py_ssize_t padded(const Kernels* kernels, Py_ssize_t elements) noexcept nogil:
    """A stride of whole cache lines. Multiples of eight would crowd a few of a cache's sets."""
    cdef Py_ssize_t lines = ceil_div(elements * kernels.element_bytes, CACHE_LINE)
    lines += lines % 8 == 0
    return lines * (CACHE_LINE // 4 if kernels.element_bytes == 4 else CACHE_LINE // 8)


cdef inline char* element(
    const Kernels* kernels, const void* start, Py_ssize_t index
) noexcept nogil:
    """The address of start[index], in the kernels' dtype."""
    return <char*>start + index * kernels.element_bytes


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Py_ssize_t round_up(Py_ssize_t a, Py_ssize_t multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple
