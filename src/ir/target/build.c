/* The public builder of targets. */
#include "base/arith.h"
#include "base/names.h"
#include "base/options.h"
#include "ir/target/target.h"

/* Within these, no time that the clock adds up can overflow. */
static const double SMALLEST = 1e-30, LARGEST = 1e30;

static snug_status require_rate(double rate, const char *field, snug_error *err)
{
    return rate >= SMALLEST && rate <= LARGEST
               ? SNUG_OK
               : BAD_INPUT(err, "\"%s\" must be above 0, and at most 1e30", field);
}

static snug_status create(const snug_target_spec *given, const snug_allocator *allocator,
                          snug_target **target, snug_error *err)
{
    snug_target_spec spec = SNUG_TARGET_SPEC_INIT;
    struct pool pool = snug_pool(allocator);
    *target = NULL;
    TRY(snug_take_struct(&spec, given, "snug_target_spec", err));
    TRY(require_rate(spec.flops_per_second, "flops_per_second", err));
    TRY(require_rate(spec.transcendentals_per_second, "transcendentals_per_second", err));
    TRY(require_rate(spec.copy_bytes_per_second, "copy_bytes_per_second", err));
    NEW(&pool, *target, 1);
    **target = (snug_target){.pool = pool, .spec = spec};
    return SNUG_OK;
}

static snug_status validate_tier(const snug_target *target, const snug_tier_spec *spec,
                                 snug_error *err)
{
    TRY(require_rate(spec->bytes_per_second, "bytes_per_second", err));
    if (spec->alignment > MAX_ALIGNMENT)
        return BAD_INPUT(err, "its alignment is above 2^30");
    if (spec->capacity != SNUG_UNSET && spec->capacity > MAX_BYTES)
        return BAD_INPUT(err, "its \"capacity\" is above 2^62");
    if (spec->holds_constants && (!target->tiers.count || target->constants_tier))
        return BAD_INPUT(err, "only one memory, and not the first, can be for \"constants\"");
    return SNUG_OK;
}

static snug_status add_memory(snug_target *target, const snug_tier_spec *given, uint32_t *id,
                              snug_error *err)
{
    snug_tier_spec spec = SNUG_TIER_SPEC_INIT;
    TRY(snug_take_struct(&spec, given, "snug_tier_spec", err));
    if (!target || !spec.name || !*spec.name)
        return BAD_INPUT(err, "a memory needs a target and a \"name\"");
    TRY(snug_validate_name(spec.name, err));
    if (target->tiers.count == MAX_TIERS)
        return BAD_INPUT(err, "a target has at most %d memories", MAX_TIERS);
    for (size_t i = 0; i < target->tiers.count; i++)
        if (strcmp(target->tiers.at[i].name, spec.name) == 0)
            return BAD_INPUT(err, "two memories have the \"name\" '%.300s'", spec.name);
    if (validate_tier(target, &spec, err) != SNUG_OK) {
        snug_error_prefix(err, "memory '%.300s': ", spec.name);
        return SNUG_BAD_INPUT;
    }
    uint32_t number = (uint32_t)target->tiers.count;
    struct tier tier = {NULL, spec.bytes_per_second, spec.capacity, MAX(spec.alignment, 1), {0}};
    NEED(tier.name = snug_copy_text(&target->pool, spec.name, strlen(spec.name)));
    for (uint32_t to = 0; to < MAX_TIERS; to++)
        tier.copy_rates[to] = target->spec.copy_bytes_per_second;
    PUSH(&target->pool, target->tiers, tier);
    if (spec.holds_constants)
        target->constants_tier = number;
    if (id)
        *id = number;
    return SNUG_OK;
}

static snug_status set_copy_rate(snug_target *target, uint32_t from, uint32_t to, double rate,
                                 snug_error *err)
{
    if (!target || MAX(from, to) >= target->tiers.count || from == to)
        return BAD_INPUT(err, "a copy goes \"from\" one of the target's memories \"to\" another");
    if (rate != 0)
        TRY(require_rate(rate, "bytes_per_second", err));
    target->tiers.at[from].copy_rates[to] = rate;
    return SNUG_OK;
}

static snug_status keep_memories(snug_target *target, const uint32_t **memories, size_t count,
                                 snug_error *err)
{
    if (count > MAX_COUNT || (count && !*memories))
        return BAD_INPUT(err, "a rule's list of memories is NULL or longer than 2^26");
    for (size_t i = 0; i < count; i++)
        if ((*memories)[i] != SNUG_NONE && (*memories)[i] >= target->tiers.count)
            return BAD_INPUT(err, "the target has no memory %" PRIu32, (*memories)[i]);
    if (count)
        NEED(*memories = snug_copy(&target->pool, *memories, count * sizeof **memories));
    return SNUG_OK;
}

static snug_status add_rule(snug_target *target, const snug_op_rule *given, snug_error *err)
{
    snug_op_rule rule = SNUG_OP_RULE_INIT;
    uint32_t earlier;
    TRY(snug_take_struct(&rule, given, "snug_op_rule", err));
    if (!target || !rule.name == !rule.type)
        return BAD_INPUT(err, "a rule needs either a \"name\" or a \"type\"");
    if (!(rule.seconds <= LARGEST && rule.seconds_at_home <= LARGEST))
        return BAD_INPUT(err, "\"seconds\" and \"seconds_at_home\" must be at most 1e30");
    if (!(rule.trips >= 1 && rule.trips <= 1e9))
        return BAD_INPUT(err, "\"trips\" must be 1 to 1e9");
    const char **key = rule.name ? &rule.name : &rule.type;
    struct names *names = rule.name ? &target->rule_names : &target->rule_types;
    TRY(snug_validate_name(*key, err));
    NEED(*key = snug_copy_text(&target->pool, *key, strlen(*key)));
    TRY(keep_memories(target, &rule.input_memories, rule.input_count, err));
    TRY(keep_memories(target, &rule.output_memories, rule.output_count, err));
    RESERVE(&target->pool, target->rules, target->rules.count + 1);
    TRY(snug_names_add(&target->pool, names, *key, (uint32_t)target->rules.count, &earlier));
    if (earlier != SNUG_NONE)
        return BAD_INPUT(err, "two rules are for '%.300s'", *key);
    target->rules.at[target->rules.count++] = rule;
    return SNUG_OK;
}

static snug_status add_link(snug_target *target, const snug_link_spec *given, snug_error *err)
{
    snug_link_spec link = SNUG_LINK_SPEC_INIT;
    TRY(snug_take_struct(&link, given, "snug_link_spec", err));
    if (!target || target->link_count == MAX_MESH_AXES)
        return BAD_INPUT(err, "a target has at most %d \"links\", one for each mesh axis",
                         MAX_MESH_AXES);
    TRY(require_rate(link.bytes_per_second, "bytes_per_second", err));
    if (!(link.latency_seconds >= 0 && link.latency_seconds <= LARGEST))
        return BAD_INPUT(err, "\"latency_seconds\" must be 0 to 1e30");
    target->links[target->link_count++] = link;
    return SNUG_OK;
}

snug_status snug_target_create(const snug_target_spec *spec, const snug_allocator *allocator,
                               snug_target **target, snug_error *err)
{
    REFUSE_NULL(target, err);
    snug_error own = {0};
    return snug_conclude(create(spec, allocator, target, &own), &own, err);
}

snug_status snug_target_add_memory(snug_target *target, const snug_tier_spec *memory, uint32_t *id,
                                   snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_memory(target, memory, id, &own), &own, err);
}

snug_status snug_target_set_copy_rate(snug_target *target, uint32_t from, uint32_t to,
                                      double bytes_per_second, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(set_copy_rate(target, from, to, bytes_per_second, &own), &own, err);
}

snug_status snug_target_add_rule(snug_target *target, const snug_op_rule *rule, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_rule(target, rule, &own), &own, err);
}

snug_status snug_target_add_link(snug_target *target, const snug_link_spec *link, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_link(target, link, &own), &own, err);
}

void snug_target_destroy(snug_target *target)
{
    if (target)
        snug_pool_free(&target->pool);
}
