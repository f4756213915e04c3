#include <math.h>
#include <stdio.h>

#include "support/failing.h"

#define LAYER(...) add_layer(manager, (snug_layer_spec){sizeof(snug_layer_spec), __VA_ARGS__})
#define IN_TURN SNUG_NONE, SNUG_NONE, SNUG_NONE
#define REQUEST(kind, ...) (&(snug_request){sizeof(snug_request), SNUG_REQUEST_##kind, __VA_ARGS__})
#define ROWS .shape = (const int64_t[]){SNUG_BATCH, 16}, .rank = 2, .element_bytes = 4
#define SQUARE .shape = (const int64_t[]){16, 16}, .rank = 2, .element_bytes = 4
#define ASK(layer, ...) snug_manager_request(manager, layer, REQUEST(__VA_ARGS__), NULL, &err)

/* The variables of three_layers. */
enum {
    X,
    A,
    WA,
    B,
    WB,
    C,
    WC,
    NEXT,
    WEIGHT_BYTES = 1024
};

static snug_error err;

static snug_status add_layer(snug_manager *manager, snug_layer_spec spec)
{
    return snug_manager_add_layer(manager, &spec, NULL, &err);
}

#define TRY_TO(call) status = status == SNUG_OK ? (call) : status

/* x -> a -> b -> c. Layer i is frozen if bit i is set; c may use the weight of a. */
static snug_status add_three_layers(snug_manager *manager, unsigned frozen, bool shares)
{
    static const char *const NAMES[] = {"a", "b", "c"}, *const WEIGHTS[] = {"wa", "wb", "wc"};
    snug_status status = SNUG_OK;
    for (uint32_t i = 0; i < 3; i++) {
        bool borrows = shares && i == 2;
        TRY_TO(LAYER(NAMES[i], IN_TURN, .is_frozen = frozen >> i & 1));
        TRY_TO(ASK(i, INPUT, .source = i ? NAMES[i - 1] : NULL, ROWS, .has_gradient = i > 0));
        TRY_TO(ASK(i, OUTPUT, .name = NAMES[i], ROWS, .has_gradient = true));
        TRY_TO(ASK(i, WEIGHT, borrows ? NULL : WEIGHTS[i], borrows ? "wa" : NULL, SQUARE,
                   .has_gradient = true, .state_count = 2));
    }
    return status;
}

static snug_manager *three_layers(unsigned frozen, bool shares)
{
    snug_manager *manager;
    OK(snug_manager_create(NULL, 64, &manager, NULL));
    OK(add_three_layers(manager, frozen, shares));
    return manager;
}

static uint64_t prepare(snug_manager *manager, snug_mode mode, uint64_t batch)
{
    OK(snug_manager_plan(manager, mode, batch, NULL, NULL));
    OK(snug_manager_allocate(manager, NULL));
    return snug_plan_get_info(snug_manager_get_plan(manager))->needed;
}

/* Such as "Fa Ga Ua": each task's phase and layer. */
static const char *tasks_of(const snug_manager *manager)
{
    static char text[128];
    const snug_task *task;
    for (size_t i = 0; (task = snug_manager_get_task(manager, (uint32_t)i)); i++)
        snprintf(text + 3 * i, 4, "%c%c ", "FGDU"[task->phase], 'a' + task->layer);
    text[strlen(text) - 1] = '\0';
    return text;
}

/* For each step: N if the tensor is new, u if it is there, and else a dot. */
static const char *life_of(const snug_manager *manager, uint32_t variable, snug_part part)
{
    static char text[32];
    bool is_fresh;
    memset(text, 0, sizeof text);
    for (uint32_t step = 0; snug_manager_get_task(manager, step); step++) {
        bool is_there = snug_manager_get_data(manager, step, variable, part, &is_fresh);
        text[step] = ".uN"[is_there + is_fresh];
    }
    return text;
}

static unsigned char *between(const snug_manager *manager, uint32_t variable, snug_part part)
{
    return snug_manager_get_data(manager, SNUG_NONE, variable, part, NULL);
}

static bool is_full_of(const unsigned char *data, int byte, size_t size)
{
    return data && (uintptr_t)data % 64 == 0 && *data == byte && !memcmp(data, data + 1, size - 1);
}

TEST(the_defaults_are_as_stated)
{
    snug_manager *manager = three_layers(0, false);
    OK(ASK(1, SCRATCH, ROWS, .has_gradient = true));
    prepare(manager, SNUG_MODE_TRAINING, 4);
    assert_string_equal(tasks_of(manager), "Fa Fb Fc Gc Dc Uc Gb Db Ub Ga Ua");
    assert_string_equal(life_of(manager, X, SNUG_PART_VALUE), "u........u.");
    assert_string_equal(life_of(manager, X, SNUG_PART_GRADIENT), "...........");
    assert_string_equal(life_of(manager, B, SNUG_PART_VALUE), ".Nuu.......");
    assert_string_equal(life_of(manager, B, SNUG_PART_GRADIENT), "....N.uu...");
    assert_string_equal(life_of(manager, WB, SNUG_PART_VALUE), "uuuuuuuuuuu");
    assert_string_equal(life_of(manager, WB, SNUG_PART_GRADIENT), "......Nuu..");
    assert_string_equal(life_of(manager, WB, SNUG_PART_STATE), "uuuuuuuuuuu");
    assert_string_equal(life_of(manager, NEXT, SNUG_PART_VALUE), ".N....uu...");
    assert_string_equal(life_of(manager, NEXT, SNUG_PART_GRADIENT), "......Nu...");
    assert_true(between(manager, X, SNUG_PART_VALUE) && between(manager, C, SNUG_PART_VALUE));
    assert_null(between(manager, B, SNUG_PART_VALUE));
    snug_manager_destroy(manager);
}

TEST(an_extension_adds_uses_at_the_next_plan_and_delays_the_update)
{
    snug_manager *manager = three_layers(0, false);
    prepare(manager, SNUG_MODE_TRAINING, 4);
    OK(snug_manager_extend(manager, 1, B, SNUG_SPAN_DERIVATIVE, 0, NULL));
    OK(snug_manager_extend(manager, 0, WC, 0, SNUG_SPAN_BACKWARD, NULL));
    assert_string_equal(life_of(manager, B, SNUG_PART_VALUE), ".Nuu.......");
    prepare(manager, SNUG_MODE_TRAINING, 4);
    assert_string_equal(tasks_of(manager), "Fa Fb Fc Gc Dc Gb Db Ub Ga Ua Uc");
    assert_string_equal(life_of(manager, B, SNUG_PART_VALUE), ".Nuu..u....");
    assert_string_equal(life_of(manager, WC, SNUG_PART_GRADIENT), "...Nu...u.u");
    snug_manager_destroy(manager);
}

TEST(a_shared_weight_has_one_gradient_and_one_update)
{
    snug_manager *manager = three_layers(0, true);
    prepare(manager, SNUG_MODE_TRAINING, 4);
    assert_string_equal(tasks_of(manager), "Fa Fb Fc Gc Dc Gb Db Ub Ga Ua");
    assert_string_equal(life_of(manager, WA, SNUG_PART_GRADIENT), "...Nu...uu");
    assert_int_equal(snug_manager_get_task(manager, 9)->variable, WA);
    assert_null(between(manager, WC, SNUG_PART_VALUE));
    snug_manager_destroy(manager);
}

TEST(frozen_layers_drop_what_only_they_needed)
{
    snug_manager *manager = three_layers(2, false), *bottom = three_layers(3, false);
    prepare(manager, SNUG_MODE_TRAINING, 4);
    prepare(bottom, SNUG_MODE_TRAINING, 4);
    assert_string_equal(tasks_of(manager), "Fa Fb Fc Gc Dc Uc Db Ga Ua");
    assert_string_equal(life_of(manager, A, SNUG_PART_VALUE), "Nu.......");
    assert_string_equal(life_of(manager, WB, SNUG_PART_GRADIENT), ".........");
    assert_null(between(manager, WB, SNUG_PART_STATE));
    assert_string_equal(tasks_of(bottom), "Fa Fb Fc Gc Uc");
    assert_string_equal(life_of(bottom, B, SNUG_PART_GRADIENT), ".....");
    snug_manager_destroy(manager);
    snug_manager_destroy(bottom);
}

TEST(inference_holds_the_weights_and_two_activations)
{
    snug_manager *manager = three_layers(0, false);
    snug_options options = SNUG_OPTIONS_INIT;
    OK(snug_manager_plan(manager, SNUG_MODE_TRAINING, 4, NULL, NULL)); /* Never allocated. */
    assert_int_equal(prepare(manager, SNUG_MODE_INFERENCE, 4), 3 * WEIGHT_BYTES + 2 * 256);
    assert_string_equal(tasks_of(manager), "Fa Fb Fc");
    assert_null(between(manager, WA, SNUG_PART_STATE));
    options.algorithm = SNUG_ALGORITHM_NO_REUSE;
    OK(snug_manager_plan(manager, SNUG_MODE_INFERENCE, 4, &options, NULL));
    assert_int_equal(snug_plan_get_info(snug_manager_get_plan(manager))->needed,
                     3 * WEIGHT_BYTES + 4 * 256);
    assert_null(between(manager, WA, SNUG_PART_VALUE));
    snug_manager_destroy(manager);
}

TEST(weights_and_state_survive_new_batches_and_modes_and_an_epoch_does_not)
{
    snug_manager *manager = three_layers(0, false);
    OK(ASK(0, SCRATCH, ROWS, .lifespan = SNUG_SPAN_EPOCH));
    prepare(manager, SNUG_MODE_INFERENCE, 1);
    memset(between(manager, WC, SNUG_PART_VALUE), 7, WEIGHT_BYTES);
    uint64_t small = prepare(manager, SNUG_MODE_TRAINING, 2);
    assert_true(is_full_of(between(manager, WA, SNUG_PART_STATE), 0, (size_t)2 * WEIGHT_BYTES));
    memset(between(manager, WA, SNUG_PART_STATE), 9, (size_t)2 * WEIGHT_BYTES);
    for (uint64_t batch = 5000; batch; batch /= 7) {
        memset(between(manager, NEXT, SNUG_PART_VALUE), 1, 64);
        uint64_t size = prepare(manager, (snug_mode)(batch % 2), batch);
        assert_true(size > small || batch < 100);
        memset(between(manager, X, SNUG_PART_VALUE), 3, batch * 64);
        assert_true(is_full_of(between(manager, WC, SNUG_PART_VALUE), 7, WEIGHT_BYTES));
        assert_true(is_full_of(between(manager, WA, SNUG_PART_STATE), 9, (size_t)2 * WEIGHT_BYTES));
        assert_true(is_full_of(between(manager, NEXT, SNUG_PART_VALUE), 0, batch * 64));
    }
    snug_manager_destroy(manager);
}

TEST(bad_requests_name_both_sides_and_change_nothing)
{
    snug_manager *manager = three_layers(0, false);
    uint64_t size = prepare(manager, SNUG_MODE_TRAINING, 4);
#define BAD(call, words) REFUSED(call, SNUG_BAD_INPUT, words)
    BAD(ASK(2, INPUT, .source = "z", ROWS),
        "input of layer 'c': no layer has requested its source, 'z'");
    BAD(ASK(2, INPUT, .source = "a", SQUARE),
        "input of layer 'c': it is 16 x 16 x 4 bytes, but output 'a' of layer 'a' is batch x 16 x");
    BAD(ASK(2, SCRATCH, .name = "wa", ROWS),
        "scratch 'wa' of layer 'c': its name is taken by weight 'wa' of layer 'a'");
    BAD(ASK(2, INPUT, .source = "wa", SQUARE), "'c': it cannot share weight 'wa' of layer 'a'");
    BAD(ASK(2, WEIGHT, .source = "a", ROWS), "'c': it cannot share output 'a' of layer 'a'");
    BAD(ASK(2, WEIGHT, .source = "wa", SQUARE, .state_count = 1), "'wa' of layer 'a' has 2");
    BAD(ASK(0, INPUT, .source = "b", ROWS), "read at 0, but output 'b' of layer 'b' is written at");
    BAD(ASK(2, OUTPUT, .source = "a", ROWS), "only an input or a weight has a source");
    BAD(ASK(2, INPUT, "mine", "a", ROWS), "no name of its own");
    BAD(ASK(2, INPUT, "", ROWS), "its name is empty");
    BAD(ASK(2, INPUT, .rank = 1), "its shape is NULL");
    BAD(ASK(2, INPUT, .shape = (int64_t[]){3, 0}, .rank = 2), "its dimension 1 is 0");
    BAD(ASK(2, INPUT, .rank = 0), "no bytes");
    BAD(ASK(2, INPUT, ROWS, .state_count = 1), "only a weight has");
    BAD(ASK(2, INPUT, ROWS, .lifespan = 8), "no lifespan 8");
    BAD(ASK(2, WEIGHT, ROWS), "depends on the batch");
    BAD(ASK(2, WEIGHT, SQUARE, .has_gradient = true, .lifespan = 1), "must live for ever");
    BAD(ASK(2, SCRATCH + 1, ROWS), "no kind of request 4");
    BAD(ASK(3, INPUT, ROWS), "no layer 3");
    BAD(snug_manager_extend(manager, 0, NEXT, 1, 0, &err), "no variable 7");
    BAD(snug_manager_extend(manager, 0, A, 0, SNUG_SPAN_FOREVER, &err), "output 'a' of layer 'a'");
    BAD(LAYER("b", IN_TURN, .flops = 0), "layers 1 and 3 are both named 'b'");
    BAD(LAYER(NULL, IN_TURN, .flops = 0), "layer 3 has no name");
    BAD(LAYER("d", IN_TURN, .flops = NAN), "'d': its flops");
    BAD(LAYER("d", 9, 10, 8, .flops = 0), "derivative, at 8, comes before its forward, at 9");
    assert_int_equal(prepare(manager, SNUG_MODE_TRAINING, 4), size);

    OK(LAYER("d", 9, SNUG_NONE, SNUG_NONE - 1, .flops = 0));
    BAD(ASK(3, INPUT, .source = "c", ROWS, .has_gradient = true), "'c' of layer 'c' needs it at");
    OK(ASK(3, INPUT, .source = "c", .element_bytes = 1));
    snug_manager_destroy(manager);
}

TEST(a_plan_that_fails_leaves_the_last_one_in_use)
{
    snug_manager *manager;
    snug_options options = SNUG_OPTIONS_INIT;
    BAD(snug_manager_create(NULL, 24, &manager, &err), "power of two");
    BAD(snug_manager_plan(manager, SNUG_MODE_TRAINING, 1, NULL, &err), "is NULL");
    BAD(LAYER("a", IN_TURN, .flops = 0), "is NULL");
    OK(snug_manager_create(NULL, 64, &manager, NULL));
    BAD(snug_manager_allocate(manager, &err), "no plan");
    BAD(snug_manager_plan(manager, SNUG_MODE_TRAINING, 1, NULL, &err), "no layers");
    OK(add_three_layers(manager, 0, false));
    prepare(manager, SNUG_MODE_INFERENCE, 4);
    const unsigned char *input = between(manager, X, SNUG_PART_VALUE);
#define PLAN(batch) snug_manager_plan(manager, SNUG_MODE_TRAINING, batch, &options, &err)
    BAD(PLAN(0), "the batch must be");
    BAD(snug_manager_plan(manager, (snug_mode)2, 1, NULL, &err), "no mode 2");
    snug_target *target;
    OK(snug_target_create(&(snug_target_spec){sizeof(snug_target_spec), 1, 1, 1, 1, false}, NULL,
                          &target, NULL));
    options.target = target;
    BAD(PLAN(1), "takes no target");
    snug_target_destroy(target);
    options.target = NULL;
    options.max_arena = 4096;
    BAD(PLAN(1), "takes no max_arena");
    options.max_arena = 0;
    options.alignment = 128;
    BAD(PLAN(1), "of 128, but the manager was created with 64");
    options.alignment = 16;
    options.capacity = 10000;
    REFUSED(PLAN(100), SNUG_NO_FIT, "10000 bytes");
    options.recompute = true;
    REFUSED(PLAN(100), SNUG_NO_FIT, "alone needs");
    OK(snug_manager_extend(manager, 0, B, SNUG_SPAN_FORWARD, 0, NULL));
    BAD(PLAN(1), "the forward of layer 'a' uses an output before layer 'b' writes it");
    OK(ASK(0, INPUT, "vast", .shape = (int64_t[]){INT64_MAX, 4}, .rank = 2, .element_bytes = 4));
    BAD(PLAN(1), "'vast#7': it is too large");
    OK(LAYER("d", 1, 5, 6, .flops = 0));
    BAD(PLAN(1), "the forward of layer 'b' and the forward of layer 'd' are both at 1");
    assert_string_equal(tasks_of(manager), "Fa Fb Fc");
    assert_ptr_equal(between(manager, X, SNUG_PART_VALUE), input);
    assert_null(snug_manager_get_data(manager, 3, X, SNUG_PART_VALUE, NULL));
    assert_null(between(manager, NEXT, SNUG_PART_VALUE));
    snug_manager_destroy(manager);
}

static snug_status use_manager(__attribute__((unused)) const void *subject,
                               const snug_allocator *allocator)
{
    snug_manager *manager;
    snug_options options = SNUG_OPTIONS_INIT;
    options.allocator = allocator;
    options.threads = 1;
    options.effort = 1;
    snug_status status = snug_manager_create(allocator, 64, &manager, NULL);
    TRY_TO(add_three_layers(manager, 0, true));
    TRY_TO(snug_manager_extend(manager, 0, A, SNUG_SPAN_GRADIENT, 0, NULL));
    TRY_TO(snug_manager_plan(manager, SNUG_MODE_INFERENCE, 1, &options, NULL));
    TRY_TO(snug_manager_allocate(manager, NULL));
    if (status == SNUG_OK) {
        memset(between(manager, WB, SNUG_PART_VALUE), 7, WEIGHT_BYTES);
        options.recompute = true;
        options.capacity = 9 * 64000 / 2; /* Five activations are live without reruns. */
        TRY_TO(snug_manager_plan(manager, SNUG_MODE_TRAINING, 1000, &options, NULL));
        assert_true(status || snug_plan_get_info(snug_manager_get_plan(manager))->rerun_count);
        TRY_TO(snug_manager_allocate(manager, NULL));
        bool has_weights = status == SNUG_OK || between(manager, WB, SNUG_PART_VALUE) ||
                           snug_manager_allocate(manager, NULL) == SNUG_OK;
        assert_true(!has_weights ||
                    is_full_of(between(manager, WB, SNUG_PART_VALUE), 7, WEIGHT_BYTES));
    }
    snug_manager_destroy(manager);
    return status;
}

TEST(any_allocation_may_fail_and_the_weights_stay)
{
    fail_each_allocation(use_manager, NULL, "manager");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_as_stated),
        cmocka_unit_test(an_extension_adds_uses_at_the_next_plan_and_delays_the_update),
        cmocka_unit_test(a_shared_weight_has_one_gradient_and_one_update),
        cmocka_unit_test(frozen_layers_drop_what_only_they_needed),
        cmocka_unit_test(inference_holds_the_weights_and_two_activations),
        cmocka_unit_test(weights_and_state_survive_new_batches_and_modes_and_an_epoch_does_not),
        cmocka_unit_test(bad_requests_name_both_sides_and_change_nothing),
        cmocka_unit_test(a_plan_that_fails_leaves_the_last_one_in_use),
        cmocka_unit_test(any_allocation_may_fail_and_the_weights_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
