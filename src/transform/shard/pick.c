/* States the choice of layouts as a problem for snug_choose, and reads the solution back.
 *
 * Each tensor sharding and each operator is a node, and an edge between them costs the conversion.
 * Zheng et al., "Alpa" (OSDI 2022), also cost operators on nodes and resharding on edges. Only
 * nodes can use memory, so under a memory limit an operand gets a node of its own, which accounts
 * for its conversion buffer:
 *
 *     no limit    [tensor] ---- conversion time ---- [operator]
 *     a limit     [tensor] ---- conversion time ---- [operand] ---- must agree ---- [operator]
 */
#include "base/arith.h"
#include "snugfit/choice.h"
#include "transform/shard/shard.h"

/* What the dearest picks cost in all, far below what is forbidden. */
static const double FULL_SCALE = 1e15;

struct poser {
    struct pool pool;
    const struct survey *survey;
    struct terms terms;
    snug_choices *choices;
    double scale;
    uint32_t node_count;
    VEC(uint64_t) costs, usages;
    snug_error *err;
};

static uint64_t bytes_in(const struct survey *survey, const struct operand_use *use,
                         struct mesh_layout layout)
{
    return shard_bytes(&survey->mesh, survey->graph->tensors.at[use->tensor].bytes, layout);
}

/* The bytes that a conversion adds to the memory support, as OneFlow counts them. */
static uint64_t growth_of(const struct survey *survey, const struct operand_use *use,
                          struct mesh_layout held, struct mesh_layout way)
{
    uint64_t before = bytes_in(survey, use, use->is_output ? way : held),
             after = bytes_in(survey, use, use->is_output ? held : way);
    return survey->target->spec.collectives_share_stream &&
                   sharding_at(survey, use->tensor)->in_support
               ? after - MIN(before, after)
               : 0;
}

static double find_scale(const struct survey *survey, struct terms terms)
{
    double total = 0;
    for (size_t h = 0; h < survey->shardings.count; h++)
        total += survey->shardings.at[h].seconds +
                 terms.seconds_per_byte * (double)survey->shardings.at[h].bytes;
    for (size_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        total += sharded_op->candidates.at[0].seconds;
        for (size_t p = 0; p < sharded_op->use_count; p++) {
            const struct operand_use *use = &sharded_op->uses[p];
            double dearest = 0;
            if (use->tensor == SNUG_NONE)
                continue;
            for (size_t i = sharding_at(survey, use->tensor)->layouts.count * use->ways.count; i--;)
                dearest = MAX(dearest, use->seconds[i]);
            total += dearest + terms.seconds_per_byte * (double)bytes_in(survey, use, WHOLE);
        }
    }
    return total > 0 ? FULL_SCALE / total : 1;
}

static uint64_t cost_of(const struct poser *poser, double seconds, uint64_t priced_bytes)
{
    return (uint64_t)((seconds + poser->terms.seconds_per_byte * (double)priced_bytes) *
                      poser->scale);
}

static snug_status add_strategy(struct poser *poser, uint64_t cost, uint64_t usage)
{
    PUSH(&poser->pool, poser->costs, cost);
    PUSH(&poser->pool, poser->usages, usage);
    return SNUG_OK;
}

static snug_status close_node(struct poser *poser, int64_t lower, int64_t upper)
{
    snug_node_spec node = {
        sizeof node, poser->costs.count, poser->costs.at, poser->usages.at, lower, upper};
    poser->costs.count = poser->usages.count = 0;
    poser->node_count++;
    return snug_choices_add_node(poser->choices, &node, NULL, poser->err);
}

static snug_status close_edge(struct poser *poser, uint32_t first, uint32_t second)
{
    size_t count = poser->costs.count;
    poser->costs.count = 0;
    return snug_choices_add_edge(poser->choices, (uint32_t[]){first, second}, 2, poser->costs.at,
                                 count, poser->err);
}

static snug_status add_nodes(struct poser *poser)
{
    const struct survey *survey = poser->survey;
    for (size_t h = 0; h < survey->shardings.count; h++) {
        const struct tensor_sharding *sharding = &survey->shardings.at[h];
        for (size_t i = 0; i < sharding->layouts.count; i++) {
            uint64_t bytes = shard_bytes(&survey->mesh, sharding->bytes, sharding->layouts.at[i]);
            TRY(add_strategy(poser,
                             cost_of(poser, copying_seconds(survey, sharding, i),
                                     sharding->in_support ? bytes : 0),
                             bytes));
        }
        TRY(close_node(poser, sharding->lower, sharding->upper));
    }
    for (size_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        for (size_t c = 0; c < sharded_op->candidates.count; c++)
            TRY(add_strategy(poser, cost_of(poser, sharded_op->candidates.at[c].seconds, 0), 0));
        TRY(close_node(poser, 0, 0));
    }
    return SNUG_OK;
}

static uint64_t conversion_cost(const struct poser *poser, const struct operand_use *use,
                                size_t layout, size_t way, bool is_direct)
{
    struct mesh_layout held = sharding_at(poser->survey, use->tensor)->layouts.at[layout];
    if (is_direct && !same_layout(held, use->ways.at[way]))
        return SNUG_FORBIDDEN;
    return cost_of(poser, use->seconds[layout * use->ways.count + way],
                   growth_of(poser->survey, use, held, use->ways.at[way]));
}

static snug_status add_plain_edge(struct poser *poser, uint32_t op_node,
                                  const struct operand_use *use)
{
    for (size_t i = 0; i < sharding_at(poser->survey, use->tensor)->layouts.count; i++)
        for (size_t c = 0; c < use->way_of.count; c++)
            PUSH(&poser->pool, poser->costs,
                 conversion_cost(poser, use, i, use->way_of.at[c], use->is_direct));
    return close_edge(poser, poser->survey->sharding_of[use->tensor], op_node);
}

/* Strategy 2k is the operand's layout k with no conversion, and 2k + 1 is the same layout in a
 * conversion buffer. */
static snug_status add_use_node(struct poser *poser, uint32_t op_node, int64_t step,
                                const struct operand_use *use)
{
    const struct survey *survey = poser->survey;
    uint32_t node = poser->node_count;
    size_t count = 2 * use->ways.count;
    for (size_t s = 0; s < count; s++)
        TRY(add_strategy(poser, 0, s % 2 ? bytes_in(survey, use, use->ways.at[s / 2]) : 0));
    TRY(close_node(poser, step, step + 1));
    for (size_t i = 0; i < sharding_at(survey, use->tensor)->layouts.count; i++)
        for (size_t s = 0; s < count; s++)
            PUSH(&poser->pool, poser->costs, conversion_cost(poser, use, i, s / 2, s % 2 == 0));
    TRY(close_edge(poser, survey->sharding_of[use->tensor], node));
    for (size_t c = 0; c < use->way_of.count; c++)
        for (size_t s = 0; s < count; s++)
            PUSH(&poser->pool, poser->costs, use->way_of.at[c] == s / 2 ? 0 : SNUG_FORBIDDEN);
    return close_edge(poser, op_node, node);
}

static snug_status add_uses(struct poser *poser)
{
    const struct survey *survey = poser->survey;
    for (uint32_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        uint32_t node = (uint32_t)survey->shardings.count + o;
        for (size_t p = 0; p < sharded_op->use_count; p++) {
            const struct operand_use *use = &sharded_op->uses[p];
            if (use->tensor == SNUG_NONE ||
                (use->ways.count == 1 && sharding_at(survey, use->tensor)->layouts.count == 1))
                continue;
            TRY(poser->terms.limit == SNUG_UNSET || use->is_direct || sharded_op->runs == 0
                    ? add_plain_edge(poser, node, use)
                    : add_use_node(poser, node, sharded_op->step, use));
        }
    }
    return SNUG_OK;
}

static snug_status solve(struct poser *poser, snug_options options, struct answer *answer)
{
    snug_choice choice = SNUG_CHOICE_INIT;
    uint32_t *strategies;
    TRY(snug_choices_create(options.allocator, &poser->choices, poser->err));
    TRY(add_nodes(poser));
    TRY(add_uses(poser));
    NEW(&poser->pool, strategies, poser->node_count);
    options.capacity = poser->terms.limit;
    options.reserve = SNUG_UNSET;
    snug_status status = snug_choose(poser->choices, &options, strategies, &choice, poser->err);
    if (status != SNUG_NO_FIT)
        TRY(status);
    memcpy(answer->picked, strategies, pick_count(poser->survey) * sizeof *strategies);
    answer->is_within = status == SNUG_OK && !choice.cost.high && choice.cost.low < SNUG_FORBIDDEN;
    answer->peak = choice.peak;
    return SNUG_OK;
}

snug_status snug_pick_layouts(const struct survey *survey, struct terms terms,
                              const snug_options *options, struct answer *answer, snug_error *err)
{
    struct poser poser = {.pool = snug_pool(options->allocator),
                          .survey = survey,
                          .terms = terms,
                          .scale = find_scale(survey, terms),
                          .err = err};
    snug_status status = solve(&poser, *options, answer);
    snug_choices_destroy(poser.choices);
    snug_pool_free(&poser.pool);
    return status;
}

struct estimate snug_estimate_picks(const struct survey *survey, const uint32_t *picked)
{
    struct estimate sum = {.is_possible = true};
    for (size_t h = 0; h < survey->shardings.count; h++) {
        const struct tensor_sharding *sharding = &survey->shardings.at[h];
        sum.seconds += copying_seconds(survey, sharding, picked[h]);
        if (sharding->in_support)
            sum.support_bytes =
                saturating_add(sum.support_bytes, shard_bytes(&survey->mesh, sharding->bytes,
                                                              sharding->layouts.at[picked[h]]));
    }
    for (uint32_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        sum.seconds += sharded_op->candidates.at[picked[survey->shardings.count + o]].seconds;
        for (size_t p = 0; p < sharded_op->use_count; p++) {
            const struct operand_use *use = &sharded_op->uses[p];
            if (use->tensor == SNUG_NONE)
                continue;
            uint32_t way = way_picked(survey, picked, o, use);
            struct mesh_layout held = held_as(survey, picked, use->tensor);
            sum.is_possible &= !use->is_direct || same_layout(held, use->ways.at[way]);
            sum.conversion_seconds +=
                use->seconds[picked[survey->sharding_of[use->tensor]] * use->ways.count + way];
            sum.support_bytes =
                saturating_add(sum.support_bytes, growth_of(survey, use, held, use->ways.at[way]));
        }
    }
    sum.seconds += sum.conversion_seconds;
    return sum;
}
