/* All that differs between operating systems: exports, the clock, short sleeps and the CPU's features. */
#pragma once

#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define EXPORT __declspec(dllexport)

static inline double now_s(void) {
    LARGE_INTEGER count, per_second;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&per_second);
    return (double)count.QuadPart / per_second.QuadPart;
}

/* Sleep() would last a tick of 15.6 ms. Precise timers came with Windows 10 1803. */
static inline void nap(int nanoseconds) {
    LARGE_INTEGER due = {.QuadPart = -(nanoseconds / 100)};
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE)) WaitForSingleObject(timer, INFINITE);
    else SwitchToThread();
    if (timer) CloseHandle(timer);
}
#else
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

static inline double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline void nap(int nanoseconds) { nanosleep(&(struct timespec){0, nanoseconds}, NULL); }
#endif

#ifdef __x86_64__
#include <cpuid.h>

/* __builtin_cpu_supports needs a start-up routine that Clang's Windows runtime lacks. */
typedef struct {
    uint32_t leaf_1_ecx, leaf_7_ebx, saved_registers;
} Features;

enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 }; /* the system must keep these registers when it switches threads */

static inline int has_features(Features wanted) {
    uint32_t eax, ebx, ecx, edx;
    wanted.leaf_1_ecx |= bit_OSXSAVE;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || ~ecx & wanted.leaf_1_ecx) return 0;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || ~ebx & wanted.leaf_7_ebx) return 0;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return !(~eax & wanted.saved_registers);
}

static inline int has_avx2(void) { return has_features((Features){bit_AVX | bit_FMA, bit_AVX2, SAVES_YMM}); }

static inline int has_avx512(void) {
    return has_avx2() && has_features((Features){0, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL, SAVES_ZMM});
}
#endif
