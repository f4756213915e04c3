#include "schedule/recompute/starts.h"

struct hoister {
    struct pool *pool;
    const struct rerun_problem *problem;
    uint32_t *waits;  /* For each operator: its predecessors that have yet to run. */
    uint32_t *unread; /* For each tensor: its readers that have yet to run. */
    bool *has_run;
    id_vec candidates, *order;
};

static int64_t freed_by(const struct hoister *it, uint32_t id)
{
    const struct rerun_op *op = &it->problem->ops[id];
    int64_t freed = -op->output_bytes;
    FOR_EACH (const uint32_t, input, op->inputs)
        freed += it->unread[*input] == 1 ? it->problem->tensors[*input].bytes : 0;
    return freed;
}

static snug_status take(struct hoister *it, uint32_t id)
{
    const struct rerun_op *op = &it->problem->ops[id];
    it->has_run[id] = true;
    PUSH(it->pool, *it->order, id);
    FOR_EACH (const uint32_t, next, op->successors)
        if (!--it->waits[*next])
            PUSH(it->pool, it->candidates, *next);
    FOR_EACH (const uint32_t, input, op->inputs) {
        if (--it->unread[*input] != 1)
            continue;
        FOR_EACH (const uint32_t, reader, it->problem->tensors[*input].readers)
            if (*reader / 2 < it->problem->start && !it->has_run[*reader / 2])
                PUSH(it->pool, it->candidates, *reader / 2);
    }
    return SNUG_OK;
}

snug_status snug_hoist_order(struct pool *pool, const struct rerun_problem *problem,
                             struct ids order, id_vec *hoisted, int64_t *freed)
{
    struct hoister it = {.pool = pool, .problem = problem, .order = hoisted};
    size_t next = 0;
    NEW(pool, it.waits, problem->end + 1);
    NEW(pool, it.has_run, problem->end + 1);
    NEW(pool, it.unread, problem->graph->tensors.count);
    FOR_EACH (const uint32_t, op, order)
        it.waits[*op] = (uint32_t)problem->ops[*op].predecessors.count;
    for (size_t t = 0; t < problem->graph->tensors.count; t++)
        it.unread[t] = (uint32_t)problem->tensors[t].readers.count;
    for (*freed = 0; hoisted->count < order.count;) {
        while (it.has_run[order.at[next]])
            next++;
        uint32_t id =
            it.candidates.count ? it.candidates.at[--it.candidates.count] : order.at[next];
        bool moves = id != order.at[next];
        if (moves && (it.has_run[id] || it.waits[id] || freed_by(&it, id) <= 0))
            continue;
        *freed += moves ? freed_by(&it, id) : 0;
        TRY(take(&it, id));
    }
    return SNUG_OK;
}
