/* Writes the sharding file. */
#include "formats/codec/json/json.h"
#include "formats/native/graph/graph_file.h"
#include "formats/native/plan/plan_file.h"
#include "formats/native/sharded/sharded_file.h"
#include "transform/shard/shard.h"

static void put_real(struct out *out, const char *key, double real)
{
    snug_put_format(out, ", \"%s\": ", key);
    snug_put_json_real(out, real);
}

static void put_conversion(struct out *out, const snug_sharded *sharded,
                           const snug_conversion *conversion)
{
    const struct op *op = &sharded->graph->ops.at[conversion->op];
    snug_put_format(out, "{\"kind\": \"%s\", \"tensor\": ", op->type);
    snug_put_json_string(out, sharded->graph->tensors.at[conversion->tensor].name);
    snug_put_format(out,
                    ", \"from\": \"%s\", \"to\": \"%s\", \"mesh_axis\": %" PRIu32
                    ", \"op\": %" PRIu32 ", \"bytes\": %" PRIu64,
                    snug_layout_name(&sharded->mesh, sharded->layouts.at[op->inputs.at[0]]).text,
                    snug_layout_name(&sharded->mesh, sharded->layouts.at[op->outputs.at[0]]).text,
                    conversion->mesh_axis, conversion->op, conversion->bytes);
    put_real(out, "seconds", conversion->seconds);
    put_real(out, "runs", conversion->runs);
    snug_put(out, "}");
}

snug_status snug_write_sharded(struct pool *scratch, const snug_sharded *sharded, struct out *out)
{
    snug_put(out, "{\"format\": 1, \"mesh\": ");
    for (size_t axis = 0; axis < sharded->mesh.axis_count; axis++)
        snug_put_format(out, "%s%" PRIu32, axis ? ", " : "[", sharded->mesh.sizes[axis]);
    snug_put_format(out, "], \"needed\": %" PRIu64, sharded->plan->info.needed);
    put_real(out, "simulated_seconds", sharded->info.seconds);
    snug_put(out, ",\n \"layouts\": {");
    for (size_t t = 0; t < sharded->layouts.count; t++) {
        snug_put(out, t ? ",\n  " : "\n  ");
        snug_put_json_string(out, sharded->graph->tensors.at[t].name);
        snug_put_format(out, ": \"%s\"",
                        snug_layout_name(&sharded->mesh, sharded->layouts.at[t]).text);
    }
    snug_put(out, "},\n \"conversions\": [");
    for (size_t i = 0; i < sharded->conversions.count; i++) {
        snug_put(out, i ? ",\n  " : "\n  ");
        put_conversion(out, sharded, &sharded->conversions.at[i]);
    }
    snug_put(out, "],\n \"graph\":\n");
    TRY(snug_write_graph(scratch, sharded->graph, out));
    snug_put(out, ", \"plan\":\n");
    snug_write_plan(sharded->graph, sharded->plan, out);
    snug_put(out, "}\n");
    return SNUG_OK;
}
