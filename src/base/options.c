#include "base/options.h"

#include <string.h>

#include "base/arith.h"
#include "base/dump.h"
#include "base/techniques.h"

const char *snug_version(void)
{
    return SNUG_VERSION;
}

const char *snug_algorithm_name(snug_algorithm algorithm)
{
    static const char *const NAMES[] = {"auto",          "no-reuse",  "spatial", "temporal", "tflm",
                                        "lazy-best-fit", "size-runs", "xla",     "xla-size"};
    return (unsigned)algorithm < COUNT_OF(NAMES) ? NAMES[algorithm] : NULL;
}

static size_t size_of_struct(const void *sized)
{
    return *(const size_t *)sized;
}

static void copy_fields(void *to, const void *from)
{
    size_t size = MIN(size_of_struct(to), size_of_struct(from));
    if (size > sizeof(size_t))
        memcpy((size_t *)to + 1, (const size_t *)from + 1, size - sizeof(size_t));
}

snug_status snug_take_struct(void *ours, const void *given, const char *type, snug_error *err)
{
    if (!given)
        return SNUG_OK;
    if (size_of_struct(given) < sizeof(size_t))
        return BAD_INPUT(err, "%s has no struct_size: start from its INIT value", type);
    if (size_of_struct(given) > size_of_struct(ours))
        return BAD_INPUT(err, "%s is from a later Snugfit than this one, " SNUG_VERSION, type);
    copy_fields(ours, given);
    return SNUG_OK;
}

snug_status snug_need_struct(void *ours, const void *given, const char *type, snug_error *err)
{
    return given ? snug_take_struct(ours, given, type, err)
                 : BAD_INPUT(err, "the %s is NULL", type);
}

void snug_give_struct(void *callers, const void *ours)
{
    if (callers)
        copy_fields(callers, ours);
}

snug_status snug_take_options(snug_options *ours, const snug_options *given, snug_error *err)
{
    *ours = (snug_options)SNUG_OPTIONS_INIT;
    TRY(snug_take_struct(ours, given, "snug_options", err));
    ours->alignment = MAX(ours->alignment, 1);
    if (ours->effort > 9)
        return BAD_INPUT(err, "the effort must be 0 to 9, not %" PRIu32, ours->effort);
    if (ours->alignment > MAX_ALIGNMENT)
        return BAD_INPUT(err, "the alignment %" PRIu64 " is above 2^30", ours->alignment);
    if (!(ours->seconds >= 0))
        return BAD_INPUT(err, "the time must not be negative");
    if (!snug_algorithm_name(ours->algorithm))
        return BAD_INPUT(err, "there is no algorithm %u", (unsigned)ours->algorithm);
    bool is_for_tiers = ours->algorithm >= SNUG_ALGORITHM_XLA;
    if (ours->algorithm != SNUG_ALGORITHM_AUTO && is_for_tiers != (ours->target != NULL))
        return BAD_INPUT(err, "the algorithm %s %s", snug_algorithm_name(ours->algorithm),
                         is_for_tiers
                             ? "needs a target"
                             : "knows one memory; for a target, take auto, xla or xla-size");
    if ((unsigned)ours->share > SNUG_SHARE_OVERLAP)
        return BAD_INPUT(err, "there is no level of sharing %u", (unsigned)ours->share);
    if (ours->keep_inputs && ours->overwrite_inputs)
        return BAD_INPUT(err, "inputs cannot be both kept and overwritten");
    if (!(ours->flops_per_byte >= 0 && ours->flops_per_byte <= 1e6))
        return BAD_INPUT(err, "flops_per_byte must be from 0 to 1000000");
    if (ours->live_bytes && (ours->target || ours->algorithm != SNUG_ALGORITHM_AUTO))
        return BAD_INPUT(err, "a plan for live bytes places no buffers, so it takes no %s",
                         ours->target ? "target" : "classic algorithm");
    if (ours->max_arena > MAX_BYTES)
        return BAD_INPUT(err, "the limit on an arena's size is above 2^62");
    if (ours->max_arena && (ours->target || ours->live_bytes))
        return BAD_INPUT(err, "a plan for %s takes no limit on an arena's size",
                         ours->target ? "a target" : "live bytes");
    if (ours->reserve != SNUG_UNSET && ours->reserve > MIN(ours->capacity, MAX_BYTES))
        return BAD_INPUT(err, "the reserve (%" PRIu64 " bytes) is larger than %s", ours->reserve,
                         ours->reserve > ours->capacity ? "the capacity" : "2^62");
    TRY(snug_validate_techniques(ours, err));
    return snug_validate_dump(ours, err);
}

snug_status snug_refuse_target(const snug_options *options, snug_error *err)
{
    if (!options->target && !options->recompute && !options->live_bytes)
        return SNUG_OK;
    return BAD_INPUT(err, "%s needs operators, and these are bare buffers",
                     options->target      ? "a target"
                     : options->recompute ? "recomputation"
                                          : "a plan for live bytes");
}

uint64_t snug_usable_capacity(const snug_options *options)
{
    if (options->capacity == SNUG_UNSET || options->reserve == SNUG_UNSET)
        return options->capacity;
    return options->capacity - options->reserve;
}

snug_status snug_judge_fit(const snug_options *options, uint64_t size, uint64_t lower_bound,
                           snug_error *err)
{
    uint64_t usable = snug_usable_capacity(options);
    if (size <= usable)
        return SNUG_OK;
    if (lower_bound > usable)
        return FAIL(err, SNUG_NO_FIT,
                    "no plan fits in %" PRIu64 " bytes (proved); the best found needs %" PRIu64,
                    usable, size);
    return FAIL(err, SNUG_OUT_OF_BUDGET,
                "no plan was found that fits in %" PRIu64
                " bytes, though one may exist; the best found needs %" PRIu64,
                usable, size);
}
