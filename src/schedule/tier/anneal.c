/* The annealing loop, and the choice of what to move next. */
#include "base/techniques.h"
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"

/* A weighted sampler. Each value that can move is listed in proportion to the square root of its
 * scale, so that a uniform draw favours large values. */
struct sampler {
    id_vec values;
    double *scales; /* For each value: roughly the seconds that a move gains or loses. */
    double mean_scale;
    bool has_exchanges; /* Some draws change the order instead of a value. */
};

static snug_status fill_sampler(struct layout *layout, struct sampler *sampler)
{
    const struct timeline *timeline = layout->timeline;
    double total = 0;
    NEW(layout->pool, sampler->scales, timeline->values.count);
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        const struct tier_value *value = &timeline->values.at[v];
        uint32_t slow = slow_tier(value);
        bool has_choice = value->allowed & ~((uint64_t)1 << slow);
        bool is_born_freely = value->born_in == SNUG_NONE && value->bundle == SNUG_NONE;
        if (has_copies(layout, v) ||
            (has_choice &&
             (is_born_freely || (value->may_copy && value->first_use < value->end_use))))
            total += sampler->scales[v] = (double)value->bytes / rate_of(timeline, slow);
    }
    sampler->mean_scale = total / (double)MAX(timeline->values.count, 1);
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        double share = sampler->scales[v] > 0
                           ? MEAN_DRAWS * MEAN_DRAWS * sampler->scales[v] / sampler->mean_scale
                           : -1;
        for (uint32_t root = 0; root < MAX_DRAWS && root * root <= share; root++)
            PUSH(layout->pool, sampler->values, v);
    }
    return SNUG_OK;
}

static double penalty_per_excess_byte(const struct timeline *timeline)
{
    return EXCESS_PENALTY /
           MIN(rate_of(timeline, HOME), timeline->target->spec.copy_bytes_per_second);
}

static snug_status test_acceptance(struct tier_search *search, double excess, double allowance)
{
    double added = 0;
    if (search->is_valid)
        TRY(snug_time_change(search->layout, &added));
    added += (search->layout->excess - excess) * penalty_per_excess_byte(search->layout->timeline);
    search->is_valid = search->is_valid && added <= allowance;
    return SNUG_OK;
}

static snug_status try_move(struct tier_search *search, const struct sampler *sampler,
                            double temperature)
{
    struct layout *layout = search->layout;
    bool exchanges =
        !sampler->values.count || (sampler->has_exchanges && one_in(search, EXCHANGE_ONE_IN));
    uint32_t value =
        exchanges ? 0 : sampler->values.at[random_below(&search->random, sampler->values.count)];
    double scale =
        exchanges ? sampler->mean_scale : (sampler->scales[value] + sampler->mean_scale) / 2;
    double excess = layout->excess,
           allowance = temperature * scale * random_exponential(&search->random);
    search->is_valid = true;
    search->end = 0;
    layout->ticks += TICKS_PER_MOVE;
    search->counters.moves++;
    search->counters.exchanges += exchanges;
    search->counters.offset_moves += layout->has_offsets;
    TRY(exchanges ? snug_random_exchange(search) : snug_random_move(search, value));
    /* Evictions seldom improve a move, so a bad one is rejected before they are tried. */
    TRY(test_acceptance(search, excess, allowance));
    size_t changes = layout->changed.count;
    TRY(snug_make_room(search, MOVE_VICTIMS));
    if (layout->changed.count > changes || layout->excess != excess)
        TRY(test_acceptance(search, excess, allowance));
    if (search->is_valid) {
        search->counters.kept_moves++;
        snug_keep_change(layout);
        return SNUG_OK;
    }
    if (search->end)
        TRY(snug_exchange(layout, search->first, search->first + search->end - search->middle,
                          search->end));
    TRY(snug_undo_change(layout));
    layout->excess = excess;
    return SNUG_OK;
}

/* The factor that takes `hot` to `cold` in STAGES steps, by bisection. Unlike pow(), this gives the
 * same bits on every machine. */
static double cooling_factor(struct cooling cooling)
{
    double low = 0, high = 1;
    for (int i = 0; i < 40; i++) {
        double middle = (low + high) / 2, reached = cooling.hot;
        for (int stage = 0; stage < STAGES; stage++)
            reached *= middle;
        *(reached < cooling.cold ? &low : &high) = middle;
    }
    return low;
}

snug_status snug_anneal(struct tier_search *search, struct cooling cooling,
                        const struct worker *worker)
{
    struct layout *layout = search->layout;
    struct sampler sampler = {.has_exchanges =
                                  search->may_reorder &&
                                  snug_techniques(layout->timeline->options) & EXCHANGES};
    double temperature = cooling.hot, factor = cooling_factor(cooling);
    TRY(fill_sampler(layout, &sampler));
    for (int stage = 0; stage < STAGES && (sampler.values.count || sampler.has_exchanges);
         stage++) {
        uint64_t end = layout->ticks + cooling.ticks / STAGES;
        for (uint32_t moves = 1; layout->ticks < end; moves++) {
            if (moves % MOVES_BETWEEN_POLLS == 0 && snug_worker_should_stop(worker))
                return SNUG_OK;
            TRY(try_move(search, &sampler, stage + 1 < STAGES ? temperature : 0));
        }
        temperature *= factor;
    }
    return SNUG_OK;
}
