/* Four lanes, on whatever the compiler takes for granted: NEON on 64-bit Arm, SSE2 on x86-64. */
#define LANES 4
#define KERNELS baseline_kernels
#ifdef __aarch64__
#define REGISTERS 32
#define NAME "NEON"
#else
#define REGISTERS 16
#define NAME "baseline"
#endif

#include "kernels.h"
