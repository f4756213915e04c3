/* Decides which of a neighbourhood's changes to keep, and raises a multiplier when one
 * overflows. */
#include "solve/strategy/primal.h"
#include "solve/strategy/tuning.h"

static double sum_below(const double *tree, uint32_t end)
{
    double sum = 0;
    for (; end; end &= end - 1)
        sum += tree[end];
    return sum;
}

double snug_multiplier_of(const struct primal *primal, struct section_range stretch)
{
    return primal->scale * (sum_below(primal->multiplier_tree, stretch.end) -
                            sum_below(primal->multiplier_tree, stretch.first));
}

void snug_raise_multiplier(struct primal *primal, uint32_t section, double amount)
{
    for (uint32_t at = section + 1; primal->scale > 0 && at <= primal->network->sections->count;
         at += at & (0 - at))
        primal->multiplier_tree[at] += amount / primal->scale;
}

static uint32_t label_for(const struct neighbourhood *neighbourhood, uint32_t variable)
{
    const struct cell *cell = neighbourhood->cell_of[variable] == SNUG_NONE
                                  ? NULL
                                  : &neighbourhood->cells.at[neighbourhood->cell_of[variable]];
    return cell ? neighbourhood->offers.at[cell->first_offer + cell->chosen].label
                : neighbourhood->labels[variable];
}

/* Lists the changed cells that are connected to `first`, and adds their gain at the current
 * multipliers to `gain`. It marks a listed cell by clearing its position. */
static snug_status find_part(struct primal *primal, uint32_t first, double *gain)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    primal->part.count = 0;
    PUSH(neighbourhood->pool, primal->part, first);
    neighbourhood->cells.at[first].position = SNUG_NONE;
    for (size_t i = 0; i < primal->part.count; i++) {
        const struct cell *cell = &neighbourhood->cells.at[primal->part.at[i]];
        const struct variable *variable = &primal->network->variables.at[cell->variable];
        const struct offer *old = &neighbourhood->offers.at[cell->first_offer],
                           *offer = old + cell->chosen;
        *gain += primal->network->costs[variable->first + old->label] -
                 primal->network->costs[variable->first + offer->label];
        FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count)
            *gain += snug_multiplier_of(primal, claim->stretch) *
                     (double)(claim->bytes[old->label] - claim->bytes[offer->label]);
        FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
            uint32_t before = primal->labels[arc->other],
                     after = label_for(neighbourhood, arc->other),
                     id = neighbourhood->cell_of[arc->other];
            if (before == after || arc->other > cell->variable)
                *gain += arc_cost(arc, old->label, before) - arc_cost(arc, offer->label, after);
            if (before != after && neighbourhood->cells.at[id].position != SNUG_NONE) {
                neighbourhood->cells.at[id].position = SNUG_NONE;
                PUSH(neighbourhood->pool, primal->part, id);
            }
        }
        neighbourhood->ticks += ADOPT_TICKS_PER_ARC * (uint64_t)variable->arc_count +
                                ADOPT_TICKS_PER_CLAIM * (uint64_t)variable->claim_count;
    }
    return SNUG_OK;
}

/* Applies the part's change in memory, or undoes it if `sign` is -1. Returns the bytes that the
 * change adds at `section`. */
static int64_t occupy(struct primal *primal, int64_t sign, uint32_t section)
{
    const struct neighbourhood *neighbourhood = &primal->neighbourhood;
    int64_t there = 0;
    for (size_t i = 0; i < primal->part.count; i++) {
        uint32_t v = neighbourhood->cells.at[primal->part.at[i]].variable;
        const struct variable *variable = &primal->network->variables.at[v];
        FOR_EACH_OF (const struct claim, claim, variable->claims, variable->claim_count) {
            int64_t bytes =
                claim->bytes[label_for(neighbourhood, v)] - claim->bytes[primal->labels[v]];
            snug_excess_add(&primal->excess, claim->stretch, sign * bytes);
            there += claim->stretch.first <= section && section < claim->stretch.end ? bytes : 0;
        }
    }
    return there;
}

static void try_part(struct primal *primal, double gain)
{
    const struct neighbourhood *neighbourhood = &primal->neighbourhood;
    int64_t allowed = MAX(most_excess(&primal->excess), 0);
    occupy(primal, 1, 0);
    if (most_excess(&primal->excess) > allowed) {
        uint32_t section = snug_fullest_section(&primal->excess);
        double worth = gain / (double)occupy(primal, -1, section);
        double all =
            snug_multiplier_of(primal, (struct section_range){0, primal->network->sections->count});
        snug_raise_multiplier(primal, section, primal->bidding * MIN(worth, all));
        return;
    }
    primal->moves++;
    for (size_t i = 0; i < primal->part.count; i++) {
        uint32_t v = neighbourhood->cells.at[primal->part.at[i]].variable;
        primal->labels[v] = label_for(neighbourhood, v);
    }
}

snug_status snug_adopt_neighbourhood(struct primal *primal)
{
    for (uint32_t id = 0; id < primal->neighbourhood.cells.count; id++) {
        const struct cell *cell = &primal->neighbourhood.cells.at[id];
        double gain = 0;
        if (!cell->chosen || cell->position == SNUG_NONE)
            continue;
        TRY(find_part(primal, id, &gain));
        if (gain >= 0)
            try_part(primal, gain);
    }
    return SNUG_OK;
}
