/* Interval arithmetic on lengths and elements that data decides.
 *
 * Intervals alone forget that two numbers move together. With n from 0 to 100, n x 4 reshaped to
 * [n, -1] could have 400 columns, and Range(n, n + 1) 101 elements. So a number that is a rising
 * linear function of another carries that one's symbol. Numbers of one symbol are all at their
 * least together, and all at their most. */
#ifndef SNUG_FORMATS_ONNX_OPERATORS_RANGES_H
#define SNUG_FORMATS_ONNX_OPERATORS_RANGES_H

#include "formats/onnx/operators/formulas.h"

struct symbol {
    uint64_t id;  /* 0: none. */
    int64_t span; /* Of the number that it stands for. */
};

struct range {
    union number least, most;
    struct symbol symbol;
};

/* Every run's tensor lies between `least` and `most`, in each dimension and each known element. */
struct bounds {
    const struct fact *least, *most;
    /* One for each dimension, then for each element. If NULL, each has its own, from `serial`. */
    const struct symbol *symbols;
    uint64_t serial;
};

static inline struct range between(int64_t least, int64_t most)
{
    return (struct range){.least = {.whole = least}, .most = {.whole = most}};
}

static inline bool is_point(struct range range)
{
    return range.least.whole == range.most.whole;
}

static inline bool move_together(struct range a, struct range b)
{
    return a.symbol.id && a.symbol.id == b.symbol.id;
}

static inline bool are_equal(struct range a, struct range b)
{
    return (is_point(a) || move_together(a, b)) && a.least.whole == b.least.whole &&
           a.most.whole == b.most.whole;
}

/* A tensor's numbers are its dimensions, then its elements if those are known. */
static inline int64_t number_count(const struct fact *fact)
{
    return fact->rank + (fact->numbers ? count_of(fact) : 0);
}

static inline union number number_at(const struct fact *fact, int64_t index)
{
    return index < fact->rank ? (union number){.whole = fact->dims[index]}
                              : fact->numbers[index - fact->rank];
}

struct range snug_range_at(const struct bounds *bounds, int64_t index);

/* The smallest range that holds both. */
struct range snug_range_hull(enum onnx_type type, struct range a, struct range b);

/* These replace the range by the result. False if no range is sure to hold it. */
bool snug_range_apply(enum formula formula, enum onnx_type type, struct range *a, struct range b);
bool snug_range_cast(enum onnx_type from, enum onnx_type to, struct range *range);

#endif
