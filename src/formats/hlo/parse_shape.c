/* Parses a shape and computes its size, or infers the shape where the text leaves it out. */
#include "base/arith.h"
#include "formats/hlo/opcodes.h"
#include "formats/hlo/scan.h"

enum {
    POINTER_BYTES = 8,
    DYNAMIC_SIZE_BYTES = 4
};

struct hlo_array {
    int64_t dimensions[MAX_RANK];
    uint64_t minor_to_major[MAX_RANK], tile[MAX_RANK];
    size_t rank, layout_rank, tile_rank;
    uint64_t bits, tail_alignment, memory_space, prefix_bytes;
    bool is_dynamic;
};

bool snug_hlo_at_shape(const struct scanner *scanner)
{
    const char *end = snug_hlo_skip_word(scanner->at);
    return *scanner->at == '(' ||
           (end > scanner->at &&
            (*end == '[' || (*end == '(' && end == scanner->at + 1 && *scanner->at == 'b')));
}

static snug_status read_numbers(struct scanner *scanner, uint64_t *numbers, size_t *count)
{
    for (*count = 0; is_digit(*scanner->at) || *scanner->at == '*'; take(scanner, ',')) {
        if (*count == MAX_RANK)
            return BAD_HLO(scanner, scanner->at, "a shape has at most %d dimensions", MAX_RANK);
        numbers[*count] = 0; /* A star joins the dimension to the next. */
        if (!take(scanner, '*'))
            TRY(snug_hlo_number(scanner, &numbers[*count]));
        ++*count;
    }
    return SNUG_OK;
}

static snug_status skip_groups(struct scanner *scanner)
{
    for (size_t depth = 0; *scanner->at == '(' || depth; advance_to(scanner, scanner->at + 1)) {
        if (!*scanner->at)
            return snug_hlo_expected(scanner, "')'");
        depth += *scanner->at == '(';
        depth -= *scanner->at == ')';
    }
    return SNUG_OK;
}

static snug_status read_layout_field(struct scanner *scanner, struct hlo_array *array)
{
    const char *letter = scanner->at,
               *open = letter + strspn(letter, "#*ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (open == letter || *open != '(')
        return snug_hlo_expected(scanner, "a layout's field, such as T(8,128) or S(1),");
    uint64_t *number = *letter == 'E'   ? &array->bits
                       : *letter == 'L' ? &array->tail_alignment
                       : *letter == 'S' ? &array->memory_space
                       : *letter == 'M' ? &array->prefix_bytes
                                        : NULL;
    advance_to(scanner, open);
    if (open == letter + 1 && (number || *letter == 'T')) {
        take(scanner, '(');
        TRY(number ? snug_hlo_number(scanner, number)
                   : read_numbers(scanner, array->tile, &array->tile_rank));
        TRY(snug_hlo_expect(scanner, ')'));
    }
    return skip_groups(scanner);
}

/* A brace after a shape may also open a computation or a literal. */
static snug_status read_layout(struct scanner *scanner, struct hlo_array *array)
{
    const char *inside = *scanner->at == '{' ? snug_hlo_skip_space(scanner->at + 1) : "",
               *place = scanner->at;
    for (size_t i = 0; i < array->rank; i++)
        array->minor_to_major[i] = array->rank - 1 - i;
    if (!is_digit(*inside) && *inside != ':' &&
        !(*inside == '}' && scanner->at == scanner->last_end))
        return SNUG_OK;
    take(scanner, '{');
    TRY(read_numbers(scanner, array->minor_to_major, &array->layout_rank));
    uint64_t seen = 0;
    for (size_t i = 0; i < array->layout_rank; i++)
        seen |=
            array->minor_to_major[i] < array->rank ? (uint64_t)1 << array->minor_to_major[i] : 0;
    if (array->layout_rank != array->rank || (size_t)__builtin_popcountll(seen) != array->rank)
        return BAD_HLO(scanner, place, "this layout must list each of the %zu dimensions once",
                       array->rank);
    for (bool has_fields = take(scanner, ':'); has_fields && *scanner->at != '}';)
        TRY(read_layout_field(scanner, array));
    return snug_hlo_expect(scanner, '}');
}

static snug_status read_dimensions(struct scanner *scanner, struct hlo_array *array)
{
    TRY(snug_hlo_expect(scanner, '['));
    for (uint64_t size; !take(scanner, ']');) {
        if (array->rank)
            TRY(take(scanner, ',') ? SNUG_OK : snug_hlo_expected(scanner, "',' or ']'"));
        if (*scanner->at == '?')
            return BAD_HLO(scanner, scanner->at,
                           "a dimension with no bound has no size: write it as <=N");
        if (array->rank == MAX_RANK)
            return BAD_HLO(scanner, scanner->at, "a shape has at most %d dimensions", MAX_RANK);
        array->is_dynamic |= take(scanner, '<') && take(scanner, '=');
        TRY(snug_hlo_number(scanner, &size));
        array->dimensions[array->rank++] = (int64_t)size;
    }
    return SNUG_OK;
}

/* The first tile rounds up the most minor dimensions, its last entry the most minor of all. */
static uint64_t bytes_of_array(const struct hlo_array *array)
{
    uint64_t elements = 1, joined = 1, unit = 1;
    for (size_t i = 0; i < MAX(array->rank, array->tile_rank); i++) {
        uint64_t size = i < array->rank ? (uint64_t)array->dimensions[array->minor_to_major[i]] : 1;
        uint64_t entry = i < array->tile_rank ? array->tile[array->tile_rank - 1 - i] : 1;
        if (entry) {
            elements = saturating_mul(elements, round_up(joined, unit));
            joined = 1;
            unit = entry;
        }
        joined = MIN(saturating_mul(joined, size), 2 * MAX_BYTES);
    }
    elements = MIN(saturating_mul(elements, round_up(joined, unit)), 2 * MAX_BYTES);
    elements = round_up(elements, MAX(array->tail_alignment, 1));
    uint64_t bytes =
        saturating_add(saturating_mul(elements / 8, array->bits),
                       (saturating_mul(elements % 8, MIN(array->bits, 1U << 20)) + 7) / 8);
    uint64_t sizes = array->is_dynamic ? DYNAMIC_SIZE_BYTES * array->rank : 0;
    return saturating_add(bytes, MAX(sizes, array->prefix_bytes));
}

static uint32_t order_of(const struct hlo_array *array)
{
    uint32_t order = 0;
    if (array->rank > 8 || array->tile_rank || array->is_dynamic)
        return NO_ORDER;
    for (size_t i = 0; i < array->rank; i++)
        order = order << 4 | (uint32_t)array->minor_to_major[i];
    return order;
}

static uint64_t mixed(uint64_t hash, uint64_t value)
{
    hash ^= value;
    return next_random(&hash);
}

static snug_status read_array(struct pool *pool, struct scanner *scanner, struct shape *shape)
{
    struct slice type;
    struct hlo_array array;
    TRY(snug_hlo_name(scanner, "a shape", &type));
    const char *name = snug_copy_text(pool, type.begin, (size_t)(type.end - type.begin));
    NEED(name);
    if (snug_hlo_bits_of(name) < 0)
        return BAD_HLO(scanner, type.begin, "there is no element type '%.60s'", name);
    array.rank = array.layout_rank = array.tile_rank = 0;
    array.bits = array.tail_alignment = array.memory_space = array.prefix_bytes = 0;
    array.is_dynamic = false;
    TRY(read_dimensions(scanner, &array));
    TRY(read_layout(scanner, &array));
    array.bits = array.bits ? array.bits : round_up((uint64_t)snug_hlo_bits_of(name), 8);
    *shape = (struct shape){.bytes = bytes_of_array(&array),
                            .type = name,
                            .rank = (uint32_t)array.rank,
                            .nodes = 1,
                            .order = order_of(&array),
                            .memory_space = (uint32_t)MIN(array.memory_space, UINT32_MAX)};
    if (shape->bytes > MAX_BYTES)
        return BAD_HLO(scanner, type.begin, "this shape is too large: its size passes 2^62");
    for (const char *c = type.begin; c < type.end; c++)
        shape->signature = shape->signature * 131 + (uint8_t)*c;
    for (size_t i = 0; i < array.rank; i++)
        shape->signature = mixed(shape->signature, (uint64_t)array.dimensions[i] * MAX_RANK +
                                                       array.minor_to_major[i]);
    for (size_t i = 0; i < array.tile_rank; i++)
        shape->signature = mixed(shape->signature, array.tile[i]);
    shape->signature = mixed(mixed(shape->signature, shape->bytes), array.memory_space);
    NEED(shape->dimensions =
             snug_copy(pool, array.dimensions, array.rank * sizeof *array.dimensions));
    return SNUG_OK;
}

static snug_status read_shape(struct pool *pool, struct scanner *scanner, shape_vec *nodes,
                              int depth)
{
    size_t own = nodes->count;
    uint32_t elements = 0;
    if (depth > MAX_HLO_NESTING || own > MAX_COUNT)
        return BAD_HLO(scanner, scanner->at,
                       "tuples nest more than %d deep, or have more than 2^26 elements",
                       MAX_HLO_NESTING);
    if (scanner->at[0] == 'b' && scanner->at[1] == '(') { /* b(shape), a buffer type. */
        advance_to(scanner, scanner->at + 2);
        TRY(read_shape(pool, scanner, nodes, depth + 1));
        return snug_hlo_expect(scanner, ')');
    }
    PUSH(pool, *nodes, (struct shape){0});
    if (!take(scanner, '('))
        return read_array(pool, scanner, &nodes->at[own]);
    for (; !take(scanner, ')'); elements++) {
        if (elements)
            TRY(take(scanner, ',') ? SNUG_OK : snug_hlo_expected(scanner, "',' or ')'"));
        TRY(read_shape(pool, scanner, nodes, depth + 1));
    }
    nodes->at[own] = (struct shape){.bytes = POINTER_BYTES * (uint64_t)elements,
                                    .rank = elements,
                                    .nodes = (uint32_t)(nodes->count - own)};
    return SNUG_OK;
}

snug_status snug_hlo_shape(struct pool *pool, struct scanner *scanner, shape_vec *nodes)
{
    return read_shape(pool, scanner, nodes, 0);
}

static snug_status tuple_of_operands(const struct module *module, struct instruction *instruction)
{
    struct shape *nodes;
    uint64_t count = 1;
    for (size_t i = 0; i < instruction->operands.count; i++)
        count += operand_of(module, instruction, i)->shape->nodes;
    if (count > MAX_COUNT / 64)
        return SNUG_OK;
    NEW(module->pool, nodes, (size_t)count);
    nodes[0] = (struct shape){.bytes = POINTER_BYTES * (uint64_t)instruction->operands.count,
                              .rank = (uint32_t)instruction->operands.count,
                              .nodes = 1};
    for (size_t i = 0; i < instruction->operands.count; i++) {
        const struct shape *element = operand_of(module, instruction, i)->shape;
        memcpy(nodes + nodes->nodes, element, element->nodes * sizeof *element);
        nodes->nodes += element->nodes;
    }
    instruction->shape = nodes;
    return SNUG_OK;
}

static snug_status predicates_like(const struct module *module, const struct shape *like,
                                   struct instruction *instruction)
{
    struct shape shape = *like;
    shape.type = "pred";
    shape.signature = mixed(like->signature, 1);
    shape.bytes = MIN(snug_hlo_element_count(like), MAX_BYTES);
    NEED(instruction->shape = snug_copy(module->pool, &shape, sizeof shape));
    return SNUG_OK;
}

snug_status snug_hlo_infer_shape(const struct module *module, const struct scanner *scanner,
                                 struct instruction *instruction)
{
    size_t operands = instruction->operands.count,
           like = is_op(instruction, "select") || is_op(instruction, "clamp");
    const struct shape *reference =
        like < operands ? operand_of(module, instruction, like)->shape : NULL;
    if (is_op(instruction, "tuple"))
        TRY(tuple_of_operands(module, instruction));
    else if (instruction->callees.count &&
             (is_op(instruction, "call") || is_op(instruction, "conditional") ||
              is_op(instruction, "fusion")))
        instruction->shape =
            instruction_at(module, module->computations.at[instruction->callees.at[0]].root)->shape;
    else if (reference && is_op(instruction, "get-tuple-element") &&
             element_node(reference, instruction->number) != SNUG_NONE)
        instruction->shape = reference + element_node(reference, instruction->number);
    else if (reference && reference->type &&
             (is_op(instruction, "compare") || is_op(instruction, "is-finite")))
        TRY(predicates_like(module, reference, instruction));
    else if (snug_hlo_traits(instruction->opcode) & KEEPS_SHAPE && reference &&
             !(reference->type && reference->type[0] == 'c' && is_op(instruction, "abs")))
        instruction->shape = reference;
    if (!instruction->shape)
        return BAD_HLO(scanner, instruction->place, "'%s' needs its shape written before %s",
                       instruction->name, instruction->opcode);
    return SNUG_OK;
}
