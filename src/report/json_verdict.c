/* The keys that every JSON summary starts with. A failure has only these. */
#include "report/json.h"

enum {
    FORMAT = 1
};

struct json_writer snug_begin_json(struct out *out, struct verdict verdict)
{
    static const char *const STATUSES[] = {[SNUG_OK] = "ok",
                                           [SNUG_NO_FIT] = "no_fit",
                                           [SNUG_OUT_OF_BUDGET] = "out_of_budget",
                                           [SNUG_FAULT] = "fault",
                                           [SNUG_BAD_INPUT] = "bad_input",
                                           [SNUG_IO_ERROR] = "io_error",
                                           [SNUG_NO_MEMORY] = "no_memory",
                                           [SNUG_INTERNAL] = "internal"};
    const snug_error *outcome = verdict.outcome;
    bool is_done = outcome->status == SNUG_OK;
    bool overflows = outcome->status == SNUG_NO_FIT || outcome->status == SNUG_OUT_OF_BUDGET;
    struct json_writer json = {.out = out};
    snug_emit_open(&json, NULL, "{");
    snug_emit_count(&json, "format", FORMAT);
    snug_emit_text(&json, "status", STATUSES[outcome->status]);
    snug_emit_text(&json, "message", is_done ? NULL : outcome->message);
    snug_emit_count(&json, "line", outcome->line ? outcome->line : SNUG_UNSET);
    snug_emit_count(&json, "column", outcome->column ? outcome->column : SNUG_UNSET);
    if (overflows ||
        (is_done && !verdict.is_partial && (verdict.has_limit || verdict.capacity != SNUG_UNSET)))
        snug_emit_flag(&json, "fits", is_done);
    else
        snug_emit_null(&json, "fits");
    snug_emit_count(&json, "needed", verdict.needed);
    snug_emit_count(&json, "reserve", verdict.reserve);
    snug_emit_count(&json, "total", verdict.total);
    snug_emit_count(&json, "capacity", verdict.capacity);
    return json;
}

void snug_write_json_failure(const snug_error *failure, struct out *out)
{
    struct json_writer json =
        snug_begin_json(out, (struct verdict){failure, SNUG_UNSET, SNUG_UNSET, SNUG_UNSET,
                                              SNUG_UNSET, false, false});
    snug_emit_close(&json, "}");
}
