/* What Python and the kernel share. binding.py mirrors these structures field for field. */
#pragma once

#include <stdint.h>

enum { GROUP_TILES = 12 }; /* Winograd tiles that one pass of the matrix product covers */
enum { POSITIONS = 36 };   /* a transformed tile is 6x6 */
enum { COUNTER_INTS = 16 }; /* each shared counter has a cache line to itself */
enum { CURVE_LINEAR, CURVE_SRGB, CURVE_PU, CURVE_LOG };
enum { OP_ENCODE, OP_CONVOLVE, OP_NARROW, OP_DECODE };

/* The caller's (height, width, 3) array. Strides are in bytes; `data` is null for an absent guide. */
typedef struct {
    char *data;
    int64_t row_stride, pixel_stride, channel_stride;
    int32_t is_half;
} Picture;

typedef struct {
    Picture image, albedo, normal, out;
    int32_t height, width;
    int32_t curve, is_signed, linearise;
    float scale, ceiling;
    double repair_above; /* 0: no repair. Otherwise a value above this, or not finite, is looked at. */
    /* The tile: the network reads top:bottom and left:right, and its result is stored for the keep_ range. */
    int32_t top, bottom, left, right;
    int32_t keep_top, keep_bottom, keep_left, keep_right;
} Frame;

/* A ring of the last `rows` rows of an activation, channels last. Each row has a zero pixel before it and zeros
 * after it up to the end of the last tile's reach. Row `rows` is all zeros and stands in above and below. */
typedef struct {
    float *data;
    int64_t row_floats;
    int32_t rows, height, width;
    int32_t channels, pixel_floats; /* the second is the first rounded up to whole vectors, but for OP_NARROW */
} Tensor;

typedef struct {
    int32_t kind, pool;
    int32_t height, width; /* of the convolution, before pooling */
    int32_t item_size;     /* tiles for OP_CONVOLVE, else rows */
    int32_t strips;        /* columns of the image, each with the same number of items in a step */
    Tensor source, skip, target;
    const float *weights; /* [position][input][target.pixel_floats], without the inputs that are zero there */
    const float *bias;
} Operation;

/* Some rows of one operation. Threads share its items, which wait for every earlier step. */
typedef struct {
    int32_t operation, top, bottom, first_item, end_item;
} Step;

typedef struct {
    const Frame *frame;
    const Operation *operations;
    const Step *steps;
    double *step_end_s;
    int32_t *taken_items; /* [step][thread][COUNTER_INTS], counting for the strip of that number */
    int32_t step_count, thread_count;
    int32_t is_cancelled; /* Python sets it while the threads run */
    int32_t gap[COUNTER_INTS], done_items;
} Run;

typedef struct {
    int64_t exponent_sum, lit_count;
    float largest; /* infinity if any value is not finite */
} Survey;

/* One pass of the temporal blend. What a pass has no use for is null. warp.h lays out the planes. */
typedef struct {
    Picture noisy, denoised, albedo, normal, motion;
    float *now;            /* the planes of this frame; null: they are made of the pictures on the way */
    float *other;          /* the planes that the motion leads to */
    float *so_far;         /* the planes of a mean to add to; null: this frame alone */
    float *target;         /* the planes of the result */
    float *out, *rejected; /* packed images */
    float *light;          /* for each block: the sums that sum_light_rows fills, or the gains that blend_rows takes */
    int64_t plane_floats;
    int32_t height, width;
    float most_frames; /* that the other planes may be worth; 0: they are one frame, and have no count */
    float guide_gain, change_gain, gentle_distrust, steep_distrust;
} Blend;

typedef void BlendPass(const Blend *, int top, int bottom, float *scratch);

/* `clean` is of floats, and is changed in place. The weights are a Gaussian's, from -reach to reach. */
typedef struct {
    Picture clean, mean, variance;
    const float *power_weights, *share_weights;
    int32_t height, width, power_reach, share_reach;
    float dark, caution, most_kept, least_power, faint_power;
} Convergence;

/* One instruction set's build of everything that touches pixels. */
typedef struct {
    const char *name;
    int32_t lanes;
    void (*run_item)(const Frame *, const Operation *, const Step *, int strip, int item, float *scratch);
    void (*survey)(const Frame *, int first_bin_row, int end_bin_row, double *bins, Survey *);
    void (*encode_planes)(const Frame *, float *planes, int64_t row_floats, int64_t plane_floats);
    void (*decode_planes)(const Frame *, const float *planes, int64_t row_floats, int64_t plane_floats);
    double (*multiply_add)(int64_t rounds, float *sink);
    BlendPass *prepare_rows, *sum_light_rows, *blend_rows, *chain_rows;
    void (*restore_detail)(const Convergence *, float *scratch);
} Kernels;

static inline int smaller(int a, int b) { return a < b ? a : b; }
static inline int larger(int a, int b) { return a > b ? a : b; }

/* Where a strip begins, in units of `unit_px` columns. */
static inline int strip_edge(const Operation *operation, int strip, int unit_px) {
    return (int)((int64_t)((operation->width + unit_px - 1) / unit_px) * strip / operation->strips);
}

/* Pixel 0 of a row. */
static inline float *tensor_row(const Tensor *tensor, int y) {
    int slot = y < 0 || y >= tensor->height ? tensor->rows : y % tensor->rows;
    return tensor->data + slot * tensor->row_floats + tensor->pixel_floats;
}
