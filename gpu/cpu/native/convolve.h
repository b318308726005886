/* One item of a layer: a run of tiles is transformed, multiplied and transformed back while it is in cache.
 * Upsampling and joining are folded into the read; bias, ReLU and pooling into the write.
 *
 * The scratch has 37 slots. Position p is read from slot p + 1 and its product lands in slot p, which is still warm. */
#pragma once

#include "product.h"
#include "winograd.h"

typedef struct {
    int top, left, across; /* the step's first row; the strip's first column of tiles, and how many it has */
    int first, count;      /* this item's tiles, counted from the strip's first in the step */
    int group_floats, position_floats;
} Batch;

INLINE int tile_offset(const Batch *batch, int tile) {
    return tile / GROUP_TILES * batch->group_floats + tile % GROUP_TILES * LANES;
}

INLINE void read_tiles(const Batch *batch, const Tensor *tensor, int is_upsampled, float *to) {
    int row = batch->first / batch->across, column = batch->first % batch->across;
    int pixel_floats = tensor->pixel_floats, position_floats = batch->position_floats;
    for (int tile = 0; tile < batch->count; row++, column = 0) {
        const float *rows[6];
        for (int y = 0; y < 6; y++) rows[y] = tensor_row(tensor, ((batch->top + 4 * row) >> is_upsampled) - 1 + y);
        for (; column < batch->across && tile < batch->count; column++, tile++) {
            int64_t at = (int64_t)((4 * (batch->left + column) >> is_upsampled) - 1) * pixel_floats;
            float *block = to + tile_offset(batch, tile);
            for (int channel = 0; channel < pixel_floats; channel += LANES, block += BLOCK_FLOATS) {
                if (is_upsampled) transform_upsampled(rows, at + channel, pixel_floats, block, position_floats);
                else transform_input(rows, at + channel, pixel_floats, block, position_floats);
            }
        }
    }
}

INLINE void write_tile(Vec pixels[4][4], int pool, float *const rows[4], int64_t at, int pixel_floats, int height,
                       int width) {
    UNROLL for (int y = 0; y < 4 >> pool; y++) {
        UNROLL for (int x = 0; x < 4 >> pool; x++) {
            Vec value = pixels[y << pool][x << pool];
            if (pool) {
                Vec below = maximum(pixels[2 * y + 1][2 * x], pixels[2 * y + 1][2 * x + 1]);
                value = maximum(maximum(value, pixels[2 * y][2 * x + 1]), below);
            }
            if (y < height && x < width) store(rows[y] + at + x * pixel_floats, maximum(value, splat(0)));
        }
    }
}

INLINE void write_tiles(const Batch *batch, const Operation *layer, int pool, const float *from) {
    const Tensor *target = &layer->target;
    int row = batch->first / batch->across, column = batch->first % batch->across;
    int pixel_floats = target->pixel_floats, position_floats = batch->position_floats, side = 4 >> pool;
    for (int tile = 0; tile < batch->count; row++, column = 0) {
        int top = (batch->top + 4 * row) >> pool, height = target->height - top;
        float *rows[4];
        for (int y = 0; y < 4; y++) rows[y] = tensor_row(target, top + y);
        for (; column < batch->across && tile < batch->count; column++, tile++) {
            int width = target->width - side * (batch->left + column);
            int64_t at = (int64_t)side * (batch->left + column) * pixel_floats;
            const float *block = from + tile_offset(batch, tile);
            for (int channel = 0; channel < pixel_floats; channel += LANES, block += BLOCK_FLOATS) {
                Vec pixels[4][4];
                UNROLL for (int y = 0; y < side; y++)
                    UNROLL for (int x = 0; x < side; x++)
                        __builtin_prefetch(rows[y] + at + channel + x * pixel_floats, 1);
                transform_output(block, position_floats, load(layer->bias + channel), pixels);
                /* Constants let the compiler drop the edge tests from whole tiles. */
                if (height >= side && width >= side) write_tile(pixels, pool, rows, at + channel, pixel_floats, 4, 4);
                else write_tile(pixels, pool, rows, at + channel, pixel_floats, height, width);
            }
        }
    }
}

static void multiply_positions(const Batch *batch, const Operation *layer, float *scratch) {
    int outputs = layer->target.pixel_floats, groups = (batch->count + GROUP_TILES - 1) / GROUP_TILES;
    const float *weights = layer->weights;
    for (int position = 0; position < POSITIONS; position++, scratch += batch->position_floats) {
        int vanishes = layer->skip.data && (position / 6 == VANISHING || position % 6 == VANISHING);
        Product product = {{vanishes ? 0 : layer->source.channels, layer->skip.channels},
                           {0, layer->source.pixel_floats / LANES}, outputs, groups, batch->group_floats};
        for (int part = 0; part < 2; part++) product.channels[part] += product.channels[part] & is_paired(outputs);
        const float *next = weights + (product.channels[0] + product.channels[1]) * outputs;
        const float *next_end = next + (layer->source.channels + layer->skip.channels) * outputs;
        multiply(&product, scratch + batch->position_floats, weights, scratch, (const char *)next,
                 (const char *)next_end);
        weights = next;
    }
}

static void convolve(const Operation *layer, const Step *step, int strip, int item, float *scratch) {
    Batch batch = {.top = step->top, .left = strip_edge(layer, strip, 4), .first = item * layer->item_size};
    batch.across = strip_edge(layer, strip + 1, 4) - batch.left;
    batch.count = smaller(layer->item_size, (step->bottom - step->top + 3) / 4 * batch.across - batch.first);
    if (batch.count <= 0) return; /* this strip is narrower than another */
    batch.group_floats =
        GROUP_TILES * larger(layer->source.pixel_floats + layer->skip.pixel_floats, layer->target.pixel_floats);
    /* An odd number of cache lines, or a tile's 36 values would crowd into a few cache sets. */
    batch.position_floats = ((layer->item_size / GROUP_TILES * batch.group_floats + 15) / 16 | 1) * 16;

    float *transformed = scratch + batch.position_floats;
    /* The last group's spare tiles are multiplied too, and leftovers could grow into slow subnormals. */
    if (batch.count % GROUP_TILES)
        for (int position = 0; position < POSITIONS; position++)
            memset(transformed + position * batch.position_floats + batch.count / GROUP_TILES * batch.group_floats, 0,
                   batch.group_floats * sizeof(float));
    if (layer->skip.data) {
        read_tiles(&batch, &layer->source, 1, transformed);
        read_tiles(&batch, &layer->skip, 0, transformed + layer->source.pixel_floats * GROUP_TILES);
    } else {
        read_tiles(&batch, &layer->source, 0, transformed);
    }
    multiply_positions(&batch, layer, scratch);
    if (layer->pool) write_tiles(&batch, layer, 1, scratch);
    else write_tiles(&batch, layer, 0, scratch);
}
