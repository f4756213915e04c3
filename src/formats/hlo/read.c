/* The HLO format's entry point, which runs the stages of hlo.h. */
#include "formats/hlo/hlo.h"
#include "formats/hlo/opcodes.h"
#include "formats/hlo/scan.h"

static snug_status find_entry(const struct module *module, const char *name, uint32_t *entry,
                              snug_error *err)
{
    *entry = module->entry;
    if (!name)
        return SNUG_OK;
    for (*entry = 0; *entry < module->computations.count; ++*entry)
        if (strcmp(module->computations.at[*entry].name, name + (*name == '%')) == 0)
            return SNUG_OK;
    return BAD_INPUT(err, "there is no computation '%s'", name);
}

static snug_status add_caveat(snug_model *model, const char *sentence)
{
    NEED(sentence);
    NEED(model->caveat = model->caveat ? snug_format(&model->pool, "%s %s", model->caveat, sentence)
                                       : sentence);
    return SNUG_OK;
}

static snug_status warn_of_unknown_opcodes(struct pool *scratch, snug_model *model,
                                           const struct hlo *hlo)
{
    enum {
        NAMED = 5
    };
    struct names seen = {0};
    const char *list = "";
    for (size_t op = 0; op < hlo->instruction_of.count && seen.count <= NAMED; op++) {
        const char *opcode = model->graph->ops.at[op].type;
        uint32_t earlier = 0;
        if (snug_hlo_traits(opcode) & UNKNOWN)
            TRY(snug_names_add(scratch, &seen, opcode, 0, &earlier));
        if (earlier == SNUG_NONE)
            NEED(list = snug_format(scratch, "%s%s%.40s", list, *list ? ", " : "",
                                    seen.count > NAMED ? "and more" : opcode));
    }
    return *list
               ? add_caveat(
                     model,
                     snug_format(&model->pool,
                                 "Warning: unknown opcodes share nothing and keep their order: %s.",
                                 list))
               : SNUG_OK;
}

/* A start that wraps one plain instruction has no buffers but its operands and its result. */
static bool hides_buffers(const struct module *module, const struct instruction *start)
{
    if (is_op(start, "async-start") && start->callees.count) {
        const struct computation *wrapped = &module->computations.at[start->callees.at[0]];
        return wrapped->instructions.count > wrapped->parameters.count + 1 ||
               runs_computations(instruction_at(module, wrapped->root));
    }
    return is_op(start, "call-start") || is_op(start, "while-start") ||
           is_op(start, "conditional-start");
}

static snug_status warn_of_hidden_buffers(snug_model *model, const struct hlo *hlo)
{
    for (size_t op = 0; op < hlo->instruction_of.count; op++) {
        uint32_t id = hlo->instruction_of.at[op];
        if (id != SNUG_NONE && hides_buffers(&hlo->module, instruction_at(&hlo->module, id)))
            return add_caveat(
                model,
                snug_format(
                    &model->pool,
                    "Warning: buffers inside asynchronous calls, such as %.100s, are not planned.",
                    model->graph->ops.at[op].name));
    }
    return SNUG_OK;
}

/* A token has no bytes, and XLA needs no copy of it. */
static bool copies_bytes(const snug_graph *graph, size_t copy)
{
    return graph->tensors.at[graph->ops.at[copy].inputs.at[0]].bytes;
}

static snug_status report_copies(snug_model *model, const struct hlo *hlo)
{
    size_t copies = 0, first = 0;
    for (size_t op = hlo->instruction_of.count; op-- > 0;) {
        if (hlo->instruction_of.at[op] == SNUG_NONE && copies_bytes(model->graph, op)) {
            copies++;
            first = op;
        }
    }
    if (!copies)
        return SNUG_OK;
    return add_caveat(
        model,
        snug_format(&model->pool, "Added %zu cop%s that the module needs to be correct, %s%.100s.",
                    copies, copies == 1 ? "y" : "ies", copies == 1 ? "" : "the first ",
                    model->graph->ops.at[first].name));
}

static snug_status lower(struct hlo_program *program, snug_model *model, struct hlo *hlo,
                         snug_error *err)
{
    uint32_t entry;
    TRY(find_entry(&hlo->module, program->options->computation, &entry, err));
    TRY(snug_hlo_instantiate(program, entry));
    TRY(snug_graph_create(&model->pool.allocator, &model->own_graph, err));
    model->graph = model->own_graph;
    TRY(snug_hlo_add_tensors(program, model->own_graph));
    TRY(snug_hlo_add_operators(program, hlo, model->own_graph));
    return snug_graph_finish(model->own_graph, err);
}

/* A dump has the assignment of MODULE.txt in MODULE-buffer-assignment.txt. */
static snug_status read_xla_size(struct pool *scratch, snug_model *model, snug_plan *plan)
{
    const char *extension = strrchr(model->source, '.'), *path;
    struct bytes bytes;
    struct text text;
    snug_error ignored;
    NEED(path = snug_format(
             scratch, "%.*s-buffer-assignment.txt",
             (int)(extension ? (size_t)(extension - model->source) : strlen(model->source)),
             model->source));
    TRY(model->read_file(scratch, path, &bytes, &ignored));
    TRY(snug_decode_text(scratch, path, bytes, &text, &ignored));
    TRY(snug_hlo_read_assignment(scratch, model, &text, plan, &ignored));
    model->observed[0] = (struct observed){"XLA", "by the assignment in its dump",
                                           plan->memories.at[0].size + model->graph->counted_bytes};
    return SNUG_OK;
}

/* The assignment is optional, so only a lack of memory is a failure. */
static snug_status look_for_assignment(struct pool *scratch, snug_model *model)
{
    const snug_load_options *options = model->load_options;
    snug_plan *plan;
    if (!model->read_file || !model->source || options->computation || options->only ||
        options->allocate_constants)
        return SNUG_OK;
    TRY(snug_plan_create(&scratch->allocator, &plan));
    snug_status status = read_xla_size(scratch, model, plan);
    snug_plan_destroy(plan);
    return status == SNUG_NO_MEMORY ? status : SNUG_OK;
}

static snug_status read_hlo(struct pool *scratch, snug_model *model, const struct text *text,
                            snug_error *err)
{
    struct hlo *hlo;
    size_t length = (size_t)(text->end - text->begin);
    const char *kept = snug_copy_text(&model->pool, text->begin, length);
    NEED(kept);
    NEW(&model->pool, hlo, 1);
    hlo->module = (struct module){.pool = &model->pool, .text = {text->name, kept, kept + length}};
    model->details = hlo;
    TRY(snug_hlo_parse(scratch, &hlo->module, err));
    TRY(snug_hlo_validate(scratch, &hlo->module, err));
    struct hlo_program program = {.analysis = {.pool = scratch, .module = &hlo->module, .err = err},
                                  .options = model->load_options};
    snug_status status = lower(&program, model, hlo, err);
    if (status == SNUG_BAD_INPUT && !err->line)
        snug_error_prefix(err, "%s: ", model->name);
    TRY(status);
    model->constant_bytes = program.outside_bytes;
    if (program.other_space_bytes)
        TRY(add_caveat(model,
                       snug_format(&model->pool,
                                   "Values of %" PRIu64
                                   " bytes in all lie in other memory spaces, and are not planned.",
                                   program.other_space_bytes)));
    TRY(look_for_assignment(scratch, model));
    TRY(report_copies(model, hlo));
    TRY(warn_of_hidden_buffers(model, hlo));
    return warn_of_unknown_opcodes(scratch, model, hlo);
}

static bool owns_text(const struct text *text)
{
    struct scanner scanner = {.at = snug_hlo_skip_space(text->begin)};
    return snug_hlo_take_word(&scanner, "HloModule") || snug_hlo_take_word(&scanner, "ENTRY");
}

const struct format snug_hlo_format = {.kind = "hlo",
                                       .extension = ".hlo",
                                       .owns_text = owns_text,
                                       .read_text = read_hlo,
                                       .rewrite = snug_hlo_write,
                                       .rewrites_reruns = true,
                                       .owns_foreign_plan = snug_hlo_owns_assignment,
                                       .read_foreign_plan = snug_hlo_read_assignment,
                                       .runtime_name = "XLA",
                                       .own_algorithm = SNUG_ALGORITHM_SPATIAL,
                                       .constants_are = "parameters and constants",
                                       .not_counted = "the scratch of library calls"};
