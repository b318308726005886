// Runs a kernel on the host. Each thread is a fibre, and a warp goes all the way to a barrier before the next starts.
//
// Kernels are built with -fsanitize=thread but linked with this file in place of the sanitizer, so every access to
// memory comes here first. That finds a race in shared memory whatever the order of the threads.
#include "device.h"

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <vector>

namespace host {
namespace {

constexpr unsigned MOST_THREADS = 1024, LANES = 32;
constexpr size_t STACK_BYTES = (32 << 10) + 320;  // not a power of two, or all stacks would share the cache's sets
constexpr size_t SHARED_BYTES = 256 << 10;

struct Range {
    size_t start, size;
    bool holds(size_t address, size_t bytes) const { return address - start < size && address - start + bytes <= size; }
};

// A thread's registers and local memory, and the kernel's argument: anything may be done with these.
alignas(64) struct {
    char argument[4096];
    char stacks[MOST_THREADS][STACK_BYTES];
} local;
alignas(128) char dynamic_bytes[SHARED_BYTES];

const Kernel* kernel;
Position now;
jmp_buf launcher, fibres[MOST_THREADS];
unsigned started_fibres;
const char* failure;

[[noreturn]] void fail(const char* reason) {
    failure = reason;
    started_fibres = 0;  // they are stuck inside the kernel
    _longjmp(launcher, 1);
}

// ---- Memory

constexpr int NOBODY = -1, SEVERAL = -2;

// Of one word of shared memory. An epoch lasts from one barrier to the next.
struct Use {
    unsigned written_in, read_in;
    short writer, reader;
    bool is_arriving;
};

unsigned epoch, first_epoch_of_block;
Use static_uses[SHARED_BYTES / 4], dynamic_uses[SHARED_BYTES / 4];
Range static_range, dynamic_range, last_allocation;
std::vector<Range> allocations;

void use_shared(Use* uses, size_t offset, size_t bytes, bool writes, int thread) {
    for (Use* use = uses + offset / 4; use < uses + (offset + bytes + 3) / 4; ++use) {
        if (use->is_arriving && use->written_in >= first_epoch_of_block) fail("shared memory is used during a copy to it");
        if (use->written_in == epoch && use->writer != thread) fail("a race: no barrier follows a write to shared memory");
        if (writes) {
            if (use->read_in == epoch && use->reader != thread) fail("a race: no barrier follows a read of shared memory");
            *use = {epoch, 0, short(thread), NOBODY, false};
        } else {
            if (use->written_in < first_epoch_of_block) fail("shared memory is read before it is written");
            use->reader = use->read_in == epoch && use->reader != thread ? SEVERAL : thread;
            use->read_in = epoch;
        }
    }
}

void use_global(size_t address, size_t bytes) {
    if (last_allocation.holds(address, bytes)) return;
    for (const Range& allocation : allocations)
        if ((last_allocation = allocation).holds(address, bytes)) return;
    fail("an address is not in device memory");
}

inline void access(const void* pointer, size_t bytes, bool writes) {
    const size_t address = size_t(pointer);
    if (address - size_t(&local) < sizeof local) return;
    if (dynamic_range.holds(address, bytes))
        use_shared(dynamic_uses, address - dynamic_range.start, bytes, writes, now.thread.x);
    else if (static_range.holds(address, bytes))
        use_shared(static_uses, address - static_range.start, bytes, writes, now.thread.x);
    else if (address - dynamic_range.start < SHARED_BYTES)
        fail("an address is past the shared memory that the launch asked for");
    else
        use_global(address, bytes);
}

char* shared_vector(unsigned address, bool writes, int thread) {
    if (address % 16) fail("a misaligned address");
    if (address + size_t(16) > dynamic_range.size) fail("an address is past the shared memory that the launch asked for");
    use_shared(dynamic_uses, address, 16, writes, thread);
    return dynamic_bytes + address;
}

// ---- Threads

// What a thread waits at: one of these two, or the work of an instruction that takes the whole warp.
using Step = void (*)();
void at_barrier() {}
void at_end() {}

Step steps[MOST_THREADS];

void switch_to(unsigned thread) {
    if (_setjmp(fibres[now.thread.x])) return;
    now.thread.x = thread;
    _longjmp(fibres[thread], 1);
}

void wait_at(Step step) {
    const unsigned thread = now.thread.x, first_lane = thread / LANES * LANES;
    const bool is_last = thread + 1 == now.block_size.x, takes_warp = step != at_barrier && step != at_end;
    steps[thread] = step;
    if (step != steps[takes_warp ? first_lane : 0] || step != steps[first_lane])
        fail("only some threads of a block reach a barrier, or only some of a warp an instruction");
    if (takes_warp && thread % LANES == LANES - 1) {
        step();
        switch_to(first_lane);
    } else if (!is_last) {
        switch_to(thread + 1);
    } else if (step == at_barrier) {
        ++epoch;
        switch_to(0);
    } else if (takes_warp) {
        fail("an instruction needs a whole warp");
    } else if (!_setjmp(fibres[thread])) {
        _longjmp(launcher, 1);
    }
}

struct Copy {
    unsigned target;
    const char* source;
    unsigned source_size;
};

std::vector<Copy> copies[MOST_THREADS];

void run_fibre() {
    if (!_setjmp(fibres[started_fibres])) _longjmp(launcher, 1);
    for (;;) {
        copies[now.thread.x].clear();
        kernel->call(local.argument);
        if (!copies[now.thread.x].empty()) fail("a thread ends while a copy is on its way");
        wait_at(at_end);
    }
}

// ucontext only gives a fibre its stack: its switches ask the system for the signal mask, which is slow.
void start_fibre() {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = local.stacks[started_fibres];
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, run_fibre, 0);
    if (!_setjmp(launcher)) setcontext(&context);
    ++started_fibres;
}

void run_block() {
    first_epoch_of_block = ++epoch;
    now.thread.x = 0;
    if (!_setjmp(launcher)) _longjmp(fibres[0], 1);
}

// CuPy compiles with -ftz=true.
struct FlushedDenormals {
#ifdef __SSE__
    const unsigned before = _mm_getcsr();
    FlushedDenormals() { _mm_setcsr(before | 0x8040); }
    ~FlushedDenormals() { _mm_setcsr(before); }
#endif
};

// ---- The warp's matrices, as in the PTX ISA's "Matrix fragments for mma.m16n8k16" and "for mma.m16n8k8"

struct Cell { unsigned row, column; };

// Where the value `i` of a lane's fragment lies. With k8, A and B have only the first half of their values.
constexpr Cell in_a(unsigned lane, unsigned i) { return {lane / 4 + (i & 2) * 4, lane % 4 * 2 + (i & 1) + (i & 4) * 2}; }
constexpr Cell in_b(unsigned lane, unsigned i) { return {lane % 4 * 2 + (i & 1) + (i & 2) * 4, lane / 4}; }
constexpr Cell in_sums(unsigned lane, unsigned i) { return {lane / 4 + (i & 2) * 4, lane % 4 * 2 + (i & 1)}; }

struct Lane {
    unsigned a[4], b[2];
    float sums[4];
    unsigned address;
} lanes[LANES];

Lane& own_lane() { return lanes[now.thread.x % LANES]; }

float half_in(unsigned word, unsigned index) { return __builtin_bit_cast(_Float16, ptx::Half(word >> 16 * index)); }
unsigned half_bits(float value) { return __builtin_bit_cast(ptx::Half, _Float16(value)); }

template <unsigned DEPTH> void multiply() {
    using Row = float __attribute__((vector_size(32)));
    float a[16][DEPTH];
    Row b[DEPTH], products[16] = {};
    for (unsigned lane = 0; lane < LANES; ++lane) {
        for (unsigned i = 0; i < DEPTH / 2; ++i) a[in_a(lane, i).row][in_a(lane, i).column] = half_in(lanes[lane].a[i / 2], i % 2);
        for (unsigned i = 0; i < DEPTH / 4; ++i) b[in_b(lane, i).row][in_b(lane, i).column] = half_in(lanes[lane].b[i / 2], i % 2);
    }
    for (unsigned k = 0; k < DEPTH; ++k)
        for (unsigned row = 0; row < 16; ++row) products[row] += a[row][k] * b[k];
    for (unsigned lane = 0; lane < LANES; ++lane)
        for (unsigned i = 0; i < 4; ++i) lanes[lane].sums[i] += products[in_sums(lane, i).row][in_sums(lane, i).column];
}

// Eight lanes give the rows of each 8x8 matrix, and four lanes share each row.
void load_matrices() {
    for (unsigned giver = 0; giver < LANES; ++giver) {
        const char* row = shared_vector(lanes[giver].address, false, SEVERAL);
        for (unsigned word = 0; word < 4; ++word) memcpy(&lanes[giver % 8 * 4 + word].a[giver / 8], row + 4 * word, 4);
    }
}

}  // namespace

Position position() { return now; }
char* dynamic_shared() { return dynamic_bytes; }

// Null, or what went wrong.
extern "C" const char* launch(const Kernel* launched, unsigned blocks, unsigned threads, size_t shared_bytes,
                              const void* argument, const Range* memory, size_t allocation_count) {
    const FlushedDenormals flushed;
    kernel = launched;
    memcpy(local.argument, argument, kernel->argument_bytes);
    allocations.assign(memory, memory + allocation_count);
    last_allocation = {};
    static_range = {size_t(kernel->shared_start), size_t(kernel->shared_end - kernel->shared_start)};
    dynamic_range = {size_t(dynamic_bytes), shared_bytes};
    while (started_fibres < threads) start_fibre();
    now = {{0}, {blocks}, {threads}, {blocks}};
    for (failure = nullptr; !failure && now.block.x--;) run_block();
    return failure;
}

#define HOOKS(bytes)                                                                 \
    extern "C" void __tsan_read##bytes(void* pointer) { access(pointer, bytes, false); } \
    extern "C" void __tsan_write##bytes(void* pointer) { access(pointer, bytes, true); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
extern "C" void __tsan_read_range(void* pointer, size_t bytes) { access(pointer, bytes, false); }
extern "C" void __tsan_write_range(void* pointer, size_t bytes) { access(pointer, bytes, true); }
extern "C" void __tsan_init() {}
extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { fail("a misaligned address"); }

}  // namespace host

using namespace host;

void __syncthreads() { wait_at(at_barrier); }

size_t __cvta_generic_to_shared(const void* pointer) { return (const char*)pointer - dynamic_bytes; }

namespace ptx {

void ldmatrix_sync_aligned_x4_m8n8_shared_b16(Word& r0, Word& r1, Word& r2, Word& r3, unsigned address) {
    Lane& lane = own_lane();
    lane.address = address;
    wait_at(load_matrices);
    r0 = lane.a[0], r1 = lane.a[1], r2 = lane.a[2], r3 = lane.a[3];
}

void mma_sync_aligned_m16n8k16_row_col_f32_f16_f16_f32(float& d0, float& d1, float& d2, float& d3, Word a0, Word a1,
                                                       Word a2, Word a3, Word b0, Word b1, float c0, float c1, float c2,
                                                       float c3) {
    Lane& lane = own_lane() = {{a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3}};
    wait_at(multiply<16>);
    d0 = lane.sums[0], d1 = lane.sums[1], d2 = lane.sums[2], d3 = lane.sums[3];
}

// Rounds once, to nearest. PTX leaves that open, so a GPU's last bits may differ.
void mma_sync_aligned_m16n8k16_row_col_f16_f16_f16_f16(Word& d0, Word& d1, Word a0, Word a1, Word a2, Word a3, Word b0,
                                                       Word b1, Word c0, Word c1) {
    Lane& lane = own_lane() = {{a0, a1, a2, a3}, {b0, b1}, {half_in(c0, 0), half_in(c0, 1), half_in(c1, 0), half_in(c1, 1)}};
    wait_at(multiply<16>);
    cvt_rn_f16x2_f32(d0, lane.sums[1], lane.sums[0]);
    cvt_rn_f16x2_f32(d1, lane.sums[3], lane.sums[2]);
}

void mma_sync_aligned_m16n8k8_row_col_f32_f16_f16_f32(float& d0, float& d1, float& d2, float& d3, Word a0, Word a1,
                                                      Word b0, float c0, float c1, float c2, float c3) {
    Lane& lane = own_lane() = {{a0, a1}, {b0}, {c0, c1, c2, c3}};
    wait_at(multiply<8>);
    d0 = lane.sums[0], d1 = lane.sums[1], d2 = lane.sums[2], d3 = lane.sums[3];
}

// The target counts as written both now and at the wait, and may not be touched in between.
void cp_async_cg_shared_global_L2_128B(unsigned target, size_t source, unsigned size, unsigned source_size) {
    if (size != 16 || source_size > size || source % 16) fail("cp.async.cg copies 16 aligned bytes");
    if (source_size) use_global(source, source_size);
    shared_vector(target, true, now.thread.x);
    for (unsigned word = 0; word < 4; ++word) dynamic_uses[target / 4 + word].is_arriving = true;
    copies[now.thread.x].push_back({target, (const char*)source, source_size});
}

void cp_async_wait_all() {
    for (const Copy& copy : copies[now.thread.x]) {
        for (unsigned word = 0; word < 4; ++word) dynamic_uses[copy.target / 4 + word].is_arriving = false;
        memcpy(memset(shared_vector(copy.target, true, now.thread.x), 0, 16), copy.source, copy.source_size);
    }
    copies[now.thread.x].clear();
}

void cvt_f32_f16(float& d, Half a) { d = half_in(a, 0); }
void cvt_rn_f16_f32(Half& d, float a) { d = half_bits(a); }
void cvt_rn_f16x2_f32(Word& d, float high, float low) { d = half_bits(high) << 16 | half_bits(low); }

void max_f16x2(Word& d, Word a, Word b) {
    cvt_rn_f16x2_f32(d, __builtin_fmaxf(half_in(a, 1), half_in(b, 1)), __builtin_fmaxf(half_in(a, 0), half_in(b, 0)));
}

}  // namespace ptx
