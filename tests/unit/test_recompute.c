/* Recomputation, against exhaustive search and against a runtime. */
#include "support/cheapest_reruns.h"
#include "support/execute.h"
#include "support/failing.h"
#include "support/random_graph.h"
#include "support/random_target.h"
#include "support/seeds.h"

static snug_options recomputing(uint32_t effort)
{
    snug_options options = SNUG_OPTIONS_INIT;
    options.recompute = true;
    options.effort = effort;
    options.threads = 1;
    return options;
}

/* SNUG_UNSET if the graph asks for the impossible. */
static uint64_t need_without_reruns(const snug_graph *graph, snug_options options)
{
    snug_plan *plan;
    options.recompute = false;
    options.effort = options.target ? 0 : 2;
    uint64_t needed =
        snug_plan_graph(graph, &options, &plan, NULL) == SNUG_OK ? plan->info.needed : SNUG_UNSET;
    snug_plan_destroy(plan);
    return needed;
}

struct score {
    unsigned possible, fitted, optimal;
};

/* False once nothing can fit. */
static bool compare_with_optimum(const snug_graph *graph, snug_options options, uint64_t seed,
                                 struct score *score)
{
    uint64_t least = cheapest_reruns(graph, options.capacity);
    snug_plan *plan;
    snug_status status = snug_plan_graph(graph, &options, &plan, NULL);
    assert_in_range(status, SNUG_OK, SNUG_OUT_OF_BUDGET);
    REQUIRE(status != SNUG_NO_FIT || least == SNUG_UNSET, "seed %" PRIu64 ": a false proof", seed);
    REQUIRE(status != SNUG_OK || (plan->info.needed <= options.capacity &&
                                  (uint64_t)plan->info.added_flops >= least),
            "seed %" PRIu64 ": better than the optimum", seed);
    score->possible += least != SNUG_UNSET;
    score->fitted += status == SNUG_OK;
    score->optimal += status == SNUG_OK && (uint64_t)plan->info.added_flops == least;
    snug_plan_destroy(plan);
    return least != SNUG_UNSET;
}

/* The optimum counts live bytes, so now and then no packing reaches it. */
TEST(small_graphs_mostly_get_the_optimum_and_never_less)
{
    struct score score = {0};
    for (uint64_t seed = 0; seed < seed_count(60); seed++) {
        snug_graph *graph = random_round_trip(seed, MAX_EXHAUSTIVE_OPS - (uint32_t)(seed % 2));
        snug_options options = recomputing(4);
        options.capacity = need_without_reruns(graph, options) - 1;
        while (compare_with_optimum(graph, options, seed, &score))
            options.capacity -= 2;
        snug_graph_destroy(graph);
    }
    print_message("Of %u cases that can fit, %u did, %u at the optimum.\n", score.possible,
                  score.fitted, score.optimal);
    assert_true(score.possible > 100);
    assert_true(score.fitted >= score.possible * 97 / 100);
    assert_true(score.optimal >= score.possible * 93 / 100);
}

/* A view does no work, and may be made before its turn. */
static void require_given_order(const snug_graph *graph, const snug_plan *plan)
{
    const uint32_t *next = graph->regions.at[SNUG_MAIN_REGION].order.at;
    for (uint32_t now = 0; now < plan->steps.count; now = plan->steps.at[now].end) {
        const snug_step *step = &plan->steps.at[now];
        if (step->kind != SNUG_STEP_OP || step->is_rerun ||
            snug_is_view_op(graph, &graph->ops.at[step->op]))
            continue;
        while (snug_is_view_op(graph, &graph->ops.at[*next]))
            next++;
        assert_int_equal(step->op, *next++);
    }
}

/* Asks for a byte less each time, and returns how many of the plans had reruns. */
static unsigned squeeze_and_run(const snug_graph *graph, snug_options options, uint64_t seed)
{
    uint64_t needed = need_without_reruns(graph, options);
    unsigned with_reruns = 0;
    for (snug_status status = SNUG_OK; status == SNUG_OK && needed && needed != SNUG_UNSET;) {
        snug_plan *plan;
        snug_error err;
        options.capacity = needed - 1;
        status = snug_plan_graph(graph, &options, &plan, &err);
        REQUIRE(status <= SNUG_OUT_OF_BUDGET, "seed %" PRIu64 ": %s", seed, err.message);
        if (!plan)
            break;
        needed = plan->info.needed;
        assert_int_equal(status == SNUG_OK, needed <= options.capacity);
        REQUIRE(execute_plan(graph, plan) ==
                    (options.target ? execute_unplanned : execute_as_given)(graph),
                "seed %" PRIu64, seed);
        if (options.keep_order)
            require_given_order(graph, plan);
        with_reruns += plan->info.rerun_count > 0;
        snug_plan_destroy(plan);
    }
    return with_reruns;
}

static unsigned try_seed(uint64_t seed, const snug_target *target)
{
    uint64_t random = seed;
    snug_graph *graph = random_graph(seed, pick(&random, 256) | WITH_LONG_LIVES);
    snug_options options = recomputing(!target);
    options.target = target;
    options.share = (snug_share)pick(&random, 4);
    options.alignment = pick(&random, 4) ? 1 : 4;
    options.keep_inputs = !pick(&random, 4);
    options.keep_order = !pick(&random, 3);
    unsigned with_reruns = graph ? squeeze_and_run(graph, options, seed) : 0;
    snug_graph_destroy(graph);
    return with_reruns;
}

TEST(a_capacity_does_not_refuse_a_graph_whose_given_order_is_impossible)
{
    try_seed(2542, NULL);
}

TEST(plans_with_reruns_compute_what_the_graph_does)
{
    unsigned with_reruns = 0;
    for (uint64_t seed = 0; seed < seed_count(1000); seed++)
        with_reruns += try_seed(seed, NULL);
    print_message("%u plans had reruns.\n", with_reruns);
    assert_true(with_reruns > 300);
}

TEST(plans_with_reruns_for_a_target_compute_it_too)
{
    unsigned with_reruns = 0;
    for (uint64_t seed = 0; seed < seed_count(80); seed++) {
        snug_target *target = two_memories(4 + seed % 12, 2, 1 + (uint32_t)seed % 3);
        with_reruns += try_seed(seed, target);
        snug_target_destroy(target);
    }
    print_message("%u plans had reruns.\n", with_reruns);
    assert_true(with_reruns > 15);
}

TEST(what_one_operator_needs_is_never_overstated)
{
    for (uint64_t seed = 0; seed < seed_count(3000); seed++) {
        snug_graph *graph = random_graph(seed, seed % 256);
        snug_options options = recomputing(2);
        snug_plan *plan = NULL;
        snug_error err;
        options.share = (snug_share)(seed / 256 % 4);
        options.capacity = graph ? need_without_reruns(graph, options) : SNUG_UNSET;
        REQUIRE(options.capacity == SNUG_UNSET ||
                    snug_plan_graph(graph, &options, &plan, &err) != SNUG_NO_FIT,
                "seed %" PRIu64 ": %s", seed, err.message);
        snug_plan_destroy(plan);
        snug_graph_destroy(graph);
    }
}

TEST(threads_do_not_change_the_plan)
{
    for (uint64_t seed = 0; seed < seed_count(6); seed++) {
        snug_graph *graph = random_round_trip(seed, 60);
        snug_options options = recomputing(2);
        snug_plan *alone, *together;
        options.capacity = need_without_reruns(graph, options) * 4 / 5;
        snug_status status = snug_plan_graph(graph, &options, &alone, NULL);
        options.threads = 4;
        assert_int_equal(snug_plan_graph(graph, &options, &together, NULL), status);
        assert_true(alone->info.rerun_count > 0);
        assert_int_equal(alone->steps.count, together->steps.count);
        for (size_t i = 0; i < alone->steps.count; i++)
            assert_int_equal(alone->steps.at[i].op, together->steps.at[i].op);
        for (size_t i = 0; i < alone->buffers.count; i++)
            assert_int_equal(alone->buffers.at[i].offset, together->buffers.at[i].offset);
        snug_plan_destroy(alone);
        snug_plan_destroy(together);
        snug_graph_destroy(graph);
    }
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

struct timed_case {
    snug_graph *graph;
    snug_options options;
};

static snug_status use_reruns_for_target(const void *subject, const snug_allocator *allocator)
{
    const struct timed_case *timed = subject;
    snug_options options = timed->options;
    snug_plan *plan;
    options.allocator = allocator;
    snug_status status = snug_plan_graph(timed->graph, &options, &plan, NULL);
    assert_true(status != SNUG_OK || plan->info.rerun_count);
    snug_plan_destroy(plan);
    return status;
}

TEST(allocations_may_fail_in_recomputation_for_a_target)
{
    snug_target *target = two_memories(0, 2, 2);
    struct timed_case timed = {random_round_trip(1, 16), recomputing(0)};
    timed.options.capacity = need_without_reruns(timed.graph, timed.options) * 7 / 8;
    timed.options.keep_order = true;
    timed.options.target = target;
    fail_each_allocation(use_reruns_for_target, &timed, "reruns for a target");
    snug_graph_destroy(timed.graph);
    snug_target_destroy(target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_graphs_mostly_get_the_optimum_and_never_less),
        cmocka_unit_test(plans_with_reruns_compute_what_the_graph_does),
        cmocka_unit_test(a_capacity_does_not_refuse_a_graph_whose_given_order_is_impossible),
        cmocka_unit_test(plans_with_reruns_for_a_target_compute_it_too),
        cmocka_unit_test(what_one_operator_needs_is_never_overstated),
        cmocka_unit_test(threads_do_not_change_the_plan),
        cmocka_unit_test(allocations_may_fail_in_recomputation),
        cmocka_unit_test(allocations_may_fail_in_recomputation_for_a_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
