// The PTX instructions of layer.cu, one a function. Nothing is included, so NVRTC needs no headers.

#define INLINE __device__ __forceinline__

// A word is two halves, and a vector is eight: one pixel's share of a 16-byte load.
template <int COUNT> struct alignas(4 * COUNT) Words {
    unsigned word[COUNT];
};
using Vector = Words<4>;

// In shared memory, in bytes. With pointers, the compiler works out the base again for each access.
using Address = unsigned;
constexpr Address VECTOR_BYTES = sizeof(Vector);

// The same value, of which the compiler knows nothing. So it keeps it, where it would rather work it out again.
template <class Value> INLINE Value opaque(Value value) {
    unsigned word = value;
    asm volatile("mov.b32 %0, %0;" : "+r"(word));
    return word;
}

INLINE Address shared_address(const Vector* pointer) { return opaque(Address(__cvta_generic_to_shared(pointer))); }

// The A operand of a 16x8x16 product. Lane l points at row l % 16, at columns 8 * (l / 16) onwards.
INLINE Vector load_matrix(Address row) {
    Vector a;
    asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a.word[0]), "=r"(a.word[1]), "=r"(a.word[2]), "=r"(a.word[3])
                 : "r"(row)
                 : "memory");
    return a;
}

template <class Value> INLINE Value& in_shared(Address address) { return *(Value*)__cvta_shared_to_generic(address); }

INLINE float half_to_float(unsigned short half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

#if __CUDA_ARCH__ >= 800

// Unless `exists`, it reads nothing and writes zeros. The target is undefined until `finish_copies`.
INLINE void start_copy(Address target, const Vector* source, bool exists) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                 :
                 : "r"(target), "l"(__cvta_generic_to_global(source)), "r"(exists ? 16 : 0)
                 : "memory");
}

// This thread's copies only: a barrier must follow before another thread reads them.
INLINE void finish_copies() { asm volatile("cp.async.wait_all;" : : : "memory"); }

INLINE unsigned to_halves(float low, float high) {
    unsigned word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

INLINE unsigned larger_halves(unsigned a, unsigned b) {
    unsigned word;
    asm("max.f16x2 %0, %1, %2;" : "=r"(word) : "r"(a), "r"(b));
    return word;
}

INLINE void multiply_add(float (&d)[4], const Vector& a, unsigned b0, unsigned b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b0), "r"(b1));
}

INLINE void multiply_add(unsigned (&d)[2], const Vector& a, unsigned b0, unsigned b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
                 : "+r"(d[0]), "+r"(d[1])
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b0), "r"(b1));
}

#else  // sm_75 has none of those five, and never sums in half here

INLINE void start_copy(Address target, const Vector* source, bool exists) {
    Vector value = {};
    if (exists) value = *source;
    in_shared<Vector>(target) = value;
}

INLINE void finish_copies() {}

INLINE unsigned to_half(float value) {
    unsigned short half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

INLINE unsigned to_halves(float low, float high) { return to_half(low) | to_half(high) << 16; }

// Right if `a` holds no negative half: against those, halves sort like their bits taken as signed integers.
INLINE unsigned larger_halves(unsigned a, unsigned b) { return __vmaxs2(a, b); }

INLINE void multiply_add_8(float (&d)[4], unsigned a0, unsigned a1, unsigned b) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a0), "r"(a1), "r"(b));
}

INLINE void multiply_add(float (&d)[4], const Vector& a, unsigned b0, unsigned b1) {
    multiply_add_8(d, a.word[0], a.word[1], b0);
    multiply_add_8(d, a.word[2], a.word[3], b1);
}

#endif

// A lane's part of a 16x8 product: columns 2 * (lane % 4) and the next, in rows lane / 4 (`upper` 0) and 8 below it.
struct Sums {
#if HALF_SUMS
    unsigned d[2];
    INLINE void start(unsigned bias) { d[0] = d[1] = bias; }
    INLINE unsigned word(int upper) const { return d[upper]; }
#else
    float d[4];
    INLINE void start(unsigned bias) {
        d[0] = d[2] = half_to_float((unsigned short)bias);
        d[1] = d[3] = half_to_float((unsigned short)(bias >> 16));
    }
    INLINE unsigned word(int upper) const { return to_halves(d[2 * upper], d[2 * upper + 1]); }
#endif
};
