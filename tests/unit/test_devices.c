/* Sharding random programs, with regions, state, pins and required sharing. */
#include "support/execute.h"
#include "support/random_graph.h"
#include "support/seeds.h"
#include "transform/shard/shard.h"

static const char *labels_for(snug_graph *graph, struct ids operands)
{
    const char *labels = "";
    for (size_t i = 0; i < operands.count; i++)
        labels = snug_format(&graph->pool, "%s%s%s", labels, i ? "," : "",
                             operands.at[i] == SNUG_NONE ? "" : "a");
    return labels;
}

/* Each tensor becomes a vector of bytes, and most operators can be split along it. */
static void give_axes(snug_graph *graph, uint64_t random)
{
    for (size_t t = 0; t < graph->tensors.count; t++) {
        struct tensor *tensor = &graph->tensors.at[t];
        tensor->shape = snug_copy(&graph->pool, &tensor->bytes, sizeof tensor->bytes);
        tensor->rank = 1;
    }
    for (size_t o = 0; o < graph->ops.count; o++) {
        struct op *op = &graph->ops.at[o];
        op->flops = 1e10;
        if (op->inputs.count && op->outputs.count && next_random(&random) % 4)
            op->axes = snug_format(&graph->pool, "%s->%s", labels_for(graph, op->inputs),
                                   labels_for(graph, op->outputs));
    }
}

static void require_sound(const snug_graph *graph, const snug_sharded *sharded, uint64_t seed)
{
    const snug_sharded_info *info = snug_sharded_get_info(sharded);
    REQUIRE(execute_plan(info->graph, info->plan) == execute_apart(info->graph, info->plan),
            "seed %" PRIu64, seed);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        REQUIRE(info->graph->tensors.at[t].bytes *
                        parts_of(&sharded->mesh, sharded->layouts.at[t]) ==
                    graph->tensors.at[t].bytes,
                "seed %" PRIu64, seed);
    for (size_t i = 0; i < info->conversion_count; i++) {
        const struct op *op = &info->graph->ops.at[snug_sharded_get_conversion(sharded, i)->op];
        REQUIRE(is_value(info->graph, op->outputs.at[0]) ||
                    is_weight(graph, snug_sharded_get_conversion(sharded, i)->tensor),
                "seed %" PRIu64, seed);
    }
}

TEST(whatever_can_be_planned_can_be_sharded)
{
    unsigned converted = 0, shrunk = 0, reran = 0;
    for (uint64_t seed = 0; seed < seed_count(256); seed++) {
        unsigned features = (unsigned)seed % WITH_LONG_LIVES;
        snug_graph *graph = random_graph(seed, features);
        snug_mesh mesh = {sizeof mesh, (uint32_t[]){2, 2}, 1 + seed % 3 / 2, false};
        snug_options options = SNUG_OPTIONS_INIT;
        snug_plan *plan = NULL;
        snug_sharded *ample, *tight, *again;
        snug_error err;
        options.effort = options.threads = 1;
        if (graph && snug_plan_graph(graph, &options, &plan, NULL) == SNUG_OK) {
            give_axes(graph, seed);
            REQUIRE(snug_shard_graph(graph, &mesh, &options, &ample, &err) == SNUG_OK,
                    "seed %" PRIu64 ": %s", seed, err.message);
            require_sound(graph, ample, seed);
            REQUIRE(ample->info.seconds == ample->info.with_any_memory ||
                        features & (WITH_ALIASES | WITH_REQUIRED_SHARING),
                    "seed %" PRIu64, seed);
            options.capacity = ample->plan->info.needed * 15 / 16;
            snug_status status = snug_shard_graph(graph, &mesh, &options, &tight, &err);
            REQUIRE(tight && (status == SNUG_OK) == (tight->plan->info.needed <= options.capacity),
                    "seed %" PRIu64 ": %s", seed, err.message);
            require_sound(graph, tight, seed);
            options.recompute = true;
            snug_status with_reruns = snug_shard_graph(graph, &mesh, &options, &again, &err);
            REQUIRE(again &&
                        (with_reruns == SNUG_OK) == (again->plan->info.needed <= options.capacity),
                    "seed %" PRIu64 ": %s", seed, err.message);
            REQUIRE(status != SNUG_OK ||
                        (with_reruns == SNUG_OK && again->info.seconds <= tight->info.seconds),
                    "seed %" PRIu64, seed);
            require_sound(graph, again, seed);
            reran += again->plan->info.rerun_count > 0;
            snug_sharded_destroy(again);
            converted += ample->info.conversion_count > 0;
            shrunk += status == SNUG_OK;
            snug_sharded_destroy(ample);
            snug_sharded_destroy(tight);
        }
        snug_plan_destroy(plan);
        snug_graph_destroy(graph);
    }
    REQUIRE(converted > 50 && shrunk > 10 && reran > 0, "%u converted, %u shrunk, %u with reruns",
            converted, shrunk, reran);
}

TEST(a_mesh_is_validated)
{
    snug_graph *graph = random_graph(0, 0);
    snug_mesh mesh = {sizeof mesh, (uint32_t[]){2, 0, 2, 2}, 4, false};
    snug_sharded *sharded;
    snug_error err;
    REFUSED(snug_shard_graph(graph, NULL, NULL, &sharded, &err), SNUG_BAD_INPUT,
            "one to three axes");
    REFUSED(snug_shard_graph(graph, &mesh, NULL, &sharded, &err), SNUG_BAD_INPUT,
            "one to three axes");
    mesh.axis_count = 2;
    REFUSED(snug_shard_graph(graph, &mesh, NULL, &sharded, &err), SNUG_BAD_INPUT, "1 to 2^20");
    REFUSED(snug_shard_graph(NULL, &mesh, NULL, &sharded, &err), SNUG_BAD_INPUT, "not finished");
    assert_null(sharded);
    snug_graph_destroy(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_can_be_planned_can_be_sharded),
        cmocka_unit_test(a_mesh_is_validated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
