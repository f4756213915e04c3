/* What a pass prints when `--dump` names it: its result, and then its counters as
 * name=number. A dump never changes a plan. */
#ifndef SNUG_BASE_DUMP_H
#define SNUG_BASE_DUMP_H

#include "base/error.h"

/* In the order in which they run. */
enum pass {
    PASS_TRAIN,
    PASS_SHARD,
    PASS_STRATEGY,
    PASS_TILE,
    PASS_ORDER,
    PASS_RECOMPUTE,
    PASS_ALIAS,
    PASS_TIER,
    PASS_PACK,
    PASS_CHECK,
    PASS_COMPILE,
    PASS_COUNT
};

snug_status snug_validate_dump(const snug_options *options, snug_error *err);

/* Whether the pass is dumped, so that work that only serves the dump can be skipped. */
bool snug_dumps(const snug_options *options, enum pass pass);

/* Emits one line if the pass is dumped. Long lines are truncated. */
void snug_dump(const snug_options *options, enum pass pass, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
