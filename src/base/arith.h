#ifndef SNUG_BASE_ARITH_H
#define SNUG_BASE_ARITH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/bounds.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    if (unit > 1 && unit & (unit - 1))
        return (value + unit - 1) / unit * unit;
    return (value + unit - 1) & ~(unit - 1);
}

static inline uint64_t gcd(uint64_t a, uint64_t b)
{
    while (b > 1) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return b ? 1 : a;
}

/* The least common multiple of two alignments. An alignment of 0 counts as 1. */
static inline uint64_t lcm(uint64_t a, uint64_t b)
{
    return a <= 1 ? MAX(b, 1) : b <= 1 ? a : a / gcd(a, b) * b;
}

/* These saturate at UINT64_MAX, so that one comparison with a limit covers a whole formula. */
static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t saturating_mul(uint64_t a, uint64_t b)
{
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

/* Maps signed numbers to unsigned ones in the same order. */
static inline uint64_t ordered_key(int64_t value)
{
    return (uint64_t)value ^ ((uint64_t)1 << 63);
}

/* The inverse of ordered_key. */
static inline int64_t time_of_key(uint64_t key)
{
    return (int64_t)(key ^ ((uint64_t)1 << 63));
}

/* Positive doubles order as their bits do, and IEEE 754 rounds alike everywhere. */
static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* SplitMix64 (Steele, Lea and Flood, OOPSLA 2014), which gives the same stream on every machine. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline uint32_t random_below(uint64_t *state, uint64_t count)
{
    return (uint32_t)((next_random(state) >> 32) * count >> 32);
}

/* An approximately exponential variate. It avoids libm, whose rounding differs between systems. */
static inline double random_exponential(uint64_t *state)
{
    uint64_t bits = next_random(state);
    double halvings = (double)(bits >> 48) / 65536;
    for (; bits & 1; bits >>= 1)
        halvings++;
    return 0.7 * halvings;
}

#endif
