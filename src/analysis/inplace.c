#include "analysis/inplace.h"

/* If the runtime frees only whole allocations, a shared part would keep the rest alive. So parts
 * are shared there only if both tensors are pinned. */
static bool suits_runtime(const snug_graph *graph, const snug_sharing *sharing)
{
    const struct tensor *output = &graph->tensors.at[sharing->output],
                        *input = &graph->tensors.at[sharing->input];
    return !graph->shares_allocations ||
           (sharing->kind != SNUG_SHARING_TRAIL && output->bytes == input->bytes) ||
           (output->pinned != SNUG_UNSET && input->pinned != SNUG_UNSET);
}

bool snug_may_share(const snug_graph *graph, const snug_sharing *sharing, snug_share level)
{
    snug_share needed =
        sharing->kind == SNUG_SHARING_TRAIL ? SNUG_SHARE_OVERLAP : SNUG_SHARE_INPLACE;
    return is_reusable(graph, sharing->output) && is_reusable(graph, sharing->input) &&
           (sharing->required || (level >= needed && suits_runtime(graph, sharing)));
}

static uint64_t bytes_in_common(uint64_t input, uint64_t output, uint64_t distance)
{
    return MIN(input, output - MIN(distance, output));
}

static enum reuse_kind kind_of(const snug_graph *graph, const snug_sharing *sharing)
{
    uint64_t input = graph->tensors.at[sharing->input].bytes,
             output = graph->tensors.at[sharing->output].bytes;
    if (sharing->kind != SNUG_SHARING_VIEW)
        return REUSE_OVERWRITE;
    /* Where allocations are freed whole, a slice keeps all of its base. */
    return output == input || (output < input && graph->shares_allocations) ? REUSE_ALIAS
                                                                            : REUSE_PART;
}

struct reuse snug_reuse_of(const snug_graph *graph, const snug_sharing *sharing, snug_share level,
                           uint64_t unit)
{
    if (!snug_may_share(graph, sharing, level))
        return (struct reuse){REUSE_NONE, 0, 0};
    uint64_t distance = sharing->kind == SNUG_SHARING_TRAIL ? round_up(sharing->bytes, unit) : 0;
    return (struct reuse){kind_of(graph, sharing), distance,
                          bytes_in_common(round_up(graph->tensors.at[sharing->input].bytes, unit),
                                          round_up(graph->tensors.at[sharing->output].bytes, unit),
                                          distance)};
}

static uint64_t growth(uint64_t input, uint64_t output)
{
    return output - MIN(input, output);
}

/* A safe distance covers the output's growth and the kernel's window. Only the growth is smaller
 * for a tile. */
struct reuse snug_reuse_of_tile(const snug_graph *graph, const snug_sharing *sharing,
                                snug_share level, uint64_t input, uint64_t output)
{
    struct reuse reuse = snug_reuse_of(graph, sharing, level, 1);
    if (reuse.kind == REUSE_NONE)
        return reuse;
    if (sharing->kind == SNUG_SHARING_TRAIL) {
        reuse.distance -= MIN(reuse.distance, growth(graph->tensors.at[sharing->input].bytes,
                                                     graph->tensors.at[sharing->output].bytes));
        reuse.distance += growth(input, output);
    }
    reuse.saving = bytes_in_common(input, output, reuse.distance);
    return reuse;
}
