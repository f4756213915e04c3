/* Features that are each simple, and go wrong together. */
#include <stdio.h>

#include "formats/model.h"
#include "support/random_target.h"

/* A graph file, with ' for ". */
static snug_model *model_of(const char *text)
{
    char json[1024] = "";
    snug_model *model;
    snug_error err;
    for (size_t i = 0; text[i] && i + 1 < sizeof json; i++)
        json[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    REQUIRE(snug_model_read(json, strlen(json), "pair.json", NULL, &model, &err) == SNUG_OK, "%s",
            err.message);
    return model;
}

static snug_plan *plan_of(const char *text, snug_options options)
{
    snug_model *model = model_of(text);
    snug_plan *plan;
    snug_error err;
    REQUIRE(snug_model_plan(model, &options, &plan, &err) == SNUG_OK, "%s", err.message);
    snug_model_destroy(model);
    return plan;
}

TEST(the_padding_after_a_fixed_memory_is_no_room)
{
    snug_plan *plan = plan_of("{'memories': [{'name': 'small', 'size': 1}], 'ops': [], 'tensors': ["
                              "{'name': 'a', 'bytes': 8, 'align': 8, 'kind': 'input'}, {'name': "
                              "'b', 'bytes': 2, 'kind': 'input'}]}",
                              (snug_options)SNUG_OPTIONS_INIT);
    assert_int_equal(plan->info.needed, 10);
    assert_int_equal(plan->info.peak, 10 - 1);
    snug_plan_destroy(plan);
}

TEST(constants_in_a_fixed_memory_do_not_raise_its_bound)
{
    snug_options options = SNUG_OPTIONS_INIT;
    snug_target *target = two_memories(0, 1, 1);
    options.target = target;
    snug_plan *plan = plan_of("{'memories': [{'name': 'donated', 'size': 16}], 'tensors': ["
                              "{'name': 'w', 'bytes': 8, 'kind': 'constant'}, {'name': 'y', "
                              "'bytes': 4, 'kind': 'output'}],"
                              "'ops': [{'inputs': ['w'], 'outputs': ['y']}]}",
                              options);
    assert_int_equal(plan->memories.at[1].lower_bound, 16);
    assert_int_equal(plan->info.needed, 0);
    snug_plan_destroy(plan);
    snug_target_destroy(target);
}

TEST(a_random_operator_does_not_cross_a_call_that_draws_too)
{
    snug_plan *plan = plan_of(
        "{'tensors': [{'name': 'a', 'bytes': 64, 'kind': 'output'}, {'name': 'b', 'bytes': 64}],"
        "'ops': [{'inputs': [], 'outputs': ['a'], 'random': true},"
        "{'inputs': [], 'outputs': [], 'call': {'kind': 'call', 'regions': [0]}}],"
        "'regions': [{'inputs': [], 'outputs': [], 'ops': [{'inputs': [], 'outputs': ['b'], "
        "'random': true}]}]}",
        (snug_options)SNUG_OPTIONS_INIT);
    assert_int_equal(plan->steps.at[0].op, 0);
    snug_plan_destroy(plan);
}

TEST(a_slice_that_the_batch_makes_as_large_as_its_source_is_no_view)
{
    snug_model *model =
        model_of("{'tensors': [{'name': 'x', 'bytes': 4, 'kind': 'input'}, {'name': 'w', 'bytes': "
                 "8, 'kind': 'weight'},"
                 "{'name': 'y', 'bytes': 4, 'kind': 'output'}], 'ops': [{'is': 'dense', 'inputs': "
                 "['x', 'w'], 'outputs': ['y'],"
                 "'sharing': [{'kind': 'view', 'output': 'y', 'input': 'w', 'bytes': 4}]}]}");
    snug_train_options options = SNUG_TRAIN_OPTIONS_INIT;
    snug_graph *step;
    options.batch = 2;
    OK(snug_graph_for_training(model->graph, &options, &step, NULL));
    assert_int_equal(step->ops.at[0].sharing_count, 0);
    snug_graph_destroy(step);
    snug_model_destroy(model);
}

static void require_no_false_proof(const char *memories, const char *third, uint64_t least)
{
    char text[1024];
    snprintf(text, sizeof text,
             "{%s 'tensors': [{'name': 'a', 'bytes': 1, 'align': 8, 'kind': 'output'}, {'name': "
             "'b', 'bytes': 1, 'align': 8, 'kind': 'output'}, {'name': 'c', %s}],"
             "'ops': [{'inputs': [], 'outputs': ['a']}, {'inputs': [], 'outputs': ['b']}]}",
             memories, third);
    snug_plan *plan = plan_of(text, (snug_options)SNUG_OPTIONS_INIT);
    assert_int_equal(plan->info.needed, least);
    assert_in_range(plan->info.lower_bound, 0, least);
    snug_plan_destroy(plan);
}

TEST(the_bound_on_orders_counts_no_padding_that_a_plan_can_save)
{
    require_no_false_proof("", "'bytes': 7, 'kind': 'state'", 9);
    require_no_false_proof("'memories': [{'name': 'small', 'size': 1}],",
                           "'bytes': 0, 'kind': 'state'", 1);
}

TEST(the_arena_is_aligned_for_every_tensor)
{
    snug_plan *plan =
        plan_of("{'ops': [], 'tensors': [{'name': 'a', 'bytes': 1, 'align': 8, 'kind': 'input'}, "
                "{'name': 'b', 'bytes': 1, 'align': 12, 'kind': 'input'}]}",
                (snug_options)SNUG_OPTIONS_INIT);
    assert_int_equal(plan->account.alignment, 24);
    snug_plan_destroy(plan);
}

TEST(an_output_pinned_on_the_input_that_it_overwrites_does_not_end_all_reuse)
{
    snug_plan *plan =
        plan_of("{'tensors': [{'name': 'a', 'bytes': 8, 'offset': 0, 'kind': 'input'}, {'name': "
                "'b', 'bytes': 8, 'offset': 0},"
                "{'name': 'c', 'bytes': 4}, {'name': 'd', 'bytes': 4, 'kind': 'output'}], 'ops': "
                "[{'inputs': ['a'], 'outputs': ['b'], 'inplace': [['b', 'a']]},"
                "{'inputs': ['b'], 'outputs': ['c']}, {'inputs': ['c'], 'outputs': ['d']}]}",
                (snug_options)SNUG_OPTIONS_INIT);
    assert_int_equal(plan->info.needed, 12);
    assert_int_equal(plan->info.peak, 12);
    snug_plan_destroy(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bound_on_orders_counts_no_padding_that_a_plan_can_save),
        cmocka_unit_test(the_arena_is_aligned_for_every_tensor),
        cmocka_unit_test(an_output_pinned_on_the_input_that_it_overwrites_does_not_end_all_reuse),
        cmocka_unit_test(the_padding_after_a_fixed_memory_is_no_room),
        cmocka_unit_test(constants_in_a_fixed_memory_do_not_raise_its_bound),
        cmocka_unit_test(a_random_operator_does_not_cross_a_call_that_draws_too),
        cmocka_unit_test(a_slice_that_the_batch_makes_as_large_as_its_source_is_no_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
