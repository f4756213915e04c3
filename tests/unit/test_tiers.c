/* Plans for random targets, run on real arenas beside a real copy thread. */
#include "ir/target/target.h"
#include "support/execute.h"
#include "support/promises.h"
#include "support/random_graph.h"
#include "support/random_target.h"
#include "support/seeds.h"

enum {
#ifdef __SANITIZE_THREAD__ /* Each seed takes twenty times as long. */
    SEEDS = 200
#else
    SEEDS = 600
#endif
};

struct trial {
    uint64_t seed;
    unsigned features, target_features;
    snug_graph *graph; /* May be NULL. */
    snug_target *target;
    snug_options options;
};

static struct trial open_trial(uint64_t seed, unsigned allowed)
{
    uint64_t random = seed;
    struct trial trial = {seed, (pick(&random, 256) & allowed) | WITH_COSTS,
                          pick(&random, ALL_TARGET_FEATURES + 1), .options = SNUG_OPTIONS_INIT};
    trial.graph = random_graph(seed, trial.features);
    trial.options.target = trial.target = random_target(seed, trial.target_features);
    trial.options.effort = 0;
    trial.options.threads = 1;
    trial.options.share = (snug_share)pick(&random, 4);
    trial.options.keep_inputs = !pick(&random, 5);
    trial.options.keep_order = !pick(&random, 5);
    return trial;
}

static void close_trial(struct trial *trial)
{
    snug_graph_destroy(trial->graph);
    snug_target_destroy(trial->target);
}

static bool is_possible_with_no_target(const struct trial *trial)
{
    snug_options options = trial->options;
    snug_plan *plan;
    options.target = NULL;
    options.algorithm = SNUG_ALGORITHM_AUTO;
    options.keep_order = true;
    options.alignment = trial->target->tiers.at[HOME].alignment;
    snug_status status = snug_plan_graph(trial->graph, &options, &plan, NULL);
    snug_plan_destroy(plan);
    return status == SNUG_OK;
}

/* With room and copies to spare, only values that cannot be copied make demands impossible. */
static bool may_refuse_demands(const struct trial *trial, const snug_error *err)
{
    return trial->target_features & WITH_DEMANDS && !strstr(err->message, "cannot all hold") &&
           (trial->target_features & (WITH_TIGHT_ROOM | WITH_ODD_ENGINE) ||
            trial->features & (WITH_CALLS | WITH_REQUIRED_SHARING | WITH_STATE) ||
            strstr(err->message, "in both"));
}

/* NULL if it was rightly refused. */
static snug_plan *planned(const struct trial *trial)
{
    snug_plan *plan = NULL;
    snug_error err;
    snug_status status =
        trial->graph ? snug_plan_graph(trial->graph, &trial->options, &plan, &err) : SNUG_OK;
    REQUIRE(status == SNUG_OK ||
                (status != SNUG_INTERNAL && !plan &&
                 (may_refuse_demands(trial, &err) || !is_possible_with_no_target(trial))),
            "seed %" PRIu64 ", algorithm %d: %s", trial->seed, trial->options.algorithm,
            err.message);
    return plan;
}

static bool is_at_most(double a, double b)
{
    return a <= b * (1 + 1e-9);
}

TEST(plans_give_the_same_values_as_no_plan_and_ours_is_the_fastest)
{
    static const snug_algorithm ALGORITHMS[] = {SNUG_ALGORITHM_AUTO, SNUG_ALGORITHM_XLA,
                                                SNUG_ALGORITHM_XLA_SIZE};
    uint64_t copying[COUNT_OF(ALGORITHMS)] = {0};
    for (uint64_t seed = 0; seed < seed_count(SEEDS); seed++) {
        struct trial trial = open_trial(seed, UINT32_MAX);
        snug_timing ours = {0};
        for (size_t i = 0; i < COUNT_OF(ALGORITHMS); i++) {
            trial.options.algorithm = ALGORITHMS[i];
            snug_plan *plan = planned(&trial);
            if (!plan)
                continue;
            REQUIRE(execute_plan(trial.graph, plan) == execute_unplanned(trial.graph),
                    "seed %" PRIu64 ", algorithm %zu", seed, i);
            ours = i ? ours : plan->timing;
            REQUIRE(is_at_most(ours.lower_bound, ours.seconds) &&
                        is_at_most(ours.seconds, plan->timing.seconds) &&
                        is_at_most(ours.seconds, ours.at_home) &&
                        is_at_most(ours.xla, i ? plan->timing.seconds : ours.xla),
                    "seed %" PRIu64 ", algorithm %zu: %g, bound %g, against %g", seed, i,
                    ours.seconds, ours.lower_bound, plan->timing.seconds);
            copying[i] += plan->timing.copy_count > 0;
            snug_plan_destroy(plan);
        }
        close_trial(&trial);
    }
    for (size_t i = 0; i < COUNT_OF(ALGORITHMS); i++)
        assert_true(copying[i] > seed_count(SEEDS) / 6);
}

TEST(a_small_home_is_kept_to_or_the_plan_is_said_not_to_fit)
{
    uint64_t squeezed = 0;
    for (uint64_t seed = 0; seed < seed_count(SEEDS / 2); seed++) {
        struct trial trial = open_trial(seed, ~(unsigned)WITH_PINNED);
        snug_plan *roomy = planned(&trial), *plan = NULL;
        snug_error err;
        if (roomy && roomy->info.needed) {
            trial.options.capacity = roomy->info.needed - 1;
            snug_status status = snug_plan_graph(trial.graph, &trial.options, &plan, &err);
            REQUIRE(plan && (status == SNUG_OK) == (plan->info.needed <= trial.options.capacity) &&
                        execute_plan(trial.graph, plan) == execute_unplanned(trial.graph),
                    "seed %" PRIu64 ": %s", seed, status == SNUG_OK ? "" : err.message);
            squeezed += status == SNUG_OK;
        }
        snug_plan_destroy(plan);
        snug_plan_destroy(roomy);
        close_trial(&trial);
    }
    assert_true(squeezed > SEEDS / 20);
}

TEST(threads_do_not_change_the_plan)
{
    for (uint64_t seed = 0; seed < seed_count(60); seed++) {
        struct trial trial = open_trial(seed, UINT32_MAX);
        trial.options.effort = 1;
        snug_plan *alone = planned(&trial);
        trial.options.threads = 2 + (uint32_t)(seed % 3);
        snug_plan *together = planned(&trial);
        REQUIRE(alone ? together && are_same_plans(alone, together) : !together, "seed %" PRIu64,
                seed);
        snug_plan_destroy(alone);
        snug_plan_destroy(together);
        close_trial(&trial);
    }
}

/* False if the plan has no place for it. */
typedef bool (*mutation)(struct trial *trial, snug_plan *plan, uint64_t *random);

static size_t random_wait(const snug_plan *plan, uint64_t *random)
{
    size_t now = pick(random, plan->steps.count);
    while (plan->steps.at[now].kind != SNUG_STEP_WAIT)
        now = (now + 1) % plan->steps.count;
    return now;
}

/* Moves a step of a plan with no regions behind the next. */
static void put_off(snug_plan *plan, size_t now)
{
    snug_step *steps = plan->steps.at, held = steps[now];
    steps[now] = steps[now + 1];
    steps[now + 1] = held;
    steps[now].end--;
    steps[now + 1].end++;
}

static bool reads(const snug_step *step, uint32_t buffer)
{
    for (size_t i = 0; i < step->reads.count; i++)
        if (step->reads.at[i] == buffer)
            return true;
    return false;
}

static bool wait_too_late(__attribute__((unused)) struct trial *trial, snug_plan *plan,
                          uint64_t *random)
{
    size_t now = random_wait(plan, random);
    for (uint32_t to = plan->steps.at[now].writes.at[0]; now + 1 < plan->steps.count; now++) {
        put_off(plan, now);
        if (reads(&plan->steps.at[now], to))
            return true;
    }
    return false;
}

static bool drop_a_wait(__attribute__((unused)) struct trial *trial, snug_plan *plan,
                        uint64_t *random)
{
    for (size_t now = random_wait(plan, random); now + 1 < plan->steps.count; now++)
        put_off(plan, now);
    plan->blocks.at[0].end_step = (uint32_t)--plan->steps.count;
    return true;
}

static bool allow_one_copy_too_few(struct trial *trial, snug_plan *plan,
                                   __attribute__((unused)) uint64_t *random)
{
    uint32_t in_flight = 0, most = 0;
    for (size_t now = 0; now < plan->steps.count; now++) {
        in_flight += plan->steps.at[now].kind == SNUG_STEP_COPY;
        in_flight -= plan->steps.at[now].kind == SNUG_STEP_WAIT;
        most = MAX(most, in_flight);
    }
    trial->target->spec.max_copies = most;
    OK(snug_check_plan(trial->graph, plan, &trial->options, NULL));
    trial->target->spec.max_copies--;
    return true;
}

static bool shift_an_end_of_a_copy(__attribute__((unused)) struct trial *trial, snug_plan *plan,
                                   uint64_t *random)
{
    const snug_step *wait = &plan->steps.at[random_wait(plan, random)];
    snug_buffer *buffer =
        &plan->buffers.at[pick(random, 2) ? wait->reads.at[0] : wait->writes.at[0]];
    buffer->offset = pick(random, plan->memories.at[buffer->memory].size - buffer->size + 1);
    return true;
}

static bool start_sooner(__attribute__((unused)) struct trial *trial, snug_plan *plan,
                         uint64_t *random)
{
    size_t now = random_wait(plan, random), times = 1 + pick(random, 4);
    uint32_t to = plan->steps.at[now].writes.at[0];
    while (plan->steps.at[now].kind != SNUG_STEP_COPY || plan->steps.at[now].writes.at[0] != to)
        now--;
    for (; now && times; times--)
        put_off(plan, --now);
    return true;
}

struct tally {
    unsigned caught, passed;
};

static struct tally mutate_plans(mutation mutate, unsigned allowed)
{
    struct tally tally = {0};
    for (uint64_t seed = 0; seed < seed_count(SEEDS); seed++) {
        struct trial trial = open_trial(seed, allowed);
        snug_plan *plan = planned(&trial);
        for (size_t i = 0; plan && i < plan->buffers.count;
             i++) { /* So that only the replay can object. */
            plan->buffers.at[i].lower = 0;
            plan->buffers.at[i].upper = INT32_MAX;
        }
        if (plan && plan->timing.copy_count && mutate(&trial, plan, &(uint64_t){seed})) {
            snug_status status = snug_check_plan(trial.graph, plan, &trial.options, NULL);
            REQUIRE(status == SNUG_FAULT ||
                        (status == SNUG_OK && execute_with_late_copies(trial.graph, plan) ==
                                                  execute_unplanned(trial.graph)),
                    "seed %" PRIu64, seed);
            *(status == SNUG_OK ? &tally.passed : &tally.caught) += 1;
        }
        snug_plan_destroy(plan);
        close_trial(&trial);
    }
    return tally;
}

TEST(late_waits_dropped_waits_and_a_copy_too_many_are_always_caught)
{
    static const mutation MUTATIONS[] = {wait_too_late, drop_a_wait, allow_one_copy_too_few};
    for (size_t i = 0; i < COUNT_OF(MUTATIONS); i++) {
        struct tally tally = mutate_plans(MUTATIONS[i], ~(unsigned)WITH_CALLS);
        REQUIRE(tally.caught > SEEDS / 6 && !tally.passed, "mutation %zu: %u caught, %u passed", i,
                tally.caught, tally.passed);
    }
}

TEST(harmful_offsets_and_starts_are_caught_and_harmless_ones_pass)
{
    struct tally shifted = mutate_plans(shift_an_end_of_a_copy, UINT32_MAX),
                 started = mutate_plans(start_sooner, ~(unsigned)WITH_CALLS);
    assert_true(shifted.caught > SEEDS / 12 && shifted.passed > SEEDS / 24);
    assert_true(started.caught > SEEDS / 12 && started.passed > SEEDS / 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_give_the_same_values_as_no_plan_and_ours_is_the_fastest),
        cmocka_unit_test(a_small_home_is_kept_to_or_the_plan_is_said_not_to_fit),
        cmocka_unit_test(threads_do_not_change_the_plan),
        cmocka_unit_test(late_waits_dropped_waits_and_a_copy_too_many_are_always_caught),
        cmocka_unit_test(harmful_offsets_and_starts_are_caught_and_harmless_ones_pass),
    };
#ifdef __SANITIZE_THREAD__ /* These are about the checker, which starts no thread. */
    cmocka_set_skip_filter("*_caught*");
#endif
    return cmocka_run_group_tests(tests, NULL, NULL);
}
