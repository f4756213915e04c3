/* The random changes that the search tries. */
#include "base/techniques.h"
#include "schedule/recompute/search.h"
#include "schedule/recompute/tuning.h"

static bool may_move(const struct sequence *sequence, uint32_t run)
{
    return sequence->problem->may_reorder || is_rerun(sequence, run);
}

/* Samples a few times, and returns SNUG_NONE if every sample misses. */
static uint32_t random_run(struct rerun_search *search, bool wants_rerun)
{
    struct sequence *sequence = &search->sequence;
    for (int tries = 0; tries < RANDOM_RUN_TRIES; tries++, sequence->ticks++) {
        uint32_t run = random_below(&search->random, sequence->runs.count);
        if (key_of(sequence, run) && sequence->runs.at[run].op < sequence->problem->start &&
            (!wants_rerun || is_rerun(sequence, run)))
            return run;
    }
    return SNUG_NONE;
}

static uint32_t earlier(const struct sequence *sequence, uint32_t a, uint32_t b)
{
    return b != SNUG_NONE && key_of(sequence, b) < key_of(sequence, a) ? b : a;
}

static uint32_t later(const struct sequence *sequence, uint32_t a, uint32_t b)
{
    return key_of(sequence, b) > key_of(sequence, a) ? b : a;
}

/* The first run that must stay after `run`. */
static uint32_t next_bound(struct sequence *sequence, uint32_t run)
{
    const struct rerun_op *entry = op_of_run(sequence, run);
    uint32_t bound = earlier(sequence, sequence->first_run[sequence->problem->end],
                             sequence->runs.at[run].sibling);
    bool is_first = !is_rerun(sequence, run);
    for (size_t i = 0; i < entry->outputs.count; i++)
        bound = earlier(sequence, bound,
                        snug_next_reader(sequence, entry->outputs.at[i], key_of(sequence, run)));
    for (size_t i = 0; i < entry->updaters.count; i++)
        bound = earlier(sequence, bound, sequence->first_run[entry->updaters.at[i]]);
    for (size_t i = 0; is_first && i < entry->successors.count; i++)
        bound = earlier(sequence, bound, sequence->first_run[entry->successors.at[i]]);
    return bound;
}

/* The last run that must stay before `run`. With `frees`, it also stays after its inputs' other
 * readers, so that they still die with it. */
static uint32_t previous_bound(struct sequence *sequence, uint32_t run, bool frees)
{
    const struct rerun_op *entry = op_of_run(sequence, run);
    uint64_t key = key_of(sequence, run);
    uint32_t bound = run_before(sequence, sequence->runs.at[run].op, key);
    bound = bound == run ? 0 : bound;
    for (size_t i = 0; i < entry->predecessors.count; i++)
        bound = later(sequence, bound, run_before(sequence, entry->predecessors.at[i], key));
    for (size_t i = 0; i < entry->guarded.count; i++)
        bound = later(sequence, bound, run_before(sequence, entry->guarded.at[i], key));
    for (size_t i = 0; frees && i < entry->inputs.count; i++) {
        struct ids readers = sequence->problem->tensors[entry->inputs.at[i]].readers;
        sequence->ticks += readers.count;
        for (size_t r = 0; r < readers.count; r++) {
            uint32_t reader = run_before(sequence, readers.at[r] / 2, key);
            bound = key_of(sequence, reader) < key ? later(sequence, bound, reader) : bound;
        }
    }
    sequence->ticks += entry->predecessors.count;
    return bound;
}

/* Moves a run. One that adds live bytes usually goes later, and one that frees them earlier. */
static snug_status shift(struct rerun_search *search, uint32_t run)
{
    struct sequence *sequence = &search->sequence;
    const struct run *runs = sequence->runs.at;
    int64_t growth = op_of_run(sequence, run)->output_bytes - runs[run].freed;
    bool goes_later = growth && random_below(&search->random, BLIND_SHIFT_ONE_IN)
                          ? growth > 0
                          : random_below(&search->random, 2);
    uint32_t steps = random_below(&search->random, 2)
                         ? 0
                         : 1 + random_below(&search->random, MAX_SHORT_SHIFT),
             moved;
    uint32_t bound =
        goes_later ? next_bound(sequence, run)
                   : runs[previous_bound(sequence, run, random_below(&search->random, 2))].next;
    uint32_t before = !steps ? bound : goes_later ? runs[run].next : run;
    for (; steps && before != bound; steps--)
        before = goes_later ? runs[before].next : runs[before].previous;
    if (before == run || before == runs[run].next)
        return SNUG_OK;
    TRY(snug_add_run(sequence, runs[run].op, before, &moved));
    return snug_remove_run(sequence, run);
}

/* Takes a rerun away, and now and then the one that reads it, and so on. */
static snug_status ruin(struct rerun_search *search, uint32_t run)
{
    struct sequence *sequence = &search->sequence;
    do {
        struct ids outputs = op_of_run(sequence, run)->outputs;
        uint32_t reader = outputs.count
                              ? snug_next_reader(sequence, outputs.at[0], key_of(sequence, run))
                              : SNUG_NONE;
        TRY(snug_remove_run(sequence, run));
        run = reader;
    } while (run != SNUG_NONE && is_rerun(sequence, run) && random_below(&search->random, 2));
    return SNUG_OK;
}

/* Reruns the producer of one of the reader's inputs just before it, whether or not the peak falls.
 */
static snug_status repeat(struct rerun_search *search, uint32_t reader)
{
    struct sequence *sequence = &search->sequence;
    struct ids inputs = op_of_run(sequence, reader)->inputs;
    if (!inputs.count)
        return SNUG_OK;
    uint32_t op =
        sequence->problem->tensors[inputs.at[random_below(&search->random, inputs.count)]].producer;
    if (!snug_may_run_before(sequence, op, reader))
        return SNUG_OK;
    return snug_add_run(sequence, op, reader, &reader);
}

snug_status snug_kick(struct rerun_search *search)
{
    if (!(search->sequence.problem->techniques & KICKS))
        return snug_remove_dead_runs(search, 0);
    search->counters.kicks++;
    for (uint32_t left = 1 + random_below(&search->random, MAX_KICK_CHANGES); left; left--) {
        uint32_t run = random_run(search, false), kind = random_below(&search->random, 3);
        if (run == SNUG_NONE)
            continue;
        TRY(!kind || !may_move(&search->sequence, run)       ? repeat(search, run)
            : kind == 1 || !is_rerun(&search->sequence, run) ? shift(search, run)
                                                             : ruin(search, run));
    }
    return snug_remove_dead_runs(search, 0);
}

snug_status snug_try_move(struct rerun_search *search, double temperature)
{
    enum {
        DOUBLE_RUIN,
        RUIN_AND_KICK
    };
    struct sequence *sequence = &search->sequence;
    uint32_t kind =
        rerun_count(sequence) ? random_below(&search->random, MOVE_KINDS) : MOVE_KINDS - 1;
    uint32_t run = random_run(search, kind < RERUN_KINDS || !sequence->problem->may_reorder);
    double before = sequence->cost;
    struct repair repair = {.candidates = (uint32_t)MOVE_CANDIDATES
                                          << random_below(&search->random, CANDIDATE_SCALES)};
    repair.max_cost = before + temperature * random_exponential(&search->random);
    bool is_repaired;
    sequence->ticks += TICKS_PER_MOVE;
    if (run == SNUG_NONE)
        return SNUG_OK;
    TRY(kind < RUIN_KINDS ? ruin(search, run) : shift(search, run));
    if (kind == DOUBLE_RUIN && (run = random_run(search, true)) != SNUG_NONE)
        TRY(ruin(search, run));
    TRY(kind == RUIN_AND_KICK && !random_below(&search->random, KICK_ONE_IN)
            ? snug_kick(search)
            : snug_remove_dead_runs(search, 0));
    repair.patience = MOVE_PATIENCE + (uint32_t)sequence->edits.count;
    TRY(snug_repair(search, repair, &is_repaired));
    if (is_repaired && sequence->cost <= repair.max_cost * (1 + COST_TOLERANCE)) {
        search->counters.kept_moves++;
        return snug_commit_edits(sequence);
    }
    snug_undo_edits(sequence);
    sequence->cost = before;
    return SNUG_OK;
}
