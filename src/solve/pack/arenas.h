/* Packs into several arenas, none larger than the options' max_arena. They lie end to end in one
 * address space, with a pinned fence between each two, so one packing fills them and minimises the
 * last.
 *
 *       | arena 0      |##| arena 1      |##| arena 2  ...
 *       base                 stride
 */
#ifndef SNUG_SOLVE_PACK_ARENAS_H
#define SNUG_SOLVE_PACK_ARENAS_H

#include "base/pool.h"
#include "solve/pack/solve.h"

enum {
    MAX_ARENAS = 4096
};

struct arena_split {
    uint64_t base; /* What lies below is no part of an arena, and is pinned. */
    snug_solve_fn *solve;
    /* The results. Offsets are `base` more than in the buffer's arena. */
    uint64_t *offsets;
    uint32_t *arena_of;
    VEC(uint64_t) sizes;
};

/* `packing->size` is the base and the sum of the sizes. `offsets` must have room. With no max_arena
 * this is plain packing, and only the offsets are filled in. SNUG_BAD_INPUT if one buffer, or one
 * group of tied ones, is too large. */
snug_status snug_solve_in_arenas(struct pool *pool, const snug_buffers *buffers,
                                 const snug_options *options, struct deadline *deadline,
                                 struct arena_split *split, snug_packing *packing, snug_error *err);

#endif
