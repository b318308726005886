// What a kernel sees of a GPU, for g++. device.cpp runs it.
#pragma once

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("shared_memory"), used))

using size_t = decltype(sizeof 0);

namespace host {

struct Index { unsigned x; };
struct Position { Index thread, block, block_size, grid_size; };

__attribute__((const)) Position position();
__attribute__((const)) char* dynamic_shared();

// build.py makes one for each kernel.
struct Kernel {
    size_t argument_bytes;
    void (*call)(const void* argument);
    size_t most_threads;
    char *shared_start, *shared_end;
};

template <class Argument> Argument argument_of(void (*)(Argument));
template <auto kernel> void call(const void* argument) { kernel(*(const decltype(argument_of(kernel))*)argument); }

}  // namespace host

#define threadIdx (host::position().thread)
#define blockIdx (host::position().block)
#define blockDim (host::position().block_size)
#define gridDim (host::position().grid_size)

void __syncthreads();
size_t __cvta_generic_to_shared(const void* pointer);
inline void* __cvta_shared_to_generic(size_t address) { return host::dynamic_shared() + address; }
inline size_t __cvta_generic_to_global(const void* pointer) { return size_t(pointer); }

inline unsigned __vmaxs2(unsigned a, unsigned b) {
    return (short(a) > short(b) ? a : b) & 0xffff | (short(a >> 16) > short(b >> 16) ? a : b) & 0xffff0000;
}

// build.py turns each `asm` into a call that is named after the instruction and takes its operands in PTX's order.
namespace ptx {

using Word = unsigned;
using Half = unsigned short;

void ldmatrix_sync_aligned_x4_m8n8_shared_b16(Word&, Word&, Word&, Word&, unsigned address);
void mma_sync_aligned_m16n8k16_row_col_f32_f16_f16_f32(float&, float&, float&, float&, Word, Word, Word, Word, Word,
                                                       Word, float, float, float, float);
void mma_sync_aligned_m16n8k16_row_col_f16_f16_f16_f16(Word&, Word&, Word, Word, Word, Word, Word, Word, Word, Word);
void mma_sync_aligned_m16n8k8_row_col_f32_f16_f16_f32(float&, float&, float&, float&, Word, Word, Word, float, float,
                                                      float, float);
void cp_async_cg_shared_global_L2_128B(unsigned target, size_t source, unsigned size, unsigned source_size);
void cp_async_wait_all();
inline void mov_b32(Word& d, Word a) { d = a; }
void cvt_f32_f16(float&, Half);
void cvt_rn_f16_f32(Half&, float);
void cvt_rn_f16x2_f32(Word&, float high, float low);
void max_f16x2(Word&, Word, Word);

}  // namespace ptx
