/* Portable vectors of LANES floats, with the logarithm and exponential that the curves need. */
#pragma once

#include <float.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef float Vec __attribute__((vector_size(LANES * 4)));
typedef int32_t Bits __attribute__((vector_size(LANES * 4)));
typedef float UnalignedVec __attribute__((vector_size(LANES * 4), aligned(4)));

INLINE Vec load(const float *from) { return *(const UnalignedVec *)from; }
INLINE void store(float *to, Vec value) { *(UnalignedVec *)to = value; }
INLINE Vec splat(float value) { return value - (Vec){0}; }
INLINE Vec choose(Bits mask, Vec yes, Vec no) { return (Vec)((mask & (Bits)yes) | (~mask & (Bits)no)); }

/* Both give `b` where `a` is NaN, as x86's instructions do. */
#ifdef X86_PREFIX
#define PASTE(prefix, name) prefix##name
#define X86(prefix, name) PASTE(prefix, name)
INLINE Vec maximum(Vec a, Vec b) { return X86(X86_PREFIX, _max_ps)(a, b); }
INLINE Vec minimum(Vec a, Vec b) { return X86(X86_PREFIX, _min_ps)(a, b); }
INLINE Vec square_root(Vec x) { return X86(X86_PREFIX, _sqrt_ps)(x); }
#else
INLINE Vec maximum(Vec a, Vec b) { return choose(a > b, a, b); }
INLINE Vec minimum(Vec a, Vec b) { return choose(a < b, a, b); }
INLINE Vec square_root(Vec x) {
    for (int lane = 0; lane < LANES; lane++) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
}
#endif

/* The first lane that is set, or LANES. */
INLINE int first_lane(Bits mask) {
#if LANES == 16
    unsigned set = _mm512_movepi32_mask((__m512i)mask);
#elif LANES == 8
    unsigned set = _mm256_movemask_ps((__m256)mask);
#else
    unsigned set = (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
    return __builtin_ctz(set | 1 << LANES);
}

/* NaN becomes 0. */
INLINE Vec clamp(Vec value, float low, float high) {
    return minimum(maximum((Vec)((value == value) & (Bits)value), splat(low)), splat(high));
}

#if LANES == 4
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6
#elif LANES == 8
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14
#else
#define EVERY_OTHER(i)                                                                                      \
    i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14, i + 16, i + 18, i + 20, i + 22, i + 24, i + 26, \
        i + 28, i + 30
#endif

/* The sums of neighbouring lanes: those of `a`, then those of `b`. */
INLINE Vec add_pairs(Vec a, Vec b) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, EVERY_OTHER(0)) + __builtin_shufflevector(a, b, EVERY_OTHER(1));
#else
    return __builtin_shuffle(a, b, (Bits){EVERY_OTHER(0)}) + __builtin_shuffle(a, b, (Bits){EVERY_OTHER(1)});
#endif
}

#define LN_2 0.69314718056f
#define SQRT_HALF_BITS 0x3f3504f3

/* For positive x: ln(m) = 2 atanh((m - 1) / (m + 1)), with the mantissa m between the square roots of 1/2 and 2. */
INLINE Vec logarithm(Vec x) {
    Bits exponent = ((Bits)x - SQRT_HALF_BITS) >> 23;
    Vec mantissa = (Vec)((Bits)x - exponent * (1 << 23));
    Vec s = (mantissa - 1.0f) / (mantissa + 1.0f), s2 = s * s;
    Vec series = s * (2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7 + s2 * (2.0f / 9)))));
    return __builtin_convertvector(exponent, Vec) * LN_2 + series;
}

/* Saturates rather than leave float32's normal range. */
INLINE Vec exponential(Vec x) {
    x = minimum(maximum(x, splat(-87.0f)), splat(88.0f));
    Bits biased = __builtin_convertvector(x * (1 / LN_2) + 127.5f, Bits);
    Vec r = x - __builtin_convertvector(biased - 127, Vec) * LN_2;
    Vec tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    return (1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)))) * (Vec)(biased << 23);
}

INLINE Vec power(Vec x, float exponent) { return exponential(logarithm(x) * exponent); }
