/* The steps before and after the network: survey for exposure and repair, encode, decode. */
#pragma once

#include "curves.h"
#include "pictures.h"

enum { BIN_PX = 16, CHUNK_BINS = CHUNK_PX / BIN_PX };
#define DARKEST 1e-8f

INLINE int bin_edge(int bin, int size) { return (int)((int64_t)bin * size / ((size + BIN_PX - 1) / BIN_PX)); }

/* Adds up the columns of a few bins, each value over BIN_PX so that the largest floats cannot overflow. */
static void survey_columns(const Frame *frame, int top, int bottom, int x, int count, float *sums, Survey *survey) {
    float values[CHUNK_FLOATS];
    Bits exponents = {0}, lit_count = {0};
    Vec largest = {0};
    memset(sums, 0, sizeof values);
    for (int y = top; y < bottom; y++) {
        read_main_chunk(frame, y, x, count, values);
        const char *below = address_below(&frame->image, y, x);
        for (int i = 0; i < 3 * count; i += LANES) {
            if (below) __builtin_prefetch(below + 4 * i);
            Vec value = load(values + i);
            Bits is_finite = ((Bits)value & 0x7f800000) != 0x7f800000, is_lit = is_finite & (value > DARKEST);
            exponents += is_lit & (((Bits)value >> 23) - 127);
            lit_count -= is_lit;
            largest = maximum(choose(is_finite, value, splat(INFINITY)), largest);
            store(sums + i, load(sums + i) + clamp(linear_light(frame, value), 0, FLT_MAX) * (1.0f / BIN_PX));
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        survey->exponent_sum += exponents[lane];
        survey->lit_count += lit_count[lane];
        if (largest[lane] > survey->largest) survey->largest = largest[lane];
    }
}

static void survey_bins(const Frame *frame, int first_bin_row, int end_bin_row, double *bins, Survey *survey) {
    int bins_across = (frame->width + BIN_PX - 1) / BIN_PX;
    float sums[CHUNK_FLOATS];
    for (int bin_row = first_bin_row; bin_row < end_bin_row; bin_row++) {
        int top = bin_edge(bin_row, frame->height), bottom = bin_edge(bin_row + 1, frame->height);
        for (int first = 0; first < bins_across; first += CHUNK_BINS) {
            int end = smaller(first + CHUNK_BINS, bins_across), x = bin_edge(first, frame->width);
            survey_columns(frame, top, bottom, x, bin_edge(end, frame->width) - x, sums, survey);
            for (int bin = first; bin < end; bin++) {
                int left = bin_edge(bin, frame->width) - x, right = bin_edge(bin + 1, frame->width) - x;
                double luminance = 0;
                for (int i = left; i < right; i++)
                    luminance += 0.212671 * sums[3 * i] + 0.715160 * sums[3 * i + 1] + 0.072169 * sums[3 * i + 2];
                bins[(int64_t)bin_row * bins_across + bin] = luminance * BIN_PX / ((right - left) * (bottom - top));
            }
        }
    }
}

/* One image's share of a chunk; the spare floats let a pixel be moved as four. */
typedef float Chunk[CHUNK_FLOATS + 4];

INLINE void encode_chunk(const Frame *frame, int y, int x, int count, Chunk chunks[3]) {
    read_main_chunk(frame, y, x, count, chunks[0]);
    if (frame->albedo.data) read_chunk(&frame->albedo, y, x, count, chunks[1]);
    if (frame->normal.data) read_chunk(&frame->normal, y, x, count, chunks[2]);
    /* The next row arrives from memory while the curve is worked out. */
    const char *below[3] = {address_below(&frame->image, y, x), address_below(&frame->albedo, y, x),
                            address_below(&frame->normal, y, x)};
    for (int i = 0; i < 3 * count; i += LANES) {
        UNROLL for (int image = 0; image < 3; image++)
            if (below[image]) __builtin_prefetch(below[image] + 4 * i, 0, 2);
        store(chunks[0] + i, encode_main(frame, load(chunks[0] + i)));
        if (frame->albedo.data) store(chunks[1] + i, clamp(load(chunks[1] + i), 0, 1));
        if (frame->normal.data) store(chunks[2] + i, clamp(load(chunks[2] + i), -1, 1) * 0.5f + 0.5f);
    }
}

INLINE void decode_row(const Frame *frame, int y, int left, int right, const float *row, int64_t pixel_floats,
                       int64_t channel_floats) {
    float values[CHUNK_FLOATS] = {0};
    y += frame->top;
    if (y < frame->keep_top || y >= frame->keep_bottom) return;
    int end = smaller(frame->left + right, frame->keep_right);
    for (int x = larger(frame->left + left, frame->keep_left); x < end; x += CHUNK_PX) {
        int count = smaller(CHUNK_PX, end - x);
        const float *from = row + (x - frame->left) * pixel_floats;
        for (int i = 0; i < count; i++)
            for (int channel = 0; channel < 3; channel++)
                values[3 * i + channel] = from[i * pixel_floats + channel * channel_floats];
        for (int i = 0; i < 3 * count; i += LANES) store(values + i, decode_main(frame, load(values + i)));
        if (is_packed(&frame->out)) memcpy(value_address(&frame->out, y, x, 0), values, count * 12);
        else
            for (int i = 0; i < 3 * count; i++) *(float *)value_address(&frame->out, y, x + i / 3, i % 3) = values[i];
    }
}

/* A pixel's fourth float is overwritten by the next image's first, or lands in a lane that has no weight. */
INLINE void interleave(Chunk chunks[3], int images, int count, float *to, int pixel_floats) {
    for (int i = 0; i < count; i++, to += pixel_floats)
        UNROLL for (int image = 0; image < images; image++) memcpy(to + 3 * image, chunks[image] + 3 * i, 16);
}

static void encode_tensor_rows(const Frame *frame, const Tensor *tensor, int top, int bottom, int left, int right) {
    Chunk chunks[3] = {{0}};
    for (int y = top; y < bottom; y++) {
        float *row = tensor_row(tensor, y);
        int end = y < frame->bottom - frame->top ? larger(smaller(right, frame->right - frame->left), left) : left;
        for (int x = left; x < end; x += CHUNK_PX) {
            int count = smaller(CHUNK_PX, end - x);
            float *to = row + (int64_t)x * tensor->pixel_floats;
            encode_chunk(frame, frame->top + y, frame->left + x, count, chunks);
            if (tensor->channels == 9) interleave(chunks, 3, count, to, tensor->pixel_floats);
            else if (tensor->channels == 6) interleave(chunks, 2, count, to, tensor->pixel_floats);
            else interleave(chunks, 1, count, to, tensor->pixel_floats);
        }
        /* The padding: this slot of the ring held another row. */
        memset(row + (int64_t)end * tensor->pixel_floats, 0, sizeof(float) * (right - end) * tensor->pixel_floats);
    }
}

/* Leaves the padding, and the planes of an absent guide, as they are. */
static void encode_planes(const Frame *frame, float *planes, int64_t row_floats, int64_t plane_floats) {
    Chunk chunks[3];
    int channels = 3 * (1 + !!frame->albedo.data + !!frame->normal.data);
    for (int y = frame->top; y < frame->bottom; y++, planes += row_floats) {
        for (int x = frame->left; x < frame->right; x += CHUNK_PX) {
            int count = smaller(CHUNK_PX, frame->right - x);
            encode_chunk(frame, y, x, count, chunks);
            for (int channel = 0; channel < channels; channel++)
                for (int i = 0; i < count; i++)
                    planes[channel * plane_floats + x - frame->left + i] = chunks[channel / 3][3 * i + channel % 3];
        }
    }
}

static void decode_planes(const Frame *frame, const float *planes, int64_t row_floats, int64_t plane_floats) {
    for (int y = 0; y < frame->bottom - frame->top; y++)
        decode_row(frame, y, 0, frame->right - frame->left, planes + y * row_floats, 1, plane_floats);
}
