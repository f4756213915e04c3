#include <string.h>

#include "formats/native/header/header.h"

/* Where the name ends without its extension, such as ".tflite" or ".csv.gz". */
static const char *end_of_stem(const char *name)
{
    size_t length = strlen(name), gz = strlen(".gz");
    const char *end =
        name + length - (length > gz && snug_spells(name + length - gz, gz, ".gz") ? gz : 0);
    for (const char *at = end; at > name;)
        if (*--at == '.')
            return at;
    return end;
}

struct macro_prefix snug_prefix_of(const char *path)
{
    struct macro_prefix prefix = {"MODEL_", "model_"};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *end = strcmp(path, PIPED_NAME) == 0 ? name : end_of_stem(name);
    size_t length = 0;
    for (; name < end && length + 2 < sizeof prefix.lower; name++) {
        char letter = (char)(*name | 0x20);
        if (letter >= 'a' && letter <= 'z') {
            prefix.upper[length] = (char)(letter - 0x20);
            prefix.lower[length++] = letter;
        } else if (is_digit(*name) || (length && prefix.lower[length - 1] != '_')) {
            length =
                length ? length : strlen(prefix.lower); /* No identifier starts with a digit. */
            prefix.upper[length] = prefix.lower[length] = (char)(is_digit(*name) ? *name : '_');
            length++;
        }
    }
    if (!length)
        return (struct macro_prefix){"MODEL", "model"};
    length -= prefix.lower[length - 1] == '_';
    prefix.upper[length] = prefix.lower[length] = '\0';
    return prefix;
}

/* Octal escapes have a fixed length, and an escaped '?' starts no trigraph. */
void snug_put_literal(struct out *out, const char *text)
{
    snug_put(out, "\"");
    for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
        if (*c < 0x20 || *c >= 0x7f || strchr("\"\\?", *c))
            snug_put_format(out, "\\%03o", *c);
        else
            snug_put_bytes(out, c, 1);
    }
    snug_put(out, "\"");
}

static void put_ends(struct out *out, const snug_plan *plan, const char *prefix, const char *role,
                     snug_buffer_list list)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.at[i] == SNUG_NONE)
            continue;
        const snug_buffer *buffer = &plan->buffers.at[list.at[i]];
        snug_put_format(out, "#define %s_%s_%zu_OFFSET %" PRIu64 "u\n", prefix, role, i,
                        buffer->offset);
        if (plan->further_arenas)
            snug_put_format(out, "#define %s_%s_%zu_MEMORY %" PRIu32 "u\n", prefix, role, i,
                            buffer->memory);
    }
}

static void put_buffers(struct out *out, const snug_plan *plan, const struct macro_prefix *prefix)
{
    snug_put_format(out,
                    "\n/* Define %s_WITH_BUFFERS for the tables. */\n"
                    "#ifdef %s_WITH_BUFFERS\n"
                    "#include <stddef.h>\n\n"
                    "static const struct %s_buffer {\n"
                    "    const char *name;\n"
                    "    size_t offset, size, memory;\n"
                    "} %s_buffers[%s_BUFFER_COUNT] = {\n",
                    prefix->upper, prefix->upper, prefix->lower, prefix->lower, prefix->upper);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        snug_put(out, "    {");
        snug_put_literal(out, buffer->name);
        snug_put_format(out, ", %" PRIu64 "u, %" PRIu64 "u, %" PRIu32 "u},\n", buffer->offset,
                        buffer->size, buffer->memory);
    }
    snug_put(out, "};\n#endif\n");
}

/* Firmware sizes its arena by this macro, so it is defined only if it leaves nothing out. */
static void put_arena_bytes(struct out *out, const snug_model *model, const snug_plan *plan,
                            uint64_t tensor_bytes, const char *upper)
{
    const snug_arena *arena = &plan->account.arena;
    uint64_t reserve = plan->account.options.reserve;
    if (reserve == SNUG_UNSET && (!arena->total || !is_arena_known(model, plan)))
        return;
    if (arena->total)
        snug_put_format(out, "/* For the planned model on %s with %s kernels%s. */\n", arena->cpu,
                        arena->kernels, reserve == SNUG_UNSET ? "" : ", and the reserve");
    else
        snug_put(out, "/* With the reserve. */\n");
    uint64_t bytes = arena->total ? arena->total : tensor_bytes + plan->account.beside_tensors;
    snug_put_format(out, "#define %s_ARENA_BYTES %" PRIu64 "u\n", upper,
                    bytes + (reserve == SNUG_UNSET ? 0 : reserve));
}

static snug_status write_header(struct pool *pool, const snug_model *model,
                                const struct specialised *run, const snug_plan *plan,
                                struct out *out, snug_error *err)
{
    struct scratch_layout scratch;
    TRY(snug_lay_out_scratch(pool, run->graph, run->runtime, plan, &scratch, err));
    struct macro_prefix prefix = snug_prefix_of(model->name);
    const char *upper = prefix.upper;
    snug_put_format(out,
                    "/* A memory plan, made by Snugfit. */\n"
                    "#ifndef SNUGFIT_%s_PLAN_H\n#define SNUGFIT_%s_PLAN_H\n\n",
                    upper, upper);
    snug_put_kernel_guard(out, run->runtime, plan->kernels, &prefix);
    if (not_counted_in(model, plan))
        snug_put_format(out, "/* Not counted: %s. */\n", not_counted_in(model, plan));
    snug_put_format(out, "#define %s_TENSOR_BYTES %" PRIu64 "u\n", upper, scratch.needed);
    put_arena_bytes(out, model, plan, scratch.needed, upper);
    snug_put_format(out, "#define %s_ARENA_ALIGNMENT %" PRIu64 "u\n", upper,
                    plan->account.alignment);
    snug_put_format(out, "#define %s_BUFFER_COUNT %zuu\n", upper, plan->buffers.count);
    if (!has_offsets(plan))
        snug_put_format(out,
                        "/* The offsets below are for a runtime that follows this header. %s\n"
                        " * lays this model out itself. */\n",
                        model->format->runtime_name);
    if (plan->blocks.count) {
        put_ends(out, plan, upper, "INPUT", plan->blocks.at[0].inputs);
        put_ends(out, plan, upper, "OUTPUT", plan->blocks.at[0].outputs);
    }
    if (plan->buffers.count)
        put_buffers(out, plan, &prefix);
    if (plan->is_timed || plan->info.rerun_count || plan->memories.count > 1)
        snug_put_memories(out, plan, &prefix);
    if (plan->blocks.count)
        snug_put_schedule(out, plan, &prefix);
    snug_put_scratch(out, &scratch, &prefix);
    snug_put(out, "\n#endif\n");
    return SNUG_OK;
}

snug_status snug_write_header(struct pool *pool, const snug_model *model, const snug_plan *plan,
                              struct out *out, snug_error *err)
{
    struct specialised run;
    snug_status status = snug_specialise(pool, model, plan->kernels, &run, err);
    if (status == SNUG_OK)
        status = write_header(pool, model, &run, plan, out, err);
    snug_graph_destroy(run.own_graph);
    return status;
}
