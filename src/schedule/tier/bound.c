/* A lower bound on the time, in any order. Nodes run one after another, and so do copies, so
 *
 *     time >= (1 - w) * seconds of all nodes + w * seconds of all copies,   for 0 <= w <= 1.
 *
 * For a fixed w the sum splits by node. Each node picks which operands it has in fast memory,
 * within the capacity, and pays its share of their copies. The best w gives the bound. This is a
 * Lagrangian relaxation; see Fisher, "The Lagrangian relaxation method for solving integer
 * programming problems" (1981). */
#include "schedule/tier/tier.h"
#include "schedule/tier/tuning.h"

struct operand_choice {
    double slow, fast, copy;
    uint64_t bytes;
};

struct operands {
    struct operand_choice choices[MAX_CHOICES];
    size_t count;
    double traffic;
    uint64_t room;
};

static double fastest_copy(const struct timeline *timeline)
{
    double rate = timeline->target->spec.copy_bytes_per_second;
    for (uint32_t from = 0; from < timeline->tier_count; from++)
        for (uint32_t to = 0; to < timeline->tier_count; to++)
            rate = MAX(rate, copy_rate(timeline, from, to));
    return rate;
}

static bool ends_at_home(const struct timeline *timeline, const struct tier_value *value)
{
    return value->first_use < value->end_use && timeline->uses.at[value->end_use - 1].tier == HOME;
}

static void add_operand(const struct timeline *timeline, uint32_t id, uint32_t count, double copy,
                        struct operands *operands)
{
    const struct tier_value *value = &timeline->values.at[id];
    uint32_t home = slow_tier(value);
    double bytes = (double)count * (double)value->bytes, best = rate_of(timeline, home);
    for (uint32_t tier = 0; tier < timeline->tier_count; tier++)
        if (value->bytes <= timeline->capacities[tier] || tier == HOME)
            best = MAX(best, rate_of(timeline, tier));
    bool takes_room = home == HOME && value->bundle == SNUG_NONE;
    struct operand_choice choice = {bytes / rate_of(timeline, home), bytes / best, copy,
                                    takes_room ? value->bytes : 0};
    if (operands->count < MAX_CHOICES && choice.fast < choice.slow)
        operands->choices[operands->count++] = choice;
    else
        operands->traffic += choice.fast;
}

static struct operands operands_of(const struct timeline *timeline,
                                   const struct timeline_node *node, double copy_rate)
{
    struct operands operands = {0};
    for (uint32_t tier = 1; tier < timeline->tier_count; tier++)
        operands.room = saturating_add(operands.room, timeline->capacities[tier]);
    for (size_t i = 0; i < node->uses.count; i++) {
        const struct use *use = &timeline->uses.at[node->uses.at[i]];
        const struct tier_value *value = &timeline->values.at[use->value];
        bool is_given = value->is_constant || (!value->producer && value->born_in == HOME);
        double share = (double)value->bytes / copy_rate / (value->end_use - value->first_use);
        add_operand(timeline, use->value, use->count, is_given ? share : 0, &operands);
    }
    for (size_t i = 0; i < node->writes.count; i++) {
        const struct tier_value *value = &timeline->values.at[node->writes.at[i]];
        add_operand(timeline, node->writes.at[i], 1,
                    ends_at_home(timeline, value) ? (double)value->bytes / copy_rate : 0,
                    &operands);
        if (op_of_node(timeline, node)->sharing_count)
            operands.room = saturating_add(operands.room, value->bytes);
    }
    return operands;
}

static void add_node(const struct timeline_node *node, const struct operands *operands, double runs,
                     double *sums)
{
    double least[WEIGHTS];
    for (unsigned set = 0; set < 1U << operands->count; set++) {
        double traffic = operands->traffic, copies = 0;
        uint64_t bytes = 0;
        for (size_t i = 0; i < operands->count; i++) {
            const struct operand_choice *choice = &operands->choices[i];
            traffic += set >> i & 1 ? choice->fast : choice->slow;
            copies += set >> i & 1 ? choice->copy : 0;
            bytes += set >> i & 1 ? choice->bytes : 0;
        }
        for (int w = 0; w < WEIGHTS && bytes <= operands->room; w++) {
            double mean =
                ((WEIGHTS - w) * runs * seconds_with(node, traffic) + w * copies) / WEIGHTS;
            least[w] = set ? MIN(least[w], mean) : mean;
        }
    }
    for (int w = 0; w < WEIGHTS; w++)
        sums[w] += least[w];
}

static bool is_any(const void *context, const snug_sharing *view)
{
    (void)context, (void)view;
    return true;
}

double snug_least_seconds(const struct timeline *timeline)
{
    double sums[WEIGHTS] = {0}, bound = 0, copy_rate = fastest_copy(timeline);
    for (size_t t = 0; t < timeline->nodes.count; t++) {
        const struct timeline_node *node = &timeline->nodes.at[t];
        if (node->step == SNUG_NONE ||
            snug_only_views(timeline->graph, op_of_node(timeline, node), is_any, NULL))
            continue;
        struct operands operands = operands_of(timeline, node, copy_rate);
        add_node(node, &operands, timeline->positions[t].weight, sums);
    }
    for (int w = 0; w < WEIGHTS; w++)
        bound = MAX(bound, sums[w]);
    return bound;
}
