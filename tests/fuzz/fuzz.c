#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "settings.h"

enum {
    CEILING_BYTES = 48 << 20
};

/* Tiling and compiling are targets of their own, since they take a hundred times as long. */
static const struct fuzz_target TARGETS[] = {
    {"tflite", "tflite", NO_SECOND_FILE}, {"onnx", "onnx", NO_SECOND_FILE},
    {"hlo", "hlo", NO_SECOND_FILE},       {"ini", "ini", NO_SECOND_FILE},
    {"graph", "graph", NO_SECOND_FILE},   {"csv", "csv", NO_SECOND_FILE},
    {"trace", "trace", NO_SECOND_FILE},   {"profile", "trace", NO_SECOND_FILE},
    {"iopddl", "iopddl", NO_SECOND_FILE}, {"answer", "iopddl", PLAN_FILE},
    {"assignment", "hlo", PLAN_FILE},     {"plan", NULL, PLAN_FILE},
    {"target", NULL, TARGET_FILE},        {"tile", "tflite", NO_SECOND_FILE},
    {"onnx-c", "onnx", NO_SECOND_FILE},   {"ini-c", "ini", NO_SECOND_FILE}};

static const char USUAL_TARGET[] =
    "{\"format\": 1, \"flops_per_second\": 1000, \"transcendentals_per_second\": 100,"
    " \"copy_bytes_per_second\": 400, \"max_copies\": 2, \"memories\": ["
    "{\"name\": \"dram\", \"bytes_per_second\": 100},"
    "{\"name\": \"sram\", \"bytes_per_second\": 2000, \"align\": 16, \"capacity\": 2048}]}";

struct file {
    uint8_t *at;
    size_t size;
};

struct run {
    struct settings settings;
    snug_allocator allocator;
    size_t held_bytes;
    snug_error err;
    struct file output;
    char path[32];
    bool tiles, compiles;
};

static void require(bool holds, const char *promise, const char *detail)
{
    if (!holds) {
        fprintf(stderr, "Broken: %s: %s\n", promise, detail);
        abort();
    }
}

/* Under a ceiling, a huge count is an error like any other, and does not end the fuzzer. */
static void *resize(void *context, void *memory, size_t size)
{
    size_t *held = context, others = *held - malloc_usable_size(memory);
    if (size && (size > CEILING_BYTES || others > CEILING_BYTES - size))
        return NULL;
    void *resized = size ? realloc(memory, size) : (free(memory), NULL);
    *held = others + malloc_usable_size(resized);
    return resized;
}

/* The call may fail, but only with a message of one line, and never through a fault of its own. */
static bool may(struct run *run, snug_status status)
{
    if (status == SNUG_OK)
        return true;
    const char *message = run->err.message;
    require(status != SNUG_INTERNAL, "no plan is withheld", message);
    require(status == run->err.status && *message, "a failure has its message", message);
    for (const char *at = message; *at; at++)
        require((unsigned char)*at >= ' ', "a message is one plain line", message);
    run->err.status = SNUG_OK;
    return false;
}

static bool must(struct run *run, snug_status status, const char *promise)
{
    require(status == SNUG_OK || status == SNUG_NO_MEMORY, promise, run->err.message);
    return may(run, status);
}

static bool append(void *context, const void *data, size_t size)
{
    struct file *file = context;
    file->at = realloc(file->at, file->size + size + 1);
    require(file->at, "the test has memory", "");
    memcpy(file->at + file->size, data, size);
    file->size += size;
    return true;
}

static struct file *emptied(struct run *run)
{
    run->output.size = 0;
    return &run->output;
}

/* Plans and answers are read only from paths. */
static const char *path_of(struct run *run, struct file file)
{
    static int descriptor = -1;
    if (descriptor < 0)
        descriptor = memfd_create("fuzz", 0);
    require(ftruncate(descriptor, 0) == 0 &&
                pwrite(descriptor, file.at, file.size, 0) == (ssize_t)file.size,
            "the test can write a file", "");
    snprintf(run->path, sizeof run->path, "/proc/self/fd/%d", descriptor);
    return run->path;
}

static snug_status emit(struct run *run, const snug_model *model, const snug_plan *plan,
                        snug_output output)
{
    return snug_model_write(model, plan, output, append, emptied(run), &run->err);
}

static bool is_tflite(const snug_model *model)
{
    return snug_model_output_for(model, "a.tflite", true, NULL, NULL) == SNUG_OK;
}

static void read_back(struct run *run, snug_load_options load, bool carries_plan)
{
    snug_model *model;
    load.train = NULL;
    if (must(run,
             snug_model_read(run->output.at, run->output.size, "written", &load, &model, &run->err),
             "what is written can be read") &&
        carries_plan)
        must(run, snug_model_check(model, NULL, &run->settings.options, NULL, &run->err),
             "the plan in a written model passes");
    snug_model_destroy(model);
}

static void convert(struct run *run, const snug_model *model)
{
    snug_load_options plain = SNUG_LOAD_OPTIONS_INIT;
    plain.allocator = &run->allocator;
    if (may(run, emit(run, model, NULL, SNUG_OUTPUT_GRAPH)))
        read_back(run, plain, false);
    if (may(run, emit(run, model, NULL, SNUG_OUTPUT_TRACE)))
        read_back(run, plain, false);
}

static void show(struct run *run, const snug_model *model, const snug_plan *plan)
{
    static const snug_output SHOWN[] = {SNUG_OUTPUT_SUMMARY, SNUG_OUTPUT_JSON, SNUG_OUTPUT_HEADER,
                                        SNUG_OUTPUT_REPORT, SNUG_OUTPUT_PICTURE};
    for (unsigned i = 0; i < sizeof SHOWN / sizeof *SHOWN; i++)
        if (run->settings.outputs >> i & 1)
            may(run, emit(run, model, plan, SHOWN[i]));
}

static void check_output(struct run *run, const snug_model *model)
{
    must(
        run,
        snug_model_check(model, path_of(run, run->output), &run->settings.options, NULL, &run->err),
        "a written plan passes");
}

static void write_and_check(struct run *run, const snug_model *model, const snug_plan *plan)
{
    if (must(run, emit(run, model, plan, SNUG_OUTPUT_PLAN), "a plan can be written"))
        check_output(run, model);
    if (may(run, emit(run, model, plan, SNUG_OUTPUT_CSV)) && !snug_plan_get_info(plan)->block_count)
        check_output(run, model);
    if (may(run, emit(run, model, plan, SNUG_OUTPUT_MODEL)))
        read_back(run, run->settings.load, is_tflite(model));
}

static bool plan_once(struct run *run, const snug_model *model, uint64_t *needed)
{
    snug_plan *plan;
    const snug_options *options = &run->settings.options;
    bool fits = may(run, snug_model_plan(model, options, &plan, &run->err));
    if (plan) {
        *needed = snug_plan_get_info(plan)->needed;
        require(snug_plan_get_info(plan)->lower_bound <= *needed, "a bound is one", "");
        require(!fits || *needed <= options->capacity, "what is said to fit does", "");
        /* The summary of a .tflite that does not fit tries tiling. */
        if (fits || run->tiles || !is_tflite(model))
            show(run, model, plan);
    }
    if (fits)
        write_and_check(run, model, plan);
    snug_plan_destroy(plan);
    return fits;
}

static bool tile(struct run *run, const snug_model *model)
{
    snug_model *tiled;
    uint64_t needed = 0;
    bool fits = may(run, snug_model_tile(model, NULL, &run->settings.options, &tiled, &run->err)) &&
                plan_once(run, tiled, &needed);
    snug_model_destroy(tiled);
    return fits;
}

/* The self-test runs the kernels here, so the sanitizers see them too. */
static void compile(struct run *run, const snug_model *model)
{
    snug_model *compiled;
    snug_plan *plan = NULL;
    if (may(run, snug_model_compile(model, NULL, &run->settings.options, &compiled, &run->err)) &&
        may(run, snug_model_plan(compiled, &run->settings.options, &plan, &run->err)) &&
        snug_plan_get_info(plan)->needed < 1 << 16) {
        must(run, emit(run, compiled, plan, SNUG_OUTPUT_SOURCE), "a compiled model can be written");
        may(run, emit(run, compiled, plan, SNUG_OUTPUT_SELF_TEST));
    }
    snug_plan_destroy(plan);
    snug_model_destroy(compiled);
}

static void shard(struct run *run, const snug_model *model)
{
    static const snug_output OUTPUTS[] = {SNUG_OUTPUT_PLAN, SNUG_OUTPUT_SUMMARY, SNUG_OUTPUT_JSON};
    snug_sharded *sharded;
    may(run,
        snug_model_shard(model, &run->settings.mesh, &run->settings.options, &sharded, &run->err));
    for (unsigned i = 0; sharded && i < sizeof OUTPUTS / sizeof *OUTPUTS; i++)
        may(run, snug_sharded_write(model, sharded, OUTPUTS[i], append, emptied(run), &run->err));
    snug_sharded_destroy(sharded);
}

static bool plan(struct run *run, const snug_model *model)
{
    struct settings *settings = &run->settings;
    uint64_t needed = 0;
    convert(run, model);
    if (!plan_once(run, model, &needed))
        return false;
    if (settings->eighths)
        settings->options.capacity = needed / 8 * settings->eighths;
    settings->options.recompute = settings->recomputes;
    if (run->tiles)
        tile(run, model);
    if (run->tiles || run->compiles)
        compile(run, model);
    else if (settings->mesh.axis_count)
        shard(run, model);
    else if (settings->eighths)
        plan_once(run, model, &needed);
    return true;
}

/* `path` is NULL for the model's own plan. */
static bool check(struct run *run, const snug_model *model, const char *path)
{
    snug_plan *plan;
    bool passes = may(run, snug_model_check(model, path, &run->settings.options, &plan, &run->err));
    if (passes)
        show(run, model, plan);
    snug_plan_destroy(plan);
    return passes;
}

static bool answer(struct run *run, const snug_model *model, const char *path)
{
    snug_answer *found;
    const snug_options *options = &run->settings.options;
    if (!may(run, path ? snug_instance_check(model, path, options, &found, &run->err)
                       : snug_instance_solve(model, options, &found, &run->err)))
        return false;
    may(run, snug_answer_write(found, SNUG_OUTPUT_SUMMARY, append, emptied(run), &run->err));
    may(run, snug_answer_write(found, SNUG_OUTPUT_JSON, append, emptied(run), &run->err));
    if (may(run, snug_answer_write(found, SNUG_OUTPUT_PLAN, append, emptied(run), &run->err)))
        must(run, snug_instance_check(model, path_of(run, run->output), options, NULL, &run->err),
             "a written answer passes");
    snug_answer_destroy(found);
    return true;
}

static bool use_model(struct run *run, const snug_model *model, const char *plan_path)
{
    if (snug_model_is_instance(model))
        return answer(run, model, plan_path);
    bool passes = check(run, model, plan_path);
    return plan_path ? passes : plan(run, model);
}

static bool use_files(struct run *run, enum second_file role, struct file first, struct file second)
{
    snug_model *model = NULL;
    snug_target *target = NULL;
    snug_options *options = &run->settings.options;
    struct file chip =
        role == TARGET_FILE ? second : (struct file){(uint8_t *)USUAL_TARGET, strlen(USUAL_TARGET)};
    if (role == TARGET_FILE || run->settings.has_target) {
        if (!may(run, snug_target_read(chip.at, chip.size, "target", &run->allocator, &target,
                                       &run->err)))
            return false;
        options->target = target;
        if (options->algorithm)
            options->algorithm =
                options->algorithm % 2 ? SNUG_ALGORITHM_XLA : SNUG_ALGORITHM_XLA_SIZE;
    }
    bool is_sound = may(run, snug_model_read(first.at, first.size, "model", &run->settings.load,
                                             &model, &run->err)) &&
                    use_model(run, model, role == PLAN_FILE ? path_of(run, second) : NULL);
    snug_model_destroy(model);
    snug_target_destroy(target);
    return is_sound;
}

bool fuzz(const struct fuzz_target *target, const uint8_t *data, size_t size)
{
    if (size < SETTING_BYTES)
        return false;
    struct run run = {.allocator = {resize, &run.held_bytes},
                      .tiles = strcmp(target->name, "tile") == 0,
                      .compiles = strstr(target->name, "-c") != NULL};
    struct file first = {(uint8_t *)data, size - SETTING_BYTES},
                second = {first.at + first.size, 0};
    pick_settings(second.at, target->kind, &run.allocator, &run.settings);
    uint8_t *cut = target->second ? memmem(data, first.size, SEPARATOR, strlen(SEPARATOR)) : NULL;
    if (cut) {
        second.at = cut + strlen(SEPARATOR);
        second.size = first.size - (size_t)(second.at - data);
        first.size = (size_t)(cut - data);
    }
    bool is_sound = use_files(&run, target->second, first, second);
    free(run.output.at);
    require(run.held_bytes == 0, "all memory is given back", "");
    return is_sound;
}

const struct fuzz_target *fuzz_target_named(const char *name)
{
    for (size_t i = 0; name && i < sizeof TARGETS / sizeof *TARGETS; i++)
        if (strcmp(name, TARGETS[i].name) == 0)
            return &TARGETS[i];
    require(false, "the target exists", name ? name : "none is named");
    return NULL;
}
