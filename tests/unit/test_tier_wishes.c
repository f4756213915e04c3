/* The caller's say in what goes to fast memory, and when. */
#include "ir/plan/plan.h"
#include "support/random_target.h"

enum {
    LENGTH = 24,
    WEIGHTS = 0, /* The tensor that only the last operator reads. */
    INPUT = 1,
    BYTES = 8,
    OP_SECONDS = 16 /* At home: it reads BYTES and writes BYTES. A copy takes half of that. */
};

/* Operator i, at position i + 1, reads tensor INPUT + i and writes the next. */
static snug_graph *chain(void)
{
    snug_graph *graph;
    uint32_t input = INPUT, output = 0;
    OK(snug_graph_create(NULL, &graph, NULL));
    for (uint32_t i = 0; i <= INPUT + LENGTH; i++) {
        snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
        snug_op_spec op = SNUG_OP_SPEC_INIT;
        uint32_t inputs[] = {output, WEIGHTS};
        tensor.bytes = BYTES;
        tensor.storage = i == WEIGHTS ? SNUG_STORAGE_CONSTANT : SNUG_STORAGE_VALUE;
        OK(snug_graph_add_tensor(graph, &tensor, &output, NULL));
        op.inputs = inputs, op.input_count = 1 + (i == INPUT + LENGTH);
        op.outputs = &output, op.output_count = 1;
        if (i > INPUT)
            OK(snug_graph_add_op(graph, &op, NULL, NULL));
    }
    OK(snug_graph_set_ends(graph, SNUG_MAIN_REGION, &input, 1, &output, 1, NULL));
    OK(snug_graph_finish(graph, NULL));
    return graph;
}

struct outcome {
    snug_status status;
    uint64_t in_fast; /* A bit for each tensor. */
    int lead;         /* Operators between the weights' copy and their reader; -1 with no copy. */
};

static struct outcome plan_chain(snug_tiering tiering, snug_algorithm algorithm, uint64_t capacity)
{
    snug_graph *graph = chain();
    snug_target *target = two_memories(capacity, 1, SNUG_NONE);
    snug_options options = SNUG_OPTIONS_INIT;
    snug_plan *plan;
    options.target = target, options.tiering = &tiering;
    options.algorithm = algorithm, options.effort = 2;
    struct outcome outcome = {snug_plan_graph(graph, &options, &plan, NULL), 0, -1};
    for (size_t i = 0; plan && i < plan->buffers.count; i++)
        outcome.in_fast |= (uint64_t)plan->buffers.at[i].memory << plan->buffers.at[i].tensor;
    for (size_t now = 0, ops = 0; plan && now < plan->steps.count; now++) {
        const snug_step *step = &plan->steps.at[now];
        ops += step->kind == SNUG_STEP_OP;
        if (step->kind == SNUG_STEP_COPY && plan->buffers.at[step->reads.at[0]].tensor == WEIGHTS)
            outcome.lead = LENGTH - 1 - (int)ops;
    }
    snug_plan_destroy(plan);
    snug_target_destroy(target);
    snug_graph_destroy(graph);
    return outcome;
}

static bool is_in_set(void *set, uint32_t tensor, uint32_t memory)
{
    return memory == 1 && *(uint64_t *)set >> tensor & 1;
}

TEST(every_algorithm_uses_fast_memory_for_what_is_allowed_and_nothing_else)
{
    uint64_t allowed = 1U << WEIGHTS | 1U << 5 | 1U << 6 | 1U << 20;
    snug_tiering tiering = SNUG_TIERING_INIT;
    tiering.allows = is_in_set, tiering.context = &allowed;
    assert_int_equal(plan_chain(tiering, SNUG_ALGORITHM_AUTO, 64).in_fast, allowed);
    assert_int_equal(plan_chain(tiering, SNUG_ALGORITHM_XLA, 64).in_fast, allowed);
    assert_int_equal(plan_chain(tiering, SNUG_ALGORITHM_XLA_SIZE, 64).in_fast, allowed);
}

static bool comes_first(void *tensor, const snug_interval *a, const snug_interval *b)
{
    return a->tensor == *(uint32_t *)tensor && b->tensor != a->tensor;
}

TEST(the_buffer_that_precedes_gets_the_only_place)
{
    for (uint32_t favourite = 5; favourite < 9; favourite++) {
        snug_tiering tiering = SNUG_TIERING_INIT;
        tiering.precedes = comes_first, tiering.context = &favourite;
        for (snug_algorithm algorithm = SNUG_ALGORITHM_XLA; algorithm <= SNUG_ALGORITHM_XLA_SIZE;
             algorithm++) {
            uint64_t with_neighbours =
                plan_chain(tiering, algorithm, BYTES).in_fast >> (favourite - 1) & 7;
            assert_int_equal(with_neighbours, 2);
        }
    }
}

static bool only_one_stays(void *tensor, const snug_stretch *stretch)
{
    return stretch->tensor == *(uint32_t *)tensor;
}

static uint32_t start_nothing(__attribute__((unused)) void *context,
                              __attribute__((unused)) const snug_stretch *stretch,
                              __attribute__((unused)) uint32_t attempt)
{
    return SNUG_NONE;
}

TEST(only_what_may_stay_is_born_in_fast_memory)
{
    uint32_t chosen = 7;
    snug_tiering tiering = SNUG_TIERING_INIT;
    tiering.may_stay = only_one_stays, tiering.pick_start = start_nothing,
    tiering.context = &chosen;
    assert_int_equal(plan_chain(tiering, SNUG_ALGORITHM_XLA, 64).in_fast, 1U << chosen);
}

/* Its first two answers are out of range, and must be passed over. */
static uint32_t start_by_lead(void *lead, const snug_stretch *stretch, uint32_t attempt)
{
    if (stretch->tensor != WEIGHTS)
        return SNUG_NONE;
    assert_true(stretch->since == 0 && stretch->use == LENGTH && stretch->copy_seconds == BYTES);
    assert_true(stretch->saved_seconds == 0.75 * BYTES && stretch->elapsed[3] == 2 * OP_SECONDS);
    return attempt == 0   ? stretch->use
           : attempt == 1 ? SNUG_NONE - 1
                          : stretch->use - 1 - *(uint32_t *)lead;
}

TEST(a_prefetch_starts_where_the_callers_picker_says)
{
    for (uint32_t lead = 0; lead < LENGTH; lead++) {
        snug_tiering tiering = SNUG_TIERING_INIT;
        tiering.pick_start = start_by_lead, tiering.context = &lead;
        assert_int_equal(plan_chain(tiering, SNUG_ALGORITHM_XLA, 64).lead, lead);
    }
}

static int lead_with(snug_picker picker, double min_overlap, double max_overlap)
{
    snug_tiering tiering = SNUG_TIERING_INIT;
    tiering.picker = picker, tiering.min_overlap = min_overlap, tiering.max_overlap = max_overlap;
    return plan_chain(tiering, SNUG_ALGORITHM_XLA, 64).lead;
}

TEST(the_cost_picker_starts_as_early_as_its_limits_allow)
{
    assert_int_equal(lead_with(SNUG_PICKER_COST, -1, -1), 10 * BYTES / OP_SECONDS);
    assert_int_equal(lead_with(SNUG_PICKER_COST, -1, 5), 2);
    /* Two operators are 4 copies long, and the use saves 0.75 more. */
    assert_int_equal(lead_with(SNUG_PICKER_COST, 4.75, 5), 2);
    assert_int_equal(lead_with(SNUG_PICKER_COST, 4.76, 5), -1);
}

TEST(the_count_picker_starts_as_early_as_its_limits_allow)
{
    assert_int_equal(lead_with(SNUG_PICKER_COUNT, -1, -1), 9);
    assert_int_equal(lead_with(SNUG_PICKER_COUNT, -1, 3), 2);
    assert_int_equal(lead_with(SNUG_PICKER_COUNT, -1, 2), -1);
    assert_int_equal(lead_with(SNUG_PICKER_COUNT, 1, 2), 1);
}

TEST(an_unknown_picker_is_refused)
{
    snug_tiering tiering = SNUG_TIERING_INIT;
    tiering.picker = SNUG_PICKER_COUNT + 1;
    assert_int_equal(plan_chain(tiering, SNUG_ALGORITHM_XLA, 64).status, SNUG_BAD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_uses_fast_memory_for_what_is_allowed_and_nothing_else),
        cmocka_unit_test(the_buffer_that_precedes_gets_the_only_place),
        cmocka_unit_test(only_what_may_stay_is_born_in_fast_memory),
        cmocka_unit_test(a_prefetch_starts_where_the_callers_picker_says),
        cmocka_unit_test(the_cost_picker_starts_as_early_as_its_limits_allow),
        cmocka_unit_test(the_count_picker_starts_as_early_as_its_limits_allow),
        cmocka_unit_test(an_unknown_picker_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
