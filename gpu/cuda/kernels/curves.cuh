// The transfer curves of gpu/transfer.py.

struct Encoding {
    int curve, hdr, is_signed, linearise;
};

__device__ inline float srgb_encode(float y) {
    return y <= 0.0031308f ? 12.92f * y : 1.055f * powf(y, 1.0f / 2.4f) - 0.055f;
}

__device__ inline float srgb_decode(float x) {
    return x <= 0.04045f ? x / 12.92f : powf((x + 0.055f) / 1.055f, 2.4f);
}

__device__ inline float apply_curve(int curve, float y) {
    if (curve == CURVE_PU) {
        const float p = y <= PU_Y0 ? PU_A * y : y <= PU_Y1 ? PU_B * powf(y, PU_C) + PU_D : PU_E * logf(y + PU_F) + PU_G;
        return p * (1.0f / PU_RANGE);
    }
    if (curve == CURVE_LOG) return log1pf(y) * (1.0f / LOG_RANGE);
    return curve == CURVE_SRGB ? srgb_encode(y) : y;
}

__device__ inline float invert_curve(int curve, float x) {
    if (curve == CURVE_PU) {
        const float p = x * PU_RANGE;
        if (p <= PU_X0) return p * (1.0f / PU_A);
        return p <= PU_X1 ? powf((p - PU_D) * (1.0f / PU_B), 1.0f / PU_C) : expf((p - PU_G) * (1.0f / PU_E)) - PU_F;
    }
    if (curve == CURVE_LOG) return expm1f(x * LOG_RANGE);
    return curve == CURVE_SRGB ? srgb_decode(x) : x;
}

__device__ inline float linear_light(const Encoding& encoding, float value) {
    return encoding.linearise ? srgb_decode(clamp(value, 0.0f, 1.0f)) : value;
}

__device__ inline float ceiling_of(const Encoding& encoding, float scale) {
    return encoding.hdr ? FLOAT_MAX : encoding.curve == CURVE_PU ? scale : 1.0f;
}

__device__ inline float encode_value(const Encoding& encoding, float value, float scale) {
    const float lowest = encoding.is_signed ? -1.0f : 0.0f;
    value = clamp(linear_light(encoding, value) * scale, lowest, ceiling_of(encoding, scale));
    return apply_curve(encoding.curve, encoding.is_signed ? value * 0.5f + 0.5f : value);
}

__device__ inline float decode_value(const Encoding& encoding, float value, float scale) {
    value = invert_curve(encoding.curve, clamp(value, 0.0f, FLOAT_MAX));
    value = fminf(encoding.is_signed ? value * 2.0f - 1.0f : value, ceiling_of(encoding, scale));
    value = fminf(value / scale, FLOAT_MAX);
    return encoding.linearise ? srgb_encode(value) : value;
}
