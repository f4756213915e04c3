/* A fact is what is known of a tensor before run time: its type, its shape and, if it is small,
 * perhaps its elements. Elements matter because exporters compute shapes with ordinary operators:
 *
 *                               shape        elements
 *     x                         [2, 3, 4]    unknown
 *     s = Shape(x)              [3]          2 3 4
 *     n = Slice(s, 0, 1)        [1]          2
 *     t = Concat(n, [-1])       [2]          2 -1
 *     y = Reshape(x, t)         [2, 12]      unknown
 *
 * A tensor whose shape depends on data has two facts, a lower and an upper bound (bounds.h). */
#ifndef SNUG_FORMATS_ONNX_FACTS_H
#define SNUG_FORMATS_ONNX_FACTS_H

#include "base/arith.h"
#include "base/pool.h"

/* The values are those of onnx.proto. */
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

struct onnx_type_info {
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

extern const struct onnx_type_info snug_onnx_types[ONNX_TYPE_COUNT];

enum {
    ONNX_MAX_RANK = 16,
    ONNX_MAX_ITEMS = 1 << 16
};

/* Dimensions and settings are clamped to it, so that sums of them cannot wrap. */
#define ONNX_MAX_EXTENT ((int64_t)1 << 40)

union number {
    int64_t integer;
    double real;
};

enum form {
    TENSOR,
    SEQUENCE,
    MAP,    /* Or a sequence of maps. The fact's type is that of the map's values. */
    NOTHING /* An optional that is empty. */
};

struct fact {
    enum form form;
    enum onnx_type type;
    uint32_t rank, item_count;
    int64_t dims[ONNX_MAX_RANK];
    /* The elements, if the tensor is small and they are known; else NULL. */
    const union number *numbers;
    const struct fact *items;
};

static inline int64_t clamped(int64_t value)
{
    return MAX(MIN(value, ONNX_MAX_EXTENT + 1), -ONNX_MAX_EXTENT - 1);
}

/* Multiplies, saturating at plus or minus 2^58. */
static inline int64_t times(int64_t a, int64_t b)
{
    uint64_t size =
        saturating_mul(a < 0 ? -(uint64_t)a : (uint64_t)a, b < 0 ? -(uint64_t)b : (uint64_t)b);
    int64_t capped = (int64_t)MIN(size, (uint64_t)1 << 58);
    return (a < 0) != (b < 0) ? -capped : capped;
}

/* The product of the dimensions [first, end). */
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

/* Rounds towards zero, saturating at plus or minus 2^62. NaN gives 2^62. */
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

static inline int64_t integer_at(const struct fact *fact, int64_t index)
{
    return is_real(fact) ? truncated(fact->numbers[index].real) : fact->numbers[index].integer;
}

static inline double real_at(const struct fact *fact, int64_t index)
{
    return is_real(fact) ? fact->numbers[index].real : (double)fact->numbers[index].integer;
}

/* Whether it is small enough to decide a shape, and so worth evaluating. */
bool snug_onnx_is_small(const struct fact *fact);

/* The number as it would be after being stored in that type. */
union number snug_onnx_stored_as(enum onnx_type type, union number number);

/* UINT64_MAX if a dimension is negative or too large. */
uint64_t snug_onnx_bytes(const struct fact *fact);

bool snug_onnx_same_shape(const struct fact *a, const struct fact *b);

/* The facts must have the same shape, and their elements must be both known or both unknown. */
bool snug_onnx_same_elements(const struct fact *a, const struct fact *b);

/* Grows `widest` to bound `other` too, and forgets its elements. False if no shape bounds both. */
bool snug_onnx_widen(struct fact *widest, const struct fact *other);

/* Makes `least` no longer than `other` along any axis, and forgets its elements. */
void snug_onnx_narrow(struct fact *least, const struct fact *other);

/* The trivial lower bound: every dimension is 0, and there are no items. */
struct fact snug_onnx_zero_bound(const struct fact *fact);

/* From a sequence's bounds, finds bounds that hold for any of its items. False if there are
 * none. */
bool snug_onnx_any_item(const struct fact *least, const struct fact *most, struct fact *least_item,
                        struct fact *most_item);

struct fact_text {
    char text[ONNX_MAX_RANK * 22];
};

/* Such as "1x3x224x224". */
struct fact_text snug_onnx_shape_text(const struct fact *fact);

#endif
