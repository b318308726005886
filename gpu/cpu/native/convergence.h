/* gpu/convergence.py. Each blur goes along a row as that is made, and down the columns as it is used. */
#pragma once

#include "pictures.h"

static void add_scaled(float *restrict sums, const float *restrict values, float weight, int count) {
    for (int x = 0; x < count; x++) sums[x] += weight * values[x];
}

/* `line` has room for the reach at both ends. */
static void blur_across(float *out, float *line, const float *weights, int reach, int width) {
    for (int i = 1; i <= reach; i++) line[-i] = line[0], line[width - 1 + i] = line[width - 1];
    memset(out, 0, width * sizeof(float));
    for (int i = -reach; i <= reach; i++) add_scaled(out, line + i, weights[reach + i], width);
}

static void blur_down(float *out, const float *plane, const float *weights, int reach, int y, int height, int width) {
    memset(out, 0, width * sizeof(float));
    for (int i = -reach; i <= reach; i++)
        add_scaled(out, plane + (int64_t)larger(smaller(y + i, height - 1), 0) * width, weights[reach + i], width);
}

static void find_powers(const Convergence *job, int y, float *noise, float *power) {
    for (int x = 0; x < job->width; x += CHUNK_PX) {
        int count = smaller(CHUNK_PX, job->width - x);
        float clean[CHUNK_FLOATS], mean[CHUNK_FLOATS], variance[CHUNK_FLOATS];
        read_chunk(&job->clean, y, x, count, clean);
        read_chunk(&job->mean, y, x, count, mean);
        read_chunk(&job->variance, y, x, count, variance);
        for (int i = 0; i < 3 * count; i += LANES) {
            Vec scale = 1.0f / (maximum(load(clean + i), splat(0)) + job->dark);
            Vec removed = (load(mean + i) - load(clean + i)) * scale;
            store(mean + i, removed * removed);
            store(variance + i, load(variance + i) * scale * scale);
        }
        for (int i = 0; i < count; i++) {
            noise[x + i] = variance[3 * i] + variance[3 * i + 1] + variance[3 * i + 2];
            power[x + i] = mean[3 * i] + mean[3 * i + 1] + mean[3 * i + 2];
        }
    }
}

/* `scratch` holds three planes, then two lines with the power's reach at each end and a vector to spare. */
static void restore_detail(const Convergence *job, float *scratch) {
    int height = job->height, width = job->width, reach = job->power_reach;
    int64_t area = (int64_t)height * width;
    float *noises = scratch, *powers = noises + area, *kept = powers + area;
    float *noise = kept + area + reach, *power = noise + width + 2 * reach + LANES;
    for (int64_t y = 0; y < height; y++) {
        find_powers(job, y, noise, power);
        blur_across(noises + y * width, noise, job->power_weights, reach, width);
        blur_across(powers + y * width, power, job->power_weights, reach, width);
    }
    for (int64_t y = 0; y < height; y++) {
        blur_down(noise, noises, job->power_weights, reach, y, height, width);
        blur_down(power, powers, job->power_weights, reach, y, height, width);
        for (int x = 0; x < width; x += LANES) {
            Vec explained = minimum(job->caution * load(noise + x) / (load(power + x) + job->least_power), splat(1));
            store(noise + x, explained / (1.0f + job->faint_power / load(noise + x)));
        }
        blur_across(kept + y * width, noise, job->share_weights, job->share_reach, width);
    }
    for (int y = 0; y < height; y++) {
        blur_down(noise, kept, job->share_weights, job->share_reach, y, height, width);
        for (int x = 0; x < width; x++)
            for (int channel = 0; channel < 3; channel++) {
                float *clean = (float *)value_address(&job->clean, y, x, channel);
                *clean += (1 - job->most_kept * noise[x]) * (value_at(&job->mean, y, x, channel) - *clean);
            }
    }
}
