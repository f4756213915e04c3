/* Writes a sharding as JAX's PartitionSpecs. */
#include "formats/codec/json/json.h"
#include "formats/native/sharded/sharded_file.h"
#include "transform/shard/shard.h"

static const char AXIS_NAMES[MAX_MESH_AXES] = {'x', 'y', 'z'};

static void put_spec(struct out *out, const struct tensor *tensor, struct mesh_layout layout)
{
    snug_put(out, "P(");
    for (size_t k = 0; k < tensor->rank; k++) {
        size_t count = 0, written = 0;
        for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
            count += layout.on[axis] == (sbp)k;
        snug_put_format(out, "%s%s", k ? ", " : "", !count ? "None" : count > 1 ? "(" : "");
        for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
            if (layout.on[axis] == (sbp)k)
                snug_put_format(out, "%s\"%c\"", written++ ? ", " : "", AXIS_NAMES[axis]);
        snug_put(out, count > 1 ? ")" : "");
    }
    snug_put(out, ")");
}

static void put_list(struct out *out, const char *name, const snug_graph *whole,
                     const snug_sharded *sharded, struct ids tensors)
{
    snug_put_format(out, "%s = [\n", name);
    FOR_EACH (const uint32_t, id, tensors) {
        const struct tensor *tensor = *id == SNUG_NONE ? NULL : &whole->tensors.at[*id];
        if (!tensor || (tensor->type && strcmp(tensor->type, "tuple") == 0))
            continue; /* JAX never sees XLA's table of a tuple's elements. */
        snug_put(out, "    ");
        put_spec(out, tensor, sharded->layouts.at[*id]);
        snug_put(out, ",  # ");
        snug_put_json_string(out, tensor->name);
        snug_put(out, "\n");
    }
    snug_put(out, "]\n");
}

void snug_write_partition_specs(const snug_graph *whole, const snug_sharded *sharded,
                                struct out *out)
{
    const struct region *main = &whole->regions.at[SNUG_MAIN_REGION];
    snug_put(
        out,
        "# Written by snugfit shard.\nfrom jax.sharding import PartitionSpec as P\n\nMESH = {");
    for (size_t axis = 0; axis < MIN(sharded->mesh.axis_count, MAX_MESH_AXES); axis++)
        snug_put_format(out, "%s\"%c\": %" PRIu32, axis ? ", " : "", AXIS_NAMES[axis],
                        sharded->mesh.sizes[axis]);
    snug_put(out, "}\n");
    put_list(out, "ARGUMENTS", whole, sharded, main->inputs);
    put_list(out, "RESULTS", whole, sharded, main->outputs);
    snug_put(out, "# Every tensor that is split, by name.\nSPLIT = {\n");
    for (size_t t = 0; t < whole->tensors.count; t++) {
        struct mesh_layout layout = sharded->layouts.at[t];
        if (parts_of(&sharded->mesh, layout) == 1 ||
            memchr(layout.on, SBP_PARTIAL, sizeof layout.on))
            continue;
        snug_put(out, "    ");
        snug_put_json_string(out, whole->tensors.at[t].name);
        snug_put(out, ": ");
        put_spec(out, &whole->tensors.at[t], layout);
        snug_put(out, ",\n");
    }
    snug_put(out, "}\n");
}
