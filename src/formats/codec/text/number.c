#include "formats/codec/text/number.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"

enum {
    MAX_EXPONENT = 100000000
};

static const char *read_digits(const char *at, const char *end, bool fraction,
                               struct decimal *decimal)
{
    for (; at < end && is_digit(*at); at++) {
        bool has_room = decimal->count < (int)sizeof decimal->digits;
        if (has_room && (decimal->count || *at != '0'))
            decimal->digits[decimal->count++] = *at;
        decimal->inexact |= !has_room && *at != '0';
        if (abs(decimal->exponent) < MAX_EXPONENT)
            decimal->exponent += !has_room - fraction;
    }
    return at;
}

static const char *read_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at + (*negative || (at < end && *at == '+'));
}

bool snug_read_decimal(const char *begin, const char *end, struct decimal *decimal)
{
    decimal->count = decimal->exponent = 0;
    decimal->inexact = false;
    begin = read_sign(begin, end, &decimal->negative);
    const char *at = read_digits(begin, end, false, decimal);
    if (at == begin)
        return false;
    decimal->is_ambiguous = at - begin <= 3 && *begin != '0' && end - at == 4 && *at == '.' &&
                            is_digit(at[1]) && is_digit(at[2]) && is_digit(at[3]);
    if (at < end && *at == '.')
        at = read_digits(at + 1, end, true, decimal);
    if (at == end || (*at != 'e' && *at != 'E'))
        return at == end;
    bool negative;
    int exponent = 0;
    begin = read_sign(at + 1, end, &negative);
    for (at = begin; at < end && is_digit(*at); at++)
        exponent = MIN(exponent * 10 + (*at - '0'), MAX_EXPONENT);
    decimal->exponent += negative ? -exponent : exponent;
    return at > begin && at == end;
}

const char *snug_decimal_to_integer(const struct decimal *decimal, int64_t *integer)
{
    int places = decimal->count ? decimal->count + decimal->exponent : 0;
    uint64_t value = 0;
    if (decimal->is_ambiguous)
        return AMBIGUOUS;
    if (places > 19)
        return "is too large";
    for (int i = MAX(places, 0); i < decimal->count; i++)
        if (decimal->digits[i] != '0' || decimal->inexact)
            return "is not a whole number";
    for (int i = 0; i < places; i++)
        value = value * 10 + (uint64_t)(i < decimal->count ? decimal->digits[i] - '0' : 0);
    if (value > (uint64_t)INT64_MAX)
        return "is too large";
    *integer = decimal->negative ? -(int64_t)value : (int64_t)value;
    return NULL;
}

double snug_decimal_to_real(const struct decimal *decimal)
{
    char plain[sizeof decimal->digits + 24]; /* With no point, for the locale to misread. */
    snprintf(plain, sizeof plain, "%s0%.*se%d", decimal->negative ? "-" : "", decimal->count,
             decimal->digits, decimal->exponent);
    return strtod(plain, NULL);
}
