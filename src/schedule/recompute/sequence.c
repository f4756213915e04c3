#include "schedule/recompute/sequence.h"

#include "schedule/recompute/tuning.h"

static const int64_t NO_PEAK = INT64_MIN / 2;

static uint32_t bucket_of(const struct run *run)
{
    return (uint32_t)(run->key >> 32);
}

static void mark_stale(struct sequence *sequence, uint32_t bucket)
{
    if (!sequence->is_stale.at[bucket])
        sequence->stale.at[sequence->stale.count++] = bucket;
    sequence->is_stale.at[bucket] = true;
}

static void count_death(struct sequence *sequence, uint32_t death, int64_t bytes, int sign)
{
    if (death == SNUG_NONE)
        return;
    struct run *run = &sequence->runs.at[death / 2];
    run->freed += sign * bytes;
    run->overwritable_inputs += (uint32_t)sign * (death % 2);
    mark_stale(sequence, bucket_of(run));
}

static void find_deaths(struct sequence *sequence, uint32_t id)
{
    const struct rerun_value *tensor = &sequence->problem->tensors[id];
    struct run *runs = sequence->runs.at;
    for (uint32_t run = sequence->first_run[tensor->producer]; run != SNUG_NONE;
         run = runs[run].sibling) {
        uint64_t limit = runs[run].sibling == SNUG_NONE ? UINT64_MAX : runs[runs[run].sibling].key;
        uint32_t death = 2 * run;
        for (size_t i = 0; i < tensor->readers.count; i++) {
            uint32_t reader = sequence->first_run[tensor->readers.at[i] / 2];
            for (; reader != SNUG_NONE && runs[reader].key < limit; reader = runs[reader].sibling)
                if (runs[reader].key > runs[death / 2].key)
                    death = 2 * reader + tensor->readers.at[i] % 2;
        }
        sequence->ticks += 1 + tensor->readers.count;
        if (death != runs[run].deaths[tensor->index]) {
            count_death(sequence, runs[run].deaths[tensor->index], tensor->bytes, -1);
            count_death(sequence, runs[run].deaths[tensor->index] = death, tensor->bytes, 1);
        }
    }
}

static void find_operands_deaths(struct sequence *sequence, const struct rerun_op *entry)
{
    for (size_t i = 0; i < entry->inputs.count; i++)
        find_deaths(sequence, entry->inputs.at[i]);
    for (size_t i = 0; i < entry->outputs.count; i++)
        find_deaths(sequence, entry->outputs.at[i]);
}

static void link_run(struct sequence *sequence, uint32_t id, uint32_t before)
{
    struct run *runs = sequence->runs.at, *run = &runs[id];
    uint32_t bucket = bucket_of(&runs[before]), *sibling = &sequence->first_run[run->op];
    run->key = runs[before].key;
    run->next = before;
    run->previous = runs[before].previous;
    runs[run->previous].next = runs[before].previous = id;
    if (sequence->heads.at[bucket] == before)
        sequence->heads.at[bucket] = id;
    for (uint32_t later = before; later != SNUG_NONE && bucket_of(&runs[later]) == bucket;
         later = runs[later].next)
        sequence->is_unbalanced |= (uint32_t)++runs[later].key > MAX_BUCKET_RUNS;
    while (*sibling != SNUG_NONE && runs[*sibling].key < run->key)
        sibling = &runs[*sibling].sibling;
    run->sibling = *sibling;
    *sibling = id;
    sequence->length++;
    sequence->cost += op_of_run(sequence, id)->cost;
    mark_stale(sequence, bucket);
    find_operands_deaths(sequence, op_of_run(sequence, id));
}

static void unlink_run(struct sequence *sequence, uint32_t id)
{
    struct run *runs = sequence->runs.at, *run = &runs[id];
    const struct rerun_op *entry = op_of_run(sequence, id);
    uint32_t bucket = bucket_of(run), *sibling = &sequence->first_run[run->op];
    while (*sibling != id)
        sibling = &runs[*sibling].sibling;
    *sibling = run->sibling;
    for (size_t i = 0; i < entry->outputs.count; i++) {
        count_death(sequence, run->deaths[i],
                    sequence->problem->tensors[entry->outputs.at[i]].bytes, -1);
        run->deaths[i] = SNUG_NONE;
    }
    find_operands_deaths(sequence, entry);
    if (sequence->heads.at[bucket] == id)
        sequence->heads.at[bucket] = bucket_of(&runs[run->next]) == bucket ? run->next : SNUG_NONE;
    for (uint32_t later = run->next; later != SNUG_NONE && bucket_of(&runs[later]) == bucket;
         later = runs[later].next)
        runs[later].key--;
    runs[run->previous].next = run->next;
    runs[run->next].previous = run->previous;
    run->key = 0;
    sequence->length--;
    sequence->cost -= entry->cost;
    mark_stale(sequence, bucket);
}

static snug_status new_run(struct sequence *sequence, uint32_t op, uint32_t *id)
{
    *id = sequence->spare_run[op];
    if (*id != SNUG_NONE) {
        sequence->spare_run[op] = sequence->runs.at[*id].sibling;
        return SNUG_OK;
    }
    size_t size = sequence->problem->ops[op].outputs.count * sizeof(uint32_t);
    struct run run = {.op = op, .previous = SNUG_NONE, .next = SNUG_NONE, .sibling = SNUG_NONE};
    NEED(run.deaths = snug_alloc_small(sequence->pool, size));
    memset(run.deaths, 0xff, size);
    *id = (uint32_t)sequence->runs.count;
    PUSH(sequence->pool, sequence->runs, run);
    return SNUG_OK;
}

static void make_spare(struct sequence *sequence, uint32_t id)
{
    struct run *run = &sequence->runs.at[id];
    run->sibling = sequence->spare_run[run->op];
    sequence->spare_run[run->op] = id;
}

snug_status snug_add_run(struct sequence *sequence, uint32_t op, uint32_t before, uint32_t *run)
{
    TRY(new_run(sequence, op, run));
    PUSH(sequence->pool, sequence->edits, (struct edit){*run, before, true});
    link_run(sequence, *run, before);
    return SNUG_OK;
}

snug_status snug_remove_run(struct sequence *sequence, uint32_t run)
{
    PUSH(sequence->pool, sequence->edits, (struct edit){run, sequence->runs.at[run].next, false});
    unlink_run(sequence, run);
    return SNUG_OK;
}

static snug_status rebalance(struct sequence *sequence)
{
    struct run *runs = sequence->runs.at;
    uint32_t position = 0;
    for (sequence->leaves = 1; sequence->leaves * BUCKET_RUNS < sequence->length;)
        sequence->leaves *= 2;
    RESERVE(sequence->pool, sequence->heads, sequence->leaves);
    RESERVE(sequence->pool, sequence->tree, 2 * (size_t)sequence->leaves);
    RESERVE(sequence->pool, sequence->stale, sequence->leaves);
    RESERVE(sequence->pool, sequence->is_stale, sequence->leaves);
    sequence->stale.count = 0;
    for (uint32_t bucket = 0; bucket < sequence->leaves; bucket++) {
        sequence->heads.at[bucket] = SNUG_NONE;
        sequence->is_stale.at[bucket] = false;
        sequence->tree.at[bucket] = sequence->tree.at[sequence->leaves + bucket] =
            (struct stretch_sum){0, NO_PEAK};
    }
    for (uint32_t run = 0; run != SNUG_NONE; run = runs[run].next, position++) {
        runs[run].key = (uint64_t)(position / BUCKET_RUNS) << 32 | (1 + position % BUCKET_RUNS);
        if (position % BUCKET_RUNS == 0)
            sequence->heads.at[position / BUCKET_RUNS] = run;
        mark_stale(sequence, position / BUCKET_RUNS);
    }
    sequence->is_unbalanced = false;
    sequence->ticks += position;
    return SNUG_OK;
}

snug_status snug_commit_edits(struct sequence *sequence)
{
    for (size_t i = 0; i < sequence->edits.count; i++)
        if (!sequence->edits.at[i].was_added)
            make_spare(sequence, sequence->edits.at[i].run);
    sequence->edits.count = 0;
    return sequence->is_unbalanced ? rebalance(sequence) : SNUG_OK;
}

void snug_undo_edits(struct sequence *sequence)
{
    while (sequence->edits.count) {
        struct edit edit = sequence->edits.at[--sequence->edits.count];
        if (edit.was_added) {
            unlink_run(sequence, edit.run);
            make_spare(sequence, edit.run);
        } else {
            link_run(sequence, edit.run, edit.before);
        }
    }
    sequence->is_unbalanced = false;
}

/* How far the bytes rise during a run, above those that were live before it. */
static int64_t rise_of(const struct sequence *sequence, uint32_t run)
{
    const struct rerun_op *entry = op_of_run(sequence, run);
    return entry->output_bytes + entry->transient -
           (sequence->runs.at[run].overwritable_inputs ? entry->saving : 0);
}

int64_t snug_peak_bytes(struct sequence *sequence)
{
    const struct run *runs = sequence->runs.at;
    struct stretch_sum *tree = sequence->tree.at;
    while (sequence->stale.count) {
        uint32_t bucket = sequence->stale.at[--sequence->stale.count];
        struct stretch_sum sum = {0, NO_PEAK};
        sequence->is_stale.at[bucket] = false;
        for (uint32_t run = sequence->heads.at[bucket];
             run != SNUG_NONE && bucket_of(&runs[run]) == bucket;
             run = runs[run].next, sequence->ticks++) {
            sum.peak = MAX(sum.peak, sum.change + rise_of(sequence, run));
            sum.change += op_of_run(sequence, run)->output_bytes - runs[run].freed;
        }
        for (size_t node = sequence->leaves + bucket;
             node && (tree[node].change != sum.change || tree[node].peak != sum.peak); node /= 2) {
            tree[node] = sum;
            struct stretch_sum left = tree[node & ~(size_t)1], right = tree[node | 1];
            sum = (struct stretch_sum){left.change + right.change,
                                       MAX(left.peak, left.change + right.peak)};
            sequence->ticks++;
        }
    }
    return tree[1].peak;
}

uint32_t snug_peak_run(const struct sequence *sequence, bool last)
{
    const struct stretch_sum *tree = sequence->tree.at;
    size_t node = 1;
    while (node < sequence->leaves) {
        node *= 2;
        node += tree[node].change + tree[node + 1].peak + last > tree[node].peak;
    }
    uint32_t run = sequence->heads.at[node - sequence->leaves];
    for (int64_t live = 0; live + rise_of(sequence, run) != tree[node].peak;
         run = sequence->runs.at[run].next)
        live += op_of_run(sequence, run)->output_bytes - sequence->runs.at[run].freed;
    return run;
}

snug_status snug_sequence_create(struct pool *pool, const struct rerun_problem *problem,
                                 struct ids order, struct sequence *sequence)
{
    size_t ops = problem->end + 1, count = order.count + 2;
    *sequence = (struct sequence){.pool = pool, .problem = problem, .length = (uint32_t)count};
    NEW(pool, sequence->first_run, ops);
    NEW(pool, sequence->spare_run, ops);
    memset(sequence->first_run, 0xff, ops * sizeof *sequence->first_run);
    memset(sequence->spare_run, 0xff, ops * sizeof *sequence->spare_run);
    for (uint32_t i = 0, id; i < count; i++) {
        TRY(new_run(sequence,
                    !i                ? problem->start
                    : i > order.count ? problem->end
                                      : order.at[i - 1],
                    &id));
        sequence->runs.at[id].previous = i - 1;
        sequence->runs.at[id].next = i + 1 < count ? i + 1 : SNUG_NONE;
    }
    for (uint32_t id = (uint32_t)count; id-- > 0;) {
        struct run *run = &sequence->runs.at[id];
        run->sibling = sequence->first_run[run->op];
        sequence->first_run[run->op] = id;
        sequence->cost += run->sibling == SNUG_NONE ? 0 : problem->ops[run->op].cost;
    }
    TRY(rebalance(sequence));
    for (size_t op = 0; op < ops; op++)
        for (size_t i = 0; i < problem->ops[op].outputs.count; i++)
            find_deaths(sequence, problem->ops[op].outputs.at[i]);
    return SNUG_OK;
}

snug_status snug_sequence_list(const struct sequence *sequence, id_vec *order)
{
    const struct run *runs = sequence->runs.at;
    order->count = 0;
    for (uint32_t run = runs[0].next; runs[run].next != SNUG_NONE; run = runs[run].next)
        PUSH(sequence->pool, *order, runs[run].op);
    return SNUG_OK;
}
