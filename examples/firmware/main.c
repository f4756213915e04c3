/* All that a runtime does to follow a plan: one arena, and a loop over the header's steps. */
#define MODEL_WITH_BUFFERS
#include "board.h"
#include "kernels.h"
#include "model.h"
#include "plan.h"

static _Alignas(MODEL_ARENA_ALIGNMENT) int8_t arena[MODEL_TENSOR_BYTES];

static int8_t *address_of(long buffer)
{
    return buffer < 0 ? NULL : arena + model_buffers[buffer].offset;
}

/* Returns a hash of the step's result, so that runs can be compared in every tensor. */
static uint32_t run_step(const struct model_step *step)
{
    const long *operands = model_operands + step->first_operand;
    const int8_t *inputs[MAX_INPUTS] = {NULL};
    int8_t *output = address_of(operands[step->reads]);
    for (size_t i = 0; i < step->reads && i < MAX_INPUTS; i++)
        inputs[i] = address_of(operands[i]);
    run_operator(step->op, inputs, output);

    uint32_t hash = (uint32_t)step->op;
    for (int32_t i = 0, count = operator_output(step->op).count; i < count; i++)
        hash = (hash ^ (uint8_t)output[i]) * 16777619;
    return hash;
}

int main(void)
{
    uint32_t checksum = 0;
    size_t pixels = (size_t)model_input().count, scores = (size_t)model_output().count;
    for (size_t i = 0; i < pixels; i++) /* In place of a camera. */
        arena[MODEL_INPUT_0_OFFSET + i] = (int8_t)(i * i % 251);
    for (size_t i = 0; i < MODEL_STEP_COUNT; i++)
        checksum += run_step(&model_steps[i]);

    print("arena: ");
    print_number(sizeof arena);
    print("\noutput:");
    for (size_t i = 0; i < scores; i++) {
        print(" ");
        print_number(arena[MODEL_OUTPUT_0_OFFSET + i]);
    }
    print("\nchecksum: ");
    print_number(checksum);
    print("\n");
    return 0;
}
