/* Picks neighbourhoods, and the labels that each of their variables is offered. */
#include "solve/strategy/primal.h"

enum {
    HUB = 24, /* Through a variable with more pairs, a neighbourhood grows by only a few. */
    HUB_STEPS = 2,
    LEAST_SIZE = 32,
    LEAST_TABLE = 256
};

/* Of multipliers, in one pass over the variables, while the labels do not fit. */
static const double RISE = 0.3;

/* What is drawn anew for each neighbourhood. */
struct search_settings {
    size_t size;
    uint32_t offers;
    double thrift;  /* A factor on multipliers. */
    int64_t margin; /* By which one label may overflow, as others may make room. */
    uint64_t salt;  /* If not 0, labels are ranked by chance, but alike in every variable. */
};

snug_status snug_primal_create(struct pool *pool, const struct network *network, uint64_t seed,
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
    const struct network *network = primal->network;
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
    const struct network *network = primal->network;
    uint32_t v = primal->held =
        random_below(&primal->neighbourhood.random, network->variables.count);
    const struct variable *variable = &network->variables.at[v];
    uint32_t label = random_below(&primal->neighbourhood.random, variable->count);
    FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count)
        snug_excess_add(&primal->excess, claim->stretch,
                        claim->bytes[label] - claim->bytes[primal->labels[v]]);
    primal->labels[v] = label;
    primal->scale *= (1 + random_below(&primal->neighbourhood.random, 16)) / 8.0;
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

/* Breadth first. Where that runs dry, it goes on from the next variable by number. */
static snug_status grow(struct primal *primal, uint32_t seed, size_t size)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct network *network = primal->network;
    for (size_t i = 0, next = seed; neighbourhood->cells.count < size; i++) {
        for (; i == neighbourhood->cells.count;
             next = next + 1 < network->variables.count ? next + 1 : 1)
            TRY(add_cell(neighbourhood, (uint32_t)next));
        const struct variable *variable =
            &network->variables.at[neighbourhood->cells.at[i].variable];
        bool takes_all = !i || variable->arc_count <= HUB;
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

static double rank_of(struct primal *primal, const struct search_settings *search_settings,
                      uint32_t v, uint32_t label)
{
    uint64_t state = search_settings->salt + label;
    if (label == primal->labels[v] || label == primal->proposal[v])
        return label == primal->labels[v] ? -2 : -1;
    if (search_settings->salt)
        return (double)(next_random(&state) >> 11);
    return primal->beliefs[primal->network->variables.at[v].first + label];
}

/* Keeps the best-ranked offers, in order. Those that cannot fit have a cost that is impossible. */
static uint32_t keep_best(struct primal *primal, const struct search_settings *search_settings,
                          uint32_t v, struct offer *offers)
{
    uint32_t kept = 0;
    for (uint32_t label = 0; label < primal->network->variables.at[v].count; label++) {
        struct offer offer = offers[label];
        double rank = rank_of(primal, search_settings, v, label);
        if (label != primal->labels[v] &&
            (offer.cost >= IMPOSSIBLE ||
             (kept == search_settings->offers && rank >= primal->ranks[kept - 1])))
            continue;
        uint32_t at = kept < search_settings->offers ? kept++ : kept - 1;
        for (; at && primal->ranks[at - 1] > rank; at--, primal->neighbourhood.ticks += 2)
            offers[at] = offers[at - 1], primal->ranks[at] = primal->ranks[at - 1];
        offers[at] = offer, primal->ranks[at] = rank;
    }
    return kept;
}

static snug_status make_offers(struct primal *primal, const struct search_settings *search_settings,
                               struct cell *cell)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct variable *variable = &primal->network->variables.at[cell->variable];
    uint32_t present = primal->labels[cell->variable];
    int64_t allowed = MAX(most_excess(&primal->excess), 0) + search_settings->margin;
    RESERVE(neighbourhood->pool, neighbourhood->offers,
            neighbourhood->offers.count + variable->count);
    struct offer *offers = neighbourhood->offers.at + neighbourhood->offers.count;
    for (uint32_t label = 0; label < variable->count; label++)
        offers[label] = (struct offer){label, primal->network->costs[variable->first + label]};
    FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count) {
        double multiplier = search_settings->thrift * snug_multiplier_of(primal, claim->stretch);
        int64_t room = allowed - snug_excess_within(&primal->excess, claim->stretch);
        for (uint32_t label = 0; label < variable->count; label++)
            offers[label].cost += claim->bytes[label] - claim->bytes[present] > room
                                      ? IMPOSSIBLE
                                      : multiplier * (double)claim->bytes[label];
    }
    neighbourhood->ticks += 60 + (8 + 2 * (uint64_t)variable->claim_count) * variable->count +
                            150 * (uint64_t)variable->claim_count;
    cell->first_offer = neighbourhood->offers.count;
    cell->count = keep_best(primal, search_settings, cell->variable, offers);
    cell->count = cell->variable == primal->held ? 1 : cell->count;
    neighbourhood->offers.count += cell->count;
    return SNUG_OK;
}

static struct search_settings draw_settings(struct primal *primal)
{
    static const uint32_t OFFERS[] = {2, 3, 4, 6, 10, 16, 64, 1024};
    struct search_settings search_settings = {.thrift = 1};
    /* Each doubling of the size is half as frequent, and so gets the same time. */
    for (search_settings.size = LEAST_SIZE;
         search_settings.size < primal->network->variables.count &&
         random_below(&primal->neighbourhood.random, 2);)
        search_settings.size *= 2;
    search_settings.size = MIN(search_settings.size, primal->network->variables.count - 1);
    search_settings.offers = OFFERS[random_below(&primal->neighbourhood.random, COUNT_OF(OFFERS))];
    search_settings.salt = random_below(&primal->neighbourhood.random, 4)
                               ? 0
                               : next_random(&primal->neighbourhood.random);
    if (random_below(&primal->neighbourhood.random, 2))
        search_settings.margin = (int64_t)(primal->network->sections->limit >>
                                           (3 + random_below(&primal->neighbourhood.random, 6)));
    if (!random_below(&primal->neighbourhood.random, 3))
        search_settings.thrift = (1 + random_below(&primal->neighbourhood.random, 16)) / 4.0;
    primal->neighbourhood.max_table = (uint64_t)LEAST_TABLE
                                      << random_below(&primal->neighbourhood.random, 5);
    primal->neighbourhood.halves = random_below(&primal->neighbourhood.random, 4);
    return search_settings;
}

snug_status snug_primal_step(struct primal *primal)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    const struct network *network = primal->network;
    neighbourhood->ticks += 500;
    if (network->variables.count < 2)
        return SNUG_OK;
    struct search_settings search_settings = draw_settings(primal);
    neighbourhood->cells.count = neighbourhood->offers.count = 0;
    TRY(grow(primal, 1 + random_below(&primal->neighbourhood.random, network->variables.count - 1),
             search_settings.size));
    for (size_t i = 0; i < neighbourhood->cells.count; i++)
        TRY(make_offers(primal, &search_settings, &neighbourhood->cells.at[i]));
    TRY(snug_order_neighbourhood(neighbourhood));
    TRY(snug_solve_neighbourhood(neighbourhood));
    TRY(snug_adopt_neighbourhood(primal));
    for (size_t i = 0; i < neighbourhood->cells.count; i++)
        neighbourhood->cell_of[neighbourhood->cells.at[i].variable] = SNUG_NONE;
    if (most_excess(&primal->excess) > 0) {
        double all =
            snug_multiplier_of(primal, (struct section_range){0, network->sections->count});
        if (all < (double)SNUG_FORBIDDEN)
            snug_raise_multiplier(primal, snug_fullest_section(&primal->excess),
                                  all * RISE * (double)neighbourhood->cells.count /
                                      (double)network->variables.count);
    }
    return SNUG_OK;
}
