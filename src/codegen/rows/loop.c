/* Gives each stage of a loop its period and delay, so that few rows are live at once. */
#include "codegen/rows/loop.h"

#include "codegen/kernels/turns.h"

enum {
    /* It has many divisors, as a stage that makes more rows than it reads needs a shorter one. */
    FIRST_PERIOD = 48,
    LONGEST_PERIOD = 1 << 14
};

struct row_scheduler {
    const struct row_chain *chain;
    struct row_loop *loop;
    uint32_t first, end;
    uint8_t stage_at[MAX_STAGES]; /* For each position, counted from `first`. */
};

static const struct argument *written_by(const struct program *program, uint32_t op,
                                         const struct lowered *lowered)
{
    const struct value *output = program->values.at[program->graph->ops.at[op].outputs.at[0]];
    FOR_EACH_ARGUMENT (argument, lowered)
        if (argument->value == output)
            return argument;
    return NULL;
}

bool snug_can_stream(const struct program *program, uint32_t id)
{
    const struct op *op = &program->graph->ops.at[id];
    const struct lowered *lowered = &program->ops[id];
    if (!lowered->calls.count || op->outputs.count != 1 ||
        !is_value(program->graph, op->outputs.at[0]) ||
        ((op->has_effects || lowered->has_effects) && !lowered->has_own_state))
        return false;
    const struct argument *written = written_by(program, id, lowered);
    bool has_rows = false;
    if (!written)
        return false;
    FOR_EACH_ARGUMENT (argument, lowered) {
        if (call->rows != lowered->calls.at->rows ||
            (argument->value->is_state && !lowered->has_own_state) ||
            (argument->value == written->value &&
             (!argument->spans != !written->spans || argument->row_bytes != written->row_bytes)))
            return false;
        has_rows |= argument->spans != NULL;
    }
    return has_rows && lowered->calls.at->rows > 1;
}

/* The earlier stage that makes the argument, or NULL. */
static struct row_stage *producer_of(const struct row_scheduler *it, uint32_t reader,
                                     const struct argument *argument)
{
    uint32_t id = argument->value->id;
    uint32_t position =
        id < it->chain->program->graph->tensors.count ? it->chain->written_at[id] : SNUG_NONE;
    if (position < it->first || position >= it->end || it->stage_at[position - it->first] >= reader)
        return NULL;
    return &it->loop->stages[it->stage_at[position - it->first]];
}

/* The last stage that reads the tensor, or the number of stages if it outlasts the loop. */
static uint32_t last_reader(const struct row_scheduler *it, const struct value *value)
{
    uint32_t position = it->chain->last_read_at[value->id];
    return position < it->end ? it->stage_at[position - it->first] : it->loop->count;
}

/* The reader's rows that touch the operand, from the first to the last. */
static struct row_span rows_that_read(const struct row_stage *reader,
                                      const struct argument *argument)
{
    struct row_span rows = {0, reader->rows};
    while (rows.first < rows.end &&
           argument->spans[rows.first].first >= argument->spans[rows.first].end)
        rows.first++;
    while (rows.first < rows.end &&
           argument->spans[rows.end - 1].first >= argument->spans[rows.end - 1].end)
        rows.end--;
    return rows;
}

/* The period at which the reader keeps pace with the producer of its argument: a fraction of the
 * producer's if it upsamples, and otherwise that times its stride. */
static int32_t period_after(const struct row_stage *producer, const struct row_stage *reader,
                            const struct argument *argument)
{
    struct row_span rows = rows_that_read(reader, argument);
    int32_t count = rows.end - rows.first, middle = (rows.first + rows.end - 2) / 2;
    if (count < 2)
        return producer->period;
    int32_t read = MAX(argument->spans[rows.end - 1].end - argument->spans[rows.first].first, 1);
    if (3 * read < 2 * count && read + 2 < count)
        return MAX(producer->period / ((count + read / 2) / read), 1);
    int32_t stride = argument->spans[middle + 1].end - argument->spans[middle].end;
    stride = MAX(stride, argument->spans[middle + 1].first - argument->spans[middle].first);
    return (int32_t)MIN((int64_t)producer->period * MAX(stride, 1), LONGEST_PERIOD);
}

/* A root is a stage that reads no other stage's output. It keeps pace with an earlier reader of its
 * first input, or else spreads its rows over as many turns as the first stage. */
static int32_t period_of_root(const struct row_scheduler *it, uint32_t k)
{
    const struct row_stage *stages = it->loop->stages;
    const struct argument *own = stages[k].lowered->calls.at->arguments;
    struct row_stage unit = {.period = 1};
    for (uint32_t j = 0; own->spans && j < k; j++) {
        const struct argument *other = stages[j].lowered->calls.at->arguments;
        if (other->value == own->value && other->spans && other->row_bytes == own->row_bytes)
            return (int32_t)MIN(
                MAX((int64_t)stages[j].period * period_after(&unit, &stages[k], own) /
                        period_after(&unit, &stages[j], other),
                    1),
                LONGEST_PERIOD);
    }
    return MIN(FIRST_PERIOD * MAX((stages->rows + stages[k].rows / 2) / stages[k].rows, 1),
               LONGEST_PERIOD);
}

/* A root that skips the first rows of its input starts that much later. */
static int32_t delay_of_root(const struct row_stage *stage)
{
    const struct argument *input = stage->lowered->calls.at->arguments;
    if (!input->spans || input->value == stage->output || input->oldest[0] == INT32_MAX)
        return 0;
    int32_t stride = period_after(&(struct row_stage){.period = 1}, stage, input);
    return (int32_t)MIN((int64_t)input->oldest[0] / stride * stage->period, MAX_MOMENTS);
}

/* False if a stage cannot read another's output row by row. */
static bool set_periods(struct row_scheduler *it)
{
    struct row_stage *stages = it->loop->stages;
    int32_t divisor = 0;
    for (uint32_t k = 0; k < it->loop->count; k++) {
        FOR_EACH_ARGUMENT (argument, stages[k].lowered) {
            const struct row_stage *producer = producer_of(it, k, argument);
            if (producer &&
                (!producer->written->spans || !argument->spans || argument->row_step > 1 ||
                 argument->row_bytes != producer->written->row_bytes))
                return false;
            if (producer)
                stages[k].period =
                    MAX(stages[k].period, period_after(producer, &stages[k], argument));
        }
        if (!stages[k].period)
            stages[k].period = period_of_root(it, k);
        divisor = (int32_t)gcd((uint64_t)stages[k].period, (uint64_t)divisor);
    }
    FOR_EACH_OF (struct row_stage, stage, stages, it->loop->count)
        stage->period /= divisor;
    return true;
}

/* By how many turns the reader's delay must exceed the producer's, for every row to be ready. */
static int32_t lag_of(const struct row_stage *producer, const struct row_stage *reader,
                      const struct argument *argument)
{
    int32_t lag = INT32_MIN / 2;
    for (int32_t row = 0; row < reader->rows; row++)
        if (argument->spans[row].first < argument->spans[row].end)
            lag =
                MAX(lag, (argument->spans[row].end - 1) * producer->period - row * reader->period);
    return lag == INT32_MIN / 2 ? 0 : lag;
}

/* The first of the stage's rows that is due at the turn or later. */
static int32_t next_row(const struct row_stage *stage, int32_t turn)
{
    return rows_before(turn, stage->delay, stage->period, stage->rows);
}

/* The most rows of a stage's output that are live at once; 0 if it is stored whole. */
static int32_t live_rows_of(const struct row_scheduler *it, uint32_t producer)
{
    const struct row_stage *stages = it->loop->stages, *made = &stages[producer];
    uint32_t last = last_reader(it, made->output);
    int32_t most = 1;
    if (last >= it->loop->count || !made->written->spans)
        return 0;
    for (uint32_t k = producer + 1; k <= last; k++)
        FOR_EACH_ARGUMENT (argument, stages[k].lowered)
            for (int32_t row = 0; argument->value == made->output && row < made->rows; row++)
                most =
                    MAX(most, row + 1 - argument->oldest[next_row(&stages[k], turn_of(made, row))]);
    return most;
}

/* The live bytes of the inner tensors that a stage reads and writes. */
static uint64_t buffered_bytes(const struct row_scheduler *it, uint32_t k)
{
    const struct row_stage *stages = it->loop->stages;
    uint64_t bytes = (uint64_t)live_rows_of(it, k) * (uint64_t)stages[k].written->row_bytes;
    FOR_EACH_ARGUMENT (argument, stages[k].lowered) {
        const struct row_stage *producer = producer_of(it, k, argument);
        if (producer)
            bytes += (uint64_t)live_rows_of(it, (uint32_t)(producer - stages)) *
                     (uint64_t)argument->row_bytes;
    }
    return bytes;
}

/* Where two branches meet, the rows of the faster one must be buffered. Delaying one of its stages
 * buffers that stage's input instead of its output, which pays if the input is smaller. */
static void delay_if_smaller(struct row_scheduler *it, uint32_t k)
{
    struct row_stage *stages = it->loop->stages;
    int32_t early = stages[k].delay, late = INT32_MAX;
    uint32_t last = MIN(last_reader(it, stages[k].output), it->loop->count - 1);
    for (uint32_t reader = k + 1; reader <= last; reader++)
        FOR_EACH_ARGUMENT (argument, stages[reader].lowered)
            if (argument->value == stages[k].output)
                late =
                    MIN(late, stages[reader].delay - lag_of(&stages[k], &stages[reader], argument));
    if (late == INT32_MAX || late <= early)
        return;
    uint64_t before = buffered_bytes(it, k);
    stages[k].delay = late;
    stages[k].delay = buffered_bytes(it, k) <= before ? late : early;
}

static void set_delays(struct row_scheduler *it)
{
    struct row_loop *loop = it->loop;
    int32_t start = INT32_MAX;
    for (uint32_t k = 0; k < loop->count; k++) {
        int32_t delay = INT32_MIN;
        FOR_EACH_ARGUMENT (argument, loop->stages[k].lowered) {
            const struct row_stage *producer = producer_of(it, k, argument);
            if (producer)
                delay = MAX(delay, producer->delay + lag_of(producer, &loop->stages[k], argument));
        }
        loop->stages[k].delay = delay == INT32_MIN ? delay_of_root(&loop->stages[k]) : delay;
    }
    for (uint32_t k = loop->count; k-- > 0;) {
        delay_if_smaller(it, k);
        start = MIN(start, loop->stages[k].delay);
    }
    FOR_EACH_OF (struct row_stage, stage, loop->stages, loop->count) {
        stage->delay -= start;
        loop->turns = MAX(loop->turns, turn_of(stage, stage->rows - 1) + 1);
    }
}

bool snug_schedule_loop(const struct row_chain *chain, uint32_t first, uint32_t end,
                        const bool *is_paired, struct row_loop *loop)
{
    const struct program *program = chain->program;
    struct row_scheduler it = {chain, loop, first, end, {0}};
    *loop = (struct row_loop){.stages = loop->stages, .batch = 1};
    for (uint32_t position = first; position < end; position++) {
        bool is_pair = position + 1 < end && is_paired[position + 1];
        uint32_t first_op = is_pair ? chain->ops.at[position] : SNUG_NONE;
        it.stage_at[position - first] = (uint8_t)loop->count;
        position += is_pair;
        it.stage_at[position - first] = (uint8_t)loop->count;
        uint32_t op = chain->ops.at[position];
        const struct lowered *lowered = is_pair ? program->ops[op].with_maker : &program->ops[op];
        const struct argument *written = written_by(program, op, lowered);
        loop->stages[loop->count++] = (struct row_stage){.op = op,
                                                         .maker = first_op,
                                                         .lowered = lowered,
                                                         .rows = lowered->calls.at->rows,
                                                         .output = written->value,
                                                         .written = written};
    }
    if (!set_periods(&it))
        return false;
    set_delays(&it);
    FOR_EACH_OF (struct row_stage, stage, loop->stages, loop->count)
        stage->is_inner = stage->written->spans && chain->last_read_at[stage->output->id] < end;
    return (int64_t)loop->turns * loop->count <= MAX_MOMENTS;
}

double snug_work_of_loop(const struct program *program, const struct row_loop *loop)
{
    double work =
        moments_of(loop) * snug_instructions_of(program, loop->batch > 1 ? "batch" : "turn");
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count)
        work += stage->lowered->work + (calls_of(loop, stage) - 1) * stage->lowered->work_of_call;
    return work;
}

uint64_t snug_loop_distance(const struct row_loop *loop, const struct value *input, uint32_t stage)
{
    const struct row_stage *writer = &loop->stages[stage];
    int64_t distance = 0;
    for (uint32_t k = 0; k < loop->count; k++) {
        const struct row_stage *reader = &loop->stages[k];
        FOR_EACH_ARGUMENT (argument, reader->lowered) {
            for (int32_t row = 0; argument->value == input && row < writer->rows; row++) {
                /* A reader that runs before the writer has already finished this batch. */
                int32_t batch = turn_of(writer, row) / loop->batch + (k < stage);
                int32_t next = next_row(reader, batch * loop->batch);
                int64_t oldest = argument->oldest      ? argument->oldest[next]
                                 : next < reader->rows ? 0
                                                       : INT32_MAX;
                int64_t written = writer->written->spans
                                      ? (int64_t)(row + 1) * writer->written->row_bytes
                                      : writer->output->bytes;
                if (oldest != INT32_MAX)
                    distance = MAX(distance, written - oldest * argument->row_bytes);
            }
        }
    }
    return (uint64_t)distance;
}
