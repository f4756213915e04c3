/* What each opcode implies for memory. */
#ifndef SNUG_FORMATS_HLO_OPCODES_H
#define SNUG_FORMATS_HLO_OPCODES_H

#include "ir/graph/kinds.h"

enum {
    ELEMENTWISE = 1, /* Not copy, which may change the layout. */
    KEEPS_SHAPE = 2, /* Of its first array operand. */
    FORWARDS = 4,    /* Its result is its first operand's buffers. */
    EFFECTS = 8,     /* Also collectives, which every device must run in one order. */
    STARTS = 16,     /* An asynchronous operation. */
    FINISHES = 32,
    TRANSCENDENTAL = 64,
    UNKNOWN = 128
};

unsigned snug_hlo_traits(const char *opcode);
enum kind snug_hlo_kind(const char *opcode);

#endif
