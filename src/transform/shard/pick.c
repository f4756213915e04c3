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
#include "transform/shard/tuning.h"

struct choice_builder {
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
                          struct mesh_layout stored, struct mesh_layout wanted)
{
    uint64_t before = bytes_in(survey, use, use->is_output ? wanted : stored),
             after = bytes_in(survey, use, use->is_output ? stored : wanted);
    return survey->target->spec.collectives_share_stream &&
                   sharding_at(survey, use->tensor)->in_support
               ? after - MIN(before, after)
               : 0;
}

static double find_scale(const struct survey *survey, struct terms terms)
{
    double total = 0;
    for (size_t s = 0; s < survey->shardings.count; s++)
        total += survey->shardings.at[s].seconds +
                 terms.seconds_per_byte * (double)survey->shardings.at[s].bytes;
    for (size_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        total += sharded_op->candidates.at[0].seconds;
        for (size_t p = 0; p < sharded_op->use_count; p++) {
            const struct operand_use *use = &sharded_op->uses[p];
            double slowest = 0;
            if (use->tensor == SNUG_NONE)
                continue;
            for (size_t i = sharding_at(survey, use->tensor)->layouts.count * use->layouts.count;
                 i--;)
                slowest = MAX(slowest, use->seconds[i]);
            total += slowest + terms.seconds_per_byte * (double)bytes_in(survey, use, WHOLE);
        }
    }
    return total > 0 ? FULL_SCALE / total : 1;
}

static uint64_t cost_of(const struct choice_builder *builder, double seconds,
                        uint64_t support_bytes)
{
    return (uint64_t)((seconds + builder->terms.seconds_per_byte * (double)support_bytes) *
                      builder->scale);
}

static snug_status add_strategy(struct choice_builder *builder, uint64_t cost, uint64_t usage)
{
    PUSH(&builder->pool, builder->costs, cost);
    PUSH(&builder->pool, builder->usages, usage);
    return SNUG_OK;
}

static snug_status close_node(struct choice_builder *builder, int64_t lower, int64_t upper)
{
    snug_node_spec node = {
        sizeof node, builder->costs.count, builder->costs.at, builder->usages.at, lower, upper};
    builder->costs.count = builder->usages.count = 0;
    builder->node_count++;
    return snug_choices_add_node(builder->choices, &node, NULL, builder->err);
}

static snug_status close_edge(struct choice_builder *builder, uint32_t first, uint32_t second)
{
    size_t count = builder->costs.count;
    builder->costs.count = 0;
    return snug_choices_add_edge(builder->choices, (uint32_t[]){first, second}, 2,
                                 builder->costs.at, count, builder->err);
}

static snug_status add_nodes(struct choice_builder *builder)
{
    const struct survey *survey = builder->survey;
    for (size_t s = 0; s < survey->shardings.count; s++) {
        const struct tensor_sharding *sharding = &survey->shardings.at[s];
        for (size_t i = 0; i < sharding->layouts.count; i++) {
            uint64_t bytes = shard_bytes(&survey->mesh, sharding->bytes, sharding->layouts.at[i]);
            TRY(add_strategy(builder,
                             cost_of(builder, copying_seconds(survey, sharding, i),
                                     sharding->in_support ? bytes : 0),
                             bytes));
        }
        TRY(close_node(builder, sharding->lower, sharding->upper));
    }
    for (size_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        for (size_t c = 0; c < sharded_op->candidates.count; c++)
            TRY(add_strategy(builder, cost_of(builder, sharded_op->candidates.at[c].seconds, 0),
                             0));
        TRY(close_node(builder, 0, 0));
    }
    return SNUG_OK;
}

static uint64_t conversion_cost(const struct choice_builder *builder, const struct operand_use *use,
                                size_t layout, size_t wanted, bool is_in_place)
{
    struct mesh_layout stored = sharding_at(builder->survey, use->tensor)->layouts.at[layout];
    if (is_in_place && !same_layout(stored, use->layouts.at[wanted]))
        return SNUG_FORBIDDEN;
    return cost_of(builder, use->seconds[layout * use->layouts.count + wanted],
                   growth_of(builder->survey, use, stored, use->layouts.at[wanted]));
}

static snug_status add_plain_edge(struct choice_builder *builder, uint32_t op_node,
                                  const struct operand_use *use)
{
    for (size_t i = 0; i < sharding_at(builder->survey, use->tensor)->layouts.count; i++)
        for (size_t c = 0; c < use->layout_of.count; c++)
            PUSH(&builder->pool, builder->costs,
                 conversion_cost(builder, use, i, use->layout_of.at[c], use->is_in_place));
    return close_edge(builder, builder->survey->sharding_of[use->tensor], op_node);
}

/* Strategy 2k is the operand's layout k with no conversion, and 2k + 1 is the same layout in a
 * conversion buffer. */
static snug_status add_use_node(struct choice_builder *builder, uint32_t op_node, int64_t step,
                                const struct operand_use *use)
{
    const struct survey *survey = builder->survey;
    uint32_t node = builder->node_count;
    size_t count = 2 * use->layouts.count;
    for (size_t s = 0; s < count; s++)
        TRY(add_strategy(builder, 0, s % 2 ? bytes_in(survey, use, use->layouts.at[s / 2]) : 0));
    TRY(close_node(builder, step, step + 1));
    for (size_t i = 0; i < sharding_at(survey, use->tensor)->layouts.count; i++)
        for (size_t s = 0; s < count; s++)
            PUSH(&builder->pool, builder->costs,
                 conversion_cost(builder, use, i, s / 2, s % 2 == 0));
    TRY(close_edge(builder, survey->sharding_of[use->tensor], node));
    for (size_t c = 0; c < use->layout_of.count; c++)
        for (size_t s = 0; s < count; s++)
            PUSH(&builder->pool, builder->costs,
                 use->layout_of.at[c] == s / 2 ? 0 : SNUG_FORBIDDEN);
    return close_edge(builder, op_node, node);
}

static snug_status add_uses(struct choice_builder *builder)
{
    const struct survey *survey = builder->survey;
    for (uint32_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        uint32_t node = (uint32_t)survey->shardings.count + o;
        for (size_t p = 0; p < sharded_op->use_count; p++) {
            const struct operand_use *use = &sharded_op->uses[p];
            if (use->tensor == SNUG_NONE ||
                (use->layouts.count == 1 && sharding_at(survey, use->tensor)->layouts.count == 1))
                continue;
            TRY(builder->terms.limit == SNUG_UNSET || use->is_in_place || sharded_op->runs == 0
                    ? add_plain_edge(builder, node, use)
                    : add_use_node(builder, node, sharded_op->step, use));
        }
    }
    return SNUG_OK;
}

static snug_status solve(struct choice_builder *builder, snug_options options,
                         struct answer *answer)
{
    snug_choice choice = SNUG_CHOICE_INIT;
    uint32_t *strategies;
    TRY(snug_choices_create(options.allocator, &builder->choices, builder->err));
    TRY(add_nodes(builder));
    TRY(add_uses(builder));
    NEW(&builder->pool, strategies, builder->node_count);
    options.capacity = builder->terms.limit;
    options.reserve = SNUG_UNSET;
    snug_status status = snug_choose(builder->choices, &options, strategies, &choice, builder->err);
    if (status != SNUG_NO_FIT)
        TRY(status);
    memcpy(answer->picked, strategies, pick_count(builder->survey) * sizeof *strategies);
    answer->is_within = status == SNUG_OK && !choice.cost.high && choice.cost.low < SNUG_FORBIDDEN;
    answer->peak = choice.peak;
    return SNUG_OK;
}

snug_status snug_pick_layouts(const struct survey *survey, struct terms terms,
                              const snug_options *options, struct answer *answer, snug_error *err)
{
    struct choice_builder builder = {.pool = snug_pool(options->allocator),
                                     .survey = survey,
                                     .terms = terms,
                                     .scale = find_scale(survey, terms),
                                     .err = err};
    snug_status status = solve(&builder, *options, answer);
    snug_choices_destroy(builder.choices);
    snug_pool_free(&builder.pool);
    return status;
}

struct estimate snug_estimate_picks(const struct survey *survey, const uint32_t *picked)
{
    struct estimate sum = {.is_possible = true};
    for (size_t s = 0; s < survey->shardings.count; s++) {
        const struct tensor_sharding *sharding = &survey->shardings.at[s];
        sum.seconds += copying_seconds(survey, sharding, picked[s]);
        if (sharding->in_support)
            sum.support_bytes =
                saturating_add(sum.support_bytes, shard_bytes(&survey->mesh, sharding->bytes,
                                                              sharding->layouts.at[picked[s]]));
    }
    for (uint32_t o = 0; o < survey->graph->ops.count; o++) {
        const struct sharded_op *sharded_op = &survey->ops[o];
        sum.seconds += sharded_op->candidates.at[picked[survey->shardings.count + o]].seconds;
        for (size_t p = 0; p < sharded_op->use_count; p++) {
            const struct operand_use *use = &sharded_op->uses[p];
            if (use->tensor == SNUG_NONE)
                continue;
            uint32_t wanted = wanted_index(survey, picked, o, use);
            struct mesh_layout stored = stored_layout(survey, picked, use->tensor);
            sum.is_possible &= !use->is_in_place || same_layout(stored, use->layouts.at[wanted]);
            sum.conversion_seconds +=
                use->seconds[picked[survey->sharding_of[use->tensor]] * use->layouts.count +
                             wanted];
            sum.support_bytes = saturating_add(
                sum.support_bytes, growth_of(survey, use, stored, use->layouts.at[wanted]));
        }
    }
    sum.seconds += sum.conversion_seconds;
    return sum;
}
