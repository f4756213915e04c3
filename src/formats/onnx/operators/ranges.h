/* Interval arithmetic (Moore, "Interval Analysis", 1966) on lengths and elements that depend on
 * data.
 *
 * Intervals alone forget that two numbers move together. So a number that is an increasing linear
 * function of another carries that one's symbol. Numbers with the same symbol reach their lower
 * bounds together, and their upper bounds too. With n from 0 to 100:
 *
 *                                           intervals alone    with symbols
 *     length of Range(n, n + 1)             up to 101          1
 *     columns of n x 4 reshaped to [n, -1]  up to 400          4
 */
#ifndef SNUG_FORMATS_ONNX_OPERATORS_RANGES_H
#define SNUG_FORMATS_ONNX_OPERATORS_RANGES_H

#include "formats/onnx/operators/formulas.h"

struct symbol {
    uint64_t id;  /* 0 means no symbol. */
    int64_t span; /* The width of the range of the number that the symbol stands for. */
};

struct range {
    union number least, most;
    struct symbol symbol;
};

/* In every run, each dimension and each known element lies between `least` and `most`. */
struct bounds {
    const struct fact *least, *most;
    /* One for each dimension, then one for each element. If NULL, each number has a symbol of its
     * own, made from `serial`. */
    const struct symbol *symbols;
    uint64_t serial;
};

static inline struct range between(int64_t least, int64_t most)
{
    return (struct range){.least = {.integer = least}, .most = {.integer = most}};
}

static inline bool is_point(struct range range)
{
    return range.least.integer == range.most.integer;
}

static inline bool move_together(struct range a, struct range b)
{
    return a.symbol.id && a.symbol.id == b.symbol.id;
}

static inline bool are_equal(struct range a, struct range b)
{
    return (is_point(a) || move_together(a, b)) && a.least.integer == b.least.integer &&
           a.most.integer == b.most.integer;
}

/* A tensor's numbers are its dimensions, then its elements if those are known. */
static inline int64_t number_count(const struct fact *fact)
{
    return fact->rank + (fact->numbers ? count_of(fact) : 0);
}

static inline union number number_at(const struct fact *fact, int64_t index)
{
    return index < fact->rank ? (union number){.integer = fact->dims[index]}
                              : fact->numbers[index - fact->rank];
}

struct range snug_range_at(const struct bounds *bounds, int64_t index);

/* The smallest range that holds both. */
struct range snug_range_hull(enum onnx_type type, struct range a, struct range b);

/* These replace the range by the result's range. False if the result cannot be bounded. */
bool snug_range_apply(enum formula formula, enum onnx_type type, struct range *a, struct range b);
bool snug_range_cast(enum onnx_type from, enum onnx_type to, struct range *range);

#endif
