#include "support/traits.h"

#include "ir/plan/plan.h"

#define TRAITS(X)                                                                                  \
    X(CALL)                                                                                        \
    X(LOOP)                                                                                        \
    X(BRANCH)                                                                                      \
    X(BY_COPY)                                                                                     \
    X(BY_ALIAS)                                                                                    \
    X(VIEW)                                                                                        \
    X(OVERWRITE)                                                                                   \
    X(TRAIL)                                                                                       \
    X(REQUIRED)                                                                                    \
    X(PIN)                                                                                         \
    X(ALIGNED)                                                                                     \
    X(STATE)                                                                                       \
    X(EXTERNAL)                                                                                    \
    X(WEIGHT)                                                                                      \
    X(SCRATCH)                                                                                     \
    X(CONTROL_EDGE)                                                                                \
    X(EFFECT)                                                                                      \
    X(RANDOM)                                                                                      \
    X(NON_REUSABLE)                                                                                \
    X(FIXED_MEMORY)                                                                                \
    X(TRAINING)                                                                                    \
    X(SHARE_NONE)                                                                                  \
    X(SHARE_INPLACE)                                                                               \
    X(SHARE_OVERLAP)                                                                               \
    X(KEEP_ORDER)                                                                                  \
    X(KEEP_INPUTS)                                                                                 \
    X(ALIGNMENT)                                                                                   \
    X(CAPACITY)                                                                                    \
    X(RESERVE)                                                                                     \
    X(EFFORT) X(THREADS) X(CLASSIC) X(RECOMPUTE) X(TARGET) X(REORDERED) X(RERUNS) X(COPIES)
#define ENUMERATOR(name) TRAIT_##name,
#define NAME(name) #name,
#define BIT(name) ((uint64_t)1 << TRAIT_##name)
#define IF(holds, name) ((holds) ? BIT(name) : 0)

enum {
    TRAITS(ENUMERATOR) TRAIT_COUNT
};

static uint64_t traits_of_op(const struct op *op)
{
    uint64_t traits = IF(op->scratch.count, SCRATCH) | IF(op->after.count, CONTROL_EDGE) |
                      IF(op->has_effects, EFFECT) | IF(op->is_random, RANDOM);
    if (op->control != SNUG_CONTROL_NONE)
        traits |= BIT(CALL) << (op->control - SNUG_CONTROL_CALL) | BIT(BY_COPY) << op->binding;
    for (size_t i = 0; i < op->sharing_count; i++)
        traits |= BIT(VIEW) << op->sharing[i].kind | IF(op->sharing[i].required, REQUIRED);
    return traits;
}

static uint64_t traits_of_tensor(const struct tensor *tensor)
{
    return IF(tensor->pinned != SNUG_UNSET, PIN) | IF(tensor->alignment > 1, ALIGNED) |
           IF(tensor->non_reusable, NON_REUSABLE) | IF(tensor->memory, FIXED_MEMORY) |
           (tensor->storage >= SNUG_STORAGE_STATE && tensor->readers.count
                ? BIT(STATE) << (tensor->storage - SNUG_STORAGE_STATE)
                : 0);
}

static uint64_t traits_of_options(const snug_options *options)
{
    return (options->share ? BIT(SHARE_NONE) << (options->share - SNUG_SHARE_NONE) : 0) |
           IF(options->keep_order, KEEP_ORDER) | IF(options->keep_inputs, KEEP_INPUTS) |
           IF(options->alignment > 1, ALIGNMENT) | IF(options->capacity != SNUG_UNSET, CAPACITY) |
           IF(options->reserve != SNUG_UNSET, RESERVE) | IF(options->effort, EFFORT) |
           IF(options->threads > 1, THREADS) |
           IF(options->algorithm != SNUG_ALGORITHM_AUTO, CLASSIC) |
           IF(options->recompute, RECOMPUTE) | IF(options->target, TARGET);
}

void note_traits(struct traits_seen *seen, const snug_graph *graph, const snug_options *options,
                 const snug_plan *plan)
{
    uint64_t traits = traits_of_options(options) | IF(graph->batch, TRAINING) |
                      IF(plan->account.is_reordered, REORDERED) |
                      IF(plan->info.rerun_count, RERUNS) | IF(plan->timing.copy_count, COPIES);
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.at[i].kind == SNUG_STEP_OP)
            traits |= traits_of_op(&graph->ops.at[plan->steps.at[i].op]);
    for (size_t t = 0; t < graph->tensors.count; t++)
        traits |= traits_of_tensor(&graph->tensors.at[t]);
    for (int i = 0; i < TRAIT_COUNT; i++)
        seen->with[i] |= traits >> i & 1 ? traits : 0;
}

static bool exclude_each_other(uint64_t pair)
{
    static const uint64_t APART[][2] = {{BIT(TRAINING), BIT(CALL) | BIT(LOOP) | BIT(BRANCH) |
                                                            BIT(BY_COPY) | BIT(BY_ALIAS) |
                                                            BIT(REQUIRED) | BIT(TRAIL)},
                                        {BIT(SHARE_NONE), BIT(SHARE_INPLACE) | BIT(SHARE_OVERLAP)},
                                        {BIT(SHARE_INPLACE), BIT(SHARE_OVERLAP)},
                                        {BIT(RECOMPUTE) | BIT(RERUNS), BIT(CLASSIC)},
                                        {BIT(REORDERED), BIT(CLASSIC) | BIT(KEEP_ORDER)}};
    for (size_t i = 0; i < COUNT_OF(APART); i++)
        if (pair & APART[i][0] && pair & APART[i][1])
            return true;
    return false;
}

void require_every_trait(const struct traits_seen *seen, bool in_pairs)
{
    static const char *const NAMES[] = {TRAITS(NAME)};
    for (int a = 0; a < TRAIT_COUNT; a++)
        for (int b = in_pairs ? 0 : a; b <= a; b++)
            REQUIRE(seen->with[a] >> b & 1 ||
                        exclude_each_other((uint64_t)1 << a | (uint64_t)1 << b),
                    "no plan had %s with %s", NAMES[a], NAMES[b]);
}
