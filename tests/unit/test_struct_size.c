/* Callers that were compiled against another release, whose structs are shorter or longer. */
#include "support/testing.h"

static const int64_t LOWER[] = {0, 1}, UPPER[] = {2, 3}, SHAPE[] = {1, 4};
static const uint64_t SIZES[] = {24, 40};
static const uint32_t FIRST[] = {0}, TWO[] = {2};
static const snug_buffers BUFFERS = {
    .struct_size = sizeof BUFFERS, .count = 2, .lower = LOWER, .upper = UPPER, .size = SIZES};

/* What the calls work on. `figure` is a result that some of them leave. */
struct scene {
    snug_graph *graph;
    snug_target *target;
    snug_choices *choices;
    snug_manager *manager;
    snug_model *model;
    uint64_t figure;
    snug_error err;
};

static void open_scene(struct scene *scene)
{
    snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
    snug_target_spec target = {sizeof target, 1e9, 1e9, 1e9, SNUG_NONE, false};
    snug_tier_spec home = {sizeof home, "home", 1e9, SNUG_UNSET, 1, false};
    snug_layer_spec layer = {sizeof layer, "first", 0, SNUG_NONE, SNUG_NONE, false, false, 0};
    *scene = (struct scene){0};
    tensor.name = "x", tensor.bytes = 8;
    OK(snug_graph_create(NULL, &scene->graph, NULL));
    OK(snug_graph_add_tensor(scene->graph, &tensor, NULL, NULL));
    OK(snug_target_create(&target, NULL, &scene->target, NULL));
    OK(snug_target_add_memory(scene->target, &home, NULL, NULL));
    OK(snug_choices_create(NULL, &scene->choices, NULL));
    OK(snug_manager_create(NULL, 1, &scene->manager, NULL));
    OK(snug_manager_add_layer(scene->manager, &layer, NULL, NULL));
    OK(snug_model_load(EXAMPLES "/recompute.json", NULL, &scene->model, NULL));
}

static void close_scene(struct scene *scene)
{
    snug_graph_destroy(scene->graph);
    snug_target_destroy(scene->target);
    snug_choices_destroy(scene->choices);
    snug_manager_destroy(scene->manager);
    snug_model_destroy(scene->model);
}

typedef snug_status use_fn(struct scene *scene, void *given);
#define USE(name, call)                                                                            \
    static snug_status name(struct scene *scene, void *given)                                      \
    {                                                                                              \
        snug_error *err = &scene->err;                                                             \
        return call;                                                                               \
    }

USE(add_tensor, snug_graph_add_tensor(scene->graph, given, NULL, err))
USE(add_op, snug_graph_add_op(scene->graph, given, NULL, err))
USE(get_info, snug_graph_get_info(scene->graph, given, err))
USE(get_region, snug_graph_get_region(scene->graph, 0, given, err))
USE(get_tensor, snug_graph_get_tensor(scene->graph, 0, given, err))
USE(add_memory, snug_graph_add_memory(scene->graph, given, NULL, err))
USE(add_tier, snug_target_add_memory(scene->target, given, NULL, err))
USE(add_rule, snug_target_add_rule(scene->target, given, err))
USE(add_link, snug_target_add_link(scene->target, given, err))
USE(add_node, snug_choices_add_node(scene->choices, given, NULL, err))
USE(add_layer, snug_manager_add_layer(scene->manager, given, NULL, err))
USE(add_request, snug_manager_request(scene->manager, 0, given, NULL, err))
USE(pack_buffers, snug_pack(given, NULL, (uint64_t[2]){0}, NULL, err))
USE(pack_into, snug_pack(&BUFFERS, NULL, (uint64_t[2]){0}, given, err))

static snug_status add_described(struct scene *scene, void *given)
{
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    op.inputs = FIRST, op.input_count = 1, op.kind = "linear", op.attributes = given;
    return add_op(scene, &op);
}

static snug_status create_target(struct scene *scene, void *given)
{
    snug_target_destroy(scene->target);
    scene->target = NULL;
    return snug_target_create(given, NULL, &scene->target, &scene->err);
}

static snug_status plan_with(struct scene *scene, void *options)
{
    snug_plan *plan;
    snug_status status = snug_model_plan(scene->model, options, &plan, &scene->err);
    scene->figure = plan ? snug_plan_get_info(plan)->needed : 0;
    snug_plan_destroy(plan);
    return status;
}

static snug_status plan_tiers(struct scene *scene, void *given)
{
    snug_options options = SNUG_OPTIONS_INIT;
    options.effort = 0, options.target = scene->target, options.tiering = given;
    return plan_with(scene, &options);
}

static snug_status load_with(struct scene *scene, const char *path, const void *options)
{
    snug_model_destroy(scene->model);
    scene->model = NULL;
    return snug_model_load(path, options, &scene->model, &scene->err);
}

static snug_status load(struct scene *scene, void *given)
{
    return load_with(scene, EXAMPLES "/step.hlo", given);
}

static snug_status train(struct scene *scene, void *given)
{
    snug_load_options options = {.struct_size = sizeof options, .train = given};
    return load_with(scene, EXAMPLES "/digits.ini", &options);
}

static snug_status tile(struct scene *scene, void *given)
{
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *tiled = NULL;
    options.effort = 0, options.capacity = 1 << 20;
    OK(load_with(scene, EXAMPLES "/tiny_cnn.tflite", NULL));
    snug_status status = snug_model_tile(scene->model, given, &options, &tiled, &scene->err);
    snug_model_destroy(tiled);
    return status;
}

static snug_status compile(struct scene *scene, void *given)
{
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *compiled = NULL;
    options.effort = 0, options.capacity = 1 << 20;
    OK(load_with(scene, EXAMPLES "/tiny_cnn.tflite", NULL));
    snug_status status = snug_model_compile(scene->model, given, &options, &compiled, &scene->err);
    snug_model_destroy(compiled);
    return status;
}

static snug_status shard(struct scene *scene, void *given)
{
    snug_sharded *sharded;
    snug_status status = snug_model_shard(scene->model, given, NULL, &sharded, &scene->err);
    snug_sharded_destroy(sharded);
    return status;
}

/* Calls with the first `size` bytes of `whole`, and rubbish after them, which must stay. */
static snug_status use_as(use_fn *use, const void *whole, size_t size, struct scene *scene)
{
    uint64_t given[64], rubbish[64];
    memset(rubbish, 0xa5, sizeof rubbish);
    memcpy(given, rubbish, sizeof given);
    memcpy(given, whole, size);
    memcpy(given, &size, sizeof size);
    open_scene(scene);
    snug_status status = use(scene, given);
    close_scene(scene);
    assert_memory_equal((char *)given + size, rubbish, sizeof given - size);
    return status;
}

/* A shorter struct acts as a whole one whose other fields are those of INIT. A longer one is
 * refused, since its other fields may ask for what this release cannot do. */
static void try_sizes(use_fn *use, const void *initial, const void *filled, size_t size)
{
    struct scene older, padded;
    uint64_t whole[64] = {0};
    memcpy(whole, initial, size);
    for (size_t kept = sizeof(size_t); kept <= size; kept += sizeof(size_t)) {
        memcpy(whole, filled, kept);
        snug_status status = use_as(use, whole, kept, &older);
        assert_int_equal(status, use_as(use, whole, size, &padded));
        assert_string_equal(older.err.message, padded.err.message);
        assert_int_equal(older.figure, padded.figure);
        REQUIRE(kept < size || status == SNUG_OK, "%s", older.err.message);
    }
    assert_int_equal(use_as(use, whole, size + sizeof(size_t), &older), SNUG_BAD_INPUT);
    assert_non_null(strstr(older.err.message, "later Snugfit"));
}

/* The last argument fills in `it`. */
#define TRY_SIZES(use, type, init, ...)                                                            \
    do {                                                                                           \
        type initial = init, it = init;                                                            \
        __VA_ARGS__;                                                                               \
        try_sizes(use, &initial, &it, sizeof it);                                                  \
    } while (0)

TEST(those_of_graphs)
{
    TRY_SIZES(add_tensor, snug_tensor_spec, SNUG_TENSOR_SPEC_INIT, it.name = "y", it.bytes = 4);
    TRY_SIZES(add_op, snug_op_spec, SNUG_OP_SPEC_INIT, it.outputs = FIRST, it.output_count = 1);
    TRY_SIZES(add_described, snug_attributes, SNUG_ATTRIBUTES_INIT, it.function = "relu");
    TRY_SIZES(get_info, snug_graph_info, SNUG_GRAPH_INFO_INIT, it.op_count = 1);
    TRY_SIZES(get_region, snug_region_info, SNUG_REGION_INFO_INIT, it.input_count = 1);
    TRY_SIZES(get_tensor, snug_tensor_spec, SNUG_TENSOR_SPEC_INIT, it.bytes = 1);
    TRY_SIZES(add_memory, snug_memory_spec, SNUG_MEMORY_SPEC_INIT, it.name = "m", it.size = 8);
    TRY_SIZES(add_layer, snug_layer_spec, SNUG_LAYER_SPEC_INIT, it.name = "second");
    TRY_SIZES(add_request, snug_request, SNUG_REQUEST_INIT, it.name = "w", it.shape = SHAPE,
              it.rank = 2);
}

TEST(those_of_targets)
{
    TRY_SIZES(create_target, snug_target_spec, SNUG_TARGET_SPEC_INIT,
              it.flops_per_second = it.transcendentals_per_second = it.copy_bytes_per_second = 1);
    TRY_SIZES(add_tier, snug_tier_spec, SNUG_TIER_SPEC_INIT, it.name = "fast",
              it.bytes_per_second = 1, it.capacity = 64);
    TRY_SIZES(add_rule, snug_op_rule, SNUG_OP_RULE_INIT, it.name = "mix", it.seconds = 1);
    TRY_SIZES(add_link, snug_link_spec, SNUG_LINK_SPEC_INIT, it.bytes_per_second = 1);
    TRY_SIZES(plan_tiers, snug_tiering, SNUG_TIERING_INIT, it.picker = SNUG_PICKER_COUNT);
    TRY_SIZES(shard, snug_mesh, SNUG_MESH_INIT, it.sizes = TWO, it.axis_count = 1);
}

TEST(those_of_searches)
{
    TRY_SIZES(plan_with, snug_options, SNUG_OPTIONS_INIT, it.alignment = 100, it.capacity = 2900,
              it.effort = 1, it.recompute = true);
    TRY_SIZES(pack_buffers, snug_buffers, SNUG_BUFFERS_INIT, it = BUFFERS);
    TRY_SIZES(pack_into, snug_packing, SNUG_PACKING_INIT, it.size = 1);
    TRY_SIZES(add_node, snug_node_spec, SNUG_NODE_SPEC_INIT, it.strategy_count = 2,
              it.costs = SIZES);
    TRY_SIZES(load, snug_load_options, SNUG_LOAD_OPTIONS_INIT, it.computation = "round");
    TRY_SIZES(train, snug_train_options, SNUG_TRAIN_OPTIONS_INIT, it.batch = 2);
    TRY_SIZES(tile, snug_tiling, SNUG_TILING_INIT, it.extra_work = 1);
    TRY_SIZES(compile, snug_compiling, SNUG_COMPILING_INIT, it.name = "other");
}

static snug_status choose_into(struct scene *scene, void *given)
{
    snug_node_spec node = {.struct_size = sizeof node, .strategy_count = 2, .costs = SIZES};
    OK(add_node(scene, &node));
    snug_status status = snug_choose(scene->choices, NULL, (uint32_t[1]){0}, given, &scene->err);
    scene->figure = ((snug_choice *)given)->cost.low;
    return status;
}

static snug_status simulate_into(struct scene *scene, void *given)
{
    snug_heap *heap;
    OK(snug_heap_create(NULL, &heap, NULL));
    OK(snug_heap_alloc(heap, "x", SIZES[0], NULL));
    OK(snug_heap_free(heap, "x", NULL));
    snug_status status = snug_heap_simulate(heap, NULL, NULL, given, &scene->err);
    snug_heap_destroy(heap);
    scene->figure = ((snug_heap_result *)given)->size;
    return status;
}

TEST(results_fill_as_much_as_both_sides_know)
{
    struct {
        snug_choice known;
        uint64_t later;
    } choice = {SNUG_CHOICE_INIT, 0};
    struct {
        snug_heap_result known;
        uint64_t later;
    } result = {SNUG_HEAP_RESULT_INIT, 0};
    struct scene scene;
    for (size_t size = offsetof(snug_choice, lower_bound); size <= sizeof choice; size += 8) {
        OK(use_as(choose_into, &choice, size, &scene));
        assert_int_equal(scene.figure, SIZES[0]);
    }
    for (size_t size = offsetof(snug_heap_result, minimum); size <= sizeof result; size += 8) {
        OK(use_as(simulate_into, &result, size, &scene));
        assert_int_equal(scene.figure, SIZES[0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(those_of_graphs),
                                       cmocka_unit_test(those_of_targets),
                                       cmocka_unit_test(those_of_searches),
                                       cmocka_unit_test(results_fill_as_much_as_both_sides_know)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
