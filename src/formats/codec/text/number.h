/* Decimal numbers, read exactly and whatever the locale. */
#ifndef SNUG_FORMATS_CODEC_TEXT_NUMBER_H
#define SNUG_FORMATS_CODEC_TEXT_NUMBER_H

#include "formats/codec/text/text.h"

struct decimal {
    char digits[48]; /* From the first that is not 0. */
    int count;
    int exponent; /* The number is digits x 10^exponent. */
    bool negative;
    bool inexact;      /* A digit other than 0 found no room. */
    bool is_ambiguous; /* As a whole number: in 2.000 the point may separate thousands. */
};

#define AMBIGUOUS "could mean ones or thousands, so write it in digits alone"

/* Reads all of [begin, end): a sign, digits, a point, an exponent. */
bool snug_read_decimal(const char *begin, const char *end, struct decimal *decimal);

/* NULL, or what is wrong with it as a whole number, such as "is not a whole number". */
const char *snug_decimal_to_whole(const struct decimal *decimal, int64_t *whole);

double snug_decimal_to_real(const struct decimal *decimal);

#endif
