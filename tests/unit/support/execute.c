#include "support/execute.h"

#include "schedule/expand/expand.h"
#include "support/copier.h"

enum {
    MAX_MEMORIES = 8,
    RUNS = 3
};

struct machine {
    const snug_graph *graph;
    const snug_plan *plan;
    bool apart;
    uint32_t run;
    uint64_t digest, effects, draws;
    uint64_t *slots;     /* For each tensor: its offset when apart. */
    uint64_t *outside;   /* For each tensor: what it holds, if it is state outside the arena. */
    uint64_t *finished;  /* For each operator: how often it has run, reruns aside. */
    bool *spoils_inputs; /* May be NULL. */
    uint8_t *arenas[MAX_MEMORIES];
    struct copier copier;
};

struct operand {
    uint8_t *at;
    size_t size;
    uint32_t tensor;
};

static uint64_t offset_of(const struct machine *machine, const snug_buffer *buffer)
{
    return machine->apart ? machine->slots[buffer->tensor] : buffer->offset;
}

static struct operand operand(struct machine *machine, uint32_t id)
{
    const snug_buffer *buffer = snug_plan_get_buffer(machine->plan, id);
    if (!buffer)
        return (struct operand){machine->arenas[0], 0, SNUG_NONE};
    uint8_t *arena = machine->arenas[machine->apart ? 0 : buffer->memory];
    return (struct operand){arena + offset_of(machine, buffer), (size_t)buffer->size,
                            buffer->tensor};
}

static struct operand operand_for(struct machine *machine, snug_buffer_list list, uint32_t tensor)
{
    for (size_t i = 0; i < list.count; i++)
        if (operand(machine, list.at[i]).tensor == tensor)
            return operand(machine, list.at[i]);
    return operand(machine, SNUG_NONE);
}

static void fill(struct operand to, uint64_t seed)
{
    seed += to.tensor;
    for (size_t i = 0; i < to.size; i++)
        to.at[i] = (uint8_t)next_random(&seed);
}

static uint64_t hash_of(struct machine *machine, snug_buffer_list list, uint64_t hash)
{
    for (size_t i = 0; i < list.count; i++) {
        struct operand from = operand(machine, list.at[i]);
        for (size_t j = 0; j < from.size; j++)
            hash = next_random(&hash) + from.at[j];
    }
    return hash;
}

static uint64_t absorb(struct machine *machine, snug_buffer_list list, uint64_t hash)
{
    hash = hash_of(machine, list, hash);
    machine->digest += next_random(&(uint64_t){hash});
    return hash;
}

/* Writes to the output before reading, but not where the graph says that an input is safe. */
static void scribble(struct machine *machine, const struct op *op, const snug_step *step,
                     struct operand to)
{
    for (uint8_t *byte = to.at; byte < to.at + to.size; byte++) {
        bool spared = false;
        for (const snug_sharing *way = op->sharing; way && way < op->sharing + op->sharing_count;
             way++) {
            struct operand from = operand_for(machine, step->reads, way->input);
            int64_t distance = (intptr_t)to.at - (intptr_t)from.at,
                    tightest = snug_sharing_distance(machine->graph, way);
            spared |=
                way->output == to.tensor && (uintptr_t)byte - (uintptr_t)from.at < from.size &&
                (way->kind == SNUG_SHARING_TRAIL ? distance <= tightest : distance == tightest);
        }
        if (!spared)
            *byte = SCRIBBLE;
    }
}

/* What is in place is not written, as a copy may be reading it. */
static void move(uint8_t *to, const uint8_t *from, size_t size)
{
    if (to != from)
        memmove(to, from, size);
}

/* False if the output is no view. */
static bool copy_views(struct machine *machine, const struct op *op, const snug_step *step,
                       struct operand to)
{
    bool is_view = false;
    for (const snug_sharing *way = op->sharing; way && way < op->sharing + op->sharing_count;
         way++) {
        struct operand from = operand_for(machine, step->reads, way->input);
        if (way->kind != SNUG_SHARING_VIEW || way->output != to.tensor)
            continue;
        is_view = true;
        if (to.size <= from.size)
            move(to.at, from.at + way->bytes, to.size);
        else
            move(to.at + way->bytes, from.at, from.size);
    }
    return is_view;
}

static bool is_kept_as(const struct machine *machine, uint32_t tensor, snug_storage storage)
{
    return tensor != SNUG_NONE && machine->graph->tensors.at[tensor].storage == storage;
}

static uint64_t touch_state(struct machine *machine, struct ids tensors, uint64_t hash)
{
    for (size_t i = 0; i < tensors.count; i++) {
        if (is_kept_as(machine, tensors.at[i], SNUG_STORAGE_STATE))
            hash = next_random(&hash) + machine->effects;
        if (is_kept_as(machine, tensors.at[i], SNUG_STORAGE_EXTERNAL))
            hash =
                next_random(&hash) + (machine->effects << 32) + machine->outside[tensors.at[i]]++;
    }
    return hash;
}

/* What an operator sees beside its operands, so that a wrong order or a wrong rerun shows. */
static uint64_t surroundings(struct machine *machine, const struct op *op, const snug_step *step)
{
    uint64_t hash = step->op;
    machine->finished[step->op] += !step->is_rerun;
    for (size_t i = 0; i < op->after.count; i++)
        hash =
            next_random(&hash) + (machine->finished[op->after.at[i]] < machine->finished[step->op]);
    if (op->has_effects)
        hash = next_random(&hash) + machine->effects++;
    if (op->is_random)
        hash = next_random(&hash) + machine->draws++;
    return touch_state(machine, op->outputs, touch_state(machine, op->inputs, hash));
}

static void run_kernel(struct machine *machine, const struct op *op, const snug_step *step)
{
    uint64_t views = 0;
    REQUIRE(step->writes.count <= 64, "too many outputs to run");
    for (size_t i = 0; i < step->writes.count; i++)
        if (is_value(machine->graph, op->outputs.at[i]))
            scribble(machine, op, step, operand(machine, step->writes.at[i]));
    for (size_t i = 0; i < step->scratch.count; i++)
        scribble(machine, op, step, operand(machine, step->scratch.at[i]));
    /* A rerun shows in what others read of it. */
    uint64_t hash =
        (step->is_rerun ? hash_of : absorb)(machine, step->reads, surroundings(machine, op, step));
    for (size_t i = 0; i < step->writes.count; i++)
        views |= (uint64_t)copy_views(machine, op, step, operand(machine, step->writes.at[i])) << i;
    for (size_t i = 0; i < step->writes.count; i++)
        if (!(views >> i & 1))
            fill(operand(machine, step->writes.at[i]), hash);
    for (size_t i = 0; i < step->scratch.count; i++)
        fill(operand(machine, step->scratch.at[i]), hash);
    for (size_t i = 0; i < step->reads.count; i++)
        if (is_kept_as(machine, op->inputs.at[i], SNUG_STORAGE_STATE))
            fill(operand(machine, step->reads.at[i]), hash);
}

static void hand_over(struct machine *machine, const struct op *op, const uint32_t *from,
                      snug_buffer_list to)
{
    for (size_t i = 0; i < to.count && (machine->apart || op->binding == SNUG_BINDING_COPY); i++) {
        struct operand source = operand(machine, from[i]), target = operand(machine, to.at[i]);
        if (source.at != target.at || !source.size)
            memset(target.at, SCRIBBLE, target.size);
        move(target.at, source.at, MIN(source.size, target.size));
    }
}

static void run_block(struct machine *machine, const snug_block *block);

static void run_call(struct machine *machine, const struct op *op, const snug_step *step)
{
    const snug_block *blocks = machine->plan->blocks.at + step->first_block;
    absorb(machine, step->reads, surroundings(machine, op, step));
    if (op->control != SNUG_CONTROL_LOOP) {
        const snug_block *taken = blocks + (machine->run + step->op) % step->block_count;
        hand_over(machine, op, step->reads.at + first_argument(op), taken->inputs);
        run_block(machine, taken);
        hand_over(machine, op, taken->outputs.at, step->writes);
        return;
    }
    hand_over(machine, op, step->reads.at, blocks[0].inputs);
    hand_over(machine, op, step->reads.at, step->writes);
    run_block(machine, &blocks[0]);
    for (uint32_t turns = (machine->run + step->op) % RUNS; turns > 0; turns--) {
        hand_over(machine, op, step->writes.at, blocks[1].inputs);
        run_block(machine, &blocks[1]);
        hand_over(machine, op, blocks[1].outputs.at, step->writes);
        hand_over(machine, op, step->writes.at, blocks[0].inputs);
        run_block(machine, &blocks[0]);
    }
}

static void run_step(struct machine *machine, const snug_step *step)
{
    if (step->kind == SNUG_STEP_OP) {
        (step->block_count ? run_call : run_kernel)(machine, &machine->graph->ops.at[step->op],
                                                    step);
        return;
    }
    struct operand from = operand(machine, step->reads.at[0]),
                   to = operand(machine, step->writes.at[0]);
    (step->kind == SNUG_STEP_COPY ? start_copy : wait_for_copy)(
        &machine->copier, (struct copy){to.at, from.at, to.size});
}

static void run_block(struct machine *machine, const snug_block *block)
{
    const snug_step *steps = machine->plan->steps.at;
    for (uint32_t now = block->first_step; now < block->end_step; now = steps[now].end)
        run_step(machine, &steps[now]);
    absorb(machine, block->outputs, 0);
}

/* Each is exactly as large as its buffers need, so that a sanitizer sees any overrun. */
static void open_arenas(struct machine *machine)
{
    const snug_plan *plan = machine->plan;
    uint64_t sizes[MAX_MEMORIES] = {0};
    for (const snug_buffer *buffer = plan->buffers.at;
         buffer < plan->buffers.at + plan->buffers.count; buffer++) {
        REQUIRE(buffer->memory < MAX_MEMORIES, "too many memories to run");
        uint64_t *size = &sizes[machine->apart ? 0 : buffer->memory];
        *size = MAX(*size, offset_of(machine, buffer) + buffer->size);
    }
    for (size_t m = 0; m < MAX_MEMORIES; m++) {
        machine->arenas[m] = calloc(MAX(sizes[m], 1), 1);
        REQUIRE(machine->arenas[m], "out of memory");
    }
    for (uint32_t i = 0; i < plan->buffers.count; i++)
        if (is_constant(machine->graph, plan->buffers.at[i].tensor) && !plan->buffers.at[i].is_copy)
            fill(operand(machine, i), 0);
}

static uint64_t execute(struct machine machine)
{
    const snug_block *entry = &machine.plan->blocks.at[0];
    size_t tensors = machine.graph->tensors.count;
    machine.slots = calloc(2 * tensors + machine.graph->ops.count + 1, sizeof *machine.slots);
    REQUIRE(machine.slots, "out of memory");
    machine.outside = machine.slots + tensors;
    machine.finished = machine.outside + tensors;
    for (size_t t = 1; t < tensors; t++)
        machine.slots[t] = machine.slots[t - 1] + machine.graph->tensors.at[t - 1].bytes;
    open_arenas(&machine);
    for (machine.run = 0; machine.run < RUNS; machine.run++) {
        for (size_t i = 0; i < entry->inputs.count; i++)
            if (!is_constant(machine.graph, operand(&machine, entry->inputs.at[i]).tensor))
                fill(operand(&machine, entry->inputs.at[i]), 1000 * (uint64_t)machine.run);
        uint64_t inputs = hash_of(&machine, entry->inputs, 0);
        run_block(&machine, entry);
        if (machine.spoils_inputs)
            *machine.spoils_inputs |= hash_of(&machine, entry->inputs, 0) != inputs;
    }
    stop_copier(&machine.copier);
    free(machine.slots);
    for (size_t m = 0; m < MAX_MEMORIES; m++)
        free(machine.arenas[m]);
    return machine.digest;
}

uint64_t execute_plan(const snug_graph *graph, const snug_plan *plan)
{
    return execute((struct machine){.graph = graph, .plan = plan});
}

uint64_t execute_with_late_copies(const snug_graph *graph, const snug_plan *plan)
{
    return execute((struct machine){.graph = graph, .plan = plan, .copier.is_late = true});
}

bool leaves_inputs_intact(const snug_graph *graph, const snug_plan *plan)
{
    bool spoils = false;
    execute((struct machine){
        .graph = graph, .plan = plan, .spoils_inputs = &spoils, .copier.is_late = true});
    return !spoils;
}

uint64_t execute_apart(const snug_graph *graph, const snug_plan *plan)
{
    return execute((struct machine){.graph = graph, .plan = plan, .apart = true});
}

uint64_t execute_as_given(const snug_graph *graph)
{
    struct pool pool = snug_pool(NULL);
    snug_plan *steps;
    OK(snug_plan_create(NULL, &steps));
    OK(snug_expand(&pool, graph, NULL, false, steps, &(tie_vec){0}));
    uint64_t digest = execute_apart(graph, steps);
    snug_plan_destroy(steps);
    snug_pool_free(&pool);
    return digest;
}

uint64_t execute_unplanned(const snug_graph *graph)
{
    snug_graph placed = *graph;
    placed.places_constants = true;
    return execute_as_given(&placed);
}
