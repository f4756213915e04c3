/* Copies kernel files into the generated C, each once and after those that it includes. */
#include "codegen/write/write.h"

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* Leaves out the file's include guard, whose #endif is its last line, and all #include lines but
 * those for Arm's intrinsics. */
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

static void put_kernel(struct out *out, const char *name, bool *is_put)
{
    put_kernel_file(out, name, strlen(name), is_put);
}

/* `is_put` receives a flag for each kernel file. */
static snug_status put_includes(const struct c_writer *writer, bool **is_put)
{
    size_t count = 0;
    while (snug_kernel_files[count].name)
        count++;
    NEW(writer->pool, *is_put, count);
    snug_put_format(writer->out,
                    "#include \"%s.h\"\n\n"
                    "#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n",
                    writer->stem);
    put_kernel(writer->out, "rows", *is_put);
    return SNUG_OK;
}

snug_status snug_put_model_kernels(const struct c_writer *writer)
{
    bool *is_put;
    TRY(put_includes(writer, &is_put));
    if (writer->script->program.imported->weights.count)
        put_kernel(writer->out, "stored_weights", is_put);
    FOR_EACH (const struct statement, statement, writer->script->statements) {
        if (statement->stage)
            put_kernel(writer->out, "turns", is_put);
        if (statement->call)
            put_kernel(writer->out, statement->call->kernel->name, is_put);
    }
    return SNUG_OK;
}

snug_status snug_put_self_test_kernels(const struct c_writer *writer)
{
    bool *is_put;
    TRY(put_includes(writer, &is_put));
    put_kernel(writer->out, "known_inputs", is_put);
    return SNUG_OK;
}
