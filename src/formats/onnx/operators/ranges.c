#include "formats/onnx/operators/ranges.h"

enum {
    INDEX_BITS = 13 /* Enough for the numbers of a small tensor. */
};

static bool has_reals(enum onnx_type type)
{
    return snug_onnx_types[type].numbers == REAL;
}

static double size_of(enum onnx_type type, union number number)
{
    return has_reals(type) ? number.real : (double)number.integer;
}

static bool is_within(enum onnx_type type, struct range range, double limit)
{
    return size_of(type, range.least) >= -limit && size_of(type, range.most) <= limit;
}

static bool holds_zero(enum onnx_type type, struct range range)
{
    return size_of(type, range.least) <= 0 && size_of(type, range.most) >= 0;
}

struct range snug_range_at(const struct bounds *bounds, int64_t index)
{
    struct range range = {number_at(bounds->least, index), number_at(bounds->most, index), {0}};
    if (is_point(range) || (index >= bounds->most->rank && is_real(bounds->most)) ||
        !is_within(ONNX_INT64, range, (double)ONNX_MAX_EXTENT))
        return range;
    range.symbol = bounds->symbols && bounds->symbols[index].id
                       ? bounds->symbols[index]
                       : (struct symbol){bounds->serial << INDEX_BITS | (uint64_t)index,
                                         range.most.integer - range.least.integer};
    return range;
}

struct range snug_range_hull(enum onnx_type type, struct range a, struct range b)
{
    snug_onnx_apply(LEAST, type, &a.least, b.least);
    snug_onnx_apply(GREATEST, type, &a.most, b.most);
    a.symbol = (struct symbol){0};
    return a;
}

/* Overflow would put a range's ends out of order, so integers are computed in 64 bits, and the
 * result must fit the type. */
static bool apply_exactly(enum formula formula, enum onnx_type type, union number *a,
                          union number b)
{
    if (has_reals(type) || type == ONNX_BOOL || formula >= EQUAL)
        return snug_onnx_apply(formula, type, a, b);
    if (formula == MULTIPLY)
        a->integer = times(a->integer, b.integer);
    else if (!snug_onnx_apply(formula, ONNX_INT64, a, b))
        return false;
    return snug_onnx_stored_as(type, *a).integer == a->integer;
}

/* For a formula that is monotonic in each operand. */
static bool apply_at_corners(enum formula formula, enum onnx_type type, struct range *a,
                             struct range b)
{
    enum onnx_type result = formula >= EQUAL ? ONNX_BOOL : type;
    bool is_linear = formula == SUBTRACT || formula > EQUAL;
    int corners = is_linear && move_together(*a, b) ? 2 : 4;
    struct range first = *a;
    for (int corner = 0; corner < corners; corner++) {
        union number number = corner % 2 ? first.most : first.least;
        if (!apply_exactly(formula, type, &number, corner == 1 || corner == 2 ? b.most : b.least))
            return false;
        struct range point = {number, number, {0}};
        *a = corner ? snug_range_hull(result, *a, point) : point;
    }
    return is_within(result, *a, 0x1p57);
}

static bool take_remainder(enum formula formula, struct range *a, struct range b)
{
    bool is_positive = a->least.integer >= 0;
    if (b.least.integer < 0 || b.most.integer < 1)
        return false;
    *a = between(is_positive || formula == MODULO ? 0 : 1 - b.most.integer,
                 is_positive ? MIN(a->most.integer, b.most.integer - 1) : b.most.integer - 1);
    return true;
}

static bool compare(enum onnx_type type, struct range *a, struct range b)
{
    bool are_same = are_equal(*a, b);
    if (!apply_at_corners(SUBTRACT, has_reals(type) ? ONNX_DOUBLE : ONNX_INT64, a, b))
        return false;
    *a = between(are_same, holds_zero(type, *a));
    return true;
}

bool snug_range_apply(enum formula formula, enum onnx_type type, struct range *a, struct range b)
{
    if (is_point(*a) && is_point(b)) {
        bool is_found = snug_onnx_apply(formula, type, &a->least, b.least);
        a->most = a->least;
        return is_found;
    }
    if (formula != LEAST && formula != GREATEST &&
        !(is_within(type, *a, 0x1p57) && is_within(type, b, 0x1p57)))
        return false;
    switch (formula) {
    case ABSOLUTE:
        if (!holds_zero(type, *a))
            break;
        if (!apply_at_corners(formula, type, a, b))
            return false;
        a->least = (union number){0};
        return true;
    case RECIPROCAL:
    case DIVIDE:
        /* A run that divides an integer by 0 has no result. */
        if (!has_reals(type) && b.least.integer == 0 && b.most.integer > 0)
            b.least.integer = 1;
        if (holds_zero(type, b))
            return false;
        break;
    case MODULO:
    case REMAINDER:
        return !has_reals(type) && take_remainder(formula, a, b);
    case POWER:
        if (!is_point(b) || !is_within(type, b, 2) || size_of(type, a->least) < 0 ||
            !is_within(type, *a, 0x1p28))
            return false;
        break;
    case NOT:
    case AND:
    case OR:
    case XOR:
        if (type != ONNX_BOOL)
            return false;
        break;
    case EQUAL:
        return compare(type, a, b);
    default:
        break;
    }
    return apply_at_corners(formula, type, a, b);
}

bool snug_range_cast(enum onnx_type from, enum onnx_type to, struct range *range)
{
    struct range given = *range;
    union number ends[] = {given.least, given.most};
    struct fact fact = {.type = from, .numbers = ends};
    if (from == to)
        return true;
    range->least = snug_onnx_cast(&fact, 0, to);
    range->most = snug_onnx_cast(&fact, 1, to);
    if (is_point(given))
        return true;
    if (to == ONNX_BOOL)
        *range = between(!holds_zero(from, given), 1);
    if (to == ONNX_BOOL || has_reals(to))
        range->symbol = (struct symbol){0};
    return is_within(from, given, 0x1p57) && is_within(to, *range, 0x1p57) &&
           (to == ONNX_BOOL || has_reals(to) ||
            (range->least.integer == integer_at(&fact, 0) &&
             range->most.integer == integer_at(&fact, 1)));
}
