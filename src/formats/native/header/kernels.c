/* The part of a header that depends on the firmware's kernels. */
#include <string.h>

#include "formats/native/header/header.h"

/* A plan with reruns keeps one operator's scratch above all tensors. */
static void stack_scratch(const struct kernel_build *build, uint64_t base, uint64_t *offsets)
{
    for (size_t i = 0; i < build->scratch_count; i++)
        offsets[i] = i && build->scratch[i].op == build->scratch[i - 1].op
                         ? offsets[i - 1] + build->scratch[i - 1].bytes
                         : base;
}

snug_status snug_lay_out_scratch(struct pool *pool, const snug_graph *graph,
                                 const struct runtime_model *runtime, const snug_plan *plan,
                                 struct scratch_layout *layout, snug_error *err)
{
    struct placement placement;
    *layout = (struct scratch_layout){.needed = plan->info.needed};
    if (!runtime || !runtime->scratch_count || plan->is_timed || plan->account.frozen)
        return SNUG_OK;
    layout->runtime = runtime;
    NEW(pool, layout->offsets, runtime->build_count);
    NEW(pool, placement.tensors, graph->tensors.count);
    for (size_t b = 0; b < runtime->build_count; b++) {
        const struct kernel_build *build = &runtime->builds[b];
        if (!build->is_counted)
            continue;
        NEW(pool, layout->offsets[b], build->scratch_count);
        if (plan->info.rerun_count) {
            stack_scratch(build, plan->memories.at[0].size, layout->offsets[b]);
            continue;
        }
        /* The header fixes every tensor, even where a written model leaves it to the runtime. */
        memcpy(placement.tensors, runtime->idle_offsets, graph->tensors.count * sizeof(uint64_t));
        FOR_EACH (const snug_buffer, buffer, plan->buffers)
            placement.tensors[buffer->tensor] = buffer->offset;
        placement.scratch = layout->offsets[b];
        placement.fixes_all = true;
        TRY(runtime->place(runtime->context, build, &pool->allocator, plan, &placement, err));
        layout->needed = MAX(layout->needed, placement.needed);
    }
    return SNUG_OK;
}

void snug_put_kernel_guard(struct out *out, const struct runtime_model *runtime, const char *family,
                           const struct macro_prefix *prefix)
{
    if (runtime && runtime->wrong_if)
        snug_put_format(out,
                        "/* With other kernels the results may be wrong. If these macros mislead,\n"
                        " * define %s_TRUST_KERNELS. */\n"
                        "#if !defined(%s_TRUST_KERNELS) && \\\n    (%s)\n"
                        "#error \"This plan is for the %s kernels, and this build has others.\"\n"
                        "#endif\n\n",
                        prefix->upper, prefix->upper, runtime->wrong_if, family);
}

static void put_table(struct out *out, const struct kernel_build *build, const uint64_t *offsets,
                      const struct macro_prefix *prefix)
{
    snug_put_format(out,
                    "#define %s_SCRATCH_COUNT %zuu /* %s */\n"
                    "#ifdef %s_WITH_BUFFERS\n#include <stddef.h>\n"
                    "static const struct %s_scratch {\n"
                    "    long op;\n"
                    "    size_t offset, size;\n"
                    "} %s_scratch[] = {\n",
                    prefix->upper, build->scratch_count, build->name, prefix->upper, prefix->lower,
                    prefix->lower);
    for (size_t i = 0; i < build->scratch_count; i++)
        snug_put_format(out, "    {%" PRIu32 ", %" PRIu64 "u, %" PRIu64 "u},\n",
                        build->scratch[i].op, offsets[i], build->scratch[i].bytes);
    snug_put(out, "    {-1, 0u, 0u}};\n#endif\n");
}

void snug_put_scratch(struct out *out, const struct scratch_layout *layout,
                      const struct macro_prefix *prefix)
{
    const struct runtime_model *runtime = layout->runtime;
    if (!runtime)
        return;
    snug_put(out,
             "\n/* The kernels' scratch, in the order in which each operator asks for it. */\n");
    if (snug_counts_one_layout(runtime)) {
        put_table(out, runtime->builds, layout->offsets[0], prefix);
        return;
    }
    for (size_t b = 0; b < runtime->build_count && runtime->builds[b].is_counted; b++) {
        if (runtime->builds[b].picked_if)
            snug_put_format(out, "#%s %s\n", b ? "elif" : "if", runtime->builds[b].picked_if);
        else
            snug_put(out, "#else\n");
        put_table(out, &runtime->builds[b], layout->offsets[b], prefix);
    }
    snug_put(out, "#endif\n");
}
