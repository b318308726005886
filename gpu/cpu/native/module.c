/* The library's entry points. Python calls them through ctypes, which releases the GIL. */
#include <Python.h>
#include <math.h>
#include <time.h>

#include "kernel.h"

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

/* The instruction sets that this CPU has, fastest first; null after the last. */
EXPORT const Kernels *grainless_kernels(int index) {
#ifdef __x86_64__
    int has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    int has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                     __builtin_cpu_supports("avx512vl");
    if (has_avx512 && index-- == 0) return &avx512_kernels;
    if (has_avx2 && index-- == 0) return &avx2_kernels;
#endif
    return index == 0 ? &baseline_kernels : NULL;
}

EXPORT double grainless_now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

#define SHORTEST_SPIN_S 10e-6
#define LONGEST_SPIN_S 500e-6
enum { SHORTEST_NAP_NS = 50000, LONGEST_NAP_NS = 2000000 };

static int is_cancelled(Run *run) { return __atomic_load_n(&run->is_cancelled, __ATOMIC_RELAXED); }

/* The wait is usually under one item's time. If it drags on, another thread has lost its core: free this one, and
 * spin less next time. Returns how long to spin then. */
static double wait_for_items(Run *run, int count, double spin_s) {
    struct timespec nap = {0, SHORTEST_NAP_NS};
    double since_s = 0;
    while (__atomic_load_n(&run->done_items, __ATOMIC_ACQUIRE) < count && !is_cancelled(run)) {
        if (since_s == 0) since_s = grainless_now_s();
        if (grainless_now_s() - since_s < spin_s) continue;
        nanosleep(&nap, NULL);
        nap.tv_nsec = smaller(2 * nap.tv_nsec, LONGEST_NAP_NS);
    }
    if (nap.tv_nsec > SHORTEST_NAP_NS) return fmax(spin_s / 4, SHORTEST_SPIN_S);
    return since_s == 0 ? spin_s : fmin(spin_s * 2, LONGEST_SPIN_S);
}

/* A thread starts each step in its own strip, whose earlier rows are in its own cache, and then helps with the others.
 * So it may join the run late, or never. It stops at step `end`, or after `longest_s`, and returns its next step. */
EXPORT int grainless_work(const Kernels *kernels, Run *run, int thread, float *scratch, int index, int end,
                          double longest_s) {
    double until_s = grainless_now_s() + longest_s, spin_s = LONGEST_SPIN_S / 4;
    for (; index < end && grainless_now_s() < until_s; index++) {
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
            run->step_end_s[index] = grainless_now_s();
    }
    return index;
}

/* Being an importable module is what lets setuptools build and place the library. */
PyMODINIT_FUNC PyInit__kernel(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernel"};
    return PyModule_Create(&definition);
}
