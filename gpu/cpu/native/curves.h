/* The transfer curves of gpu/transfer.py. */
#pragma once

#include "kernel.h"
#include "vector.h"

#define PU_A 1412.83765f
#define PU_B 1.64593172f
#define PU_C 0.431384981f
#define PU_D -0.00294139609f
#define PU_E 0.192653254f
#define PU_F 0.00626026094f
#define PU_G 0.998620152f
#define PU_Y0 1.57945760e-6f
#define PU_Y1 0.0322087631f
#define PU_X0 (PU_A * PU_Y0)
#define PU_X1 0.370974758f
#define PU_RANGE 3.13511904f
#define LOG_RANGE 11.0898818f

INLINE Vec srgb_encode(Vec y) { return choose(y <= 0.0031308f, y * 12.92f, 1.055f * power(y, 1 / 2.4f) - 0.055f); }

INLINE Vec srgb_decode(Vec x) {
    return choose(x <= 0.04045f, x * (1 / 12.92f), power((x + 0.055f) * (1 / 1.055f), 2.4f));
}

INLINE Vec apply_curve(int curve, Vec y) {
    if (curve == CURVE_PU) {
        Bits is_dim = y <= PU_Y1;
        Vec ln = logarithm(choose(is_dim, y, y + PU_F));
        Vec curved = choose(is_dim, PU_B * exponential(ln * PU_C) + PU_D, PU_E * ln + PU_G);
        return choose(y <= PU_Y0, y * PU_A, curved) * (1 / PU_RANGE);
    }
    if (curve == CURVE_LOG) return logarithm(y + 1.0f) * (1 / LOG_RANGE);
    return curve == CURVE_SRGB ? srgb_encode(y) : y;
}

INLINE Vec invert_curve(int curve, Vec x) {
    if (curve == CURVE_PU) {
        x *= PU_RANGE;
        Bits is_dim = x <= PU_X1;
        Vec ln = choose(is_dim, logarithm((x - PU_D) * (1 / PU_B)) * (1 / PU_C), (x - PU_G) * (1 / PU_E));
        return choose(x <= PU_X0, x * (1 / PU_A), exponential(ln) - choose(is_dim, splat(0), splat(PU_F)));
    }
    if (curve == CURVE_LOG) return maximum(exponential(x * LOG_RANGE) - 1.0f, splat(0));
    return curve == CURVE_SRGB ? srgb_decode(x) : x;
}

INLINE Vec linear_light(const Frame *frame, Vec value) {
    return frame->linearise ? srgb_decode(clamp(value, 0, 1)) : value;
}

INLINE Vec encode_main(const Frame *frame, Vec value) {
    value = clamp(linear_light(frame, value) * frame->scale, frame->is_signed ? -1 : 0, frame->ceiling);
    return apply_curve(frame->curve, frame->is_signed ? value * 0.5f + 0.5f : value);
}

INLINE Vec decode_main(const Frame *frame, Vec value) {
    value = invert_curve(frame->curve, clamp(value, 0, FLT_MAX));
    value = minimum(frame->is_signed ? value * 2.0f - 1.0f : value, splat(frame->ceiling)) / frame->scale;
    return frame->linearise ? minimum(srgb_encode(value), splat(1)) : minimum(value, splat(FLT_MAX));
}
