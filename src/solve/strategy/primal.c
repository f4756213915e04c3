/* Picks neighbourhoods, and the labels that each of their variables is offered. */
#include "solve/strategy/primal.h"

#include "solve/strategy/tuning.h"

/* Settings that are drawn at random for each neighbourhood. */
struct search_settings {
    size_t size;
    uint32_t offers;
    double price_scale; /* A factor on multipliers. */
    int64_t margin;     /* How far a label may overflow, since others may make room. */
    uint64_t salt;      /* If not 0, seeds a random ranking that all variables share. */
};

snug_status snug_primal_create(struct pool *pool, const struct cost_network *network, uint64_t seed,
                               struct primal *primal)
{
    *primal = (struct primal){.network = network,
                              .neighbourhood = {.pool = pool, .network = network, .random = seed}};
    NEW(pool, primal->labels, network->variables.count);
    NEW(pool, primal->multiplier_tree, network->sections->count + 1);
    NEW(pool, primal->ranks, network->widest);
    NEW(pool, primal->neighbourhood.cell_of, network->variables.count);
    memset(primal->neighbourhood.cell_of, 0xff,
           network->variables.count * sizeof *primal->neighbourhood.cell_of);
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
        for (uint32_t c = 0; c < variable->claim_count; c++)
            snug_excess_add(&primal->excess, variable->claims[c].stretch,
                            variable->claims[c].bytes[labels[v]]);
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
    uint32_t v = primal->held =
        random_below(&primal->neighbourhood.random, network->variables.count);
    const struct variable *variable = &network->variables.at[v];
    uint32_t label = random_below(&primal->neighbourhood.random, variable->count);
    FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count)
        snug_excess_add(&primal->excess, claim->stretch,
                        claim->bytes[label] - claim->bytes[primal->labels[v]]);
    primal->labels[v] = label;
    primal->scale *=
        (1 + random_below(&primal->neighbourhood.random, SCALE_STEPS)) * KICK_SCALE_STEP;
}

static snug_status add_cell(struct neighbourhood *neighbourhood, uint32_t variable)
{
    if (neighbourhood->cell_of[variable] != SNUG_NONE)
        return SNUG_OK;
    PUSH(neighbourhood->pool, neighbourhood->cells,
         (struct cell){.variable = variable, .position = SNUG_NONE, .bucket = SNUG_NONE});
    neighbourhood->cell_of[variable] = (uint32_t)neighbourhood->cells.count - 1;
    return SNUG_OK;
}

/* Grows the neighbourhood breadth first. When a component is used up, it continues from the next
 * variable by number. */
static snug_status grow(struct primal *primal, uint32_t seed, size_t size)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct cost_network *network = primal->network;
    for (size_t i = 0, next = seed; neighbourhood->cells.count < size; i++) {
        for (; i == neighbourhood->cells.count;
             next = next + 1 < network->variables.count ? next + 1 : 1)
            TRY(add_cell(neighbourhood, (uint32_t)next));
        const struct variable *variable =
            &network->variables.at[neighbourhood->cells.at[i].variable];
        bool takes_all = !i || variable->arc_count <= HUB_ARCS;
        for (uint32_t k = 0; k < (takes_all ? variable->arc_count : HUB_STEPS); k++)
            TRY(add_cell(neighbourhood,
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
    uint64_t state = settings->salt + label;
    if (label == primal->labels[v] || label == primal->proposal[v])
        return label == primal->labels[v] ? -2 : -1;
    if (settings->salt)
        return (double)(next_random(&state) >> 11);
    return primal->beliefs[primal->network->variables.at[v].first + label];
}

/* Keeps the best-ranked offers, in order. It skips those that cost IMPOSSIBLE, which cannot fit. */
static uint32_t keep_best(struct primal *primal, const struct search_settings *settings, uint32_t v,
                          struct offer *offers)
{
    uint32_t kept = 0;
    for (uint32_t label = 0; label < primal->network->variables.at[v].count; label++) {
        struct offer offer = offers[label];
        double rank = rank_of(primal, settings, v, label);
        if (label != primal->labels[v] &&
            (offer.cost >= IMPOSSIBLE ||
             (kept == settings->offers && rank >= primal->ranks[kept - 1])))
            continue;
        uint32_t at = kept < settings->offers ? kept++ : kept - 1;
        for (; at && primal->ranks[at - 1] > rank;
             at--, primal->neighbourhood.ticks += TICKS_PER_ELEMENT)
            offers[at] = offers[at - 1], primal->ranks[at] = primal->ranks[at - 1];
        offers[at] = offer, primal->ranks[at] = rank;
    }
    return kept;
}

static snug_status make_offers(struct primal *primal, const struct search_settings *settings,
                               struct cell *cell)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct variable *variable = &primal->network->variables.at[cell->variable];
    uint32_t present = primal->labels[cell->variable];
    int64_t allowed = MAX(most_excess(&primal->excess), 0) + settings->margin;
    RESERVE(neighbourhood->pool, neighbourhood->offers,
            neighbourhood->offers.count + variable->count);
    struct offer *offers = neighbourhood->offers.at + neighbourhood->offers.count;
    for (uint32_t label = 0; label < variable->count; label++)
        offers[label] = (struct offer){label, primal->network->costs[variable->first + label]};
    FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count) {
        double multiplier = settings->price_scale * snug_multiplier_of(primal, claim->stretch);
        int64_t room = allowed - snug_excess_within(&primal->excess, claim->stretch);
        for (uint32_t label = 0; label < variable->count; label++)
            offers[label].cost += claim->bytes[label] - claim->bytes[present] > room
                                      ? IMPOSSIBLE
                                      : multiplier * (double)claim->bytes[label];
    }
    neighbourhood->ticks +=
        OFFER_TICKS_PER_VARIABLE +
        (OFFER_TICKS_PER_LABEL + TICKS_PER_ELEMENT * (uint64_t)variable->claim_count) *
            variable->count +
        OFFER_TICKS_PER_CLAIM * (uint64_t)variable->claim_count;
    cell->first_offer = neighbourhood->offers.count;
    cell->count = keep_best(primal, settings, cell->variable, offers);
    cell->count = cell->variable == primal->held ? 1 : cell->count;
    neighbourhood->offers.count += cell->count;
    return SNUG_OK;
}

static struct search_settings draw_settings(struct primal *primal)
{
    uint64_t *random = &primal->neighbourhood.random;
    struct search_settings settings = {.price_scale = 1};
    /* Each doubling of the size is half as frequent, and so gets the same time. */
    for (settings.size = LEAST_NEIGHBOURHOOD;
         settings.size < primal->network->variables.count && random_below(random, 2);)
        settings.size *= 2;
    settings.size = MIN(settings.size, primal->network->variables.count - 1);
    settings.offers = OFFER_COUNTS[random_below(random, COUNT_OF(OFFER_COUNTS))];
    settings.salt = random_below(random, RANDOM_RANKS_ONE_IN) ? 0 : next_random(random);
    if (random_below(random, MARGIN_ONE_IN) == MARGIN_ONE_IN - 1)
        settings.margin = (int64_t)(primal->network->sections->limit >>
                                    (LEAST_MARGIN_SHIFT + random_below(random, MARGIN_SIZES)));
    if (!random_below(random, RESCALE_ONE_IN))
        settings.price_scale = (1 + random_below(random, SCALE_STEPS)) * OFFER_SCALE_STEP;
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
    neighbourhood->cells.count = neighbourhood->offers.count = 0;
    TRY(grow(primal, 1 + random_below(&primal->neighbourhood.random, network->variables.count - 1),
             settings.size));
    for (size_t i = 0; i < neighbourhood->cells.count; i++)
        TRY(make_offers(primal, &settings, &neighbourhood->cells.at[i]));
    TRY(snug_order_neighbourhood(neighbourhood));
    TRY(snug_solve_neighbourhood(neighbourhood));
    TRY(snug_adopt_neighbourhood(primal));
    primal->steps++;
    for (size_t i = 0; i < neighbourhood->cells.count; i++)
        neighbourhood->cell_of[neighbourhood->cells.at[i].variable] = SNUG_NONE;
    if (most_excess(&primal->excess) > 0) {
        double all =
            snug_multiplier_of(primal, (struct section_range){0, network->sections->count});
        if (all < (double)SNUG_FORBIDDEN)
            snug_raise_multiplier(primal, snug_fullest_section(&primal->excess),
                                  all * OVERFLOW_RISE * (double)neighbourhood->cells.count /
                                      (double)network->variables.count);
    }
    return SNUG_OK;
}
