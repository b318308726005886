// The steps between the networks of gpu/best. A thread takes one pixel, and none waits for another.

__device__ inline float grey_of(const Pixel& pixel) {
    return GREY_0 * pixel.value[0] + GREY_1 * pixel.value[1] + GREY_2 * pixel.value[2];
}

// NaN becomes the lowest value.
__device__ inline Pixel bounded(Pixel pixel, float low, float high) {
    for (float& value : pixel.value) value = fminf(fmaxf(value, low), high);
    return pixel;
}

struct ClampArguments {
    Frame frame;
    const Measures* measures;  // null: no repair
    Image out;
    int* is_tinted;
    float ceiling;
};

extern "C" __global__ void clamp_frame(const ClampArguments a) {
    const int index = thread_index(), y = index / a.frame.width, x = index % a.frame.width;
    if (y >= a.frame.height) return;
    const Pixel color = bounded(load_repaired(a.frame, y, x, a.measures ? a.measures->suspect : FLOAT_MAX), 0.0f, a.ceiling);
    if (color.value[0] != color.value[1] || color.value[1] != color.value[2]) *a.is_tinted = 1;
    store_pixel(a.out, y, x, color);
}

struct FireflyArguments {
    Image color, albedo, out;
    int height, width;
};

__device__ inline bool is_speck(const FireflyArguments& a, int y, int x) {
    if (y <= 0 || x <= 0 || y >= a.height - 1 || x >= a.width - 1) return false;
    const float dimmed = grey_of(load_pixel(a.color, y, x)) / SPECK_RATIO;
#pragma unroll 1
    for (int index = 1; index < 9; index += 2)
        if (!(dimmed > grey_of(load_pixel(a.color, y + index / 3 - 1, x + index % 3 - 1)))) return false;
    return true;
}

__device__ inline bool is_among_specks(const FireflyArguments& a, int y, int x) {
    int count = 0;
#pragma unroll 1
    for (int j = -SPECK_REACH_PX; j <= SPECK_REACH_PX && count <= MOST_SPECKS; ++j)
#pragma unroll 1
        for (int i = -SPECK_REACH_PX; i <= SPECK_REACH_PX; ++i) count += is_speck(a, y + j, x + i);
    return count > MOST_SPECKS;
}

__device__ inline Pixel without_firefly(const FireflyArguments& a, int y, int x) {
    const Pixel own = load_pixel(a.color, y, x);
    if (y == 0 || x == 0 || y == a.height - 1 || x == a.width - 1) return own;
    const float dimmed = grey_of(own) / FIREFLY_RATIO;
    float darkest = FLOAT_MAX, brightest = 0.0f, brightest_albedo = 0.0f;
    Pixel mean = {};
#pragma unroll 1
    for (int index = 0; index < 9; ++index) {
        if (index == 4) continue;
        const int row = y + index / 3 - 1, column = x + index % 3 - 1;
        const Pixel other = load_pixel(a.color, row, column);
        darkest = fminf(darkest, grey_of(other)), brightest = fmaxf(brightest, grey_of(other));
        if (!(dimmed > brightest && darkest > 0.0f)) return own;
        for (int c = 0; c < 3; ++c) mean.value[c] += other.value[c] / 8;
        if (a.albedo.data) brightest_albedo = fmaxf(brightest_albedo, grey_of(load_pixel(a.albedo, row, column)));
    }
    const bool is_a_thing = a.albedo.data && grey_of(load_pixel(a.albedo, y, x)) > ALBEDO_RATIO * brightest_albedo;
    return brightest / LEAST_SPREAD > darkest && !is_a_thing && !is_among_specks(a, y, x) ? mean : own;
}

extern "C" __global__ void remove_fireflies(const FireflyArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y < a.height) store_pixel(a.out, y, x, without_firefly(a, y, x));
}

struct Candidates {
    Image main, unguided, built_in, noisy;
    int is_srgb;
};

__device__ inline float root_of(const Candidates& candidates, float light) {
    return candidates.is_srgb ? light : sqrtf(light);
}

__device__ inline float stretched(float difference) { return difference / sqrtf(fabsf(difference) + FAINT_CONTRAST); }

__device__ inline float contrast(float a, float b) { return stretched((a - b) / (a + b + TINY)); }

__device__ inline float hue_of(const Pixel& pixel) {
    return (pixel.value[0] - pixel.value[2]) / (grey_of(pixel) + TINY);
}

struct FeatureArguments {
    Candidates candidates;
    Image albedo, clean_albedo, normal;
    Image first, second, third;
    int height, width;
};

__device__ inline float albedo_at(const Image& albedo, int y, int x) {
    return sqrtf(grey_of(bounded(load_pixel(albedo, y, x), 0.0f, 1.0f)));
}

__device__ inline float slant_of(const Pixel& normal) {
    return SLANT_0 * normal.value[0] + SLANT_1 * normal.value[1] + SLANT_2 * normal.value[2];
}

extern "C" __global__ void find_features(const FeatureArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Candidates& from = a.candidates;
    const int rows[4] = {y - (y > 0), y + (y < a.height - 1), y, y};
    const int columns[4] = {x, x, x - (x > 0), x + (x < a.width - 1)};
    float main_around = 0.0f, albedo_around = 0.0f, slant_around = 0.0f;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        main_around += root_of(from, grey_of(load_pixel(from.main, rows[i], columns[i]))) / 4;
        if (a.albedo.data) albedo_around += albedo_at(a.clean_albedo, rows[i], columns[i]) / 4;
        if (a.normal.data) slant_around += slant_of(bounded(load_pixel(a.normal, rows[i], columns[i]), -1.0f, 1.0f)) / 4;
    }
    const Pixel main = load_pixel(from.main, y, x), noisy = load_pixel(from.noisy, y, x);
    const float root = root_of(from, grey_of(main));
    float planes[9] = {
        contrast(main_around, root),
        contrast(root_of(from, grey_of(noisy)), root),
        contrast(root_of(from, grey_of(load_pixel(from.unguided, y, x))), root),
        contrast(root_of(from, grey_of(load_pixel(from.built_in, y, x))), root),
        stretched((hue_of(noisy) - hue_of(main)) / 8),
        0.0f, 0.0f, 0.0f, -1.0f,
    };
    if (a.albedo.data) {
        const float clean = albedo_at(a.clean_albedo, y, x);
        planes[5] = contrast(albedo_around, clean), planes[6] = contrast(albedo_at(a.albedo, y, x), clean);
    }
    if (a.normal.data) {
        const Pixel normal = bounded(load_pixel(a.normal, y, x), -1.0f, 1.0f);
        const float* n = normal.value;
        planes[7] = stretched((slant_around - slant_of(normal)) / 2);
        planes[8] = fminf(n[0] * n[0] + n[1] * n[1] + n[2] * n[2], 1.0f);
    }
    for (int i = 0; i < 6; ++i) planes[i] = (planes[i] + 1) / 2;
    store_pixel(a.first, y, x, {{planes[0], planes[1], planes[2]}});
    store_pixel(a.second, y, x, {{planes[3], planes[4], planes[5]}});
    store_pixel(a.third, y, x, {{planes[6], planes[7], planes[8]}});
}

struct CombineArguments {
    Candidates candidates;
    Image shares, out;  // without shares, the main candidate is the result
    const int* is_tinted;
    float ceiling;
    int height, width;
};

extern "C" __global__ void combine(const CombineArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Candidates& from = a.candidates;
    Pixel color = load_pixel(from.main, y, x);
    if (a.shares.data) {
        const Pixel shares = load_pixel(a.shares, y, x);
        const Pixel others[3] = {load_pixel(from.unguided, y, x), load_pixel(from.built_in, y, x), load_pixel(from.noisy, y, x)};
        for (int c = 0; c < 3; ++c) {
            float root = root_of(from, color.value[c]);
            for (int i = 0; i < 3; ++i)
                root = root * (1 - shares.value[i]) + root_of(from, others[i].value[c]) * shares.value[i];
            color.value[c] = from.is_srgb ? root : root * root;
        }
    }
    const float grey = grey_of(color);
    store_pixel(a.out, y, x, bounded(*a.is_tinted ? color : Pixel{{grey, grey, grey}}, 0.0f, a.ceiling));
}
