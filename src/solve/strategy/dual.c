#include "solve/strategy/dual.h"

#include "solve/strategy/tuning.h"

/* A generous bound on the relative rounding error of the sums behind the lower bound. */
static const double ROUNDING = 1e-9;

/* Multipliers change by factors, so they must stay above zero. This floor is too low to affect a
 * choice, even when summed over all sections. */
static double least_multiplier_of(const struct cost_network *network)
{
    double spread = 1;
    for (size_t i = 0; i < network->label_count; i++)
        spread += network->costs[i] < (double)SNUG_FORBIDDEN
                      ? network->costs[i] * (double)network->variables.count /
                            (double)network->label_count
                      : 0;
    return LEAST_MULTIPLIER_SHARE * spread / ((double)network->sections->limit + 1) /
           (network->sections->count + 1.0);
}

snug_status snug_dual_create(struct pool *pool, const struct cost_network *network,
                             bool is_reversed, struct dual *dual)
{
    size_t sections = network->sections->count, length = 0;
    *dual = (struct dual){.network = network,
                          .is_reversed = is_reversed,
                          .least_multiplier = least_multiplier_of(network)};
    NEW(pool, dual->multipliers, sections);
    NEW(pool, dual->rates, sections);
    NEW(pool, dual->sums, sections + 1);
    NEW(pool, dual->loads, sections + 1);
    NEW(pool, dual->beliefs, network->label_count);
    NEW(pool, dual->own_costs, network->label_count);
    NEW(pool, dual->labels, network->variables.count);
    NEW(pool, dual->row, network->widest);
    NEW(pool, dual->message_at, network->pairs.count);
    for (size_t p = 0; p < network->pairs.count; p++) {
        dual->message_at[p] = length;
        length += MAX(network->variables.at[network->pairs.at[p].a].count,
                      network->variables.at[network->pairs.at[p].b].count);
    }
    NEW(pool, dual->messages, length);
    return SNUG_OK;
}

/* Adds multiplier x bytes to each label's cost. Returns the sum of multiplier x room. */
static double apply_multipliers(struct dual *dual)
{
    const struct cost_network *network = dual->network;
    double room_cost = 0;
    for (uint32_t s = 0; s < network->sections->count; s++) {
        dual->sums[s + 1] = dual->sums[s] + dual->multipliers[s];
        room_cost += dual->multipliers[s] * (double)network->sections->room[s];
    }
    memcpy(dual->own_costs, network->costs, network->label_count * sizeof *network->costs);
    FOR_EACH (const struct variable, variable, network->variables) {
        FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count) {
            double multiplier = dual->sums[usage->range.end] - dual->sums[usage->range.first];
            for (uint32_t label = 0; label < variable->count; label++)
                dual->own_costs[variable->first + label] +=
                    multiplier * (double)usage->bytes[label];
        }
    }
    return room_cost;
}

static double take_out_least(double *costs, uint32_t count)
{
    double least = costs[0];
    for (uint32_t i = 1; i < count; i++)
        least = MIN(least, costs[i]);
    for (uint32_t i = 0; i < count; i++)
        costs[i] -= least;
    return least;
}

static void find_least_sums(const struct arc *arc, const double *restrict row, uint32_t count,
                            double *restrict message, uint32_t width)
{
    const double *costs = arc->costs;
    if (arc->other_stride != 1) {
        for (uint32_t j = 0; j < width; j++, costs += count) {
            double least = row[0] + costs[0];
            for (uint32_t i = 1; i < count; i++)
                least = MIN(least, row[i] + costs[i]);
            message[j] = least;
        }
        return;
    }
    for (uint32_t j = 0; j < width; j++)
        message[j] = row[0] + costs[j];
    for (uint32_t i = 1; i < count; i++) {
        costs += width;
        for (uint32_t j = 0; j < width; j++)
            message[j] = MIN(message[j], row[i] + costs[j]);
    }
}

/* Picks the best label, given the labels that this pass has already picked. */
static void pick_label(struct dual *dual, uint32_t v, bool ascends)
{
    const struct variable *variable = &dual->network->variables.at[v];
    double *row =
        memcpy(dual->row, dual->own_costs + variable->first, variable->count * sizeof *row);
    FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
        const double *message = dual->messages + dual->message_at[arc->pair];
        bool is_ahead = (arc->other > v) == ascends;
        for (uint32_t label = 0; label < variable->count; label++)
            row[label] +=
                is_ahead ? message[label] : arc_cost(arc, label, dual->labels[arc->other]);
    }
    dual->labels[v] = 0;
    for (uint32_t label = 1; label < variable->count; label++)
        dual->labels[v] = row[label] < row[dual->labels[v]] ? label : dual->labels[v];
}

/* A pair holds one message, for the end that is visited next. Returns the variable's share of the
 * bound. */
static double visit(struct dual *dual, uint32_t v, bool ascends)
{
    const struct variable *variables = dual->network->variables.at, *variable = &variables[v];
    double *belief = memcpy(dual->beliefs + variable->first, dual->own_costs + variable->first,
                            variable->count * sizeof *belief);
    uint32_t ahead = 0;
    FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
        const double *message = dual->messages + dual->message_at[arc->pair];
        for (uint32_t label = 0; label < variable->count; label++)
            belief[label] += message[label];
        ahead += (arc->other > v) == ascends;
    }
    double bound = take_out_least(belief, variable->count),
           weight = 1.0 / MAX(MAX(ahead, variable->arc_count - ahead), 1);
    FOR_EACH_OF (const struct arc, arc, variable->arcs, variable->arc_count) {
        double *message = dual->messages + dual->message_at[arc->pair];
        if ((arc->other > v) != ascends)
            continue;
        for (uint32_t label = 0; label < variable->count; label++)
            dual->row[label] = weight * belief[label] - message[label];
        find_least_sums(arc, dual->row, variable->count, message, variables[arc->other].count);
        bound += take_out_least(message, variables[arc->other].count);
    }
    return bound;
}

/* Each multiplier has its own rate, which grows while it moves one way and halves when it turns. */
static void change_multipliers(struct dual *dual, double least_rate)
{
    const struct cost_network *network = dual->network;
    int64_t load = 0;
    memset(dual->loads, 0, (network->sections->count + 1) * sizeof *dual->loads);
    for (size_t v = 0; v < network->variables.count; v++) {
        const struct variable *variable = &network->variables.at[v];
        FOR_EACH_OF (const struct label_usage, usage, variable->usages, variable->usage_count) {
            dual->loads[usage->range.first] += usage->bytes[dual->labels[v]];
            dual->loads[usage->range.end] -= usage->bytes[dual->labels[v]];
        }
    }
    for (uint32_t s = 0; s < network->sections->count; s++) {
        bool overflows = (load += dual->loads[s]) > network->sections->room[s];
        double last = overflows ? dual->rates[s] : -dual->rates[s];
        double rate = last == 0 ? 1
                                : MAX(last > 0 ? MIN(last * RATE_GROWTH, 1) : last / -RATE_DAMPING,
                                      least_rate);
        dual->rates[s] = overflows ? rate : -rate;
        dual->multipliers[s] = MIN(
            MAX(overflows ? dual->multipliers[s] * (1 + rate) : dual->multipliers[s] / (1 + rate),
                dual->least_multiplier),
            (double)SNUG_FORBIDDEN);
    }
}

uint64_t snug_dual_step(struct dual *dual, double least_rate)
{
    const struct cost_network *network = dual->network;
    uint32_t count = (uint32_t)network->variables.count;
    change_multipliers(dual, least_rate);
    double room_cost = apply_multipliers(dual);
    for (int pass = 0; pass < 2; pass++) {
        bool ascends = (pass == 1) == dual->is_reversed;
        double sum = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (pass)
                pick_label(dual, ascends ? i : count - 1 - i, ascends);
            sum += visit(dual, ascends ? i : count - 1 - i, ascends);
        }
        /* Rounding must not lift the bound above the true optimum. */
        dual->bound = MAX(dual->bound, sum * (1 - ROUNDING) - room_cost * (1 + ROUNDING));
    }
    return DUAL_TICKS_PER_ENTRY * network->entry_count +
           DUAL_TICKS_PER_LABEL * network->label_count +
           DUAL_TICKS_PER_PAIR * network->pairs.count +
           DUAL_TICKS_PER_SECTION * (uint64_t)network->sections->count + DUAL_TICKS_PER_STEP;
}
