/* The activations, losses and optimisers on single doubles, for loops written in Cython. */
#pragma once

#define REAL_BITS 64

#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function" /* the kernels on whole rows */
#endif
#include "ops/losses.h"
#include "ops/optimizers.h"
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
