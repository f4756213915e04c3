#include "report/json_writer.h"

#include <math.h>

#include "formats/codec/json/json.h"

static void break_line(struct json_writer *json)
{
    snug_put_format(json->out, "\n%*s", 2 * json->depth, "");
}

void snug_emit_key(struct json_writer *json, const char *key)
{
    if (json->has_member)
        snug_put(json->out, ",");
    if (json->depth)
        break_line(json);
    if (key)
        snug_put_format(json->out, "\"%s\": ", key);
    json->has_member = true;
}

void snug_emit_open(struct json_writer *json, const char *key, const char *bracket)
{
    snug_emit_key(json, key);
    snug_put(json->out, bracket);
    json->depth++;
    json->has_member = false;
}

void snug_emit_close(struct json_writer *json, const char *bracket)
{
    json->depth--;
    if (json->has_member)
        break_line(json);
    snug_put(json->out, bracket);
    json->has_member = true;
    if (!json->depth)
        snug_put(json->out, "\n");
}

void snug_emit_null(struct json_writer *json, const char *key)
{
    snug_emit_key(json, key);
    snug_put(json->out, "null");
}

void snug_emit_flag(struct json_writer *json, const char *key, bool flag)
{
    snug_emit_key(json, key);
    snug_put(json->out, flag ? "true" : "false");
}

void snug_emit_signed(struct json_writer *json, const char *key, int64_t number)
{
    snug_emit_key(json, key);
    snug_put_signed(json->out, number);
}

void snug_emit_count(struct json_writer *json, const char *key, uint64_t count)
{
    snug_emit_key(json, key);
    if (count == SNUG_UNSET)
        snug_put(json->out, "null");
    else
        snug_put_unsigned(json->out, count);
}

void snug_emit_real(struct json_writer *json, const char *key, double real)
{
    snug_emit_key(json, key);
    if (isfinite(real))
        snug_put_json_real(json->out, real);
    else
        snug_put(json->out, "null");
}

void snug_emit_text(struct json_writer *json, const char *key, const char *text)
{
    snug_emit_key(json, key);
    if (text)
        snug_put_json_string(json->out, text);
    else
        snug_put(json->out, "null");
}
