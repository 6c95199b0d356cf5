from fastnn.core.kernels cimport RELU, Kernels, OptimizerStep
from fastnn.core.network cimport Layer


cdef enum:
    # Scratch for the sums of one block of a sparse update: about what a first-level cache holds.
    SPARSE_SUMS_BYTES = 40 * 1024


cdef enum Skipped:
    NO_ZEROS, ZEROS_OF_INPUTS, ZEROS_OF_GRADIENT


cdef struct Densities:
    # The fractions of a layer's X and dZ that are not zero.
    double inputs, gradient


cdef struct KernelChoice:
    int operand                         # of the dense products
    bint sparse_forward, sparse_update  # run these products over lists of the input's non-zeros
    bint forward_skips, backward_skips  # or else skip the zeros of the left operand
    Skipped update_skips
    bint packs_weights                  # X·W copies each panel of W before its tiles run
    bint last_by_dots                   # and takes dot products for a last vector of few columns
    bint backward_by_dots               # take dot products with W's rows, and do not transpose it
    Py_ssize_t sparse_block_rows        # rows of weights that a sparse update takes at once


cdef Py_ssize_t summed_block_rows(const Kernels* kernels, const Layer* layer) noexcept
cdef double reading_cycles(const Kernels* kernels, const Layer* layer) noexcept
cdef double choose_for_layer(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, Densities densities,
    double listing_cycles, const OptimizerStep* step, KernelChoice* choice,
) noexcept
cdef double consider_narrow(
    const Kernels* kernels, const Layer* layer, int operand, Py_ssize_t rows, bint training,
    double cycles, KernelChoice* choice,
) noexcept
cdef double choose_backward(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, double density,
    KernelChoice* choice,
) noexcept
cdef double choose_lazy(const Layer* layer, double density, KernelChoice* choice) noexcept
cdef bint would_skip(const Kernels* kernels, const Layer* layer) noexcept


cdef inline double density_of(const Layer* layer) noexcept:
    """The likely fraction of a layer's outputs, and of its dZ, that are not zero."""
    return 0.5 if layer.activation == RELU else 1
