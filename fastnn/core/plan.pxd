from fastnn.core.examples cimport Inputs
from fastnn.core.kernels cimport Rule
from fastnn.core.layout cimport Layout
from fastnn.core.network cimport Network


cdef class Plan:
    cdef Layout layout
    cdef Network network


cdef Plan plan_prediction(Inputs inputs, Py_ssize_t rows, int depth)
cdef Plan plan_training(Inputs inputs, Py_ssize_t rows, Py_ssize_t batch, const Rule* rule)
