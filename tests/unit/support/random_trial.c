#include "support/random_trial.h"

#include "ir/target/target.h"
#include "support/random_graph.h"
#include "support/random_target.h"
#include "support/round_trip.h"

/* Those that have the most to get wrong come more than once. */
static const struct mode MODES[MODE_COUNT] = {{SNUG_ALGORITHM_AUTO, true, true},
                                              {SNUG_ALGORITHM_AUTO, false, false},
                                              {SNUG_ALGORITHM_AUTO, false, false},
                                              {SNUG_ALGORITHM_AUTO, false, true},
                                              {SNUG_ALGORITHM_AUTO, false, true},
                                              {SNUG_ALGORITHM_AUTO, false, true},
                                              {SNUG_ALGORITHM_AUTO, true, true},
                                              {SNUG_ALGORITHM_AUTO, true, false},
                                              {SNUG_ALGORITHM_XLA, true, false},
                                              {SNUG_ALGORITHM_XLA_SIZE, true, false},
                                              {SNUG_ALGORITHM_NO_REUSE, false, false},
                                              {SNUG_ALGORITHM_SPATIAL, false, false},
                                              {SNUG_ALGORITHM_TEMPORAL, false, false},
                                              {SNUG_ALGORITHM_TFLM, false, false},
                                              {SNUG_ALGORITHM_LAZY_BEST_FIT, false, false},
                                              {SNUG_ALGORITHM_SIZE_RUNS, false, false}};

static uint64_t next_digit(uint64_t *number, uint64_t base)
{
    uint64_t digit = *number % base;
    *number /= base;
    return digit;
}

static void pick_options(struct trial *trial)
{
    snug_options *options = &trial->options;
    uint64_t digits = trial->seed;
    *options = (snug_options)SNUG_OPTIONS_INIT;
    trial->mode = MODES[next_digit(&digits, COUNT_OF(MODES))];
    options->algorithm = trial->mode.algorithm;
    options->share = (snug_share)next_digit(&digits, 4);
    options->keep_order = next_digit(&digits, 2);
    options->keep_inputs = next_digit(&digits, 2);
    options->alignment = next_digit(&digits, 2) ? 2 + pick(&trial->random, 3) : 1;
    trial->has_reserve = next_digit(&digits, 2);
    trial->target_features = pick(&trial->random, ALL_TARGET_FEATURES + 1);
    if (trial->mode.recomputes) /* With room to spare elsewhere, nothing need run twice. */
        trial->target_features |= WITH_TIGHT_ROOM;
    options->target = trial->target =
        trial->mode.has_target ? random_target(trial->seed, trial->target_features) : NULL;
}

/* The generator gives every operator a kind, so little else can stand in the way. */
static void make_training_step(struct trial *trial)
{
    snug_train_options options = SNUG_TRAIN_OPTIONS_INIT;
    snug_graph *step;
    snug_error err;
    options.batch = pick(&trial->random, 3);
    options.optimizer = (snug_optimizer)pick(&trial->random, SNUG_OPTIMIZER_ADAM + 1);
    options.alignment =
        lcm(trial->options.alignment, trial->target ? trial->target->tiers.at[HOME].alignment : 1);
    snug_status status = snug_graph_for_training(trial->graph, &options, &step, &err);
    if (status == SNUG_OK) {
        snug_graph_destroy(trial->graph);
        trial->graph = step;
        return;
    }
    REQUIRE(status == SNUG_BAD_INPUT &&
                (strstr(err.message, "nothing to train") ||
                 (strstr(err.message, "runs regions") && trial->graph->regions.count > 1)),
            "training: %s", err.message);
}

static void pick_graph(struct trial *trial)
{
    unsigned features = pick(&trial->random, EVERY_GRAPH_FEATURE + 1);
    features |= pick(&trial->random, EVERY_GRAPH_FEATURE + 1);
    /* These are often impossible, or slow. */
    features &= pick(&trial->random, EVERY_GRAPH_FEATURE + 1) |
                ~(unsigned)(WITH_CLOSE_PINS | WITH_PINNED | WITH_ALIASES | WITH_REQUIRED_SHARING |
                            WITH_CALLS);
    if (!trial->mode.recomputes && !one_in(trial, 8))
        features &= ~(unsigned)WITH_LONG_LIVES;
    trial->graph = random_graph(next_random(&trial->random), features);
    if (trial->graph && features & WITH_KINDS && one_in(trial, 4))
        make_training_step(trial);
}

void open_random_trial(struct trial *trial, uint64_t seed)
{
    trial->seed = trial->random = seed;
    pick_options(trial);
    pick_graph(trial);
}

void close_random_trial(struct trial *trial)
{
    snug_graph_destroy(trial->graph);
    snug_target_destroy(trial->target);
    trial->graph = NULL;
}

void describe_trial(const struct trial *trial)
{
    const snug_options *options = &trial->options;
    if (!trial->graph)
        return;
    print_message(
        "SNUGFIT_FIRST_SEED=%" PRIu64
        ": %s, target %d, recompute %d, share %d, keep_order %d, keep_inputs %d, alignment %" PRIu64
        ", capacity %" PRId64 ", reserve %" PRId64 ", effort %" PRIu32 "\n",
        trial->seed, snug_algorithm_name(options->algorithm), options->target != NULL,
        options->recompute, options->share, options->keep_order, options->keep_inputs,
        options->alignment, (int64_t)options->capacity, (int64_t)options->reserve, options->effort);
    print_graph(trial->graph);
}
