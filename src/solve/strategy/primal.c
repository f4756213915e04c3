/* Picks patches, and the labels that each of their variables is offered. */
#include "solve/strategy/primal.h"

enum {
    HUB = 24, /* Through a variable with more pairs, a patch grows by only a few. */
    HUB_STEPS = 2,
    LEAST_SIZE = 32,
    LEAST_TABLE = 256
};

/* Of prices, in one pass over the variables, while the labels do not fit. */
static const double RISE = 0.3;

/* What is drawn anew for each patch. */
struct recipe {
    size_t size;
    uint32_t offers;
    double thrift;  /* A factor on prices. */
    int64_t margin; /* By which one label may overflow, as others may make room. */
    uint64_t salt;  /* If not 0, labels are ranked by chance, but alike in every variable. */
};

snug_status snug_primal_create(struct pool *pool, const struct network *network, uint64_t seed,
                               struct primal *primal)
{
    *primal = (struct primal){.network = network,
                              .patch = {.pool = pool, .network = network, .random = seed}};
    NEW(pool, primal->labels, network->variables.count);
    NEW(pool, primal->price_tree, network->sections->count + 1);
    NEW(pool, primal->ranks, network->widest);
    NEW(pool, primal->patch.cell_of, network->variables.count);
    memset(primal->patch.cell_of, 0xff, network->variables.count * sizeof *primal->patch.cell_of);
    primal->patch.labels = primal->labels;
    return snug_excess_create(pool, network->sections, &primal->excess);
}

void snug_primal_start(struct primal *primal, const uint32_t *labels, const double *prices)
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
    memset(primal->price_tree, 0, (network->sections->count + 1) * sizeof *primal->price_tree);
    primal->scale = 1;
    for (uint32_t s = 0; s < network->sections->count; s++)
        snug_raise_price(primal, s, prices[s]);
}

void snug_primal_kick(struct primal *primal)
{
    const struct network *network = primal->network;
    uint32_t v = primal->held = random_below(&primal->patch.random, network->variables.count);
    const struct variable *variable = &network->variables.at[v];
    uint32_t label = random_below(&primal->patch.random, variable->count);
    FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count)
        snug_excess_add(&primal->excess, claim->stretch,
                        claim->bytes[label] - claim->bytes[primal->labels[v]]);
    primal->labels[v] = label;
    primal->scale *= (1 + random_below(&primal->patch.random, 16)) / 8.0;
}

static snug_status add_cell(struct patch *patch, uint32_t variable)
{
    if (patch->cell_of[variable] != SNUG_NONE)
        return SNUG_OK;
    PUSH(patch->pool, patch->cells,
         (struct cell){.variable = variable, .position = SNUG_NONE, .bucket = SNUG_NONE});
    patch->cell_of[variable] = (uint32_t)patch->cells.count - 1;
    return SNUG_OK;
}

/* Breadth first. Where that runs dry, it goes on from the next variable by number. */
static snug_status grow(struct primal *primal, uint32_t seed, size_t size)
{
    struct patch *patch = &primal->patch;
    const struct network *network = primal->network;
    for (size_t i = 0, next = seed; patch->cells.count < size; i++) {
        for (; i == patch->cells.count; next = next + 1 < network->variables.count ? next + 1 : 1)
            TRY(add_cell(patch, (uint32_t)next));
        const struct variable *variable = &network->variables.at[patch->cells.at[i].variable];
        bool takes_all = !i || variable->arc_count <= HUB;
        for (uint32_t k = 0; k < (takes_all ? variable->arc_count : HUB_STEPS); k++)
            TRY(add_cell(
                patch,
                variable
                    ->arcs[takes_all ? k : random_below(&primal->patch.random, variable->arc_count)]
                    .other));
    }
    return SNUG_OK;
}

static double rank_of(struct primal *primal, const struct recipe *recipe, uint32_t v,
                      uint32_t label)
{
    uint64_t state = recipe->salt + label;
    if (label == primal->labels[v] || label == primal->proposal[v])
        return label == primal->labels[v] ? -2 : -1;
    if (recipe->salt)
        return (double)(next_random(&state) >> 11);
    return primal->beliefs[primal->network->variables.at[v].first + label];
}

/* Keeps the best-ranked offers, in order. Those that cannot fit have a cost that is impossible. */
static uint32_t keep_best(struct primal *primal, const struct recipe *recipe, uint32_t v,
                          struct offer *offers)
{
    uint32_t kept = 0;
    for (uint32_t label = 0; label < primal->network->variables.at[v].count; label++) {
        struct offer offer = offers[label];
        double rank = rank_of(primal, recipe, v, label);
        if (label != primal->labels[v] &&
            (offer.cost >= IMPOSSIBLE ||
             (kept == recipe->offers && rank >= primal->ranks[kept - 1])))
            continue;
        uint32_t at = kept < recipe->offers ? kept++ : kept - 1;
        for (; at && primal->ranks[at - 1] > rank; at--, primal->patch.ticks += 2)
            offers[at] = offers[at - 1], primal->ranks[at] = primal->ranks[at - 1];
        offers[at] = offer, primal->ranks[at] = rank;
    }
    return kept;
}

static snug_status make_offers(struct primal *primal, const struct recipe *recipe,
                               struct cell *cell)
{
    struct patch *patch = &primal->patch;
    const struct variable *variable = &primal->network->variables.at[cell->variable];
    uint32_t present = primal->labels[cell->variable];
    int64_t allowed = MAX(most_excess(&primal->excess), 0) + recipe->margin;
    RESERVE(patch->pool, patch->offers, patch->offers.count + variable->count);
    struct offer *offers = patch->offers.at + patch->offers.count;
    for (uint32_t label = 0; label < variable->count; label++)
        offers[label] = (struct offer){label, primal->network->costs[variable->first + label]};
    FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count) {
        double price = recipe->thrift * snug_price_of(primal, claim->stretch);
        int64_t room = allowed - snug_excess_within(&primal->excess, claim->stretch);
        for (uint32_t label = 0; label < variable->count; label++)
            offers[label].cost += claim->bytes[label] - claim->bytes[present] > room
                                      ? IMPOSSIBLE
                                      : price * (double)claim->bytes[label];
    }
    patch->ticks += 60 + (8 + 2 * (uint64_t)variable->claim_count) * variable->count +
                    150 * (uint64_t)variable->claim_count;
    cell->first_offer = patch->offers.count;
    cell->count = keep_best(primal, recipe, cell->variable, offers);
    cell->count = cell->variable == primal->held ? 1 : cell->count;
    patch->offers.count += cell->count;
    return SNUG_OK;
}

static struct recipe draw_recipe(struct primal *primal)
{
    static const uint32_t OFFERS[] = {2, 3, 4, 6, 10, 16, 64, 1024};
    struct recipe recipe = {.thrift = 1};
    /* Each doubling of the size is half as frequent, and so gets the same time. */
    for (recipe.size = LEAST_SIZE;
         recipe.size < primal->network->variables.count && random_below(&primal->patch.random, 2);)
        recipe.size *= 2;
    recipe.size = MIN(recipe.size, primal->network->variables.count - 1);
    recipe.offers = OFFERS[random_below(&primal->patch.random, COUNT_OF(OFFERS))];
    recipe.salt = random_below(&primal->patch.random, 4) ? 0 : next_random(&primal->patch.random);
    if (random_below(&primal->patch.random, 2))
        recipe.margin = (int64_t)(primal->network->sections->limit >>
                                  (3 + random_below(&primal->patch.random, 6)));
    if (!random_below(&primal->patch.random, 3))
        recipe.thrift = (1 + random_below(&primal->patch.random, 16)) / 4.0;
    primal->patch.max_table = (uint64_t)LEAST_TABLE << random_below(&primal->patch.random, 5);
    primal->patch.halves = random_below(&primal->patch.random, 4);
    return recipe;
}

snug_status snug_primal_step(struct primal *primal)
{
    struct patch *patch = &primal->patch;
    const struct network *network = primal->network;
    patch->ticks += 500;
    if (network->variables.count < 2)
        return SNUG_OK;
    struct recipe recipe = draw_recipe(primal);
    patch->cells.count = patch->offers.count = 0;
    TRY(grow(primal, 1 + random_below(&primal->patch.random, network->variables.count - 1),
             recipe.size));
    for (size_t i = 0; i < patch->cells.count; i++)
        TRY(make_offers(primal, &recipe, &patch->cells.at[i]));
    TRY(snug_order_patch(patch));
    TRY(snug_solve_patch(patch));
    TRY(snug_adopt_patch(primal));
    for (size_t i = 0; i < patch->cells.count; i++)
        patch->cell_of[patch->cells.at[i].variable] = SNUG_NONE;
    if (most_excess(&primal->excess) > 0) {
        double all = snug_price_of(primal, (struct stretch){0, network->sections->count});
        if (all < (double)SNUG_FORBIDDEN)
            snug_raise_price(primal, snug_fullest_section(&primal->excess),
                             all * RISE * (double)patch->cells.count /
                                 (double)network->variables.count);
    }
    return SNUG_OK;
}
