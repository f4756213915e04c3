/* The part of the summary that lists what is live at the peak. */
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "base/sort.h"
#include "report/prose.h"
#include "report/summary.h"

enum {
    SHOWN = 5,
    SOURCE_WIDTH = 16,
    TYPE_WIDTH = 26,
    LEAST_NAME_WIDTH = 12
};

struct peak_row {
    struct phrase size, index, type;
    const char *name, *role;
};

/* `gap` moves on through the gaps, which are sorted by buffer. */
static uint64_t bytes_held(const snug_buffers *given, const snug_buffer *buffer, size_t index,
                           int64_t time, size_t *gap)
{
    uint64_t bytes = buffer->lower <= time && time < buffer->upper ? buffer->size : 0;
    for (; *gap < given->gap_count && given->gaps[*gap].buffer == index; ++*gap)
        if (given->gaps[*gap].lower <= time && time < given->gaps[*gap].upper)
            bytes = given->gaps[*gap].end - given->gaps[*gap].begin;
    return bytes;
}

/* A donated parameter takes its fixed memory in every plan, so it is not listed. */
static bool is_donated(const snug_model *model, const snug_buffer *buffer)
{
    uint32_t memory = model->graph ? model->graph->tensors.at[buffer->tensor].memory : 0;
    return memory && !model->graph->memories.at[memory - 1].is_counted;
}

static void set_role(struct live *live, snug_buffer_list list, const char *role)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.at[i] != SNUG_NONE)
            live->roles[list.at[i]] = role;
}

static snug_status set_roles(struct pool *pool, const snug_plan *plan, struct live *live)
{
    const snug_step *step = snug_plan_get_step(plan, (size_t)plan->account.peak_time);
    NEW(pool, live->roles, plan->buffers.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        live->roles[i] = "held";
    if (step) {
        set_role(live, step->scratch, "scratch");
        set_role(live, step->reads, "input");
        set_role(live, step->writes, "output");
    }
    return SNUG_OK;
}

snug_status snug_list_live(struct pool *pool, const snug_model *model, const snug_plan *plan,
                           struct live *live)
{
    size_t gap = 0;
    TRY(set_roles(pool, plan, live));
    for (uint32_t i = 0; i < plan->buffers.count; i++) {
        uint64_t bytes =
            bytes_held(&model->buffers, &plan->buffers.at[i], i, plan->account.peak_time, &gap);
        if (!bytes || is_donated(model, &plan->buffers.at[i]))
            continue;
        live->total += bytes;
        if (model->graph && is_weight(model->graph, plan->buffers.at[i].tensor)) {
            live->weights += bytes;
        } else {
            PUSH(pool, live->buffers, i);
            PUSH(pool, live->bytes, bytes);
        }
    }
    return SNUG_OK;
}

static struct phrase type_of(const struct tensor *tensor)
{
    struct phrase phrase = snug_shortened(tensor->type ? tensor->type : "", TYPE_WIDTH / 2);
    for (size_t i = 0; i < tensor->rank; i++) {
        size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%" PRId64 "%s", i ? "," : "[",
                 tensor->shape[i], i + 1 == tensor->rank ? "]" : "");
    }
    return snug_shortened(phrase.text, TYPE_WIDTH);
}

/* Where "FILE:LINE" has its colon; NULL for a source of another form. */
static const char *colon_of(const char *source)
{
    const char *colon = strrchr(source, ':');
    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] ? colon : NULL;
}

const char *snug_without_folders(const char *source)
{
    const char *slash = colon_of(source) ? strrchr(source, '/') : NULL;
    return slash ? slash + 1 : source;
}

/* Just the line, for a source in the model's own file. */
static struct phrase place_of(const snug_model *model, const char *source, size_t width)
{
    const char *colon = colon_of(source);
    struct phrase line;
    if (!colon || (size_t)(colon - source) != strlen(model->name) ||
        strncmp(source, model->name, strlen(model->name)) != 0)
        return snug_shortened(snug_without_folders(source), width);
    snprintf(line.text, sizeof line.text, "line %.10s", colon + 1);
    return line;
}

static struct peak_row describe(const snug_model *model, const snug_plan *plan,
                                const struct live *live, uint32_t id, uint64_t bytes)
{
    const snug_buffer *buffer = &plan->buffers.at[id];
    struct peak_row row = {.size = snug_grouped(bytes), .name = buffer->name, .role = ""};
    if (!model->graph)
        return row;
    snprintf(row.index.text, sizeof row.index.text, "tensor %" PRIu32, buffer->tensor);
    uint32_t producer = is_value(model->graph, buffer->tensor)
                            ? model->graph->tensors.at[buffer->tensor].producer
                            : SNUG_NONE;
    if (producer != SNUG_NONE && model->graph->ops.at[producer].source)
        row.index = place_of(model, model->graph->ops.at[producer].source, SOURCE_WIDTH);
    row.type = type_of(&model->graph->tensors.at[buffer->tensor]);
    row.role = live->roles[id];
    return row;
}

static void put_cell(struct out *out, const char *text, size_t width)
{
    if (width)
        snug_put_format(out, "  %s%*s", text, (int)(width - snug_width_of(text)), "");
}

static void put_rows(struct out *out, const struct peak_row *rows, size_t count, size_t size_width)
{
    size_t index = 0, type = 0, role = 0, name = 0;
    for (size_t i = 0; i < count; i++) {
        index = MAX(index, snug_width_of(rows[i].index.text));
        type = MAX(type, snug_width_of(rows[i].type.text));
        role = MAX(role, strlen(rows[i].role));
    }
    size_t taken =
        size_width + 4 + (index ? index + 2 : 0) + (type ? type + 2 : 0) + (role ? role + 2 : 0);
    size_t room = taken + LEAST_NAME_WIDTH < COLUMNS ? COLUMNS - taken : LEAST_NAME_WIDTH;
    type -= MIN(taken + room - COLUMNS, type); /* Huge numbers leave less room for the type. */
    for (size_t i = 0; i < count; i++)
        name = MAX(name, snug_width_of(snug_shortened(rows[i].name, room).text));
    for (size_t i = 0; i < count; i++) {
        struct phrase shown = snug_shortened(rows[i].name, room);
        snug_put_format(out, "  %*s", (int)size_width, rows[i].size.text);
        put_cell(out, rows[i].index.text, index);
        put_cell(out, shown.text, role ? name : snug_width_of(shown.text));
        put_cell(out, snug_shortened(rows[i].type.text, type).text, type);
        put_cell(out, rows[i].role, strlen(rows[i].role));
        snug_put(out, "\n");
    }
}

static void put_heading(struct out *out, const snug_model *model, const snug_plan *plan)
{
    const snug_step *step = snug_plan_get_step(plan, (size_t)plan->account.peak_time);
    struct phrase bytes = snug_grouped(plan->account.peak);
    snug_put(out, "\n");
    if (!step) {
        snug_put_paragraph(out, "Peak of %s bytes at time %" PRId64 ":", bytes.text,
                           plan->account.peak_time);
        return;
    }
    const struct op *op = &model->graph->ops.at[step->op];
    snug_put_paragraph(
        out, "Peak of %s bytes at operator %" PRIu32 " of %zu, %s%s%s:", bytes.text, step->op,
        model->graph->ops.count, snug_shortened(op->type ? op->type : op->name, 40).text,
        op->source ? ", from " : "", place_of(model, op->source ? op->source : "", 60).text);
}

snug_status snug_write_peak(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out)
{
    struct live live = {0};
    struct peak_row rows[SHOWN];
    uint32_t *rising;
    TRY(snug_list_live(scratch, model, plan, &live));
    if (!live.buffers.count)
        return SNUG_OK;
    /* A training step's summary has more lines, and must still fit a screen. */
    size_t other_lines = live.weights ? 1U + plan->account.is_reordered : 0;
    size_t count = live.buffers.count, shown = MIN(count, SHOWN - other_lines);
    TRY(snug_sorted_ids(scratch, count, live.bytes.at, &rising));
    uint64_t rest = live.total - live.weights, peak = plan->account.peak;
    uint64_t extra = model->runtime && peak > live.total ? peak - live.total : 0;
    for (size_t i = 0; i < shown; i++) {
        uint32_t index = rising[count - 1 - i];
        rows[i] = describe(model, plan, &live, live.buffers.at[index], live.bytes.at[index]);
        rest -= live.bytes.at[index];
    }
    uint64_t largest = MAX(live.bytes.at[rising[count - 1]], live.weights);
    int width = (int)strlen(snug_grouped(MAX(largest, MAX(rest, extra))).text);
    put_heading(out, model, plan);
    put_rows(out, rows, shown, (size_t)width);
    if (count > shown)
        snug_put_format(out, "  %*s  in %s more\n", width, snug_grouped(rest).text,
                        snug_grouped(count - shown).text);
    if (live.weights)
        snug_put_format(out, "  %*s  in weights and their state\n", width,
                        snug_grouped(live.weights).text);
    if (extra)
        snug_put_format(out, "  %*s  %s\n", width, snug_grouped(extra).text,
                        plan->account.peak_is_of_ends ? "inputs, which the outputs must not overlap"
                                                      : "the kernel's scratch");
    if (live.total > peak && plan->memories.count > 1 + plan->further_arenas && !live.weights)
        snug_put(out, "  Some of these lie in fixed memories, or share their bytes.\n");
    else if (live.total > peak)
        snug_put(out, "  Some of these share their bytes.\n");
    return SNUG_OK;
}
