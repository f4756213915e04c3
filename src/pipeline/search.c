#include "pipeline/search.h"

#include "pipeline/tuning.h"

bool snug_outranks(struct rank a, struct rank b)
{
    if (a.bytes != b.bytes)
        return a.bytes < b.bytes;
    return a.has_reruns != b.has_reruns ? b.has_reruns : a.cost < b.cost;
}

static bool keep_if(bool wins, struct best *best, snug_plan *plan, struct rank rank)
{
    snug_plan_destroy(wins ? best->plan : plan);
    if (wins)
        *best = (struct best){plan, rank};
    return wins;
}

bool snug_keep_best(struct best *best, snug_plan *plan, struct rank rank)
{
    return keep_if(!best->plan || snug_outranks(rank, best->rank), best, plan, rank);
}

bool snug_keep_unless_worse(struct best *best, snug_plan *plan, struct rank rank)
{
    return keep_if(!best->plan || !snug_outranks(best->rank, rank), best, plan, rank);
}

/* A gradual step is half the miss, up to a limit. A small miss is taken whole, and what counts as
 * small doubles each round. */
static int64_t step_down(const struct ceiling_loop *loop, const struct round *round)
{
    uint64_t over = MIN(round->over, MAX_BYTES), capacity = MIN(loop->capacity, MAX_BYTES);
    if (loop->is_gradual)
        over = MAX(MIN(over, capacity >> MAX(CEILING_ROUNDS - 1 - round->number, 0)),
                   MIN(over / 2, capacity / LONGEST_STEP));
    return MAX(MAX((int64_t)over, round->least_step), 1);
}

snug_status snug_move_ceiling(struct ceiling_loop *loop)
{
    int64_t low = 0;
    for (int number = 0; number < loop->rounds; number++) {
        struct round round = {number, loop->ceiling, .reached = loop->ceiling};
        TRY(loop->run(loop->context, &round));
        if (round.is_too_low) {
            low = MAX(round.ceiling, round.reached - 1);
            loop->ceiling = low + low / RISE;
        } else if (round.over || round.least_step) {
            loop->high = loop->high ? MAX(round.reached, 1) : 0;
            loop->ceiling = round.reached - step_down(loop, &round);
        } else if (round.spare > (uint64_t)MAX(round.ceiling, 0) / CLOSE_ENOUGH) {
            low = round.ceiling;
            loop->ceiling += (int64_t)MIN(round.spare, MAX_BYTES);
        } else {
            break;
        }
        if (round.is_last || snug_deadline_passed(loop->deadline) ||
            (loop->high && loop->high <= low + low / CLOSE_ENOUGH + 1))
            break;
        if (loop->high && (loop->ceiling <= low || loop->ceiling >= loop->high))
            loop->ceiling = low + (loop->high - low) / 2;
    }
    return SNUG_OK;
}
