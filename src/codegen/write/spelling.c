/* Writes numbers, arrays, addresses and names in C. */
#include <math.h>
#include <stdio.h>

#include "codegen/write/write.h"

static void put_float(struct out *out, float value)
{
    char digits[32];
    if (!isfinite(value)) {
        snug_put(out, isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
        return;
    }
    snprintf(digits, sizeof digits, "%.9g", (double)value);
    size_t before_point = strspn(digits, "-0123456789");
    snug_put_bytes(out, digits, before_point);
    snug_put(out, "."); /* In place of the locale's point. */
    snug_put(out, digits + before_point + strcspn(digits + before_point, "0123456789e"));
    snug_put(out, "f");
}

void snug_put_element(struct out *out, enum element type, const void *elements, size_t index)
{
    if (type == ELEMENT_FLOAT32) {
        put_float(out, ((const float *)elements)[index]);
        return;
    }
    int64_t number = type == ELEMENT_INT8     ? ((const int8_t *)elements)[index]
                     : type == ELEMENT_UINT8  ? ((const uint8_t *)elements)[index]
                     : type == ELEMENT_INT16  ? ((const int16_t *)elements)[index]
                     : type == ELEMENT_UINT16 ? ((const uint16_t *)elements)[index]
                     : type == ELEMENT_INT32  ? ((const int32_t *)elements)[index]
                     : type == ELEMENT_UINT32 ? (int64_t)((const uint32_t *)elements)[index]
                                              : ((const int64_t *)elements)[index];
    if (number == INT64_MIN)
        snug_put(out, "INT64_MIN");
    else
        snug_put_signed(out, number);
}

void snug_put_separator(struct out *out, size_t index, size_t per_line)
{
    if (index)
        snug_put(out, ",");
    if (per_line && index % per_line == 0)
        snug_put(out, "\n    ");
    else if (index)
        snug_put(out, " ");
}

void snug_put_array(struct out *out, const struct array *array)
{
    static const char *const TYPES[] = {
        [ELEMENT_INT8] = "int8_t",     [ELEMENT_UINT8] = "uint8_t", [ELEMENT_INT16] = "int16_t",
        [ELEMENT_UINT16] = "uint16_t", [ELEMENT_INT32] = "int32_t", [ELEMENT_UINT32] = "uint32_t",
        [ELEMENT_INT64] = "int64_t",   [ELEMENT_FLOAT32] = "float"};
    size_t per_line = array->type == ELEMENT_FLOAT32        ? 6
                      : snug_element_width(array->type) < 4 ? 16
                                                            : 8;
    snug_put_format(out, "static const %s %s[%zu]%s = {", TYPES[array->type], array->name,
                    MAX(array->count, 1), array->type == ELEMENT_INT8 ? " WORD_ALIGNED" : "");
    for (size_t i = 0; i < array->count; i++) {
        snug_put_separator(out, i, array->count > per_line ? per_line : 0);
        snug_put_element(out, array->type, array->data, i);
    }
    snug_put(out, array->count ? "};\n" : "0};\n");
}

void snug_put_shape(struct out *out, const int32_t *shape, int32_t rank)
{
    snug_put(out, "[");
    for (int32_t axis = 0; axis < rank; axis++)
        snug_put_format(out, "%s%" PRId32, axis ? "," : "", shape[axis]);
    snug_put(out, "]");
}

void snug_put_address(const struct c_writer *writer, struct address address)
{
    if (address.space == SPACE_NONE)
        snug_put(writer->out, "NULL");
    else if (address.space == SPACE_READER)
        snug_put(writer->out, "&reader");
    else if (address.bank)
        snug_put_format(writer->out, "bank%" PRIu32 " + %" PRIu64, address.bank,
                        address.offset - writer->script->banks.at[address.bank].base);
    else if (address.space != SPACE_FLASH)
        snug_put_format(writer->out, "%s + %" PRIu64,
                        address.space == SPACE_ARENA ? "arena" : "state", address.offset);
    else if (address.offset)
        snug_put_format(writer->out, "(const char *)%s + %" PRIu64,
                        writer->script->program.arrays.at[address.array].name, address.offset);
    else
        snug_put(writer->out, writer->script->program.arrays.at[address.array].name);
}

/* Without stars, backslashes and question marks it can neither end a comment nor join lines. */
void snug_put_remark(struct out *out, const char *text)
{
    for (size_t i = 0; text[i] && i < 60; i++)
        snug_put_bytes(
            out, text[i] < ' ' || text[i] > '~' || strchr("*\\?", text[i]) ? "_" : &text[i], 1);
}

/* A character that no identifier may hold becomes _x and its code. So does the _ of a literal _x,
 * so that two operator types never get the same name. */
void snug_put_custom_name(const struct c_writer *writer, uint32_t op)
{
    snug_put_format(writer->out, "%s_custom_", writer->prefix.lower);
    for (const char *at = writer->script->program.graph->ops.at[op].type; *at; at++) {
        bool is_plain = is_alphanumeric(*at) || (*at == '_' && at[1] != 'x');
        snug_put_format(writer->out, is_plain ? "%c" : "_x%02x", (unsigned char)*at);
    }
}
