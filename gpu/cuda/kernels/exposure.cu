// One pass over the image finds both the exposure and the repair's threshold, and leaves them on the GPU.

struct alignas(16) Bin {
    float luminance;  // the mean, before any repair
    float peak;       // infinite if any value is not finite
    int exponent_sum, lit_count;
};

struct BinBounds {
    int top, bottom, left, right;
    __device__ int area() const { return (bottom - top) * (right - left); }
};

__device__ inline int bins_along(int size) { return (size + EXPOSURE_BIN_PX - 1) / EXPOSURE_BIN_PX; }

__device__ inline BinBounds bounds_of(const Frame& frame, int bin) {
    const int rows = bins_along(frame.height), columns = bins_along(frame.width);
    const long long row = bin / columns, column = bin % columns;
    return {int(row * frame.height / rows), int((row + 1) * frame.height / rows),
            int(column * frame.width / columns), int((column + 1) * frame.width / columns)};
}

// A pixel's part of its bin's mean is this times 256 over the area. Divided first, a sum of huge values stays finite.
__device__ inline float luminance_share(const Frame& frame, const Pixel& pixel) {
    const float weights[3] = {LUMINANCE_R / BIN_AREA_PX, LUMINANCE_G / BIN_AREA_PX, LUMINANCE_B / BIN_AREA_PX};
    float share = 0.0f;
    for (int channel = 0; channel < 3; ++channel)
        share += weights[channel] * clamp(linear_light(frame.encoding, pixel.value[channel]), 0.0f, FLOAT_MAX);
    return share;
}

__device__ inline float mean_of_shares(float shares, const BinBounds& bounds) {
    return fminf(shares * (BIN_AREA_PX / bounds.area()), FLOAT_MAX);
}

struct SurveyArguments {
    Frame frame;
    Bin* bins;
};

// One block of SURVEY_THREADS for each bin.
extern "C" __global__ void survey(const SurveyArguments a) {
    __shared__ Bin parts[SURVEY_THREADS];
    const BinBounds bounds = bounds_of(a.frame, blockIdx.x);
    const int thread = threadIdx.x, x = bounds.left + thread % EXPOSURE_BIN_PX;
    Bin own = {0.0f, 0.0f, 0, 0};
    for (int y = bounds.top + thread / EXPOSURE_BIN_PX; y < bounds.bottom && x < bounds.right;
         y += SURVEY_THREADS / EXPOSURE_BIN_PX) {
        const Pixel pixel = load_pixel(a.frame.image, y, x);
        own.luminance += luminance_share(a.frame, pixel);
        for (int channel = 0; channel < 3; ++channel) {
            const float value = pixel.value[channel];
            own.peak = fmaxf(own.peak, is_finite(value) ? value : __int_as_float(0x7f800000));
            if (is_finite(value) && value > DARKEST) {
                own.exponent_sum += (__float_as_int(value) >> 23) - 127;
                ++own.lit_count;
            }
        }
    }
    for (int half = SURVEY_THREADS / 2; half; half /= 2) {
        if (thread >= half && thread < 2 * half) parts[thread] = own;
        __syncthreads();
        if (thread < half) {
            const Bin other = parts[thread + half];
            own = {own.luminance + other.luminance, fmaxf(own.peak, other.peak), own.exponent_sum + other.exponent_sum,
                   own.lit_count + other.lit_count};
        }
    }
    own.luminance = mean_of_shares(own.luminance, bounds);
    if (thread == 0) a.bins[blockIdx.x] = own;
}

struct Tally {
    long long sum, count;
};

// Every thread gets the block's total. Whole numbers, so that the order of the additions does not matter.
__device__ inline Tally total_of(Tally own, Tally* parts) {
    const int thread = threadIdx.x;
    parts[thread] = own;
    for (int half = EXPOSE_THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (thread < half) {
            parts[thread].sum += parts[thread + half].sum;
            parts[thread].count += parts[thread + half].count;
        }
    }
    __syncthreads();
    return parts[0];
}

__device__ inline float repaired_luminance(const Frame& frame, int bin, float suspect) {
    const BinBounds bounds = bounds_of(frame, bin);
    float shares = 0.0f;
    for (int y = bounds.top; y < bounds.bottom; ++y)
        for (int x = bounds.left; x < bounds.right; ++x)
            shares += luminance_share(frame, load_repaired(frame, y, x, suspect));
    return mean_of_shares(shares, bounds);
}

struct ExposeArguments {
    Frame frame;
    const Bin* bins;
    Measures* measures;
    float given_scale;  // 0: measure it
};

// One block of EXPOSE_THREADS. Only a bin that may hold a fault is read from the image again.
extern "C" __global__ void __launch_bounds__(EXPOSE_THREADS) expose(const ExposeArguments a) {
    __shared__ Tally exponent_parts[EXPOSE_THREADS], log_parts[EXPOSE_THREADS];
    const int bin_count = bins_along(a.frame.height) * bins_along(a.frame.width);
    const float log_unit = 1 << 22;

    Tally exponents = {0, 0};
    for (int index = threadIdx.x; index < bin_count; index += EXPOSE_THREADS) {
        const Bin bin = a.bins[index];
        exponents.sum += bin.exponent_sum;
        exponents.count += bin.lit_count;
    }
    exponents = total_of(exponents, exponent_parts);
    const double typical = exponents.count ? exp2(double(exponents.sum) / exponents.count + 0.5) : 1.0;
    // Rounded down, a float compares with it as it would with the double.
    const float suspect = __double2float_rd(double(OUTLIER_RATIO) * typical);

    Tally logs = {0, 0};
    for (int index = threadIdx.x; index < bin_count && a.given_scale == 0.0f; index += EXPOSE_THREADS) {
        const Bin bin = a.bins[index];
        const bool is_suspect = a.frame.repair && bin.peak > suspect;
        const float luminance = is_suspect ? repaired_luminance(a.frame, index, suspect) : bin.luminance;
        if (luminance > DARKEST) {
            logs.sum += (long long)(log2f(luminance) * log_unit);
            ++logs.count;
        }
    }
    logs = total_of(logs, log_parts);
    if (threadIdx.x) return;
    const double measured = logs.count ? EXPOSURE_KEY * exp2(-double(logs.sum) / logs.count / log_unit) : 1.0;
    // Never a denormal, which the GPU would take for 0.
    *a.measures = {a.given_scale == 0.0f ? fmaxf(float(measured), FLOAT_TINY) : a.given_scale, suspect};
}
