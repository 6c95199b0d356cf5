"""The forward pass of a single row, for which a plan and a team would cost more than the work."""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int32_t, uint64_t, uintptr_t
from libc.string cimport memset

from fastnn.core.examples cimport dense_source, element_of
from fastnn.core.forward cimport sparse_layer
from fastnn.core.kernels cimport (
    CACHE_LINE, Compressed, Kernels, Matrix, Picks, Source, flush_subnormals, set_float_mode
)
from fastnn.core.network cimport Net, Network
from fastnn.core.team cimport soloist
from fastnn.core.workspace cimport Worker

cnp.import_array()

cdef enum:
    # Larger networks gain from threads, and should not hold the GIL.
    LARGEST_BYTES = 1 << 20


cdef bint run_row(
    const Net* net, const Source* source, int function, char* scratch, Py_ssize_t room, void* out
) noexcept nogil:
    """Returns whether the row was finite. `scratch` holds three arrays of `room` bytes."""
    cdef const Kernels* kernels = net.kernels
    cdef Worker worker
    cdef Picks picks = Picks(NULL, 0, 1)
    cdef int32_t count
    cdef Matrix values = Matrix(scratch, 0)
    cdef Compressed nonzeros = Compressed(scratch + room, <int32_t*>(scratch + 2 * room), &count, 0)
    cdef int number
    memset(&worker.ahead, 0, sizeof(worker.ahead))
    worker.net, worker.me = net, soloist()
    kernels.gather_compressed(source, &picks, 0, 1, &nonzeros, values.data)
    for number in range(net.depth):
        if number:
            kernels.compress(values, net.layers[number].fan_in, 0, 1, &nonzeros)
        sparse_layer(&worker, number, &nonzeros, 1, values)
        # Checked late, when the stores that it reads have settled.
        if number == 0 and not kernels.finite_compressed(&nonzeros, 0, 1):
            return False
    kernels.apply(function, values, Matrix(out, 0), net.layers[net.depth - 1].fan_out, 0, 1)
    return True


def forward_row(Network network not None, x, int function):
    """`function` of the logits, if x is an array of one good row, in its shape; otherwise None."""
    if not cnp.PyArray_CheckExact(x):
        return None
    cdef cnp.ndarray row = <cnp.ndarray>x
    cdef const Net* net = &network.net
    cdef Py_ssize_t size = net.kernels.element_bytes
    cdef int ndim = row.ndim, element = element_of(row)
    if (
        not (ndim == 1 or (ndim == 2 and row.shape[0] == 1))
        or row.shape[ndim - 1] != net.layers[0].fan_in
        or element < 0
        or net.size * size > LARGEST_BYTES
    ):
        return None
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = 1, net.layers[net.depth - 1].fan_out
    cdef cnp.ndarray out = cnp.PyArray_EMPTY(
        ndim, shape + 2 - ndim, cnp.NPY_FLOAT if size == 4 else cnp.NPY_DOUBLE, 0
    )
    cdef Source source = dense_source(network, row, element)
    cdef Py_ssize_t room = (net.widest * size // CACHE_LINE + 3) * CACHE_LINE
    cdef char* memory = <char*>PyMem_Malloc(3 * room + CACHE_LINE)
    if memory == NULL:
        raise MemoryError()
    cdef uint64_t mode = flush_subnormals()
    cdef bint finite = run_row(
        net, &source, function, memory + (-<uintptr_t>memory) % CACHE_LINE, room, out.data
    )
    set_float_mode(mode)
    PyMem_Free(memory)
    return out if finite else None
