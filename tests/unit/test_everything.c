/* Random graphs with every feature at once, under every combination of options. Each is planned and
 * runs right, or is refused for a reason that holds. */
#include "base/options.h"
#include "ir/target/target.h"
#include "support/execute.h"
#include "support/promises.h"
#include "support/random_target.h"
#include "support/random_trial.h"
#include "support/round_trip.h"
#include "support/seeds.h"
#include "support/traits.h"
#include "support/witness.h"

enum {
#ifdef __SANITIZE_ADDRESS__
    SEEDS = COMBINATIONS,
#else
    SEEDS = 2500,
#endif
    /* From so many seeds on, every combination must also have run, and every two traits have met.
     */
    THOROUGH = 40 * COMBINATIONS
};

static struct {
    struct traits_seen traits;
    bool ran[COMBINATIONS];
    uint64_t plans, cycles, impossible, against_rules, too_small, bad_options, unpacked;
    uint64_t reruns_with_copies, rerun_scratch; /* Plans for a target. */
} tally;

static bool says_any(const snug_error *err, const char *const *phrases)
{
    while (*phrases && !strstr(err->message, *phrases))
        phrases++;
    return *phrases;
}

static void require_true_refusal(struct trial *trial, const snug_error *err)
{
    static const char *const OF_RULES[] = {"would have to be in both", "no copies that bring",
                                           "a rule puts", "the target's rules put", NULL};
    static const char *const OF_GRAPH[] = {"cannot all hold", "two different distances",
                                           "cannot be aligned", "is pinned at", NULL};
    snug_options options = trial->options;
    if (says_any(err, OF_RULES)) {
        REQUIRE(trial->target && trial->target_features & WITH_DEMANDS,
                "no rule demands anything: %s", err->message);
        tally.against_rules++;
        return;
    }
    if (options.share == SNUG_SHARE_DEFAULT)
        options.share = SNUG_SHARE_INPLACE;
    if (options.algorithm == SNUG_ALGORITHM_NO_REUSE)
        options.share = SNUG_SHARE_NONE;
    if (trial->target)
        options.alignment = lcm(options.alignment, trial->target->tiers.at[HOME].alignment);
    REQUIRE(err->status == SNUG_BAD_INPUT && says_any(err, OF_GRAPH), "status %d: %s", err->status,
            err->message);
    REQUIRE(!has_plain_plan(trial->graph, &options), "a plan exists: %s", err->message);
    tally.impossible++;
}

static void note_reruns_for_target(const snug_plan *plan)
{
    bool has_scratch = false;
    FOR_EACH (const snug_step, step, plan->steps)
        has_scratch |= step->is_rerun && step->scratch.count;
    tally.reruns_with_copies += plan->info.rerun_count && plan->timing.copy_count;
    tally.rerun_scratch += has_scratch;
}

static void require_right_run(struct trial *trial, const snug_plan *plan)
{
    const snug_graph *graph = trial->graph;
    snug_options options = trial->options;
    snug_error err;
    bool fits = plan->info.needed <= snug_usable_capacity(&options);
    snug_status status = snug_check_plan(graph, plan, &options, &err);
    REQUIRE(fits ? status == SNUG_OK
                 : status == SNUG_FAULT && strstr(err.message, "the capacity leaves"),
            "the check: %s", status == SNUG_OK ? "passed" : err.message);
    require_promises_kept(graph, plan, &options);
    REQUIRE((one_in(trial, 16) ? execute_plan : execute_with_late_copies)(graph, plan) ==
                trial->values,
            "it computes something else");
    REQUIRE(!options.keep_inputs || leaves_inputs_intact(graph, plan), "an input is spoilt");
    if (fits && one_in(trial, 6))
        require_round_trip(graph, plan, &options);
    if (one_in(trial, 16) && !options.live_bytes)
        require_output(graph, plan,
                       (const snug_output[]){SNUG_OUTPUT_CSV, SNUG_OUTPUT_HEADER,
                                             SNUG_OUTPUT_SUMMARY, SNUG_OUTPUT_JSON,
                                             SNUG_OUTPUT_REPORT,
                                             SNUG_OUTPUT_PICTURE}[pick(&trial->random, 6)]);
    note_traits(&tally.traits, graph, &options, plan);
    if (options.target)
        note_reruns_for_target(plan);
    tally.plans++;
}

static void require_same_with_one_thread(const struct trial *trial, const snug_plan *plan,
                                         snug_status status)
{
    snug_options options = trial->options;
    snug_plan *alone;
    options.threads = 1;
    assert_int_equal(snug_plan_graph(trial->graph, &options, &alone, NULL), status);
    REQUIRE(plan ? alone && are_same_plans(plan, alone) : !alone, "threads change the plan");
    snug_plan_destroy(alone);
}

/* NULL if there is no plan. Effort and threads take time, so they are mostly low. */
static snug_plan *plan_and_run(struct trial *trial, snug_error *err)
{
    snug_options *options = &trial->options;
    snug_plan *plan;
    options->effort =
        one_in(trial, 256) ? 2 + pick(&trial->random, 2) : one_in(trial, trial->target ? 16 : 3);
    options->threads = one_in(trial, 32) ? 2 + pick(&trial->random, 3) : 1;
    err->status = snug_plan_graph(trial->graph, options, &plan, err);
    REQUIRE(err->status != SNUG_INTERNAL, "%s", err->message);
    if (options->threads > 1)
        require_same_with_one_thread(trial, plan, err->status);
    if (plan) {
        assert_in_range(err->status, SNUG_OK, SNUG_OUT_OF_BUDGET);
        assert_int_equal(err->status == SNUG_OK,
                         plan->info.needed <= snug_usable_capacity(options));
        require_right_run(trial, plan);
    }
    return plan;
}

/* A plan's own bound is cut off at its size, so only another plan can show it to be false. */
static void require_bounds_hold(const snug_plan *claim, const snug_plan *other)
{
    REQUIRE(claim->info.lower_bound <= other->info.needed,
            "a bound of %" PRIu64 " bytes, and a plan in %" PRIu64, claim->info.lower_bound,
            other->info.needed);
    REQUIRE(claim->timing.lower_bound <= other->timing.seconds * (1 + 1e-9),
            "a bound of %g seconds, and a plan in %g", claim->timing.lower_bound,
            other->timing.seconds);
}

/* Each of the two plans tests the other's proofs. */
static void plan_to_fit(struct trial *trial, const snug_plan *roomy)
{
    snug_options *options = &trial->options;
    /* A target's other memories absorb a small cut, so one that calls for reruns must be deep. */
    bool cuts_deep = trial->target && trial->mode.recomputes;
    uint64_t needed = roomy->info.needed,
             cut = pick(&trial->random, 6 + (cuts_deep ? (uint32_t)needed / 2 : 0)),
             usable = needed + 1 - MIN(cut, needed + 1);
    snug_error err;
    options->recompute = trial->mode.recomputes;
    options->reserve = trial->has_reserve ? pick(&trial->random, 9) : SNUG_UNSET;
    options->capacity = usable + (trial->has_reserve ? options->reserve : 0);
    snug_plan *plan = plan_and_run(trial, &err);
    /* An order in which the graph's demands hold is found by luck, if it is not the given one. */
    if (err.status == SNUG_BAD_INPUT && roomy->account.is_reordered) {
        require_true_refusal(trial, &err);
        return;
    }
    REQUIRE(err.status != SNUG_NO_FIT || needed > usable,
            "a false proof, as %" PRIu64 " bytes do: %s", needed, err.message);
    REQUIRE(plan || (options->recompute && err.status == SNUG_NO_FIT) ||
                (trial->target && err.status == SNUG_OUT_OF_BUDGET),
            "refused only with a capacity: %s", err.message);
    if (plan)
        require_bounds_hold(plan, roomy);
    if (plan && !plan->info.rerun_count)
        require_bounds_hold(roomy, plan);
    tally.ran[trial->seed % COMBINATIONS] |= plan != NULL;
    tally.too_small += err.status != SNUG_OK;
    snug_plan_destroy(plan);
}

/* A plan that is allowed less is a plan too, so it cannot be below the bound. */
static void plan_more_strictly(struct trial *trial, const snug_plan *roomy)
{
    snug_options *options = &trial->options;
    snug_error err;
    options->capacity = options->reserve = SNUG_UNSET;
    options->recompute = false;
    options->keep_order |= one_in(trial, 2);
    if (options->share != SNUG_SHARE_NONE)
        options->share = options->share == SNUG_SHARE_OVERLAP && one_in(trial, 2)
                             ? SNUG_SHARE_INPLACE
                             : SNUG_SHARE_NONE;
    snug_plan *plan = plan_and_run(trial, &err);
    if (plan)
        require_bounds_hold(roomy, plan);
    else
        require_true_refusal(trial, &err);
    snug_plan_destroy(plan);
}

static void plan_for_live_bytes(struct trial *trial)
{
    snug_error err;
    trial->options.capacity = trial->options.reserve = SNUG_UNSET;
    trial->options.recompute = false;
    trial->options.live_bytes = true;
    snug_plan *roomy = plan_and_run(trial, &err);
    if (roomy)
        plan_to_fit(trial, roomy);
    else
        require_true_refusal(trial, &err);
    tally.unpacked += roomy != NULL;
    snug_plan_destroy(roomy);
}

/* What is not among the modes. */
static void try_bad_options(struct trial *trial)
{
    snug_options options = trial->options;
    snug_plan *plan;
    snug_error err;
    options.algorithm = (snug_algorithm)pick(&trial->random, SNUG_ALGORITHM_XLA_SIZE + 1);
    options.recompute = one_in(trial, 2);
    bool is_classic = options.algorithm != SNUG_ALGORITHM_AUTO,
         is_for_targets = options.algorithm >= SNUG_ALGORITHM_XLA;
    const char *reason = is_for_targets && !options.target                 ? "needs a target"
                         : is_classic && !is_for_targets && options.target ? "knows one memory"
                         : options.recompute && is_classic ? "takes no classic algorithm"
                         : options.recompute && options.capacity == SNUG_UNSET ? "needs a capacity"
                                                                               : NULL;
    if (!reason)
        return;
    REFUSED(snug_plan_graph(trial->graph, &options, &plan, &err), SNUG_BAD_INPUT, reason);
    assert_null(plan);
    tally.bad_options++;
}

static void try_seed(struct trial *trial, uint64_t seed)
{
    snug_error err;
    open_random_trial(trial, seed);
    tally.cycles += !trial->graph;
    if (trial->graph) {
        trial->values = (trial->target ? execute_unplanned : execute_as_given)(trial->graph);
        snug_plan *roomy = plan_and_run(trial, &err);
        if (roomy)
            plan_to_fit(trial, roomy);
        else
            require_true_refusal(trial, &err);
        if (roomy && one_in(trial, 6))
            plan_more_strictly(trial, roomy);
        snug_plan_destroy(roomy);
        try_bad_options(trial);
        if (!trial->target && trial->options.algorithm == SNUG_ALGORITHM_AUTO)
            plan_for_live_bytes(trial);
    }
    close_random_trial(trial);
}

static void every_graph_runs_right_or_is_refused_with_reason(void **state)
{
    struct trial *trial = *state;
    uint64_t count = seed_count(SEEDS);
    for (uint64_t seed = first_seed(); seed < first_seed() + count; seed++)
        try_seed(trial, seed);
    print_message("%" PRIu64 " graphs: %" PRIu64 " plans ran, %" PRIu64
                  " capacities were too small. Refused: %" PRIu64 " cycles, %" PRIu64
                  " impossible, %" PRIu64 " against a target's rules, %" PRIu64 " bad options.\n",
                  count, tally.plans, tally.too_small, tally.cycles, tally.impossible,
                  tally.against_rules, tally.bad_options);
    print_message("For a target, %" PRIu64 " plans had reruns and copies, and %" PRIu64
                  " a rerun with scratch.\n",
                  tally.reruns_with_copies, tally.rerun_scratch);
    assert_true(count / 2 < COMBINATIONS || (tally.reruns_with_copies && tally.rerun_scratch));
    assert_true(tally.plans > count && tally.too_small && tally.cycles && tally.impossible &&
                tally.against_rules && tally.bad_options && tally.unpacked);
    require_every_trait(&tally.traits, count >= THOROUGH);
    for (size_t i = 0; count >= THOROUGH && i < COMBINATIONS; i++)
        REQUIRE(tally.ran[i], "combination %zu never ran", i);
}

static void graphs_that_once_went_wrong_do_not(void **state)
{
    static const uint64_t ONCE_WRONG[] = {4082,   59049,  106044, 158679, 199236,
                                          244392, 321701, 356357, 420610, 521313};
    for (size_t i = 0; i < COUNT_OF(ONCE_WRONG); i++)
        try_seed(*state, ONCE_WRONG[i]);
}

static int describe_failure(void **state)
{
    describe_trial(*state);
    return 0;
}

int main(void)
{
    static struct trial trial;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate_setup_teardown(every_graph_runs_right_or_is_refused_with_reason,
                                                 NULL, describe_failure, &trial),
        cmocka_unit_test_prestate_setup_teardown(graphs_that_once_went_wrong_do_not, NULL,
                                                 describe_failure, &trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
