/* The C file: kernels, constants, and the functions of the header. */
#include "codegen/write/write.h"

enum {
    FIELDS_PER_LINE = 4
};

static void put_parameters(const struct c_writer *writer, const struct statement *statement)
{
    const struct kernel_call *call = statement->call;
    struct out *out = writer->out;
    snug_put_format(out, "static const struct %s ", call->kernel->name);
    snug_put_parameters_name(writer, statement);
    snug_put(out, call->fields.count ? " = {" : " = {0");
    for (size_t i = 0; i < call->fields.count; i++) {
        const struct parameter *field = &call->fields.at[i];
        snug_put_separator(out, i, call->fields.count > 2 ? FIELDS_PER_LINE : 0);
        snug_put_format(out, ".%s = ", field->name);
        if (field->array != SNUG_NONE) {
            snug_put(out, writer->script->program.arrays.at[field->array].name);
            continue;
        }
        for (size_t k = 0; k < MAX(field->count, 1); k++) {
            snug_put(out, k ? ", " : field->count ? "{" : "");
            snug_put_element(out, field->type, field->at, k);
        }
        snug_put(out, field->count ? "}" : "");
    }
    snug_put(out, "};\n");
}

static snug_status put_custom_options(const struct c_writer *writer, uint32_t op)
{
    const struct operation *operation = &writer->script->program.imported->operations[op];
    struct array options = {snug_format(writer->pool, "op%" PRIu32 "_options", op), ELEMENT_UINT8,
                            operation->options, operation->option_bytes};
    NEED(options.name);
    snug_put_array(writer->out, &options);
    return SNUG_OK;
}

/* A region that is called from two places is in the script twice, but its constants are written
 * once. */
static snug_status put_constants(const struct c_writer *writer)
{
    const struct script *script = writer->script;
    const struct program *program = &script->program;
    bool **is_put;
    NEW(writer->pool, is_put, program->graph->ops.count);
    for (size_t i = 0; i < program->arrays.count; i++)
        if (script->is_array_used[i])
            snug_put_array(writer->out, &program->arrays.at[i]);
    snug_put(writer->out, "\n");
    FOR_EACH (const struct statement, statement, script->statements) {
        const struct lowered *lowered = lowered_of(script, statement);
        if (!is_put[statement->op])
            NEW(writer->pool, is_put[statement->op], lowered->calls.count + 1);
        bool *is_done =
            &is_put[statement->op][statement->call ? statement->call - lowered->calls.at : 0];
        if (*is_done || (!statement->call && statement->kind != STATEMENT_CUSTOM))
            continue;
        *is_done = true;
        if (statement->call)
            put_parameters(writer, statement);
        else
            TRY(put_custom_options(writer, statement->op));
    }
    return SNUG_OK;
}

static void put_reset(const struct c_writer *writer)
{
    const struct program *program = &writer->script->program;
    snug_put_format(writer->out, "\nvoid %s_reset(void *state)\n{\n", writer->prefix.lower);
    snug_put_format(writer->out,
                    program->state_bytes ? "    memset(state, 0, %s_STATE_BYTES);\n"
                                         : "    (void)state;\n",
                    writer->prefix.upper);
    FOR_EACH (struct value *const, value, program->values)
        if ((*value)->is_state && (*value)->reset_byte)
            snug_put_format(writer->out,
                            "    memset((char *)state + %" PRIu64 ", %d, %" PRId32 ");\n",
                            (*value)->state_offset, (*value)->reset_byte, (*value)->bytes);
    if (program->imported->weights.count)
        snug_put_format(writer->out,
                        "    for (uint32_t i = 0; i < %zu; i++)\n"
                        "        reset_stored(&weights[i], state, i);\n",
                        program->imported->weights.count);
    snug_put(writer->out, "}\n");
}

/* NAME_input and NAME_input_bytes, or the same for outputs. */
static void put_accessors(const struct c_writer *writer, const char *role, const char *qualifier,
                          const struct address *addresses, size_t count)
{
    struct out *out = writer->out;
    snug_put_format(out,
                    "\n%svoid *%s_%s(%svoid *arena_at, int index)\n{\n"
                    "    %suint8_t *arena = arena_at;\n    (void)arena;\n    switch (index) {\n",
                    qualifier, writer->prefix.lower, role, qualifier, qualifier);
    for (size_t i = 0; i < count; i++) {
        snug_put_format(out, "    case %zu: return ", i);
        snug_put_address(writer, addresses[i].space || addresses[i].bytes
                                     ? addresses[i]
                                     : (struct address){.space = SPACE_ARENA});
        snug_put(out, ";\n");
    }
    snug_put_format(out,
                    "    default: return NULL;\n    }\n}\n\n"
                    "size_t %s_%s_bytes(int index)\n{\n    switch (index) {\n",
                    writer->prefix.lower, role);
    for (size_t i = 0; i < count; i++)
        snug_put_format(out, "    case %zu: return %" PRId32 ";\n", i, addresses[i].bytes);
    snug_put(out, "    default: return 0;\n    }\n}\n");
}

snug_status snug_write_c_source(struct c_writer *writer)
{
    const struct script *script = writer->script;
    snug_put(
        writer->out,
        "/* A model, compiled by Snugfit: its kernels, its constants, and the functions that the\n"
        " * header declares. A constant named op7 belongs to the model's operator 7. */\n");
    TRY(snug_put_model_kernels(writer));
    TRY(put_constants(writer));
    TRY(snug_define_weights(writer));
    put_reset(writer);
    put_accessors(writer, "input", "", script->inputs, script->input_count);
    put_accessors(writer, "output", "const ", script->outputs, script->output_count);
    snug_put_run_function(writer);
    return SNUG_OK;
}
