from libc.stdint cimport uint64_t


cdef class RandomStream:
    cdef public uint64_t state

    cdef uint64_t next_key(self) noexcept


cdef class TrainerState:
    cdef public object optimizer
    cdef public list moments
    cdef public Py_ssize_t steps
    cdef readonly RandomStream random
