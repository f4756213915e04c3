/* The stages that read and write files, and the table of stories. */
#include "support/stories.h"

#define STORED EXAMPLES "/../tests/e2e/stored/"
#define INPUTS EXAMPLES "/../tests/unit/inputs/"
#define OWN_FILE NEEDED(((const char *[]){NEEDED(trial->file)})), 1

static void load(struct trial *trial)
{
    const struct story *story = trial->story;
    CALL(snug_model_load, NEEDED(story->path), &trial->load, NEEDED(&trial->own.model));
    if (story->target)
        CALL(snug_target_load, NEEDED(story->target), &trial->allocator,
             NEEDED(&trial->own.target));
}

#define LOAD_WITH(...)                                                                             \
    CALL(snug_model_load, trial->story->path,                                                      \
         &(snug_load_options){sizeof(snug_load_options), .allocator = &trial->allocator,           \
                              __VA_ARGS__},                                                        \
         &trial->own.model)

static void load_onnx(struct trial *trial)
{
    LOAD_WITH(.dimensions = NEEDED((&(snug_dimension){NEEDED("batch"), 2})), .dimension_count = 1,
              .shapes =
                  NEEDED((&(snug_shape){NEEDED("tokens"), NEEDED(((int64_t[]){2, 32, 8})), 3})),
              .shape_count = 1);
}

static void load_step(struct trial *trial)
{
    LOAD_WITH(.train = &(snug_train_options){sizeof(snug_train_options), 2, SNUG_OPTIMIZER_ADAM,
                                             NEEDED(((const char *[]){NEEDED("*bias*")})), 1, 16});
}

static void read_target(struct trial *trial)
{
    static const char TEXT[] =
        "{\"format\": 1, \"transcendentals_per_second\": 10, "
        "\"flops_per_second\": 1000, \"copy_bytes_per_second\": 200, \"memories\": "
        "[{\"name\": \"dram\", \"bytes_per_second\": 100}, "
        "{\"name\": \"sram\", \"bytes_per_second\": 1000, \"capacity\": 2048}]}";
    CALL(snug_target_read, NEEDED(TEXT), strlen(TEXT), NULL, &trial->allocator,
         NEEDED(&trial->own.target));
    load(trial);
}

static void read_buffers(struct trial *trial)
{
#ifdef SNUG_WITH_ZLIB
    static const char DATA[] = /* The text below, gzipped. */
        "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xcb\x4c\xd1\xc9\xc9\x2f\x4f\x2d\xd2\x29"
        "\x2d\x28\x00\x92\xc5\x99\x55\xa9\x5c\x89\x3a\x06\x3a\x46\x3a\x16\x5c\x49\x3a\x86"
        "\x3a\xc6\x40\x1a\x00\xc5\x23\x7e\x81\x24\x00\x00\x00";
#else
    static const char DATA[] = "id,lower,upper,size\na,0,2,8\nb,1,3,8\n";
#endif
    CALL(snug_model_read, NEEDED(DATA), sizeof DATA - 1, NULL, &trial->load,
         NEEDED(&trial->own.model));
}

static void read_trace(struct trial *trial)
{
    static const char TEXT[] = "event,id,size,with\nalloc,a,1,\nshare,b,,a\nfree,a\nfree,b\n";
    trial->load.kind = "trace";
    CALL(snug_model_read, TEXT, strlen(TEXT), "trace", &trial->load, &trial->own.model);
}

static const snug_model *model_of(const struct trial *trial)
{
    return trial->own.tiled ? trial->own.tiled : trial->own.model;
}

static void plan(struct trial *trial)
{
    EXPECT(trial->planned, snug_model_plan, NEEDED(model_of(trial)), &trial->options,
           NEEDED(&trial->own.plan));
    /* The ways down are searches of their own, which only a story of little effort can afford. */
    snug_options brief = trial->options;
    brief.effort = brief.effort > 1 ? 0 : brief.effort;
    if (trial->own.plan)
        CALL(snug_model_advise, NEEDED(model_of(trial)), NEEDED(trial->own.plan), &brief);
}

static void tile(struct trial *trial)
{
    CALL(snug_model_tile, NEEDED(trial->own.model), NULL, &trial->options,
         NEEDED(&trial->own.tiled));
    if (!snug_model_get_tiling_info(trial->own.tiled)->tiled_ops)
        strcpy(trial->complaint, "nothing was tiled");
    else
        plan(trial);
}

static void join(struct trial *trial)
{
    const snug_model *model = trial->own.model;
    CALL(snug_model_join, NEEDED(((const snug_model *[]){model, NEEDED(model)})), 2,
         NEEDED(((const char *[]){NEEDED("x")})), 1, NEEDED(&trial->own.tiled));
    trial->options.max_arena = 2048;
    plan(trial);
}

static void compile(struct trial *trial)
{
    CALL(snug_model_compile, NEEDED(trial->own.model),
         (&(snug_compiling){sizeof(snug_compiling), NEEDED("a"), true, false, -1, false,
                            SNUG_LOSS_DEFAULT, 0, 0}),
         &trial->options, NEEDED(&trial->own.tiled));
    plan(trial);
}

static void read_graph(struct trial *trial)
{
    const snug_graph *graph = snug_model_get_graph(trial->own.model);
    snug_graph_info info = SNUG_GRAPH_INFO_INIT;
    snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec op = SNUG_OP_SPEC_INIT;
    snug_region_info region = SNUG_REGION_INFO_INIT;
    snug_memory_spec memory = SNUG_MEMORY_SPEC_INIT;
    CALL(snug_graph_get_info, NEEDED(graph), NEEDED(&info));
    CALL(snug_graph_get_tensor, NEEDED(graph), 0, NEEDED(&tensor));
    CALL(snug_graph_get_op, NEEDED(graph), 0, NEEDED(&op));
    CALL(snug_graph_get_region, NEEDED(graph), 0, NEEDED(&region));
    CALL(snug_graph_get_memory, NEEDED(graph), 1, NEEDED(&memory));
}

static void check_foreign_plan(struct trial *trial)
{
    CALL(snug_model_check, trial->own.model, trial->story->plan, &trial->options, &trial->own.plan);
}

static void summarise(struct trial *trial)
{
    for (int i = 0; i < 2; i++)
        CALL(snug_model_write, NEEDED(model_of(trial)), NEEDED(trial->own.plan),
             i ? SNUG_OUTPUT_JSON : SNUG_OUTPUT_SUMMARY, NEEDED(digest), trial);
}

static void write_all(struct trial *trial)
{
    static const char *const NAMES[] = {"a.json", "a.csv",    "a.h", "a.html",  "a.svg",
                                        "a.onnx", "a.tflite", "a.c", "a_test.c"};
    const snug_model *model = model_of(trial);
    snug_output output;
    CALL(snug_model_output_for, NEEDED(model), NEEDED("a.h"), true, NULL);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (snug_model_output_for(model, NAMES[i], true, &output, NULL) == SNUG_OK)
            CALL(snug_model_write, model, trial->own.plan, output, digest, trial);
    if (snug_model_output_for(model, "a.json", false, &output, NULL) == SNUG_OK)
        CALL(snug_model_write, model, NULL, output, digest, trial);
    CALL(snug_model_save, NEEDED(model), trial->own.plan, OWN_FILE);
    CALL(snug_model_check, NEEDED(model), trial->file, &trial->options, NULL);
    summarise(trial);
}

static void explain_miss(struct trial *trial)
{
    const snug_error failure = {.status = SNUG_NO_FIT, .message = "too small"};
    CALL(snug_error_write_json, NEEDED(&failure), NEEDED(digest), trial);
    summarise(trial);
}

static const snug_output ANSWERS[] = {SNUG_OUTPUT_PLAN, SNUG_OUTPUT_SUMMARY, SNUG_OUTPUT_JSON};

static void shard(struct trial *trial)
{
    const snug_mesh mesh = {sizeof mesh, (uint32_t[]){2}, 1, false};
    CALL(snug_model_shard, NEEDED(trial->own.model), NEEDED(&mesh), &trial->options,
         NEEDED(&trial->own.sharded));
}

static void write_sharded(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(ANSWERS); i++)
        CALL(snug_sharded_write, NEEDED(trial->own.model), NEEDED(trial->own.sharded), ANSWERS[i],
             NEEDED(digest), trial);
    CALL(snug_sharded_save, NEEDED(trial->own.model), NEEDED(trial->own.sharded), OWN_FILE, NULL,
         NULL);
    CALL(snug_sharded_save, trial->own.model, trial->own.sharded, NULL, 0, trial->file, NULL);
    CALL(snug_sharded_save, trial->own.model, trial->own.sharded, NULL, 0, NULL, trial->file);
}

static void split_a_sum(struct trial *trial)
{
    shard(trial);
    const snug_sharded *sharded = trial->own.sharded;
    const snug_conversion *first = snug_sharded_get_conversion(sharded, 0);
    if (!*trial->complaint &&
        (!first || first->kind != SNUG_ALL_REDUCE || *snug_sharded_get_layout(sharded, 1) != 1 ||
         snug_sharded_get_conversion(sharded, snug_sharded_get_info(sharded)->conversion_count)))
        strcpy(trial->complaint, "the sum was not split");
}

static void solve(struct trial *trial)
{
    CALL(snug_instance_solve, NEEDED(trial->own.model), &trial->options,
         NEEDED(&trial->own.answer));
}

static void write_answer(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(ANSWERS); i++)
        CALL(snug_answer_write, NEEDED(trial->own.answer), ANSWERS[i], NEEDED(digest), trial);
    CALL(snug_answer_save, NEEDED(trial->own.answer), OWN_FILE);
    CALL(snug_instance_check, NEEDED(trial->own.model), NEEDED(trial->file), &trial->options, NULL);
}

static void with_effort(struct trial *trial)
{
    trial->options.effort = 1;
}

static void with_usual_effort(struct trial *trial)
{
    trial->options.effort = ((snug_options)SNUG_OPTIONS_INIT).effort;
}

/* The summary then looks for the largest batch. The first that it tries fits, and is the last. */
static void with_room_for_any_batch(struct trial *trial)
{
    trial->options.capacity = (uint64_t)1 << 50;
}

static void with_overlap(struct trial *trial)
{
    trial->options.share = SNUG_SHARE_OVERLAP;
}

static void with_reruns(struct trial *trial)
{
    trial->options.capacity = 2200;
    trial->options.recompute = true;
}

static void with_too_little(struct trial *trial)
{
    trial->options.capacity = 2200;
    trial->planned = SNUG_NO_FIT;
}

static void with_small_devices(struct trial *trial)
{
    trial->options.capacity = 800;
}

#define CNN EXAMPLES "/tiny_cnn.tflite"
#define ATTENTION EXAMPLES "/attention.onnx"
#define DIGITS EXAMPLES "/digits.ini"
#define SKIP EXAMPLES "/recompute.json"

const struct story STORIES[] = {
    {"buffers", {pack_buffers}, .choose_options = with_effort, .share = 7},
    {"built graph", {build_graph, plan_graph, write_all}, .share = 0},
    {"built mesh", {build_mesh, shard_graph, write_sharded}, .share = 3},
    {"built step", {build_mesh, train_graph}, .share = 0},
    {"heap", {record_heap, plan, run_heap_algorithms}, .share = 0},
    {"manager", {manage_tensors}, .share = 0},
    {"choices", {build_small_choices, choose_strategies}, .share = 0},
    {"CSV in memory", {read_buffers, plan, write_all}, .share = 0},
    {"trace in memory", {read_trace}, .share = 0},
    {"trace", {load, plan, write_all}, .path = EXAMPLES "/heap.trace"},
#ifdef SNUG_WITH_ZLIB
    {"profile", {load, plan, write_all}, .path = EXAMPLES "/profile.json.gz", .share = 5},
#endif
    {"graph file", {load, plan, write_all}, .path = STORED "graph-1.json", .share = 5},
    {"joined, in arenas", {load, join}, .path = SKIP, .share = 5},
    {"TFLite", {load, plan, write_all}, CNN, .choose_options = with_overlap, .share = 41},
    {"tiles", {load, tile, write_all}, .path = INPUTS "bulge.tflite", .share = 300},
    {"compiled", {load, compile, write_all}, .path = INPUTS "bulge.tflite", .share = 20},
    {"graph tiles", {load, tile, write_all}, .path = STORED "graph-2.json", .share = 40},
    {"ONNX tiles", {load, tile, write_all}, .path = INPUTS "bulge.onnx", .share = 40},
    {"ONNX", {load_onnx, plan, write_all}, .path = ATTENTION, .share = 21},
    {"ONNX on devices", {load_onnx, shard, write_sharded}, .path = ATTENTION, .share = 150},
    {"HLO", {load, plan, write_all}, .path = EXAMPLES "/step.hlo", .share = 9},
    {"HLO on devices", {load, shard, write_sharded}, .path = INPUTS "square.hlo", .share = 3},
    {"XLA's assignment",
     {load, check_foreign_plan, summarise},
     INPUTS "square.hlo",
     .plan = INPUTS "square-assignment.txt"},
    {"graph, read back", {load_step, read_graph}, .path = DIGITS, .share = 29},
    {"training", {load_step, plan, write_all}, .path = DIGITS, .share = 13},
    {"sharded step", {load_step, shard, write_sharded}, .path = DIGITS, .share = 29},
    {"sharded reruns",
     {load, shard, write_sharded},
     .path = SKIP,
     .choose_options = with_reruns,
     .share = 13},
    {"largest batch",
     {load_step, plan, write_all},
     STORED "forward-1.json",
     .choose_options = with_room_for_any_batch,
     .share = 3},
    {"CSV, searched",
     {load, plan, write_all},
     EXAMPLES "/buffers.csv",
     .choose_options = with_usual_effort},
    {"graph, searched",
     {load, plan, write_all},
     EXAMPLES "/graph.json",
     .choose_options = with_usual_effort},
    {"TFLite, searched",
     {load, plan, write_all},
     CNN,
     .choose_options = with_usual_effort,
     .share = 9},
    {"ONNX, searched",
     {load_onnx, plan, write_all},
     ATTENTION,
     .choose_options = with_usual_effort,
     .share = 21},
    {"NNTrainer, searched",
     {load, plan, write_all},
     DIGITS,
     .choose_options = with_usual_effort,
     .share = 5},
    {"reruns", {load, plan, write_all}, SKIP, .choose_options = with_reruns, .share = 3},
    {"no fit", {load, plan, explain_miss}, SKIP, .choose_options = with_too_little},
    {"tiers",
     {load, plan, write_all},
     STORED "tiers-graph-1.json",
     .target = STORED "target-1.json",
     .share = 25},
    {"target in memory", {read_target, plan, summarise}, .path = SKIP, .share = 9},
    {"devices",
     {load, split_a_sum, write_sharded},
     STORED "axes-graph-1.json",
     .choose_options = with_small_devices,
     .share = 100},
    {"instance", {load, solve, write_answer}, .path = EXAMPLES "/instance.json"},
    {0}};
