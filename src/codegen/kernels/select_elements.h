/* Takes each element from one of two tensors, by a condition, with broadcasting. */
#ifndef SNUG_KERNELS_SELECT_ELEMENTS_H
#define SNUG_KERNELS_SELECT_ELEMENTS_H

#include "broadcasting.h"
#include "typed_integers.h"

struct select_elements {
    struct broadcasting shape;
    int32_t type; /* An integer of the elements' width. */
};

KERNEL void select_elements(const struct select_elements *p, struct rows condition,
                            struct rows left, struct rows right, struct rows output, int32_t first,
                            int32_t end)
{
    const struct broadcast_operand of_flags = p->shape.operands[0], of_a = p->shape.operands[1],
                                   of_b = p->shape.operands[2];
    const int32_t type = p->type, length = p->shape.length;
    for (int32_t row = first; row < end; row++) {
        const uint8_t *flags = broadcast_row(&p->shape, 0, condition, row);
        const void *a = broadcast_row(&p->shape, 1, left, row);
        const void *b = broadcast_row(&p->shape, 2, right, row);
        void *to = row_of(output, row);
        for (int32_t run = 0, k = 0; run < p->shape.runs; run++)
            for (int32_t i = 0; i < length; i++, k++)
                store_typed(to, type, k,
                            flags[run * of_flags.run_step + i * of_flags.step]
                                ? load_typed(a, type, run * of_a.run_step + i * of_a.step)
                                : load_typed(b, type, run * of_b.run_step + i * of_b.step));
    }
}

#endif
