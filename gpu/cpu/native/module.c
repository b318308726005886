/* The library's entry points. Python calls them through ctypes, which releases the GIL. */
#include <math.h>
#include <stddef.h>

#include "kernel.h"
#include "system.h"

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

/* The instruction sets that this CPU has, fastest first; null after the last. */
EXPORT const Kernels *grainless_kernels(int index) {
#ifdef __x86_64__
    if (has_avx512() && index-- == 0) return &avx512_kernels;
    if (has_avx2() && index-- == 0) return &avx2_kernels;
#endif
    return index == 0 ? &baseline_kernels : NULL;
}

EXPORT double grainless_now_s(void) { return now_s(); }

#define SHORTEST_SPIN_S 10e-6
#define LONGEST_SPIN_S 500e-6
enum { SHORTEST_NAP_NS = 50000, LONGEST_NAP_NS = 2000000 };

static int is_cancelled(Run *run) { return __atomic_load_n(&run->is_cancelled, __ATOMIC_RELAXED); }

/* The wait is usually under one item's time. If it drags on, another thread has lost its core: free this one, and
 * spin less next time. Returns how long to spin then. */
static double wait_for_items(Run *run, int count, double spin_s) {
    int nap_ns = SHORTEST_NAP_NS;
    double since_s = 0;
    while (__atomic_load_n(&run->done_items, __ATOMIC_ACQUIRE) < count && !is_cancelled(run)) {
        if (since_s == 0) since_s = now_s();
        if (now_s() - since_s < spin_s) continue;
        nap(nap_ns);
        nap_ns = smaller(2 * nap_ns, LONGEST_NAP_NS);
    }
    if (nap_ns > SHORTEST_NAP_NS) return fmax(spin_s / 4, SHORTEST_SPIN_S);
    return since_s == 0 ? spin_s : fmin(spin_s * 2, LONGEST_SPIN_S);
}

/* A thread starts each step in its own strip, whose earlier rows are in its own cache, and then helps with the others.
 * So it may join the run late, or never. It stops at step `end`, or after `longest_s`, and returns its next step. */
EXPORT int grainless_work(const Kernels *kernels, Run *run, int thread, float *scratch, int index, int end,
                          double longest_s) {
    double until_s = now_s() + longest_s, spin_s = LONGEST_SPIN_S / 4;
    for (; index < end && now_s() < until_s; index++) {
        const Step *step = &run->steps[index];
        const Operation *operation = &run->operations[step->operation];
        int strips = operation->strips, items = (step->end_item - step->first_item) / strips, done = 0;
        spin_s = wait_for_items(run, step->first_item, spin_s);
        if (is_cancelled(run)) return run->step_count;
        for (int turn = 0; turn < strips; turn++) {
            int strip = (thread * strips / run->thread_count + turn) % strips, item;
            int32_t *taken = run->taken_items + ((int64_t)index * run->thread_count + strip) * COUNTER_INTS;
            while (__atomic_load_n(taken, __ATOMIC_RELAXED) < items &&
                   (item = __atomic_fetch_add(taken, 1, __ATOMIC_RELAXED)) < items) {
                kernels->run_item(run->frame, operation, step, strip, item, scratch);
                done++;
            }
        }
        if (done && __atomic_add_fetch(&run->done_items, done, __ATOMIC_ACQ_REL) == step->end_item)
            run->step_end_s[index] = now_s();
    }
    return index;
}
