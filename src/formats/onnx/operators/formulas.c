#include "formats/onnx/operators/formulas.h"

/* Newton's method, which decreases until it reaches the square root. */
static double root_of(double square)
{
    double root = MAX(square, 1), next;
    while (square > 0 && (next = (root + square / root) / 2) < root)
        root = next;
    return square > 0 ? root : 0;
}

static double nearest_even(double real)
{
    int64_t above = floor_of(real + 0.5);
    return (double)(above - ((double)above - real == 0.5 && above % 2));
}

static bool is_whole(double real)
{
    return real > -0x1p52 && real < 0x1p52 && real == (double)truncated(real);
}

/* Only powers on which every runtime's library agrees. */
static bool raise_real(double *base, double exponent)
{
    double x = *base;
    if (exponent == 0.5)
        return *base = root_of(x), x >= 0 && x < 0x1p52;
    if (exponent == 1 || exponent == 2)
        return *base = exponent == 1 ? x : x * x, true;
    if (!is_whole(x) || !is_whole(exponent) || exponent < 0 || exponent > 52)
        return false;
    *base = 1;
    for (int64_t i = 0; i < truncated(exponent); i++)
        *base *= x;
    return is_whole(*base);
}

static bool apply_to_reals(enum formula formula, double *a, double b)
{
    double x = *a;
    bool is_in_range = x > -0x1p52 && x < 0x1p52;
    switch (formula) {
    case NEGATE:
        return *a = -x, true;
    case ABSOLUTE:
        return *a = x < 0 ? -x : x, true;
    case SIGN:
        return *a = (x > 0) - (x < 0), true;
    case FLOOR:
        return *a = (double)floor_of(x), is_in_range;
    case CEILING:
        return *a = -(double)floor_of(-x), is_in_range;
    case ROUND:
        return *a = nearest_even(x), is_in_range;
    case ROOT:
        return *a = root_of(x), is_in_range && x >= 0;
    case RECIPROCAL:
        return x != 0 && (*a = 1 / x, true);
    case RECTIFY:
        return *a = MAX(x, 0), true;
    case ADD:
        return *a = x + b, true;
    case SUBTRACT:
        return *a = x - b, true;
    case MULTIPLY:
        return *a = x * b, true;
    case DIVIDE:
        return b != 0 && (*a = x / b, true);
    case POWER:
        return raise_real(a, b);
    case REMAINDER:
        return is_whole(x) && is_whole(b) && b != 0 &&
               (*a = (double)(truncated(x) % truncated(b)), true);
    case LEAST:
        return *a = MIN(x, b), true;
    case GREATEST:
        return *a = MAX(x, b), true;
    default:
        return false;
    }
}

static bool raise(int64_t *base, int64_t exponent)
{
    uint64_t power = 1;
    for (int64_t i = 0; i < MIN(exponent, 64); i++)
        power *= (uint64_t)*base;
    *base = (int64_t)power;
    return exponent >= 0 && exponent < 64;
}

/* Unsigned, so that it wraps as a runtime's does. */
static bool apply_to_integers(enum formula formula, int64_t *a, int64_t b)
{
    int64_t x = *a;
    bool divides = b && (b != -1 || x != INT64_MIN);
    switch (formula) {
    case NEGATE:
        return *a = (int64_t)(0 - (uint64_t)x), true;
    case ABSOLUTE:
        return *a = x < 0 ? (int64_t)(0 - (uint64_t)x) : x, true;
    case SIGN:
        return *a = (x > 0) - (x < 0), true;
    case RECTIFY:
        return *a = MAX(x, 0), true;
    case NOT:
        return *a = !x, true;
    case ADD:
        return *a = (int64_t)((uint64_t)x + (uint64_t)b), true;
    case SUBTRACT:
        return *a = (int64_t)((uint64_t)x - (uint64_t)b), true;
    case MULTIPLY:
        return *a = (int64_t)((uint64_t)x * (uint64_t)b), true;
    case DIVIDE:
        return divides && (*a = x / b, true);
    case MODULO:
        return divides && (*a = x % b + (x % b && (x < 0) != (b < 0) ? b : 0), true);
    case REMAINDER:
        return divides && (*a = x % b, true);
    case POWER:
        return raise(a, b);
    case LEAST:
        return *a = MIN(x, b), true;
    case GREATEST:
        return *a = MAX(x, b), true;
    case AND:
        return *a = x & b, true;
    case OR:
        return *a = x | b, true;
    case XOR:
        return *a = x ^ b, true;
    default:
        return false;
    }
}

bool snug_onnx_apply(enum formula formula, enum onnx_type type, union number *a, union number b)
{
    bool are_real = snug_onnx_types[type].numbers == REAL;
    if (formula >= EQUAL) {
        bool less = are_real ? a->real < b.real : a->integer < b.integer,
             more = are_real ? a->real > b.real : a->integer > b.integer,
             same = are_real ? a->real == b.real : a->integer == b.integer;
        a->integer = formula == EQUAL     ? same
                     : formula == LESS    ? less
                     : formula == GREATER ? more
                                          : same || (formula == LESS_OR_EQUAL ? less : more);
        return true;
    }
    bool is_found = are_real ? apply_to_reals(formula, &a->real, b.real)
                             : apply_to_integers(formula, &a->integer, b.integer);
    *a = snug_onnx_stored_as(type, *a);
    return is_found;
}

union number snug_onnx_cast(const struct fact *from, int64_t index, enum onnx_type type)
{
    if (snug_onnx_types[type].numbers == REAL)
        return snug_onnx_stored_as(type, (union number){.real = real_at(from, index)});
    return snug_onnx_stored_as(type, (union number){.integer = type == ONNX_BOOL
                                                                   ? real_at(from, index) != 0
                                                                   : integer_at(from, index)});
}
