/* XLA's rules for when an instruction's output must, or may, use an operand's buffer.
 *
 * An elementwise output may reuse an operand that is dead. An in-place instruction, such as
 * dynamic-update-slice (dus), must use its operand's buffer. If the old value is used later, it has
 * to be copied first, as XLA's copy insertion does:
 *
 *     as written            as planned                buffer
 *     a = f(x)              a  = f(x)                 1
 *                           a' = copy(a)              2
 *     b = dus(a, u, i)      b  = dus(a', u, i)        2, in place
 *     c = add(a, b)         c  = add(a, b)            1, 2 or a new one
 */
#ifndef SNUG_FORMATS_HLO_ALIASING_H
#define SNUG_FORMATS_HLO_ALIASING_H

#include "formats/hlo/uses.h"

/* `output` is a node of the instruction's shape, and `input` a node of that operand's shape. */
struct alias {
    uint32_t output, operand, input;
};

typedef VEC(struct alias) alias_vec;

/* Whether it is an all-reduce-start for NVSHMEM, which cannot work in place. */
bool snug_hlo_is_nvshmem_start(const struct instruction *instruction);

/* Appends the pairs that must be the same buffer. */
snug_status snug_hlo_in_place_pairs(struct pool *pool, const struct uses *uses,
                                    const struct instruction *instruction, alias_vec *pairs,
                                    snug_error *err);

/* Whether the output node may overwrite the operand, which is an array, if that has no later
 * use. */
bool snug_hlo_may_reuse(const struct uses *uses, const struct instruction *instruction,
                        uint32_t output, size_t operand);

#endif
