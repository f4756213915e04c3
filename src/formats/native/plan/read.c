/* Reads a plan file. */
#include <string.h>

#include "base/arith.h"
#include "formats/codec/json/json.h"
#include "formats/native/plan/plan_file.h"
#include "ir/target/target.h"

struct plan_reader {
    struct names arenas; /* "arena 2" and so on. */
    struct json json;
    const snug_graph *graph;
    const snug_target *target;
    snug_plan *plan;
    id_vec kept; /* Maps the file's buffers to the plan's. Empty ones map to SNUG_NONE. */
    id_vec listed;
    uint32_t *source_of; /* For each buffer: the source of the last copy to it. */
    uint32_t *buffer_of; /* For each tensor; SNUG_NONE between uses. */
};

static snug_status keep_text(snug_plan *plan, const char **text)
{
    NEED(*text = snug_copy_text(&plan->pool, *text, strlen(*text)));
    return SNUG_OK;
}

static uint32_t other_memory_named(const struct plan_reader *reader, const char *name)
{
    for (uint32_t i = 1; reader->target && i < reader->target->tiers.count; i++)
        if (strcmp(name, reader->target->tiers.at[i].name) == 0)
            return memory_of(reader->graph, i);
    uint32_t fixed =
        reader->graph ? snug_names_find(&reader->graph->memory_names, name) : SNUG_NONE;
    return fixed == SNUG_NONE ? snug_names_find(&reader->arenas, name) : fixed;
}

/* The arena may have any name: it is the one memory that the graph and the target do not name. */
static snug_status read_memories(struct plan_reader *reader, json_value list)
{
    enum {
        NAME,
        SIZE,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"name", "size", NULL};
    const struct json *json = &reader->json;
    json_value item, at[KEY_COUNT];
    size_t arenas = 0;
    TRY(snug_plan_list_memories(reader->plan, reader->graph));
    TRY(snug_list_tiers(reader->plan, reader->target));
    TRY(snug_json_list(json, list, "\"memories\"", &item));
    for (; item; item = snug_json_next(item)) {
        snug_memory memory = {.name = ""};
        TRY(snug_json_members(json, item, "the memory", KEYS, 2, at));
        TRY(snug_json_string(json, at[NAME], "\"name\"", &memory.name));
        TRY(snug_json_unsigned(json, at[SIZE], "\"size\"", INT64_MAX, &memory.size));
        TRY(keep_text(reader->plan, &memory.name));
        const char *next = snug_format(json->pool, "arena %zu", reader->plan->further_arenas + 2);
        NEED(next);
        if (arenas && !reader->target && strcmp(memory.name, next) == 0 &&
            other_memory_named(reader, next) == SNUG_NONE) {
            TRY(snug_names_add(json->pool, &reader->arenas, next,
                               (uint32_t)reader->plan->memories.count, &(uint32_t){0}));
            TRY(snug_plan_add_arena(reader->plan, 0));
        }
        uint32_t fixed = other_memory_named(reader, memory.name);
        arenas += fixed == SNUG_NONE;
        reader->plan->memories.at[fixed == SNUG_NONE ? 0 : fixed] = memory;
    }
    return arenas == 1
               ? SNUG_OK
               : BAD_JSON(json, list, "the plan must have exactly one memory beside %s",
                          reader->target ? "the target's others"
                                         : "the graph's fixed ones, unless you name its target");
}

static snug_status read_buffer(struct plan_reader *reader, json_value object)
{
    enum {
        NAME,
        OFFSET,
        SIZE,
        LOWER,
        UPPER,
        MEMORY,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"name", "offset", "size", "lower", "upper", "memory", NULL};
    const struct json *json = &reader->json;
    const snug_graph *graph = reader->graph;
    snug_plan *plan = reader->plan;
    json_value at[KEY_COUNT];
    snug_buffer buffer = {.name = "", .tensor = SNUG_NONE};
    const char *memory = plan->memories.at[0].name;
    TRY(snug_json_members(json, object, "the buffer", KEYS, 5, at));
    TRY(snug_json_string(json, at[NAME], "\"name\"", &buffer.name));
    TRY(snug_json_unsigned(json, at[OFFSET], "\"offset\"", INT64_MAX, &buffer.offset));
    TRY(snug_json_unsigned(json, at[SIZE], "\"size\"", MAX_BYTES, &buffer.size));
    TRY(snug_json_signed(json, at[LOWER], "\"lower\"", &buffer.lower));
    TRY(snug_json_signed(json, at[UPPER], "\"upper\"", &buffer.upper));
    TRY(snug_json_string(json, at[MEMORY], "\"memory\"", &memory));
    buffer.memory =
        strcmp(memory, plan->memories.at[0].name) == 0 ? 0 : other_memory_named(reader, memory);
    if (buffer.memory == SNUG_NONE)
        return BAD_JSON(json, at[MEMORY], "there is no memory '%s' in \"memories\"", memory);
    if (reader->kept.count == MAX_COUNT)
        return BAD_JSON(json, object, "more than 2^26 buffers");
    if (graph)
        buffer.tensor = snug_names_find(&graph->names, buffer.name);
    bool empty = graph && buffer.tensor != SNUG_NONE && !graph->tensors.at[buffer.tensor].bytes;
    PUSH(json->pool, reader->kept, empty ? SNUG_NONE : (uint32_t)plan->buffers.count);
    TRY(keep_text(plan, &buffer.name));
    if (!empty)
        PUSH(&plan->pool, plan->buffers, buffer);
    return SNUG_OK;
}

static snug_status read_list(struct plan_reader *reader, json_value list, const char *what,
                             snug_buffer_list *buffers)
{
    const struct json *json = &reader->json;
    json_value item;
    reader->listed.count = 0;
    TRY(snug_json_list(json, list, what, &item));
    for (; item; item = snug_json_next(item)) {
        uint64_t index = 0;
        if (!is_json_null(item)) {
            TRY(snug_json_unsigned(json, item, "a buffer's index", INT64_MAX, &index));
            if (index >= reader->kept.count)
                return BAD_JSON(json, item, "there is no buffer %" PRIu64, index);
        }
        PUSH(json->pool, reader->listed, is_json_null(item) ? SNUG_NONE : reader->kept.at[index]);
    }
    *buffers = (snug_buffer_list){NULL, reader->listed.count};
    if (buffers->count)
        NEED(buffers->at = snug_copy(&reader->plan->pool, reader->listed.at,
                                     buffers->count * sizeof *buffers->at));
    return SNUG_OK;
}

static void note_buffers(struct plan_reader *reader, snug_buffer_list list, bool forget)
{
    for (size_t i = 0; i < list.count; i++) {
        const snug_buffer *buffer = snug_plan_get_buffer(reader->plan, list.at[i]);
        if (buffer && buffer->tensor != SNUG_NONE)
            reader->buffer_of[buffer->tensor] = forget ? SNUG_NONE : list.at[i];
    }
}

/* The file may list the model's inputs or outputs in any order, and omits those with no buffer. */
static snug_status read_ends(struct plan_reader *reader, json_value list, const char *what,
                             struct ids tensors, snug_buffer_list *buffers)
{
    snug_buffer_list listed;
    uint32_t *matched;
    TRY(read_list(reader, list, what, &listed));
    NEW(&reader->plan->pool, matched, tensors.count);
    note_buffers(reader, listed, false);
    for (size_t i = 0; i < tensors.count; i++)
        matched[i] = tensors.at[i] == SNUG_NONE ? SNUG_NONE : reader->buffer_of[tensors.at[i]];
    note_buffers(reader, listed, true);
    *buffers = (snug_buffer_list){matched, tensors.count};
    return SNUG_OK;
}

static snug_status read_steps(struct plan_reader *reader, json_value list, snug_block *block);

static snug_status read_regions(struct plan_reader *reader, json_value regions, json_value inputs,
                                json_value outputs, snug_step *step)
{
    const struct json *json = &reader->json;
    snug_plan *plan = reader->plan;
    TRY(snug_json_list(json, regions, "\"regions\"", &regions));
    TRY(snug_json_list(json, inputs, "\"region_inputs\"", &inputs));
    TRY(snug_json_list(json, outputs, "\"region_outputs\"", &outputs));
    step->first_block = (uint32_t)plan->blocks.count;
    for (json_value region = regions; region; region = snug_json_next(region), step->block_count++)
        PUSH(&plan->pool, plan->blocks, (snug_block){0});
    for (uint32_t id = step->first_block; regions; regions = snug_json_next(regions), id++) {
        snug_block block;
        if (!inputs || !outputs)
            return BAD_JSON(json, regions,
                            "this region has no entry in \"region_inputs\" or \"region_outputs\"");
        TRY(read_list(reader, inputs, "a region's inputs", &block.inputs));
        TRY(read_list(reader, outputs, "a region's outputs", &block.outputs));
        TRY(read_steps(reader, regions, &block));
        plan->blocks.at[id] = block;
        inputs = snug_json_next(inputs);
        outputs = snug_json_next(outputs);
    }
    return SNUG_OK;
}

static snug_status read_copy(struct plan_reader *reader, json_value copy, json_value wait)
{
    const struct json *json = &reader->json;
    snug_plan *plan = reader->plan;
    snug_buffer_list ends;
    if (copy) {
        TRY(read_list(reader, copy, "\"copy\"", &ends));
        if (ends.count != 2 || ends.at[0] == SNUG_NONE || ends.at[1] == SNUG_NONE)
            return BAD_JSON(json, copy, "\"copy\" must be [from, to], two buffers with bytes");
        reader->source_of[ends.at[1]] = ends.at[0];
        plan->buffers.at[ends.at[1]].is_copy = true;
    } else {
        uint64_t index = 0;
        TRY(snug_json_unsigned(json, wait, "\"wait\"", INT64_MAX, &index));
        uint32_t to = index < reader->kept.count ? reader->kept.at[index] : SNUG_NONE;
        if (to == SNUG_NONE)
            return BAD_JSON(json, wait, "there is no buffer %" PRIu64 " with bytes", index);
        uint32_t both[] = {plan->buffers.at[to].is_copy ? reader->source_of[to] : to, to};
        NEED(ends.at = snug_copy(&plan->pool, both, sizeof both));
    }
    return snug_plan_add_copy(plan, copy ? SNUG_STEP_COPY : SNUG_STEP_WAIT, ends.at);
}

/* Recurses no deeper than JSON may nest. */
static snug_status read_steps(struct plan_reader *reader, json_value list, snug_block *block)
{
    enum {
        OP,
        READS,
        WRITES,
        SCRATCH,
        REGIONS,
        INPUTS,
        OUTPUTS,
        COPY,
        WAIT,
        KEY_COUNT
    };
    static const char *const KEYS[] = {
        "op",   "reads", "writes", "scratch", "regions", "region_inputs", "region_outputs",
        "copy", "wait",  NULL};
    const struct json *json = &reader->json;
    snug_plan *plan = reader->plan;
    json_value item, at[KEY_COUNT];
    block->first_step = (uint32_t)plan->steps.count;
    TRY(snug_json_list(json, list, "the steps", &item));
    for (; item; item = snug_json_next(item)) {
        size_t now = plan->steps.count;
        snug_step step = {0};
        uint64_t op = 0;
        TRY(snug_json_members(json, item, "the step", KEYS, 0, at));
        if (!!at[OP] + !!at[COPY] + !!at[WAIT] != 1)
            return BAD_JSON(json, item, "the step must have one of \"op\", \"copy\" and \"wait\"");
        if (!at[OP]) {
            TRY(read_copy(reader, at[COPY], at[WAIT]));
            continue;
        }
        TRY(snug_json_unsigned(json, at[OP], "\"op\"", MAX_COUNT, &op));
        TRY(read_list(reader, at[READS], "\"reads\"", &step.reads));
        TRY(read_list(reader, at[WRITES], "\"writes\"", &step.writes));
        TRY(read_list(reader, at[SCRATCH], "\"scratch\"", &step.scratch));
        PUSH(&plan->pool, plan->steps, step);
        TRY(read_regions(reader, at[REGIONS], at[INPUTS], at[OUTPUTS], &step));
        step.op = (uint32_t)op;
        step.end = (uint32_t)plan->steps.count;
        plan->steps.at[now] = step;
    }
    block->end_step = (uint32_t)plan->steps.count;
    return SNUG_OK;
}

snug_status snug_read_plan_heading(struct pool *pool, const struct text *text,
                                   struct plan_heading *heading, snug_error *err)
{
    const struct json json = {pool, text, err};
    json_value root, kernels;
    TRY(snug_json_open(&json, &root));
    TRY(snug_json_format(&json, root, PLAN_WITH_SCRATCH, &heading->format));
    TRY(snug_json_members(&json, root, "the plan", (const char *[]){"kernels", NULL}, 0, &kernels));
    return snug_json_string(&json, kernels, "\"kernels\"", &heading->kernels);
}

snug_status snug_read_plan(struct pool *scratch, const struct text *text, const snug_graph *graph,
                           const snug_target *target, snug_plan *plan, snug_error *err)
{
    enum {
        MEMORIES,
        BUFFERS,
        STEPS,
        INPUTS,
        OUTPUTS,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"memories", "buffers", "steps", "inputs", "outputs", NULL};
    struct plan_reader reader = {
        .json = {scratch, text, err}, .graph = graph, .target = target, .plan = plan};
    json_value root, item, at[KEY_COUNT];
    uint64_t format;
    TRY(snug_json_open(&reader.json, &root));
    TRY(snug_json_format(&reader.json, root, PLAN_WITH_SCRATCH, &format));
    TRY(snug_json_members(&reader.json, root, "the plan", KEYS, graph ? 3 : 2, at));
    TRY(read_memories(&reader, at[MEMORIES]));
    TRY(snug_json_list(&reader.json, at[BUFFERS], "\"buffers\"", &item));
    for (; item; item = snug_json_next(item))
        TRY(read_buffer(&reader, item));
    if (!graph)
        return SNUG_OK;

    const struct region *region = &graph->regions.at[SNUG_MAIN_REGION];
    snug_block block = {0};
    NEW(scratch, reader.source_of, plan->buffers.count);
    NEW(scratch, reader.buffer_of, graph->tensors.count);
    memset(reader.buffer_of, 0xff, graph->tensors.count * sizeof *reader.buffer_of);
    PUSH(&plan->pool, plan->blocks, block);
    TRY(read_ends(&reader, at[INPUTS], "\"inputs\"", region->inputs, &block.inputs));
    TRY(read_ends(&reader, at[OUTPUTS], "\"outputs\"", region->outputs, &block.outputs));
    TRY(read_steps(&reader, at[STEPS], &block));
    plan->blocks.at[0] = block;
    return SNUG_OK;
}
