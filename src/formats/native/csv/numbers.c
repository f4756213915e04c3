/* Reads integers as spreadsheets show them. */
#include <string.h>

#include "formats/codec/text/number.h"
#include "formats/native/csv/cells.h"

/* Copies a number such as 1,024 or 1,048,576.0 without its commas. False if it is not of that form.
 */
static bool remove_commas(struct csv_cell cell, char *to)
{
    const char *first = cell.begin + (*cell.begin == '-'), *at = first;
    while (at < cell.end && is_digit(*at))
        at++;
    if (at == first || at - first > 3 || *first == '0')
        return false;
    while (cell.end - at >= 4 && *at == ',' && strspn(at + 1, "0123456789") == 3)
        at += 4;
    if (memchr(at, ',', (size_t)(cell.end - at)))
        return false;
    for (at = cell.begin; at < cell.end; at++)
        if (*at != ',')
            *to++ = *at;
    *to = '\0';
    return true;
}

const char *snug_cell_integer(struct csv_cell cell, char delimiter, int64_t *integer)
{
    char plain[80];
    struct decimal decimal;
    if (cell.quoted)
        cell = snug_trimmed(cell, delimiter);
    if (cell.begin >= cell.end)
        return "is empty";
    if (!snug_read_decimal(cell.begin, cell.end, &decimal)) {
        if (length_of(cell) >= sizeof plain)
            return "is too long for a number";
        if (!remove_commas(cell, plain) ||
            !snug_read_decimal(plain, plain + strlen(plain), &decimal))
            return "is not a number in plain digits";
        /* Unless commas separate the cells, a single one may be a decimal comma. */
        if (delimiter != ',' && length_of(cell) == strlen(plain) + 1 && !strchr(plain, '.'))
            return AMBIGUOUS;
    }
    if (decimal.exponent > 0 && decimal.count > 2 && decimal.count + decimal.exponent <= 19)
        return "seems to have been rounded, so write all its digits";
    return snug_decimal_to_integer(&decimal, integer);
}
