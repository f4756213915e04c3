/* Frees bytes at the peak by dropping a tensor and making it again just before its next reader.
 * Here f makes t, g and k read it, and the peak is at h:
 *
 *     runs   f  g  h  k          f  g  h  f  k
 *     t      ##########          ####     ####
 *
 * If an input of f is dead by the peak, it is either kept longer or made again too. Candidates are
 * ranked by bytes freed and time absent over cost, much as in Kirisame et al., "Dynamic Tensor
 * Rematerialization" (ICLR 2021). */
#include "schedule/recompute/search.h"
#include "schedule/recompute/tuning.h"

bool snug_may_run_before(const struct sequence *sequence, uint32_t op, uint32_t run)
{
    const struct rerun_op *entry = &sequence->problem->ops[op];
    for (size_t i = 0; i < entry->updaters.count; i++)
        if (key_of(sequence, sequence->first_run[entry->updaters.at[i]]) < key_of(sequence, run))
            return false;
    return entry->may_rerun;
}

static bool could_start_at(const struct sequence *sequence, uint32_t op, uint64_t key)
{
    struct ids successors = sequence->problem->ops[op].successors;
    for (size_t i = 0; i < successors.count; i++)
        if (key_of(sequence, sequence->first_run[successors.at[i]]) < key)
            return false;
    return sequence->problem->may_reorder;
}

/* A rerun can always be removed. A first run can if the operator's next run could be its first. */
static bool is_removable(const struct sequence *sequence, uint32_t id)
{
    const struct run *run = &sequence->runs.at[id];
    return sequence->first_run[run->op] != id ||
           (run->sibling != SNUG_NONE &&
            could_start_at(sequence, run->op, key_of(sequence, run->sibling)));
}

uint32_t snug_next_reader(struct sequence *sequence, uint32_t tensor, uint64_t key)
{
    struct ids readers = sequence->problem->tensors[tensor].readers;
    uint32_t next = SNUG_NONE;
    sequence->ticks += readers.count;
    for (size_t i = 0; i < readers.count; i++) {
        uint32_t run = sequence->first_run[readers.at[i] / 2];
        while (run != SNUG_NONE && key_of(sequence, run) <= key)
            run = sequence->runs.at[run].sibling;
        if (run != SNUG_NONE &&
            (next == SNUG_NONE || key_of(sequence, run) < key_of(sequence, next)))
            next = run;
    }
    return next;
}

static bool is_unread(const struct sequence *sequence, uint32_t run)
{
    for (uint32_t i = 0; i < op_of_run(sequence, run)->outputs.count; i++)
        if (death_of(sequence, run, i) != run)
            return false;
    return true;
}

static snug_status remove_dead_runs_of(struct rerun_search *search, uint32_t op)
{
    struct sequence *sequence = &search->sequence;
    for (uint32_t run = sequence->first_run[op], next; run != SNUG_NONE; run = next) {
        next = sequence->runs.at[run].sibling;
        sequence->ticks++;
        if (is_unread(sequence, run) && is_removable(sequence, run))
            TRY(snug_remove_run(sequence, run));
    }
    return SNUG_OK;
}

snug_status snug_remove_dead_runs(struct rerun_search *search, size_t first)
{
    struct sequence *sequence = &search->sequence;
    for (size_t e = first; e < sequence->edits.count; e++) {
        struct edit edit = sequence->edits.at[e];
        struct ids inputs = op_of_run(sequence, edit.run)->inputs;
        if (edit.was_added)
            TRY(remove_dead_runs_of(search, sequence->runs.at[edit.run].op));
        for (size_t i = 0; !edit.was_added && i < inputs.count; i++)
            TRY(remove_dead_runs_of(search, sequence->problem->tensors[inputs.at[i]].producer));
    }
    return SNUG_OK;
}

struct drop_trial {
    struct rerun_search *search;
    uint64_t peak_key;
    double byte_cost;
    uint32_t visits; /* How many more producers may be explored. */
};

static void forget_from(struct rerun_search *search, size_t chained, size_t kept)
{
    while (search->tried.chain.count > chained)
        search->is_in_chain[search->tried.chain.at[--search->tried.chain.count]] = false;
    while (search->kept.count > kept)
        search->is_kept[search->kept.at[--search->kept.count]] = false;
}

/* Appends the operator to the chain of reruns, and returns the cost. Each input that is dead by the
 * peak is first kept live or chained too, whichever is cheaper. It stops early once over `budget`.
 */
static double chain(struct drop_trial *trial, uint32_t op, double budget, int depth)
{
    struct rerun_search *search = trial->search;
    struct sequence *sequence = &search->sequence;
    const struct rerun_op *entry = &sequence->problem->ops[op];
    double cost = entry->cost;
    sequence->ticks += TICKS_PER_CHAIN_LINK + entry->inputs.count;
    for (size_t i = 0; i < entry->inputs.count && cost <= budget; i++) {
        const struct rerun_value *input = &sequence->problem->tensors[entry->inputs.at[i]];
        uint32_t made =
            run_before(sequence, input->producer, key_of(sequence, search->tried.before));
        if (search->is_in_chain[input->producer] || search->is_kept[entry->inputs.at[i]] ||
            key_of(sequence, death_of(sequence, made, input->index)) >= trial->peak_key)
            continue;
        size_t chained = search->tried.chain.count, kept = search->kept.count;
        double keeping = trial->byte_cost * (double)input->bytes, making = 2 * keeping;
        if (depth < MAX_CHAIN_DEPTH && trial->visits &&
            snug_may_run_before(sequence, input->producer, search->tried.before)) {
            trial->visits--;
            making = chain(trial, input->producer, keeping, depth + 1);
        }
        if (making > keeping) {
            forget_from(search, chained, kept);
            search->is_kept[search->kept.at[search->kept.count++] = entry->inputs.at[i]] = true;
        }
        cost += MIN(making, keeping);
    }
    search->is_in_chain[search->tried.chain.at[search->tried.chain.count++] = op] = true;
    return cost;
}

/* A bonus for the time that the tensor is absent, since that also lowers the peak's neighbours. */
static double absence_bonus(const struct sequence *sequence, uint32_t run, uint32_t reader)
{
    uint64_t buckets = (key_of(sequence, reader) >> 32) - (key_of(sequence, run) >> 32);
    return 1 + WHOLE_SEQUENCE_BONUS * (double)buckets / sequence->leaves;
}

static void score_drop(struct drop_trial trial, uint32_t run, uint32_t output, int64_t excess)
{
    struct rerun_search *search = trial.search;
    struct sequence *sequence = &search->sequence;
    const struct rerun_op *entry = op_of_run(sequence, run);
    uint32_t op = sequence->runs.at[run].op, tensor = entry->outputs.at[output];
    struct drop *drop = &search->tried;
    drop->before = snug_next_reader(sequence, tensor, trial.peak_key - 1);
    if (key_of(sequence, drop->before) == trial.peak_key ||
        !snug_may_run_before(sequence, op, drop->before))
        return;
    chain(&trial, op, ANY_COST, 0);
    drop->gain = sequence->problem->tensors[tensor].bytes;
    drop->cost = 0;
    for (size_t i = 0; i < search->kept.count; i++)
        drop->gain -= sequence->problem->tensors[search->kept.at[i]].bytes;
    for (size_t i = 0; i < drop->chain.count; i++)
        drop->cost += sequence->problem->ops[drop->chain.at[i]].cost;
    bool only_moves = entry->outputs.count == 1 &&
                      snug_next_reader(sequence, tensor, key_of(sequence, run)) == drop->before &&
                      (sequence->first_run[op] != run ||
                       could_start_at(sequence, op, key_of(sequence, drop->before)));
    drop->cost -= only_moves ? MOVE_REFUND * entry->cost : 0;
    /* A drop that gains nothing now keeps inputs live that may make later drops cheap. */
    double useful = 0;
    if (drop->gain > 0)
        useful = (double)MIN(drop->gain, excess) + (double)drop->gain / SURPLUS_DIVISOR;
    else if (!random_below(&search->random, IDLE_DROP_ONE_IN))
        useful = (double)sequence->problem->tensors[tensor].bytes / IDLE_SCORE_DIVISOR;
    drop->score = useful / drop->cost * absence_bonus(sequence, run, drop->before) *
                  (SCORE_NOISE + random_below(&search->random, SCORE_NOISE));
    size_t length = drop->chain.count;
    forget_from(search, 0, 0);
    if (drop->score > search->best.score) {
        struct drop old = search->best;
        search->best = *drop;
        search->best.chain.count = length;
        *drop = (struct drop){.chain = {old.chain.at, 0, old.chain.room}};
    }
}

static void choose_drop(struct rerun_search *search, struct repair repair, int64_t excess)
{
    struct sequence *sequence = &search->sequence;
    uint32_t count = (uint32_t)sequence->runs.count, left = repair.candidates;
    struct drop_trial trial = {
        search, key_of(sequence, snug_peak_run(sequence, random_below(&search->random, 2))), 0,
        repair.ignores_cost ? count : CHAIN_VISITS};
    uint32_t run = random_below(&search->random, count),
             stride = 1 + random_below(&search->random, count - 1);
    while (gcd(count, stride) != 1)
        stride++;
    search->best.score = 0;
    for (uint32_t seen = 0; seen < count && left; seen++) {
        run += stride;
        run -= run >= count ? count : 0;
        uint64_t key = key_of(sequence, run);
        sequence->ticks++;
        for (uint32_t i = 0;
             key && key < trial.peak_key && i < op_of_run(sequence, run)->outputs.count; i++) {
            if (key_of(sequence, death_of(sequence, run, i)) <= trial.peak_key ||
                !op_of_run(sequence, run)->may_rerun)
                continue;
            trial.byte_cost = search->byte_cost *
                              (1U << random_below(&search->random, BYTE_COST_SCALES)) /
                              BYTE_COST_DIVISOR * (repair.ignores_cost ? COST_BLIND_FACTOR : 1);
            score_drop(trial, run, i, excess);
            left -= left > 0;
        }
    }
}

snug_status snug_repair(struct rerun_search *search, struct repair repair, bool *is_repaired)
{
    struct sequence *sequence = &search->sequence;
    const struct drop *drop = &search->best;
    int64_t excess, least = INT64_MAX;
    for (uint32_t left = 0; (excess = snug_peak_bytes(sequence) - search->ceiling) > 0; left--) {
        size_t first = sequence->edits.count;
        uint32_t run;
        left = excess < least ? repair.patience : left;
        least = MIN(least, excess);
        if (!left)
            break;
        choose_drop(search, repair, excess);
        if (drop->score <= 0 || sequence->cost + drop->cost > repair.max_cost)
            break;
        for (size_t i = 0; i < drop->chain.count; i++)
            TRY(snug_add_run(sequence, drop->chain.at[i], drop->before, &run));
        TRY(snug_remove_dead_runs(search, first));
        search->counters.drops++;
    }
    *is_repaired = excess <= 0;
    return SNUG_OK;
}
