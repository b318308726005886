// Work on NHWC half tensors. A thread writes one vector: eight channels, 16 bytes.

struct Tensor {
    uint4* data;
    int height, width, vectors_per_px;
    __device__ uint4& at(int y, int x, int vector) const { return data[(y * width + x) * vectors_per_px + vector]; }
};

struct Place {
    int y, x, vector;
};

// A thread past the end gets a row past the end.
__device__ inline Place place_in(const Tensor& tensor) {
    const unsigned index = thread_index(), pixel = index / tensor.vectors_per_px;
    return {int(pixel / tensor.width), int(pixel % tensor.width), int(index % tensor.vectors_per_px)};
}

// After a ReLU, halves sort like their bits taken as signed integers, -0 included.
__device__ inline uint4 larger(const uint4 a, const uint4 b) {
    return make_uint4(__vmaxs2(a.x, b.x), __vmaxs2(a.y, b.y), __vmaxs2(a.z, b.z), __vmaxs2(a.w, b.w));
}

struct PoolArguments {
    Tensor source, target;
};

extern "C" __global__ void pool(const PoolArguments a) {
    const Place p = place_in(a.target);
    if (p.y >= a.target.height) return;
    const int y = 2 * p.y, x = 2 * p.x;
    const uint4 upper = larger(a.source.at(y, x, p.vector), a.source.at(y, x + 1, p.vector));
    const uint4 lower = larger(a.source.at(y + 1, x, p.vector), a.source.at(y + 1, x + 1, p.vector));
    a.target.at(p.y, p.x, p.vector) = larger(upper, lower);
}

struct JoinArguments {
    Tensor source, skip, target;
};

// Upsampling and concatenation in one pass.
extern "C" __global__ void join(const JoinArguments a) {
    const Place p = place_in(a.target);
    if (p.y >= a.target.height) return;
    const int in_skip = p.vector - a.source.vectors_per_px;
    a.target.at(p.y, p.x, p.vector) = in_skip < 0 ? a.source.at(p.y / 2, p.x / 2, p.vector) : a.skip.at(p.y, p.x, in_skip);
}

// A large tensor stands for a small one whose inside repeats: see layer_check.py.
struct Repetition {
    Tensor large, small;
    int period_rows, period_columns;
};

__device__ inline int fold(int at, int large_size, int small_size, int period) {
    return at == 0 ? 0 : at == large_size - 1 ? small_size - 1 : 1 + (at - 1) % period;
}

__device__ inline uint4 small_vector(const Repetition& r, const Place& p) {
    return r.small.at(fold(p.y, r.large.height, r.small.height, r.period_rows),
                      fold(p.x, r.large.width, r.small.width, r.period_columns), p.vector);
}

struct RepeatArguments {
    Repetition repetition;
};

extern "C" __global__ void repeat(const RepeatArguments a) {
    const Tensor& large = a.repetition.large;
    const Place p = place_in(large);
    if (p.y < large.height) large.at(p.y, p.x, p.vector) = small_vector(a.repetition, p);
}

__device__ inline bool are_close(unsigned a, unsigned b, float tolerance) {
    return fabsf(low_half(a) - low_half(b)) <= tolerance && fabsf(high_half(a) - high_half(b)) <= tolerance;
}

struct CompareArguments {
    Repetition repetition;
    float tolerance;
    int* differs;
};

extern "C" __global__ void compare(const CompareArguments a) {
    const Tensor& large = a.repetition.large;
    const Place p = place_in(large);
    if (p.y >= large.height) return;
    const uint4 found = large.at(p.y, p.x, p.vector), wanted = small_vector(a.repetition, p);
    if (!(are_close(found.x, wanted.x, a.tolerance) && are_close(found.y, wanted.y, a.tolerance) &&
          are_close(found.z, wanted.z, a.tolerance) && are_close(found.w, wanted.w, a.tolerance)))
        *a.differs = 1;
}
