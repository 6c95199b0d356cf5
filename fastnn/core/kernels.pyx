"""Chooses the instruction set, and names what the C kernels can do."""

cimport numpy as cnp

import os

import numpy as np

cnp.import_array()


cdef dict numbered(const char* names):
    return {name: number for number, name in enumerate(names.decode().lower().split())}


FUNCTIONS = numbered(FUNCTION_NAMES)
ACTIVATIONS = {name: number for name, number in FUNCTIONS.items() if number < N_ACTIVATIONS}
KEEP_SLOPES = {name for name, number in ACTIVATIONS.items() if keeps_slope(number)}
LOSSES = numbered(LOSS_NAMES)
OPTIMIZERS = numbered(OPTIMIZER_NAMES)
# From the narrowest vectors to the widest.
KNOWN_INSTRUCTION_SETS = ("scalar", "neon", "avx2", "avx512")

cdef InstructionSet usable[MAX_INSTRUCTION_SETS]
cdef int n_usable = usable_instruction_sets(usable)
cdef InstructionSet chosen
cdef bint emulates_bfloat16 = False
cdef object FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)


cdef const Kernels* kernels_for(Py_ssize_t element_bytes) noexcept nogil:
    return chosen.float32 if element_bytes == 4 else chosen.float64


cdef const NarrowKernels* narrow_kernels() noexcept nogil:
    return chosen.narrow


cdef bint runs_bfloat16() noexcept nogil:
    return chosen.narrow.has_bfloat16_dot or emulates_bfloat16


def dot_products():
    """The narrow types that the processor has an instruction to multiply and add."""
    has = {"bfloat16": chosen.narrow.has_bfloat16_dot, "int8": chosen.narrow.has_int8_dot}
    return [name for name in has if has[name]]


def emulate_bfloat16(bint wanted):
    """Run bfloat16 products without the instruction too. That is slow, and only tests want it."""
    global emulates_bfloat16
    emulates_bfloat16 = wanted


def instruction_sets():
    """Those that this machine can run, best last."""
    return [usable[i].name.decode() for i in range(n_usable)]


def instruction_set():
    return chosen.name.decode()


def limit_instruction_set(name):
    """Give networks made from now on the best usable set that is no wider than `name`."""
    global chosen
    if name not in KNOWN_INSTRUCTION_SETS:
        raise ValueError(
            f"FASTNN_ISA must be one of {', '.join(KNOWN_INSTRUCTION_SETS)}, not {name!r}"
        )
    allowed = KNOWN_INSTRUCTION_SETS[:KNOWN_INSTRUCTION_SETS.index(name) + 1]
    for i, candidate in enumerate(instruction_sets()):
        if candidate in allowed:
            chosen = usable[<int>i]


def real_dtype(dtype):
    """One of the two dtypes that the kernels compute in."""
    if dtype is FLOAT32 or dtype is FLOAT64:
        return dtype
    dtype = np.dtype(dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {dtype}")
    return np.dtype(dtype.type)


cdef cnp.ndarray real_array(values):
    cdef cnp.ndarray array = cnp.PyArray_FROM_O(values)
    cdef int kind = cnp.NPY_FLOAT if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT else cnp.NPY_DOUBLE
    return cnp.PyArray_FROM_OTF(
        array, kind, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST | cnp.NPY_ARRAY_ENSUREARRAY
    )


def apply(function, values):
    """A function of each element, or for softmax of each row."""
    cdef cnp.ndarray x = real_array(values), out = np.empty_like(x)
    cdef int code = FUNCTIONS[function]
    cdef Py_ssize_t width = x.shape[x.ndim - 1] if code == SOFTMAX and x.ndim else x.size
    if x.size:
        kernels_for(x.itemsize).apply(
            code, Matrix(x.data, width), Matrix(out.data, width), width, 0, x.size // width
        )
    return out


def all_finite(values):
    """In one pass, with no temporary."""
    cdef cnp.ndarray x = real_array(values)
    return kernels_for(x.itemsize).all_finite(Matrix(x.data, 0), x.size, 0, 1)


limit_instruction_set(os.environ.get("FASTNN_ISA", "").lower() or KNOWN_INSTRUCTION_SETS[3])
