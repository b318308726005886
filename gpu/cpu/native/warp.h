/* Fetches another frame along the motion. Gathers are slow, but neighbouring pixels mostly move by the same whole
 * number of pixels, so a vector is fetched with plain loads, once for each different step among its lanes. */
#pragma once

#include "pictures.h"

/* A row of a prepared frame is these planes, one after another. A past has a count where a frame has its noise. */
enum { GUIDES = 3, NOISE, COUNT = NOISE, PLANES };
enum { MARGIN_PX = 32 }; /* either side of a plane: the edge repeats, and a load for one lane may stray by a vector */
enum { GUIDE_FIELDS = 6, GUIDE_BITS = 5, GUIDE_STEPS = (1 << GUIDE_BITS) - 1 };

typedef struct {
    Vec root[3], guides[GUIDE_FIELDS], count;
    Bits is_inside;
} Fetched;

INLINE int clamp_index(int index, int size) { return smaller(larger(index, 0), size - 1); }

INLINE float *planes_row(const Blend *blend, float *planes, int y) {
    return planes + (int64_t)clamp_index(y, blend->height) * PLANES * blend->plane_floats + MARGIN_PX;
}

INLINE Vec guide_steps(Bits packed, int field) {
    return __builtin_convertvector((packed >> (GUIDE_BITS * field)) & GUIDE_STEPS, Vec);
}

static void read_motion_row(const Blend *blend, int y, float *restrict right, float *restrict down) {
    const Picture motion = blend->motion;
    const float *restrict pairs = (const float *)value_address(&motion, y, 0, 0);
    const int width = blend->width;
    if (!motion.is_half && motion.pixel_stride == 8 && motion.channel_stride == 4)
        for (int x = 0; x < width; x++) right[x] = pairs[2 * x], down[x] = pairs[2 * x + 1];
    else
        for (int x = 0; x < width; x++) right[x] = value_at(&motion, y, x, 0), down[x] = value_at(&motion, y, x, 1);
}

INLINE Fetched fetch_in_place(const Blend *blend, int y, int x) {
    const float *row = planes_row(blend, blend->other, y) + x;
    const int64_t stride = blend->plane_floats;
    Fetched fetched = {.count = load(row + COUNT * stride), .is_inside = ~(Bits){0}};
    for (int c = 0; c < 3; c++) fetched.root[c] = load(row + c * stride);
    UNROLL for (int field = 0; field < GUIDE_FIELDS; field++)
        fetched.guides[field] = guide_steps((Bits)load(row + GUIDES * stride), field);
    return fetched;
}

INLINE void catmull_rom(Vec f, Vec weights[4]) {
    Vec g = 1 - f;
    weights[0] = -0.5f * f * g * g, weights[1] = 1 + f * f * (1.5f * f - 2.5f);
    weights[3] = -0.5f * f * f * g, weights[2] = 1 + g * g * (1.5f * g - 2.5f);
}

INLINE Vec bilinear(const Vec corners[4], const Vec weights[4]) {
    return corners[0] * weights[0] + corners[1] * weights[1] + corners[2] * weights[2] + corners[3] * weights[3];
}

INLINE Fetched fetch_moved(const Blend *blend, int y, int x, Vec right, Vec down) {
    static const float lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const int64_t stride = blend->plane_floats;
    Vec here_x = load(lanes) + (float)x, at_x = here_x + right, at_y = (float)y + down;
    Bits is_inside = (at_x >= -0.5f) & (at_x <= blend->width - 0.5f) & (here_x < (float)blend->width) &
                     (at_y >= -0.5f) & (at_y <= blend->height - 0.5f);
    at_x = choose(is_inside, at_x, here_x), at_y = choose(is_inside, at_y, splat(y));
    Bits column = __builtin_convertvector(at_x + 1, Bits) - 1, row = __builtin_convertvector(at_y + 1, Bits) - 1;
    Vec fx = at_x - __builtin_convertvector(column, Vec), fy = at_y - __builtin_convertvector(row, Vec);
    Vec across[4], along[4], guides[4] = {0}, counts[4] = {0};
    catmull_rom(fx, across), catmull_rom(fy, along);
    column -= __builtin_convertvector(load(lanes), Bits); /* now of lane 0, if it moved alike */

    Fetched fetched = {.is_inside = is_inside};
    Bits waiting = is_inside;
    for (int lane; (lane = first_lane(waiting)) < LANES;) {
        Bits alike = waiting & (column == column[lane]) & (row == row[lane]);
        const float *rows[4];
        for (int j = 0; j < 4; j++) rows[j] = planes_row(blend, blend->other, row[lane] - 1 + j) + column[lane];
        UNROLL for (int c = 0; c < 3; c++) {
            Vec sum = splat(0);
            UNROLL for (int j = 0; j < 4; j++) {
                const float *at = rows[j] + c * stride;
                sum += along[j] * (across[0] * load(at - 1) + across[1] * load(at) + across[2] * load(at + 1) +
                                   across[3] * load(at + 2));
            }
            fetched.root[c] = choose(alike, sum, fetched.root[c]);
        }
        UNROLL for (int corner = 0; corner < 4; corner++) {
            const float *at = rows[1 + corner / 2] + corner % 2;
            guides[corner] = choose(alike, load(at + GUIDES * stride), guides[corner]);
            counts[corner] = choose(alike, load(at + COUNT * stride), counts[corner]);
        }
        waiting &= ~alike;
    }

    Vec weights[4] = {(1 - fx) * (1 - fy), fx * (1 - fy), (1 - fx) * fy, fx * fy};
    fetched.count = bilinear(counts, weights);
    UNROLL for (int field = 0; field < GUIDE_FIELDS; field++) {
        Vec steps[4];
        UNROLL for (int corner = 0; corner < 4; corner++) steps[corner] = guide_steps((Bits)guides[corner], field);
        fetched.guides[field] = bilinear(steps, weights);
    }
    return fetched;
}

/* Adds to `motion` the older motion, which is in `other` as packed pairs, from where the first leads. */
static void chain_rows(const Blend *blend, int top, int bottom, float *spare) {
    const int height = blend->height, width = blend->width;
    float *right = spare, *down = spare + blend->plane_floats;
    for (int y = top; y < bottom; y++) {
        float *out = blend->out + (int64_t)y * width * 2;
        read_motion_row(blend, y, right, down);
        for (int x = 0; x < width; x++) {
            float at_x = x + right[x], at_y = y + down[x];
            out[2 * x] = right[x], out[2 * x + 1] = down[x];
            if (!(at_x >= -0.5f && at_x <= width - 0.5f && at_y >= -0.5f && at_y <= height - 0.5f)) continue;
            int column = (int)(at_x + 1) - 1, row = (int)(at_y + 1) - 1;
            float fx = at_x - column, fy = at_y - row;
            const float *upper = blend->other + (int64_t)clamp_index(row, height) * width * 2;
            const float *lower = blend->other + (int64_t)clamp_index(row + 1, height) * width * 2;
            for (int axis = 0; axis < 2; axis++) {
                int left = 2 * clamp_index(column, width) + axis, next = 2 * clamp_index(column + 1, width) + axis;
                out[2 * x + axis] += (1 - fy) * ((1 - fx) * upper[left] + fx * upper[next]) +
                                     fy * ((1 - fx) * lower[left] + fx * lower[next]);
            }
        }
    }
}
