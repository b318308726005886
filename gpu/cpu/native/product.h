/* The matrix product at one Winograd position: a group of tiles, times inputs by outputs.
 * A group is laid out [vector of channels][tile][lane], so that every offset in the inner loop is a constant. */
#pragma once

#include "kernel.h"
#include "vector.h"

enum { BLOCK_FLOATS = GROUP_TILES * LANES, LINE_BYTES = 64 };

/* The source's channels, then the skip's. Each starts on a whole vector. */
typedef struct {
    int channels[2], first_block[2];
} Inputs;

/* Keeps `tiles` by `vectors` sums in registers, and meanwhile asks the cache for a line of `*ahead` for each input. */
INLINE void multiply_panel(int tiles, int vectors, const Inputs *inputs, const float *group, const float *weights,
                           int outputs, float *to, const char **ahead) {
    Vec sums[GROUP_TILES][4];
    const char *next_line = *ahead;
    UNROLL for (int tile = 0; tile < tiles; tile++)
        UNROLL for (int v = 0; v < vectors; v++) sums[tile][v] = splat(0);
    for (int part = 0; part < 2; part++) {
        const float *block = group + inputs->first_block[part] * BLOCK_FLOATS;
        for (int left = inputs->channels[part]; left > 0; left -= LANES, block += BLOCK_FLOATS) {
            const float *lane = block, *end = block + smaller(left, LANES);
            do {
                Vec filter[4];
                UNROLL for (int v = 0; v < vectors; v++) filter[v] = load(weights + v * LANES);
                __builtin_prefetch(next_line, 0, 2);
                next_line += LINE_BYTES;
                UNROLL for (int tile = 0; tile < tiles; tile++)
                    UNROLL for (int v = 0; v < vectors; v++) sums[tile][v] += lane[tile * LANES] * filter[v];
                weights += outputs;
            } while (++lane < end);
        }
    }
    UNROLL for (int tile = 0; tile < tiles; tile++)
        UNROLL for (int v = 0; v < vectors; v++) store(to + v * BLOCK_FLOATS + tile * LANES, sums[tile][v]);
    *ahead = next_line;
}

INLINE void multiply_group(int tiles, int vectors, const Inputs *inputs, const float *group, const float *weights,
                           int outputs, float *to, const char **ahead, const char *ahead_end) {
    for (int tile = 0; tile < GROUP_TILES; tile += tiles) {
        const char *warm = (const char *)weights;
        multiply_panel(tiles, vectors, inputs, group + tile * LANES, weights, outputs, to + tile * LANES,
                       *ahead < ahead_end ? ahead : &warm);
    }
}

static void multiply(const Inputs *inputs, const float *from, const float *weights, int outputs, float *to,
                     int groups, int group_floats, const char *ahead, const char *ahead_end) {
    enum { WIDEST = REGISTERS >= 32 ? 4 : 3, SCALE = REGISTERS >= 32 ? 2 : 1 };
    for (int done = 0, left = outputs / LANES, vectors; left > 0; done += vectors, left -= vectors) {
        /* A panel one vector wide is bound by loads, so none is left over if that can be helped. */
        vectors = left == WIDEST + 1 ? WIDEST - 1 : smaller(left, WIDEST);
        for (int group = 0; group < groups; group++) {
#define PANEL(tiles, vectors)                                                                         \
    multiply_group(tiles, vectors, inputs, from + group * group_floats, weights + done * LANES, outputs, \
                   to + group * group_floats + done * BLOCK_FLOATS, &ahead, ahead_end)
            if (WIDEST == 4 && vectors == 4) PANEL(6, 4);
            else if (vectors == 3) PANEL(WIDEST == 4 ? 6 : 4, 3);
            else if (vectors == 2) PANEL(6 * SCALE, 2);
            else PANEL(12, 1);
#undef PANEL
        }
    }
}

/* The device's arithmetic rate, for the benchmark's floor. Returns the multiply-adds done. */
static double multiply_add(int64_t rounds, float *sink) {
    enum { CHAINS = 12 };
    Vec sums[CHAINS], factor = splat(*sink), total = {0};
    UNROLL for (int chain = 0; chain < CHAINS; chain++) sums[chain] = splat(chain + 1.0f);
    for (int64_t round = 0; round < rounds; round++)
        UNROLL for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + factor;
    UNROLL for (int chain = 0; chain < CHAINS; chain++) total += sums[chain];
    for (int lane = 0; lane < LANES; lane++) *sink += total[lane];
    return (double)rounds * CHAINS * LANES;
}
