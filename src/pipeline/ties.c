#include "analysis/liveness.h"
#include "base/arith.h"
#include "pipeline/passes.h"

/* `crowded[t]` counts the steps before t at which buffers that shared nothing would pass the floor.
 */
static snug_status count_crowded(struct pool *pool, const snug_plan *plan, uint64_t floor,
                                 uint64_t **crowded)
{
    struct load load;
    TRY(snug_find_load(pool, plan, NULL, &load));
    NEW(pool, *crowded, plan->steps.count + 2);
    for (size_t t = 0; t <= plan->steps.count; t++)
        (*crowded)[t + 1] = (*crowded)[t] + (load.bytes[t] > floor);
    snug_release(pool, load.bytes);
    return SNUG_OK;
}

enum {
    SLICES = 1,
    OVERWRITES = 2,
    PARTS = 4,
    WHOLE_VIEWS = 8
};

static unsigned kinds_of_tie(const snug_graph *graph, const struct op *op)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < op->sharing_count; i++) {
        uint64_t output = graph->tensors.at[op->sharing[i].output].bytes,
                 input = graph->tensors.at[op->sharing[i].input].bytes;
        kinds |= op->sharing[i].kind != SNUG_SHARING_VIEW ? OVERWRITES
                 : output < input                         ? SLICES
                 : output > input                         ? PARTS
                                                          : WHOLE_VIEWS;
    }
    return kinds == OVERWRITES ? kinds : kinds & ~(unsigned)OVERWRITES;
}

static bool keeps(uint32_t number, unsigned kinds, bool is_needed, bool was_kept, uint64_t *random)
{
    static const unsigned DROPPED[FIXED_TIE_VARIANTS] = {0,      ~0U,        0,
                                                         SLICES, OVERWRITES, SLICES | OVERWRITES};
    if (number >= FIXED_TIE_VARIANTS && number % 2)
        return next_random(random) % 8 < (is_needed ? 7U : 4U);
    if (number >= FIXED_TIE_VARIANTS)
        return was_kept != (next_random(random) % (4U << number % 3) == 0);
    return number ? !(kinds & DROPPED[number]) : is_needed;
}

snug_status snug_vary_ties(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                           uint64_t floor, uint32_t number, const bool *best, bool *ties_at)
{
    uint64_t *crowded, random = number;
    memset(ties_at, 0, graph->ops.count * sizeof *ties_at);
    TRY(count_crowded(pool, plan, floor, &crowded));
    for (uint32_t now = 0; now < plan->steps.count; now++) {
        const snug_step *step = &plan->steps.at[now];
        unsigned kinds = kinds_of_tie(graph, &graph->ops.at[step->op]);
        int64_t end = now + 1; /* A view saves bytes for as long as its input lives on. */
        for (size_t i = 0; kinds != OVERWRITES && i < step->reads.count; i++)
            if (step->reads.at[i] != SNUG_NONE)
                end = MAX(end, plan->buffers.at[step->reads.at[i]].upper);
        bool is_needed = crowded[end] > crowded[now];
        ties_at[step->op] |= keeps(number, kinds, is_needed, !best || best[step->op], &random);
    }
    snug_release(pool, crowded);
    return SNUG_OK;
}
