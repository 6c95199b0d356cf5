/* What the vector kernels offer to the Cython core: one table per instruction set and dtype.
 * docs/architecture.md defines the words.
 *
 * Strides count elements. A row of a batch or of the weights is padded to whole vectors.
 * Row 0 of the weights holds the biases. In training, a layer's input has a constant 1 before its
 * first element, so that a bias is updated like any weight.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "prefetcher.h"

/* These lists give the enums below, the kernels' specialisations and, in lower case, the names in
 * Python. Each calls X(argument, NAME) for every name. */
#define EACH_ACTIVATION(X, _) \
    X(_, IDENTITY) X(_, SIGMOID) X(_, TANH) X(_, RELU) X(_, LEAKY_RELU) X(_, GELU) X(_, SILU) \
    X(_, SOFTPLUS)
/* What can follow the last layer. */
#define EACH_FUNCTION(X, _) EACH_ACTIVATION(X, _) X(_, SOFTMAX) X(_, EXP) X(_, LOG)
/* LINEAR is the sum of the outputs times the targets, so its gradient at the outputs is the
 * targets. It carries back any gradient that a user has worked out. */
#define EACH_LOSS(X, _) \
    X(_, CROSS_ENTROPY) X(_, BINARY_CROSS_ENTROPY) X(_, SQUARED_ERROR) X(_, ABSOLUTE_ERROR) \
    X(_, POISSON) X(_, HUBER) X(_, QUANTILE) X(_, LINEAR)
/* STORE takes no step, and writes the gradient itself. */
#define EACH_OPTIMIZER(X, _) X(_, STORE) X(_, SGD) X(_, MOMENTUM) X(_, ADAM)

#define AS_ENUM(unused, name) name,
#define AS_TEXT(unused, name) #name " "
#define AS_ONE(unused, name) +1
enum Function { EACH_FUNCTION(AS_ENUM, ) };
enum Loss { EACH_LOSS(AS_ENUM, ) };
enum Optimizer { EACH_OPTIMIZER(AS_ENUM, ) };
enum { N_ACTIVATIONS = EACH_ACTIVATION(AS_ONE, ) };
#define FUNCTION_NAMES EACH_FUNCTION(AS_TEXT, )
#define LOSS_NAMES EACH_LOSS(AS_TEXT, )
#define OPTIMIZER_NAMES EACH_OPTIMIZER(AS_TEXT, )

/* Whether an activation's slope cannot be told from its output, so the forward pass keeps it. */
static inline int keeps_slope(int activation) {
    return activation == GELU || activation == SILU || activation == SOFTPLUS;
}

/* The types that the caller's inputs may have. */
enum Element {
    ELEMENT_UINT8,
    ELEMENT_INT8,
    ELEMENT_UINT16,
    ELEMENT_INT16,
    ELEMENT_INT32,
    ELEMENT_INT64,
    ELEMENT_FLOAT32,
    ELEMENT_FLOAT64,
};

/* What a dense product multiplies: the network's own dtype, or one of the two narrow types. */
enum Operand { OPERAND_REAL, OPERAND_BFLOAT16, OPERAND_INT8 };

/* An epilogue's kind is ACTIVATE or DERIVE plus an activation, or STEP plus an optimiser. */
enum { ACTIVATE = 0, DERIVE = N_ACTIVATIONS, STEP = 2 * N_ACTIVATIONS };

enum {
    MAX_TILE_VECTORS = 4,     /* the widest panel of the dense kernels, on any instruction set */
    SPARSE_PANEL_VECTORS = 8, /* the widest of the sparse kernels, which hold one row's sums */
    REDUCED_ROWS = 4,         /* the rows that reduce_partial_sums takes at once */
    INT8_LEVELS = 127,        /* the steps between the ends of a quantised row's range */
    MOST_LANES = 16,          /* of a vector, on any instruction set */
    GRID_POINTS = 4,          /* of a distortion, along each side of the image */
    BAND = 64,                /* the steps of the depth that one mask of non-zeros covers */
    GROUP_ROWS = 4 * BAND,    /* the most rows that run against a band once it is packed */
};

typedef struct {
    void *data;
    ptrdiff_t stride;
} Matrix;

/* What one call of a product computes: rows [row, row_end) of the result, in the panel that is
 * `vectors` vectors wide and starts at vector number `vector`. */
typedef struct {
    ptrdiff_t row, row_end, vector, vectors;
} Block;

/* Rows as lists of their non-zeros, each in `capacity` slots. A row starts with the constant 1 at
 * index 0, ascends, and is followed by an index larger than any other. */
typedef struct {
    void *value;
    int32_t *index, *count;
    ptrdiff_t capacity;
} SparseRows;

/* The optimiser's settings for one step. */
typedef struct {
    int kind, nesterov;
    double rate, beta_1, beta_2, epsilon; /* beta_1 is also the momentum */
    double l2;                            /* adds l2 * weight to the gradient */
    double decay;                         /* the fraction of each weight lost in this step */
} OptimizerStep;

static inline int moments_of(int optimizer) {
    return optimizer == ADAM ? 2 : optimizer == MOMENTUM;
}

/* Whether a weight with no gradient stays as it is. */
static inline int is_plain_sgd(const OptimizerStep *step) {
    return step->kind == SGD && step->l2 == 0 && step->decay == 0;
}

/* What is applied to a product's sums before they are stored in `out`. All the matrices here have
 * the result's shape, and one stride. */
typedef struct {
    int kind;
    int prefetch; /* the operands are not all in this core's cache */
    ptrdiff_t stride;
    void *out;
    void *slopes;       /* ACTIVATE: where the slopes go, if it `keeps_slope`; may be NULL */
    void *flaws;        /* ACTIVATE: a vector that a sum which is not finite spoils; may be NULL */
    const void *source; /* DERIVE: those slopes, or else the outputs. STEP: the weights */
    void *moments[2];
    OptimizerStep step;
    double *squares; /* with l2: one slot per vector of weights, for sums of squared weights */
    double squares_scale;
} Epilogue;

/* sum[i][j] = the sum over k < depth of data[i * row_stride + k * depth_stride] * right[k][j]. */
typedef struct {
    const void *data;
    ptrdiff_t row_stride, depth_stride, depth;
    int has_constant; /* the sums start from the biases, which are right[-1] */
} LeftOperand;

/* right[k][j] is matrix[k][j] or, if transposed, matrix[j][k], for j < width. */
typedef struct {
    Matrix matrix;
    ptrdiff_t width;
    int transposed;
} RightOperand;

/* A product that skips the zeros of its left operand. */
typedef struct {
    LeftOperand left;
    RightOperand right;
    Matrix masks;   /* of the left operand's non-zeros, in 64-bit integers */
    int transposed; /* sum[i][j] goes to the epilogue as the result's [top + j][i] */
    ptrdiff_t top;
    void *scratch; /* for two bands of a panel, and for a group of its rows */
} SkippingProduct;

/* Xᵀ for a sparse update, which sums `block_rows` rows of the gradient at a time, so that the sums
 * stay in the first-level cache. */
typedef struct {
    const SparseRows *x;
    ptrdiff_t rows, block_rows;
    int32_t *cursors; /* scratch, one per row of X */
    void *sums;       /* scratch, for `block_rows` rows of a panel */
} SparseLeftOperand;

/* Some columns of X that are not all zero. Column numbers[i] has the entries from starts[i] up to
 * starts[i + 1]. */
typedef struct {
    ptrdiff_t count;
    const int32_t *numbers, *rows;
    const int64_t *starts;
    const void *values;
} SparseColumns;

/* What a layer in int8 needs beside its integer weights. All are padded with zeros. */
typedef struct {
    const float *input_factors; /* even out the inputs' ranges before a row is quantised */
    const float *scales;        /* per output: what a weight of 1 stands for */
    const float *column_sums;   /* of the integer weights */
    const float *biases;
} Int8Layer;

/* A quantised row's levels stand for low + step * level. */
typedef struct {
    float low, step;
} RowRange;

/* The words that `depth` values fill at `per` a word; ops/narrow_words.h has their order. */
static inline ptrdiff_t depth_in_words(ptrdiff_t depth, ptrdiff_t per, ptrdiff_t lanes) {
    const ptrdiff_t rest = depth % (per * lanes);
    return (depth - rest) / per + (rest < lanes ? rest : lanes);
}

/* The caller's inputs, dense or CSR, and the scaling (x - offset) * factor to apply. */
typedef struct {
    const char *data;
    int element;
    ptrdiff_t width, row_bytes, column_bytes;
    const int64_t *starts; /* CSR only */
    const int32_t *columns;
    const double *offset, *factor; /* each may be NULL; an offset needs a factor */
    const void *real_factor;       /* the factor in the network's dtype */
} InputView;

/* Whether the rows are dense, need no scaling, and have adjacent floats of this size. */
static inline int is_plain(const InputView *inputs, ptrdiff_t element_bytes) {
    return inputs->element == (element_bytes == 4 ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64) &&
           inputs->column_bytes == element_bytes && !inputs->starts && !inputs->factor;
}

/* Row r of a chunk is example order[first + r], or first + r if there is no order. `end` is the
 * length of the order. */
typedef struct {
    const int64_t *order;
    ptrdiff_t first, end;
} RowIndices;

/* The caller's targets, and the loss that compares the logits with them. */
typedef struct {
    int loss, output;
    ptrdiff_t width;
    const int32_t *labels; /* the output that should be 1, per example; or else */
    const void *values;    /* a contiguous matrix of targets */
    const double *weights; /* per example, or NULL */
    const void *settings;  /* per output: Huber's delta, or the quantile */
    double smoothing;
} TargetView;

/* The largest changes to an image; `shift` and `elastic` are fractions of its sides. */
typedef struct {
    ptrdiff_t height, width;
    double rotation, scale, shear, shift, elastic;
    /* What each control point counts for: (height, GRID_POINTS) and (GRID_POINTS, width) */
    const void *row_weights, *column_weights;
} Distortion;

/* The elements of scratch memory for one image, with room for vectors that overshoot. */
static inline ptrdiff_t distortion_scratch(const Distortion *d) {
    return 3 * d->height * d->width + d->width + 3 * MOST_LANES;
}

typedef struct {
    ptrdiff_t lanes, element_bytes, tile_vectors, band_vectors;
    ptrdiff_t tile_rows[MAX_TILE_VECTORS + 1]; /* by the number of vectors */

    /* ops/gemm.h; `panel` is the right operand, from the block's first vector on */
    void (*gemm)(const LeftOperand *, Matrix panel, const Epilogue *, const Block *, Prefetcher *);
    /* ops/zero_skip.h */
    void (*mask_nonzeros)(const LeftOperand *, ptrdiff_t row, ptrdiff_t row_end, Matrix masks);
    void (*skipping_gemm)(const SkippingProduct *, const Epilogue *, const Block *, Prefetcher *);
    /* ops/packing.h */
    void (*pack)(const RightOperand *, ptrdiff_t first, ptrdiff_t steps, const Block *,
                 void *panel);
    /* ops/dots.h */
    void (*gemm_by_dots)(const LeftOperand *, Matrix right, ptrdiff_t width, const void *biases,
                         const Epilogue *, const Block *);
    /* ops/sparse_gemm.h */
    void (*sparse_gemm)(const SparseRows *, Matrix right, const Epilogue *, const Block *,
                        Prefetcher *);
    void (*sparse_update)(const SparseLeftOperand *, Matrix right, const Epilogue *, const Block *,
                          Prefetcher *);
    void (*lazy_update)(const SparseColumns *, Matrix right, const Epilogue *, ptrdiff_t vectors);
    /* ops/reduction.h */
    void (*reduce_partial_sums)(const void *partial_sums, ptrdiff_t count, ptrdiff_t distance,
                                const Epilogue *, const Block *);
    /* ops/gather.h */
    void (*gather)(const InputView *, const RowIndices *, ptrdiff_t row, ptrdiff_t row_end,
                   Matrix to);
    void (*gather_sparse)(const InputView *, const RowIndices *, ptrdiff_t row, ptrdiff_t row_end,
                          const SparseRows *to, void *spare_row);
    /* ops/sparse_rows.h */
    void (*list_nonzeros)(Matrix from, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                          const SparseRows *to);
    /* ops/finite.h */
    int (*all_finite)(Matrix, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end);
    int (*all_finite_sparse)(const SparseRows *, ptrdiff_t row, ptrdiff_t row_end);
    int (*all_inputs_finite)(const InputView *, ptrdiff_t row, ptrdiff_t row_end, void *spare_row);
    /* ops/distortion.h */
    void (*distort)(const Distortion *, uint64_t key, const InputView *raw, ptrdiff_t example,
                    void *scratch);
    /* ops/dropout.h */
    void (*dropout)(Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                    double rate, uint64_t key);
    /* ops/outputs.h */
    void (*apply)(int function, Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row,
                  ptrdiff_t row_end);
    void (*derive)(int activation, const void *outputs, void *gradients, ptrdiff_t n);
    /* ops/losses.h */
    void (*loss_and_gradient)(const TargetView *, const RowIndices *, ptrdiff_t row,
                              ptrdiff_t row_end, Matrix logits, double scale, Matrix d_logits,
                              double *losses);
} Kernels;

/* These go with the float32 table of the same instruction set. Their matrices of words count words.
 */
typedef struct {
    int has_bfloat16_dot, has_int8_dot; /* as instructions; otherwise several stand in for each */
    /* ops/narrow_gemm.h */
    void (*gemm)(const LeftOperand *, Matrix panel, const Int8Layer *, const RowRange *,
                 const Epilogue *, const Block *, Prefetcher *);
    /* ops/narrow_words.h */
    void (*rows_to_bfloat16)(Matrix from, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                             Matrix to);
    void (*rows_to_int8)(Matrix from, const float *factors, ptrdiff_t width, ptrdiff_t row,
                         ptrdiff_t row_end, Matrix to, RowRange *ranges);
    void (*columns_to_words)(int operand, Matrix from, ptrdiff_t depth, ptrdiff_t column,
                             ptrdiff_t column_end, Matrix to);
} NarrowKernels;

typedef struct {
    const char *name;
    const Kernels *float32, *float64;
    const NarrowKernels *narrow;
} InstructionSet;

enum { MAX_INSTRUCTION_SETS = 3 };

/* Lists those that this CPU and operating system can run, best last, and returns how many. */
int usable_instruction_sets(InstructionSet *sets);
