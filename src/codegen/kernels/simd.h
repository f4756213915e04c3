/* The compiler's macros choose one of three paths: Arm's Helium, its DSP extension, or plain C.
 * All give the same bits. */
#ifndef SNUG_KERNELS_SIMD_H
#define SNUG_KERNELS_SIMD_H

#include "rows.h"

#if defined(__GNUC__) && (defined(__clang__) || __GNUC__ >= 10) && !defined(__ARM_BIG_ENDIAN) &&   \
    !defined(SNUGFIT_PLAIN_C)
#if defined(__ARM_FEATURE_MVE)
#include <arm_mve.h>
#define WITH_HELIUM
#elif defined(__ARM_FEATURE_SIMD32)
#include <arm_acle.h>
#define WITH_DSP
#endif
#endif

#ifdef WITH_DSP
HOT_HELPER int32_t word_at(const void *at)
{
    int32_t word;
    __builtin_memcpy(&word, at, sizeof word);
    return word;
}

HOT_HELPER void put_word(void *at, int32_t word)
{
    __builtin_memcpy(at, &word, sizeof word);
}

/* Bytes 1 and 3, as two halves. The intrinsics have no form with the rotation. */
HOT_HELPER int32_t odd_bytes(int32_t word)
{
    int32_t halves;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(halves) : "r"(word));
    return halves;
}

HOT_HELPER int32_t plus_odd_bytes(int32_t addends, int32_t word)
{
    int32_t halves;
    __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(halves) : "r"(addends), "r"(word));
    return halves;
}

HOT_HELPER int32_t max_bytes(int32_t a, int32_t b)
{
    int32_t larger;
    __asm__("ssub8 %0, %1, %2\n\tsel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc");
    return larger;
}

HOT_HELPER int32_t min_bytes(int32_t a, int32_t b)
{
    int32_t smaller;
    __asm__("ssub8 %0, %1, %2\n\tsel %0, %2, %1" : "=&r"(smaller) : "r"(a), "r"(b) : "cc");
    return smaller;
}

HOT_HELPER int32_t splat_byte(int32_t byte)
{
    return (int32_t)((uint8_t)byte * 0x01010101U);
}
#endif

/* Makes the compiler finish a sum here. It would otherwise load all of an unrolled loop's operands
 * first, and run out of registers. */
#if defined(__GNUC__) && !defined(__clang_analyzer__)
#define SETTLE(sum) __asm__ volatile("" : "+r"(sum))
#define SETTLE_VECTOR(sum) __asm__ volatile("" : "+w"(sum))
#else
#define SETTLE(sum) (void)0
#endif

/* Sums may wrap. */
HOT_HELPER int32_t plus_product(int32_t sum, int32_t x, int32_t weight)
{
    uint32_t total = (uint32_t)sum + (uint32_t)(x * weight);
    SETTLE(total);
    return (int32_t)total;
}

#endif
