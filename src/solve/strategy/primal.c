/* Picks neighbourhoods, and the candidate labels of their variables. */
#include "solve/strategy/primal.h"

#include "solve/strategy/tuning.h"

/* Settings that are drawn at random for each neighbourhood. */
struct search_settings {
    size_t size;
    uint32_t candidates;
    double multiplier_scale; /* A factor on multipliers. */
    int64_t margin;          /* How far a label may overflow, since others may make room. */
    uint64_t rank_seed;      /* If not 0, seeds a random ranking that all variables share. */
};

snug_status snug_primal_create(struct pool *pool, const struct cost_network *network, uint64_t seed,
                               struct primal *primal)
{
    *primal = (struct primal){.network = network,
                              .neighbourhood = {.pool = pool, .network = network, .random = seed}};
    NEW(pool, primal->labels, network->variables.count);
    NEW(pool, primal->multiplier_tree, network->sections->count + 1);
    NEW(pool, primal->ranks, network->widest);
    NEW(pool, primal->neighbourhood.member_of, network->variables.count);
    memset(primal->neighbourhood.member_of, 0xff,
           network->variables.count * sizeof *primal->neighbourhood.member_of);
    primal->neighbourhood.labels = primal->labels;
    return snug_excess_create(pool, network->sections, &primal->excess);
}

void snug_primal_start(struct primal *primal, const uint32_t *labels, const double *multipliers)
{
    const struct cost_network *network = primal->network;
    memmove(primal->labels, labels, network->variables.count * sizeof *labels);
    snug_excess_reset(&primal->excess, network->sections);
    for (size_t v = 0; v < network->variables.count; v++) {
        const struct variable *variable = &network->variables.at[v];
        for (uint32_t c = 0; c < variable->usage_count; c++)
            snug_excess_add(&primal->excess, variable->usages[c].range,
                            variable->usages[c].bytes[labels[v]]);
    }
    memset(primal->multiplier_tree, 0,
           (network->sections->count + 1) * sizeof *primal->multiplier_tree);
    primal->scale = 1;
    for (uint32_t s = 0; s < network->sections->count; s++)
        snug_raise_multiplier(primal, s, multipliers[s]);
}

void snug_primal_kick(struct primal *primal)
{
    const struct cost_network *network = primal->network;
    uint32_t v = primal->frozen =
        random_below(&primal->neighbourhood.random, network->variables.count);
    const struct variable *variable = &network->variables.at[v];
    uint32_t label = random_below(&primal->neighbourhood.random, variable->count);
    FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count)
        snug_excess_add(&primal->excess, usage->range,
                        usage->bytes[label] - usage->bytes[primal->labels[v]]);
    primal->labels[v] = label;
    primal->scale *=
        (1 + random_below(&primal->neighbourhood.random, SCALE_STEPS)) * KICK_SCALE_STEP;
}

static snug_status add_member(struct neighbourhood *neighbourhood, uint32_t variable)
{
    if (neighbourhood->member_of[variable] != SNUG_NONE)
        return SNUG_OK;
    PUSH(neighbourhood->pool, neighbourhood->members,
         (struct neighbourhood_member){
             .variable = variable, .position = SNUG_NONE, .bucket = SNUG_NONE});
    neighbourhood->member_of[variable] = (uint32_t)neighbourhood->members.count - 1;
    return SNUG_OK;
}

/* Grows the neighbourhood breadth first. When a component is used up, it continues from the next
 * variable by number. */
static snug_status grow(struct primal *primal, uint32_t seed, size_t size)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct cost_network *network = primal->network;
    for (size_t i = 0, next = seed; neighbourhood->members.count < size; i++) {
        for (; i == neighbourhood->members.count;
             next = next + 1 < network->variables.count ? next + 1 : 1)
            TRY(add_member(neighbourhood, (uint32_t)next));
        const struct variable *variable =
            &network->variables.at[neighbourhood->members.at[i].variable];
        bool takes_all = !i || variable->arc_count <= HUB_ARCS;
        for (uint32_t k = 0; k < (takes_all ? variable->arc_count : HUB_STEPS); k++)
            TRY(add_member(neighbourhood,
                           variable
                               ->arcs[takes_all ? k
                                                : random_below(&primal->neighbourhood.random,
                                                               variable->arc_count)]
                               .other));
    }
    return SNUG_OK;
}

static double rank_of(struct primal *primal, const struct search_settings *settings, uint32_t v,
                      uint32_t label)
{
    uint64_t state = settings->rank_seed + label;
    if (label == primal->labels[v] || label == primal->proposal[v])
        return label == primal->labels[v] ? -2 : -1;
    if (settings->rank_seed)
        return (double)(next_random(&state) >> 11);
    return primal->beliefs[primal->network->variables.at[v].first + label];
}

/* Keeps the best-ranked candidates, in order. It skips those that cost IMPOSSIBLE, which cannot
 * fit. */
static uint32_t keep_best(struct primal *primal, const struct search_settings *settings, uint32_t v,
                          struct label_candidate *candidates)
{
    uint32_t kept = 0;
    for (uint32_t label = 0; label < primal->network->variables.at[v].count; label++) {
        struct label_candidate candidate = candidates[label];
        double rank = rank_of(primal, settings, v, label);
        if (label != primal->labels[v] &&
            (candidate.cost >= IMPOSSIBLE ||
             (kept == settings->candidates && rank >= primal->ranks[kept - 1])))
            continue;
        uint32_t at = kept < settings->candidates ? kept++ : kept - 1;
        for (; at && primal->ranks[at - 1] > rank;
             at--, primal->neighbourhood.ticks += TICKS_PER_ELEMENT)
            candidates[at] = candidates[at - 1], primal->ranks[at] = primal->ranks[at - 1];
        candidates[at] = candidate, primal->ranks[at] = rank;
    }
    return kept;
}

static snug_status list_candidates(struct primal *primal, const struct search_settings *settings,
                                   struct neighbourhood_member *member)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct variable *variable = &primal->network->variables.at[member->variable];
    uint32_t present = primal->labels[member->variable];
    int64_t allowed = MAX(most_excess(&primal->excess), 0) + settings->margin;
    RESERVE(neighbourhood->pool, neighbourhood->candidates,
            neighbourhood->candidates.count + variable->count);
    struct label_candidate *candidates =
        neighbourhood->candidates.at + neighbourhood->candidates.count;
    for (uint32_t label = 0; label < variable->count; label++)
        candidates[label] =
            (struct label_candidate){label, primal->network->costs[variable->first + label]};
    FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count) {
        double multiplier = settings->multiplier_scale * snug_multiplier_of(primal, usage->range);
        int64_t room = allowed - snug_excess_within(&primal->excess, usage->range);
        for (uint32_t label = 0; label < variable->count; label++)
            candidates[label].cost += usage->bytes[label] - usage->bytes[present] > room
                                          ? IMPOSSIBLE
                                          : multiplier * (double)usage->bytes[label];
    }
    neighbourhood->ticks +=
        CANDIDATE_TICKS_PER_VARIABLE +
        (CANDIDATE_TICKS_PER_LABEL + TICKS_PER_ELEMENT * (uint64_t)variable->usage_count) *
            variable->count +
        CANDIDATE_TICKS_PER_USAGE * (uint64_t)variable->usage_count;
    member->first_candidate = neighbourhood->candidates.count;
    member->count = keep_best(primal, settings, member->variable, candidates);
    member->count = member->variable == primal->frozen ? 1 : member->count;
    neighbourhood->candidates.count += member->count;
    return SNUG_OK;
}

static struct search_settings draw_settings(struct primal *primal)
{
    uint64_t *random = &primal->neighbourhood.random;
    struct search_settings settings = {.multiplier_scale = 1};
    /* Each doubling of the size is half as frequent, and so gets the same time. */
    for (settings.size = LEAST_NEIGHBOURHOOD;
         settings.size < primal->network->variables.count && random_below(random, 2);)
        settings.size *= 2;
    settings.size = MIN(settings.size, primal->network->variables.count - 1);
    settings.candidates = CANDIDATE_COUNTS[random_below(random, COUNT_OF(CANDIDATE_COUNTS))];
    settings.rank_seed = random_below(random, RANDOM_RANKS_ONE_IN) ? 0 : next_random(random);
    if (random_below(random, MARGIN_ONE_IN) == MARGIN_ONE_IN - 1)
        settings.margin = (int64_t)(primal->network->sections->limit >>
                                    (LEAST_MARGIN_SHIFT + random_below(random, MARGIN_SIZES)));
    if (!random_below(random, RESCALE_ONE_IN))
        settings.multiplier_scale = (1 + random_below(random, SCALE_STEPS)) * CANDIDATE_SCALE_STEP;
    primal->neighbourhood.max_table = (uint64_t)LEAST_TABLE << random_below(random, TABLE_SIZES);
    primal->neighbourhood.halves = random_below(random, FREEZE_ONE_IN);
    return settings;
}

snug_status snug_primal_step(struct primal *primal)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct cost_network *network = primal->network;
    neighbourhood->ticks += TICKS_PER_NEIGHBOURHOOD;
    if (network->variables.count < 2)
        return SNUG_OK;
    struct search_settings settings = draw_settings(primal);
    neighbourhood->members.count = neighbourhood->candidates.count = 0;
    TRY(grow(primal, 1 + random_below(&primal->neighbourhood.random, network->variables.count - 1),
             settings.size));
    for (size_t i = 0; i < neighbourhood->members.count; i++)
        TRY(list_candidates(primal, &settings, &neighbourhood->members.at[i]));
    TRY(snug_order_neighbourhood(neighbourhood));
    TRY(snug_solve_neighbourhood(neighbourhood));
    TRY(snug_adopt_neighbourhood(primal));
    primal->steps++;
    for (size_t i = 0; i < neighbourhood->members.count; i++)
        neighbourhood->member_of[neighbourhood->members.at[i].variable] = SNUG_NONE;
    if (most_excess(&primal->excess) > 0) {
        double all =
            snug_multiplier_of(primal, (struct section_range){0, network->sections->count});
        if (all < (double)SNUG_FORBIDDEN)
            snug_raise_multiplier(primal, snug_fullest_section(&primal->excess),
                                  all * OVERFLOW_RISE * (double)neighbourhood->members.count /
                                      (double)network->variables.count);
    }
    return SNUG_OK;
}
