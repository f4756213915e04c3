/* Where to cut the chain into loops. Each stretch has an estimate of its live bytes, and a shortest
 * path covers the chain with those that pass a ceiling least. */
#include "base/sort.h"
#include "codegen/rows/loop.h"

struct row_search {
    const struct row_chain *chain;
    uint64_t (*peaks)[MAX_STAGES]; /* By the first place and the length less one; SNUG_UNSET if it
                                      is no loop. */
    struct pool *pool;
    life_vec lives;
    int64_t *changes; /* Of the live bytes, at each moment of a loop. */
    double *costs;
    uint32_t *lengths;
};

/* Of the buffers that are live just before a step, with views counted once. `rising` is by offset.
 */
static uint64_t bytes_before(const snug_plan *plan, const uint32_t *rising, uint32_t step,
                             const struct row_chain *chain)
{
    uint64_t bytes = 0, reached = 0;
    FOR_EACH_OF (const uint32_t, id, rising, plan->buffers.count) {
        const snug_buffer *buffer = &plan->buffers.at[*id];
        bool is_input = !step && buffer->tensor < chain->program->source->tensors.count &&
                        chain->written_at[buffer->tensor] == SNUG_NONE;
        if ((buffer->lower >= step && !(is_input && !buffer->lower)) || buffer->upper <= step)
            continue;
        uint64_t end = buffer->offset + buffer->size;
        bytes += end - MIN(MAX(reached, buffer->offset), end);
        reached = MAX(reached, end);
    }
    return bytes;
}

snug_status snug_survey_rows(struct pool *pool, struct row_chain *chain, const snug_plan *plan,
                             struct ids steps)
{
    const snug_graph *graph = chain->program->source;
    const struct region *main = &graph->regions.at[SNUG_MAIN_REGION];
    uint32_t count = (uint32_t)steps.count, *ops, *rising;
    bool keeps_inputs = plan->account.options.keep_inputs;
    uint64_t *offsets;
    NEW(pool, ops, count);
    for (uint32_t place = 0; place < count; place++)
        ops[place] = plan->steps.at[steps.at[place]].op;
    chain->ops = (struct ids){ops, count};
    NEW(pool, chain->written_at, graph->tensors.count);
    NEW(pool, chain->last_read_at, graph->tensors.count);
    NEW(pool, chain->before, count);
    memset(chain->written_at, 0xff, graph->tensors.count * sizeof *chain->written_at);
    for (uint32_t place = 0; place < count; place++) {
        const struct op *op = &graph->ops.at[chain->ops.at[place]];
        for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
            if (!is_value(graph, operand_at(op, i)))
                continue;
            chain->last_read_at[operand_at(op, i)] = place;
            if (i >= op->inputs.count)
                chain->written_at[operand_at(op, i)] = place;
        }
    }
    FOR_EACH (const uint32_t, output, main->outputs)
        chain->last_read_at[*output] = count;
    FOR_EACH (const uint32_t, input, main->inputs)
        chain->last_read_at[*input] = keeps_inputs ? count : chain->last_read_at[*input];
    NEW(pool, offsets, plan->buffers.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        offsets[i] = plan->buffers.at[i].offset;
    TRY(snug_sorted_ids(pool, plan->buffers.count, offsets, &rising));
    for (uint32_t place = 0; place < count; place++)
        chain->before[place] = bytes_before(plan, rising, steps.at[place], chain);
    return SNUG_OK;
}

static uint64_t scratch_of(const struct program *program, uint32_t op)
{
    uint64_t bytes = 0;
    FOR_EACH (const uint32_t, id, program->ops[op].scratch)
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
    return chain->before[place] + made - MIN(MAX(viewed, trailed), made) + scratch_of(program, id);
}

static bool is_listed(const life_vec *lives, const struct value *value)
{
    for (size_t i = 0; i < lives->count; i++)
        if (lives->at[i].value == value)
            return true;
    return false;
}

static int64_t most_live(const struct row_search *it, int32_t moments)
{
    int64_t live = 0, most = 0;
    memset(it->changes, 0, ((size_t)moments + 1) * sizeof *it->changes);
    FOR_EACH (const struct row_life, row, it->lives) {
        it->changes[row->birth] += row->bytes;
        it->changes[row->death] -= row->bytes;
    }
    for (int32_t moment = 0; moment < moments; moment++) {
        live += it->changes[moment];
        most = MAX(most, live);
    }
    return most;
}

static snug_status ask_room(struct row_search *it, struct row_loop *loop)
{
    it->lives.count = 0;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count)
        if (stage->is_inner)
            TRY(snug_list_made_rows(it->pool, it->chain->program, loop, stage, &it->lives));
    loop->room = (uint64_t)most_live(it, loop->turns * (int32_t)loop->count);
    return SNUG_OK;
}

/* The inputs and outputs must also lie apart by their safe distance, but that seldom decides it. */
static snug_status find_peak_of_loop(struct pool *pool, struct row_search *it, uint32_t first,
                                     const struct row_loop *loop, uint64_t *peak)
{
    const struct row_chain *chain = it->chain;
    const struct program *program = chain->program;
    int32_t moments = loop->turns * (int32_t)loop->count;
    int64_t live = (int64_t)chain->before[first];
    it->lives.count = 0;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count)
        FOR_EACH (const uint32_t, id, program->source->ops.at[stage->op].inputs)
            if (is_value(program->source, *id) && chain->written_at[*id] - first >= loop->count &&
                chain->last_read_at[*id] < first + loop->count &&
                !is_listed(&it->lives, program->values.at[*id]))
                TRY(snug_list_given_rows(pool, program, loop, program->values.at[*id], &it->lives));
    FOR_EACH (const struct row_life, row, it->lives)
        live -= row->bytes;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        live += (int64_t)scratch_of(program, stage->op);
        TRY(snug_list_made_rows(pool, program, loop, stage, &it->lives));
    }
    *peak = MAX(chain->before[first], (uint64_t)MAX(live + most_live(it, moments), 0));
    return SNUG_OK;
}

snug_status snug_start_row_search(struct pool *pool, const struct row_chain *chain,
                                  struct row_search **search)
{
    uint32_t count = (uint32_t)chain->ops.count;
    struct row_stage stages[MAX_STAGES];
    struct row_loop loop = {.stages = stages};
    struct row_search *it;
    NEW(pool, it, 1);
    NEW(pool, it->peaks, count);
    NEW(pool, it->costs, count + 1);
    NEW(pool, it->lengths, count + 1);
    NEW(pool, it->changes, MAX_MOMENTS + 1);
    it->chain = chain;
    it->pool = pool;
    memset(it->peaks, 0xff, count * sizeof *it->peaks);
    for (uint32_t first = 0; first < count; first++) {
        it->peaks[first][0] = peak_of_whole(chain, first);
        for (uint32_t end = first + 2; snug_can_stream(chain->program, chain->ops.at[first]) &&
                                       end <= MIN(count, first + MAX_STAGES);
             end++) {
            if (!snug_can_stream(chain->program, chain->ops.at[end - 1]) ||
                !snug_schedule_loop(chain, first, end, &loop))
                break;
            TRY(find_peak_of_loop(pool, it, first, &loop, &it->peaks[first][end - first - 1]));
        }
    }
    *search = it;
    return SNUG_OK;
}

static uint64_t least_peak(const struct row_search *search)
{
    double *least = search->costs;
    least[0] = 0;
    for (uint32_t end = 1; end <= search->chain->ops.count; end++) {
        least[end] = 1e300;
        for (uint32_t length = 1; length <= MIN(end, MAX_STAGES); length++)
            least[end] = MIN(least[end], MAX(least[end - length],
                                             (double)search->peaks[end - length][length - 1]));
    }
    return (uint64_t)least[search->chain->ops.count];
}

/* Each loop and each operator in one costs a little, which decides only where bytes do not. */
static double cost_of(uint64_t peak, double ceiling, int power, uint32_t length)
{
    double share = (double)peak / ceiling, weight = power ? 1e3 : share > 1 ? 1e9 : 0;
    for (int i = 0; i < power; i++)
        weight *= share;
    return weight * length + (length > 1 ? length + 1 : 0);
}

snug_status snug_cover_with_loops(struct pool *pool, struct row_search *search, struct row_aim aim,
                                  unit_vec *units)
{
    const struct row_chain *chain = search->chain;
    uint32_t count = (uint32_t)chain->ops.count;
    double ceiling = (double)MAX(least_peak(search), 1) * aim.ceiling;
    search->costs[count] = 0;
    for (uint32_t first = count; first-- > 0;) {
        search->costs[first] = 1e300;
        for (uint32_t length = 1; length <= MIN(count - first, MAX_STAGES); length++) {
            uint64_t peak = search->peaks[first][length - 1];
            double cost = search->costs[first + length] + cost_of(peak, ceiling, aim.power, length);
            if (peak != SNUG_UNSET && cost < search->costs[first])
                search->costs[first] = cost, search->lengths[first] = length;
        }
    }
    for (uint32_t first = 0; first < count; first += search->lengths[first]) {
        uint32_t end = first + search->lengths[first];
        struct row_loop *loop = NULL;
        if (end > first + 1) {
            NEW(pool, loop, 1);
            NEW(pool, loop->stages, end - first);
            snug_schedule_loop(chain, first, end, loop);
            if (aim.asks_room)
                TRY(ask_room(search, loop));
        }
        PUSH(pool, *units, (struct unit){chain->ops.at[end - 1], loop});
    }
    return SNUG_OK;
}
