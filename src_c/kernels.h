/* What the vector kernels offer to the Cython core: one table per instruction set and dtype.
 *
 * Strides count elements. A row of a batch or of the weights is padded to whole vectors.
 * Every layer's input has a constant 1 before its first element, and row 0 of the weights holds
 * the biases, so a bias needs no code of its own.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lookahead.h"

/* The first five are activations; all can follow the last layer. */
enum Function { IDENTITY, SIGMOID, TANH, RELU, LEAKY_RELU, SOFTMAX, EXP, LOG };
enum Loss { CROSS_ENTROPY, BINARY_CROSS_ENTROPY, SQUARED_ERROR, ABSOLUTE_ERROR, POISSON };
enum RuleKind { STORE, SGD, MOMENTUM, ADAM };
enum Element { UINT8, INT8, UINT16, INT16, INT32, INT64, FLOAT32, FLOAT64 };

/* An end's kind is ACTIVATE or DERIVE plus an activation, or STEP plus a rule's kind. */
enum { ACTIVATE = 0, DERIVE = LEAKY_RELU + 1, STEP = 2 * DERIVE };
enum { MAX_TILE_VECTORS = 4, STRIP_VECTORS = 8, PART_ROWS = 4, SKIP_ROWS = 6 };

typedef struct {
    void *data;
    ptrdiff_t stride;
} Matrix;

/* Rows [row, row_end) of `vectors` vectors, starting at vector number `vector`. */
typedef struct {
    ptrdiff_t row, row_end, vector, vectors;
} Block;

/* Rows as lists of their non-zeros, each in `capacity` slots. A row starts with the constant 1 at
 * index 0, ascends, and is followed by an index larger than any other. */
typedef struct {
    void *value;
    int32_t *index, *count;
    ptrdiff_t capacity;
} Compressed;

typedef struct {
    int kind, nesterov;
    double rate, beta_1, beta_2, epsilon; /* beta_1 is also the momentum */
    double l2;                            /* adds l2 * weight to the gradient */
    double decay;                         /* the share of each weight lost in this step */
} Rule;

/* Whether a weight with no gradient stays as it is. */
static inline int is_plain_sgd(const Rule *rule) {
    return rule->kind == SGD && rule->l2 == 0 && rule->decay == 0;
}

/* What becomes of a product's sums. All the matrices have the same shape and stride. */
typedef struct {
    int kind;
    int prefetch; /* the operands are not all in this core's cache */
    ptrdiff_t stride;
    void *out;
    const void *source; /* DERIVE: the activation's outputs. STEP: the weights */
    void *moments[2];
    Rule rule;
    double *squares; /* with l2: one slot per vector of weights, for sums of squared weights */
    double squares_scale;
} End;

/* sum[i][j] = the sum over k < depth of left[i * row_stride + k * depth_stride] * right[k][j]. */
typedef struct {
    const void *left;
    ptrdiff_t row_stride, depth_stride, depth;
    Matrix lists; /* unless its data is NULL: for every SKIP_ROWS rows, the only k to take */
} Left;

/* Xᵀ for a sparse step, which sums the gradient of `band` of X's columns at a time, so that the
 * sums stay in the first-level cache. */
typedef struct {
    const Compressed *x;
    ptrdiff_t rows, band;
    int32_t *cursors; /* scratch, one per row */
    void *sums;       /* scratch, a strip's width times the band */
} SparseLeft;

/* The caller's examples, dense or CSR, and the scaling (x - offset) * factor to apply. */
typedef struct {
    const char *data;
    int element;
    ptrdiff_t width, row_bytes, column_bytes;
    const int64_t *starts; /* CSR only */
    const int32_t *columns;
    const double *offset, *factor; /* each may be NULL; an offset needs a factor */
    const void *real_factor;       /* the factor in the network's dtype */
} Source;

/* Row r of a batch is example order[first + r], or first + r if there is no order. */
typedef struct {
    const int64_t *order;
    ptrdiff_t first, end;
} Picks;

typedef struct {
    int loss, output;
    ptrdiff_t width;
    const int32_t *labels; /* the output that should be 1, per example; or else */
    const void *values;    /* a contiguous matrix of targets */
    const double *weights; /* per example, or NULL */
    double smoothing;
} Targets;

typedef struct {
    ptrdiff_t lanes, element_bytes, tile_vectors;
    ptrdiff_t tile_rows[MAX_TILE_VECTORS + 1]; /* by the number of vectors */

    /* ops/tile.h; `panel` starts at the block's first vector */
    void (*product)(const Left *, Matrix panel, const End *, const Block *, Lookahead *);
    /* ops/skips.h; marks and lists are of 32-bit integers */
    void (*mark_nonzeros)(Matrix x, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                          Matrix marks);
    void (*list_columns)(Matrix marks, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                         Matrix lists);
    void (*list_rows)(Matrix marks, ptrdiff_t rows, ptrdiff_t column, ptrdiff_t column_end,
                      Matrix lists);
    /* ops/transposed.h */
    void (*pack_transposed)(Matrix from, ptrdiff_t height, ptrdiff_t depth, const Block *,
                            void *panel);
    void (*product_transposed)(Matrix d, Matrix from, ptrdiff_t height, ptrdiff_t depth,
                               const End *, const Block *);
    /* ops/sparse.h */
    void (*sparse_product)(const Compressed *, Matrix right, const End *, const Block *,
                           Lookahead *);
    void (*sparse_step)(const SparseLeft *, Matrix right, const End *, const Block *, Lookahead *);
    /* ops/ends.h */
    void (*finish_parts)(const void *parts, ptrdiff_t n_parts, ptrdiff_t part_stride, const End *,
                         const Block *);
    /* ops/gather.h */
    void (*gather)(const Source *, const Picks *, ptrdiff_t row, ptrdiff_t row_end, Matrix to);
    void (*gather_compressed)(const Source *, const Picks *, ptrdiff_t row, ptrdiff_t row_end,
                              const Compressed *to, void *spare_row);
    /* ops/rows.h */
    void (*compress)(Matrix from, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                     const Compressed *to);
    int (*finite)(Matrix, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end);
    int (*finite_compressed)(const Compressed *, ptrdiff_t row, ptrdiff_t row_end);
    /* ops/dropout.h */
    void (*dropout)(Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                    double share, uint64_t key);
    /* ops/outputs.h */
    void (*apply)(int function, Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row,
                  ptrdiff_t row_end);
    void (*derive)(int activation, const void *outputs, void *gradients, ptrdiff_t n);
    /* ops/losses.h */
    void (*loss)(const Targets *, const Picks *, ptrdiff_t row, ptrdiff_t row_end, Matrix logits,
                 double scale, Matrix d_logits, double *losses);
} Kernels;

typedef struct {
    const char *name;
    const Kernels *float32, *float64;
} InstructionSet;

enum { MAX_INSTRUCTION_SETS = 3 };

/* Lists those that this CPU and operating system can run, best last, and returns how many. */
int usable_instruction_sets(InstructionSet *sets);
