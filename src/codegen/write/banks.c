/* The extra C for a model compiled for a target: a bank, or arena, in each memory, and the
 * interface to the user's copy engine. */
#include "codegen/write/write.h"

/* An assembler takes only plain characters in the name of a section. */
static void put_section(const struct c_writer *writer, const char *name)
{
    snug_put(writer->out, "\".");
    for (const char *at = name; *at && at - name < 60; at++)
        snug_put_bytes(writer->out, is_alphanumeric(*at) ? at : "_", 1);
    snug_put(writer->out, "\"");
}

static void put_bank(const struct c_writer *writer, size_t index)
{
    const struct bank *bank = &writer->script->banks.at[index];
    const char *upper = writer->prefix.upper;
    snug_put_format(writer->out, "\n#define %s_BANK_%zu_NAME ", upper, index);
    snug_put_literal(writer->out, bank->name);
    snug_put_format(
        writer->out,
        "\n#define %s_BANK_%zu_BYTES %" PRIu64 "u\n#define %s_BANK_%zu_ALIGNMENT %" PRIu64
        "\n#ifndef %s_BANK_%zu_SECTION\n#define %s_BANK_%zu_SECTION ",
        upper, index, bank->bytes, upper, index, bank->alignment, upper, index, upper, index);
    put_section(writer, bank->name);
    snug_put(writer->out, "\n#endif\n");
}

void snug_declare_banks(const struct c_writer *writer)
{
    const char *upper = writer->prefix.upper, *lower = writer->prefix.lower;
    if (!writer->script->banks.count)
        return;
    snug_put_format(writer->out,
                    "\n/* The plan has a bank in each memory. Inputs and outputs are in bank 0. "
                    "%s_run cuts all banks\n"
                    " * from one arena, and %s_run_banks takes each where it belongs. */\n#define "
                    "%s_BANK_COUNT %zu\n",
                    lower, lower, upper, writer->script->banks.count);
    for (size_t i = 0; i < writer->script->banks.count; i++)
        put_bank(writer, i);
    snug_put_format(
        writer->out,
        "\n/* Defines a bank in its linker section, as in: static %s_DEFINE_BANK(0, home); */\n"
        "#define %s_DEFINE_BANK(index, name) \\\n"
        "    unsigned char name[%s_BANK_##index##_BYTES] \\\n"
        "    __attribute__((section(%s_BANK_##index##_SECTION), "
        "aligned(%s_BANK_##index##_ALIGNMENT)))\n\n"
        "/* `start` may return before its copy is done. `wait` returns once the copy to `to` is "
        "done, and\n"
        " * the processor can see it. */\n"
        "struct %s_copier {\n"
        "    void (*start)(void *context, void *to, const void *from, size_t bytes);\n"
        "    void (*wait)(void *context, void *to);\n    void *context;\n};\n\n"
        "/* With NULL for the copier, it uses memcpy. If it fails, copies may still be in flight. "
        "*/\n"
        "int %s_run_banks(void *const *banks, void *state, const struct %s_copier *copier);\n",
        upper, upper, upper, upper, upper, lower, lower, lower);
}

void snug_open_run_of_banks(const struct c_writer *writer)
{
    const struct script *script = writer->script;
    const char *lower = writer->prefix.lower;
    snug_put_format(
        writer->out,
        "\nstatic void copy_at_once(void *context, void *to, const void *from, size_t bytes)\n"
        "{\n    (void)context;\n    memcpy(to, from, bytes);\n}\n\n"
        "static void wait_for_nothing(void *context, void *to)\n"
        "{\n    (void)context, (void)to;\n}\n\n"
        "int %s_run(void *arena, void *state)\n{\n    void *const banks[] = {",
        lower);
    FOR_EACH (const struct bank, bank, script->banks)
        snug_put_format(writer->out, "%s(uint8_t *)arena + %" PRIu64,
                        bank == script->banks.at ? "" : ", ", bank->base);
    snug_put_format(
        writer->out,
        "};\n    return %s_run_banks(banks, state, NULL);\n}\n\n"
        "int %s_run_banks(void *const *banks, void *state_at, const struct %s_copier *copier)\n{\n"
        "    static const struct %s_copier plain = {copy_at_once, wait_for_nothing, NULL};\n"
        "    copier = copier ? copier : &plain;\n    (void)copier;\n"
        "    uint8_t *arena = banks[0];\n",
        lower, lower, lower, lower);
    for (size_t i = 1; i < script->banks.count; i++)
        snug_put_format(writer->out, "    uint8_t *bank%zu = banks[%zu];\n    (void)bank%zu;\n", i,
                        i, i);
}
