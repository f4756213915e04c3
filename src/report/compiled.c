/* What the summary says of a compiled model. */
#include <stdio.h>

#include "codegen/compiled.h"
#include "driver/tiling/tiling.h"
#include "formats/nntrainer/ini.h"
#include "report/prose.h"
#include "report/summary.h"

static void put_verdict(const snug_plan *plan, struct out *out)
{
    struct phrase amount = snug_amount(bytes_to_fit(plan)), reserve = snug_reserve_clause(plan),
                  need;
    if (plan->account.options.capacity == SNUG_UNSET) {
        snug_put_paragraph(out, "The compiled model needs %s%s, beside its stack.", amount.text,
                           reserve.text);
        return;
    }
    snprintf(need.text, sizeof need.text, "the compiled model needs %.60s%.60s", amount.text,
             reserve.text);
    snug_write_fit(plan, need.text, true, out);
}

/* To two significant digits. */
static uint64_t rounded(uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >= 100)
        unit *= 10;
    return (number + unit / 2) / unit * unit;
}

/* Whether the estimate of instructions was fitted to counts on that instruction set. */
static bool is_calibrated(const char *cpu)
{
    return strncmp(cpu, "cortex", 6) == 0 || strcmp(cpu, "rv32") == 0 ||
           strcmp(cpu, "esp32p4") == 0;
}

static void put_row(struct out *out, const char *label, uint64_t ours, uint64_t theirs,
                    const char *note)
{
    snug_put_format(out, "  %-12s %14s", label, snug_grouped(ours).text);
    if (theirs || *note)
        snug_put_format(out, " %14s%s%s", theirs ? snug_grouped(theirs).text : "",
                        *note ? "  " : "", note);
    snug_put(out, "\n");
}

static void put_loops(const snug_model *model, const snug_plan *plan, struct out *out)
{
    const struct program *program = &model->compiled->program;
    const struct account *account = &plan->account;
    size_t loops = plan->loops.count, ops = 0, pairs = 0;
    FOR_EACH_OF (const struct unit, unit, program->units, model->graph->ops.count)
        for (uint32_t k = 0; unit->loop && k < unit->loop->count; k++)
            ops++, pairs += unit->loop->stages[k].maker != SNUG_NONE;
    double added =
        (double)account->compiled.instructions / (double)MAX(account->whole_instructions, 1) - 1;
    struct phrase grouped = {""};
    if (pairs)
        snprintf(grouped.text, sizeof grouped.text, ", and %zu of them also by groups of channels",
                 2 * pairs);
    snug_put(out, "\n");
    snug_put_paragraph(
        out, "%zu operators run by rows, in %zu loop%s%s. That adds %.0f%% to the instructions.",
        ops + pairs, loops, loops == 1 ? "" : "s", grouped.text, 100 * MAX(added, 0));
    uint64_t inputs = snug_input_bytes(model->graph);
    if (!program->fed && 2 * inputs > account->compiled.arena)
        snug_put_paragraph(
            out, "Inputs take %s bytes of the arena. With --feed-rows, input 0 takes none.",
            snug_grouped(inputs).text);
}

static bool quantises_an_input(const struct program *program)
{
    if (program->fed && snug_quantiser_of(program->graph, program->imported->operations,
                                          program->fed->id) != SNUG_NONE)
        return true;
    FOR_EACH (const uint32_t, input, program->graph->regions.at[SNUG_MAIN_REGION].inputs)
        if (snug_quantiser_of(program->graph, program->imported->operations, *input) != SNUG_NONE)
            return true;
    return false;
}

static void put_training(const snug_model *model, struct out *out)
{
    const snug_model *source = model->compiled->original;
    const struct imported *imported = model->compiled->program.imported;
    static const char *const OPTIMISERS[] = {"SGD", "SGD", "SGD with momentum", "Adam"};
    struct phrase parts = {""};
    uint64_t trained = 0;
    FOR_EACH (const struct stored_weight, weight, imported->weights)
        trained += weight->is_trained ? (uint64_t)weight->floats.count : 0;
    if (imported->parts > 1)
        snprintf(parts.text, sizeof parts.text, ", taken in %" PRId32 " parts", imported->parts);
    snug_put(out, "\n");
    snug_put_paragraph(out, "A run trains %s weights by %s at a rate of %g, on a batch of %s%s.%s",
                       snug_grouped(trained).text, OPTIMISERS[source->training.optimizer],
                       imported->rate, snug_grouped(MAX(source->graph->batch, 1)).text, parts.text,
                       source->forward_format == &snug_ini_format &&
                               ((const struct ini_details *)source->details)->has_schedule
                           ? " To follow the file's schedule, set the rate between runs."
                           : "");
}

snug_status snug_write_compiled(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, struct out *out)
{
    const struct running_cost *ours = &plan->account.compiled, *theirs = &plan->account.interpreted;
    const struct program *program = &model->compiled->program;
    size_t custom_count = 0;
    if (plan->is_timed)
        TRY(snug_write_timing(scratch, model, plan, out));
    else
        put_verdict(plan, out);
    snug_put_format(out, "\n  %27s", "compiled");
    if (theirs->arena)
        snug_put_format(out, " %14s  on %s", model->compiled->original->format->runtime_name,
                        plan->account.compared_on);
    snug_put(out, "\n");
    put_row(out, "arena", ours->arena, theirs->arena, "");
    put_row(out, "state", ours->state, 0,
            theirs->arena && ours->state ? "theirs is in the arena" : "");
    put_row(out, "stack", ours->stack, 0, "at most");
    put_row(out, "flash", rounded(ours->flash), theirs->flash,
            theirs->flash ? "about; theirs is the file alone" : "about");
    put_row(out, "instructions", rounded(ours->instructions), rounded(theirs->instructions),
            is_calibrated(plan->account.compared_on) ? "about" : "roughly");
    /* The plan's peak leaves the rows of loops out, so it would mislead. */
    if (plan->loops.count)
        put_loops(model, plan, out);
    else if (!plan->is_timed)
        TRY(snug_write_peak(scratch, model, plan, out));
    if (program->imported->parts)
        put_training(model, out);
    if (plan->info.rerun_count && !plan->is_timed)
        snug_write_reruns(plan, out);
    if (quantises_an_input(program))
        snug_put_paragraph(out, "The model starts by quantising a float input. With --int8-inputs, "
                                "you give it as int8.");
    for (size_t id = 0; id < program->graph->ops.count; id++)
        custom_count += program->ops[id].is_custom;
    if (custom_count) {
        snug_put(out, "\n");
        snug_put_paragraph(out,
                           "You supply %zu custom operator%s, which the header declares and the "
                           "figures leave out.",
                           custom_count, custom_count == 1 ? "" : "s");
    }
    if (plan->account.interrupted)
        snug_put_paragraph(out, "The search was interrupted.");
    return SNUG_OK;
}
