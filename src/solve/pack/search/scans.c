#include "solve/pack/search/scans.h"

#include "solve/pack/tuning.h"

/* Written so that the compiler can vectorise them for each target. */
#define DEFINE_SCANS(name, bits)                                                                   \
    static TARGET_##name int64_t least_##name(const int64_t *values, size_t count)                 \
    {                                                                                              \
        int64_t least = INT64_MAX;                                                                 \
        for (size_t i = 0; i < count; i++)                                                         \
            least = values[i] < least ? values[i] : least;                                         \
        return least;                                                                              \
    }                                                                                              \
    static TARGET_##name int64_t greatest_##name(const int64_t *values, size_t count)              \
    {                                                                                              \
        int64_t greatest = INT64_MIN;                                                              \
        for (size_t i = 0; i < count; i++)                                                         \
            greatest = values[i] > greatest ? values[i] : greatest;                                \
        return greatest;                                                                           \
    }                                                                                              \
    static TARGET_##name void add_##name(int64_t *values, size_t count, int64_t amount)            \
    {                                                                                              \
        for (size_t i = 0; i < count; i++)                                                         \
            values[i] += amount;                                                                   \
    }                                                                                              \
    static TARGET_##name size_t find_##name(const int64_t *values, size_t count, int64_t wanted)   \
    {                                                                                              \
        size_t at = 0;                                                                             \
        while (at < count && at < SCAN_PROBES && values[at] != wanted)                             \
            at++;                                                                                  \
        for (; at + SCAN_BLOCK <= count && values[at] != wanted; at += SCAN_BLOCK) {               \
            int64_t hits = 0;                                                                      \
            _Pragma("GCC unroll 1") for (size_t i = 0; i < SCAN_BLOCK; i++) hits +=                \
                values[at + i] == wanted;                                                          \
            if (hits)                                                                              \
                break;                                                                             \
        }                                                                                          \
        while (at < count && values[at] != wanted)                                                 \
            at++;                                                                                  \
        return at;                                                                                 \
    }                                                                                              \
    static const struct scans name = {least_##name, greatest_##name, add_##name, find_##name, bits};

#define TARGET_PORTABLE
DEFINE_SCANS(PORTABLE, 0)

#if defined(__x86_64__) && defined(__GNUC__)
#define TARGET_AVX2 __attribute__((target("avx2")))
DEFINE_SCANS(AVX2, 256)
#define TARGET_AVX512 __attribute__((target("avx512f,avx512vl,avx512dq")))
DEFINE_SCANS(AVX512, 512)

const struct scans *snug_scans(bool vectors)
{
    if (vectors && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
        return &AVX512;
    return vectors && __builtin_cpu_supports("avx2") ? &AVX2 : &PORTABLE;
}
#else
const struct scans *snug_scans(bool vectors)
{
    (void)vectors;
    return &PORTABLE;
}
#endif
