/* The header of a compiled model. */
#include "codegen/write/write.h"

static void put_tensor(const struct c_writer *writer, const char *role, size_t index, uint32_t id)
{
    struct out *out = writer->out;
    snug_put_format(out, " *   %s %zu: ", role, index);
    if (id == SNUG_NONE) {
        snug_put(out, "absent\n");
        return;
    }
    const struct tensor *tensor = &writer->script->program.graph->tensors.at[id];
    const struct value *value = writer->script->program.values.at[id];
    snug_put_remark(out, tensor->name);
    snug_put_format(out, ", %s", tensor->type);
    snug_put_shape(out, value->shape, value->rank);
    snug_put(out, "\n");
}

static void put_tensors(const struct c_writer *writer, struct ids inputs, struct ids outputs)
{
    for (size_t i = 0; i < inputs.count; i++)
        put_tensor(writer, "input", i, inputs.at[i]);
    for (size_t i = 0; i < outputs.count; i++)
        put_tensor(writer, "output", i, outputs.at[i]);
}

static void put_quantisation(const struct c_writer *writer, const char *role, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++) {
        const struct value *value = writer->script->program.values.at[tensors.at[i]];
        if (value->quantisation.count != 1)
            continue;
        snug_put_format(writer->out, "#define %s_%s_%zu_SCALE ", writer->prefix.upper, role, i);
        snug_put_element(writer->out, ELEMENT_FLOAT32, &value->scale, 0);
        snug_put_format(writer->out, "\n#define %s_%s_%zu_ZERO_POINT (%" PRId32 ")\n",
                        writer->prefix.upper, role, i, value->zero_point);
    }
}

static void declare_custom_functions(const struct c_writer *writer)
{
    const struct program *program = &writer->script->program;
    for (uint32_t id = 0; id < program->graph->ops.count; id++) {
        if (!program->ops[id].is_custom)
            continue;
        snug_put_format(
            writer->out,
            "\n/* You supply this for operator %" PRIu32 ". Any result but 0 ends the run.\n", id);
        put_tensors(writer, program->graph->ops.at[id].inputs, program->graph->ops.at[id].outputs);
        snug_put(writer->out, " */\nint ");
        snug_put_custom_name(writer, id);
        snug_put(writer->out, "(int op, const void *const *inputs, void *const *outputs,\n"
                              "    const void *options, size_t option_bytes);\n");
    }
}

snug_status snug_list_given_inputs(const struct c_writer *writer, struct ids *inputs)
{
    const struct program *program = &writer->script->program;
    uint32_t *ids;
    *inputs = program->graph->regions.at[SNUG_MAIN_REGION].inputs;
    if (!program->fed)
        return SNUG_OK;
    NEED(inputs->at = ids = snug_copy(writer->pool, inputs->at, inputs->count * sizeof *ids));
    ids[0] = program->fed->id;
    return SNUG_OK;
}

static void declare_run(const struct c_writer *writer)
{
    if (!writer->script->program.fed) {
        snug_put_format(writer->out, "int %s_run(void *arena, void *state); /* 0 on success. */\n",
                        writer->prefix.lower);
        return;
    }
    snug_put_format(
        writer->out,
        "\n/* Input 0 has no place in the arena. `read` is asked for each of its bytes once, top "
        "row\n"
        " * first. If it returns other than 0, the run stops and returns that. */\n"
        "#define %s_FEEDS_ROWS 1\nint %s_run_rows(void *arena, void *state,\n"
        "    int (*read)(void *context, size_t offset, size_t bytes, void *to), void *context);\n",
        writer->prefix.upper, writer->prefix.lower);
}

snug_status snug_write_c_header(struct c_writer *writer)
{
    const struct script *script = writer->script;
    const struct region *main = &script->program.graph->regions.at[SNUG_MAIN_REGION];
    const char *upper = writer->prefix.upper, *lower = writer->prefix.lower;
    struct out *out = writer->out;
    struct ids inputs;
    TRY(snug_list_given_inputs(writer, &inputs));
    snug_put(out, "/* A model, compiled by Snugfit. Reset its state once. Then, for each run, fill "
                  "every input,\n"
                  " * run it, and read the outputs. Inputs and outputs may share bytes.\n *\n");
    if (script->program.imported->parts)
        snug_put(out, " * A run is one step of training. The inputs are the batch and then the "
                      "labels.\n *\n");
    put_tensors(writer, inputs, main->outputs);
    snug_put_format(out,
                    " */\n#ifndef SNUGFIT_%s_H\n#define SNUGFIT_%s_H\n\n#include <stddef.h>\n\n"
                    "#define %s_ARENA_BYTES %" PRIu64
                    "u /* Aligned to 16. Free for other uses between runs. */\n"
                    "#define %s_STATE_BYTES %" PRIu64
                    "u /* Aligned to 16. Lasts between runs. May be 0. */\n"
                    "#define %s_INPUT_COUNT %zu\n#define %s_OUTPUT_COUNT %zu\n",
                    upper, upper, upper, script->arena_bytes, upper, script->program.state_bytes,
                    upper, script->input_count, upper, script->output_count);
    put_quantisation(writer, "INPUT", inputs);
    put_quantisation(writer, "OUTPUT", main->outputs);
    snug_put_format(out,
                    "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                    "void %s_reset(void *state);\n"
                    "void *%s_input(void *arena, int index);\n"
                    "const void *%s_output(const void *arena, int index);\n"
                    "size_t %s_input_bytes(int index);\n"
                    "size_t %s_output_bytes(int index);\n",
                    lower, lower, lower, lower, lower);
    declare_run(writer);
    snug_declare_banks(writer);
    snug_declare_weights(writer);
    snug_put_format(out,
                    "\n/* In %s_test.c, if that was written. 0 if the model gives the expected "
                    "outputs, or else one\n"
                    " * more than the first output that differs. It resets the state. */\n"
                    "int %s_self_test(void *arena, void *state);\n",
                    writer->stem, lower);
    declare_custom_functions(writer);
    snug_put(out, "\n#ifdef __cplusplus\n}\n#endif\n#endif\n");
    return SNUG_OK;
}
