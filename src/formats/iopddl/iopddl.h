/* Instances of the IOPDDL contest, and their answers (docs/iopddl.md). */
#ifndef SNUG_FORMATS_IOPDDL_IOPDDL_H
#define SNUG_FORMATS_IOPDDL_IOPDDL_H

#include "formats/codec/json/stream.h"
#include "formats/model.h"
#include "snugfit/instance.h"

struct snug_answer {
    struct pool pool;
    const snug_model *model;
    uint32_t *strategies;
    snug_choice choice;
    uint64_t capacity, reserve;
    uint64_t limit; /* The capacity less the reserve, or SNUG_UNSET. */
    bool only_checked;
};

struct digits {
    char text[40];
};

extern const struct format snug_iopddl_format;

/* Whether the key "problem" comes, in the outermost object, before the text ends. */
bool snug_starts_instance(const char *begin, const char *end);

snug_status snug_read_instance(struct pool *scratch, snug_model *model, struct json_stream *stream);

/* Reads an answer into `answer`, whose model is already set. Checks that it is valid, and that what
 * it claims is true. */
snug_status snug_check_answer(struct pool *scratch, const struct text *text,
                              const snug_options *options, snug_answer *answer, snug_error *err);

void snug_write_answer(const snug_answer *answer, struct out *out);

struct digits snug_digits_of(snug_total total);

#endif
