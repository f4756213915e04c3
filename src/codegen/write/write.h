/* A script as C: the source, its header, and a self-test (docs/compile.md). */
#ifndef SNUG_CODEGEN_WRITE_WRITE_H
#define SNUG_CODEGEN_WRITE_WRITE_H

#include "codegen/script.h"
#include "formats/native/header/header.h"

struct c_writer {
    struct pool *pool;
    const struct script *script;
    const char *stem; /* Of the files' names. */
    struct macro_prefix prefix;
    struct out *out;
    snug_error *err;
};

/* The model's inputs, with one that is fed in its place. */
snug_status snug_list_given_inputs(const struct c_writer *writer, struct ids *inputs);

snug_status snug_write_c_source(struct c_writer *writer);
snug_status snug_write_c_header(struct c_writer *writer);
snug_status snug_write_c_self_test(struct c_writer *writer);

/* weights.c and banks.c. The first three write nothing for a model that has none. */
void snug_declare_weights(const struct c_writer *writer);
snug_status snug_define_weights(const struct c_writer *writer);
void snug_declare_banks(const struct c_writer *writer);
/* The run for one arena, and the head of the run for several. */
void snug_open_run_of_banks(const struct c_writer *writer);

/* The files of kernels/, which the build puts in the library. A NULL name ends the list. */
struct kernel_file {
    const char *name;
    const unsigned char *text;
};

extern const struct kernel_file snug_kernel_files[];

/* The one that is named, or for NULL those that the script calls, after those that they include. */
snug_status snug_put_kernels(struct c_writer *writer, const char *only);

void snug_put_array(struct out *out, const struct array *array);
void snug_put_element(struct out *out, enum element type, const void *elements, size_t index);
/* A user's text, for the inside of a comment. */
void snug_put_remark(struct out *out, const char *text);
/* The name of the user's function for a custom operator. */
void snug_put_custom_name(const struct c_writer *writer, uint32_t op);

#endif
