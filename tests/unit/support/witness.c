#include "support/witness.h"

#include "ir/plan/plan.h"
#include "schedule/expand/expand.h"

enum {
    ABOVE_PINS = 1 << 20,
    STRIDE = 1 << 14,
    PERIOD = 48 /* A multiple of every alignment that the tests ask for. */
};

struct place {
    size_t group;
    int64_t distance;
};

static void join(struct place *places, size_t count, snug_tie tie)
{
    struct place moved = places[tie.buffer], anchor = places[tie.anchor];
    for (size_t i = 0; moved.group != anchor.group && i < count; i++)
        if (places[i].group == moved.group)
            places[i] = (struct place){anchor.group, places[i].distance - moved.distance +
                                                         anchor.distance + tie.distance};
}

struct witness {
    const snug_graph *graph;
    snug_plan *plan;
    struct place *places;
    uint64_t alignment;
};

/* False if a member would be misaligned, or outside the memory. */
static bool put_group(struct witness *witness, size_t group, uint32_t memory, int64_t base)
{
    for (size_t i = 0; i < witness->plan->buffers.count; i++) {
        if (witness->places[i].group != group)
            continue;
        snug_buffer *buffer = &witness->plan->buffers.at[i];
        int64_t offset = base + witness->places[i].distance;
        buffer->memory = memory;
        buffer->offset = (uint64_t)offset;
        if (offset < 0 ||
            buffer->offset %
                lcm(witness->alignment, witness->graph->tensors.at[buffer->tensor].alignment))
            return false;
    }
    return true;
}

static bool place_group(struct witness *witness, size_t group)
{
    for (size_t i = 0; i < witness->plan->buffers.count; i++) {
        const struct tensor *tensor =
            &witness->graph->tensors.at[witness->plan->buffers.at[i].tensor];
        if (witness->places[i].group == group && tensor->pinned != SNUG_UNSET)
            return put_group(witness, group, tensor->memory,
                             (int64_t)tensor->pinned - witness->places[i].distance);
    }
    for (int64_t shift = 0; shift < PERIOD; shift++)
        if (put_group(witness, group, 0, ABOVE_PINS + STRIDE * (int64_t)group + shift))
            return true;
    return false;
}

bool has_plain_plan(const snug_graph *graph, const snug_options *options)
{
    struct pool pool = snug_pool(NULL);
    struct witness witness = {.graph = graph, .alignment = options->alignment};
    snug_options demands = SNUG_OPTIONS_INIT;
    tie_vec ties = {0};
    bool is_sound = true;
    demands.alignment = options->alignment;
    demands.keep_inputs = options->keep_inputs;
    demands.share = options->share;
    OK(snug_plan_create(NULL, &witness.plan));
    OK(snug_expand(&pool, graph, NULL, options->keep_inputs, witness.plan, &ties));
    size_t count = witness.plan->buffers.count;
    witness.places = calloc(count + 1, sizeof *witness.places);
    REQUIRE(witness.places, "out of memory");
    for (size_t i = 0; i < count; i++)
        witness.places[i].group = i;
    for (size_t i = 0; i < ties.count; i++)
        join(witness.places, count, ties.at[i]);
    for (size_t group = 0; is_sound && group < count; group++)
        is_sound = place_group(&witness, group);
    if (is_sound) {
        OK(snug_plan_size_arena(witness.plan, 0));
        is_sound = snug_check_plan(graph, witness.plan, &demands, NULL) == SNUG_OK;
    }
    free(witness.places);
    snug_plan_destroy(witness.plan);
    snug_pool_free(&pool);
    return is_sound;
}
