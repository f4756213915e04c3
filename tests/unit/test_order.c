#include "ir/plan/plan.h"
#include "schedule/order/search.h"
#include "support/random_dag.h"
#include "support/sketch.h"

static struct ordering ordered(struct pool *pool, const snug_graph *graph, uint32_t effort)
{
    snug_options options = SNUG_OPTIONS_INIT;
    struct ordering ordering;
    struct deadline deadline;
    options.share = SNUG_SHARE_INPLACE;
    options.effort = effort;
    snug_deadline_start(&deadline, &options);
    OK(snug_order(pool, &(struct order_request){graph, &options, NULL, &deadline}, &ordering));
    return ordering;
}

TEST(small_graphs_get_their_least_peak_with_a_proof)
{
    unsigned searched = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct pool pool = snug_pool(NULL);
        snug_graph *graph =
            random_dag(seed, seed % SHAPE_COUNT, 6 + seed / 8 % 8, seed / SHAPE_COUNT % 2);
        struct ordering ordering = ordered(&pool, graph, 5);
        uint64_t least = least_peak_by_brute_force(graph);
        REQUIRE(ordering.peak == least && ordering.lower_bound == least,
                "seed %" PRIu64 ": %" PRIu64 " above %" PRIu64 ", not %" PRIu64, seed,
                ordering.peak, ordering.lower_bound, least);
        searched += ordered(&pool, graph, 0).peak > least;
        snug_pool_free(&pool);
        snug_graph_destroy(graph);
    }
    assert_true(searched > 20);
}

TEST(the_plan_has_the_peak_of_its_order_and_keeps_the_given_one_if_that_is_as_good)
{
    unsigned kept = 0, changed = 0;
    for (uint64_t seed = 0; seed < 600; seed++) {
        snug_graph *graph = random_dag(seed, seed % SHAPE_COUNT, 7, seed / SHAPE_COUNT % 2);
        snug_options keeping = SNUG_OPTIONS_INIT;
        snug_plan *best, *given;
        keeping.keep_order = true;
        OK(snug_plan_graph(graph, NULL, &best, NULL));
        OK(snug_plan_graph(graph, &keeping, &given, NULL));
        uint64_t least = least_peak_by_brute_force(graph);
        bool gains = best->info.needed < given->info.needed;
        REQUIRE(best->info.lower_bound == least && best->info.needed <= given->info.needed,
                "seed %" PRIu64, seed);
        REQUIRE(snug_check_plan(graph, best, &keeping, NULL) == (gains ? SNUG_FAULT : SNUG_OK),
                "seed %" PRIu64, seed);
        kept += !gains;
        changed += gains && best->info.needed == least;
        snug_plan_destroy(best);
        snug_plan_destroy(given);
        snug_graph_destroy(graph);
    }
    assert_true(kept > 100 && changed > 100);
}

TEST(trees_are_solved_by_reduction_alone)
{
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct pool pool = snug_pool(NULL);
        snug_graph *graph = random_dag(seed, seed % 2 ? IN_TREE : OUT_TREE, 13, seed / 2 % 2);
        REQUIRE(ordered(&pool, graph, 0).peak == least_peak_by_brute_force(graph), "seed %" PRIu64,
                seed);
        snug_pool_free(&pool);
        snug_graph_destroy(graph);
    }
}

TEST(large_trees_are_proved_optimal)
{
    for (enum dag_shape shape = IN_TREE; shape <= OUT_TREE; shape++) {
        struct pool pool = snug_pool(NULL);
        snug_graph *graph = random_dag(1, shape, 20000, false);
        struct ordering ordering = ordered(&pool, graph, 3);
        assert_int_equal(ordering.peak, ordering.lower_bound);
        snug_pool_free(&pool);
        snug_graph_destroy(graph);
    }
}

TEST(larger_graphs_get_valid_orders_that_more_effort_does_not_contradict)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        struct pool pool = snug_pool(NULL);
        snug_graph *graph = random_dag(seed, seed % 3 ? TANGLE : SERIES_PARALLEL, 150, seed % 2);
        snug_options options = SNUG_OPTIONS_INIT;
        snug_plan *plan;
        struct ordering quick = ordered(&pool, graph, 0), slow = ordered(&pool, graph, 4);
        options.effort = 2;
        OK(snug_plan_graph(graph, &options, &plan, NULL));
        REQUIRE(slow.peak <= quick.peak && plan->info.lower_bound <= slow.peak &&
                    slow.lower_bound <= MIN(slow.peak, plan->info.needed),
                "seed %" PRIu64, seed);
        snug_plan_destroy(plan);
        snug_pool_free(&pool);
        snug_graph_destroy(graph);
    }
}

TEST(users_of_state_keep_their_order_even_where_another_is_lower)
{
    uint64_t needed[2];
    for (int stateful = 0; stateful < 2; stateful++) {
        snug_graph *graph = draw((struct sketch){"", "", "g>a g>b g>c ag> bg> cg>",
                                                 .state = stateful ? "g" : "", .constants = "g"});
        snug_plan *plan;
        OK(snug_graph_finish(graph, NULL));
        OK(snug_plan_graph(graph, NULL, &plan, NULL));
        needed[stateful] = plan->info.needed;
        snug_plan_destroy(plan);
        snug_graph_destroy(graph);
    }
    assert_true(needed[0] == 8 && needed[1] == 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_graphs_get_their_least_peak_with_a_proof),
        cmocka_unit_test(
            the_plan_has_the_peak_of_its_order_and_keeps_the_given_one_if_that_is_as_good),
        cmocka_unit_test(trees_are_solved_by_reduction_alone),
        cmocka_unit_test(large_trees_are_proved_optimal),
        cmocka_unit_test(larger_graphs_get_valid_orders_that_more_effort_does_not_contradict),
        cmocka_unit_test(users_of_state_keep_their_order_even_where_another_is_lower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
