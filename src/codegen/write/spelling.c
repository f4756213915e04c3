/* Numbers, names and kernels in C. */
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
    size_t whole = strspn(digits, "-0123456789");
    snug_put_bytes(out, digits, whole);
    snug_put(out, "."); /* In place of the locale's point. */
    snug_put(out, digits + whole + strcspn(digits + whole, "0123456789e"));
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

void snug_put_array(struct out *out, const struct array *array)
{
    static const char *const TYPES[] = {
        [ELEMENT_INT8] = "int8_t",     [ELEMENT_UINT8] = "uint8_t", [ELEMENT_INT16] = "int16_t",
        [ELEMENT_UINT16] = "uint16_t", [ELEMENT_INT32] = "int32_t", [ELEMENT_UINT32] = "uint32_t",
        [ELEMENT_INT64] = "int64_t",   [ELEMENT_FLOAT32] = "float"};
    size_t across = array->type == ELEMENT_FLOAT32        ? 6
                    : snug_element_width(array->type) < 4 ? 16
                                                          : 8;
    snug_put_format(out, "static const %s %s[%zu]%s = {", TYPES[array->type], array->name,
                    MAX(array->count, 1), array->type == ELEMENT_INT8 ? " WORD_ALIGNED" : "");
    for (size_t i = 0; i < array->count; i++) {
        snug_put(out, i % across == 0 && array->count > across ? (i ? ",\n    " : "\n    ")
                      : i                                      ? ", "
                                                               : "");
        snug_put_element(out, array->type, array->data, i);
    }
    snug_put(out, array->count ? "};\n" : "0};\n");
}

/* Without stars, backslashes and question marks it can neither end a comment nor join lines. */
void snug_put_remark(struct out *out, const char *text)
{
    for (size_t i = 0; text[i] && i < 60; i++)
        snug_put_bytes(
            out, text[i] < ' ' || text[i] > '~' || strchr("*\\?", text[i]) ? "_" : &text[i], 1);
}

/* Any other character is spelt as its code, so that two types never get one name. */
void snug_put_custom_name(const struct c_writer *writer, uint32_t op)
{
    snug_put_format(writer->out, "%s_custom_", writer->prefix.lower);
    for (const char *at = writer->script->program.source->ops.at[op].type; *at; at++) {
        bool is_plain = is_digit(*at) || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') ||
                        (*at == '_' && at[1] != 'x');
        snug_put_format(writer->out, is_plain ? "%c" : "_x%02x", (unsigned char)*at);
    }
}

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* Without its guard, which is the first #ifndef, the next line and the last, and its includes. */
static void put_kernel_file(struct out *out, const char *name, size_t length, bool *is_put)
{
    static const char INCLUDE[] = "#include \"";
    const struct kernel_file *file = snug_kernel_files;
    while (file->name && (strlen(file->name) != length || strncmp(file->name, name, length) != 0))
        file++;
    if (!file->name || is_put[file - snug_kernel_files])
        return;
    is_put[file - snug_kernel_files] = true;
    const char *text = (const char *)file->text, *end = text + strlen(text) - strlen("#endif\n");
    for (const char *at = text; (at = strstr(at, INCLUDE));) {
        at += strlen(INCLUDE);
        put_kernel_file(out, at, strcspn(at, "."), is_put);
    }
    bool follows_blank = true;
    for (const char *line = text, *next; line < end; line = next) {
        next = strchr(line, '\n') + 1;
        if (starts_with(line, "#ifndef SNUG_KERNELS") ||
            starts_with(line, "#define SNUG_KERNELS") ||
            (starts_with(line, "#include") && !starts_with(line, "#include <arm_")) ||
            (*line == '\n' && follows_blank))
            continue;
        follows_blank = *line == '\n';
        snug_put_bytes(out, line, (size_t)(next - line));
    }
}

snug_status snug_put_kernels(struct c_writer *writer, const char *only)
{
    size_t count = 0;
    bool *is_put;
    while (snug_kernel_files[count].name)
        count++;
    NEW(writer->pool, is_put, count);
    put_kernel_file(writer->out, "rows", strlen("rows"), is_put);
    if (only)
        put_kernel_file(writer->out, only, strlen(only), is_put);
    else if (writer->script->program.origin->weights.count)
        put_kernel_file(writer->out, "stored_weights", strlen("stored_weights"), is_put);
    FOR_EACH (const struct statement, statement, writer->script->statements) {
        const struct kernel_call *call = statement->call;
        if (statement->stage && !only)
            put_kernel_file(writer->out, "turns", strlen("turns"), is_put);
        if (call && !only)
            put_kernel_file(writer->out, call->kernel->name, strlen(call->kernel->name), is_put);
    }
    return SNUG_OK;
}
