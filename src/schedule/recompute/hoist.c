#include "schedule/recompute/starts.h"

struct hoister {
    struct pool *pool;
    const struct rerun_problem *problem;
    uint32_t *unmet;  /* For each operator: its predecessors that have yet to run. */
    uint32_t *unread; /* For each tensor: its readers that have yet to run. */
    bool *has_run;
    id_vec candidates, *order;
};

static int64_t freed_by(const struct hoister *hoister, uint32_t id)
{
    const struct rerun_op *op = &hoister->problem->ops[id];
    int64_t freed = -op->output_bytes;
    FOR_EACH (const uint32_t, input, op->inputs)
        freed += hoister->unread[*input] == 1 ? hoister->problem->tensors[*input].bytes : 0;
    return freed;
}

static snug_status append(struct hoister *hoister, uint32_t id)
{
    const struct rerun_op *op = &hoister->problem->ops[id];
    hoister->has_run[id] = true;
    PUSH(hoister->pool, *hoister->order, id);
    FOR_EACH (const uint32_t, next, op->successors)
        if (!--hoister->unmet[*next])
            PUSH(hoister->pool, hoister->candidates, *next);
    FOR_EACH (const uint32_t, input, op->inputs) {
        if (--hoister->unread[*input] != 1)
            continue;
        FOR_EACH (const uint32_t, reader, hoister->problem->tensors[*input].readers)
            if (*reader / 2 < hoister->problem->start && !hoister->has_run[*reader / 2])
                PUSH(hoister->pool, hoister->candidates, *reader / 2);
    }
    return SNUG_OK;
}

snug_status snug_hoist_order(struct pool *pool, const struct rerun_problem *problem,
                             struct ids order, id_vec *hoisted, int64_t *freed)
{
    struct hoister hoister = {.pool = pool, .problem = problem, .order = hoisted};
    size_t next = 0;
    NEW(pool, hoister.unmet, problem->end + 1);
    NEW(pool, hoister.has_run, problem->end + 1);
    NEW(pool, hoister.unread, problem->graph->tensors.count);
    FOR_EACH (const uint32_t, op, order)
        hoister.unmet[*op] = (uint32_t)problem->ops[*op].predecessors.count;
    for (size_t t = 0; t < problem->graph->tensors.count; t++)
        hoister.unread[t] = (uint32_t)problem->tensors[t].readers.count;
    for (*freed = 0; hoisted->count < order.count;) {
        while (hoister.has_run[order.at[next]])
            next++;
        uint32_t id = hoister.candidates.count ? hoister.candidates.at[--hoister.candidates.count]
                                               : order.at[next];
        bool moves = id != order.at[next];
        if (moves && (hoister.has_run[id] || hoister.unmet[id] || freed_by(&hoister, id) <= 0))
            continue;
        *freed += moves ? freed_by(&hoister, id) : 0;
        TRY(append(&hoister, id));
    }
    return SNUG_OK;
}
