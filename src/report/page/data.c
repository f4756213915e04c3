/* The page's data. JavaScript's numbers lose 64-bit integers, so these are strings; a column of
 * them is one string of differences, which are shorter. */
#include "base/arith.h"
#include "formats/codec/json/json.h"
#include "report/page/page.h"
#include "report/summary.h"

/* As in web/data.js. */
enum phase {
    PHASE_NONE,
    PHASE_FORWARD,
    PHASE_BACKWARD,
    PHASE_UPDATE,
    PHASE_RERUN,
    PHASE_COPY,
    PHASE_WAIT
};

enum field {
    BUFFER,
    MEMORY,
    LOWER,
    LIFE,
    OFFSET,
    SIZE,
    LOOK,
    TENSOR,
    FIELD_COUNT
};

struct column {
    struct out *out;
    uint64_t last;
};

static struct column open_column(struct out *out, const char *key)
{
    snug_put_format(out, ",\n\"%s\":\"", key);
    return (struct column){out, 0};
}

/* Writes the difference from the previous value, or nothing for 0, and then a comma. */
static void put_entry(struct column *column, uint64_t value)
{
    if (value != column->last)
        snug_put_signed(column->out, (int64_t)(value - column->last));
    snug_put(column->out, ",");
    column->last = value;
}

static void put_text(struct out *out, const char *lead, const char *text)
{
    snug_put(out, lead);
    snug_put_json_string(out, text ? text : "");
}

static void put_number(struct out *out, const char *key, uint64_t value)
{
    snug_put_format(out, ",\"%s\":\"%" PRIu64 "\"", key, value);
}

static uint64_t field_of(const struct scene *scene, size_t index, enum field field)
{
    const struct scene_box *box = &scene->boxes.at[index];
    const uint64_t fields[] = {
        box->buffer, box->memory, box->lower, box->upper - box->lower,
        box->offset, box->size,   box->look,  (uint32_t)(scene->buffers[box->buffer].tensor + 1)};
    return fields[field];
}

static bool repeats(const struct scene *scene, const struct scene *earlier, enum field field)
{
    bool is_same = earlier && earlier->boxes.count == scene->boxes.count;
    for (size_t i = 0; is_same && i < scene->boxes.count; i++)
        is_same = field_of(scene, i, field) == field_of(earlier, i, field);
    return is_same;
}

static void put_boxes(struct out *out, const struct scene *scene, const struct scene *earlier)
{
    static const char *const KEYS[] = {"buffer", "memory", "lower", "life",
                                       "offset", "size",   "look",  "tensor"};
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (repeats(scene, earlier, field))
            continue;
        struct column column = open_column(out, KEYS[field]);
        for (size_t i = 0; i < scene->boxes.count; i++)
            put_entry(&column, field_of(scene, i, field));
        snug_put(out, "\"");
    }
}

static void put_lane(struct out *out, const struct scene_lane *lane)
{
    put_text(out, "{\"name\":", lane->name);
    put_number(out, "size", lane->size);
    if (lane->capacity != SNUG_UNSET)
        put_number(out, lane->is_remainder ? "remainder" : "capacity", lane->capacity);
    for (int is_time = 0; is_time < 2; is_time++) {
        struct column column = open_column(out, is_time ? "times" : "levels");
        for (size_t i = 0; i < lane->curve.count; i++)
            put_entry(&column, is_time ? lane->curve.at[i].time : lane->curve.at[i].bytes);
        snug_put(out, "\"");
    }
    snug_put(out, "}");
}

/* A training step lists its forward operators first, and then the loss makes a gradient. */
static uint32_t first_backward_op(const snug_graph *graph)
{
    uint32_t first = SNUG_NONE;
    for (size_t t = 0; t < graph->tensors.count; t++)
        if (graph->tensors.at[t].role == ROLE_GRADIENT && is_value(graph, (uint32_t)t))
            first = MIN(first, graph->tensors.at[t].producer);
    return first;
}

static enum phase phase_of(const snug_model *model, const snug_step *step, uint32_t backward)
{
    if (step->kind != SNUG_STEP_OP)
        return step->kind == SNUG_STEP_COPY ? PHASE_COPY : PHASE_WAIT;
    if (step->is_rerun || !model->forward)
        return step->is_rerun ? PHASE_RERUN : PHASE_NONE;
    if (step->op < backward)
        return PHASE_FORWARD;
    const char *type = model->graph->ops.at[step->op].type;
    return type && !strcmp(type, "update") ? PHASE_UPDATE : PHASE_BACKWARD;
}

/* An operator's step is [phase, operator]; a copy's or a wait's is [phase, source, destination]. */
static void put_steps(struct out *out, const snug_model *model, const snug_plan *plan)
{
    size_t count = model->graph && plan ? plan->steps.count : 0;
    uint32_t backward = count && model->forward ? first_backward_op(model->graph) : SNUG_NONE;
    snug_put(out, ",\n\"steps\":[");
    for (size_t now = 0; now < count; now++) {
        const snug_step *step = &plan->steps.at[now];
        snug_put_format(out, "%s[%d,%" PRIu32, now ? "," : "", (int)phase_of(model, step, backward),
                        step->kind == SNUG_STEP_OP ? step->op : step->reads.at[0]);
        if (step->kind != SNUG_STEP_OP)
            snug_put_format(out, ",%" PRIu32, step->writes.at[0]);
        snug_put(out, "]");
    }
    snug_put(out, "]");
}

static void put_names(struct out *out, const struct scene *scene)
{
    snug_put(out, ",\n\"names\":[");
    for (size_t i = 0; i < scene->buffer_count; i++)
        put_text(out, i ? "," : "", scene->buffers[i].name);
    snug_put(out, "]");
}

/* Leaves out the fields that equal those of `earlier`. */
static void put_scene(struct out *out, const snug_model *model, const struct scene *scene,
                      const struct scene *earlier)
{
    put_text(out, "{\"label\":", scene->label);
    snug_put_format(out, ",\"own\":%d,\"foreign\":%d,\"origin\":\"%" PRId64 "\",\"peakLane\":%d",
                    scene->is_own, !scene->plan, scene->origin,
                    scene->peak_lane == SNUG_NONE ? -1 : (int)scene->peak_lane);
    put_number(out, "bytes", scene->bytes);
    put_number(out, "span", scene->span);
    put_number(out, "peakTime", scene->peak.time);
    put_number(out, "peakBytes", scene->peak.bytes);
    for (size_t m = 0; m < scene->memory_count; m++) {
        put_text(out, m ? ",{\"name\":" : ",\n\"memories\":[{\"name\":", scene->places[m].name);
        snug_put_format(out, ",\"lane\":%" PRIu32 ",\"base\":%" PRIu64 "}", scene->places[m].lane,
                        scene->places[m].base);
    }
    snug_put(out, "],\n\"lanes\":[");
    for (size_t i = 0; i < scene->lanes.count; i++) {
        snug_put(out, i ? "," : "");
        put_lane(out, &scene->lanes.at[i]);
    }
    snug_put(out, "]");
    put_boxes(out, scene, earlier);
    if (!earlier || earlier->plan != scene->plan) {
        put_steps(out, model, scene->plan);
        put_names(out, scene);
    }
    snug_put(out, "}");
}

/* Many operators have one type, so each is written once and then named by its first operator. */
static snug_status put_ops(struct pool *pool, const snug_graph *graph, struct out *out)
{
    struct names types = {0};
    snug_put(out, ",\n\"ops\":[");
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        uint32_t earlier;
        TRY(snug_names_add(pool, &types, op->type ? op->type : "", id, &earlier));
        put_text(out, id ? ",[" : "[", op->name);
        if (earlier == SNUG_NONE)
            put_text(out, ",", op->type);
        else
            snug_put_format(out, ",%" PRIu32, earlier);
        if (op->source)
            put_text(out, ",", snug_without_folders(op->source));
        snug_put(out, "]");
    }
    snug_put(out, "]");
    return SNUG_OK;
}

/* Each is [producer or -1, type, shape]. */
static void put_tensors(const snug_graph *graph, struct out *out)
{
    snug_put(out, ",\n\"tensors\":[");
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        const struct tensor *tensor = &graph->tensors.at[t];
        bool is_made = is_value(graph, t) && tensor->producer != SNUG_NONE;
        snug_put(out, t ? ",[" : "[");
        snug_put_signed(out, is_made ? (int64_t)tensor->producer : -1);
        if (tensor->type || tensor->rank)
            put_text(out, ",", tensor->type);
        for (size_t i = 0; i < tensor->rank; i++) {
            snug_put(out, i ? "," : ",\"");
            snug_put_signed(out, tensor->shape[i]);
        }
        snug_put(out, tensor->rank ? "\"]" : "]");
    }
    snug_put(out, "]");
}

snug_status snug_write_page_data(struct pool *scratch, const snug_model *model,
                                 const struct scenes *scenes, struct out *out)
{
    put_text(out, "{\"title\":", snug_title_of(model));
    if (model->graph) {
        TRY(put_ops(scratch, model->graph, out));
        put_tensors(model->graph, out);
    }
    snug_put(out, ",\n\"after\":");
    put_scene(out, model, &scenes->after, NULL);
    if (scenes->before.label) {
        snug_put(out, ",\n\"before\":");
        put_scene(out, model, &scenes->before, &scenes->after);
    }
    snug_put(out, "}");
    return SNUG_OK;
}
