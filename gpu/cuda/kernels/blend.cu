// The temporal blend of gpu/blend.py, the running mean, and gpu/reprojection.py.
// A thread takes one pixel or one block, and none waits for another.

struct PrepareArguments {
    Image noisy, denoised, albedo, normal;
    float4* now;  // the roots, and the noise
    int* guides;
    int height, width;
};

// NaN and infinity become 0.
__device__ inline Pixel load_clamped(const Image& image, int y, int x, float low, float high) {
    Pixel pixel = load_pixel(image, y, x);
    for (float& value : pixel.value) value = clamp(is_finite(value) ? value : 0.0f, low, high);
    return pixel;
}

__device__ inline int guide_bits(const Image& guide, int y, int x, float low) {
    if (!guide.data) return 0;
    const Pixel pixel = load_clamped(guide, y, x, low, 1.0f);
    int bits = 0;
    for (int c = 0; c < 3; ++c) bits |= int((pixel.value[c] - low) * (GUIDE_STEPS / (1.0f - low))) << GUIDE_BITS * c;
    return bits;
}

extern "C" __global__ void prepare(const PrepareArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Pixel noisy = load_clamped(a.noisy, y, x, 0.0f, BRIGHTEST);
    Pixel root = load_clamped(a.denoised, y, x, 0.0f, BRIGHTEST);
    float noise = 0.0f;
    for (int c = 0; c < 3; ++c) {
        const float denoised = root.value[c], removed = sqrtf(noisy.value[c]) - (root.value[c] = sqrtf(denoised));
        noise += removed * removed + LEAST_NOISE_SHARE * denoised;
    }
    a.now[index] = {root.value[0], root.value[1], root.value[2], noise / 3 + LEAST_NOISE};
    a.guides[index] = guide_bits(a.albedo, y, x, 0.0f) | guide_bits(a.normal, y, x, -1.0f) << 3 * GUIDE_BITS;
}

// Where a pixel's surface was. One that was outside the picture stays where it is.
struct Place {
    int row, column;
    float down, right;  // the fractions past those
    bool is_inside;
};

__device__ inline Place place_of(const Image& motion, int y, int x, int height, int width) {
    if (!motion.data) return {y, x, 0.0f, 0.0f, true};
    const float at_x = x + load_value(motion, y, x, 0), at_y = y + load_value(motion, y, x, 1);
    if (!(at_x >= -0.5f && at_x <= width - 0.5f && at_y >= -0.5f && at_y <= height - 0.5f))
        return {y, x, 0.0f, 0.0f, false};
    const int row = int(at_y + 1) - 1, column = int(at_x + 1) - 1;
    return {row, column, at_y - row, at_x - column, true};
}

__device__ inline int index_of(int y, int x, int height, int width) { return within(y, height) * width + within(x, width); }

__device__ inline float linear_weight(float fraction, int tap) { return tap ? fraction : 1 - fraction; }

// Catmull-Rom, for the taps -1 to 2.
__device__ inline float cubic_weight(float fraction, int tap) {
    const float near = tap <= 0 ? fraction : 1 - fraction, far = 1 - near;
    return tap == 0 || tap == 1 ? 1 + near * near * (1.5f * near - 2.5f) : -0.5f * near * far * far;
}

struct WarpArguments {
    Image motion;
    const float4 *now, *past;  // the past has its count in place of the noise
    const int *guides, *past_guides;
    float4* difference;  // of the roots, and this frame's noise
    float* match;
    float* worth;
    float most_frames;  // 0: the past is one frame, and has no count
    int height, width;
};

extern "C" __global__ void warp(const WarpArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Place at = place_of(a.motion, y, x, a.height, a.width);
    float root[3] = {}, guides[6] = {}, count = 0.0f;
    for (int j = -1; j <= 2; ++j)
        for (int i = -1; i <= 2; ++i) {
            const int tap = index_of(at.row + j, at.column + i, a.height, a.width);
            const float4 past = a.past[tap];
            const float sharp = cubic_weight(at.down, j) * cubic_weight(at.right, i);
            root[0] += sharp * past.x, root[1] += sharp * past.y, root[2] += sharp * past.z;
            if (i < 0 || i > 1 || j < 0 || j > 1) continue;
            const float soft = linear_weight(at.down, j) * linear_weight(at.right, i);
            const int bits = a.past_guides[tap];
            count += soft * past.w;
            for (int field = 0; field < 6; ++field) guides[field] += soft * (bits >> GUIDE_BITS * field & GUIDE_STEPS);
        }
    const int own_bits = a.guides[index];
    float mismatch = 0.0f;
    for (int field = 0; field < 6; ++field) {
        const float apart = guides[field] - (own_bits >> GUIDE_BITS * field & GUIDE_STEPS);
        mismatch += apart * apart;
    }
    const float4 now = a.now[index];
    const float own[3] = {now.x, now.y, now.z};
    for (int c = 0; c < 3; ++c) root[c] = at.is_inside ? fmaxf(root[c], 0.0f) - own[c] : 0.0f;
    a.difference[index] = {root[0], root[1], root[2], now.w};
    a.match[index] = at.is_inside ? expf(-GUIDE_GAIN * mismatch) : 0.0f;
    a.worth[index] = a.most_frames ? fminf(count, a.most_frames) : 1.0f;
}

struct LightSums {
    float own[3], gap[3], noise;
};

struct LightArguments {
    const float4* now;
    float4* difference;
    const float* match;
    LightSums* sums;  // these two have one for each block
    float4* gains;
    int height, width;
};

__device__ inline int blocks_in(int size_px) { return (size_px + BLOCK_PX - 1) / BLOCK_PX; }

// A thread takes a block, here and in find_gains.
extern "C" __global__ void sum_light(const LightArguments a) {
    const int block = thread_index(), top = block / blocks_in(a.width) * BLOCK_PX, left = block % blocks_in(a.width) * BLOCK_PX;
    if (top >= a.height) return;
    LightSums sums = {};
    for (int y = top; y < top + BLOCK_PX && y < a.height; y += LIGHT_ROW_STEP)
        for (int x = left; x < left + BLOCK_PX && x < a.width; ++x) {
            const float4 now = a.now[y * a.width + x], gap = a.difference[y * a.width + x];
            const float match = a.match[y * a.width + x];
            sums.own[0] += match * now.x, sums.own[1] += match * now.y, sums.own[2] += match * now.z;
            sums.gap[0] += match * gap.x, sums.gap[1] += match * gap.y, sums.gap[2] += match * gap.z;
            sums.noise += match * now.w;
        }
    a.sums[block] = sums;
}

extern "C" __global__ void find_gains(const LightArguments a) {
    const int rows = blocks_in(a.height), columns = blocks_in(a.width);
    const int block = thread_index(), y = block / columns, x = block % columns;
    if (y >= rows) return;
    LightSums near = {};
    for (int j = -LIGHT_RADIUS_BLOCKS; j <= LIGHT_RADIUS_BLOCKS; ++j)
        for (int i = -LIGHT_RADIUS_BLOCKS; i <= LIGHT_RADIUS_BLOCKS; ++i) {
            if (y + j < 0 || y + j >= rows || x + i < 0 || x + i >= columns) continue;
            const float tent = (1 - fabsf(j) / (LIGHT_RADIUS_BLOCKS + 1)) * (1 - fabsf(i) / (LIGHT_RADIUS_BLOCKS + 1));
            const LightSums each = a.sums[(y + j) * columns + x + i];
            for (int c = 0; c < 3; ++c) near.own[c] += tent * each.own[c], near.gap[c] += tent * each.gap[c];
            near.noise += tent * each.noise;
        }
    const float* gap = near.gap;
    const float explained = near.noise / ((gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2]) / 3 + LEAST_SUM);
    float gains[3];
    for (int c = 0; c < 3; ++c) {
        const float gain = 1 - gap[c] / (1 + explained * explained) / fmaxf(near.own[c] + gap[c], LEAST_SUM);
        gains[c] = clamp(gain, 1 / MOST_RELIGHTING, MOST_RELIGHTING);
    }
    a.gains[block] = {gains[0], gains[1], gains[2], 0.0f};
}

extern "C" __global__ void relight(const LightArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height || !(a.match[index] > 0.0f)) return;
    const int row = y + BLOCK_PX / 2, column = x + BLOCK_PX / 2;
    const float down = (row % BLOCK_PX + 0.5f) / BLOCK_PX, right = (column % BLOCK_PX + 0.5f) / BLOCK_PX;
    float added[3] = {};
    for (int corner = 0; corner < 4; ++corner) {
        const int j = corner / 2, i = corner % 2;
        const float4 gain = a.gains[index_of(row / BLOCK_PX - 1 + j, column / BLOCK_PX - 1 + i, blocks_in(a.height), blocks_in(a.width))];
        const float weight = linear_weight(down, j) * linear_weight(right, i);
        added[0] += weight * (gain.x - 1), added[1] += weight * (gain.y - 1), added[2] += weight * (gain.z - 1);
    }
    const float4 now = a.now[index], gap = a.difference[index];
    a.difference[index] = {gap.x + added[0] * (now.x + gap.x), gap.y + added[1] * (now.y + gap.y),
                           gap.z + added[2] * (now.z + gap.z), gap.w};
}

struct ChangeArguments {
    const float4* difference;
    float* change;
    int height, width;
};

extern "C" __global__ void find_change(const ChangeArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    float red = 0.0f, green = 0.0f, blue = 0.0f, noise = 0.0f;
    for (int j = -DIFFERENCE_RADIUS_PX; j <= DIFFERENCE_RADIUS_PX; ++j)
        for (int i = -DIFFERENCE_RADIUS_PX; i <= DIFFERENCE_RADIUS_PX; ++i) {
            const float4 each = a.difference[index_of(y + j, x + i, a.height, a.width)];
            red += each.x, green += each.y, blue += each.z, noise += each.w;
        }
    const float area = (2 * DIFFERENCE_RADIUS_PX + 1) * (2 * DIFFERENCE_RADIUS_PX + 1);
    a.change[index] = (red * red + green * green + blue * blue) / (3 * area * noise);
}

struct MixArguments {
    float4* now;  // becomes the past
    const float4* difference;
    const float *change, *match, *worth;
    float* rejected;
    Image out;
    float change_gain;
    int height, width;
};

extern "C" __global__ void mix(const MixArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    float change = 0.0f;
    for (int j = -CHANGE_RADIUS_PX; j <= CHANGE_RADIUS_PX; ++j)
        for (int i = -CHANGE_RADIUS_PX; i <= CHANGE_RADIUS_PX; ++i)
            change += a.change[index_of(y + j, x + i, a.height, a.width)];
    const float area = (2 * CHANGE_RADIUS_PX + 1) * (2 * CHANGE_RADIUS_PX + 1);
    change = fminf(a.change_gain / area * change, MOST_CHANGE);
    const float trust = a.match[index] / (1 + change * (GENTLE_DISTRUST + STEEP_DISTRUST * change * change));
    const float weight = trust * a.worth[index], share = weight / (1 + weight);
    const float4 now = a.now[index], difference = a.difference[index];
    const float4 past = {now.x + share * difference.x, now.y + share * difference.y, now.z + share * difference.z, 1 + weight};
    a.now[index] = past;
    a.rejected[index] = 1 - trust;
    store_pixel(a.out, y, x, {{past.x * past.x, past.y * past.y, past.z * past.z}});
}

struct ChainArguments {
    Image newer, older;
    float* out;
    int height, width;
};

extern "C" __global__ void chain(const ChainArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Place at = place_of(a.newer, y, x, a.height, a.width);
    for (int axis = 0; axis < 2; ++axis) {
        float motion = load_value(a.newer, y, x, axis);
        for (int corner = 0; corner < 4 && at.is_inside; ++corner) {
            const int j = corner / 2, i = corner % 2;
            const float older = load_value(a.older, within(at.row + j, a.height), within(at.column + i, a.width), axis);
            motion += linear_weight(at.down, j) * linear_weight(at.right, i) * older;
        }
        a.out[2 * index + axis] = motion;
    }
}

struct MeanArguments {
    Image mean, variance;  // absent for the first frame
    Image image, new_mean, new_variance;
    float share;
    int height, width;
};

// A value that is not finite leaves the mean as it was.
extern "C" __global__ void add_to_mean(const MeanArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Pixel pixel = load_pixel(a.image, y, x);
    Pixel mean = a.mean.data ? load_pixel(a.mean, y, x) : Pixel{};
    Pixel variance = a.variance.data ? load_pixel(a.variance, y, x) : Pixel{};
    for (int c = 0; c < 3; ++c) {
        const float step = is_finite(pixel.value[c]) ? a.share * (pixel.value[c] - mean.value[c]) : 0.0f;
        mean.value[c] += step;
        if (a.variance.data) variance.value[c] = variance.value[c] * (1 - 2 * a.share) + step * step;
    }
    store_pixel(a.new_mean, y, x, mean);
    if (a.new_variance.data) store_pixel(a.new_variance, y, x, variance);
}

struct ReprojectArguments {
    const float* depth;
    float* out;
    float rays[3][3], turned[3][3], shift[3];
    int height, width;
};

__device__ inline float at_pixel(const float (&row)[3], int y, int x) { return row[0] * x + row[1] * y + row[2]; }

extern "C" __global__ void reproject(const ReprojectArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    float square = 0.0f, earlier[3];
    for (int axis = 0; axis < 3; ++axis) square += at_pixel(a.rays[axis], y, x) * at_pixel(a.rays[axis], y, x);
    const float nearness = a.depth[index] > 0.0f ? sqrtf(square) / a.depth[index] : 0.0f;
    for (int axis = 0; axis < 3; ++axis) earlier[axis] = at_pixel(a.turned[axis], y, x) + a.shift[axis] * nearness;
    a.out[2 * index] = earlier[2] > 0.0f ? earlier[0] / earlier[2] - x : FAR_OUTSIDE_PX;
    a.out[2 * index + 1] = earlier[2] > 0.0f ? earlier[1] / earlier[2] - y : FAR_OUTSIDE_PX;
}
