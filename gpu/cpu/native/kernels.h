/* Builds every kernel for one instruction set. The including file defines LANES, REGISTERS, KERNELS and NAME. */
#include "stages.h"

#include "convolve.h"

static void run_item(const Frame *frame, const Operation *operation, const Step *step, int item, float *scratch) {
    if (operation->kind == OP_CONVOLVE) {
        convolve(operation, step, item, scratch);
        return;
    }
    int top = step->top + item * operation->item_size;
    for (int y = top; y < smaller(top + operation->item_size, step->bottom); y++) {
        if (operation->kind == OP_ENCODE) encode_tensor_row(frame, &operation->target, y);
        else decode_row(frame, y, tensor_row(&operation->source, y), operation->source.pixel_floats, 1);
    }
}

const Kernels KERNELS = {NAME, LANES, run_item, survey_bins, encode_planes, decode_planes, multiply_add};
