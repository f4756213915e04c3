#include "support/random_graph.h"

#include "ir/graph/graph.h"

enum {
    REGIONS = 4,
    MAX_VALUES = 64,
    ARGUMENT_BYTES = 4,
    CARRIED = 2,
    SMALL_CONSTANTS = 4,
    PIN_STRIDE = 240,
    SMALL_MEMORY = 16,
    LARGEST_JOIN = 120
};

/* Every region but the main one takes and gives CARRIED values of ARGUMENT_BYTES, so that any
 * operator can run any later region. */
struct maker {
    snug_graph *graph;
    uint64_t random;
    unsigned features;
    uint32_t constant, state, weight, external, region, first_op, pins, small_memory;
    uint32_t values[MAX_VALUES], count;
    uint64_t bytes[REGIONS * MAX_VALUES * 2];
};

static bool uses(struct maker *maker, unsigned feature, uint32_t one_in)
{
    return maker->features & feature && !pick(&maker->random, one_in);
}

static void pin_closely(struct maker *maker, snug_tensor_spec *spec)
{
    spec->pinned = round_up(pick(&maker->random, 4) * (uint64_t)ARGUMENT_BYTES, spec->alignment);
    spec->memory = spec->pinned + spec->bytes <= SMALL_MEMORY && pick(&maker->random, 2)
                       ? maker->small_memory
                       : 0;
}

static uint32_t add_tensor(struct maker *maker, uint64_t bytes, snug_storage storage)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    uint32_t id;
    spec.bytes = bytes;
    spec.storage = storage;
    spec.non_reusable = !(maker->features & WITH_REQUIRED_SHARING) && uses(maker, WITH_STATE, 30);
    spec.non_reusable |= uses(maker, WITH_ODDITIES, 40);
    if (uses(maker, WITH_ALIGNED, 4))
        spec.alignment = (const uint64_t[]){2, 2, 3, 4, 4, 8}[pick(&maker->random, 6)];
    if (storage == SNUG_STORAGE_VALUE && !maker->region && uses(maker, WITH_PINNED, 6)) {
        spec.memory = !maker->pins;
        spec.pinned = (uint64_t)PIN_STRIDE * (maker->pins++ - !spec.memory);
    } else if (uses(maker, WITH_CLOSE_PINS, 12)) {
        pin_closely(maker, &spec);
    }
    OK(snug_graph_add_tensor(maker->graph, &spec, &id, NULL));
    maker->bytes[id] = bytes;
    return id;
}

static uint32_t add_value(struct maker *maker, uint64_t bytes)
{
    return maker->values[maker->count++] = add_tensor(maker, bytes, SNUG_STORAGE_VALUE);
}

static uint32_t recent_value(struct maker *maker)
{
    REQUIRE(maker->count, "a region starts with its arguments");
    return maker->values[maker->count - 1 - pick(&maker->random, MIN(maker->count, 5))];
}

static uint32_t argument(struct maker *maker)
{
    uint32_t value = recent_value(maker);
    return maker->bytes[value] == ARGUMENT_BYTES ? value
                                                 : maker->values[pick(&maker->random, CARRIED)];
}

static void add_costs(struct maker *maker, snug_op_spec *op)
{
    static const char *const TYPES[] = {"a", "b", "c", "d"};
    op->type = TYPES[pick(&maker->random, COUNT_OF(TYPES))];
    op->flops = pick(&maker->random, 2) ? pick(&maker->random, 24) : 0;
}

static void add_op(struct maker *maker, snug_op_spec op)
{
    uint32_t earlier = (uint32_t)maker->graph->ops.count - maker->first_op, after;
    if (earlier && uses(maker, WITH_ORDERING, 5)) {
        after = maker->first_op + pick(&maker->random, earlier);
        op.after = &after;
        op.after_count = 1;
    }
    op.has_effects = uses(maker, WITH_ORDERING, 8);
    op.is_random = uses(maker, WITH_ORDERING, 8);
    if (maker->features & WITH_KINDS)
        op.kind = snug_kinds[1 + pick(&maker->random, KIND_COUNT - 1)].name;
    if (uses(maker, WITH_KINDS, 6))
        op.activation = "activation";
    OK(snug_graph_add_op(maker->graph, &op, NULL, NULL));
}

static uint32_t no_value(struct maker *maker)
{
    return (const uint32_t[]){maker->constant, maker->state, maker->weight,
                              maker->external}[pick(&maker->random, 4)];
}

static void add_call(struct maker *maker)
{
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    uint32_t inputs[1 + CARRIED], outputs[CARRIED], regions[3];
    op.control = (snug_control)(1 + pick(&maker->random, 3));
    op.binding = uses(maker, WITH_ALIASES, 2) ? SNUG_BINDING_ALIAS : SNUG_BINDING_COPY;
    op.region = maker->region;
    op.input_count = CARRIED + (op.control == SNUG_CONTROL_BRANCH);
    op.region_count = op.control == SNUG_CONTROL_CALL ? 1 : 2;
    if (op.control == SNUG_CONTROL_BRANCH && uses(maker, WITH_ODDITIES, 2))
        op.region_count = 1 + pick(&maker->random, COUNT_OF(regions));
    for (size_t i = 0; i < op.input_count; i++)
        inputs[i] = op.binding == SNUG_BINDING_COPY && uses(maker, WITH_ODDITIES, 6)
                        ? no_value(maker)
                        : argument(maker);
    for (size_t i = 0; i < CARRIED; i++)
        outputs[op.output_count++] = add_value(maker, ARGUMENT_BYTES);
    for (size_t i = 0; i < op.region_count; i++)
        regions[i] = maker->region + 1 + pick(&maker->random, REGIONS - 1 - maker->region);
    op.inputs = inputs;
    op.outputs = outputs;
    op.regions = regions;
    if (maker->features & WITH_COSTS)
        add_costs(maker, &op);
    add_op(maker, op);
}

static bool can_be_required(const struct maker *maker, const snug_sharing *sharing)
{
    return is_value(maker->graph, sharing->input) &&
           !maker->graph->tensors.at[sharing->input].non_reusable &&
           !maker->graph->tensors.at[sharing->output].non_reusable;
}

/* Adds an output, and returns how many ways it has to share. */
static size_t add_shared_output(struct maker *maker, const uint32_t *inputs, uint32_t *output,
                                snug_sharing *sharing)
{
    uint64_t first = maker->bytes[inputs[0]], second = maker->bytes[inputs[1]];
    uint32_t way = first ? pick(&maker->random, 4) : 0, part = pick(&maker->random, first);
    bool required = uses(maker, WITH_REQUIRED_SHARING, 3);
    way = way == 3 && first + second > LARGEST_JOIN ? 2 : way;
    uint64_t bytes = way == 2 ? first - part : way == 3 ? first + second : first;
    if (way < 3 && uses(maker, WITH_ODDITIES, 3))
        bytes = pick(&maker->random, way == 2 ? bytes + 1 : 9);
    *output = add_value(maker, bytes);
    sharing[0] = (snug_sharing){way == 0   ? SNUG_SHARING_OVERWRITE
                                : way == 1 ? SNUG_SHARING_TRAIL
                                           : SNUG_SHARING_VIEW,
                                *output, inputs[0], required, way == 1 || way == 2 ? part : 0};
    sharing[1] = (snug_sharing){SNUG_SHARING_VIEW, *output, inputs[1], false, first};
    sharing[0].required &= can_be_required(maker, &sharing[0]);
    sharing[1].required =
        required && uses(maker, WITH_ODDITIES, 2) && can_be_required(maker, &sharing[1]);
    if (way == 3 || !uses(maker, WITH_ODDITIES, 3))
        return way == 3 ? 2 : 1;
    sharing[1] =
        (snug_sharing){pick(&maker->random, 2) ? SNUG_SHARING_OVERWRITE : SNUG_SHARING_TRAIL,
                       *output, inputs[1], false, 0};
    if (sharing[1].kind == SNUG_SHARING_TRAIL)
        sharing[1].bytes = pick(&maker->random, 4);
    return way == 2 ? 1 : 2;
}

/* It has no step. */
static void add_folded_op(struct maker *maker)
{
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    uint32_t input = maker->constant;
    maker->constant = add_tensor(maker, ARGUMENT_BYTES, SNUG_STORAGE_CONSTANT);
    op.region = maker->region;
    op.inputs = &input, op.input_count = 1;
    op.outputs = &maker->constant, op.output_count = 1;
    add_op(maker, op);
}

static void add_plain_op(struct maker *maker)
{
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    uint32_t inputs[3], outputs[3], scratch;
    snug_sharing sharing[4];
    inputs[0] = recent_value(maker);
    inputs[1] = uses(maker, WITH_LONG_LIVES, 2) ? maker->values[pick(&maker->random, maker->count)]
                                                : recent_value(maker);
    inputs[2] = uses(maker, WITH_STATE, 4) ? maker->state
                : pick(&maker->random, 2)  ? maker->constant
                                           : SNUG_NONE;
    if (uses(maker, WITH_WEIGHTS, 2))
        inputs[2] = pick(&maker->random, 4) ? maker->weight : maker->external;
    if (uses(maker, WITH_ODDITIES, 10))
        inputs[pick(&maker->random, 2)] = no_value(maker);
    op.region = maker->region;
    op.input_count = 1 + pick(&maker->random, 3);
    op.output_count = 1 + !pick(&maker->random, 4);
    for (size_t i = 0; i < op.output_count; i++) {
        if ((i == 0 || maker->features & WITH_ODDITIES) && uses(maker, WITH_SHARING, 2)) {
            op.sharing_count +=
                add_shared_output(maker, inputs, outputs + i, sharing + op.sharing_count);
            op.input_count = MAX(op.input_count, MIN(op.sharing_count, 2));
        } else {
            outputs[i] = add_value(maker, pick(&maker->random, 2) ? ARGUMENT_BYTES
                                                                  : pick(&maker->random, 9));
        }
    }
    if (uses(maker, WITH_WEIGHTS, 10))
        outputs[op.output_count++] = pick(&maker->random, 4) ? maker->weight : maker->external;
    else if (uses(maker, WITH_ODDITIES, 10))
        outputs[op.output_count++] = SNUG_NONE;
    if (!op.sharing_count && uses(maker, WITH_ODDITIES, 10))
        op.input_count = 0;
    if (uses(maker, WITH_SCRATCH, 4)) {
        scratch = add_tensor(maker, 1 + pick(&maker->random, 6), SNUG_STORAGE_VALUE);
        op.scratch = &scratch;
        op.scratch_count = 1;
    }
    op.inputs = inputs;
    op.outputs = outputs;
    op.sharing = sharing;
    if (maker->features & WITH_COSTS)
        add_costs(maker, &op);
    if (op.sharing_count < 2 && uses(maker, WITH_COSTS, 2))
        inputs[1] = maker->state + 1 + pick(&maker->random, SMALL_CONSTANTS);
    add_op(maker, op);
}

static void add_region(struct maker *maker)
{
    uint32_t inputs[CARRIED], outputs[CARRIED];
    maker->count = 0;
    maker->first_op = (uint32_t)maker->graph->ops.count;
    for (size_t i = 0; i < CARRIED; i++)
        inputs[i] = add_value(maker, ARGUMENT_BYTES);
    if (uses(maker, WITH_ODDITIES, 8)) {
        inputs[0] = SNUG_NONE;
        maker->values[0] = maker->values[1];
    }
    uint32_t more = !maker->region && maker->features & WITH_LONG_LIVES ? 10 : 0;
    for (uint32_t ops = more + pick(&maker->random, maker->region ? 4 : 10); ops > 0; ops--) {
        if (maker->region + 1 < REGIONS && uses(maker, WITH_CALLS, 4))
            add_call(maker);
        else if (uses(maker, WITH_ODDITIES, 20))
            add_folded_op(maker);
        else
            add_plain_op(maker);
    }
    for (size_t i = 0; i < CARRIED; i++)
        outputs[i] = maker->region ? argument(maker) : recent_value(maker);
    if (uses(maker, WITH_ODDITIES, 8) && !(maker->region && maker->features & WITH_ALIASES))
        outputs[0] = no_value(maker);
    OK(snug_graph_set_ends(maker->graph, maker->region, inputs, CARRIED, outputs, CARRIED, NULL));
}

static uint32_t add_memory(struct maker *maker, const char *name, uint64_t size, bool is_counted)
{
    snug_memory_spec spec = {sizeof spec, name, size, is_counted};
    uint32_t id;
    OK(snug_graph_add_memory(maker->graph, &spec, &id, NULL));
    return id;
}

snug_graph *random_graph(uint64_t seed, unsigned features)
{
    struct maker maker = {.random = seed, .features = features};
    snug_error err;
    OK(snug_graph_create(NULL, &maker.graph, NULL));
    if (features & WITH_PINNED)
        add_memory(&maker, "donated", PIN_STRIDE, false);
    if (features & WITH_CLOSE_PINS)
        maker.small_memory = add_memory(&maker, "small", SMALL_MEMORY, pick(&maker.random, 2));
    maker.constant = add_tensor(&maker, 100, SNUG_STORAGE_CONSTANT);
    maker.state =
        add_tensor(&maker, 3, features & WITH_STATE ? SNUG_STORAGE_STATE : SNUG_STORAGE_CONSTANT);
    for (int i = 0; features & WITH_COSTS && i < SMALL_CONSTANTS; i++)
        add_tensor(&maker, 1 + pick(&maker.random, 12), SNUG_STORAGE_CONSTANT);
    maker.weight = maker.external = maker.constant;
    if (features & WITH_WEIGHTS) {
        maker.weight = add_tensor(&maker, 1 + pick(&maker.random, 8), SNUG_STORAGE_WEIGHT);
        maker.external = add_tensor(&maker, ARGUMENT_BYTES, SNUG_STORAGE_EXTERNAL);
    }
    add_region(&maker);
    while (features & WITH_CALLS && maker.region + 1 < REGIONS) {
        OK(snug_graph_add_region(maker.graph, NULL, &maker.region, NULL));
        add_region(&maker);
    }
    if (snug_graph_finish(maker.graph, &err) == SNUG_OK)
        return maker.graph;
    REQUIRE(features & (WITH_ALIASES | WITH_REQUIRED_SHARING) && strstr(err.message, "cycle"),
            "seed %" PRIu64 ": %s", seed, err.message);
    snug_graph_destroy(maker.graph);
    return NULL;
}
