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

double snug_multiplier_of(const struct primal *primal, struct section_range range)
{
    return primal->scale * (sum_below(primal->multiplier_tree, range.end) -
                            sum_below(primal->multiplier_tree, range.first));
}

void snug_raise_multiplier(struct primal *primal, uint32_t section, double amount)
{
    for (uint32_t at = section + 1; primal->scale > 0 && at <= primal->network->sections->count;
         at += at & (0 - at))
        primal->multiplier_tree[at] += amount / primal->scale;
}

static uint32_t label_for(const struct neighbourhood *neighbourhood, uint32_t variable)
{
    const struct neighbourhood_member *member =
        neighbourhood->member_of[variable] == SNUG_NONE
            ? NULL
            : &neighbourhood->members.at[neighbourhood->member_of[variable]];
    return member ? neighbourhood->candidates.at[member->first_candidate + member->chosen].label
                  : neighbourhood->labels[variable];
}

/* Lists the changed members that are connected to `first`, and adds their gain at the current
 * multipliers to `gain`. It marks a listed member by clearing its position. */
static snug_status find_component(struct primal *primal, uint32_t first, double *gain)
{
    struct neighbourhood *neighbourhood = &primal->neighbourhood;
    primal->component.count = 0;
    PUSH(neighbourhood->pool, primal->component, first);
    neighbourhood->members.at[first].position = SNUG_NONE;
    for (size_t i = 0; i < primal->component.count; i++) {
        const struct neighbourhood_member *member =
            &neighbourhood->members.at[primal->component.at[i]];
        const struct variable *variable = &primal->network->variables.at[member->variable];
        const struct label_candidate *old = &neighbourhood->candidates.at[member->first_candidate],
                                     *candidate = old + member->chosen;
        *gain += primal->network->costs[variable->first + old->label] -
                 primal->network->costs[variable->first + candidate->label];
        FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count)
            *gain += snug_multiplier_of(primal, usage->range) *
                     (double)(usage->bytes[old->label] - usage->bytes[candidate->label]);
        FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
            uint32_t before = primal->labels[arc->other],
                     after = label_for(neighbourhood, arc->other),
                     id = neighbourhood->member_of[arc->other];
            if (before == after || arc->other > member->variable)
                *gain += arc_cost(arc, old->label, before) - arc_cost(arc, candidate->label, after);
            if (before != after && neighbourhood->members.at[id].position != SNUG_NONE) {
                neighbourhood->members.at[id].position = SNUG_NONE;
                PUSH(neighbourhood->pool, primal->component, id);
            }
        }
        neighbourhood->ticks += ADOPT_TICKS_PER_ARC * (uint64_t)variable->arc_count +
                                ADOPT_TICKS_PER_USAGE * (uint64_t)variable->usage_count;
    }
    return SNUG_OK;
}

/* Applies the component's change in memory, or undoes it if `sign` is -1. Returns the bytes that
 * the change adds at `section`. */
static int64_t occupy(struct primal *primal, int64_t sign, uint32_t section)
{
    const struct neighbourhood *neighbourhood = &primal->neighbourhood;
    int64_t there = 0;
    for (size_t i = 0; i < primal->component.count; i++) {
        uint32_t v = neighbourhood->members.at[primal->component.at[i]].variable;
        const struct variable *variable = &primal->network->variables.at[v];
        FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count) {
            int64_t bytes =
                usage->bytes[label_for(neighbourhood, v)] - usage->bytes[primal->labels[v]];
            snug_excess_add(&primal->excess, usage->range, sign * bytes);
            there += usage->range.first <= section && section < usage->range.end ? bytes : 0;
        }
    }
    return there;
}

static void try_component(struct primal *primal, double gain)
{
    const struct neighbourhood *neighbourhood = &primal->neighbourhood;
    int64_t allowed = MAX(most_excess(&primal->excess), 0);
    occupy(primal, 1, 0);
    if (most_excess(&primal->excess) > allowed) {
        uint32_t section = snug_fullest_section(&primal->excess);
        double gain_per_byte = gain / (double)occupy(primal, -1, section);
        double all =
            snug_multiplier_of(primal, (struct section_range){0, primal->network->sections->count});
        snug_raise_multiplier(primal, section, primal->multiplier_step * MIN(gain_per_byte, all));
        return;
    }
    primal->moves++;
    for (size_t i = 0; i < primal->component.count; i++) {
        uint32_t v = neighbourhood->members.at[primal->component.at[i]].variable;
        primal->labels[v] = label_for(neighbourhood, v);
    }
}

snug_status snug_adopt_neighbourhood(struct primal *primal)
{
    for (uint32_t id = 0; id < primal->neighbourhood.members.count; id++) {
        const struct neighbourhood_member *member = &primal->neighbourhood.members.at[id];
        double gain = 0;
        if (!member->chosen || member->position == SNUG_NONE)
            continue;
        TRY(find_component(primal, id, &gain));
        if (gain >= 0)
            try_component(primal, gain);
    }
    return SNUG_OK;
}
