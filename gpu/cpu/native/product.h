/* The matrix product at one Winograd position: a group of tiles, times inputs by outputs.
 * A group is laid out [vector of channels][tile][lane], so that every offset in the inner loop is a constant. */
#pragma once

#include <string.h>

#include "kernel.h"
#include "vector.h"

enum { BLOCK_FLOATS = GROUP_TILES * LANES, LINE_BYTES = 64 };

typedef struct {
    int channels[2], first_block[2]; /* the source's, then the skip's; each starts on a whole vector */
    int outputs, groups, group_floats;
} Product;

INLINE void add_input(int tiles, int vectors, Vec sums[GROUP_TILES][4], const float *lane, const float *weights) {
    Vec filter[4];
    UNROLL for (int v = 0; v < vectors; v++) filter[v] = load(weights + v * LANES);
    UNROLL for (int tile = 0; tile < tiles; tile++)
        UNROLL for (int v = 0; v < vectors; v++) sums[tile][v] += lane[tile * LANES] * filter[v];
}

/* Keeps `tiles` by `vectors` sums in registers, and meanwhile prefetches the weights and tiles that come next. */
INLINE void multiply_panel(int tiles, int vectors, const Product *product, const float *group, const float *weights,
                           float *to, const char *next_weights, const float *next_group) {
    Vec sums[GROUP_TILES][4];
    int64_t outputs = product->outputs;
    UNROLL for (int tile = 0; tile < tiles; tile++)
        UNROLL for (int v = 0; v < vectors; v++) sums[tile][v] = splat(0);
    for (int part = 0; part < 2; part++) {
        const float *block = group + product->first_block[part] * BLOCK_FLOATS;
        const char *next_tiles = (const char *)(next_group + product->first_block[part] * BLOCK_FLOATS);
        int left = product->channels[part];
        for (; left >= LANES; left -= LANES, block += BLOCK_FLOATS, next_tiles += BLOCK_FLOATS * 4) {
            UNROLL for (int lane = 0; lane < LANES; lane++, weights += outputs, next_weights += LINE_BYTES) {
                if (vectors > 1) __builtin_prefetch(next_weights, 0, 2);
                if (lane * LINE_BYTES < BLOCK_FLOATS * 4) __builtin_prefetch(next_tiles + lane * LINE_BYTES);
                add_input(tiles, vectors, sums, block + lane, weights);
            }
        }
        _Pragma("GCC unroll 1") for (int lane = 0; lane < left; lane++, weights += outputs) {
            __builtin_prefetch(next_tiles + lane * LINE_BYTES);
            add_input(tiles, vectors, sums, block + lane, weights);
        }
    }
    UNROLL for (int tile = 0; tile < tiles; tile++)
        UNROLL for (int v = 0; v < vectors; v++) store(to + v * BLOCK_FLOATS + tile * LANES, sums[tile][v]);
}

/* Sixteen outputs fill one vector, so each input loaded would feed just one multiply-add and loads would be the limit.
 * Inputs are therefore loaded two at a time, against weights that alternate between the two. */
INLINE int is_paired(int outputs) { return LANES == 16 && outputs == LANES; }

static void multiply_paired(const Product *product, const float *group, const float *weights, float *to) {
    typedef double Pairs __attribute__((vector_size(LANES * 4)));
    Vec sums[GROUP_TILES][2];
    UNROLL for (int tile = 0; tile < GROUP_TILES; tile++) sums[tile][0] = sums[tile][1] = splat(0);
    for (int part = 0; part < 2; part++) {
        const float *block = group + product->first_block[part] * BLOCK_FLOATS;
        for (int left = product->channels[part]; left > 0; left -= LANES, block += BLOCK_FLOATS) {
            _Pragma("GCC unroll 1") for (int lane = 0; lane < smaller(left, LANES); lane += 2, weights += 2 * LANES) {
                __builtin_prefetch(block + product->group_floats + lane * LANES);
                __builtin_prefetch(block + product->group_floats + (lane + 1) * LANES);
                UNROLL for (int tile = 0; tile < GROUP_TILES; tile++) {
                    double pair;
                    memcpy(&pair, block + tile * LANES + lane, sizeof pair);
                    UNROLL for (int v = 0; v < 2; v++)
                        sums[tile][v] += (Vec)(pair - (Pairs){0}) * load(weights + v * LANES);
                }
            }
        }
    }
    UNROLL for (int tile = 0; tile < GROUP_TILES; tile++)
        store(to + tile * LANES, add_pairs(sums[tile][0], sums[tile][1]));
}

INLINE void multiply_groups(int tiles, int vectors, const Product *product, const float *from, const float *weights,
                            float *to, const char **ahead, const char *ahead_end) {
    for (int group = 0; group < product->groups; group++, from += product->group_floats, to += product->group_floats) {
        for (int tile = 0; tile < GROUP_TILES; tile += tiles) {
            const char *next_weights = *ahead < ahead_end ? *ahead : (const char *)weights;
            *ahead += (product->channels[0] + product->channels[1]) * LINE_BYTES;
            multiply_panel(tiles, vectors, product, from + tile * LANES, weights, to + tile * LANES, next_weights,
                           from + product->group_floats);
        }
    }
}

static __attribute__((noinline)) void multiply(const Product *product, const float *from, const float *weights,
                                               float *to, const char *ahead, const char *ahead_end) {
    enum { ROOMY = REGISTERS >= 32, WIDEST = ROOMY ? 4 : 2 };
    if (is_paired(product->outputs)) {
        for (int at = 0; at < product->groups * product->group_floats; at += product->group_floats)
            multiply_paired(product, from + at, weights, to + at);
        return;
    }
    for (int left = product->outputs / LANES, vectors; left > 0; left -= vectors) {
        /* A panel one vector wide is bound by loads, so none is left over if that can be helped. */
        vectors = ROOMY && left == 5 ? 3 : smaller(left, WIDEST);
        if (ROOMY && vectors == 4) multiply_groups(6, 4, product, from, weights, to, &ahead, ahead_end);
        else if (ROOMY && vectors == 3) multiply_groups(6, 3, product, from, weights, to, &ahead, ahead_end);
        else if (vectors == 2) multiply_groups(ROOMY ? 12 : 6, 2, product, from, weights, to, &ahead, ahead_end);
        else multiply_groups(12, 1, product, from, weights, to, &ahead, ahead_end);
        weights += vectors * LANES, to += vectors * BLOCK_FLOATS;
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
