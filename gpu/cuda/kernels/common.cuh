// Each kernel takes one struct, which launch.py mirrors. launch.py also defines the constants in capitals.
// Nothing is included: CuPy 13 finds CUDA's headers only if their release is exactly NVRTC's.

// An (H, W, 3) image with any strides.
struct Image {
    char* data;  // null: absent
    long long row_bytes, pixel_bytes, channel_bytes;
    int is_half;
    int is_float4;  // every pixel starts an aligned 16 bytes, as in an RGBA32F buffer
};

struct Pixel {
    float value[3];
};

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline int within(int index, int size) { return index < 0 ? 0 : index < size ? index : size - 1; }

__device__ inline bool is_finite(float value) { return fabsf(value) <= FLOAT_MAX; }

// NaN becomes 0.
__device__ inline float clamp(float value, float low, float high) {
    return fminf(fmaxf(value == value ? value : 0.0f, low), high);
}

using Half = unsigned short;

__device__ inline Half to_finite_half(float value) {
    const float finite = clamp(value, -HALF_MAX, HALF_MAX);
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(finite));
    return half;
}

__device__ inline float to_float(Half half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

__device__ inline unsigned pack_halves(float low, float high) {
    return to_finite_half(low) | unsigned(to_finite_half(high)) << 16;
}

__device__ inline float low_half(unsigned pair) { return to_float(Half(pair)); }
__device__ inline float high_half(unsigned pair) { return low_half(pair >> 16); }

__device__ inline char* address_of(const Image& image, int y, int x, int channel) {
    return image.data + y * image.row_bytes + x * image.pixel_bytes + channel * image.channel_bytes;
}

__device__ inline float load_value(const Image& image, int y, int x, int channel) {
    const char* at = address_of(image, y, x, channel);
    return image.is_half ? to_float(*(const Half*)at) : *(const float*)at;
}

__device__ inline Pixel load_pixel(const Image& image, int y, int x) {
    if (image.is_float4) {
        const float4 rgba = *(const float4*)address_of(image, y, x, 0);
        return {{rgba.x, rgba.y, rgba.z}};
    }
    return {{load_value(image, y, x, 0), load_value(image, y, x, 1), load_value(image, y, x, 2)}};
}

__device__ inline void store_pixel(const Image& image, int y, int x, const Pixel& pixel) {
    for (int channel = 0; channel < 3; ++channel) {
        char* at = address_of(image, y, x, channel);
        if (image.is_half)
            *(Half*)at = to_finite_half(pixel.value[channel]);
        else
            *(float*)at = pixel.value[channel];
    }
}
