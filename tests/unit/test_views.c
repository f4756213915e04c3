/* Views cost nothing: a graph with views put in plans as the graph without them. */
#include "ir/plan/plan.h"
#include "support/execute.h"
#include "support/promises.h"
#include "support/random_graph.h"
#include "support/round_trip.h"
#include "support/seeds.h"

enum {
    MAX_OPERANDS = 4
};

enum view_kinds {
    WHOLE = 1,
    SLICES = 2,
    ALIASES = 4 /* Of any size, and of any tensor. */
};

struct inserter {
    snug_graph *graph;
    uint64_t random;
    unsigned kinds;
    uint32_t *latest; /* For each of the plain graph's tensors: its latest view, or itself. */
};

static uint32_t add_view(struct inserter *inserter, uint32_t input, bool is_whole)
{
    const struct tensor base = inserter->graph->tensors.at[input];
    snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    snug_sharing way = {SNUG_SHARING_VIEW, 0, input, true, 0};
    tensor.bytes = base.bytes;
    if (inserter->kinds & ALIASES && pick(&inserter->random, 2)) {
        way.kind = SNUG_SHARING_ALIAS;
        tensor.bytes = is_whole ? base.bytes : 1 + pick(&inserter->random, 1000);
    } else if (inserter->kinds & SLICES && !is_whole) {
        way.bytes = pick(&inserter->random, base.bytes);
        tensor.bytes = 1 + pick(&inserter->random, base.bytes - way.bytes);
    }
    OK(snug_graph_add_tensor(inserter->graph, &tensor, &way.output, NULL));
    op.inputs = &input, op.outputs = &way.output, op.sharing = &way;
    op.input_count = op.output_count = op.sharing_count = 1;
    op.flops = pick(&inserter->random, 100);
    OK(snug_graph_add_op(inserter->graph, &op, NULL, NULL));
    return way.output;
}

/* The tensor, an old view of it, or a chain of new ones. Some of those are never read. */
static uint32_t name_for(struct inserter *inserter, uint32_t tensor, bool is_whole)
{
    if (tensor == SNUG_NONE || !inserter->graph->tensors.at[tensor].bytes ||
        inserter->graph->tensors.at[tensor].non_reusable ||
        (!is_value(inserter->graph, tensor) && !(inserter->kinds & ALIASES)))
        return tensor;
    uint32_t name = is_whole || pick(&inserter->random, 2) ? tensor : inserter->latest[tensor];
    while (pick(&inserter->random, 2))
        name = inserter->latest[tensor] = add_view(inserter, name, is_whole);
    return pick(&inserter->random, 8) ? name : tensor;
}

static void copy_op(struct inserter *inserter, const struct op *plain)
{
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    uint32_t inputs[MAX_OPERANDS];
    snug_sharing sharing[MAX_OPERANDS];
    for (size_t i = 0; i < plain->sharing_count; i++)
        sharing[i] = plain->sharing[i];
    for (size_t i = 0; i < plain->inputs.count; i++) {
        size_t first = 0;
        while (plain->inputs.at[first] != plain->inputs.at[i])
            first++;
        inputs[i] = first < i && plain->sharing_count
                        ? inputs[first]
                        : name_for(inserter, plain->inputs.at[i], plain->sharing_count);
        for (size_t s = 0; s < plain->sharing_count; s++)
            if (plain->sharing[s].input == plain->inputs.at[i])
                sharing[s].input = inputs[i];
    }
    op.inputs = inputs, op.input_count = plain->inputs.count;
    op.outputs = plain->outputs.at, op.output_count = plain->outputs.count;
    op.scratch = plain->scratch.at, op.scratch_count = plain->scratch.count;
    op.sharing = sharing, op.sharing_count = plain->sharing_count;
    op.flops = plain->flops;
    OK(snug_graph_add_op(inserter->graph, &op, NULL, NULL));
}

static snug_graph *with_views(const snug_graph *plain, uint64_t seed, unsigned kinds)
{
    const struct region *main = &plain->regions.at[SNUG_MAIN_REGION];
    struct inserter inserter = {.random = seed, .kinds = kinds};
    uint32_t outputs[MAX_OPERANDS];
    snug_error err;
    inserter.latest = calloc(plain->tensors.count, sizeof *inserter.latest);
    REQUIRE(inserter.latest, "out of memory");
    OK(snug_graph_create(NULL, &inserter.graph, NULL));
    for (uint32_t t = 0; t < plain->tensors.count; t++) {
        snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
        tensor.bytes = plain->tensors.at[t].bytes;
        tensor.storage = plain->tensors.at[t].storage;
        tensor.alignment = plain->tensors.at[t].alignment;
        tensor.non_reusable = plain->tensors.at[t].non_reusable;
        OK(snug_graph_add_tensor(inserter.graph, &tensor, &inserter.latest[t], NULL));
    }
    FOR_EACH (const struct op, op, plain->ops)
        copy_op(&inserter, op);
    for (size_t i = 0; i < main->outputs.count; i++)
        outputs[i] = name_for(&inserter, main->outputs.at[i], false);
    OK(snug_graph_set_ends(inserter.graph, SNUG_MAIN_REGION, main->inputs.at, main->inputs.count,
                           outputs, main->outputs.count, NULL));
    REQUIRE(snug_graph_finish(inserter.graph, &err) == SNUG_OK, "%s", err.message);
    free(inserter.latest);
    return inserter.graph;
}

static size_t remade_views(const snug_graph *graph, const snug_plan *plan)
{
    size_t count = 0;
    FOR_EACH (const snug_step, step, plan->steps)
        count += step->is_rerun && snug_is_view_op(graph, &graph->ops.at[step->op]);
    return count;
}

static void require_sound(const snug_graph *graph, const snug_plan *plan, snug_options options)
{
    snug_error err;
    options.capacity = plan->info.needed;
    REQUIRE(snug_check_plan(graph, plan, &options, &err) == SNUG_OK, "%s", err.message);
    require_promises_kept(graph, plan, &options);
    REQUIRE(execute_plan(graph, plan) == execute_as_given(graph), "it computes something else");
    require_round_trip(graph, plan, &options);
}

/* Returns what the plain graph needs. In an arena, the rest of a slice's base may be reused, so
 * slices can do better. */
static uint64_t compare(const snug_graph *plain, const snug_graph *viewed, snug_options options,
                        bool may_gain, uint64_t seed, size_t *remade)
{
    snug_plan *expected, *plan;
    snug_error err = {0};
    snug_status wanted = snug_plan_graph(plain, &options, &expected, NULL),
                status = snug_plan_graph(viewed, &options, &plan, &err);
    REQUIRE(status == wanted || (may_gain && wanted != SNUG_OK && status <= SNUG_OUT_OF_BUDGET),
            "seed %" PRIu64 ": %d, not %d: %s", seed, status, wanted, err.message);
    uint64_t needed = expected ? expected->info.needed : 0;
    if (expected) {
        REQUIRE(plan, "seed %" PRIu64 ": no plan", seed);
        double added = plan->info.added_flops, wanted_added = expected->info.added_flops;
        REQUIRE((plan->info.needed == needed && added == wanted_added) ||
                    (may_gain && (plan->info.needed < needed || added < wanted_added)),
                "seed %" PRIu64 ": %" PRIu64 " bytes and %g flops, not %" PRIu64 " and %g", seed,
                plan->info.needed, added, needed, wanted_added);
    }
    if (plan) {
        require_sound(viewed, plan, options);
        *remade += remade_views(viewed, plan);
    }
    snug_plan_destroy(expected);
    snug_plan_destroy(plan);
    return needed;
}

TEST(views_change_neither_the_size_nor_the_added_flops)
{
    size_t remade = 0;
    for (uint64_t seed = first_seed(); seed < first_seed() + seed_count(400); seed++) {
        uint64_t random = seed;
        unsigned features =
            WITH_COSTS | WITH_LONG_LIVES |
            (pick(&random, EVERY_GRAPH_FEATURE + 1) &
             (WITH_SHARING | WITH_SCRATCH | WITH_STATE | WITH_WEIGHTS | WITH_ALIGNED));
        unsigned kinds = WHOLE | pick(&random, 8);
        snug_graph *plain = random_graph(seed, features), *viewed = with_views(plain, seed, kinds);
        snug_options options = SNUG_OPTIONS_INIT;
        options.effort = pick(&random, 2);
        options.threads = 1;
        options.keep_order = !pick(&random, 3);
        options.keep_inputs = !pick(&random, 3);
        options.live_bytes = pick(&random, 2);
        options.alignment = options.live_bytes || !(kinds & SLICES) ? 1U << pick(&random, 3) : 1;
        bool may_gain = kinds & SLICES && !options.live_bytes;
        uint64_t needed = compare(plain, viewed, options, may_gain, seed, &remade);
        options.recompute = true;
        options.capacity = needed - MIN(needed, 1 + pick(&random, needed / 5));
        compare(plain, viewed, options, may_gain, seed, &remade);
        snug_graph_destroy(plain);
        snug_graph_destroy(viewed);
    }
    REQUIRE(remade, "no view was ever made again");
}

TEST(a_graph_that_fails_to_finish_keeps_its_aliases)
{
    snug_graph *graph;
    snug_plan *plan;
    snug_error err;
    snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    snug_sharing way = {.kind = SNUG_SHARING_ALIAS};
    OK(snug_graph_create(NULL, &graph, NULL));
    tensor.bytes = 8;
    OK(snug_graph_add_tensor(graph, &tensor, &way.input, NULL));
    tensor.bytes = 800;
    OK(snug_graph_add_tensor(graph, &tensor, &way.output, NULL));
    op.inputs = &way.input, op.outputs = &way.output, op.sharing = &way;
    op.input_count = op.output_count = op.sharing_count = 1;
    OK(snug_graph_add_op(graph, &op, NULL, NULL));
    OK(snug_graph_set_ends(graph, SNUG_MAIN_REGION, NULL, 0, &way.output, 1, NULL));
    REFUSED(snug_graph_finish(graph, &err), SNUG_BAD_INPUT, "nothing writes it");
    OK(snug_graph_set_ends(graph, SNUG_MAIN_REGION, &way.input, 1, &way.output, 1, NULL));
    OK(snug_graph_finish(graph, NULL));
    OK(snug_plan_graph(graph, NULL, &plan, NULL));
    assert_int_equal(plan->info.needed, 8);
    assert_int_equal(plan->buffers.at[plan->blocks.at[0].outputs.at[0]].tensor, way.input);
    snug_plan_destroy(plan);
    snug_graph_destroy(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_change_neither_the_size_nor_the_added_flops),
        cmocka_unit_test(a_graph_that_fails_to_finish_keeps_its_aliases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
