/* Reads and validates the structs that callers fill in, whichever release they were compiled
 * against. */
#ifndef SNUG_BASE_OPTIONS_H
#define SNUG_BASE_OPTIONS_H

#include "base/error.h"

enum {
    DEFAULT_EFFORT = 5 /* As in SNUG_OPTIONS_INIT. */
};

/* Copies `given` (which may be NULL) over `ours`, which holds the defaults. Both start with their
 * size. */
snug_status snug_take_struct(void *ours, const void *given, const char *type, snug_error *err);
/* The same, but refuses NULL. */
snug_status snug_need_struct(void *ours, const void *given, const char *type, snug_error *err);

/* The reverse: copies as much of `ours` as the caller's struct, if any, has room for. */
void snug_give_struct(void *callers, const void *ours);

snug_status snug_take_options(snug_options *ours, const snug_options *given, snug_error *err);

/* Refuses the options that need a graph, for the calls that take bare buffers. */
snug_status snug_refuse_target(const snug_options *options, snug_error *err);

/* The alignment of offsets. In a plan for live bytes the option rounds up sizes instead, and a view
 * may start anywhere in its allocation. */
static inline uint64_t offset_alignment(const snug_options *options)
{
    return options->live_bytes ? 1 : options->alignment;
}

/* The capacity less the reserve, or SNUG_UNSET. */
uint64_t snug_usable_capacity(const snug_options *options);

/* SNUG_OK if `size` fits, else SNUG_NO_FIT or SNUG_OUT_OF_BUDGET, as the bound decides. */
snug_status snug_judge_fit(const snug_options *options, uint64_t size, uint64_t lower_bound,
                           snug_error *err);

#endif
