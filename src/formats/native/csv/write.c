/* Writes a plan as a CSV of buffers. */
#include <stdio.h>

#include "base/buffers.h"
#include "formats/native/csv/cells.h"
#include "formats/native/csv/csv.h"

static void put_gaps(struct out *out, const snug_buffers *buffers, size_t buffer, size_t *next)
{
    for (const char *space = "";
         *next < buffers->gap_count && buffers->gaps[*next].buffer == buffer; space = " ") {
        const snug_gap *gap = &buffers->gaps[(*next)++];
        snug_put_format(out, "%s%" PRId64 "-%" PRId64, space, gap->lower, gap->upper);
        if (gap->begin < gap->end)
            snug_put_format(out, "@%" PRIu64 ":%" PRIu64, gap->begin, gap->end);
    }
}

static void put_number(struct out *out, int64_t number)
{
    snug_put(out, ",");
    snug_put_signed(out, number);
}

snug_status snug_write_csv(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           struct out *out)
{
    const snug_buffers *given = &model->buffers;
    uint32_t *calls;
    size_t gap = 0;
    NEW(scratch, calls, model->graph ? model->graph->tensors.count : 0);
    snug_put_format(out, "id,lower,upper,size%s%s%s%s,offset\n",
                    plan->memories.count > 1 ? ",memory" : "", given->alignment ? ",alignment" : "",
                    given->hint ? ",hint" : "", given->gap_count ? ",gaps" : "");
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        char suffix[16] = ""; /* Tells apart the buffers that one tensor has. */
        if (model->graph && calls[buffer->tensor]++)
            snprintf(suffix, sizeof suffix, " (%" PRIu32 ")", calls[buffer->tensor]);
        snug_put_cell(out, buffer->name, suffix);
        put_number(out, buffer->lower);
        put_number(out, buffer->upper);
        put_number(out, (int64_t)buffer->size);
        if (plan->memories.count > 1) {
            snug_put(out, ",");
            snug_put_cell(out, plan->memories.at[buffer->memory].name, "");
        }
        if (given->alignment)
            put_number(out, (int64_t)alignment_of(given, i));
        if (given->hint)
            put_number(out, given->hint[i] == SNUG_UNSET ? -1 : (int64_t)given->hint[i]);
        if (given->gap_count) {
            snug_put(out, ",");
            put_gaps(out, given, i, &gap);
        }
        put_number(out, (int64_t)buffer->offset);
        snug_put(out, "\n");
    }
    return SNUG_OK;
}
