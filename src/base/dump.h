/* What a pass tells of its work when `--dump` names it: its result, and then its counters as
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

/* For skipping the loops that only dump. */
bool snug_dumps(const snug_options *options, enum pass pass);

/* One line, if the pass is wanted. Long lines are cut. */
void snug_dump(const snug_options *options, enum pass pass, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
