#include "schedule/recompute/search.h"

#include "base/techniques.h"
#include "schedule/recompute/tuning.h"

snug_status snug_rerun_search_create(struct pool *pool, const struct rerun_problem *problem,
                                     struct ids order, uint64_t seed, struct rerun_search *search)
{
    size_t ops = problem->end + 1, tensors = problem->graph->tensors.count;
    double cost = 0, bytes = 1;
    *search = (struct rerun_search){.random = seed};
    TRY(snug_sequence_create(pool, problem, order, &search->sequence));
    RESERVE(pool, search->best.chain, ops);
    RESERVE(pool, search->tried.chain, ops);
    RESERVE(pool, search->kept, tensors);
    NEW(pool, search->is_in_chain, ops);
    NEW(pool, search->is_kept, tensors);
    for (size_t op = 0; op < ops; op++) {
        cost += problem->ops[op].cost;
        bytes += (double)problem->ops[op].output_bytes;
    }
    search->byte_cost = cost / bytes;
    search->ceiling = snug_peak_bytes(&search->sequence);
    return SNUG_OK;
}

/* Estimates the marginal cost of freeing a byte as the reruns' mean cost per byte. The mean is
 * weighted by cost, since the expensive reruns set the margin. */
static void update_byte_cost(struct rerun_search *search)
{
    const struct sequence *sequence = &search->sequence;
    double cost = 0, weighted = 0;
    for (uint32_t run = 0; run != SNUG_NONE; run = sequence->runs.at[run].next) {
        const struct rerun_op *entry = op_of_run(sequence, run);
        if (is_rerun(sequence, run) && entry->output_bytes) {
            cost += entry->cost;
            weighted += entry->cost * (entry->cost / (double)entry->output_bytes);
        }
    }
    search->byte_cost =
        cost > 0 && weighted < MAX_WEIGHTED_COST ? weighted / cost : search->byte_cost;
}

/* `record` may be NULL, and then nothing is saved. */
static snug_status save_if_cheaper(struct sequence *sequence, struct rerun_record *record)
{
    if (!record || sequence->cost >= record->cost * (1 - MIN_IMPROVEMENT))
        return SNUG_OK;
    record->cost = sequence->cost;
    record->peak = snug_peak_bytes(sequence);
    return snug_sequence_list(sequence, &record->order);
}

static snug_status anneal(struct rerun_search *search, double heat, uint64_t ticks,
                          const struct worker *worker, struct rerun_record *record)
{
    struct sequence *sequence = &search->sequence;
    double temperature = heat * sequence->cost / MAX(rerun_count(sequence), 1);
    TRY(save_if_cheaper(sequence, record));
    if (!(sequence->problem->techniques & RERUN_ANNEALING))
        return SNUG_OK;
    for (int stage = 0; stage < STAGES; stage++) {
        uint64_t end = sequence->ticks + ticks / STAGES;
        update_byte_cost(search);
        for (uint32_t moves = 1; sequence->ticks < end && rerun_count(sequence); moves++) {
            search->counters.annealing_moves++;
            TRY(snug_try_move(search, temperature));
            if (moves % MOVES_BETWEEN_POLLS == 0 && snug_worker_should_stop(worker))
                return save_if_cheaper(sequence, record);
            if (moves % MOVES_BETWEEN_POLLS == 0 || sequence->length < MOVES_BETWEEN_POLLS)
                TRY(save_if_cheaper(sequence, record));
        }
        temperature *= COOLING;
    }
    return save_if_cheaper(sequence, record);
}

/* Tries to repair the sequence under a lower ceiling. After repeated failures it also shuffles the
 * sequence, since some peaks fall only in another order. */
static snug_status tighten(struct rerun_search *search, int64_t ceiling, uint32_t failures,
                           bool *is_reached)
{
    struct sequence *sequence = &search->sequence;
    struct repair repair = {
        .candidates =
            failures % FAILURE_CYCLE < FAILURE_CYCLE / 2 ? MANY_CANDIDATES : FEW_CANDIDATES,
        .patience = (uint32_t)FIRST_PATIENCE << MIN(failures / FAILURE_CYCLE, PATIENCE_DOUBLINGS),
        .max_cost = ANY_COST,
        .ignores_cost = failures > GENTLE_FAILURES && failures % COST_CYCLE};
    int64_t before = search->ceiling;
    double cost = sequence->cost;
    search->ceiling = ceiling;
    TRY(failures > FAILURES_BEFORE_KICKS ? snug_kick(search) : SNUG_OK);
    TRY(snug_repair(search, repair, is_reached));
    search->counters.strides++;
    search->counters.failed_strides += !*is_reached;
    if (*is_reached)
        return snug_commit_edits(sequence);
    snug_undo_edits(sequence);
    sequence->cost = cost;
    search->ceiling = before;
    for (uint32_t move = 0; failures > GENTLE_FAILURES &&
                            move < MIN(SHUFFLES_PER_FAILURE * failures, sequence->length / 2);
         move++)
        TRY(snug_try_move(search, sequence->cost / MAX(rerun_count(sequence), 1)));
    return SNUG_OK;
}

/* Lowers the ceiling in strides, with short annealings between them. One greedy descent all the way
 * can nest reruns so deeply that annealing never undoes them. */
static snug_status descend(struct rerun_search *search, struct rerun_goal goal,
                           const struct worker *worker)
{
    struct sequence *sequence = &search->sequence;
    uint64_t ops = given_order(sequence->problem).count + 1;
    uint64_t end = sequence->ticks + goal.ticks + ops * DESCENT_TICKS_PER_OP;
    uint64_t last_gain = sequence->ticks;
    int64_t peak = snug_peak_bytes(sequence), stride = peak / MAX_STRIDE_DIVISOR,
            searched_at = peak;
    for (uint32_t failures = 0;
         peak > goal.ceiling && sequence->ticks < end && !snug_worker_should_stop(worker) &&
         (failures < MIN_FAILURES || sequence->ticks - last_gain < goal.ticks / STALL_DIVISOR);
         peak = snug_peak_bytes(sequence)) {
        bool is_reached;
        search->ceiling = peak;
        stride = MIN(stride, peak - goal.ceiling - 1);
        TRY(tighten(search, peak - stride - 1, failures, &is_reached));
        stride = is_reached ? MIN(stride + stride / 2 + peak / STRIDE_GROWTH_DIVISOR,
                                  peak / MAX_STRIDE_DIVISOR)
                            : stride / 2;
        failures = is_reached ? 0 : failures + 1;
        last_gain = is_reached ? sequence->ticks : last_gain;
        if (search->ceiling > goal.ceiling &&
            searched_at - search->ceiling > searched_at / ANNEAL_AFTER_DIVISOR) {
            searched_at = search->ceiling;
            TRY(anneal(search, INTERIM_HEAT, goal.ticks / INTERIM_DIVISOR, worker, NULL));
        }
    }
    return SNUG_OK;
}

snug_status snug_search_reruns(struct rerun_search *search, struct rerun_goal goal,
                               const struct worker *worker, struct rerun_record *best)
{
    uint64_t first_tick = search->sequence.ticks;
    search->counters = (struct rerun_counters){0};
    best->cost = ANY_COST;
    TRY(descend(search, goal, worker));
    search->ceiling = MAX(goal.ceiling, snug_peak_bytes(&search->sequence));
    uint64_t ticks = search->ceiling > goal.ceiling ? goal.ticks / NO_FIT_DIVISOR : goal.ticks;
    TRY(anneal(search, goal.heat, ticks, worker, best));
    search->counters.ticks = search->sequence.ticks - first_tick;
    return SNUG_OK;
}
