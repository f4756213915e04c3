/* What each opcode implies for memory. */
#ifndef SNUG_FORMATS_HLO_OPCODES_H
#define SNUG_FORMATS_HLO_OPCODES_H

#include <stdbool.h>
#include <string.h>

#include "ir/graph/kinds.h"

enum {
    ELEMENTWISE = 1, /* A copy does not count, as it may change the layout. */
    KEEPS_SHAPE = 2, /* Its result has the shape of its first array operand. */
    FORWARDS = 4,    /* Its result is its first operand's buffers. */
    EFFECTS = 8,     /* Collectives count too, as every device must run them in the same order. */
    STARTS = 16,     /* It starts an asynchronous operation. */
    FINISHES = 32,
    TRANSCENDENTAL = 64,
    UNKNOWN = 128
};

unsigned snug_hlo_traits(const char *opcode);
enum kind snug_hlo_kind(const char *opcode);

/* `suffix` is a hyphen and one word, such as "-start". */
static inline bool has_suffix(const char *opcode, const char *suffix)
{
    const char *last = strrchr(opcode, '-');
    return last && strcmp(last, suffix) == 0;
}

#endif
