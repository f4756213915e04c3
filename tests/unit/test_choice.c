/* The choice of strategies against brute force. A seed gives its features and its size too. */
#include <stdio.h>

#include "support/failing.h"
#include "support/random_choices.h"
#include "support/seeds.h"

#define AT_SEED(holds, what) REQUIRE(holds, "seed %" PRIu64 ": %s", seed, what)

static const char HEURISTIC[] = "exhaustive"; /* What to do without. */

static struct random_choices *small_problem(uint64_t seed)
{
    return random_choices(seed, (uint32_t)(seed % 9), seed & ALL_CHOICE_FEATURES);
}

static snug_options options_of(uint32_t effort, uint32_t threads, const char *without)
{
    snug_options options = SNUG_OPTIONS_INIT;
    options.effort = effort;
    options.threads = threads;
    options.without = without;
    return options;
}

static snug_status choose(const struct random_choices *problem, snug_options options,
                          uint32_t *strategies, snug_choice *result, snug_error *err)
{
    snug_choices *choices;
    *result = (snug_choice)SNUG_CHOICE_INIT;
    options.capacity = problem->limit;
    snug_status status = build_choices(problem, options.allocator, &choices);
    if (status == SNUG_OK)
        status = snug_choose(choices, &options, strategies, result, err);
    snug_choices_destroy(choices);
    return status;
}

static void require_true_figures(const struct random_choices *problem, const uint32_t *strategies,
                                 snug_choice result, uint64_t seed)
{
    for (uint32_t n = 0; n < problem->node_count; n++)
        AT_SEED(strategies[n] < problem->nodes[n].count, "a strategy does not exist");
    snug_choice truth = weigh_plainly(problem, strategies);
    AT_SEED(compare_totals(result.cost, truth.cost) == 0, "the cost is not that of the choice");
    AT_SEED(result.peak == truth.peak && result.peak_time == truth.peak_time, "the peak is wrong");
}

static snug_choice choose_soundly(const struct random_choices *problem, snug_options options,
                                  uint32_t *strategies, uint64_t seed)
{
    snug_choice result;
    snug_error err = {0};
    AT_SEED(choose(problem, options, strategies, &result, &err) == SNUG_OK, err.message);
    require_true_figures(problem, strategies, result, seed);
    AT_SEED(result.peak <= problem->limit, "the choice passes the limit");
    AT_SEED(compare_totals(result.lower_bound, result.cost) <= 0, "the bound is above the cost");
    return result;
}

TEST(small_problems_are_solved_and_proved)
{
    uint64_t past_64_bits = 0, limited = 0;
    for (uint64_t seed = 0; seed < seed_count(2304); seed++) {
        struct random_choices *problem = small_problem(seed);
        uint32_t strategies[MAX_CHOICE_NODES] = {0};
        snug_total least = least_cost_by_brute_force(problem);
        snug_choice result = choose_soundly(problem, options_of(5, 1, NULL), strategies, seed);
        AT_SEED(compare_totals(result.cost, least) == 0, "the cost is not the least");
        AT_SEED(compare_totals(result.lower_bound, least) == 0, "the optimum is not proved");
        past_64_bits += least.high > 0;
        problem->limit = SNUG_UNSET;
        limited += compare_totals(least_cost_by_brute_force(problem), least) < 0;
    }
    assert_true(past_64_bits > 200 && limited > 200);
}

/* Of the problems that need no forbidden cost, returns the percentage that got their optimum. */
static uint64_t try_bounds(uint32_t effort, const char *without)
{
    uint64_t optimal = 0, count = 0;
    for (uint64_t seed = 0; seed < seed_count(1152); seed++) {
        const struct random_choices *problem = small_problem(seed);
        uint32_t strategies[MAX_CHOICE_NODES] = {0};
        snug_total least = least_cost_by_brute_force(problem);
        snug_choice result =
            choose_soundly(problem, options_of(effort, 1, without), strategies, seed);
        AT_SEED(compare_totals(result.lower_bound, least) <= 0, "the bound is above the optimum");
        if (least.high || least.low >= SNUG_FORBIDDEN)
            continue;
        count++;
        optimal += compare_totals(result.cost, least) == 0;
    }
    return 100 * optimal / MAX(count, 1);
}

TEST(the_least_effort_gives_a_sound_choice_and_bound)
{
    assert_in_range(try_bounds(0, NULL), 50, 100);
}

TEST(the_heuristic_alone_nearly_always_finds_the_optimum)
{
    assert_in_range(try_bounds(0, HEURISTIC), 50, 100);
    assert_in_range(try_bounds(3, HEURISTIC), 97, 100);
}

TEST(threads_do_not_change_the_answer)
{
    for (uint64_t seed = 0; seed < seed_count(12); seed++) {
        unsigned features = (seed * 37 & ALL_CHOICE_FEATURES) | (seed % 4 ? WITH_LIMIT : 0);
        const struct random_choices *problem = random_choices(seed, MAX_CHOICE_NODES, features);
        uint32_t alone[MAX_CHOICE_NODES] = {0}, together[MAX_CHOICE_NODES] = {0};
        snug_choice first = choose_soundly(problem, options_of(2, 1, NULL), alone, seed);
        for (uint32_t threads = 2; threads <= 5; threads += 3) {
            snug_choice next =
                choose_soundly(problem, options_of(2, threads, NULL), together, seed);
            AT_SEED(memcmp(alone, together, sizeof alone) == 0, "the strategies differ");
            AT_SEED(compare_totals(first.lower_bound, next.lower_bound) == 0, "the bounds differ");
        }
    }
}

TEST(when_nothing_fits_the_least_memory_and_its_moment_are_told)
{
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        struct random_choices *problem = small_problem(seed);
        uint32_t strategies[MAX_CHOICE_NODES] = {0};
        snug_choice result;
        snug_error err = {0};
        char words[100];
        if (!problem->least_peak)
            continue;
        problem->limit = problem->least_peak - 1;
        AT_SEED(least_cost_by_brute_force(problem).high == UINT64_MAX, "something fits");
        AT_SEED(choose(problem, options_of(5, 1, NULL), strategies, &result, &err) == SNUG_NO_FIT,
                "the status is wrong");
        require_true_figures(problem, strategies, result, seed);
        snprintf(words, sizeof words, "at time %" PRId64 " the least usage is %" PRIu64,
                 result.peak_time, problem->least_peak);
        AT_SEED(result.peak == problem->least_peak && strstr(err.message, words), err.message);
    }
}

TEST(the_check_weighs_any_choice)
{
    for (uint64_t seed = 0; seed < seed_count(600); seed++) {
        const struct random_choices *problem = small_problem(seed);
        uint32_t strategies[MAX_CHOICE_NODES] = {0};
        snug_options options = SNUG_OPTIONS_INIT;
        snug_choice result = SNUG_CHOICE_INIT;
        snug_choices *choices;
        snug_error err;
        uint64_t random = ~seed;
        options.capacity = problem->limit;
        for (uint32_t n = 0; n < problem->node_count; n++)
            strategies[n] = pick(&random, problem->nodes[n].count);
        OK(build_choices(problem, NULL, &choices));
        snug_status status = snug_check_choice(choices, &options, strategies, &result, NULL);
        require_true_figures(problem, strategies, result, seed);
        AT_SEED(status == (result.peak > problem->limit ? SNUG_FAULT : SNUG_OK), "a wrong verdict");
        strategies[0] = problem->nodes[0].count;
        if (problem->node_count)
            REFUSED(snug_check_choice(choices, NULL, strategies, NULL, &err), SNUG_FAULT, "node 0");
        snug_choices_destroy(choices);
    }
}

TEST(a_refused_call_leaves_the_problem_as_it_was)
{
    static const uint64_t COSTS[] = {7, 3, 5, (uint64_t)1 << 63};
    static const uint32_t ENDS[] = {0, 0, 1};
    snug_node_spec node = {sizeof node, .costs = COSTS};
    snug_choice result = SNUG_CHOICE_INIT;
    snug_choices *choices;
    snug_error err;
    uint32_t id, strategy;
    OK(snug_choices_create(NULL, &choices, NULL));
    REFUSED(snug_choices_add_node(choices, &node, &id, &err), SNUG_BAD_INPUT, "strategies");
    node.strategy_count = 4;
    REFUSED(snug_choices_add_node(choices, &node, &id, &err), SNUG_BAD_INPUT, "2^63");
    node.strategy_count = 2;
    OK(snug_choices_add_node(choices, &node, &id, NULL));
    REFUSED(snug_choices_add_edge(choices, ENDS + 1, 2, COSTS, 4, &err), SNUG_BAD_INPUT, "node 1");
    REFUSED(snug_choices_add_edge(choices, ENDS, 2, COSTS, 3, &err), SNUG_BAD_INPUT, "3 costs");
    REFUSED(snug_choices_add_edge(choices, ENDS, 2, COSTS, 4, &err), SNUG_BAD_INPUT, "2^63");
    OK(snug_choose(choices, NULL, &strategy, &result, NULL));
    assert_true(id == 0 && strategy == 1 && result.cost.low == 3 && result.peak == 0);
    snug_choices_destroy(choices);
}

struct trial {
    const struct random_choices *problem;
    const char *without;
};

static snug_status use_choices(const void *subject, const snug_allocator *allocator)
{
    const struct trial *trial = subject;
    snug_options options = options_of(1, 1, trial->without);
    uint32_t strategies[MAX_CHOICE_NODES];
    snug_choice result;
    options.allocator = allocator;
    return choose(trial->problem, options, strategies, &result, NULL);
}

TEST(any_allocation_may_fail)
{
    struct trial trial = {random_choices(1, 7, ALL_CHOICE_FEATURES), NULL};
    fail_each_allocation(use_choices, &trial, "odd");
    trial.without = HEURISTIC;
    fail_each_allocation(use_choices, &trial, "odd, by the heuristic");
    trial.problem = random_choices(2, 30, WITH_LIMIT | WITH_FORBIDDEN);
    fail_each_allocation(use_choices, &trial, "larger");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_problems_are_solved_and_proved),
        cmocka_unit_test(the_least_effort_gives_a_sound_choice_and_bound),
        cmocka_unit_test(the_heuristic_alone_nearly_always_finds_the_optimum),
        cmocka_unit_test(threads_do_not_change_the_answer),
        cmocka_unit_test(when_nothing_fits_the_least_memory_and_its_moment_are_told),
        cmocka_unit_test(the_check_weighs_any_choice),
        cmocka_unit_test(a_refused_call_leaves_the_problem_as_it_was),
        cmocka_unit_test(any_allocation_may_fail),
    };
#ifdef __SANITIZE_THREAD__ /* The others start no thread, and would take a minute. */
    cmocka_set_test_filter("threads_*");
#endif
    return cmocka_run_group_tests(tests, NULL, NULL);
}
