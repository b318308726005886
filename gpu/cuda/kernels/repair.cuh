// The repair of gpu/repair.py, applied as pixels are read: no repaired image is stored.

// The whole main image.
struct Frame {
    Image image;
    int height, width;
    Encoding encoding;
    int repair;
};

// What exposure.cu finds.
struct Measures {
    float scale, suspect;
};

// NaN beyond the edge, and at the centre of the 3x3 window.
__device__ inline float neighbour(const Frame& frame, int y, int x, int channel, int index) {
    y += index / 3 - 1;
    x += index % 3 - 1;
    const bool exists = index != 4 && y >= 0 && y < frame.height && x >= 0 && x < frame.width;
    return exists ? load_value(frame.image, y, x, channel) : __int_as_float(0x7fc00000);
}

// A value above `suspect` is a million times the typical brightness.
__device__ inline bool is_fault(const Frame& frame, int y, int x, int channel, float value, float suspect) {
    if (!is_finite(value)) return true;
    if (value <= suspect) return false;
    float brightest = 0.0f;
#pragma unroll 1
    for (int index = 0; index < 9; ++index) {
        const float other = neighbour(frame, y, x, channel, index);
        if (is_finite(other)) brightest = fmaxf(brightest, other);
    }
    return value > double(OUTLIER_RATIO) * brightest;
}

__device__ inline float mean_of_sound_neighbours(const Frame& frame, int y, int x, int channel, float suspect) {
    double sum = 0.0;
    int count = 0;
#pragma unroll 1
    for (int index = 0; index < 9; ++index) {
        const float other = neighbour(frame, y, x, channel, index);
        if (is_fault(frame, y + index / 3 - 1, x + index % 3 - 1, channel, other, suspect)) continue;
        sum += other;
        ++count;
    }
    return count ? float(sum / count) : 0.0f;
}

__device__ inline Pixel load_repaired(const Frame& frame, int y, int x, float suspect) {
    Pixel pixel = load_pixel(frame.image, y, x);
    if (!frame.repair) return pixel;
#pragma unroll
    for (int channel = 0; channel < 3; ++channel)
        if (is_fault(frame, y, x, channel, pixel.value[channel], suspect))
            pixel.value[channel] = mean_of_sound_neighbours(frame, y, x, channel, suspect);
    return pixel;
}
