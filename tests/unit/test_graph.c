#include "ir/plan/plan.h"
#include "support/sketch.h"

struct planned {
    snug_graph *graph;
    snug_plan *plan;
};

static struct planned plan_of(struct sketch sketch, const snug_options *options)
{
    struct planned planned = {draw(sketch), NULL};
    OK(snug_graph_finish(planned.graph, NULL));
    OK(snug_plan_graph(planned.graph, options, &planned.plan, NULL));
    return planned;
}

static void discard(struct planned planned)
{
    snug_plan_destroy(planned.plan);
    snug_graph_destroy(planned.graph);
}

static snug_buffer *buffer_named(struct planned planned, char letter)
{
    size_t i = 0;
    while (i < planned.plan->buffers.count && planned.plan->buffers.at[i].name[0] != letter)
        i++;
    REQUIRE(i < planned.plan->buffers.count, "no buffer %c", letter);
    return &planned.plan->buffers.at[i];
}

static bool lives(struct planned planned, char letter, int64_t lower, int64_t upper)
{
    return buffer_named(planned, letter)->lower == lower &&
           buffer_named(planned, letter)->upper == upper;
}

TEST(values_live_from_their_writer_to_their_last_reader)
{
    struct planned planned =
        plan_of((struct sketch){"af", "c", "a>bd b>c gh>e", .state = "g", .constants = "h"}, NULL);
    assert_true(lives(planned, 'a', 0, 1) && lives(planned, 'b', 0, 2));
    assert_true(lives(planned, 'd', 0, 1) && lives(planned, 'f', 0, 1));
    assert_true(lives(planned, 'c', 1, 3) && lives(planned, 'g', 0, 3));
    assert_int_equal(snug_plan_get_step(planned.plan, 2)->reads.at[1], SNUG_NONE);
    assert_int_equal(snug_plan_get_info(planned.plan)->needed, 40);
    discard(planned);
}

TEST(an_operator_that_makes_only_constants_has_no_step)
{
    struct planned planned =
        plan_of((struct sketch){"a", "c", "a>b a>h bh>c", .constants = "h"}, NULL);
    assert_int_equal(snug_plan_get_info(planned.plan)->step_count, 2);
    assert_true(lives(planned, 'a', 0, 1));
    discard(planned);
}

TEST(kept_inputs_cost_bytes_and_are_checked)
{
    struct sketch chain = {"a", "c", .ops = "a>b b>c"};
    snug_options keeping = SNUG_OPTIONS_INIT;
    snug_error err;
    keeping.keep_inputs = true;
    struct planned tight = plan_of(chain, NULL), kept = plan_of(chain, &keeping);
    assert_true(tight.plan->info.needed == 16 && kept.plan->info.needed == 24);
    REFUSED(snug_check_plan(tight.graph, tight.plan, &keeping, &err), SNUG_FAULT, "'a' is corrupt");
    discard(tight);
    discard(kept);
}

TEST(a_required_overwrite_waits_for_the_other_readers)
{
    struct planned planned =
        plan_of((struct sketch){"a", "bc", "a>b a>c",
                                .sharing = {SNUG_SHARING_OVERWRITE, 'b', 'a', true, 0}},
                NULL);
    assert_int_equal(snug_plan_get_step(planned.plan, 0)->op, 1);
    assert_int_equal(buffer_named(planned, 'a')->offset, buffer_named(planned, 'b')->offset);
    assert_int_equal(planned.plan->info.needed, 16);
    discard(planned);
}

TEST(a_fault_names_the_step_the_tensor_and_the_bytes)
{
    struct planned planned = plan_of((struct sketch){"a", "d", .ops = "a>b b>c ac>d"}, NULL);
    snug_error err;
    planned.plan->memories.at[0].size = 100;
    buffer_named(planned, 'a')->offset = 40;
    buffer_named(planned, 'c')->offset = 44;
    REFUSED(snug_check_plan(planned.graph, planned.plan, NULL, &err), SNUG_FAULT,
            "step 2 ('op2'): 'a' is corrupt: step 1 wrote 'c' over its bytes [44, 48)");
    buffer_named(planned, 'c')->upper = 2;
    REFUSED(snug_check_plan(planned.graph, planned.plan, NULL, &err), SNUG_FAULT,
            "'c' outside that buffer's steps");
    buffer_named(planned, 'b')->offset = 93;
    REFUSED(snug_check_plan(planned.graph, planned.plan, NULL, &err), SNUG_FAULT,
            "ends outside its memory");
    buffer_named(planned, 'a')->size = 7;
    REFUSED(snug_check_plan(planned.graph, planned.plan, NULL, &err), SNUG_FAULT,
            "its tensor needs 8");
    discard(planned);
}

TEST(a_plan_may_share_only_as_the_graph_allows)
{
    static const struct {
        snug_sharing_kind kind;
        uint32_t lead, offset; /* Of b; a is at 20. */
        bool read_later, sound;
    } CASES[] = {
        {SNUG_SHARING_VIEW, 0, 20, true, true},        {SNUG_SHARING_VIEW, 0, 21, false, false},
        {SNUG_SHARING_OVERWRITE, 0, 20, false, true},  {SNUG_SHARING_OVERWRITE, 0, 20, true, false},
        {SNUG_SHARING_OVERWRITE, 0, 19, false, false}, {SNUG_SHARING_TRAIL, 3, 16, false, true},
        {SNUG_SHARING_TRAIL, 3, 17, false, true},      {SNUG_SHARING_TRAIL, 3, 18, false, false}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct planned planned =
            plan_of((struct sketch){"a", "c", CASES[i].read_later ? "a>b ab>c" : "a>b b>c",
                                    .sharing = {CASES[i].kind, 'b', 'a', false, CASES[i].lead}},
                    NULL);
        planned.plan->memories.at[0].size = 100;
        buffer_named(planned, 'a')->offset = 20;
        buffer_named(planned, 'b')->offset = CASES[i].offset;
        buffer_named(planned, 'c')->offset = 0;
        REQUIRE(snug_check_plan(planned.graph, planned.plan, NULL, NULL) ==
                    (CASES[i].sound ? SNUG_OK : SNUG_FAULT),
                "case %zu", i);
        discard(planned);
    }
}

TEST(senseless_graphs_are_refused_with_the_cause)
{
    static const char *const CASES[][2] = {{"ac>b b>c", "cycle"},
                                           {"a>b a>b b>c", "'b' is written twice"},
                                           {"a>a a>c", "it is an input"},
                                           {"b>c", "nothing writes it"},
                                           {"a>b", "'c' is an output"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        snug_graph *graph = draw((struct sketch){"a", "c", .ops = CASES[i][0]});
        snug_plan *plan;
        snug_error err;
        REFUSED(snug_graph_finish(graph, &err), SNUG_BAD_INPUT, CASES[i][1]);
        REFUSED(snug_plan_graph(graph, NULL, &plan, &err), SNUG_BAD_INPUT, "not finished");
        snug_graph_destroy(graph);
    }
}

TEST(a_region_may_not_run_itself)
{
    snug_graph *graph = draw((struct sketch){"", "", .ops = ""});
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    snug_error err;
    OK(snug_graph_add_region(graph, "again", &op.region, NULL));
    op.control = SNUG_CONTROL_CALL;
    op.regions = &op.region;
    op.region_count = 1;
    OK(snug_graph_add_op(graph, &op, NULL, NULL));
    REFUSED(snug_graph_finish(graph, &err), SNUG_BAD_INPUT, "'again' runs itself");
    snug_graph_destroy(graph);
}

TEST(a_refused_tensor_leaves_the_graph_usable)
{
    snug_graph *graph = draw((struct sketch){"a", "b", .ops = "a>b"});
    snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
    snug_plan *plan;
    snug_error err;
    tensor.name = "a";
    REFUSED(snug_graph_add_tensor(graph, &tensor, NULL, &err), SNUG_BAD_INPUT, "named 'a'");
    tensor.name = "pinned";
    tensor.bytes = 4;
    tensor.pinned = 6;
    tensor.storage = SNUG_STORAGE_STATE;
    OK(snug_graph_add_tensor(graph, &tensor, NULL, NULL));
    OK(snug_graph_finish(graph, NULL));
    OK(snug_plan_graph(graph, NULL, &plan, NULL));
    assert_true(snug_plan_get_buffer(plan, 0)->offset == 6 && plan->info.needed == 26);
    discard((struct planned){graph, plan});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_live_from_their_writer_to_their_last_reader),
        cmocka_unit_test(an_operator_that_makes_only_constants_has_no_step),
        cmocka_unit_test(kept_inputs_cost_bytes_and_are_checked),
        cmocka_unit_test(a_required_overwrite_waits_for_the_other_readers),
        cmocka_unit_test(a_fault_names_the_step_the_tensor_and_the_bytes),
        cmocka_unit_test(a_plan_may_share_only_as_the_graph_allows),
        cmocka_unit_test(senseless_graphs_are_refused_with_the_cause),
        cmocka_unit_test(a_region_may_not_run_itself),
        cmocka_unit_test(a_refused_tensor_leaves_the_graph_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
