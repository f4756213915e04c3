/* Decimal numbers, read exactly and whatever the locale. */
#ifndef SNUG_FORMATS_CODEC_TEXT_NUMBER_H
#define SNUG_FORMATS_CODEC_TEXT_NUMBER_H

#include "formats/codec/text/text.h"

struct decimal {
    char digits[48]; /* Without leading zeros. */
    int count;
    int exponent; /* The number is digits x 10^exponent. */
    bool negative;
    bool inexact;      /* A digit other than 0 did not fit in `digits`. */
    bool is_ambiguous; /* It is unclear as an integer: in 2.000 the point may separate thousands. */
};

#define AMBIGUOUS "could mean ones or thousands, so write it in digits alone"

/* Reads all of [begin, end): a sign, digits, a point, an exponent. */
bool snug_read_decimal(const char *begin, const char *end, struct decimal *decimal);

/* Returns NULL on success, or else the reason, such as "is not a whole number". */
const char *snug_decimal_to_integer(const struct decimal *decimal, int64_t *integer);

double snug_decimal_to_real(const struct decimal *decimal);

#endif
