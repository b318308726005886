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
        if (grainless_now_s() - since_s > 300e-6) nanosleep(&nap, NULL);
    }
}

/* Any number of threads may call this on one run, and join it at any time. */
EXPORT void grainless_work(const Kernels *kernels, Run *run, float *scratch) {
    const Step *step = run->steps;
    for (int item; (item = __atomic_fetch_add(&run->next_item, 1, __ATOMIC_RELAXED)) < run->item_count;) {
        while (item >= step->end_item) step++;
        wait_for_items(run, step->first_item);
        kernels->run_item(run->frame, &run->operations[step->operation], step, item - step->first_item, scratch);
        if (__atomic_add_fetch(&run->done_items, 1, __ATOMIC_ACQ_REL) == step->end_item)
            run->step_end_s[step - run->steps] = grainless_now_s();
    }
}

/* Being an importable module is what lets setuptools build and place the library. */
PyMODINIT_FUNC PyInit__kernel(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernel"};
    return PyModule_Create(&definition);
}
