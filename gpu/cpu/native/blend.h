/* The temporal blend of gpu/blend.py. A band of rows passes through three stages, with a ring of rows between them. */
#pragma once

#include "warp.h"

enum { DIFFERENCE_RADIUS_PX = 3, CHANGE_RADIUS_PX = 2, RING_ROWS = 8 };
/* A row of the ring starts with the planes of a prepared frame. */
enum { DIFFERENCE = PLANES, MATCH = DIFFERENCE + 3, PAST_COUNT, CHANGE, RING_PLANES };
enum { SUM_PLANES = 4 }; /* after the ring; blender.py counts on both */

enum { BLOCK_PX = 8, LIGHT_ROW_STEP = 4, LIGHT_SUMS = 7 };

#define MOST_CHANGE 1e6f
#define BRIGHTEST 1e24f
#define DARKEST_ROOT 1e-15f /* a past that fades to black would otherwise end in denormals, which are slow */
#define LEAST_NOISE_SHARE 1e-4f
#define LEAST_NOISE 1e-18f

/* Clamps a row of a picture into three planes. NaN and infinity become 0. */
static void split_row(const Blend *blend, const Picture *picture, int y, float *planes, float low, float high) {
    float chunk[CHUNK_FLOATS];
    const int64_t stride = blend->plane_floats;
    for (int x = 0; x < blend->width; x += CHUNK_PX) {
        int count = smaller(CHUNK_PX, blend->width - x);
        read_chunk(picture, y, x, count, chunk);
        for (int i = 0; i < 3 * count; i += LANES) {
            Vec value = load(chunk + i);
            store(chunk + i, clamp(value + value * 0.0f, low, high));
        }
        float *restrict red = planes + x, *restrict green = red + stride, *restrict blue = green + stride;
        for (int i = 0; i < count; i++) red[i] = chunk[3 * i], green[i] = chunk[3 * i + 1], blue[i] = chunk[3 * i + 2];
    }
}

static void add_guide(const Blend *blend, const Picture *guide, int y, float low, int shift, float *row, float *spare) {
    if (!guide->data) return;
    const int64_t stride = blend->plane_floats;
    const float steps_per_unit = GUIDE_STEPS / (1 - low);
    split_row(blend, guide, y, spare, low, 1);
    for (int x = 0; x < blend->width; x += LANES) {
        Bits packed = (Bits)load(row + GUIDES * stride + x);
        for (int c = 0; c < 3; c++) {
            Vec steps = (load(spare + c * stride + x) - low) * steps_per_unit;
            packed |= __builtin_convertvector(steps, Bits) << (shift + GUIDE_BITS * c);
        }
        store(row + GUIDES * stride + x, (Vec)packed);
    }
}

static void prepare_row(const Blend *blend, int y, float *row, float *spare) {
    const int64_t stride = blend->plane_floats;
    split_row(blend, &blend->denoised, y, row, 0, BRIGHTEST);
    split_row(blend, &blend->noisy, y, spare, 0, BRIGHTEST);
    for (int x = 0; x < blend->width; x += LANES) {
        Vec noise = splat(0);
        for (int c = 0; c < 3; c++) {
            Vec denoised = load(row + c * stride + x), root = square_root(denoised);
            Vec removed = square_root(load(spare + c * stride + x)) - root;
            noise += removed * removed + LEAST_NOISE_SHARE * denoised;
            store(row + c * stride + x, root);
        }
        store(row + NOISE * stride + x, noise * (1.0f / 3) + LEAST_NOISE);
        store(row + GUIDES * stride + x, splat(0));
    }
    add_guide(blend, &blend->albedo, y, 0, 0, row, spare);
    add_guide(blend, &blend->normal, y, -1, 3 * GUIDE_BITS, row, spare);
}

INLINE void repeat_edges(float *plane, int width) {
    for (int i = 1; i <= DIFFERENCE_RADIUS_PX; i++) plane[-i] = plane[0], plane[width - 1 + i] = plane[width - 1];
}

static void repeat_all_edges(const Blend *blend, float *row) {
    for (int plane = 0; plane < PLANES; plane++) repeat_edges(row + plane * blend->plane_floats, blend->width);
}

INLINE float *ring_row(const Blend *blend, float *ring, int y) {
    return ring + clamp_index(y, blend->height) % RING_ROWS * RING_PLANES * blend->plane_floats + MARGIN_PX;
}

static void compare_row(const Blend *blend, int y, float *row, float *spare) {
    const int64_t stride = blend->plane_floats;
    if (blend->now) memcpy(row, planes_row(blend, blend->now, y), (PLANES * stride - MARGIN_PX) * sizeof(float));
    else prepare_row(blend, y, row, spare);
    if (blend->motion.data) read_motion_row(blend, y, spare, spare + stride);
    for (int x = 0; x < blend->width; x += LANES) {
        Fetched other = blend->motion.data ? fetch_moved(blend, y, x, load(spare + x), load(spare + stride + x))
                                           : fetch_in_place(blend, y, x);
        Bits own_guides = (Bits)load(row + GUIDES * stride + x);
        Vec mismatch = splat(0);
        UNROLL for (int field = 0; field < GUIDE_FIELDS; field++) {
            Vec apart = other.guides[field] - guide_steps(own_guides, field);
            mismatch += apart * apart;
        }
        for (int c = 0; c < 3; c++) {
            Vec difference = maximum(other.root[c], splat(0)) - load(row + c * stride + x);
            store(row + (DIFFERENCE + c) * stride + x, choose(other.is_inside, difference, splat(0)));
        }
        store(row + MATCH * stride + x, choose(other.is_inside, exponential(-blend->guide_gain * mismatch), splat(0)));
        store(row + PAST_COUNT * stride + x, other.count);
    }
}

INLINE int blocks_in(int size_px) { return (size_px + BLOCK_PX - 1) / BLOCK_PX; }

/* Adds to the sums of the blocks that start in these rows. */
static void sum_light_rows(const Blend *blend, int top, int bottom, float *ring) {
    static const int planes[LIGHT_SUMS] = {0, 1, 2, DIFFERENCE, DIFFERENCE + 1, DIFFERENCE + 2, NOISE};
    const int64_t stride = blend->plane_floats;
    const int blocks = blocks_in(blend->width), end = smaller(blocks_in(bottom) * BLOCK_PX, blend->height);
    float *row = ring + MARGIN_PX, *spare = row + RING_PLANES * stride;
    for (int y = blocks_in(top) * BLOCK_PX; y < end; y += LIGHT_ROW_STEP) {
        compare_row(blend, y, row, spare);
        float *sums = blend->light + (int64_t)(y / BLOCK_PX) * blocks * LIGHT_SUMS;
        for (int i = 0; i < LIGHT_SUMS; i++) {
            for (int x = 0; x < blend->width; x += LANES)
                store(spare + x, load(row + planes[i] * stride + x) * load(row + MATCH * stride + x));
            memset(spare + blend->width, 0, BLOCK_PX * sizeof(float));
            for (int block = 0; block < blocks; block++) {
                const float *at = spare + block * BLOCK_PX;
                sums[block * LIGHT_SUMS + i] += ((at[0] + at[4]) + (at[1] + at[5])) + ((at[2] + at[6]) + (at[3] + at[7]));
            }
        }
    }
}

/* Scales the other frame's roots by the gains, which are linear between the blocks' centres. */
static void relight_row(const Blend *blend, int y, float *row, float *gains) {
    const int64_t stride = blend->plane_floats;
    const int blocks = blocks_in(blend->width), rows = blocks_in(blend->height), below = (y + BLOCK_PX / 2) / BLOCK_PX;
    const float *upper = blend->light + (int64_t)clamp_index(below - 1, rows) * blocks * 3;
    const float *lower = blend->light + (int64_t)clamp_index(below, rows) * blocks * 3;
    const float down = ((y + BLOCK_PX / 2) % BLOCK_PX + 0.5f) / BLOCK_PX;
    for (int c = 0; c < 3; c++) {
        float left = upper[c] + down * (lower[c] - upper[c]);
        for (int block = 0; block <= blocks; block++) {
            const int at = 3 * smaller(block, blocks - 1) + c;
            const float right = upper[at] + down * (lower[at] - upper[at]);
            float *between = gains + block * BLOCK_PX - BLOCK_PX / 2;
            for (int i = 0; i < BLOCK_PX; i++) between[i] = left + (i + 0.5f) / BLOCK_PX * (right - left);
            left = right;
        }
        for (int x = 0; x < blend->width; x += LANES) {
            float *difference = row + (DIFFERENCE + c) * stride + x;
            Vec added = (load(gains + x) - 1) * (load(row + c * stride + x) + load(difference));
            store(difference, load(difference) + choose(load(row + MATCH * stride + x) > 0, added, splat(0)));
        }
    }
}

INLINE void sum_down(const Blend *blend, float *ring, int y, int plane, int radius, float *sums) {
    const float *rows[2 * DIFFERENCE_RADIUS_PX + 1];
    for (int i = 0; i <= 2 * radius; i++) rows[i] = ring_row(blend, ring, y - radius + i) + plane * blend->plane_floats;
    for (int x = 0; x < blend->width; x += LANES) {
        Vec sum = load(rows[0] + x);
        UNROLL for (int i = 1; i <= 2 * radius; i++) sum += load(rows[i] + x);
        store(sums + x, sum);
    }
    repeat_edges(sums, blend->width);
}

INLINE Vec mean_across(const float *sums, int radius) {
    Vec sum = load(sums - radius);
    UNROLL for (int i = 1 - radius; i <= radius; i++) sum += load(sums + i);
    return sum * (1.0f / ((2 * radius + 1) * (2 * radius + 1)));
}

static void change_row(const Blend *blend, int y, float *ring, float *sums) {
    const int64_t stride = blend->plane_floats;
    for (int c = 0; c < SUM_PLANES; c++)
        sum_down(blend, ring, y, c < 3 ? DIFFERENCE + c : NOISE, DIFFERENCE_RADIUS_PX, sums + c * stride);
    float *change = ring_row(blend, ring, y) + CHANGE * stride;
    for (int x = 0; x < blend->width; x += LANES) {
        Vec power = splat(0);
        for (int c = 0; c < 3; c++) {
            Vec mean = mean_across(sums + c * stride + x, DIFFERENCE_RADIUS_PX);
            power += mean * mean;
        }
        store(change + x, power / (3 * mean_across(sums + 3 * stride + x, DIFFERENCE_RADIUS_PX)));
    }
}

static void write_squares(const Blend *blend, int y, const float *roots) {
    const float *restrict red = roots, *restrict green = red + blend->plane_floats;
    const float *restrict blue = green + blend->plane_floats;
    float *restrict out = blend->out + (int64_t)y * blend->width * 3;
    for (int x = 0, width = blend->width; x < width; x++)
        out[3 * x] = red[x] * red[x], out[3 * x + 1] = green[x] * green[x], out[3 * x + 2] = blue[x] * blue[x];
}

static void mix_row(const Blend *blend, int y, float *ring, float *sums) {
    const int64_t stride = blend->plane_floats;
    const float *row = ring_row(blend, ring, y), *so_far = blend->so_far ? planes_row(blend, blend->so_far, y) : row;
    float *target = planes_row(blend, blend->target, y), *rejected = sums + stride;
    sum_down(blend, ring, y, CHANGE, CHANGE_RADIUS_PX, sums);
    for (int x = 0; x < blend->width; x += LANES) {
        Vec change = minimum(blend->change_gain * mean_across(sums + x, CHANGE_RADIUS_PX), splat(MOST_CHANGE));
        Vec distrust = change * (blend->gentle_distrust + blend->steep_distrust * change * change);
        Vec trust = load(row + MATCH * stride + x) / (1 + distrust);
        Vec worth = minimum(load(row + PAST_COUNT * stride + x), splat(blend->most_frames));
        Vec weight = blend->most_frames ? trust * worth : trust;
        Vec count = weight + (blend->so_far ? load(so_far + COUNT * stride + x) : splat(1)), share = weight / count;
        for (int c = 0; c < 3; c++) {
            Vec mean = load(so_far + c * stride + x), own = load(row + c * stride + x);
            mean += share * (own - mean + load(row + (DIFFERENCE + c) * stride + x));
            store(target + c * stride + x, choose(mean > DARKEST_ROOT, mean, splat(0)));
        }
        store(target + GUIDES * stride + x, load(row + GUIDES * stride + x));
        store(target + COUNT * stride + x, count);
        store(rejected + x, 1 - trust);
    }
    repeat_all_edges(blend, target);
    if (blend->out) write_squares(blend, y, target);
    if (blend->rejected) memcpy(blend->rejected + (int64_t)y * blend->width, rejected, blend->width * sizeof(float));
}

static void blend_rows(const Blend *blend, int top, int bottom, float *ring) {
    float *spare = ring + RING_ROWS * RING_PLANES * blend->plane_floats + MARGIN_PX;
    const int lag = DIFFERENCE_RADIUS_PX + CHANGE_RADIUS_PX;
    for (int y = top - lag; y < bottom + lag; y++) {
        int changed = y - DIFFERENCE_RADIUS_PX;
        if (y >= 0 && y < blend->height) {
            compare_row(blend, y, ring_row(blend, ring, y), spare);
            relight_row(blend, y, ring_row(blend, ring, y), spare);
        }
        if (changed >= larger(top - CHANGE_RADIUS_PX, 0) && changed < blend->height)
            change_row(blend, changed, ring, spare);
        if (y - lag >= top) mix_row(blend, y - lag, ring, spare);
    }
}

static void prepare_rows(const Blend *blend, int top, int bottom, float *spare) {
    for (int y = top; y < bottom; y++) {
        prepare_row(blend, y, planes_row(blend, blend->target, y), spare);
        repeat_all_edges(blend, planes_row(blend, blend->target, y));
    }
}
