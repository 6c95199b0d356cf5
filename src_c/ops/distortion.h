/* Warps an image at random, for data augmentation.
 *
 * A grid of control points spans the image. An affine map and a random displacement move each one
 * to the place from which it takes its value. The places between them are interpolated by cubic
 * polynomials, which reproduce the affine map exactly. Pixels are then read bilinearly, and places
 * outside the image read its nearest edge.
 */
#pragma once

#include <math.h>

#include "../random.h"
#include "elementary.h"
#include "gather.h"

typedef real ControlGrid[2][GRID_POINTS][GRID_POINTS]; /* x and then y, by row and column */

/* From -1 to 1. */
INLINE double uniform_at(uint64_t key, int position) {
    return (double)(int64_t)random_at(key, (uint64_t)position) * 0x1p-63;
}

/* Two numbers with mean 0 and deviation 1, each the sum of four bytes: near enough to normal. */
INLINE void two_normals(uint64_t bits, real *first, real *second) {
    const uint64_t even_bytes = UINT64_C(0x00ff00ff00ff00ff), adder = UINT64_C(0x0001000100010001);
    *first = (real)((int)((bits & even_bytes) * adder >> 48) - 510) * (real)(1 / 147.8);
    *second = (real)((int)((bits >> 8 & even_bytes) * adder >> 48) - 510) * (real)(1 / 147.8);
}

INLINE void draw_grid(const Distortion *d, uint64_t key, ControlGrid grid) {
    const double angle = d->rotation * uniform_at(key, 0), shear = d->shear * uniform_at(key, 1);
    const double x_scale = 1 + d->scale * uniform_at(key, 2);
    const double y_scale = 1 + d->scale * uniform_at(key, 3);
    const double sine = sin(angle), cosine = cos(angle);
    const double half_width = (double)(d->width - 1) / 2, half_height = (double)(d->height - 1) / 2;
    const double x_centre = half_width + d->shift * (double)d->width * uniform_at(key, 4);
    const double y_centre = half_height + d->shift * (double)d->height * uniform_at(key, 5);
    for (int i = 0; i < GRID_POINTS; i++)
        for (int j = 0; j < GRID_POINTS; j++) {
            const double y = half_height * y_scale * (2.0 * i / (GRID_POINTS - 1) - 1);
            const double x = half_width * x_scale * (2.0 * j / (GRID_POINTS - 1) - 1) + shear * y;
            real dx, dy;
            two_normals(random_at(key, (uint64_t)(6 + i * GRID_POINTS + j)), &dx, &dy);
            grid[0][i][j] = (real)(x_centre + cosine * x - sine * y) +
                            dx * (real)(d->elastic * (double)d->width);
            grid[1][i][j] = (real)(y_centre + sine * x + cosine * y) +
                            dy * (real)(d->elastic * (double)d->height);
        }
}

/* Splits a place along a side of `size` pixels into a pixel's number and the way to the next. */
INLINE vec pixel_before(vec place, ptrdiff_t size, vec *fraction) {
    const vec rounder = vset((real)1.5 * MANTISSA_SHIFT);
    place = clamp(place, 0, (real)(size - 1));
    const vec nearest = vsub(vadd(vsub(place, vset((real)0.5)), rounder), rounder);
    const vec pixel = vmax(vzero(), nearest);
    *fraction = vsub(place, pixel);
    return pixel;
}

INLINE vec between(vec a, vec b, vec fraction) { return vmadd(fraction, vsub(b, a), a); }

/* Where one vector's width of pixels come from, in up to WARPED_ROWS rows. */
enum { WARPED_ROWS = 32 };
typedef struct {
    real x_fraction[WARPED_ROWS * LANES], y_fraction[WARPED_ROWS * LANES];
    int32_t top_left[WARPED_ROWS * LANES];
} Places;

/* `at_grid_rows` has the places of these columns' pixels at the height of each row of the grid. */
INLINE void find_places(const Distortion *d, vec at_grid_rows[2][GRID_POINTS], ptrdiff_t y,
                        ptrdiff_t rows, Places *places) {
    const real *weights = (const real *)d->row_weights + y * GRID_POINTS;
    const ptrdiff_t width = d->width, height = d->height;
    for (ptrdiff_t at = 0; at < rows * LANES; at += LANES, weights += GRID_POINTS) {
        vec from_x = vzero(), from_y = vzero(), x_fraction, y_fraction;
        real number[LANES];
        UNROLL
        for (int i = 0; i < GRID_POINTS; i++) {
            from_x = vmadd(vset(weights[i]), at_grid_rows[0][i], from_x);
            from_y = vmadd(vset(weights[i]), at_grid_rows[1][i], from_y);
        }
        const vec column = pixel_before(from_x, width, &x_fraction);
        vstore(number, vmadd(pixel_before(from_y, height, &y_fraction), vset((real)width), column));
        for (int lane = 0; lane < LANES; lane++)
            places->top_left[at + lane] = (int32_t)number[lane];
        vstore(places->x_fraction + at, x_fraction);
        vstore(places->y_fraction + at, y_fraction);
    }
}

/* `pairs` has each pixel beside the one below it, so that a place's four pixels are adjacent. */
INLINE void interpolate(const real *pairs, const Places *places, ptrdiff_t rows, real *to,
                        ptrdiff_t width, ptrdiff_t columns) {
    for (ptrdiff_t at = 0; at < rows * LANES; at += LANES, to += width) {
        vec corners[4];
        vload_quads(pairs, places->top_left + at, corners);
        const vec down = vload(places->y_fraction + at);
        const vec left = between(corners[0], corners[1], down);
        const vec right = between(corners[2], corners[3], down);
        store_within(to, between(left, right, vload(places->x_fraction + at)), columns);
    }
}

INLINE void pair_rows(const real *image, ptrdiff_t pixels, ptrdiff_t width, real *pairs) {
    for (ptrdiff_t j = 0; j <= pixels; j += LANES) {
        const vec above = vload(image + j), below = vload(image + j + width);
        vstore(pairs + 2 * j, vzip_low(above, below));
        vstore(pairs + 2 * j + LANES, vzip_high(above, below));
    }
}

/* Leaves the warped example at the start of `scratch`, which has `distortion_scratch` elements. */
static void distort(const Distortion *d, uint64_t key, const InputView *raw, ptrdiff_t example,
                    void *scratch) {
    const ptrdiff_t width = d->width, pixels = width * d->height;
    real *image = scratch, *pairs = image + pixels + width + MOST_LANES;
    ControlGrid grid;
    Places places;
    convert_row(raw, example, image);
    memset(image + pixels, 0, (size_t)(width + LANES) * sizeof(real)); /* read with weight 0 */
    draw_grid(d, key, grid);
    pair_rows(image, pixels, width, pairs);
    /* The last columns overlap those before, if they can, which spares partial stores. */
    for (ptrdiff_t next = 0; next < width; next += LANES) {
        const ptrdiff_t x = width < LANES ? 0 : smaller(next, width - LANES);
        vec at_grid_rows[2][GRID_POINTS];
        for (int axis = 0; axis < 2; axis++)
            for (int i = 0; i < GRID_POINTS; i++) {
                vec sum = vzero();
                UNROLL
                for (int j = 0; j < GRID_POINTS; j++) {
                    const real *weights = (const real *)d->column_weights + j * width + x;
                    sum = vmadd(vset(grid[axis][i][j]), load_within(weights, width), sum);
                }
                at_grid_rows[axis][i] = sum;
            }
        for (ptrdiff_t top = 0; top < d->height; top += WARPED_ROWS) {
            const ptrdiff_t rows = smaller(WARPED_ROWS, d->height - top);
            find_places(d, at_grid_rows, top, rows, &places);
            interpolate(pairs, &places, rows, image + top * width + x, width, width);
        }
    }
}
