/* Chooses a plan that is safe on every build of the kernels. The smallest plan may harm a build
 * whose scratch it does not count: the scratch finds no gap and goes on top, or overwrites an input
 * that should survive. So the plan is simulated on every build and repaired if needed. It must beat
 * both the model's own plan and having no offsets. */
#include "base/options.h"
#include "check/check.h"
#include "pipeline/passes.h"
#include "pipeline/runtime/baseline.h"

enum {
    REPAIR_EFFORT = 3,
    BISECTIONS = 5
};

struct chooser {
    struct pool pool;
    const struct finalists *finalists;
    const struct runtime_model *runtime;
    const snug_graph *graph; /* Without `promises`, which may hold on only some builds. */
    const snug_options *options;
    snug_plan *best; /* Its account holds the results on each build. */
    snug_error *err;
};

static bool is_harmless(const snug_plan *plan)
{
    return plan && !plan->account.runs.breaks_on && !plan->account.runs.exceeds_on;
}

/* On a draw, prefers no offsets, and then the model's own. */
static bool is_better(const snug_plan *a, const snug_plan *b)
{
    if (!a->account.runs.breaks_on != !b->account.runs.breaks_on)
        return b->account.runs.breaks_on;
    if (!a->account.runs.exceeds_on != !b->account.runs.exceeds_on)
        return b->account.runs.exceeds_on;
    if (a->info.needed != b->info.needed)
        return a->info.needed < b->info.needed;
    if (!has_offsets(a) || !has_offsets(b))
        return has_offsets(b);
    return a->memories.at[0].size < b->memories.at[0].size + (a->account.layout == LAYOUT_OWN);
}

/* Whether the plan needs as much as no offsets do, but packs the tensors tighter. It is then
 * reported, for other runtimes, but its offsets are not written into the model. */
static bool is_only_more_compact(const snug_plan *plan, const snug_plan *unplanned)
{
    return plan->account.layout == LAYOUT_NEW && unplanned->account.layout == LAYOUT_RUNTIME &&
           is_harmless(plan) && is_harmless(unplanned) &&
           plan->info.needed == unplanned->info.needed && !plan->account.is_reordered &&
           !unplanned->account.is_reordered &&
           plan->memories.at[0].size < unplanned->memories.at[0].size;
}

/* Keeps the plan if it is the best so far, and else destroys it, even on failure. `found` may be
 * NULL. */
static snug_status consider(struct chooser *chooser, snug_plan *plan, struct trial_runs *found)
{
    struct trial_runs trial;
    snug_status status = snug_try_on_builds(chooser->graph, chooser->runtime, plan,
                                            chooser->options, &trial, chooser->err);
    plan->account.runs = trial;
    if (found)
        *found = trial;
    if (status == SNUG_OK && (!chooser->best || is_better(plan, chooser->best))) {
        snug_plan *beaten = chooser->best;
        chooser->best = plan;
        plan = beaten;
    }
    if (status == SNUG_OK && plan && is_only_more_compact(plan, chooser->best)) {
        snug_plan *unplanned = chooser->best;
        plan->account.withholds_offsets = true;
        plan->account.runs = unplanned->account.runs;
        chooser->best = plan;
        plan = unplanned;
    }
    snug_plan_destroy(plan);
    return status;
}

static snug_status try_no_offsets(struct chooser *chooser, const struct ids *orders)
{
    snug_plan *plan;
    TRY(snug_plan_without_offsets(chooser->graph, chooser->runtime, orders, chooser->options, &plan,
                                  chooser->err));
    plan->account.is_reordered = orders;
    snug_status status = snug_verify_plan(chooser->graph, plan, chooser->options, chooser->err);
    if (status == SNUG_OK)
        return consider(chooser, plan, NULL);
    snug_plan_destroy(plan);
    return status == SNUG_FAULT ? SNUG_OK : status;
}

/* `needed` receives the plan's need if it is harmless, and else SNUG_UNSET. */
static snug_status try_job(struct chooser *chooser, struct job job, uint64_t capacity,
                           uint64_t *needed)
{
    snug_options options = *chooser->options;
    struct trial_runs trial;
    snug_plan *plan;
    options.capacity = capacity;
    options.reserve = SNUG_UNSET;
    options.effort = MIN(options.effort, REPAIR_EFFORT);
    job.options = &options;
    *needed = SNUG_UNSET;
    snug_status status = snug_run_job(job, &plan);
    if (status != SNUG_OK)
        return status == SNUG_BAD_INPUT ? SNUG_OK : status;
    uint64_t reached = plan->info.needed;
    TRY(consider(chooser, plan, &trial));
    *needed = trial.breaks_on || trial.exceeds_on ? SNUG_UNSET : reached;
    return SNUG_OK;
}

/* The highest address that tensors may use during each operator, so that every build's scratch fits
 * above them: under its ceiling, and for a counted build under `target`. */
static snug_status find_headroom(struct chooser *chooser, uint64_t target, uint64_t **headroom)
{
    const struct runtime_model *runtime = chooser->runtime;
    uint64_t lowest = target;
    NEW(&chooser->pool, *headroom, chooser->graph->ops.count);
    for (size_t b = 0; b < runtime->build_count; b++)
        lowest = MIN(lowest, snug_ceiling_of(runtime, b));
    for (size_t op = 0; op < chooser->graph->ops.count; op++)
        (*headroom)[op] = lowest;
    for (size_t b = 0; b < runtime->build_count; b++) {
        const struct kernel_build *build = &runtime->builds[b];
        uint64_t ceiling = MIN(snug_ceiling_of(runtime, b), build->is_counted ? target : MAX_BYTES),
                 sum = 0;
        for (size_t i = 0; i < build->scratch_count; i++) {
            uint32_t op = build->scratch[i].op;
            sum = build->scratch[i].written + (i && op == build->scratch[i - 1].op ? sum : 0);
            (*headroom)[op] = MIN((*headroom)[op], ceiling - MIN(sum, ceiling));
        }
    }
    return SNUG_OK;
}

static snug_status try_target(struct chooser *chooser, struct job job, uint64_t target,
                              bool *is_met)
{
    uint64_t *headroom, needed;
    TRY(find_headroom(chooser, target, &headroom));
    job.headroom = headroom;
    TRY(try_job(chooser, job, target, &needed));
    snug_release(&chooser->pool, headroom);
    *is_met = needed <= target;
    return SNUG_OK;
}

static bool is_enough(const struct chooser *chooser, uint64_t least)
{
    uint64_t usable = snug_usable_capacity(chooser->options);
    return is_harmless(chooser->best) &&
           chooser->best->info.needed <= (usable == SNUG_UNSET ? least : MAX(least, usable));
}

/* Tries `least`, then just under the best so far, and then bisects. */
static snug_status make_headroom(struct chooser *chooser, struct job job, uint64_t least)
{
    uint64_t missed = least, unit = chooser->best->account.alignment;
    bool is_met;
    TRY(try_target(chooser, job, least, &is_met));
    for (int round = 0; round <= BISECTIONS && !is_enough(chooser, least); round++) {
        uint64_t reached = is_harmless(chooser->best) ? chooser->best->info.needed
                                                      : snug_ceiling_of(chooser->runtime, 0) + unit;
        uint64_t target = round ? (missed + reached) / 2 / unit * unit : reached - unit;
        if (reached <= missed + unit || target <= missed || snug_deadline_passed(job.deadline))
            break;
        TRY(try_target(chooser, job, target, &is_met));
        if (!is_met && !round)
            break;
        missed = is_met ? missed : target;
    }
    return SNUG_OK;
}

/* `guarded` receives, for each tensor, whether it must outlive the runtime's live range for it.
 * `on` receives, for each build, whether any tensor must. */
static snug_status find_guarded(struct chooser *chooser, bool **guarded, bool **on, bool *is_any)
{
    const snug_graph *graph = chooser->graph;
    struct ids inputs = graph->regions.at[SNUG_MAIN_REGION].inputs;
    bool has_state = false;
    NEW(&chooser->pool, *guarded, graph->tensors.count);
    NEW(&chooser->pool, *on, chooser->runtime->build_count);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        has_state |= (*guarded)[t] = in_arena(graph, t) && graph->tensors.at[t].non_reusable;
    *is_any = has_state;
    for (size_t b = 0; b < chooser->runtime->build_count; b++) {
        (*on)[b] = has_state;
        for (size_t i = 0; i < inputs.count; i++)
            if (is_reusable(graph, inputs.at[i]) &&
                snug_must_survive(chooser->runtime, chooser->options, b, i))
                *is_any = (*on)[b] = (*guarded)[inputs.at[i]] = true;
    }
    return SNUG_OK;
}

static snug_status repair(struct chooser *chooser, uint64_t least, const struct account *first)
{
    struct job job = chooser->finalists->job, guarding = job;
    bool *guarded, *on, *no_ties, is_guarding;
    uint64_t needed;
    TRY(find_guarded(chooser, &guarded, &on, &is_guarding));
    guarding.left_out = guarded;
    guarding.guarded_on = on;
    if (is_guarding || first->runs.breaks_on)
        TRY(try_job(chooser, guarding, SNUG_UNSET, &needed));
    if (!chooser->runtime->baseline)
        return SNUG_OK;
    /* Decoded tensors are left for the runtime to fit into gaps, as some builds put them
     * elsewhere. */
    for (size_t t = 0; !is_guarding && t < chooser->graph->tensors.count; t++)
        job.left_out =
            chooser->runtime->is_decoded[t] ? chooser->runtime->is_decoded : job.left_out;
    if (!is_enough(chooser, least))
        TRY(make_headroom(chooser, job, least));
    /* Fall back on the given order and then on no sharing, which the baseline shows to fit. */
    job.orders = NULL;
    if (first->is_reordered && !is_enough(chooser, least))
        TRY(make_headroom(chooser, job, least));
    NEW(&chooser->pool, no_ties, chooser->graph->ops.count);
    job.ties_at = no_ties;
    return is_enough(chooser, least) ? SNUG_OK : make_headroom(chooser, job, least);
}

/* Sets each of the two plans to NULL as it takes it over. */
static snug_status choose(struct chooser *chooser, snug_plan **smallest, snug_plan **own)
{
    struct account first = (*smallest)->account;
    const snug_plan_info info = (*smallest)->info;
    uint64_t extent = (*smallest)->memories.at[0].size;
    bool is_classic = chooser->options->algorithm != SNUG_ALGORITHM_AUTO, is_met;
    struct trial_runs trial;
    snug_plan *plan = *smallest;
    *smallest = NULL;
    TRY(consider(chooser, plan, &trial));
    first.runs = trial;
    if (!is_classic) {
        TRY(try_no_offsets(chooser, NULL));
        if (first.is_reordered)
            TRY(try_no_offsets(chooser, chooser->finalists->job.orders));
    }
    if (!is_classic && *own) {
        plan = *own;
        *own = NULL;
        TRY(consider(chooser, plan, NULL));
    }
    if (!is_enough(chooser, info.needed))
        TRY(repair(chooser, info.needed, &first));
    else if (trial.exceeds_on && extent < chooser->best->memories.at[0].size)
        TRY(try_target(chooser, chooser->finalists->job, info.needed, &is_met));
    struct account *account = &chooser->best->account;
    if (chooser->best->info.needed > info.needed) {
        account->set_aside = info.needed;
        account->set_aside_on = trial.breaks_on ? trial.breaks_on : trial.exceeds_on;
        account->set_aside_breaks = trial.breaks_on;
    }
    if (account->is_reordered != first.is_reordered)
        return snug_find_layout_peak(&chooser->pool, chooser->graph, chooser->runtime,
                                     chooser->best);
    /* The bound holds for any layout of the same steps. The peak does only with the same
     * sharing. */
    chooser->best->info.lower_bound = MIN(info.lower_bound, chooser->best->info.needed);
    if (account->layout == LAYOUT_RUNTIME ||
        (account->layout == LAYOUT_NEW && account->chose_ties != first.chose_ties))
        return snug_find_layout_peak(&chooser->pool, chooser->graph, chooser->runtime,
                                     chooser->best);
    chooser->best->info.peak = account->peak = MIN(first.peak, chooser->best->info.needed);
    account->peak_time = first.peak_time;
    account->peak_is_of_ends = first.peak_is_of_ends;
    return SNUG_OK;
}

snug_status snug_choose_drop_in(struct finalists *finalists, snug_plan **plan)
{
    const struct job *job = &finalists->job;
    struct chooser chooser = {.pool = snug_pool(job->options->allocator),
                              .finalists = finalists,
                              .runtime = job->runtime,
                              .graph = finalists->graph,
                              .options = job->options,
                              .err = job->err};
    snug_status status = choose(&chooser, &finalists->smallest, &finalists->own);
    snug_plan_destroy(finalists->own);
    snug_pool_free(&chooser.pool);
    *plan = chooser.best;
    return snug_hand_out(status, plan);
}
