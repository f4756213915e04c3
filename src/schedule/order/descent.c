/* Lowers one region's peak. It sets a ceiling below the peak, and repairs each place above it by a
 * beam search over ever longer stretches. When that fails, it tries a higher ceiling, and then a
 * wider beam.
 *
 *                       #
 *     ceiling - - - - # # # - - - - - # - -
 *               #   # # # # #     # # # #
 *             # # # # # # # # # # # # # # #
 *                    [-----]                  The first stretch,
 *                [------------]               and the second.
 *
 * A stretch is a range of positions in the order. A segment is a stretch that holds the same nodes
 * in every order. If an exact search of a whole segment fails, no order is within the ceiling, and
 * the lower bound rises. */
#include "base/techniques.h"
#include "schedule/order/search.h"
#include "schedule/order/tuning.h"

struct descent {
    struct pool *pool;
    struct dag dag; /* After the chain reductions. */
    struct schedule now, trial;
    struct order_search *search;
    uint32_t *segment_first, *segment_end; /* For each position: the segment that holds it. */
    bool *is_cut;                          /* For each node: whether its minimum cut is known. */
    uint64_t lower_bound, seed;
    int64_t ticks, cut_ticks; /* What is left, in all and for cuts. */
};

static bool should_continue(struct descent *descent)
{
    return descent->now.peak > descent->lower_bound && descent->ticks > 0 &&
           !snug_deadline_passed(descent->search->deadline);
}

/* A pivot is a node that depends on all nodes before it, and on which all later nodes depend. It
 * has the same position in every order, so segments end on both sides of it. */
static snug_status find_segments(struct descent *descent)
{
    const struct schedule *now = &descent->now;
    uint32_t count = descent->dag.node_count;
    /* For each position: the latest first successor of the nodes before it, and the earliest
     * position at which a node from it on is ready. */
    uint32_t *latest_successor, *earliest_ready;
    NEW(descent->pool, latest_successor, count + 1);
    NEW(descent->pool, earliest_ready, count + 1);
    NEW(descent->pool, descent->segment_first, count);
    NEW(descent->pool, descent->segment_end, count);
    earliest_ready[count] = count;
    for (uint32_t i = 0, back = count - 1; i < count; i++, back--) {
        struct ids after = descent->dag.nodes[now->nodes[i]].successors,
                   before = descent->dag.nodes[now->nodes[back]].predecessors;
        uint32_t first = count, last = 0;
        for (size_t s = 0; s < after.count; s++)
            first = MIN(first, now->position[after.at[s]]);
        for (size_t p = 0; p < before.count; p++)
            last = MAX(last, now->position[before.at[p]] + 1);
        latest_successor[i + 1] = MAX(latest_successor[i], first);
        earliest_ready[back] = MIN(earliest_ready[back + 1], last);
    }
    for (uint32_t i = 0, first = 0; i < count; i++) {
        bool is_pivot = latest_successor[i] <= i && earliest_ready[i + 1] > i;
        bool next_is_pivot =
            i + 1 == count || (latest_successor[i + 1] <= i + 1 && earliest_ready[i + 2] > i + 1);
        for (uint32_t start = first; (is_pivot || next_is_pivot) && first <= i; first++) {
            descent->segment_first[first] = start;
            descent->segment_end[first] = i + 1;
        }
    }
    return SNUG_OK;
}

static snug_status cut_peaks(struct descent *descent)
{
    if (!(descent->search->techniques & MIN_CUT))
        return SNUG_OK;
    while (should_continue(descent) && descent->cut_ticks > 0 &&
           !descent->is_cut[descent->now.nodes[descent->now.first_peak]]) {
        struct pool pool = snug_pool(&descent->pool->allocator);
        int64_t allowed = MIN(descent->cut_ticks, descent->ticks), left = allowed;
        uint64_t least = 0;
        descent->is_cut[descent->now.nodes[descent->now.first_peak]] = true;
        snug_status status =
            snug_cut_at(&pool, &descent->dag, &descent->now, descent->now.first_peak, &left, &least,
                        descent->trial.nodes);
        snug_pool_free(&pool);
        descent->search->counters.cuts++;
        descent->ticks -= allowed - left;
        descent->cut_ticks -= allowed - left;
        descent->lower_bound = MAX(descent->lower_bound, least);
        if (status != SNUG_OK)
            return status == SNUG_OUT_OF_BUDGET ? SNUG_OK : status;
        snug_keep_lower(&descent->dag, &descent->now, &descent->trial);
    }
    return SNUG_OK;
}

/* On success, moves `place` past the stretch that it has reordered. */
static snug_status repair(struct descent *descent, uint32_t *place, uint64_t ceiling,
                          uint32_t width)
{
    uint32_t low = descent->segment_first[*place], high = descent->segment_end[*place];
    for (uint32_t length = SHORTEST_STRETCH;; length *= 2) {
        /* The place falls somewhere in the middle half of the stretch. */
        uint32_t before = (uint32_t)(length / 4 + next_random(&descent->seed) % (length / 2));
        struct beam_request request = {
            *place - MIN(before, *place - low), 0, ceiling, width, next_random(&descent->seed),
            descent->search->deadline};
        request.end = MIN(request.first + length, high);
        request.first = request.end - MIN(length, request.end - low);
        request.width = MIN(width, MAX_SET_BYTES / (length / 4));
        bool is_whole = request.first == low && request.end == high;
        snug_status status = SNUG_NO_FIT;
        if (is_whole ||
            MAX(descent->now.live[request.first], descent->now.live[request.end]) <= ceiling) {
            struct pool pool = snug_pool(&descent->pool->allocator);
            status = snug_beam(&pool, &descent->dag, &descent->now, request, &descent->ticks);
            descent->search->counters.beams++;
            snug_pool_free(&pool);
        }
        if (status == SNUG_OK) {
            snug_measure_stretch(&descent->dag, &descent->now, request.first, request.end);
            *place = request.end;
            descent->search->counters.repairs++;
        }
        if (status == SNUG_NO_FIT && is_whole)
            descent->lower_bound = MAX(descent->lower_bound, ceiling + 1);
        if (status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET)
            return status;
        if (is_whole || length >= LONGEST_STRETCH || !should_continue(descent))
            return SNUG_OUT_OF_BUDGET;
    }
}

/* The peak comes first, since a ceiling that fails there is not worth trying elsewhere. */
static snug_status repair_all(struct descent *descent, uint64_t ceiling, uint32_t width)
{
    uint32_t count = descent->dag.node_count, place = descent->now.first_peak;
    snug_status status = repair(descent, &place, ceiling, width);
    for (place = 0; status == SNUG_OK && place < count;) {
        if (descent->now.height[place] <= ceiling)
            place++;
        else
            status = should_continue(descent) ? repair(descent, &place, ceiling, width)
                                              : SNUG_OUT_OF_BUDGET;
    }
    snug_find_peak(&descent->dag, &descent->now);
    descent->ticks -= TICKS_PER_POSITION * (int64_t)count;
    return status;
}

static snug_status descend(struct descent *descent)
{
    uint64_t granule = 0;
    for (size_t s = 0; s < descent->dag.classes.count; s++)
        granule = gcd(descent->dag.classes.at[s].bytes, granule);
    TRY(cut_peaks(descent));
    if (!(descent->search->techniques & BEAM))
        return SNUG_OK;
    for (uint32_t width = FIRST_WIDTH; should_continue(descent);
         width = MIN(2 * width, MAX_WIDTH)) {
        for (uint64_t divisor = 1, failures = 0; should_continue(descent);) {
            uint64_t gain = MAX((descent->now.peak - descent->lower_bound) / divisor, 1);
            snug_status status = repair_all(descent, descent->now.peak - gain, width);
            if (status != SNUG_OK && status != SNUG_OUT_OF_BUDGET)
                return status;
            TRY(cut_peaks(descent));
            if (status == SNUG_OK)
                continue;
            if (gain <= MAX(granule, 1) && ++failures >= TRIES_PER_WIDTH)
                break;
            divisor = divisor < MAX_GAIN_DIVISOR && gain > GAIN_SHRINK * granule
                          ? GAIN_SHRINK * divisor
                          : UINT64_MAX;
        }
    }
    return SNUG_OK;
}

/* Whatever the order, a node needs its own operands, and the end needs all that is kept. */
static uint64_t operand_bound(const struct dag *dag, const struct schedule *schedule)
{
    uint64_t bound = schedule->live[dag->node_count];
    FOR_EACH_OF (const struct dag_node, node, dag->nodes, dag->node_count) {
        uint64_t read = 0, saving = 0;
        for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
            read += dag->classes.at[dag->readings.at[i].alias_class].bytes;
            saving += dag->readings.at[i].saving;
        }
        bound = MAX(bound, height_with(node, read, saving));
    }
    return bound;
}

static snug_status start_from(struct descent *descent, const struct dag *dag,
                              const struct schedule *best)
{
    uint64_t *key;
    descent->dag = *dag;
    if (descent->search->techniques & CHAIN_REDUCTIONS)
        TRY(snug_reduce(descent->pool, dag, &descent->dag));
    TRY(snug_schedule_create(descent->pool, dag, &descent->now));
    NEW(descent->pool, descent->is_cut, dag->node_count);
    NEW(descent->pool, key, dag->node_count);
    for (uint32_t t = 0; t < dag->node_count; t++) {
        key[t] = best->position[t];
        descent->search->counters.glued_nodes += descent->dag.nodes[t].glued != SNUG_NONE;
    }
    TRY(snug_schedule_by(descent->pool, &descent->dag, key, descent->now.nodes));
    snug_measure(&descent->dag, &descent->now);
    TRY(snug_try_classics(descent->pool, &descent->dag, descent->search, &descent->now,
                          &descent->trial));
    return find_segments(descent);
}

snug_status snug_lower_peak(struct pool *pool, const struct dag *dag, struct order_search *search,
                            struct schedule *best)
{
    struct descent descent = {.pool = pool,
                              .search = search,
                              .ticks = search->budget,
                              .cut_ticks = search->budget / CUT_BUDGET_DIVISOR,
                              .lower_bound = operand_bound(dag, best)};
    search->lower_bound = descent.lower_bound;
    search->start_peak = best->peak;
    if (best->peak <= descent.lower_bound)
        return SNUG_OK;
    TRY(snug_schedule_create(pool, dag, &descent.trial));
    TRY(snug_try_classics(pool, dag, search, best, &descent.trial));
    TRY(start_from(&descent, dag, best));
    search->start_peak = MIN(best->peak, descent.now.peak);
    TRY(descend(&descent));
    snug_keep_lower(dag, best, &descent.now);
    search->lower_bound = descent.lower_bound;
    search->counters.ticks = (uint64_t)(search->budget - descent.ticks);
    return SNUG_OK;
}
