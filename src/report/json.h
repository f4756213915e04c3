/* The summary for programs to read. Its keys are stable (docs/formats.md). */
#ifndef SNUG_REPORT_JSON_H
#define SNUG_REPORT_JSON_H

#include "formats/model.h"
#include "report/json_writer.h"
#include "snugfit/instance.h"

/* What every summary starts with. Unknown figures are SNUG_UNSET. */
struct verdict {
    const snug_error *outcome;
    uint64_t needed, total, capacity, reserve;
    bool has_limit;  /* Even without a capacity. */
    bool is_partial; /* The total leaves something out, so it cannot be said to fit. */
};

/* Opens the object, which the caller closes. */
struct json_writer snug_begin_json(struct out *out, struct verdict verdict);
void snug_emit_memories(struct json_writer *json, const snug_plan *plan);

snug_status snug_write_json(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out);
void snug_write_json_failure(const snug_error *failure, struct out *out);
void snug_write_json_answer(const snug_answer *answer, struct out *out);
void snug_write_json_sharded(const snug_model *model, const snug_sharded *sharded, struct out *out);

static inline uint64_t with_reserve(uint64_t bytes, uint64_t reserve)
{
    return bytes + (reserve == SNUG_UNSET ? 0 : reserve);
}

#endif
