// A whole layer in one launch, on NHWC half: upsampling and joining, a 3x3 convolution, bias, ReLU and pooling.
//
// tile_shapes.py defines JOINS, HALF_SUMS, ROWS, VECTORS, WARPS, STAGES and BLOCKS, and mirrors the sizes below.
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

using Weights = Words<2 * LOADED>;

struct Tensor {
    Vector* data;
    int height, width, vectors_per_px;
};

struct LayerArguments {
    Tensor coarse, fine, out;  // `fine` is the skip, or the only input
    const Vector* filters;     // in the order in which lanes load them: see mma_conv.py
    const unsigned* bias;
    int pools;
    int keeps_filters;  // all chunks' weights stay in shared memory, and come with the block's first tile only
};

struct Corner {
    int top, left;
};

INLINE int lane() { return threadIdx.x % 32; }
INLINE int warp() { return threadIdx.x / 32; }
INLINE int plane() { return threadIdx.x % 2; }  // which 8 channels of a chunk the thread copies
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

    // A pair of threads copies one pixel in each pass.
    static constexpr int PASS = THREADS / 2, PASSES = (AREA + PASS - 1) / PASS;
    static INLINE Corner copied_in(int pass, unsigned thread) {
        const unsigned at = pass * PASS + thread / 2;
        return {int(at / WIDTH), column_in(at % WIDTH)};
    }

    // The thread's own offsets, which hold for every tile and chunk.
    unsigned sources[PASSES];  // from the patch's corner
    Address target, weights;
    Address columns[2];  // of the first two taps; the third is next to the first

    INLINE explicit Patch(const Tensor& tensor) {
#pragma unroll
        for (int pass = 0; pass < PASSES; ++pass) {
            const Corner pixel = copied_in(pass, threadIdx.x);
            sources[pass] = opaque((pixel.top * tensor.width + pixel.left) * tensor.vectors_per_px + plane());
        }
        target = opaque(VECTOR_BYTES * (plane() * PLANE + threadIdx.x / 2));
        const int pixel = lane() % 16;
        const int top = COARSE ? first_row() / 2 + odd_row() : first_row();
        const int left = COARSE ? pixel + odd_column() : column_of(pixel);
        const int row = lane() / 16 * PLANE + top * WIDTH;
        columns[0] = opaque(VECTOR_BYTES * (row + slot_of(left)));
        columns[1] = COARSE ? columns[0] + VECTOR_BYTES : opaque(VECTOR_BYTES * (row + slot_of(left + 1)));
        weights = opaque<Address>(VECTOR_BYTES * (COARSE ? warp() % 4 * 4 * TAP_SIZE : 0) + sizeof(Weights) * lane());
    }

    static INLINE Corner corner_of(Corner tile) { return {(tile.top >> COARSE) - 1, (tile.left >> COARSE) - 1}; }

    // A bit for each pass whose pixel lies in the tensor. Few tiles need it, so it should hold no registers.
    static INLINE unsigned passes_inside(const Tensor& tensor, Corner corner) {
        const unsigned thread = opaque(threadIdx.x);
        unsigned bits = 0;
#pragma unroll
        for (int pass = 0; pass < PASSES; ++pass) {
            const Corner pixel = copied_in(pass, thread);
            const unsigned y = corner.top + pixel.top, x = corner.left + pixel.left;
            bits |= unsigned(y < unsigned(tensor.height) && x < unsigned(tensor.width)) << pass;
        }
        return bits;
    }

    INLINE void fetch_pixels(Address patch, const Vector* corner, unsigned existing) const {
#pragma unroll
        for (int pass = 0; pass < PASSES; ++pass)
            if (pass < AREA / PASS || threadIdx.x < 2 * (AREA % PASS))
                start_copy(patch + target + VECTOR_BYTES * PASS * pass, corner + sources[pass], existing & 1 << pass);
    }

    // Both are the thread's own.
    static INLINE void fetch_filters(Address target, const Vector* source) {
#pragma unroll
        for (int start = 0; start < FILTER_SIZE; start += THREADS)
            if (start + THREADS <= FILTER_SIZE || threadIdx.x < FILTER_SIZE % THREADS)
                start_copy(target + VECTOR_BYTES * start, source + start, true);
    }

    // A column of taps waits in registers while the rows go by, so each row is loaded once for all the strips it feeds.
    INLINE void accumulate(Sums (&sums)[ROWS][VECTORS], Address patch, Address filters) const {
        constexpr int STEP = COARSE ? 1 : SPACING, LOADS = VECTORS / LOADED;
#pragma unroll
        for (int dx = 0; dx < TAPS; ++dx) {
            Weights taps[TAPS * LOADS];
#pragma unroll
            for (int at = 0; at < TAPS * LOADS; ++at)
                taps[at] = in_shared<Weights>(filters + weights + sizeof(Weights) * 32 * (dx * TAPS * LOADS + at));
            const Address column = patch + columns[dx % 2] + VECTOR_BYTES * (dx / 2);
#pragma unroll
            for (int row = 0; row < (ROWS - 1) * STEP + TAPS; ++row) {
                const Vector pixels = load_matrix(column + VECTOR_BYTES * row * WIDTH);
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

// A block's group of outputs, and its way through the tiles.
struct Route {
    int group, coarse_chunks, chunks, padded_width;
    Corner first, step;

    INLINE explicit Route(const LayerArguments& a) {
        coarse_chunks = JOINS ? (a.coarse.vectors_per_px + 1) / 2 : 0;
        chunks = coarse_chunks + (a.fine.vectors_per_px + 1) / 2;
        const int groups = (a.out.vectors_per_px + VECTORS - 1) / VECTORS;
        const int across = (a.fine.width + TILE_WIDTH - 1) / TILE_WIDTH;
        const auto corner_of = [&](int tile) { return Corner{tile / across * TILE_HEIGHT, tile % across * TILE_WIDTH}; };
        group = blockIdx.x % groups, padded_width = across * TILE_WIDTH;
        first = corner_of(blockIdx.x / groups), step = corner_of(gridDim.x / groups);
    }

    INLINE Corner after(Corner tile) const {
        const Corner next = {tile.top + step.top, tile.left + step.left};
        return next.left < padded_width ? next : Corner{next.top + TILE_HEIGHT, next.left - padded_width};
    }

    INLINE bool is_coarse(int chunk) const { return JOINS && chunk < coarse_chunks; }
};

// Where a chunk lies in shared memory.
struct Slot {
    Address patch, filters;
};

// Copies one chunk after another. All warps leave the barrier together, so whatever comes between that and their
// products leaves the tensor cores idle. `advance` therefore has the addresses ready beforehand.
struct Fetcher {
    const LayerArguments& a;
    const Route& route;
    const Coarse coarse;
    const Fine fine;
    Address both_patches;  // the sum of the stages' addresses: less one of them, it is the other
    Address kept_filters;
    unsigned first_filter;

    Corner tile;
    int chunk = 0, filters_before = 0, vectors_left, needs_filters = true;
    Slot slot;
    const Vector* pixels;
    unsigned inside;  // a bit for each pass

    INLINE Fetcher(const LayerArguments& a, const Route& route, Address shared)
        : a(a), route(route), coarse(a.coarse), fine(a.fine), tile(route.first) {
        constexpr int FINE_STAGE = Fine::SIZE + Fine::FILTER_SIZE, COARSE_STAGE = Coarse::SIZE + Coarse::FILTER_SIZE;
        constexpr int WHOLE_STAGE = JOINS && COARSE_STAGE > FINE_STAGE ? COARSE_STAGE : FINE_STAGE;
        const Address stage_bytes = VECTOR_BYTES * (a.keeps_filters ? Fine::SIZE : WHOLE_STAGE);
        both_patches = opaque(2 * shared + (STAGES - 1) * stage_bytes);
        kept_filters = opaque(shared + STAGES * stage_bytes);
        const int fine_chunks = route.chunks - route.coarse_chunks;
        const int group_size = route.coarse_chunks * Coarse::FILTER_SIZE + fine_chunks * Fine::FILTER_SIZE;
        first_filter = opaque(route.group * group_size + threadIdx.x);
        slot.patch = shared;
        aim();
    }

    template <class Part> INLINE void enter(const Tensor& tensor) {
        const Corner corner = Part::corner_of(tile);
        pixels = tensor.data + (corner.top * tensor.width + corner.left) * tensor.vectors_per_px;
        vectors_left = tensor.vectors_per_px - plane();
        const bool ends_inside = tile.top + TILE_HEIGHT < a.fine.height && tile.left + TILE_WIDTH < a.fine.width;
        inside = ~0u;
        if (!(tile.top && tile.left && ends_inside)) inside = Part::passes_inside(tensor, corner);
    }

    INLINE void aim() {
        if (JOINS && chunk == 0) enter<Coarse>(a.coarse);
        if (chunk == route.coarse_chunks) enter<Fine>(a.fine);
        inside = opaque(vectors_left > 0 ? inside : 0);  // a tensor's last chunk may be half empty
        const Address after_patch = slot.patch + VECTOR_BYTES * (route.is_coarse(chunk) ? Coarse::SIZE : Fine::SIZE);
        slot.filters = opaque(a.keeps_filters ? kept_filters + VECTOR_BYTES * filters_before : after_patch);
    }

    INLINE void advance() {
        pixels += 2, vectors_left -= 2;
        filters_before += route.is_coarse(chunk) ? Coarse::FILTER_SIZE : Fine::FILTER_SIZE;
        slot.patch = both_patches - slot.patch;
        if (++chunk == route.chunks) {
            tile = route.after(tile);
            chunk = filters_before = 0;
            needs_filters = !a.keeps_filters;
        }
        aim();
    }

    template <class Part> INLINE void fetch(const Part& part) const {
        part.fetch_pixels(slot.patch, pixels, inside);
        const Vector* filters = a.filters + (first_filter + filters_before);
        if (needs_filters) Part::fetch_filters(slot.filters + VECTOR_BYTES * threadIdx.x, filters);
    }

    INLINE void start() const {
        if (route.is_coarse(chunk))
            fetch(coarse);
        else
            fetch(fine);
    }
};

// The grid is a multiple of the number of groups of outputs, and has at most one block for each group and tile.
// The compiler keeps to the registers that let BLOCKS blocks share a multiprocessor.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) layer(const LayerArguments a) {
    extern __shared__ Vector shared[];
    const Route route(a);
    Fetcher next(a, route, shared_address(shared));
    const int first_word = route.group * 4 * VECTORS;

    if (STAGES == 2) next.start();
#pragma unroll 1
    for (Corner tile = route.first; tile.top < a.fine.height; tile = next.tile) {
        Sums sums[ROWS][VECTORS];
#pragma unroll
        for (int product = 0; product < VECTORS; ++product) {
            const unsigned bias = a.bias[first_word + output_word(product)];
#pragma unroll
            for (int row = 0; row < ROWS; ++row) sums[row][product].start(bias);
        }
#pragma unroll 1
        for (int chunk = 0; chunk < route.chunks; ++chunk) {
            if (STAGES == 1) {
                __syncthreads();  // every warp has finished with the only stage
                next.start();
            }
            const Slot slot = next.slot;
            next.advance();
            finish_copies();
            __syncthreads();  // the chunk is whole, and every warp has finished with the other stage
            if (STAGES == 2 && next.tile.top < a.fine.height) next.start();
            if (route.is_coarse(chunk))
                next.coarse.accumulate(sums, slot.patch, slot.filters);
            else
                next.fine.accumulate(sums, slot.patch, slot.filters);
        }
        store_tile(a, sums, tile, first_word);
    }
}
