"""What training carries from one call to the next, beside the parameters."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t

from fastnn.core.kernels cimport random_at, random_skip

import numpy as np

cnp.import_array()


cdef class RandomStream:
    """The source of shuffles and dropout masks, which is the same in every release."""

    def __cinit__(self, uint64_t state=0):
        self.state = state

    cdef uint64_t next_key(self) noexcept:
        """A fresh key, from which `random_at` gives any amount of random numbers."""
        cdef uint64_t key = random_at(self.state, 0)
        self.state = random_skip(self.state, 1)
        return key

    def permutation(self, Py_ssize_t n):
        """range(n) in a random order, four times as fast as NumPy."""
        cdef cnp.ndarray order = np.zeros(n, np.int64)
        cdef int64_t* slots = <int64_t*>order.data
        cdef uint64_t key = self.next_key(), bits, i, other
        with nogil:
            for i in range(<uint64_t>n):
                bits = random_at(key, i)
                if i >> 32:
                    other = bits % (i + 1)
                else:  # the top 64 bits of bits * (i + 1), which spares a division
                    other = ((bits >> 32) * (i + 1) + (<uint32_t>bits * (i + 1) >> 32)) >> 32
                slots[i] = slots[other]
                slots[other] = i
        return order


cdef class TrainerState:
    """The `optimizer` last used, its `moments`, the `steps` that they have seen, and `random`.

    Each moment is a buffer laid out like the network's parameters.
    """

    def __cinit__(self):
        self.moments, self.random = [], RandomStream()

    def restart(self, network, int n_moments):
        """Start the optimiser afresh."""
        self.moments = [network.zeros(1 + number) for number in range(n_moments)]
        self.steps = 0
