/* A plan as a C header (docs/formats.md). */
#ifndef SNUG_FORMATS_NATIVE_HEADER_HEADER_H
#define SNUG_FORMATS_NATIVE_HEADER_HEADER_H

#include "formats/model.h"

snug_status snug_write_header(struct pool *pool, const snug_model *model, const snug_plan *plan,
                              struct out *out, snug_error *err);

struct macro_prefix {
    char upper[64], lower[64];
};

/* The letters and digits of a file's name, as an identifier. */
struct macro_prefix snug_prefix_of(const char *path);

/* Where the kernels' scratch lies, among the tensors as the header gives them. */
struct scratch_layout {
    const struct runtime_model *runtime; /* NULL if the plan has no such scratch. */
    uint64_t **offsets;                  /* For each counted build, for each of its requests. */
    uint64_t needed;
};

/* `runtime` may be NULL. */
snug_status snug_lay_out_scratch(struct pool *pool, const snug_graph *graph,
                                 const struct runtime_model *runtime, const snug_plan *plan,
                                 struct scratch_layout *layout, snug_error *err);
void snug_put_kernel_guard(struct out *out, const struct runtime_model *runtime, const char *family,
                           const struct macro_prefix *prefix);
void snug_put_scratch(struct out *out, const struct scratch_layout *layout,
                      const struct macro_prefix *prefix);

void snug_put_literal(struct out *out, const char *text);
void snug_put_memories(struct out *out, const snug_plan *plan, const struct macro_prefix *prefix);
void snug_put_schedule(struct out *out, const snug_plan *plan, const struct macro_prefix *prefix);

#endif
