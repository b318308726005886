#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#define LANES 8
#define REGISTERS 16
#define X86_PREFIX _mm256
#define KERNELS avx2_kernels
#define NAME "AVX2"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#include "kernels.h"
#pragma clang attribute pop
#else
#pragma GCC target("avx2,fma")
#include "kernels.h"
#endif
#endif
