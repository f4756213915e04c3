/* Replays MicroInterpreter::AllocateTensors on sizes alone. The tail grows down from an end that is
 * aligned to 16, so its size is all that its alignment depends on. */
#include "formats/tflite/arena/arena.h"

const struct runtime_sizes snug_tflite_sizes[ABI_COUNT] = {
    [ABI_ARM] = {116, 8, 8, 12, 32, 12, 24, 12, 20, 32, 12},
    [ABI_32] = {116, 8, 8, 12, 32, 12, 24, 12, 20, 40, 12},
    [ABI_64] = {216, 16, 16, 24, 64, 16, 32, 16, 40, 64, 24}};

struct setup {
    struct pool *pool;
    const struct lite *lite;
    const struct runtime_sizes *sizes;
    enum abi abi;
    const uint32_t *order;
    struct footprint *footprints; /* For each operator. */
    uint64_t *requests;           /* Likewise: how many buffers of scratch it asks for. */
    uint32_t *variable_of;        /* For each tensor: one more than the variable that it names. */
    bool *is_allocated;           /* For each variable. */
    uint32_t variable_count;
    uint64_t request_count, tail, peak;
};

static void allocate(struct setup *setup, uint64_t bytes, uint64_t alignment)
{
    setup->tail = round_up(MIN(saturating_add(setup->tail, bytes), MAX_BYTES), alignment);
}

static void allocate_array(struct setup *setup, uint64_t count, uint64_t bytes)
{
    allocate(setup, count * bytes, pointer_bytes(setup->abi));
}

/* The head starts with the list of requests. */
static uint64_t requests_bytes(const struct setup *setup)
{
    return (setup->request_count + SPARE_REQUESTS) * setup->sizes->request;
}

static void start(struct setup *setup)
{
    const struct runtime_sizes *sizes = setup->sizes;
    allocate_array(setup, 1, sizes->allocators);
    if (setup->variable_count) {
        allocate(setup, sizes->variables, ARENA_ALIGNMENT);
        allocate(setup, (uint64_t)setup->variable_count * sizes->variable, ARENA_ALIGNMENT);
    }
    allocate_array(setup, 1, sizes->options_allocator);
    allocate_array(setup, setup->lite->subgraphs.count, sizes->subgraph);
    allocate_array(setup, setup->lite->tensors.count, sizes->tensor);
    allocate_array(setup, setup->lite->ops.count, sizes->node);
}

/* A variable gets its memory from the first operator that assigns to it. */
static uint64_t first_assignment(struct setup *setup, const struct lite_op *op)
{
    uint32_t variable =
        op->code == OP_ASSIGN_VARIABLE && op->inputs.count && op->inputs.at[0] != SNUG_NONE
            ? setup->variable_of[op->inputs.at[0]]
            : 0;
    if (!variable || setup->is_allocated[variable - 1])
        return 0;
    setup->is_allocated[variable - 1] = true;
    return snug_tflite_operand(setup->lite, op->inputs, 1)->bytes;
}

/* Each phase goes through all operators before the next starts. */
static void set_up_kernels(struct setup *setup)
{
    size_t count = setup->lite->ops.count;
    FOR_EACH_OF (const uint32_t, op, setup->order, count)
        allocate(setup, setup->footprints[*op].options, setup->footprints[*op].options_alignment);
    FOR_EACH_OF (const uint32_t, op, setup->order, count)
        if (setup->footprints[*op].init)
            allocate(setup, setup->footprints[*op].init, ARENA_ALIGNMENT);
    FOR_EACH_OF (const uint32_t, op, setup->order, count) {
        const struct footprint *footprint = &setup->footprints[*op];
        uint64_t kept =
            saturating_add(footprint->prepare, first_assignment(setup, &setup->lite->ops.at[*op]));
        if (kept)
            allocate(setup, kept, ARENA_ALIGNMENT);
        setup->peak = MAX(setup->peak, requests_bytes(setup) + footprint->temporary + setup->tail);
        setup->request_count += setup->requests[*op] + footprint->empty_requests;
    }
}

static void plan_head(struct setup *setup, bool keeps_own_plan)
{
    const struct lite *lite = setup->lite;
    uint64_t buffers = setup->request_count;
    allocate_array(setup, setup->request_count, pointer_bytes(setup->abi));
    for (uint32_t t = 0; t < lite->tensors.count; t++) {
        const struct lite_tensor *tensor = &lite->tensors.at[t];
        bool is_planned =
            snug_tflite_is_planned(tensor, keeps_own_plan ? own_offset_of(lite, t) : SNUG_UNSET);
        buffers += is_planned;
        if (tensor->is_variable && !is_planned)
            allocate(setup, (uint64_t)exact_bytes(tensor), ARENA_ALIGNMENT);
    }
    uint64_t lists = requests_bytes(setup) + lite->subgraphs.count * pointer_bytes(setup->abi) +
                     (lite->tensors.count + setup->request_count) * setup->sizes->allocation_info;
    setup->peak =
        MAX(setup->peak, round_up(lists, ARENA_ALIGNMENT) + buffers * PLANNER_ENTRY_BYTES +
                             round_up(setup->tail, ARENA_ALIGNMENT));
}

static void allocate_io(struct setup *setup, struct ids ends)
{
    allocate(setup, ends.count * pointer_bytes(setup->abi), ARENA_ALIGNMENT);
    for (size_t i = 0; i < ends.count; i++)
        allocate_array(
            setup, 1,
            snug_tflite_description_bytes(snug_tflite_operand(setup->lite, ends, i), setup->abi));
}

static snug_status measure_kernels(struct setup *setup, const snug_model *model,
                                   const struct firmware *firmware, struct own_data *data,
                                   snug_error *err)
{
    const struct lite *lite = setup->lite;
    struct flatbuffer file = lite->file;
    request_vec scratch = {0};
    NEW(setup->pool, setup->footprints, lite->ops.count);
    NEW(setup->pool, setup->requests, lite->ops.count);
    TRY(snug_tflite_list_scratch(setup->pool, lite, firmware->variant, false, &scratch, err));
    FOR_EACH (const struct scratch_request, request, scratch)
        setup->requests[request->op]++;
    for (size_t op = lite->ops.count; op-- > 0;) {
        setup->footprints[op] = snug_tflite_footprint(
            &(struct call){lite, &file, &lite->ops.at[op], firmware->variant}, firmware);
        if (!setup->footprints[op].is_known)
            data->unknown = model->graph->ops.at[op].type;
    }
    /* Such a model needs a build whose structures are larger. */
    FOR_EACH (const struct lite_tensor, tensor, lite->tensors)
        data->unknown =
            tensor->is_compressed && !data->unknown ? COMPRESSION_METADATA : data->unknown;
    return SNUG_OK;
}

snug_status snug_tflite_measure_arena(struct pool *pool, const snug_model *model, const char *cpu,
                                      const char *kernels, const snug_plan *plan,
                                      struct own_data *data, snug_error *err)
{
    const struct lite *lite = model->details;
    struct firmware firmware;
    uint32_t *order;
    TRY(snug_tflite_find_firmware(cpu, kernels, &firmware, err));
    TRY(snug_tflite_order_of(pool, lite, plan ? plan : &(snug_plan){0}, &order));
    struct setup setup = {pool, lite, &snug_tflite_sizes[firmware.abi], firmware.abi,
                          .order = order};
    *data = (struct own_data){0};
    TRY(measure_kernels(&setup, model, &firmware, data, err));
    TRY(snug_tflite_number_variables(pool, lite, &setup.variable_of, &setup.variable_count));
    NEW(pool, setup.is_allocated, setup.variable_count);
    start(&setup);
    set_up_kernels(&setup);
    plan_head(&setup, !plan || plan->account.layout == LAYOUT_OWN);
    allocate_io(&setup, lite->subgraphs.at[0].inputs);
    allocate_io(&setup, lite->subgraphs.at[0].outputs);
    data->tail = round_up(setup.tail, ARENA_ALIGNMENT);
    data->setup = round_up(setup.peak, ARENA_ALIGNMENT);
    return SNUG_OK;
}
