/* Lists the stretches of a chain, with their estimates of live bytes and work. */
#include "base/sort.h"
#include "codegen/rows/search.h"

enum {
    LONGEST_PAIRED = 48 /* Pairs are tried in loops of up to this many operators. */
};

static const int32_t BATCHES[] = {1, 2, 4, 16};
/* A larger batch is tried only while calls add more than this share to a stretch's work. */
static const double NOTABLE_WORK = 0.01;

static uint64_t scratch_of(const struct program *program, const struct lowered *lowered,
                           bool with_transient)
{
    uint64_t bytes = 0;
    FOR_EACH (const uint32_t, id, lowered->scratch)
        if (with_transient || !program->values.at[*id]->is_transient)
            bytes += (uint64_t)program->values.at[*id]->bytes;
    return bytes;
}

/* The bytes that an output shares with an input, if it starts `distance` below it. */
static uint64_t saving_of(const struct value *input, const struct value *output, uint64_t distance)
{
    return MIN((uint64_t)input->bytes,
               (uint64_t)output->bytes - MIN(distance, (uint64_t)output->bytes));
}

static uint64_t peak_of_whole(const struct row_chain *chain, uint32_t position)
{
    const struct program *program = chain->program;
    uint32_t id = chain->ops.at[position];
    uint64_t made = 0, viewed = 0, overlapped = 0;
    FOR_EACH (const uint32_t, output, program->graph->ops.at[id].outputs)
        made +=
            is_value(program->graph, *output) ? (uint64_t)program->values.at[*output]->bytes : 0;
    FOR_EACH (const snug_sharing, sharing, program->ops[id].sharing) {
        const struct value *input = program->values.at[sharing->input],
                           *output = program->values.at[sharing->output];
        if (sharing->kind == SNUG_SHARING_VIEW)
            viewed += saving_of(input, output, 0);
        else if (chain->last_read_at[sharing->input] == position)
            overlapped = MAX(overlapped, saving_of(input, output, sharing->bytes));
    }
    return chain->live_before[position] + made - MIN(MAX(viewed, overlapped), made) +
           scratch_of(program, &program->ops[id], true);
}

static bool is_listed(const row_buffer_vec *buffers, const struct value *value)
{
    FOR_EACH (const struct row_buffer, row, *buffers)
        if (row->value == value)
            return true;
    return false;
}

int64_t snug_peak_of_rows(const struct row_search *search, const struct row_loop *loop)
{
    int32_t moments = moments_of(loop);
    int64_t live = 0, most = 0;
    memset(search->changes, 0, ((size_t)moments + 1) * sizeof *search->changes);
    FOR_EACH (const struct row_buffer, row, search->buffers) {
        search->changes[row->lower] += row->bytes;
        search->changes[row->upper] -= row->bytes;
    }
    for (int32_t moment = 0; moment < moments; moment++) {
        live += search->changes[moment];
        most = MAX(most, live);
    }
    return most;
}

/* Whether the tensor is made before the stretch, and last read in it. */
static bool is_consumed_by(const struct row_chain *chain, const struct row_stretch *stretch,
                           uint32_t id)
{
    return is_value(chain->program->graph, id) && chain->last_read_at[id] < stretch->end &&
           (chain->written_at[id] < stretch->first || chain->written_at[id] == SNUG_NONE);
}

/* This ignores the safe distance between inputs and outputs, which seldom decides the peak. */
static snug_status find_peak_of_loop(struct row_search *it, const struct row_loop *loop,
                                     struct row_stretch *stretch)
{
    const struct row_chain *chain = &it->chain;
    const struct program *program = chain->program;
    uint32_t first = stretch->first, end = stretch->end;
    int64_t live = (int64_t)chain->live_before[first];
    it->buffers.count = 0;
    for (uint32_t position = first; position < end; position++)
        FOR_EACH (const uint32_t, id, program->graph->ops.at[chain->ops.at[position]].inputs)
            if (is_consumed_by(chain, stretch, *id) &&
                !is_listed(&it->buffers, program->values.at[*id]))
                TRY(snug_list_input_rows(it->pool, loop, program->values.at[*id], &it->buffers));
    FOR_EACH (const struct row_buffer, row, it->buffers)
        live -= row->bytes;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        live += (int64_t)scratch_of(program, stage->lowered, false);
        if (!stage->is_inner)
            TRY(snug_list_output_rows(it->pool, loop, stage, &it->buffers));
    }
    TRY(snug_list_inner_rows(it->pool, loop, &it->buffers));
    stretch->peak =
        MAX(chain->live_before[first], (uint64_t)MAX(live + snug_peak_of_rows(it, loop), 0));
    return SNUG_OK;
}

/* Ranks the possible pairs by the work that each adds at a batch of 1, per byte of rows saved. */
static snug_status rank_pairs(struct row_search *it)
{
    const struct row_chain *chain = &it->chain;
    const struct program *program = chain->program;
    id_vec positions = {0};
    VEC(uint64_t) keys = {0};
    uint32_t *sorted;
    for (uint32_t position = 1; position < chain->ops.count; position++) {
        const struct lowered *lowered = &program->ops[chain->ops.at[position]],
                             *pair = lowered->with_maker;
        const struct argument *between = pair ? lowered->calls.at->arguments : NULL;
        if (!between || chain->written_at[between->value->id] != position - 1 ||
            chain->last_read_at[between->value->id] != position)
            continue;
        struct row_span window =
            between->spans ? between->spans[pair->calls.at->rows / 2] : (struct row_span){0, 0};
        double saved = (double)(window.end - window.first) *
                       (between->row_bytes - pair->calls.at->arguments->row_bytes);
        PUSH(it->pool, positions, position);
        PUSH(it->pool, keys, bits_of(pair->work_of_call * pair->calls.at->rows / MAX(saved, 1)));
    }
    TRY(snug_sorted_ids(it->pool, keys.count, keys.at, &sorted));
    for (size_t i = 0; i < positions.count; i++)
        PUSH(it->pool, it->pairs, positions.at[sorted[i]]);
    return SNUG_OK;
}

bool snug_schedule_stretch(struct row_search *search, const struct row_stretch *stretch,
                           struct row_loop *loop)
{
    uint32_t taken = 0;
    FOR_EACH (const uint32_t, position, search->pairs)
        taken += search->is_paired[*position] =
            *position > stretch->first && *position < stretch->end && taken < stretch->pairs;
    if (taken < stretch->pairs ||
        !snug_schedule_loop(&search->chain, stretch->first, stretch->end, search->is_paired, loop))
        return false;
    loop->batch = MAX(stretch->batch, 1);
    return true;
}

static double whole_work_of(const struct row_chain *chain, uint32_t first, uint32_t end)
{
    double work = 0;
    for (uint32_t position = first; position < end; position++)
        work += chain->program->ops[chain->ops.at[position]].whole_work;
    return work;
}

/* Adds the stretch with each batch that is worth trying. A loop of a single pair may also make all
 * rows in one call, which computes no row twice. */
static snug_status add_batches(struct row_search *it, struct row_stretch stretch,
                               struct row_loop *loop)
{
    double whole = whole_work_of(&it->chain, stretch.first, stretch.end);
    for (size_t i = 0; i < COUNT_OF(BATCHES) + (loop->count == 1); i++) {
        loop->batch = stretch.batch =
            i < COUNT_OF(BATCHES) ? MIN(BATCHES[i], loop->turns) : loop->turns;
        stretch.work = snug_work_of_loop(it->chain.program, loop);
        if (stretch.work - whole <= it->most_work - it->whole_work) {
            TRY(find_peak_of_loop(it, loop, &stretch));
            PUSH(it->pool, it->stretches, stretch);
        }
        if (loop->batch == loop->turns || stretch.work <= whole * (1 + NOTABLE_WORK))
            break;
    }
    return SNUG_OK;
}

/* The end of the longest run of operators from `first` that can all be stages. */
static uint32_t end_of_streamable(const struct row_chain *chain, uint32_t first, uint32_t most)
{
    uint32_t end = first;
    while (end < MIN(chain->ops.count, first + most) &&
           snug_can_stream(chain->program, chain->ops.at[end]))
        end++;
    return end;
}

static snug_status add_plain_loops(struct row_search *it, uint32_t first)
{
    struct row_stage stages[MAX_STAGES];
    struct row_loop loop = {.stages = stages};
    uint32_t last = end_of_streamable(&it->chain, first, MAX_STAGES);
    for (uint32_t end = first + 2; end <= last; end++) {
        struct row_stretch stretch = {.first = first, .end = end};
        if (snug_schedule_stretch(it, &stretch, &loop))
            TRY(add_batches(it, stretch, &loop));
    }
    return SNUG_OK;
}

/* Pairs cost work, so they are tried only in loops whose ends are within `to_beat`, the lowest
 * peak without them. */
static snug_status add_paired_loops(struct row_search *it, uint32_t first, uint64_t to_beat)
{
    struct row_stage stages[LONGEST_PAIRED];
    struct row_loop loop = {.stages = stages};
    uint32_t last = end_of_streamable(&it->chain, first, LONGEST_PAIRED);
    for (uint32_t end = first + 2; end <= last; end++) {
        struct row_stretch stretch = {.first = first, .end = end, .pairs = 1};
        if (end < it->chain.ops.count && it->chain.live_before[end] > to_beat)
            continue;
        for (; snug_schedule_stretch(it, &stretch, &loop); stretch.pairs += 1 + stretch.pairs / 4)
            TRY(add_batches(it, stretch, &loop));
    }
    return SNUG_OK;
}

static int by_first_position(const void *a, const void *b)
{
    const struct row_stretch *x = a, *y = b;
    const uint32_t left[] = {x->first, x->end, x->pairs, (uint32_t)x->batch},
                   right[] = {y->first, y->end, y->pairs, (uint32_t)y->batch};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

snug_status snug_list_stretches(struct row_search *search, double extra_work)
{
    const struct row_chain *chain = &search->chain;
    uint32_t count = (uint32_t)chain->ops.count;
    NEW(search->pool, search->costs, count + 1);
    NEW(search->pool, search->choices, count + 1);
    NEW(search->pool, search->is_paired, count + 1);
    NEW(search->pool, search->changes, MAX_MOMENTS + 1);
    search->whole_work = whole_work_of(chain, 0, count);
    search->most_work = search->whole_work * (1 + extra_work) + 1;
    TRY(rank_pairs(search));
    for (uint32_t first = 0; first < count; first++) {
        PUSH(search->pool, search->stretches,
             (struct row_stretch){first, first + 1, 0, 0, peak_of_whole(chain, first),
                                  whole_work_of(chain, first, first + 1)});
        TRY(add_plain_loops(search, first));
    }
    uint64_t to_beat = search->pairs.count ? snug_lowest_ceiling(search) : 0;
    for (uint32_t first = 0; to_beat && first < count; first++)
        if (chain->live_before[first] <= to_beat)
            TRY(add_paired_loops(search, first, to_beat));
    snug_sort(search->stretches.at, search->stretches.count, sizeof *search->stretches.at,
              by_first_position);
    return SNUG_OK;
}
