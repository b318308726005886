// gpu/convergence.py, with a thread for each pixel.

struct Powers {
    float noise, removed;
};

struct ConvergenceArguments {
    Image clean, mean, variance;
    const Measures* measures;
    Powers *powers, *across;  // `across` is blurred along the rows
    float* kept;  // the share of what the network removed that stays out
    float caution, most_kept;
    int height, width;
};

__device__ inline float gaussian(int offset, int sigma) { return expf(-0.5f * offset * offset / (sigma * sigma)); }

__device__ inline Powers blurred(const Powers* line, int at, int size, int stride) {
    Powers sum = {};
    float total = 0.0f;
#pragma unroll
    for (int i = -RADIUS_SIGMAS * POWER_SIGMA_PX; i <= RADIUS_SIGMAS * POWER_SIGMA_PX; ++i) {
        const Powers each = line[within(at + i, size) * stride];
        const float weight = gaussian(i, POWER_SIGMA_PX);
        sum.noise += weight * each.noise, sum.removed += weight * each.removed, total += weight;
    }
    return {sum.noise / total, sum.removed / total};
}

extern "C" __global__ void find_powers(const ConvergenceArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Pixel clean = load_pixel(a.clean, y, x), mean = load_pixel(a.mean, y, x), variance = load_pixel(a.variance, y, x);
    Powers powers = {};
    for (int c = 0; c < 3; ++c) {
        const float scale = 1 / (fmaxf(clean.value[c], 0.0f) + DARK / a.measures->scale);
        const float removed = (mean.value[c] - clean.value[c]) * scale;
        powers.noise += variance.value[c] * scale * scale, powers.removed += removed * removed;
    }
    a.powers[index] = powers;
}

extern "C" __global__ void blur_powers(const ConvergenceArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y < a.height) a.across[index] = blurred(a.powers + y * a.width, x, a.width, 1);
}

extern "C" __global__ void find_shares(const ConvergenceArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    const Powers near = blurred(a.across + x, y, a.height, a.width);
    a.kept[index] = fminf(a.caution * near.noise / (near.removed + LEAST_POWER), 1.0f) / (1 + FAINT_POWER / near.noise);
}

extern "C" __global__ void restore(const ConvergenceArguments a) {
    const int index = thread_index(), y = index / a.width, x = index % a.width;
    if (y >= a.height) return;
    constexpr int REACH = RADIUS_SIGMAS * SHARE_SIGMA_PX;
    float sum = 0.0f, total = 0.0f;
#pragma unroll
    for (int j = -REACH; j <= REACH; ++j)
#pragma unroll
        for (int i = -REACH; i <= REACH; ++i) {
            const float weight = gaussian(j, SHARE_SIGMA_PX) * gaussian(i, SHARE_SIGMA_PX);
            sum += weight * a.kept[within(y + j, a.height) * a.width + within(x + i, a.width)], total += weight;
        }
    const float share = 1 - a.most_kept * sum / total;
    const Pixel mean = load_pixel(a.mean, y, x);
    Pixel clean = load_pixel(a.clean, y, x);
    for (int c = 0; c < 3; ++c) clean.value[c] += share * (mean.value[c] - clean.value[c]);
    store_pixel(a.clean, y, x, clean);
}
