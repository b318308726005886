#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#define LANES 16
#define REGISTERS 32
#define X86_PREFIX _mm512
#define KERNELS avx512_kernels
#define NAME "AVX-512"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma"))), apply_to = function)
#include "kernels.h"
#pragma clang attribute pop
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx2,fma")
#include "kernels.h"
#endif
#endif
