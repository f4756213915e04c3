/* Numbers and sentences for people to read, in 80 columns. */
#ifndef SNUG_REPORT_PROSE_H
#define SNUG_REPORT_PROSE_H

#include "formats/codec/text/out.h"

enum {
    COLUMNS = 80
};

struct phrase {
    char text[4 * COLUMNS + 1];
};

/* "55,296" */
struct phrase snug_grouped(uint64_t number);
struct phrase snug_grouped_digits(const char *digits); /* For wider integers. */
/* "55,296 bytes (54 KiB)" */
struct phrase snug_amount(uint64_t bytes);
/* "1.25 ms", in the unit that suits `scale`. */
struct phrase snug_duration(double seconds, double scale);
/* "3.1%", rounded up or down to a few digits. */
struct phrase snug_percent(uint64_t part, uint64_t whole, bool up);
struct phrase snug_real_percent(double part, double whole, bool up);
/* As a percentage of `before`, rounded up; "0%" if it shrank. */
struct phrase snug_growth(uint64_t before, uint64_t after);

/* A user's name, safe to print and no wider than `width`: its end is kept. */
struct phrase snug_shortened(const char *name, size_t width);
size_t snug_width_of(const char *text);

/* Both break lines between words, and end the last. The first line is already at `indent`. */
void snug_put_wrapped(struct out *out, size_t indent, const char *text);
void snug_put_paragraph(struct out *out, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
