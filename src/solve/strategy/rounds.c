/* Two workers take turns at the relaxation and at neighbourhoods, and compare their results after
 * each round. Within a round the multipliers fall to nothing, so that memory goes first to what
 * gains most by it, and none is left idle. */
#include "base/race.h"
#include "solve/strategy/dual.h"
#include "solve/strategy/primal.h"
#include "solve/strategy/solve.h"

enum {
    WORKERS = 2,
    ROUNDS = 4,
    CLOCK_PARTS = 16,
    FIRST_STEPS = 60, /* For multipliers to rise from nothing. */
    STAGES = 12
};

static const double LEAST_RATE = 0.02, BIDDING = 0.01, FALL = 0.85;

struct seeker {
    struct pool pool;
    struct dual dual;
    struct primal primal;
    uint32_t *found; /* Its best of this round, */
    double cost;     /* or IMPOSSIBLE. */
    uint32_t *proposal;
};

struct rounds {
    struct choosing *choosing;
    struct network network;
    struct seeker seekers[WORKERS];
    uint32_t *best, *strategies;
    double best_cost;
    bool avoids_forbidden;
    uint32_t round;
    uint64_t ticks; /* For each worker, in this round. */
};

static void note_result(struct seeker *seeker)
{
    const struct primal *primal = &seeker->primal;
    double cost = most_excess(&primal->excess) > 0
                      ? IMPOSSIBLE
                      : snug_cost_of_labels(primal->network, primal->labels);
    if (cost < seeker->cost) {
        seeker->cost = cost;
        memcpy(seeker->found, primal->labels,
               primal->network->variables.count * sizeof *seeker->found);
    }
}

static snug_status run_stage(struct seeker *seeker, uint64_t ticks, const struct worker *worker)
{
    struct primal *primal = &seeker->primal;
    for (uint64_t end = primal->neighbourhood.ticks + ticks;
         primal->neighbourhood.ticks < end && !snug_worker_should_stop(worker);)
        TRY(snug_primal_step(primal));
    note_result(seeker);
    return SNUG_OK;
}

/* Then one variable matters, and multipliers alone cannot tell which lumps fit together. */
static bool is_small(const struct network *network)
{
    return network->variables.count <= 1024;
}

static snug_status run_worker(void *context, const struct worker *worker)
{
    struct rounds *rounds = context;
    struct seeker *seeker = &rounds->seekers[worker->task];
    struct primal *primal = &seeker->primal;
    bool starts_anew = rounds->best_cost >= IMPOSSIBLE || ((worker->task + rounds->round) % 2);
    uint64_t ticks = 0;
    for (int steps = 0; (steps < (rounds->round ? 4 : FIRST_STEPS) || ticks < rounds->ticks / 4) &&
                        !snug_worker_should_stop(worker);
         steps++)
        ticks += snug_dual_step(&seeker->dual, LEAST_RATE);
    snug_primal_start(primal, starts_anew ? seeker->dual.labels : rounds->best,
                      seeker->dual.multipliers);
    if (is_small(primal->network) && rounds->round >= ROUNDS)
        snug_primal_kick(primal);
    primal->beliefs = seeker->dual.beliefs;
    primal->proposal = !starts_anew                     ? seeker->proposal
                       : rounds->best_cost < IMPOSSIBLE ? rounds->best
                                                        : seeker->dual.labels;
    seeker->cost = IMPOSSIBLE;
    for (int stage = 0; stage < STAGES; stage++) {
        primal->bidding = BIDDING * (STAGES - 1 - stage) / STAGES;
        TRY(run_stage(seeker, rounds->ticks / 16, worker));
        primal->held = stage + 3 < STAGES ? primal->held : 0;
        if (most_excess(&primal->excess) <= 0)
            primal->scale *= stage + 2 < STAGES ? FALL : 0;
    }
    return SNUG_OK;
}

static snug_total total_of(double cost)
{
    return (snug_total){0, cost > 0 ? (uint64_t)cost + ((double)(uint64_t)cost < cost) : 0};
}

static snug_status take_results(struct pool *pool, struct rounds *rounds)
{
    struct choosing *choosing = rounds->choosing;
    size_t bytes = rounds->network.variables.count * sizeof *rounds->best;
    struct seeker *winner = &rounds->seekers[rounds->seekers[1].cost < rounds->seekers[0].cost],
                  *loser = &rounds->seekers[winner == rounds->seekers];
    snug_total bound =
        total_of(MIN(MAX(winner->dual.bound, loser->dual.bound), (double)SNUG_FORBIDDEN));
    snug_choice result;
    /* Beside a forbidden cost, rounding swallows the others. */
    if (rounds->avoids_forbidden && total_below(choosing->lower_bound, bound))
        choosing->lower_bound = bound;
    for (int i = 0; i < WORKERS; i++)
        memcpy(rounds->seekers[i].proposal, loser->primal.labels, bytes);
    if (winner->cost >= rounds->best_cost)
        return SNUG_OK;
    rounds->best_cost = winner->cost;
    memcpy(rounds->best, winner->found, bytes);
    for (size_t n = 0; n < choosing->choices->nodes.count; n++)
        rounds->strategies[n] =
            rounds->network.nodes[n].of_label[rounds->best[rounds->network.nodes[n].variable]];
    TRY(snug_weigh_choice(pool, choosing->choices, rounds->strategies, &result));
    if (total_below(result.cost, choosing->cost)) {
        choosing->cost = result.cost;
        memcpy(choosing->strategies, rounds->strategies,
               choosing->choices->nodes.count * sizeof *rounds->strategies);
    }
    return SNUG_OK;
}

static snug_status prepare(struct pool *pool, struct rounds *rounds)
{
    const struct network *network = &rounds->network;
    NEW(pool, rounds->best, network->variables.count);
    NEW(pool, rounds->strategies, network->choices->nodes.count);
    for (uint32_t i = 0; i < WORKERS; i++) {
        struct seeker *seeker = &rounds->seekers[i];
        TRY(snug_dual_create(&seeker->pool, network, i, &seeker->dual));
        TRY(snug_primal_create(&seeker->pool, network, i, &seeker->primal));
        NEW(&seeker->pool, seeker->found, network->variables.count);
        NEW(&seeker->pool, seeker->proposal, network->variables.count);
    }
    return SNUG_OK;
}

static bool pays_forbidden(const struct choosing *choosing)
{
    return !total_below(choosing->cost, (snug_total){0, SNUG_FORBIDDEN});
}

/* A round that is much longer than a few dozen passes gains less than a new one. Against the clock,
 * rounds double in length up to that, or until they take a fair part of the time. */
static snug_status run_rounds(struct pool *pool, struct rounds *rounds, uint32_t effort,
                              double seconds)
{
    struct choosing *choosing = rounds->choosing;
    uint64_t size = rounds->network.entry_count + 50 * (uint64_t)rounds->network.label_count + 1000;
    uint64_t budget = MIN(16 * size, (uint64_t)1 << 22) << 2 * (seconds > 0 ? 2 : effort);
    uint64_t longest = size * (is_small(&rounds->network) ? 64 : 512);
    rounds->ticks = MIN(budget / ROUNDS, longest);
    for (; (seconds > 0 || rounds->round < budget / rounds->ticks) && !is_settled(choosing) &&
           !snug_deadline_passed(&choosing->deadline);
         rounds->round++) {
        double before = snug_deadline_elapsed(&choosing->deadline);
        TRY(snug_race(run_worker, rounds, WORKERS, snug_thread_count(choosing->options->threads),
                      &choosing->deadline));
        TRY(take_results(pool, rounds));
        double now = snug_deadline_elapsed(&choosing->deadline);
        if (seconds > 0 && rounds->avoids_forbidden && pays_forbidden(choosing) &&
            now > seconds / 2)
            break;
        if (now - before < seconds / CLOCK_PARTS)
            rounds->ticks = MIN(2 * rounds->ticks, longest);
    }
    return SNUG_OK;
}

static snug_status attempt(struct pool *pool, struct rounds *rounds, uint32_t effort,
                           double seconds)
{
    struct choosing *choosing = rounds->choosing;
    bool is_void;
    TRY(snug_network_of(choosing->choices, &choosing->sections, choosing->options->allocator,
                        &rounds->network));
    TRY(snug_reduce_network(&rounds->network,
                            rounds->avoids_forbidden ? (double)SNUG_FORBIDDEN : IMPOSSIBLE,
                            &is_void));
    if (is_void)
        return SNUG_OK;
    TRY(prepare(pool, rounds));
    return run_rounds(pool, rounds, effort, seconds);
}

/* Forbidden costs are first ruled out, which shrinks the problem most, and paid only if need be. */
snug_status snug_search_choices(struct pool *pool, struct choosing *choosing, uint32_t effort,
                                double seconds)
{
    snug_status status = SNUG_OK;
    for (int pays = 0; pays < 2 && status == SNUG_OK; pays++) {
        struct rounds rounds = {
            .choosing = choosing, .best_cost = IMPOSSIBLE, .avoids_forbidden = !pays};
        if (is_settled(choosing) || (pays && !pays_forbidden(choosing)) ||
            snug_deadline_passed(&choosing->deadline))
            break;
        for (int i = 0; i < WORKERS; i++)
            rounds.seekers[i].pool = snug_pool(choosing->options->allocator);
        status = attempt(pool, &rounds, effort, seconds);
        for (int i = 0; i < WORKERS; i++)
            snug_pool_free(&rounds.seekers[i].pool);
        snug_pool_free(&rounds.network.pool);
    }
    return status;
}
