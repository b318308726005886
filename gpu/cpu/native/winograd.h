/* The input and output transforms of Winograd F(4x4, 3x3), on the points 0, 1, -1, 2, -2 and infinity.
 * Each works on one tile and one vector of channels. `position_floats` separates the 36 transformed values. */
#pragma once

#include "kernel.h"
#include "vector.h"

/* The point -1 sees differences of neighbours, so it is always zero on an upsampled image. */
enum { VANISHING = 2 };

INLINE void spread(const Vec d[6], Vec t[6]) {
    Vec even1 = d[4] - 4.0f * d[2], odd1 = d[3] - 4.0f * d[1], even2 = d[4] - d[2], odd2 = d[3] - d[1];
    t[0] = 4.0f * (d[0] - d[2]) + even2;
    t[1] = even1 + odd1;
    t[2] = even1 - odd1;
    t[3] = even2 + 2.0f * odd2;
    t[4] = even2 - 2.0f * odd2;
    t[5] = (d[5] - d[3]) - 4.0f * odd2;
}

/* `spread` of (a, b, b, c, c, d), up to factors that weights.py folds into the filter. */
INLINE void spread_upsampled(const Vec d[4], Vec t[6]) {
    Vec step = d[2] - d[1];
    t[0] = 4.0f * (d[0] - d[1]) + step;
    t[1] = d[2] - 4.0f * d[1];
    t[3] = t[4] = step;
    t[5] = (d[3] - d[2]) - 4.0f * step;
}

INLINE void gather(const Vec m[6], Vec y[4]) {
    Vec sum1 = m[1] + m[2], difference1 = m[1] - m[2], sum2 = m[3] + m[4], difference2 = m[3] - m[4];
    y[0] = m[0] + sum1 + sum2;
    y[1] = difference1 + 2.0f * difference2;
    y[2] = sum1 + 4.0f * sum2;
    y[3] = difference1 + 8.0f * difference2 + m[5];
}

INLINE void transform_input(const float *const rows[6], int64_t at, int pixel_floats, float *to, int position_floats) {
    Vec across[6][6], line[6], result[6];
    UNROLL for (int y = 0; y < 6; y++) {
        UNROLL for (int x = 0; x < 6; x++) line[x] = load(rows[y] + at + x * pixel_floats);
        spread(line, across[y]);
    }
    UNROLL for (int x = 0; x < 6; x++) {
        UNROLL for (int y = 0; y < 6; y++) line[y] = across[y][x];
        spread(line, result);
        UNROLL for (int y = 0; y < 6; y++, to += position_floats) store(to, result[y]);
    }
}

INLINE void transform_upsampled(const float *const rows[6], int64_t at, int pixel_floats, float *to,
                                int position_floats) {
    Vec across[4][6], line[4], result[6];
    UNROLL for (int y = 0; y < 4; y++) {
        UNROLL for (int x = 0; x < 4; x++) line[x] = load(rows[y] + at + x * pixel_floats);
        spread_upsampled(line, across[y]);
    }
    UNROLL for (int x = 0; x < 6; x++) {
        if (x == VANISHING) continue;
        UNROLL for (int y = 0; y < 4; y++) line[y] = across[y][x];
        spread_upsampled(line, result);
        UNROLL for (int y = 0; y < 6; y++)
            if (y != VANISHING) store(to + (6 * x + y) * position_floats, result[y]);
    }
}

/* The 4x4 pixels of a tile, before the ReLU. Position (1, 1) reaches each of them once, so it carries the bias. */
INLINE void transform_output(const float *from, int position_floats, Vec bias, Vec pixels[4][4]) {
    Vec down[6][4], line[6];
    UNROLL for (int x = 0; x < 6; x++) {
        UNROLL for (int y = 0; y < 6; y++, from += position_floats) line[y] = load(from);
        if (x == 1) line[1] += bias;
        gather(line, down[x]);
    }
    UNROLL for (int y = 0; y < 4; y++) {
        UNROLL for (int x = 0; x < 6; x++) line[x] = down[x][y];
        gather(line, pixels[y]);
    }
}
