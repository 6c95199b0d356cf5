cdef int read_row(values, double* row, Py_ssize_t width, str what, Py_ssize_t number=*) except -1
