/* A plan as a C header (docs/formats.md). */
#ifndef SNUG_FORMATS_HEADER_HEADER_H
#define SNUG_FORMATS_HEADER_HEADER_H

#include "formats/model.h"

void snug_write_header(const snug_model *model, const snug_plan *plan, struct out *out);

struct prefix {
    char upper[64], lower[64];
};

void snug_put_literal(struct out *out, const char *text);
void snug_put_memories(struct out *out, const snug_plan *plan, const struct prefix *prefix);
void snug_put_schedule(struct out *out, const snug_plan *plan, const struct prefix *prefix);

#endif
