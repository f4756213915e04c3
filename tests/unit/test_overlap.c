/* The formulas for distances, against a trace of every read and write. */
#include "ops/overlap.h"
#include "support/testing.h"

enum {
    ROUNDS = 3000,
    MOST_EVENTS = 1 << 20,
    MOST_ELEMENTS = 1 << 14
};

/* Offsets count elements. */
struct trace {
    struct event {
        bool is_write;
        int64_t offset;
    } events[MOST_EVENTS];
    size_t count;
};

static struct trace trace;

static void note(bool is_write, int64_t offset)
{
    REQUIRE(trace.count < MOST_EVENTS && offset >= 0 && offset < MOST_ELEMENTS, "a bad trace");
    trace.events[trace.count++] = (struct event){is_write, offset};
}

static bool corrupts(int64_t distance)
{
    static bool overwritten[MOST_ELEMENTS];
    memset(overwritten, 0, sizeof overwritten);
    for (const struct event *event = trace.events; event < trace.events + trace.count; event++) {
        if (!event->is_write && overwritten[event->offset])
            return true;
        if (event->is_write && event->offset >= distance)
            overwritten[event->offset - distance] = true;
    }
    return false;
}

static void require_safe_and_least(int64_t distance, uint64_t *random)
{
    for (int64_t more = 0; more < 8; more++)
        REQUIRE(!corrupts(distance + (more < 4 ? more : pick(random, 200))),
                "%" PRId64 " is unsafe", distance);
    REQUIRE(!distance || corrupts(distance - 1), "%" PRId64 " is not the least", distance);
}

static int64_t from_one_to(uint64_t *random, uint64_t most)
{
    return 1 + (int64_t)pick(random, most);
}

/* Also with more padding, and more outputs, than any format gives. */
static struct window_axis random_window(uint64_t *random)
{
    struct window_axis window;
    window.inputs = from_one_to(random, 8);
    window.outputs = from_one_to(random, 8);
    window.taps = from_one_to(random, 4);
    window.stride = from_one_to(random, 3);
    window.dilation = from_one_to(random, 4);
    window.padding = pick(random, 7);
    return window;
}

static int64_t tap_at(const struct window_axis *window, int64_t output, int64_t tap)
{
    int64_t input = output * window->stride - window->padding + tap * window->dilation;
    return input < window->inputs ? input : -1;
}

static void read_window(const struct sliding *sliding, int64_t pixel, int64_t first, int64_t count)
{
    const struct window_axis *rows = &sliding->rows, *columns = &sliding->columns;
    int64_t batch = pixel / columns->outputs / rows->outputs;
    for (int64_t tap = 0; tap < rows->taps * columns->taps; tap++) {
        int64_t y = tap_at(rows, pixel / columns->outputs % rows->outputs, tap / columns->taps),
                x = tap_at(columns, pixel % columns->outputs, tap % columns->taps);
        int64_t source = (batch * rows->inputs + y) * columns->inputs + x;
        for (int64_t channel = first; MIN(x, y) >= 0 && channel < first + count; channel++)
            note(false, source * sliding->input_channels + channel);
    }
}

enum style {
    CHANNEL_BY_CHANNEL,
    WINDOW_COPIED_FIRST,
    SUMMED_IN_THE_OUTPUT
};

static void trace_sliding(const struct sliding *sliding, int64_t groups, enum style style)
{
    int64_t pixels = sliding->batches * sliding->rows.outputs * sliding->columns.outputs;
    int64_t channels = sliding->output_channels, group = sliding->input_channels / groups;
    trace.count = 0;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        if (style == WINDOW_COPIED_FIRST)
            read_window(sliding, pixel, 0, sliding->input_channels);
        for (int64_t channel = 0; channel < channels; channel++) {
            if (style == CHANNEL_BY_CHANNEL)
                read_window(sliding, pixel, channel / (channels / groups) * group, group);
            note(true, pixel * channels + channel);
        }
        if (style == SUMMED_IN_THE_OUTPUT)
            read_window(sliding, pixel, 0, sliding->input_channels);
    }
}

TEST(a_sliding_window_gets_the_least_safe_distance)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        uint64_t random = seed;
        struct sliding sliding;
        int64_t groups = from_one_to(&random, 3);
        enum style style = (enum style)(seed % 3);
        sliding.batches = from_one_to(&random, 3);
        sliding.rows = random_window(&random);
        sliding.columns = random_window(&random);
        sliding.input_channels = groups * from_one_to(&random, 4);
        sliding.output_channels = groups * from_one_to(&random, 4);
        sliding.element_bytes = 1 << pick(&random, 3);
        trace_sliding(&sliding, groups, style);
        int64_t gain = style == CHANNEL_BY_CHANNEL     ? snug_channel_gain(&sliding, groups)
                       : style == SUMMED_IN_THE_OUTPUT ? sliding.output_channels
                                                       : 0;
        int64_t distance = (int64_t)snug_sliding_distance(&sliding, gain);
        assert_int_equal(distance % sliding.element_bytes, 0);
        require_safe_and_least(distance / sliding.element_bytes, &random);
    }
}

/* What the loops skip in the output is filled in as they pass, like padding. */
static void trace_loops(struct loop_nest nest, int64_t *filled)
{
    if (!nest.depth) {
        while (*filled < nest.written)
            note(true, (*filled)++);
        note(false, nest.first_read);
        return;
    }
    for (int64_t turn = 0; turn < nest.loops->turns; turn++)
        trace_loops((struct loop_nest){nest.written + turn * nest.loops->output_step,
                                       nest.first_read + turn * nest.loops->input_step,
                                       nest.loops + 1, nest.depth - 1},
                    filled);
}

TEST(a_nest_of_loops_gets_the_least_safe_distance)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        uint64_t random = seed;
        struct loop loops[4];
        struct loop_nest nest = {.loops = loops, .depth = pick(&random, COUNT_OF(loops) + 1)};
        int64_t inner = 1, filled = 0;
        nest.written = pick(&random, 20);
        nest.first_read = pick(&random, 20);
        for (size_t i = nest.depth; i-- > 0;) {
            loops[i].turns = from_one_to(&random, 4);
            loops[i].output_step = inner + pick(&random, 3);
            loops[i].input_step = (int64_t)pick(&random, 40) - 8;
            inner = loops[i].turns * loops[i].output_step;
            nest.first_read += MAX(0, -loops[i].input_step) * (loops[i].turns - 1);
        }
        trace.count = 0;
        trace_loops(nest, &filled);
        require_safe_and_least((int64_t)snug_nest_distance(nest), &random);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sliding_window_gets_the_least_safe_distance),
        cmocka_unit_test(a_nest_of_loops_gets_the_least_safe_distance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
