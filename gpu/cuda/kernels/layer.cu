// A whole layer in one launch, on NHWC half: upsampling and joining, a 3x3 convolution, bias, ReLU and pooling.
//
// shapes.py defines JOINS, HALF_SUMS, ROWS, VECTORS, WARPS and STAGES, and mirrors the sizes below.
// A block makes 8 * VECTORS output channels, for one tile of pixels after another. It takes the input 16 channels (a
// chunk) at a time, and with two STAGES the next chunk arrives, even from the next tile, while this one is multiplied.
// A warp holds ROWS strips of 16 pixels, each the 16 rows of a matrix product.
//
// Upsampling and then a 3x3 filter equal a 2x2 filter that depends on the parity of the output's row and column. So
// with JOINS each warp takes the pixels of one parity, and reads the small (coarse) tensor as it is.

constexpr int THREADS = 32 * WARPS;
constexpr int SPACING = JOINS ? 2 : 1;  // between a warp's rows
constexpr int TILE_WIDTH = 16 * SPACING, TILE_HEIGHT = ROWS * WARPS / SPACING;
constexpr int TAP_SIZE = 16 * VECTORS;             // one tap's weights for a chunk; all sizes count vectors
constexpr int LOADED = VECTORS == 1 ? 1 : 2;       // products whose weights a lane loads at once
constexpr int STORED = VECTORS % 4 ? LOADED : 4;   // and whose results it stores at once
static_assert(ROWS % 2 == 0 && WARPS % 4 == 0 && VECTORS % LOADED == 0, "pooling and parities need whole pairs");

struct Tensor {
    Vector* data;
    int height, width, vectors_per_px;
};

struct LayerArguments {
    Tensor coarse, fine, out;  // `fine` is the skip, or the only input
    const Vector* filters;     // in the order in which lanes load them: see filters.py
    const unsigned* bias;
    int pools;
    int keeps_filters;  // all chunks' weights stay in shared memory, and come with the block's first tile only
};

struct Corner {
    int top, left;
};

INLINE int lane() { return threadIdx.x % 32; }
INLINE int warp() { return threadIdx.x / 32; }
INLINE int odd_row() { return JOINS ? warp() / 2 % 2 : 0; }
INLINE int odd_column() { return JOINS ? warp() % 2 : 0; }
INLINE int first_row() { return JOINS ? warp() / 4 * 2 * ROWS + odd_row() : warp() * ROWS; }

// In the tile, of a strip's pixel. A lane gets the sums of pixels i and i + 8, so for pooling those are neighbours.
INLINE int column_of(int pixel) { return JOINS ? 2 * pixel + odd_column() : pixel % 8 * 2 + pixel / 8; }

// Which word of the block's outputs a lane gets from a product. The weights are ordered so that its words adjoin.
INLINE int output_word(int product) { return product / STORED * 4 * STORED + lane() % 4 * STORED + product % STORED; }

// One chunk of a tile and its border, in shared memory: two planes of 8 channels. A fine row holds its even columns
// and then its odd ones, so that the 8 pixels that ldmatrix reads together adjoin, and share no bank.
template <bool COARSE> struct Patch {
    static constexpr int SHRINK = COARSE ? 2 : 1, TAPS = COARSE ? 2 : 3;
    static constexpr int WIDTH = TILE_WIDTH / SHRINK + 2, AREA = WIDTH * (TILE_HEIGHT / SHRINK + 2);
    static constexpr int PLANE = (AREA + 3) / 8 * 8 + 4;  // the planes start half the banks apart
    static constexpr int SIZE = 2 * PLANE, FILTER_SIZE = (COARSE ? 16 : 9) * TAP_SIZE;

    static INLINE int slot_of(int column) { return COARSE ? column : column % 2 * (WIDTH / 2) + column / 2; }
    static INLINE int column_in(int slot) { return COARSE ? slot : slot % (WIDTH / 2) * 2 + slot / (WIDTH / 2); }

    static INLINE void fetch_pixels(Vector* patch, const Tensor& tensor, Corner tile, int chunk) {
        const int plane = threadIdx.x % 2, vector = 2 * chunk + plane;
#pragma unroll
        for (int start = 0; start < AREA; start += THREADS / 2) {
            const int at = start + threadIdx.x / 2;
            const int y = tile.top / SHRINK - 1 + at / WIDTH, x = tile.left / SHRINK - 1 + column_in(at % WIDTH);
            const bool is_inside = unsigned(y) < unsigned(tensor.height) && unsigned(x) < unsigned(tensor.width);
            const bool exists = is_inside && vector < tensor.vectors_per_px;
            const int index = exists ? (y * tensor.width + x) * tensor.vectors_per_px + vector : 0;
            if (at < AREA) start_copy(patch + plane * PLANE + at, tensor.data + index, exists);
        }
    }

    static INLINE void fetch_filters(Vector* target, const Vector* source) {
#pragma unroll
        for (int start = 0; start < FILTER_SIZE; start += THREADS) {
            const int at = start + threadIdx.x;
            if (at < FILTER_SIZE) start_copy(target + at, source + at, true);
        }
    }

    // A column of taps waits in registers while the rows go by, so each row is loaded once for all the strips it feeds.
    static INLINE void accumulate(Sums (&sums)[ROWS][VECTORS], const Vector* patch, const Vector* filters) {
        constexpr int STEP = COARSE ? 1 : SPACING, LOADS = VECTORS / LOADED;
        using Weights = Words<2 * LOADED>;
        const int pixel = lane() % 16;
        const int top = COARSE ? first_row() / 2 + odd_row() : first_row();
        const int left = COARSE ? pixel + odd_column() : column_of(pixel);
        const Weights* weights = (const Weights*)(filters + (COARSE ? warp() % 4 * 4 * TAP_SIZE : 0)) + lane();
#pragma unroll
        for (int dx = 0; dx < TAPS; ++dx) {
            Weights taps[TAPS * LOADS];
#pragma unroll
            for (int at = 0; at < TAPS * LOADS; ++at) taps[at] = weights[32 * (dx * TAPS * LOADS + at)];
            const Vector* column = patch + lane() / 16 * PLANE + top * WIDTH + slot_of(left + dx);
#pragma unroll
            for (int row = 0; row < (ROWS - 1) * STEP + TAPS; ++row) {
                const Vector pixels = load_matrix(column + row * WIDTH);
#pragma unroll
                for (int dy = 0; dy < TAPS; ++dy) {
                    if (row < dy || (row - dy) % STEP || (row - dy) / STEP >= ROWS) continue;
#pragma unroll
                    for (int product = 0; product < VECTORS; ++product) {
                        const unsigned* b = taps[dy * LOADS + product / LOADED].word + product % LOADED * 2;
                        multiply_add(sums[(row - dy) / STEP][product].d, pixels, b[0], b[1]);
                    }
                }
            }
        }
    }
};

using Coarse = Patch<true>;
using Fine = Patch<false>;

// From registers. `value(product)` is one word of the pixel, and `first_word` is where the block's outputs start in it.
template <class Value> INLINE void store_pixel(const Tensor& out, int y, int x, int first_word, Value value) {
    if (y >= out.height || x >= out.width) return;
    unsigned* pixel = (unsigned*)(out.data + (y * out.width + x) * out.vectors_per_px);
#pragma unroll
    for (int product = 0; product < VECTORS; product += STORED) {
        Words<STORED> words;
#pragma unroll
        for (int at = 0; at < STORED; ++at) words.word[at] = value(product + at);
        const int word = first_word + output_word(product);
        if (word < 4 * out.vectors_per_px) *(Words<STORED>*)(pixel + word) = words;
    }
}

// The ReLU is the comparison with 0 that each maximum starts from.
INLINE void store_tile(const LayerArguments& a, const Sums (&sums)[ROWS][VECTORS], Corner tile, int first_word) {
    const int top = tile.top + first_row(), pixel = lane() / 4;
    if (!JOINS && a.pools) {
#pragma unroll
        for (int row = 0; row < ROWS; row += 2)
            store_pixel(a.out, (top + row) / 2, tile.left / 2 + pixel, first_word, [&](int product) {
                unsigned most = 0;
#pragma unroll
                for (int at = 0; at < 4; ++at) most = larger_halves(most, sums[row + at / 2][product].word(at % 2));
                return most;
            });
        return;
    }
#pragma unroll
    for (int at = 0; at < 2 * ROWS; ++at)
        store_pixel(a.out, top + at / 2 * SPACING, tile.left + column_of(pixel + at % 2 * 8), first_word,
                    [&](int product) { return larger_halves(0, sums[at / 2][product].word(at % 2)); });
}

// The grid is a multiple of the number of groups of outputs, and has at most one block for each group and tile.
// Asking for only one block a multiprocessor stops the compiler from spilling registers to fit one more.
extern "C" __global__ void __launch_bounds__(THREADS, 1) layer(const LayerArguments a) {
    extern __shared__ Vector shared[];
    constexpr int FINE_STAGE = Fine::SIZE + Fine::FILTER_SIZE, COARSE_STAGE = Coarse::SIZE + Coarse::FILTER_SIZE;
    constexpr int WHOLE_STAGE = JOINS && COARSE_STAGE > FINE_STAGE ? COARSE_STAGE : FINE_STAGE;
    const int stage_size = a.keeps_filters ? Fine::SIZE : WHOLE_STAGE;

    const int groups = (a.out.vectors_per_px + VECTORS - 1) / VECTORS, group = blockIdx.x % groups;
    const int across = (a.fine.width + TILE_WIDTH - 1) / TILE_WIDTH;
    const int tiles = across * ((a.fine.height + TILE_HEIGHT - 1) / TILE_HEIGHT);
    const int first_tile = blockIdx.x / groups, tile_step = gridDim.x / groups;
    const int coarse_chunks = JOINS ? (a.coarse.vectors_per_px + 1) / 2 : 0;
    const int chunks = coarse_chunks + (a.fine.vectors_per_px + 1) / 2;

    const auto corner_of = [&](int tile) { return Corner{tile / across * TILE_HEIGHT, tile % across * TILE_WIDTH}; };
    const auto is_coarse = [&](int chunk) { return JOINS && chunk < coarse_chunks; };
    const auto filters_before = [&](int chunk) {
        const int coarse = is_coarse(chunk) ? chunk : coarse_chunks;
        return coarse * Coarse::FILTER_SIZE + (chunk - coarse) * Fine::FILTER_SIZE;
    };
    const auto filters_in = [&](int stage, int chunk) {
        if (a.keeps_filters) return shared + STAGES * stage_size + filters_before(chunk);
        return shared + stage * stage_size + (is_coarse(chunk) ? Coarse::SIZE : Fine::SIZE);
    };
    const auto fetch = [&](int stage, int tile, int chunk) {
        const Vector* filters = a.filters + group * filters_before(chunks) + filters_before(chunk);
        const bool needs_filters = !a.keeps_filters || tile == first_tile;
        if (is_coarse(chunk)) {
            Coarse::fetch_pixels(shared + stage * stage_size, a.coarse, corner_of(tile), chunk);
            if (needs_filters) Coarse::fetch_filters(filters_in(stage, chunk), filters);
        } else {
            Fine::fetch_pixels(shared + stage * stage_size, a.fine, corner_of(tile), chunk - coarse_chunks);
            if (needs_filters) Fine::fetch_filters(filters_in(stage, chunk), filters);
        }
    };

    int stage = 0;
    if (STAGES == 2) fetch(stage, first_tile, 0);
#pragma unroll 1
    for (int tile = first_tile; tile < tiles; tile += tile_step) {
        Sums sums[ROWS][VECTORS];
#pragma unroll
        for (int product = 0; product < VECTORS; ++product) {
            const unsigned bias = a.bias[group * 4 * VECTORS + output_word(product)];
#pragma unroll
            for (int row = 0; row < ROWS; ++row) sums[row][product].start(bias);
        }
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; ++chunk) {
            if (STAGES == 1) {
                __syncthreads();  // every warp has finished with the only stage
                fetch(stage, tile, chunk);
            }
            finish_copies();
            __syncthreads();  // the chunk is whole, and every warp has finished with the other stage
            const bool is_last = chunk + 1 == chunks;
            const int next_tile = is_last ? tile + tile_step : tile;
            if (STAGES == 2 && next_tile < tiles) fetch(1 - stage, next_tile, is_last ? 0 : chunk + 1);
            if (is_coarse(chunk))
                Coarse::accumulate(sums, shared + stage * stage_size, filters_in(stage, chunk));
            else
                Fine::accumulate(sums, shared + stage * stage_size, filters_in(stage, chunk));
            stage = (stage + 1) % STAGES;
        }
        store_tile(a, sums, corner_of(tile), group * 4 * VECTORS);
    }
}
