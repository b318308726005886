/* Reads the caller's arrays, with the repair of gpu/repair.py applied on the way. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernel.h"
#include "vector.h"

enum { CHUNK_PX = 256, CHUNK_FLOATS = 3 * CHUNK_PX };
#define OUTLIER_RATIO 1e6

INLINE float from_half(uint16_t half) {
    union { uint32_t bits; float value; } magnitude = {(uint32_t)(half & 0x7fff) << 13};
    if ((half & 0x7c00) == 0x7c00) magnitude.bits |= 0x7f800000;
    else if (half & 0x7c00) magnitude.bits += (127 - 15) << 23;
    else magnitude.value = (half & 0x3ff) * 0x1p-24f;
    return half & 0x8000 ? -magnitude.value : magnitude.value;
}

INLINE char *value_address(const Picture *picture, int y, int x, int channel) {
    return picture->data + y * picture->row_stride + x * picture->pixel_stride + channel * picture->channel_stride;
}

INLINE float value_at(const Picture *picture, int y, int x, int channel) {
    const char *address = value_address(picture, y, x, channel);
    return picture->is_half ? from_half(*(const uint16_t *)address) : *(const float *)address;
}

INLINE int is_packed(const Picture *picture) {
    return !picture->is_half && picture->pixel_stride == 12 && picture->channel_stride == 4;
}

/* For prefetching, which may go past the last row; null where there is nothing to gain. */
INLINE const char *address_below(const Picture *picture, int y, int x) {
    return picture->data && is_packed(picture) ? value_address(picture, y + 1, x, 0) : NULL;
}

/* Copies `count` pixels, and zeros after them up to a whole vector. */
static void read_chunk(const Picture *picture, int y, int x, int count, float *values) {
    if (is_packed(picture)) memcpy(values, value_address(picture, y, x, 0), count * 12);
    else
        for (int i = 0; i < count; i++)
            for (int channel = 0; channel < 3; channel++)
                values[3 * i + channel] = value_at(picture, y, x + i, channel);
    for (int i = 3 * count; i % LANES; i++) values[i] = 0;
}

#define FOR_NEIGHBOURS(frame, y, x, row, column)                                           \
    for (int row = larger(y - 1, 0); row < smaller(y + 2, frame->height); row++)           \
        for (int column = larger(x - 1, 0); column < smaller(x + 2, frame->width); column++) \
            if (row != y || column != x)

static int is_fault(const Frame *frame, int y, int x, int channel) {
    float value = value_at(&frame->image, y, x, channel), brightest = 0;
    if (!isfinite(value)) return 1;
    if (value <= frame->repair_above) return 0;
    FOR_NEIGHBOURS(frame, y, x, row, column) {
        float neighbour = value_at(&frame->image, row, column, channel);
        if (isfinite(neighbour) && neighbour > brightest) brightest = neighbour;
    }
    return value > OUTLIER_RATIO * brightest;
}

static float mean_of_sound_neighbours(const Frame *frame, int y, int x, int channel) {
    double sum = 0;
    int count = 0;
    FOR_NEIGHBOURS(frame, y, x, row, column) {
        if (is_fault(frame, row, column, channel)) continue;
        sum += value_at(&frame->image, row, column, channel);
        count++;
    }
    return (float)(sum / larger(count, 1));
}

static void read_main_chunk(const Frame *frame, int y, int x, int count, float *values) {
    read_chunk(&frame->image, y, x, count, values);
    if (frame->repair_above == 0) return;
    for (int i = 0; i < 3 * count; i++)
        if (!(fabsf(values[i]) <= frame->repair_above) && is_fault(frame, y, x + i / 3, i % 3))
            values[i] = mean_of_sound_neighbours(frame, y, x + i / 3, i % 3);
}
