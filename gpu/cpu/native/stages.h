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
        for (int i = 0; i < 3 * count; i += LANES) {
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

INLINE void scatter(const float *values, int count, float *to, int64_t pixel_floats, int64_t channel_floats) {
    for (int i = 0; i < count; i++) {
        if (channel_floats == 1) memcpy(to + i * pixel_floats, values + 3 * i, 12);
        else
            for (int channel = 0; channel < 3; channel++)
                to[i * pixel_floats + channel * channel_floats] = values[3 * i + channel];
    }
}

/* Part of row `y` of the tile. The channels of an absent guide, and the padding, are left as they are. */
INLINE void encode_row(const Frame *frame, int y, int left, int right, float *row, int64_t pixel_floats,
                       int64_t channel_floats) {
    float values[CHUNK_FLOATS];
    int end = smaller(frame->left + right, frame->right);
    for (int x = frame->left + left; x < end; x += CHUNK_PX) {
        int count = smaller(CHUNK_PX, end - x);
        float *to = row + (x - frame->left) * pixel_floats;
        read_main_chunk(frame, frame->top + y, x, count, values);
        for (int i = 0; i < 3 * count; i += LANES) store(values + i, encode_main(frame, load(values + i)));
        scatter(values, count, to, pixel_floats, channel_floats);
        if (frame->albedo.data) {
            read_chunk(&frame->albedo, frame->top + y, x, count, values);
            for (int i = 0; i < 3 * count; i += LANES) store(values + i, clamp(load(values + i), 0, 1));
            scatter(values, count, to + 3 * channel_floats, pixel_floats, channel_floats);
        }
        if (frame->normal.data) {
            read_chunk(&frame->normal, frame->top + y, x, count, values);
            for (int i = 0; i < 3 * count; i += LANES) store(values + i, clamp(load(values + i), -1, 1) * 0.5f + 0.5f);
            scatter(values, count, to + 6 * channel_floats, pixel_floats, channel_floats);
        }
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

static void encode_tensor_row(const Frame *frame, const Tensor *tensor, int y, int left, int right) {
    float *row = tensor_row(tensor, y);
    int is_inside = y < frame->bottom - frame->top, written_px = is_inside ? frame->right - frame->left : 0;
    /* The ring may hold an earlier call's guides, or a wider tile's pixels. */
    int has_every_channel = tensor->channels == 3 * (1 + !!frame->albedo.data + !!frame->normal.data);
    size_t first_zero = has_every_channel ? smaller(larger(written_px, left), right) : left;
    memset(row + first_zero * tensor->pixel_floats, 0, (right - first_zero) * tensor->pixel_floats * sizeof(float));
    if (is_inside) encode_row(frame, y, left, right, row, tensor->pixel_floats, 1);
}

static void encode_planes(const Frame *frame, float *planes, int64_t row_floats, int64_t plane_floats) {
    for (int y = 0; y < frame->bottom - frame->top; y++)
        encode_row(frame, y, 0, frame->right - frame->left, planes + y * row_floats, 1, plane_floats);
}

static void decode_planes(const Frame *frame, const float *planes, int64_t row_floats, int64_t plane_floats) {
    for (int y = 0; y < frame->bottom - frame->top; y++)
        decode_row(frame, y, 0, frame->right - frame->left, planes + y * row_floats, 1, plane_floats);
}
