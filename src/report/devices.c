/* The summary of a sharded model. */
#include <stdio.h>

#include "base/arith.h"
#include "report/prose.h"
#include "report/summary.h"
#include "transform/shard/shard.h"

enum {
    SHOWN_TENSORS = 6,
    NAME_WIDTH = 40
};

static void put_heading(struct out *out, const snug_model *model, const snug_sharded *sharded)
{
    const struct mesh *mesh = &sharded->mesh;
    const struct op *fullest = snug_fullest_op(sharded);
    uint64_t weights = sharded->graph->fixed_bytes;
    char devices[40] = "";
    for (uint32_t t = 0; t < sharded->graph->tensors.count; t++)
        if (in_arena(sharded->graph, t) && !is_value(sharded->graph, t) &&
            !sharded->graph->tensors.at[t].memory)
            weights += sharded->graph->tensors.at[t].bytes;
    for (size_t axis = 0; axis < mesh->axis_count; axis++)
        snprintf(devices + strlen(devices), sizeof devices - strlen(devices), "%s%" PRIu32,
                 axis ? "x" : "", mesh->sizes[axis]);
    snug_put_paragraph(out, "%s on %s device%s%s", snug_shortened(model->name, NAME_WIDTH).text,
                       devices, device_count(mesh) > 1 ? "s" : "",
                       sharded->as_oneflow ? ", by OneFlow's memory ratio" : "");
    snug_put_format(out, "  %-20s %.60s\n", "each device needs",
                    snug_amount(sharded->plan->info.needed).text);
    snug_put_format(out, "  %-20s %.60s\n", "weights and state", snug_amount(weights).text);
    if (sharded->capacity != SNUG_UNSET)
        snug_put_format(out, "  %-20s %.60s\n", "capacity", snug_amount(sharded->capacity).text);
    if (model->graph->batch)
        snug_put_format(out, "  %-20s %.60s\n", "training at batch",
                        snug_grouped(model->graph->batch).text);
    if (sharded->plan->info.rerun_count)
        snug_put_format(out, "  %-20s %.60s\n", "steps that run again",
                        snug_grouped(sharded->plan->info.rerun_count).text);
    if (fullest)
        snug_put_format(out, "  %-20s %s\n", "peak at", snug_shortened(fullest->name, 56).text);
}

static void put_times(struct out *out, const snug_sharded *sharded)
{
    const snug_sharded_info *info = &sharded->info;
    const struct {
        const char *label;
        double seconds;
        bool is_hidden;
    } rows[] = {{"this sharding", info->seconds, false},
                {"its conversions", info->conversion_seconds, false},
                {"its reruns", info->rerun_seconds, !sharded->plan->info.rerun_count},
                {"with no memory limit", info->with_any_memory, false},
                {"on one device", info->on_one_device, false}};
    int width =
        (int)strlen(snug_duration(MAX(info->seconds, info->on_one_device), info->seconds).text);
    snug_put(out, sharded->has_target
                      ? "\nSimulated time\n"
                      : "\nSimulated time, at default rates (--target sets them)\n");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!rows[i].is_hidden)
            snug_put_format(out, "  %-20s %*.60s\n", rows[i].label, width,
                            snug_duration(rows[i].seconds, info->seconds).text);
}

static void put_conversions(struct out *out, const snug_sharded *sharded)
{
    size_t counts[CONVERSION_KINDS] = {0};
    double sent[CONVERSION_KINDS] = {0};
    for (size_t i = 0; i < sharded->conversions.count; i++) {
        const snug_conversion *conversion = &sharded->conversions.at[i];
        counts[conversion->kind]++;
        sent[conversion->kind] += (double)conversion->bytes * conversion->runs;
    }
    snug_put(out, sharded->conversions.count ? "\nConversions, and what each device sends\n"
                                             : "\nThe devices exchange nothing.\n");
    for (size_t kind = 0; kind < CONVERSION_KINDS; kind++)
        if (counts[kind])
            snug_put_format(out, "  %-15s %6zu  %.60s\n", snug_conversion_words[kind], counts[kind],
                            snug_amount((uint64_t)MIN(sent[kind], 1e19)).text);
}

static void put_largest(struct out *out, const snug_graph *whole, const snug_sharded *sharded)
{
    uint32_t largest[SHOWN_TENSORS + 1];
    size_t shown = 0, count = 0, split = 0;
    for (uint32_t t = 0; t < whole->tensors.count; t++) {
        if (!in_arena(sharded->graph, t))
            continue;
        size_t place = shown;
        for (; place && whole->tensors.at[largest[place - 1]].bytes < whole->tensors.at[t].bytes;
             place--)
            largest[place] = largest[place - 1];
        largest[place] = t;
        shown += shown < SHOWN_TENSORS;
        count++;
        split += parts_of(&sharded->mesh, sharded->layouts.at[t]) > 1;
    }
    snug_put_format(out, "\n%zu of %zu tensors are split.%s\n", split, count,
                    shown ? " The largest, and their bytes on each device:" : "");
    for (size_t i = 0; i < shown; i++) {
        const struct tensor *shard = &sharded->graph->tensors.at[largest[i]];
        snug_put_format(out, "  %-11s %15.26s  %s\n",
                        snug_layout_name(&sharded->mesh, sharded->layouts.at[largest[i]]).text,
                        snug_grouped(shard->bytes).text,
                        snug_shortened(shard->name, NAME_WIDTH).text);
    }
    if (shown)
        snug_put(out, "S(k): split on dimension k. B: whole on each device. P: partial sums.\n");
    if (!split && device_count(&sharded->mesh) > 1)
        snug_put_paragraph(out, "No split was found that saves time or is needed to fit. "
                                "Only an operator whose axes are known can be split.");
}

void snug_summarise_sharded(const snug_model *model, const snug_sharded *sharded, struct out *out)
{
    put_heading(out, model, sharded);
    put_times(out, sharded);
    put_conversions(out, sharded);
    put_largest(out, model->graph, sharded);
    if (model->caveat)
        snug_put_wrapped(out, 0, model->caveat);
}
