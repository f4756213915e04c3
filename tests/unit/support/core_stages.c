/* The stages that build their own input. */
#include "support/stories.h"

void pack_buffers(struct trial *trial)
{
    enum {
        COUNT = 400
    };
    int64_t lower[COUNT], upper[COUNT];
    uint64_t size[COUNT], offsets[COUNT], random = 1;
    for (size_t i = 0; i < COUNT; i++) {
        lower[i] = pick(&random, COUNT);
        upper[i] = lower[i] + 1 + pick(&random, 20);
        size[i] = 1 + pick(&random, 1000);
    }
#define BUFFERS                                                                                    \
    NEEDED((&(snug_buffers){sizeof(snug_buffers), COUNT, NEEDED(lower), NEEDED(upper),             \
                            .size = NEEDED(size)}))
    CALL(snug_pack, BUFFERS, &trial->options, NEEDED(offsets), NULL);
    CALL(snug_check_packing, BUFFERS, NEEDED(offsets), &trial->options);
    digest_result(trial, offsets, sizeof offsets);
}

/* y = x . w, and in a region of its own if `is_called`. */
static void build_product(struct trial *trial, bool is_called)
{
    const int64_t shape[] = {4, 4};
    const uint32_t x = 0, w = 1, y = 2, outer_x = 3, outer_y = 4, operands[] = {x, w};
    uint32_t region = SNUG_MAIN_REGION;
    snug_graph *graph;
    CALL(snug_graph_create, &trial->allocator, NEEDED(&trial->own.graph));
    graph = trial->own.graph;
    for (uint32_t i = 0; i <= (is_called ? outer_y : y); i++)
        CALL(snug_graph_add_tensor, NEEDED(graph),
             NEEDED((&(snug_tensor_spec){sizeof(snug_tensor_spec), NULL, 64,
                                         i == w ? SNUG_STORAGE_CONSTANT : SNUG_STORAGE_VALUE, 1,
                                         SNUG_UNSET, "float32", NEEDED(shape), .rank = 2})),
             NULL);
    if (is_called) {
        CALL(snug_graph_add_memory, NEEDED(graph),
             NEEDED((&(snug_memory_spec){sizeof(snug_memory_spec), "spare", 64, false})), NULL);
        CALL(snug_graph_add_region, NEEDED(graph), "product", &region);
        CALL(snug_graph_add_op, graph,
             &(snug_op_spec){sizeof(snug_op_spec), .inputs = &outer_x, .input_count = 1,
                             .outputs = &outer_y, .output_count = 1, .control = SNUG_CONTROL_CALL,
                             .regions = NEEDED(&region), .region_count = 1},
             NULL);
        CALL(snug_graph_set_ends, graph, SNUG_MAIN_REGION, &outer_x, 1, &outer_y, 1);
    }
#define PRODUCT                                                                                    \
    sizeof(snug_op_spec), .region = region, .inputs = NEEDED(operands), .input_count = 2,          \
                          .outputs = NEEDED(&y), .output_count = 1, .flops = 128, .kind = "dense", \
                          .axes = "mk,kn->mn"
    CALL(snug_graph_add_op, NEEDED(graph), NEEDED((&(snug_op_spec){PRODUCT})), NULL);
    CALL(snug_graph_set_ends, NEEDED(graph), region, NEEDED(&x), 1, NEEDED(&y), 1);
    CALL(snug_graph_finish, NEEDED(graph));
    CALL(snug_model_of_graph, NEEDED(graph), NULL, NEEDED(&trial->own.model));
}

void build_graph(struct trial *trial)
{
    build_product(trial, true);
}

void plan_graph(struct trial *trial)
{
    CALL(snug_plan_graph, NEEDED(trial->own.graph), &trial->options, NEEDED(&trial->own.plan));
    CALL(snug_check_plan, NEEDED(trial->own.graph), NEEDED(trial->own.plan), &trial->options);
}

void build_mesh(struct trial *trial)
{
    const snug_target_spec spec = {sizeof spec, 1000, 10, 200, SNUG_NONE, false};
    const snug_link_spec link = {sizeof link, 100, 0.01};
    const uint32_t fast = 1;
    CALL(snug_target_create, NEEDED(&spec), &trial->allocator, NEEDED(&trial->own.target));
    snug_target *target = trial->own.target;
    for (int i = 0; i < 2; i++)
        CALL(snug_target_add_memory, NEEDED(target),
             NEEDED((&(snug_tier_spec){sizeof(snug_tier_spec), NEEDED(i ? "sram" : "dram"),
                                       i ? 1000 : 100, i ? 256 : SNUG_UNSET, 1, false})),
             NULL);
    CALL(snug_target_set_copy_rate, NEEDED(target), 0, fast, 300);
    CALL(snug_target_add_rule, NEEDED(target),
         NEEDED((&(snug_op_rule){sizeof(snug_op_rule), NEEDED("op0"), NULL, -1, -1, 1,
                                 NEEDED(&fast), 1, NEEDED(&fast), 1})));
    CALL(snug_target_add_link, NEEDED(target), NEEDED(&link));
    build_product(trial, false);
}

void shard_graph(struct trial *trial)
{
    const uint32_t sizes[] = {2, 2};
    CALL(snug_shard_graph, NEEDED(trial->own.graph),
         NEEDED((&(snug_mesh){sizeof(snug_mesh), NEEDED(sizes), 2, false})), &trial->options,
         NEEDED(&trial->own.sharded));
}

void train_graph(struct trial *trial)
{
    CALL(snug_graph_for_training, NEEDED(trial->own.graph),
         &(snug_train_options){sizeof(snug_train_options), 2, SNUG_OPTIMIZER_ADAM, NULL, 0, 1},
         NEEDED(&trial->own.step));
    trial->options.target = NULL;
    CALL(snug_plan_graph, trial->own.step, &trial->options, &trial->own.plan);
    digest_result(trial, &snug_plan_get_info(trial->own.plan)->needed, sizeof(uint64_t));
}

void record_heap(struct trial *trial)
{
    uint64_t offset;
    CALL(snug_heap_create, &trial->allocator, NEEDED(&trial->own.heap));
    snug_heap *heap = trial->own.heap;
    CALL(snug_heap_alloc, NEEDED(heap), NEEDED("a"), 8);
    CALL(snug_heap_alloc, heap, "b", 16);
    CALL(snug_heap_free, NEEDED(heap), NEEDED("a"));
    CALL(snug_heap_share, NEEDED(heap), NEEDED("c"), NEEDED("a"));
    CALL(snug_heap_free, heap, "b");
    CALL(snug_heap_free, heap, "c");
    CALL(snug_heap_simulate, NEEDED(heap), &(snug_heap_algorithm){NEEDED(snug_heap_solver), NULL},
         &trial->options, NULL);
    CALL(snug_heap_get_chunk, NEEDED(heap), NEEDED("c"), &offset, NULL);
    digest_result(trial, &offset, sizeof offset);
    uint32_t arena;
    CALL(snug_heap_get_arena, NEEDED(heap), NEEDED("c"), &arena);
    digest_result(trial, &arena, sizeof arena);
    CALL(snug_model_of_heap, NEEDED(heap), NULL, NEEDED(&trial->own.model));
    CALL(snug_model_write, trial->own.model, NULL, SNUG_OUTPUT_TRACE, digest, trial);
}

static int last_first(__attribute__((unused)) void *context, const snug_chunk_life *a,
                      const snug_chunk_life *b)
{
    return (a->chunk < b->chunk) - (a->chunk > b->chunk);
}

void run_heap_algorithms(struct trial *trial)
{
    const snug_chunk_event events[] = {
        {SNUG_CHUNK_ALLOC, 0}, {SNUG_CHUNK_ALLOC, 1}, {SNUG_CHUNK_FREE, 0}, {SNUG_CHUNK_FREE, 1}};
    const uint64_t sizes[] = {8, 16};
    snug_heap_algorithm both[] = {{snug_heap_spatial, NULL}, {snug_heap_solver, NULL}, {0}};
    uint64_t offsets[2];
#define JOB                                                                                        \
    NEEDED((&(snug_heap_job){NEEDED(events), 4, NEEDED(sizes), 2, NEEDED(&trial->options)})),      \
        NEEDED(offsets)
    trial->is_algorithm = true;
    CALL(snug_heap_solver, NULL, JOB);
    CALL(snug_heap_no_fragmentation, NULL, JOB);
    CALL(snug_heap_lazy_best_fit, NULL, JOB);
    CALL(snug_heap_size_runs, &(snug_heap_algorithm){NEEDED(snug_heap_solver), NULL}, JOB);
    CALL(snug_heap_best_of, NEEDED(both), JOB);
    CALL(snug_heap_spatial, NULL, JOB);
    CALL(snug_heap_temporal, NULL, JOB);
    CALL(snug_heap_best_fit_by, NEEDED((&(snug_heap_order){NEEDED(last_first), NULL})), JOB);
    trial->is_algorithm = false;
    digest_result(trial, offsets, sizeof offsets);
}

void manage_tensors(struct trial *trial)
{
    const int64_t shape[] = {SNUG_BATCH, 4};
    snug_layer_spec layer = SNUG_LAYER_SPEC_INIT;
    CALL(snug_manager_create, &trial->allocator, 16, NEEDED(&trial->own.manager));
    snug_manager *manager = trial->own.manager;
    layer.name = "dense";
    CALL(snug_manager_add_layer, NEEDED(manager), NEEDED(&layer), NULL);
    for (snug_request_kind kind = 0; kind <= SNUG_REQUEST_OUTPUT; kind++) {
        bool is_weight = kind == SNUG_REQUEST_WEIGHT;
        CALL(snug_manager_request, NEEDED(manager), 0,
             NEEDED((&(snug_request){sizeof(snug_request), kind, .shape = NEEDED(shape + is_weight),
                                     .rank = is_weight ? 1 : 2, .element_bytes = 4,
                                     .has_gradient = true})),
             NULL);
    }
    CALL(snug_manager_extend, NEEDED(manager), 0, 2, SNUG_SPAN_GRADIENT, 0);
    CALL(snug_manager_plan, NEEDED(manager), SNUG_MODE_TRAINING, 8, &trial->options);
    CALL(snug_manager_allocate, NEEDED(manager));
    const snug_plan_info *info = snug_plan_get_info(snug_manager_get_plan(manager));
    digest_result(trial, (uint64_t[]){info->needed, info->buffer_count, info->step_count},
                  3 * sizeof(uint64_t));
}

enum {
    NODES = 3
};

void build_small_choices(struct trial *trial)
{
    const uint64_t costs[] = {1, 5, 0, 2}, usages[] = {9, 1};
    CALL(snug_choices_create, &trial->allocator, NEEDED(&trial->own.choices));
    for (int i = 0; i < NODES; i++)
        CALL(snug_choices_add_node, NEEDED(trial->own.choices),
             NEEDED((&(snug_node_spec){sizeof(snug_node_spec), 2, NEEDED(costs), usages, 0, 1})),
             NULL);
    for (uint32_t i = 0; i < NODES; i++)
        CALL(snug_choices_add_edge, NEEDED(trial->own.choices),
             NEEDED(((uint32_t[]){i, (i + 1) % NODES})), 2, NEEDED(costs), 4);
}

void choose_strategies(struct trial *trial)
{
    uint32_t strategies[NODES];
    snug_choice choice = SNUG_CHOICE_INIT;
    trial->options.capacity = 20;
    CALL(snug_choose, NEEDED(trial->own.choices), &trial->options, NEEDED(strategies), NULL);
    CALL(snug_check_choice, NEEDED(trial->own.choices), &trial->options, NEEDED(strategies),
         &choice);
    digest_result(trial, strategies, sizeof strategies);
    digest_result(trial, &choice.cost, sizeof choice.cost);
}
