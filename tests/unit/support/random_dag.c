#include "support/random_dag.h"

#include "ir/graph/graph.h"

enum {
    MAX_OPERANDS = 3
};

struct maker {
    snug_graph *graph;
    uint64_t random;
    uint32_t *unread, unread_count; /* A stack. */
    uint32_t tensors;
};

static uint32_t take_unread(struct maker *maker, enum dag_shape shape)
{
    /* Always joining the latest branches keeps forks and joins nested. */
    uint32_t at = maker->unread_count - 1 -
                  (shape == SERIES_PARALLEL ? 0 : pick(&maker->random, maker->unread_count));
    uint32_t tensor = maker->unread[at];
    maker->unread[at] = maker->unread[--maker->unread_count];
    return tensor;
}

static uint32_t add_unread(struct maker *maker, uint64_t bytes)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    spec.bytes = bytes;
    OK(snug_graph_add_tensor(maker->graph, &spec, NULL, NULL));
    return maker->unread[maker->unread_count++] = maker->tensors++;
}

static void add_op(struct maker *maker, enum dag_shape shape, bool overwrites)
{
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    uint32_t inputs[MAX_OPERANDS], outputs[MAX_OPERANDS], scratch;
    uint64_t *random = &maker->random;
    for (uint32_t wanted = shape == OUT_TREE ? 1 : pick(random, 3) + (shape == SERIES_PARALLEL);
         op.input_count < wanted && maker->unread_count;)
        inputs[op.input_count++] = shape == TANGLE && pick(random, 2) ? pick(random, maker->tensors)
                                                                      : take_unread(maker, shape);
    bool in_place = overwrites && op.input_count && pick(random, 2);
    for (uint32_t wanted = shape == IN_TREE || pick(random, 2) ? 1 : 2 + pick(random, 2);
         op.output_count < wanted; op.output_count++)
        outputs[op.output_count] = add_unread(maker, in_place && !op.output_count
                                                         ? maker->graph->tensors.at[inputs[0]].bytes
                                                         : 1 + pick(random, 1 + pick(random, 60)));
    if (!pick(random, 4)) {
        scratch = add_unread(maker, 1 + pick(random, 80));
        maker->unread_count--;
        op.scratch = &scratch;
        op.scratch_count = 1;
    }
    for (size_t i = 0; i < op.input_count; i++)
        while (maker->graph->tensors.at[inputs[i]].is_scratch)
            inputs[i]--;
    maker->graph->tensors.at[maker->tensors - 1].is_scratch = op.scratch_count;
    snug_sharing sharing = {SNUG_SHARING_OVERWRITE, outputs[0], in_place ? inputs[0] : 0, false, 0};
    op.inputs = inputs;
    op.outputs = outputs;
    op.sharing = &sharing;
    op.sharing_count = in_place && maker->graph->tensors.at[inputs[0]].bytes ==
                                       maker->graph->tensors.at[outputs[0]].bytes;
    OK(snug_graph_add_op(maker->graph, &op, NULL, NULL));
}

snug_graph *random_dag(uint64_t seed, enum dag_shape shape, uint32_t ops, bool overwrites)
{
    struct maker maker = {.random = seed,
                          .unread = calloc((MAX_OPERANDS + 1) * (size_t)ops + 1, sizeof(uint32_t))};
    REQUIRE(maker.unread, "out of memory");
    OK(snug_graph_create(NULL, &maker.graph, NULL));
    uint32_t input = add_unread(&maker, 1 + pick(&maker.random, 30));
    for (uint32_t i = 0; i < ops; i++)
        add_op(&maker, shape, overwrites);
    uint32_t outputs =
        shape == IN_TREE ? maker.unread_count : pick(&maker.random, maker.unread_count + 1);
    OK(snug_graph_set_ends(maker.graph, SNUG_MAIN_REGION, &input, 1, maker.unread,
                           MAX(outputs, maker.unread[0] == input), NULL));
    OK(snug_graph_finish(maker.graph, NULL));
    free(maker.unread);
    return maker.graph;
}

static bool is_live(const snug_graph *graph, uint32_t id, uint32_t done)
{
    const struct tensor *tensor = &graph->tensors.at[id];
    struct ids outputs = graph->regions.at[SNUG_MAIN_REGION].outputs;
    bool is_needed = false;
    for (size_t i = 0; i < outputs.count; i++)
        is_needed |= outputs.at[i] == id;
    for (size_t i = 0; i < tensor->readers.count; i++)
        is_needed |= !(done >> tensor->readers.at[i] & 1);
    return is_needed && (tensor->producer == SNUG_NONE || done >> tensor->producer & 1);
}

/* SNUG_UNSET if the operator cannot run yet. */
static uint64_t height_of_step(const snug_graph *graph, uint32_t id, uint32_t done)
{
    const struct op *op = &graph->ops.at[id];
    uint64_t height = 0;
    for (size_t i = 0; i < op->predecessors.count; i++)
        if (!(done >> op->predecessors.at[i] & 1))
            return SNUG_UNSET;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        if (graph->tensors.at[t].producer == id || is_live(graph, t, done))
            height += graph->tensors.at[t].bytes;
    if (op->sharing_count && !is_live(graph, op->sharing->input, done | 1U << id))
        height -= graph->tensors.at[op->sharing->input].bytes;
    return height;
}

uint64_t least_peak_by_brute_force(const snug_graph *graph)
{
    static uint64_t least[1 << 16]; /* For each set of operators that have run. */
    uint32_t all = (1U << graph->ops.count) - 1;
    least[0] = 0;
    for (uint32_t done = 1; done <= all; done++) {
        least[done] = SNUG_UNSET;
        for (uint32_t last = 0; last < graph->ops.count; last++) {
            uint32_t before = done & ~(1U << last);
            uint64_t height = before != done && least[before] != SNUG_UNSET
                                  ? height_of_step(graph, last, before)
                                  : SNUG_UNSET;
            least[done] = MIN(least[done], MAX(least[before], height));
        }
    }
    return least[all];
}
