/* Indented JSON, one member after another. `key` is NULL for an element of a list. */
#ifndef SNUG_REPORT_JSON_WRITER_H
#define SNUG_REPORT_JSON_WRITER_H

#include "formats/codec/text/out.h"

struct json_writer {
    struct out *out;
    int depth;
    bool has_member;
};

/* For a value that the caller writes itself. */
void snug_emit_key(struct json_writer *json, const char *key);

void snug_emit_open(struct json_writer *json, const char *key, const char *bracket);
void snug_emit_close(struct json_writer *json, const char *bracket);

void snug_emit_null(struct json_writer *json, const char *key);
void snug_emit_flag(struct json_writer *json, const char *key, bool flag);
void snug_emit_signed(struct json_writer *json, const char *key, int64_t number);

/* These write null for SNUG_UNSET, for what is not finite, and for NULL. */
void snug_emit_count(struct json_writer *json, const char *key, uint64_t count);
void snug_emit_real(struct json_writer *json, const char *key, double real);
void snug_emit_text(struct json_writer *json, const char *key, const char *text);

#endif
