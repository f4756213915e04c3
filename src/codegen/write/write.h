/* Writes a script as C: the source, its header, and a self-test (docs/compile.md). */
#ifndef SNUG_CODEGEN_WRITE_WRITE_H
#define SNUG_CODEGEN_WRITE_WRITE_H

#include "codegen/script.h"
#include "formats/native/header/header.h"

struct c_writer {
    struct pool *pool;
    const struct script *script;
    const char *stem; /* The files' name, without an extension. */
    struct macro_prefix prefix;
    struct out *out;
    snug_error *err;
};

snug_status snug_write_c_source(struct c_writer *writer);
snug_status snug_write_c_header(struct c_writer *writer);
snug_status snug_write_c_self_test(struct c_writer *writer);

/* The inputs as the user supplies them. With --feed-rows, input 0 is the tensor whose rows the
 * user's function delivers. */
snug_status snug_list_given_inputs(const struct c_writer *writer, struct ids *inputs);

/* statements.c: the function that runs the model, and the name of a call's parameters in it. */
void snug_put_run_function(const struct c_writer *writer);
void snug_put_parameters_name(const struct c_writer *writer, const struct statement *statement);

/* weights.c and banks.c. These write nothing for a model that has none. */
void snug_declare_weights(const struct c_writer *writer);
snug_status snug_define_weights(const struct c_writer *writer);
void snug_declare_banks(const struct c_writer *writer);
/* Writes NAME_run as a wrapper of NAME_run_banks, and the first lines of the latter. */
void snug_open_run_of_banks(const struct c_writer *writer);

/* The text of the files in kernels/, which the build embeds. A NULL name ends the list. */
struct kernel_file {
    const char *name;
    const unsigned char *text;
};

extern const struct kernel_file snug_kernel_files[];

/* kernels.c: these write the #include lines, and then the kernel files that are needed. */
snug_status snug_put_model_kernels(const struct c_writer *writer);
snug_status snug_put_self_test_kernels(const struct c_writer *writer);

/* spelling.c. */
void snug_put_array(struct out *out, const struct array *array);
void snug_put_element(struct out *out, enum element type, const void *elements, size_t index);
/* What goes before an initialiser's element. If `per_line` is 0, all are on one line. */
void snug_put_separator(struct out *out, size_t index, size_t per_line);
void snug_put_shape(struct out *out, const int32_t *shape, int32_t rank);
void snug_put_address(const struct c_writer *writer, struct address address);
/* A name from the model, shortened and made safe for the inside of a comment. */
void snug_put_remark(struct out *out, const char *text);
/* The name of the user's function for a custom operator. */
void snug_put_custom_name(const struct c_writer *writer, uint32_t op);

static inline bool is_alphanumeric(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

#endif
