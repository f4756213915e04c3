/* Reads a target file. Unlike in a graph file, an unknown key is an error, so that a misspelt limit
 * cannot go unnoticed. */
#include "base/arith.h"
#include "formats/codec/json/json.h"
#include "formats/native/target/target_file.h"
#include "ir/target/target.h"

struct target_reader {
    struct json json;
    snug_target *target;
    id_vec inputs, outputs;
};

static snug_status read_members(const struct target_reader *reader, json_value object,
                                const char *what, const char *const *keys, size_t required,
                                json_value *values)
{
    TRY(snug_json_refuse_others(&reader->json, object, what, keys));
    return snug_json_members(&reader->json, object, what, keys, required, values);
}

static snug_status read_rate(const struct json *json, json_value value, const char *what,
                             double *rate)
{
    TRY(snug_json_real(json, value, what, rate));
    return !value || *rate > 0 ? SNUG_OK : BAD_JSON(json, value, "%s must be above 0", what);
}

static snug_status read_seconds(const struct json *json, json_value value, const char *what,
                                double *seconds)
{
    TRY(snug_json_real(json, value, what, seconds));
    return !value || *seconds >= 0 ? SNUG_OK
                                   : BAD_JSON(json, value, "%s must not be negative", what);
}

static snug_status read_memory(struct target_reader *reader, json_value object)
{
    enum {
        NAME,
        RATE,
        ALIGN,
        CAPACITY,
        CONSTANTS,
        NOTES,
        KEY_COUNT
    };
    static const char *const KEYS[] = {
        "name", "bytes_per_second", "align", "capacity", "constants", "notes", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    snug_tier_spec spec = SNUG_TIER_SPEC_INIT;
    TRY(read_members(reader, object, "the memory", KEYS, 2, at));
    TRY(snug_json_string(json, at[NAME], "\"name\"", &spec.name));
    TRY(read_rate(json, at[RATE], "\"bytes_per_second\"", &spec.bytes_per_second));
    TRY(snug_json_unsigned(json, at[ALIGN], "\"align\"", MAX_ALIGNMENT, &spec.alignment));
    if (!spec.alignment)
        return BAD_JSON(json, at[ALIGN], "\"align\" must be at least 1");
    TRY(snug_json_unsigned(json, at[CAPACITY], "\"capacity\"", MAX_BYTES, &spec.capacity));
    TRY(snug_json_bool(json, at[CONSTANTS], "\"constants\"", &spec.holds_constants));
    return json_locate(json, object,
                       snug_target_add_memory(reader->target, &spec, NULL, json->err));
}

static snug_status read_tier(const struct target_reader *reader, json_value value, const char *what,
                             uint32_t *tier)
{
    const char *name = NULL;
    TRY(snug_json_string(&reader->json, value, what, &name));
    for (*tier = 0; name && *tier < reader->target->tiers.count; (*tier)++)
        if (strcmp(reader->target->tiers.at[*tier].name, name) == 0)
            return SNUG_OK;
    *tier = SNUG_NONE;
    return name ? BAD_JSON(&reader->json, value, "%s: there is no memory '%.300s'", what, name)
                : SNUG_OK;
}

static snug_status read_copy(struct target_reader *reader, json_value object)
{
    enum {
        FROM,
        TO,
        RATE,
        POSSIBLE,
        NOTES,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"from", "to", "bytes_per_second", "possible", "notes", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    uint32_t from, to;
    double rate = 0;
    bool is_possible = true;
    TRY(read_members(reader, object, "the copy", KEYS, 2, at));
    TRY(read_tier(reader, at[FROM], "\"from\"", &from));
    TRY(read_tier(reader, at[TO], "\"to\"", &to));
    TRY(read_rate(json, at[RATE], "\"bytes_per_second\"", &rate));
    TRY(snug_json_bool(json, at[POSSIBLE], "\"possible\"", &is_possible));
    if (is_possible != (at[RATE] != NULL))
        return BAD_JSON(json, object,
                        "the copy needs either \"bytes_per_second\" or \"possible\": false");
    return json_locate(json, object,
                       snug_target_set_copy_rate(reader->target, from, to, rate, json->err));
}

static snug_status read_tiers(struct target_reader *reader, json_value list, const char *what,
                              id_vec *tiers)
{
    json_value item;
    uint32_t tier;
    tiers->count = 0;
    TRY(snug_json_list(&reader->json, list, what, &item));
    for (; item; item = snug_json_next(item)) {
        TRY(read_tier(reader, item, what, &tier));
        PUSH(reader->json.pool, *tiers, tier);
    }
    return SNUG_OK;
}

static snug_status read_rule(struct target_reader *reader, json_value object)
{
    enum {
        NAME,
        TYPE,
        SECONDS,
        AT_HOME,
        TRIPS,
        INPUTS,
        OUTPUTS,
        NOTES,
        KEY_COUNT
    };
    static const char *const KEYS[] = {
        "name", "type", "seconds", "seconds_at_home", "trips", "inputs", "outputs", "notes", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    snug_op_rule rule = SNUG_OP_RULE_INIT;
    TRY(read_members(reader, object, "the rule", KEYS, 0, at));
    TRY(snug_json_string(json, at[NAME], "\"name\"", &rule.name));
    TRY(snug_json_string(json, at[TYPE], "\"type\"", &rule.type));
    TRY(read_seconds(json, at[SECONDS], "\"seconds\"", &rule.seconds));
    TRY(read_seconds(json, at[AT_HOME], "\"seconds_at_home\"", &rule.seconds_at_home));
    TRY(snug_json_real(json, at[TRIPS], "\"trips\"", &rule.trips));
    TRY(read_tiers(reader, at[INPUTS], "\"inputs\"", &reader->inputs));
    TRY(read_tiers(reader, at[OUTPUTS], "\"outputs\"", &reader->outputs));
    rule.input_memories = reader->inputs.at, rule.input_count = reader->inputs.count;
    rule.output_memories = reader->outputs.at, rule.output_count = reader->outputs.count;
    return json_locate(json, object, snug_target_add_rule(reader->target, &rule, json->err));
}

static snug_status read_link(struct target_reader *reader, json_value object)
{
    static const char *const KEYS[] = {"bytes_per_second", "latency_seconds", "notes", NULL};
    const struct json *json = &reader->json;
    json_value at[COUNT_OF(KEYS)];
    snug_link_spec link = SNUG_LINK_SPEC_INIT;
    TRY(read_members(reader, object, "the link", KEYS, 1, at));
    TRY(read_rate(json, at[0], "\"bytes_per_second\"", &link.bytes_per_second));
    TRY(read_seconds(json, at[1], "\"latency_seconds\"", &link.latency_seconds));
    return json_locate(json, object, snug_target_add_link(reader->target, &link, json->err));
}

static snug_status read_each(struct target_reader *reader, json_value list, const char *what,
                             snug_status (*read)(struct target_reader *reader, json_value object))
{
    json_value item;
    TRY(snug_json_list(&reader->json, list, what, &item));
    for (; item; item = snug_json_next(item))
        TRY(read(reader, item));
    return SNUG_OK;
}

snug_status snug_read_target(struct pool *scratch, const struct text *text, snug_target **target,
                             snug_error *err)
{
    enum {
        MEMORIES,
        FLOPS,
        TRANSCENDENTALS,
        COPY_RATE,
        MAX_COPIES,
        COPIES,
        OPS,
        LINKS,
        SHARE_STREAM,
        FORMAT,
        NOTES,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"memories",
                                       "flops_per_second",
                                       "transcendentals_per_second",
                                       "copy_bytes_per_second",
                                       "max_copies",
                                       "copies",
                                       "ops",
                                       "links",
                                       "collectives_share_stream",
                                       "format",
                                       "notes",
                                       NULL};
    struct target_reader reader = {.json = {scratch, text, err}};
    const struct json *json = &reader.json;
    json_value root, at[KEY_COUNT];
    snug_target_spec spec = SNUG_TARGET_SPEC_INIT;
    uint64_t format, max_copies = SNUG_NONE;
    TRY(snug_json_open(json, &root));
    TRY(snug_json_format(json, root, 1, &format));
    TRY(read_members(&reader, root, "the target", KEYS, 4, at));
    TRY(read_rate(json, at[FLOPS], "\"flops_per_second\"", &spec.flops_per_second));
    TRY(read_rate(json, at[TRANSCENDENTALS], "\"transcendentals_per_second\"",
                  &spec.transcendentals_per_second));
    TRY(read_rate(json, at[COPY_RATE], "\"copy_bytes_per_second\"", &spec.copy_bytes_per_second));
    TRY(snug_json_unsigned(json, at[MAX_COPIES], "\"max_copies\"", INT64_MAX, &max_copies));
    spec.max_copies = max_copies < SNUG_NONE ? (uint32_t)max_copies : SNUG_NONE;
    TRY(snug_json_bool(json, at[SHARE_STREAM], "\"collectives_share_stream\"",
                       &spec.collectives_share_stream));
    TRY(json_locate(json, root, snug_target_create(&spec, &scratch->allocator, target, err)));
    reader.target = *target;
    TRY(read_each(&reader, at[MEMORIES], "\"memories\"", read_memory));
    if (!reader.target->tiers.count)
        return BAD_JSON(json, at[MEMORIES], "\"memories\" is empty");
    TRY(read_each(&reader, at[COPIES], "\"copies\"", read_copy));
    TRY(read_each(&reader, at[LINKS], "\"links\"", read_link));
    return read_each(&reader, at[OPS], "\"ops\"", read_rule);
}
