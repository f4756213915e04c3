/* The JSON summaries of a sharded model, and of an answer to an instance. */
#include "formats/iopddl/iopddl.h"
#include "report/json.h"
#include "transform/shard/shard.h"

static void emit_total(struct json_writer *json, const char *key, snug_total total)
{
    snug_emit_key(json, key);
    snug_put(json->out, snug_digits_of(total).text);
}

void snug_write_json_answer(const snug_answer *answer, struct out *out)
{
    const snug_choice *choice = &answer->choice;
    struct json_writer json =
        snug_begin_json(out, (struct verdict){&(snug_error){0}, choice->peak,
                                              with_reserve(choice->peak, answer->reserve),
                                              answer->capacity, answer->reserve, false, false});
    snug_emit_open(&json, "answer", "{");
    emit_total(&json, "cost", choice->cost);
    if (!answer->only_checked)
        emit_total(&json, "lower_bound", choice->lower_bound);
    snug_emit_signed(&json, "peak_time", choice->peak_time);
    snug_emit_close(&json, "}");
    snug_emit_close(&json, "}");
}

void snug_write_json_sharded(const snug_model *model, const snug_sharded *sharded, struct out *out)
{
    const snug_sharded_info *info = &sharded->info;
    uint64_t needed = sharded->plan->info.needed;
    struct json_writer json = snug_begin_json(
        out, (struct verdict){&sharded->outcome, needed, with_reserve(needed, sharded->reserve),
                              sharded->whole_capacity, sharded->reserve,
                              sharded->capacity != SNUG_UNSET, false});
    snug_emit_text(&json, "caveat", model->caveat);
    snug_emit_memories(&json, sharded->plan);
    snug_emit_open(&json, "sharding", "{");
    snug_emit_open(&json, "mesh", "[");
    for (size_t axis = 0; axis < sharded->mesh.axis_count; axis++)
        snug_emit_count(&json, NULL, sharded->mesh.sizes[axis]);
    snug_emit_close(&json, "]");
    snug_emit_real(&json, "seconds", info->seconds);
    snug_emit_count(&json, "conversion_count", info->conversion_count);
    snug_emit_real(&json, "conversion_seconds", info->conversion_seconds);
    snug_emit_count(&json, "rerun_count", sharded->plan->info.rerun_count);
    snug_emit_real(&json, "rerun_seconds", info->rerun_seconds);
    snug_emit_real(&json, "with_any_memory", info->with_any_memory);
    snug_emit_real(&json, "on_one_device", info->on_one_device);
    snug_emit_close(&json, "}");
    snug_emit_close(&json, "}");
}
