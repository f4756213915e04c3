#include "support/cheapest_reruns.h"

#include "ir/graph/graph.h"

enum {
    TENSORS = MAX_EXHAUSTIVE_OPS + 1,
    SETS = 1 << TENSORS
};

/* Tensor 0 is the input, and operator i makes tensor i + 1. */
snug_graph *random_round_trip(uint64_t seed, uint32_t ops)
{
    snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
    snug_graph *graph;
    OK(snug_graph_create(NULL, &graph, NULL));
    tensor.bytes = 1 + pick(&seed, 4);
    OK(snug_graph_add_tensor(graph, &tensor, NULL, NULL));
    for (uint32_t i = 0; i < ops; i++) {
        snug_op_spec op = SNUG_OP_SPEC_INIT;
        uint32_t inputs[] = {i && !pick(&seed, 6) ? i - 1 : i,
                             2 * i > ops && pick(&seed, 4) ? ops - i : pick(&seed, i + 1)};
        uint32_t output = i + 1;
        snug_sharing overwrite = {SNUG_SHARING_OVERWRITE, output, inputs[0], false, 0};
        op.sharing = &overwrite;
        op.sharing_count = !pick(&seed, 5);
        tensor.bytes = op.sharing_count ? graph->tensors.at[inputs[0]].bytes : 1 + pick(&seed, 12);
        OK(snug_graph_add_tensor(graph, &tensor, NULL, NULL));
        op.inputs = inputs;
        op.input_count = 2 * i > ops || !pick(&seed, 4) ? 2 : 1;
        op.outputs = &output;
        op.output_count = 1;
        op.flops = 1 + pick(&seed, 20);
        op.is_random = !pick(&seed, 12);
        OK(snug_graph_add_op(graph, &op, NULL, NULL));
    }
    OK(snug_graph_set_ends(graph, SNUG_MAIN_REGION, &(uint32_t){0}, 1, &ops, 1, NULL));
    OK(snug_graph_finish(graph, NULL));
    return graph;
}

struct pebbling {
    const snug_graph *graph;
    uint64_t capacity, bytes[SETS];
    uint64_t costs[SETS / 2][SETS]; /* By the operators that have run, and the tensors held. */
};

static uint32_t set_of(struct ids ids)
{
    uint32_t set = 0;
    for (size_t i = 0; i < ids.count; i++)
        set |= 1U << ids.at[i];
    return set;
}

static bool lower(uint64_t *cost, uint64_t offer)
{
    bool is_lower = offer < *cost;
    *cost = MIN(*cost, offer);
    return is_lower;
}

/* Tries every drop and every run. True if that bettered a state in which the same ones have run. */
static bool move_on(struct pebbling *game, uint32_t done, uint32_t held)
{
    uint64_t cost = game->costs[done][held];
    bool has_changed = false;
    for (uint32_t t = 0; t < TENSORS; t++)
        has_changed |= lower(&game->costs[done][held & ~(1U << t)], cost);
    for (uint32_t id = 0; id < game->graph->ops.count; id++) {
        const struct op *op = &game->graph->ops.at[id];
        bool is_rerun = done >> id & 1;
        if (set_of(op->inputs) & ~held || set_of(op->predecessors) & ~done ||
            (is_rerun && op->is_random))
            continue;
        for (size_t in_place = 0; in_place <= op->sharing_count; in_place++) {
            uint32_t next = (held & ~(in_place ? 1U << op->inputs.at[0] : 0)) | 2U << id;
            if (game->bytes[next] <= game->capacity)
                has_changed |= lower(&game->costs[done | 1U << id][next],
                                     cost + (is_rerun ? (uint64_t)op->flops : 0)) &&
                               is_rerun;
        }
    }
    return has_changed;
}

uint64_t cheapest_reruns(const snug_graph *graph, uint64_t capacity)
{
    static struct pebbling game;
    uint32_t all = (1U << graph->ops.count) - 1, sets = 1U << graph->tensors.count;
    REQUIRE(graph->ops.count <= MAX_EXHAUSTIVE_OPS, "too many operators");
    game.graph = graph;
    game.capacity = capacity;
    for (uint32_t held = 0; held < sets; held++) {
        game.bytes[held] = 0;
        for (uint32_t t = 0; t < graph->tensors.count; t++)
            game.bytes[held] += held >> t & 1 ? graph->tensors.at[t].bytes : 0;
    }
    for (uint32_t done = 0; done <= all; done++)
        memset(game.costs[done], 0xff, sets * sizeof(uint64_t));
    game.costs[0][1] = game.bytes[1] <= capacity ? 0 : SNUG_UNSET;
    for (uint32_t done = 0; done <= all; done++) {
        for (bool has_changed = true; has_changed;) {
            has_changed = false;
            for (uint32_t held = sets; held-- > 0;)
                has_changed |= game.costs[done][held] != SNUG_UNSET && move_on(&game, done, held);
        }
    }
    return game.costs[all][sets / 2];
}
