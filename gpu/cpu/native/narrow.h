/* The last layer. Its three outputs would leave most lanes idle, so the lanes hold input channels instead:
 * a direct convolution, then a sum across each vector. Its target has three floats a pixel. */
#pragma once

#include "kernel.h"
#include "vector.h"

enum { NARROW_OUTPUTS = 3, NARROW_PX = 4 };

/* Lane i of the result is the sum of vector i. */
INLINE Vec add_across(const Vec vectors[LANES]) {
    Vec sums[LANES];
    UNROLL for (int i = 0; i < LANES; i++) sums[i] = vectors[i];
    UNROLL for (int i = 0; i < LANES - 1; i++) sums[i] = add_pairs(sums[2 * i % LANES], sums[(2 * i + 1) % LANES]);
    return sums[LANES - 2];
}

/* The weights are [vector of inputs][row][column][output]; the bias is a vector an output, in lane 0. */
INLINE void narrow_pixels(const Operation *layer, const float *const rows[3], int x, Vec *to) {
    int64_t pixel_floats = layer->source.pixel_floats;
    const float *weights = layer->weights;
    Vec sums[NARROW_PX * NARROW_OUTPUTS];
    UNROLL for (int i = 0; i < NARROW_PX * NARROW_OUTPUTS; i++)
        sums[i] = load(layer->bias + i % NARROW_OUTPUTS * LANES);
    for (int channel = 0; channel < pixel_floats; channel += LANES) {
        _Pragma("GCC unroll 1") for (int row = 0; row < 3; row++) {
            const float *from = rows[row] + (x - 1) * pixel_floats + channel;
            UNROLL for (int column = 0; column < 3; column++, weights += NARROW_OUTPUTS * LANES)
                UNROLL for (int i = 0; i < NARROW_PX * NARROW_OUTPUTS; i++)
                    sums[i] += load(from + (column + i / NARROW_OUTPUTS) * pixel_floats) *
                               load(weights + i % NARROW_OUTPUTS * LANES);
        }
    }
    UNROLL for (int i = 0; i < NARROW_PX * NARROW_OUTPUTS; i++) to[i] = sums[i];
}

/* The edges are multiples of 16, and so of LANES. */
static void narrow_rows(const Operation *layer, int top, int bottom, int left, int right) {
    for (int x = left; x < right; x += LANES) {
        for (int y = top; y < bottom; y++) {
            const float *rows[3];
            Vec sums[NARROW_OUTPUTS * LANES];
            for (int row = 0; row < 3; row++) rows[row] = tensor_row(&layer->source, y - 1 + row);
            for (int i = 0; i < LANES; i += NARROW_PX) narrow_pixels(layer, rows, x + i, sums + NARROW_OUTPUTS * i);
            float *to = tensor_row(&layer->target, y) + NARROW_OUTPUTS * x;
            for (int i = 0; i < NARROW_OUTPUTS; i++)
                store(to + i * LANES, maximum(add_across(sums + i * LANES), splat(0)));
        }
    }
}
