/* Lists the ways to run each stretch of a chain, with their estimates. */
#include "base/sort.h"
#include "codegen/rows/search.h"

enum {
    LONGEST_PAIRED = 48 /* Of the stretches for which pairs are tried. */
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

static uint64_t saving_of(const struct value *input, const struct value *output, uint64_t distance)
{
    return MIN((uint64_t)input->bytes,
               (uint64_t)output->bytes - MIN(distance, (uint64_t)output->bytes));
}

static uint64_t peak_of_whole(const struct row_chain *chain, uint32_t place)
{
    const struct program *program = chain->program;
    uint32_t id = chain->ops.at[place];
    uint64_t made = 0, viewed = 0, trailed = 0;
    FOR_EACH (const uint32_t, output, program->source->ops.at[id].outputs)
        made +=
            is_value(program->source, *output) ? (uint64_t)program->values.at[*output]->bytes : 0;
    FOR_EACH (const snug_sharing, way, program->ops[id].sharing) {
        const struct value *input = program->values.at[way->input],
                           *output = program->values.at[way->output];
        if (way->kind == SNUG_SHARING_VIEW)
            viewed += saving_of(input, output, 0);
        else if (chain->last_read_at[way->input] == place)
            trailed = MAX(trailed, saving_of(input, output, way->bytes));
    }
    return chain->before[place] + made - MIN(MAX(viewed, trailed), made) +
           scratch_of(program, &program->ops[id], true);
}

static bool is_listed(const life_vec *lives, const struct value *value)
{
    for (size_t i = 0; i < lives->count; i++)
        if (lives->at[i].value == value)
            return true;
    return false;
}

int64_t snug_most_live(const struct row_search *search, const struct row_loop *loop)
{
    int32_t moments = moments_of(loop);
    int64_t live = 0, most = 0;
    memset(search->changes, 0, ((size_t)moments + 1) * sizeof *search->changes);
    FOR_EACH (const struct row_life, row, search->lives) {
        search->changes[row->birth] += row->bytes;
        search->changes[row->death] -= row->bytes;
    }
    for (int32_t moment = 0; moment < moments; moment++) {
        live += search->changes[moment];
        most = MAX(most, live);
    }
    return most;
}

/* The inputs and outputs must also lie apart by their safe distance, but that seldom decides it. */
static snug_status find_peak_of_loop(struct row_search *it, const struct row_loop *loop,
                                     struct row_stretch *stretch)
{
    const struct row_chain *chain = &it->chain;
    const struct program *program = chain->program;
    uint32_t first = stretch->first, end = stretch->end;
    int64_t live = (int64_t)chain->before[first];
    it->lives.count = 0;
    for (uint32_t place = first; place < end; place++)
        FOR_EACH (const uint32_t, id, program->source->ops.at[chain->ops.at[place]].inputs)
            if (is_value(program->source, *id) && chain->written_at[*id] - first >= end - first &&
                chain->last_read_at[*id] < end && !is_listed(&it->lives, program->values.at[*id]))
                TRY(snug_list_given_rows(it->pool, loop, program->values.at[*id], &it->lives));
    FOR_EACH (const struct row_life, row, it->lives)
        live -= row->bytes;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        live += (int64_t)scratch_of(program, stage->lowered, false);
        if (!stage->is_inner)
            TRY(snug_list_made_rows(it->pool, loop, stage, &it->lives));
    }
    TRY(snug_list_loose_rows(it->pool, loop, &it->lives));
    stretch->peak = MAX(chain->before[first], (uint64_t)MAX(live + snug_most_live(it, loop), 0));
    return SNUG_OK;
}

/* By the bytes of a ring that a pair saves, for the work that it adds when a call makes one row. */
static snug_status rank_pairs(struct row_search *it)
{
    const struct row_chain *chain = &it->chain;
    const struct program *program = chain->program;
    id_vec places = {0};
    VEC(uint64_t) keys = {0};
    uint32_t *sorted;
    for (uint32_t place = 1; place < chain->ops.count; place++) {
        const struct lowered *lowered = &program->ops[chain->ops.at[place]],
                             *pair = lowered->with_maker;
        const struct argument *wide = pair ? lowered->calls.at->arguments : NULL;
        if (!wide || chain->written_at[wide->value->id] != place - 1 ||
            chain->last_read_at[wide->value->id] != place)
            continue;
        struct row_span window =
            wide->spans ? wide->spans[pair->calls.at->rows / 2] : (struct row_span){0, 0};
        double saved = (double)(window.end - window.first) *
                       (wide->row_bytes - pair->calls.at->arguments->row_bytes);
        PUSH(it->pool, places, place);
        PUSH(it->pool, keys, bits_of(pair->work_of_call * pair->calls.at->rows / MAX(saved, 1)));
    }
    TRY(snug_sorted_ids(it->pool, keys.count, keys.at, &sorted));
    for (size_t i = 0; i < places.count; i++)
        PUSH(it->pool, it->pairs, places.at[sorted[i]]);
    return SNUG_OK;
}

bool snug_schedule_stretch(struct row_search *search, const struct row_stretch *stretch,
                           struct row_loop *loop)
{
    uint32_t taken = 0;
    FOR_EACH (const uint32_t, place, search->pairs)
        taken += search->is_paired[*place] =
            *place > stretch->first && *place < stretch->end && taken < stretch->pairs;
    if (taken < stretch->pairs ||
        !snug_schedule_loop(&search->chain, stretch->first, stretch->end, search->is_paired, loop))
        return false;
    loop->batch = MAX(stretch->batch, 1);
    return true;
}

static double whole_work_of(const struct row_chain *chain, uint32_t first, uint32_t end)
{
    double work = 0;
    for (uint32_t place = first; place < end; place++)
        work += chain->program->ops[chain->ops.at[place]].whole_work;
    return work;
}

/* A pair alone may also make all of its rows in one call, and so none twice. */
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

/* With `floor`, those with pairs instead: only where they may get below it. */
static snug_status add_loops_from(struct row_search *it, uint32_t first, uint64_t floor)
{
    const struct row_chain *chain = &it->chain;
    uint32_t count = (uint32_t)chain->ops.count;
    struct row_stage stages[MAX_STAGES];
    struct row_loop loop = {.stages = stages};
    for (uint32_t end = first + 1; end <= MIN(count, first + (floor ? LONGEST_PAIRED : MAX_STAGES));
         end++) {
        struct row_stretch stretch = {.first = first, .end = end, .pairs = floor > 0};
        if (!snug_can_stream(chain->program, chain->ops.at[end - 1]))
            break;
        if (end == first + 1 || (floor && end < count && chain->before[end] > floor))
            continue;
        for (; snug_schedule_stretch(it, &stretch, &loop); stretch.pairs += 1 + stretch.pairs / 4) {
            TRY(add_batches(it, stretch, &loop));
            if (!floor)
                break;
        }
    }
    return SNUG_OK;
}

static int by_first_place(const void *a, const void *b)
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
        TRY(add_loops_from(search, first, 0));
    }
    uint64_t floor = search->pairs.count ? snug_lowest_ceiling(search) : 0;
    for (uint32_t first = 0; floor && first < count; first++)
        if (chain->before[first] <= floor)
            TRY(add_loops_from(search, first, floor));
    snug_sort(search->stretches.at, search->stretches.count, sizeof *search->stretches.at,
              by_first_place);
    return SNUG_OK;
}
