// As much of what NVRTC has built in as the kernels use, for g++.
#include <math.h>

struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };

template <class To, class From> To same_bits(From from) { return __builtin_bit_cast(To, from); }

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline float __int_as_float(int bits) { return same_bits<float>(bits); }
inline int __float_as_int(float value) { return same_bits<int>(value); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

inline float __double2float_rd(double value) {
    const float nearest = float(value);
    return nearest > value ? nextafterf(nearest, -INFINITY) : nearest;
}
