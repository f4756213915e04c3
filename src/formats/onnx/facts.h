/* What is known of a tensor before run time. */
#ifndef SNUG_FORMATS_ONNX_FACTS_H
#define SNUG_FORMATS_ONNX_FACTS_H

#include "base/arith.h"
#include "base/pool.h"

/* With ONNX's own numbers. */
enum onnx_type {
    ONNX_UNDEFINED = 0,
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT8 = 3,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_STRING = 8,
    ONNX_BOOL = 9,
    ONNX_HALF = 10,
    ONNX_DOUBLE = 11,
    ONNX_TYPE_COUNT = 29
};

struct type_facts {
    const char *name;
    unsigned bits;
    /* How its elements are evaluated. */
    enum {
        OPAQUE,
        SIGNED,
        UNSIGNED,
        REAL
    } numbers;
};

extern const struct type_facts snug_onnx_types[ONNX_TYPE_COUNT];

enum {
    ONNX_MAX_RANK = 16,
    ONNX_MAX_ITEMS = 1 << 16
};

/* Dimensions and settings are clamped to it, so that sums of them cannot wrap. */
#define ONNX_MAX_EXTENT ((int64_t)1 << 40)

union number {
    int64_t whole;
    double real;
};

enum form {
    TENSOR,
    SEQUENCE,
    MAP,    /* Or a sequence of them. Its type is that of its values. */
    NOTHING /* An optional that is empty. */
};

struct fact {
    enum form form;
    enum onnx_type type;
    uint32_t rank, item_count;
    int64_t dims[ONNX_MAX_RANK];
    const union number *numbers; /* Of a small tensor whose elements are known; else NULL. */
    const struct fact *items;
};

static inline int64_t clamped(int64_t value)
{
    return MAX(MIN(value, ONNX_MAX_EXTENT + 1), -ONNX_MAX_EXTENT - 1);
}

/* Sticks at 2^58 either way. */
static inline int64_t times(int64_t a, int64_t b)
{
    uint64_t size =
        saturating_mul(a < 0 ? -(uint64_t)a : (uint64_t)a, b < 0 ? -(uint64_t)b : (uint64_t)b);
    int64_t capped = (int64_t)MIN(size, (uint64_t)1 << 58);
    return (a < 0) != (b < 0) ? -capped : capped;
}

/* Of the dimensions [first, end). */
static inline int64_t product_of(const struct fact *fact, uint32_t first, uint32_t end)
{
    int64_t product = 1;
    for (uint32_t i = first; i < MIN(end, fact->rank); i++)
        product = times(product, fact->dims[i]);
    return product;
}

static inline int64_t count_of(const struct fact *fact)
{
    return product_of(fact, 0, fact->rank);
}

static inline bool is_real(const struct fact *fact)
{
    return snug_onnx_types[fact->type].numbers == REAL;
}

/* Towards zero; what is out of range, or no number, sticks at 2^62. */
static inline int64_t truncated(double real)
{
    return real > -0x1p62 && real < 0x1p62 ? (int64_t)real
           : real < 0                      ? -((int64_t)1 << 62)
                                           : (int64_t)1 << 62;
}

static inline int64_t floor_of(double real)
{
    return truncated(real) - ((double)truncated(real) > real);
}

static inline int64_t whole_at(const struct fact *fact, int64_t index)
{
    return is_real(fact) ? truncated(fact->numbers[index].real) : fact->numbers[index].whole;
}

static inline double real_at(const struct fact *fact, int64_t index)
{
    return is_real(fact) ? fact->numbers[index].real : (double)fact->numbers[index].whole;
}

/* Whether it is small enough to decide a shape, and so worth evaluating. */
bool snug_onnx_is_small(const struct fact *fact);

/* As the type stores it. */
union number snug_onnx_narrowed(enum onnx_type type, union number number);

/* UINT64_MAX if a dimension is negative or too large. */
uint64_t snug_onnx_bytes(const struct fact *fact);

bool snug_onnx_same_shape(const struct fact *a, const struct fact *b);

/* Of two facts of one shape, whose elements are both known or both not. */
bool snug_onnx_same_elements(const struct fact *a, const struct fact *b);

/* Makes the tensor `widest` hold `other` too, and forgets its elements. False if no shape holds
 * both. */
bool snug_onnx_widen(struct fact *widest, const struct fact *other);

/* Makes `least` no longer than `other` along any axis, and forgets its elements. */
void snug_onnx_narrow(struct fact *least, const struct fact *other);

/* The lower bound that always holds: no length along any axis, and no items. */
struct fact snug_onnx_emptied(const struct fact *fact);

/* From a sequence's bounds, those of whichever item. False if no shape holds them all. */
bool snug_onnx_any_item(const struct fact *least, const struct fact *most, struct fact *least_item,
                        struct fact *most_item);

struct fact_text {
    char text[ONNX_MAX_RANK * 22];
};

/* Such as "1x3x224x224". */
struct fact_text snug_onnx_spell(const struct fact *fact);

#endif
