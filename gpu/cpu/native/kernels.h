/* Builds every kernel for one instruction set. The including file defines LANES, REGISTERS, KERNELS and NAME. */
#include "stages.h"

#include "blend.h"
#include "convergence.h"
#include "convolve.h"
#include "narrow.h"

static void run_item(const Frame *frame, const Operation *operation, const Step *step, int strip, int item,
                     float *scratch) {
    if (operation->kind == OP_CONVOLVE) {
        convolve(operation, step, strip, item, scratch);
        return;
    }
    int top = step->top + item * operation->item_size, bottom = smaller(top + operation->item_size, step->bottom);
    int left = strip_edge(operation, strip, 16) * 16, right = strip_edge(operation, strip + 1, 16) * 16;
    if (operation->kind == OP_NARROW) narrow_rows(operation, top, bottom, left, right);
    else if (operation->kind == OP_ENCODE) encode_tensor_rows(frame, &operation->target, top, bottom, left, right);
    else
        for (int y = top; y < bottom; y++)
            decode_row(frame, y, left, right, tensor_row(&operation->source, y), NARROW_OUTPUTS, 1);
}

const Kernels KERNELS = {
    NAME, LANES, run_item, survey_bins, encode_planes, decode_planes, multiply_add,
    prepare_rows, sum_light_rows, blend_rows, chain_rows, restore_detail,
};
