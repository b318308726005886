// As much of CUDA as the kernels use, for g++. The threads of a block are fibres that take turns at each barrier.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)

struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim;
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };
struct __half { _Float16 value; };

template <class To, class From> To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline __half __float2half_rn(float value) { return {_Float16(value)}; }
inline float __half2float(__half half) { return float(half.value); }
inline unsigned short __half_as_ushort(__half half) { return same_bits<unsigned short>(half); }
inline __half __ushort_as_half(unsigned short bits) { return same_bits<__half>(bits); }
inline float __int_as_float(int bits) { return same_bits<float>(bits); }
inline int __float_as_int(float value) { return same_bits<int>(value); }

inline float __double2float_rd(double value) {
    const float nearest = float(value);
    return nearest > value ? nextafterf(nearest, -INFINITY) : nearest;
}

inline unsigned __vmaxs2(unsigned a, unsigned b) {
    const unsigned short low = std::max(short(a), short(b)), high = std::max(short(a >> 16), short(b >> 16));
    return low | unsigned(high) << 16;
}

namespace host {

struct Fibre {
    ucontext_t context;
    bool is_done;
    char stack[32 << 10];
};

static ucontext_t scheduler;
static Fibre fibres[1024];
static std::function<void()> body;
static bool is_on_fibre, met_stray_barrier;

static void run_fibre() {
    body();
    fibres[threadIdx.x].is_done = true;
}

// Whether the thread now waits at a barrier.
static bool resume(unsigned thread, bool is_new) {
    Fibre& fibre = fibres[threadIdx.x = thread];
    if (is_new) {
        getcontext(&fibre.context);
        fibre.context.uc_stack = {fibre.stack, 0, sizeof fibre.stack};
        fibre.context.uc_link = &scheduler;
        fibre.is_done = false;
        makecontext(&fibre.context, run_fibre, 0);
    }
    is_on_fibre = true;
    swapcontext(&scheduler, &fibre.context);
    is_on_fibre = false;
    return !fibre.is_done;
}

// Whether all the block's threads met the same barriers.
static bool run_block() {
    if (!resume(0, true)) {
        met_stray_barrier = false;
        for (threadIdx.x = 1; threadIdx.x < blockDim.x; ++threadIdx.x) body();
        return !met_stray_barrier;
    }
    for (bool is_new = true;; is_new = false) {
        unsigned waiting = is_new;
        for (unsigned thread = is_new; thread < blockDim.x; ++thread) waiting += resume(thread, is_new);
        if (waiting < blockDim.x) return waiting == 0;
    }
}

// 0, or 1 for arguments of the wrong size, or 2 for a barrier that only some threads reach.
template <class Arguments>
int launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads, const void* bytes, size_t size) {
    if (size != sizeof(Arguments)) return 1;
    Arguments arguments;
    memcpy(&arguments, bytes, size);
    body = [&] { kernel(arguments); };
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;)
        if (!run_block()) return 2;
    return 0;
}

}  // namespace host

inline void __syncthreads() {
    if (host::is_on_fibre)
        swapcontext(&host::fibres[threadIdx.x].context, &host::scheduler);
    else
        host::met_stray_barrier = true;
}
