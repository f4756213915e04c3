/* Fails allocation 1, then 2, and so on, until a run meets no failure. */
#include <stdio.h>

#include "support/cheapest_reruns.h"
#include "support/failing.h"
#include "support/random_buffers.h"
#include "support/random_heap.h"

#define STORED EXAMPLES "/../tests/e2e/stored/"

static bool discard(__attribute__((unused)) void *context, __attribute__((unused)) const void *data,
                    __attribute__((unused)) size_t size)
{
    return true;
}

static snug_status use_model(const void *subject, const snug_allocator *allocator)
{
    const char *path = subject;
    snug_load_options load = SNUG_LOAD_OPTIONS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *model;
    snug_plan *plan = NULL;
    const char *saved = "allocation-plan.json";
    const snug_dimension batch = {"batch", 2};
    load.dimensions = &batch;
    load.dimension_count = strstr(path, ".onnx") != NULL;
    load.allocator = options.allocator = allocator;
    options.threads = 1;
    snug_status status = snug_model_load(path, &load, &model, NULL);
    if (status == SNUG_OK)
        status = snug_model_plan(model, &options, &plan, NULL);
    for (snug_output output = 0; output < SNUG_OUTPUT_SUMMARY && status == SNUG_OK; output++) {
        bool applies = output == SNUG_OUTPUT_MODEL
                           ? strstr(path, ".tflite") || strstr(path, ".onnx")
                           : output != SNUG_OUTPUT_GRAPH || !strstr(path, ".csv");
        status = applies ? snug_model_write(model, plan, output, discard, NULL, NULL) : SNUG_OK;
    }
    /* The report includes the summary. */
    for (snug_output view = SNUG_OUTPUT_REPORT; view <= SNUG_OUTPUT_PICTURE && status == SNUG_OK;
         view++)
        status = snug_model_write(model, plan, view, discard, NULL, NULL);
    if (status == SNUG_OK)
        status = snug_model_write(model, plan, SNUG_OUTPUT_JSON, discard, NULL, NULL);
    if (status == SNUG_OK)
        status = snug_model_save(model, plan, &saved, 1, NULL);
    if (status == SNUG_OK)
        status = snug_model_check(model, saved, &options, NULL, NULL);
    remove(saved);
    snug_plan_destroy(plan);
    snug_model_destroy(model);
    return status;
}

TEST(any_allocation_may_fail_and_nothing_leaks)
{
    static const char *const PATHS[] = {EXAMPLES "/tiny_cnn.tflite", EXAMPLES "/graph.json",
                                        EXAMPLES "/buffers.csv", EXAMPLES "/digits.ini",
                                        EXAMPLES "/attention.onnx"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++)
        fail_each_allocation(use_model, PATHS[i], PATHS[i]);
}

/* Only the small graph file is planned, as the summary plans again for each batch that it tries. */
static snug_status use_training(const void *subject, const snug_allocator *allocator)
{
    const char *path = subject;
    const char *frozen = "*bias*";
    snug_train_options training = {sizeof training, 2, SNUG_OPTIMIZER_ADAM, &frozen, 1, 16};
    snug_load_options load = {sizeof load, .allocator = allocator, .train = &training};
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *model;
    snug_plan *plan = NULL;
    options.allocator = allocator;
    options.threads = 1;
    options.effort = 0;
    options.capacity = (uint64_t)1 << 50; /* The first batch that is tried fits, and is the last. */
    snug_status status = snug_model_load(path, &load, &model, NULL);
    if (status == SNUG_OK && strstr(path, ".json"))
        status = snug_model_plan(model, &options, &plan, NULL);
    if (status == SNUG_OK && plan)
        status = snug_model_write(model, plan, SNUG_OUTPUT_REPORT, discard, NULL, NULL);
    snug_plan_destroy(plan);
    snug_model_destroy(model);
    return status;
}

TEST(allocations_may_fail_in_a_training_step)
{
    fail_each_allocation(use_training, EXAMPLES "/digits.ini", "expansion");
    fail_each_allocation(use_training, STORED "forward-1.json", "summary");
}

static snug_status use_target(const void *path, const snug_allocator *allocator)
{
    snug_load_options load = SNUG_LOAD_OPTIONS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_target *target;
    snug_model *model = NULL;
    snug_plan *plan = NULL;
    const char *saved[] = {"allocation-tiers.json", "allocation-tiers.h"};
    load.allocator = options.allocator = allocator;
    options.threads = 1;
    options.effort = 0;
    snug_status status = snug_target_load(STORED "target-1.json", allocator, &target, NULL);
    options.target = target;
    if (status == SNUG_OK)
        status = snug_model_load(path, &load, &model, NULL);
    if (status == SNUG_OK)
        status = snug_model_plan(model, &options, &plan, NULL);
    if (status == SNUG_OK)
        status = snug_model_write(model, plan, SNUG_OUTPUT_REPORT, discard, NULL, NULL);
    if (status == SNUG_OK)
        status = snug_model_save(model, plan, saved, COUNT_OF(saved), NULL);
    if (status == SNUG_OK)
        status = snug_model_check(model, saved[0], &options, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        remove(saved[i]);
    snug_plan_destroy(plan);
    snug_model_destroy(model);
    snug_target_destroy(target);
    return status;
}

TEST(allocations_may_fail_with_a_target)
{
    fail_each_allocation(use_target, STORED "tiers-graph-1.json", "target");
}

static snug_status use_devices(const void *path, const snug_allocator *allocator)
{
    snug_load_options load = SNUG_LOAD_OPTIONS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_mesh mesh = {sizeof mesh, (uint32_t[]){2}, 1, false};
    snug_model *model;
    snug_sharded *sharded = NULL;
    const char *saved = "allocation-sharding.json";
    load.allocator = options.allocator = allocator;
    options.threads = 1;
    options.effort = 0;
    options.capacity = 800;
    snug_status status = snug_model_load(path, &load, &model, NULL);
    if (status == SNUG_OK)
        status = snug_model_shard(model, &mesh, &options, &sharded, NULL);
    if (status == SNUG_OK) {
        assert_int_equal(snug_sharded_get_conversion(sharded, 0)->kind, SNUG_ALL_REDUCE);
        assert_null(
            snug_sharded_get_conversion(sharded, snug_sharded_get_info(sharded)->conversion_count));
        assert_int_equal(*snug_sharded_get_layout(sharded, 1), 1);
        status = snug_sharded_write(model, sharded, SNUG_OUTPUT_SUMMARY, discard, NULL, NULL);
    }
    if (status == SNUG_OK)
        status = snug_sharded_save(model, sharded, &saved, 1, NULL);
    remove(saved);
    snug_sharded_destroy(sharded);
    snug_model_destroy(model);
    return status;
}

TEST(allocations_may_fail_in_sharding_a_model)
{
    fail_each_allocation(use_devices, STORED "axes-graph-1.json", "devices");
}

static snug_status use_reruns(const void *graph, const snug_allocator *allocator)
{
    snug_options options = SNUG_OPTIONS_INIT;
    snug_plan *plan;
    options.allocator = allocator;
    options.threads = options.effort = 1;
    OK(snug_plan_graph(graph, NULL, &plan, NULL));
    options.capacity = snug_plan_get_info(plan)->needed * 7 / 8;
    options.recompute = true;
    snug_plan_destroy(plan);
    snug_status status = snug_plan_graph(graph, &options, &plan, NULL);
    assert_true(status != SNUG_OK || snug_plan_get_info(plan)->rerun_count);
    snug_plan_destroy(plan);
    return status;
}

TEST(allocations_may_fail_in_recomputation)
{
    snug_graph *graph = random_round_trip(1, 16);
    fail_each_allocation(use_reruns, graph, "reruns");
    snug_graph_destroy(graph);
}

struct packing_job {
    const struct random_buffers *problem;
    const char *without;
    snug_packing *packing;
};

static snug_status use_packer(const void *subject, const snug_allocator *allocator)
{
    static uint64_t offsets[MAX_BUFFERS];
    const struct packing_job *job = subject;
    snug_options options = SNUG_OPTIONS_INIT;
    options.allocator = allocator;
    options.threads = options.effort = 1;
    options.without = job->without;
    return snug_pack(&job->problem->view, &options, offsets, job->packing, NULL);
}

/* Takes the first few problems on which the technique that is left does better than the passes. */
static void fail_inside(const char *without, struct buffer_recipe recipe)
{
    for (uint64_t seed = 0, tried = 0; tried < 3; seed++) {
        snug_packing greedy = SNUG_PACKING_INIT, improved = SNUG_PACKING_INIT;
        struct packing_job job = {random_buffers(seed, recipe), "search,windows", &greedy};
        assert_true(seed < 1000);
        OK(use_packer(&job, NULL));
        job = (struct packing_job){job.problem, without, &improved};
        OK(use_packer(&job, NULL));
        if (improved.size < greedy.size && improved.size == improved.lower_bound) {
            fail_each_allocation(use_packer, &job, without);
            tried++;
        }
    }
}

TEST(allocations_may_fail_in_the_search)
{
    fail_inside("windows", (struct buffer_recipe){24, 14, 6, 30, 0});
    fail_inside("windows", (struct buffer_recipe){7, 4, 4, 6, ALL_BUFFER_FEATURES});
}

TEST(allocations_may_fail_in_windows)
{
    fail_inside("search", (struct buffer_recipe){30, 40, 6, 30, WITH_PINS | WITH_GAPS});
}

static snug_status use_heap(const void *algorithm, const snug_allocator *allocator)
{
    struct random_heap made;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *model = NULL;
    options.threads = 1;
    snug_status status = random_heap(1, allocator, &made);
    if (status == SNUG_OK)
        status = snug_heap_simulate(made.heap, algorithm, &options, NULL, NULL);
    if (status == SNUG_OK)
        status = snug_model_of_heap(made.heap, "heap", &model, NULL);
    if (status == SNUG_OK)
        status = snug_model_write(model, NULL, SNUG_OUTPUT_TRACE, discard, NULL, NULL);
    snug_model_destroy(model);
    snug_heap_destroy(made.heap);
    return status;
}

static snug_status read_trace(const void *text, const snug_allocator *allocator)
{
    snug_load_options load = {sizeof load, "trace", .allocator = allocator};
    snug_model *model;
    snug_status status = snug_model_read(text, strlen(text), "trace", &load, &model, NULL);
    snug_model_destroy(model);
    return status;
}

TEST(allocations_may_fail_in_the_heap)
{
    snug_heap_algorithm all[] = {{snug_heap_solver, NULL},
                                 {snug_heap_size_runs, NULL},
                                 {snug_heap_temporal, NULL},
                                 {NULL, NULL}};
    fail_each_allocation(use_heap, &(snug_heap_algorithm){snug_heap_best_of, all}, "heap");
    fail_each_allocation(read_trace, "event,id,size,with\nalloc,a,1,\nshare,b,,a\nfree,a\nfree,b\n",
                         "trace");
}

static void a_failure_can_be_told_with_no_allocator(void **state)
{
    (void)state;
    snug_error failure = {.status = SNUG_NO_MEMORY};
    assert_int_equal(snug_error_write_json(&failure, discard, NULL, NULL), SNUG_OK);
    assert_int_equal(snug_error_write_json(&failure, NULL, NULL, NULL), SNUG_BAD_INPUT);
    assert_int_equal(snug_error_write_json(NULL, discard, NULL, NULL), SNUG_BAD_INPUT);
    failure.status = SNUG_OK;
    assert_int_equal(snug_error_write_json(&failure, discard, NULL, NULL), SNUG_BAD_INPUT);
    failure.status = (snug_status)(SNUG_INTERNAL + 1);
    assert_int_equal(snug_error_write_json(&failure, discard, NULL, NULL), SNUG_BAD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail_and_nothing_leaks),
        cmocka_unit_test(allocations_may_fail_in_a_training_step),
        cmocka_unit_test(allocations_may_fail_with_a_target),
        cmocka_unit_test(allocations_may_fail_in_sharding_a_model),
        cmocka_unit_test(allocations_may_fail_in_recomputation),
        cmocka_unit_test(allocations_may_fail_in_the_search),
        cmocka_unit_test(allocations_may_fail_in_windows),
        cmocka_unit_test(allocations_may_fail_in_the_heap),
        cmocka_unit_test(a_failure_can_be_told_with_no_allocator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
