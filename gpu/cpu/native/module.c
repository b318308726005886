/* The library's entry points. Python calls them through ctypes, which releases the GIL. */
#include <Python.h>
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

/* The wait is usually under one item's time. If it drags on, the other thread has lost its core: free this one. */
static void wait_for_items(Run *run, int count) {
    static const struct timespec nap = {0, 50000};
    for (double since_s = 0; __atomic_load_n(&run->done_items, __ATOMIC_ACQUIRE) < count;) {
        if (since_s == 0) since_s = grainless_now_s();
        if (grainless_now_s() - since_s > 1e-3) nanosleep(&nap, NULL);
    }
}

/* A thread starts each step in its own strip, whose earlier rows are in its own cache, and then helps with the others.
 * So it may join the run late, or never. */
EXPORT void grainless_work(const Kernels *kernels, Run *run, int thread, float *scratch) {
    for (int index = 0; index < run->step_count; index++) {
        const Step *step = &run->steps[index];
        const Operation *operation = &run->operations[step->operation];
        int strips = operation->strips, items = (step->end_item - step->first_item) / strips, done = 0;
        wait_for_items(run, step->first_item);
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
}

/* Being an importable module is what lets setuptools build and place the library. */
PyMODINIT_FUNC PyInit__kernel(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernel"};
    return PyModule_Create(&definition);
}
