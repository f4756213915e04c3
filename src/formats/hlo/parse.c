/* Parses HLO text into a module. */
#include "base/arith.h"
#include "formats/hlo/scan.h"

struct hlo_parser {
    struct scanner scanner;
    struct pool *scratch;
    struct module *module;
    struct names computations;
    const char *outermost; /* The name of the computation being read. */
    char_vec word;
    shape_vec nodes;
    id_vec ids; /* A stack of the lists being read. */
    int depth;
};

/* A computation that is being read. */
struct name_scope {
    struct pool pool;
    struct names names;
    id_vec instructions;
    VEC(struct slice)
    unresolved; /* Control predecessors that were not defined where they are named. */
    bool has_shorthand;
};

static snug_status read_body(struct hlo_parser *parser, const char *name, bool is_inline);
static snug_status read_right_side(struct hlo_parser *parser, struct name_scope *scope,
                                   struct instruction instruction);

static snug_status keep_ids(struct hlo_parser *parser, size_t first, struct ids *ids)
{
    *ids = (struct ids){NULL, parser->ids.count - first};
    if (ids->count)
        NEED(ids->at = snug_copy(parser->module->pool, parser->ids.at + first,
                                 ids->count * sizeof *ids->at));
    parser->ids.count = first;
    return SNUG_OK;
}

static snug_status keep_name(struct hlo_parser *parser, const char *what, const char **name)
{
    struct slice slice;
    TRY(snug_hlo_name(&parser->scanner, what, &slice));
    NEED(*name =
             snug_copy_text(parser->module->pool, slice.begin, (size_t)(slice.end - slice.begin)));
    return SNUG_OK;
}

/* Leaves the name in `word`. */
static snug_status look_up(struct hlo_parser *parser, const struct names *names, struct slice name,
                           uint32_t *id)
{
    size_t length = (size_t)(name.end - name.begin);
    RESERVE(parser->scratch, parser->word, length + 1);
    memcpy(parser->word.at, name.begin, length);
    parser->word.at[length] = '\0';
    *id = snug_names_find(names, parser->word.at);
    return SNUG_OK;
}

static snug_status undefined(struct hlo_parser *parser, const char *place, const char *what)
{
    return BAD_HLO(&parser->scanner, place,
                   "%s '%.200s' is undefined here: it must come before its use", what,
                   parser->word.at);
}

/* Reads a name, and pushes its id. */
static snug_status push_named(struct hlo_parser *parser, const struct names *names,
                              const char *what)
{
    const char *place = parser->scanner.at;
    struct slice name;
    TRY(snug_hlo_name(&parser->scanner, "a name", &name));
    uint32_t id;
    TRY(look_up(parser, names, name, &id));
    if (id == SNUG_NONE && names == &parser->computations &&
        strcmp(parser->word.at, parser->outermost) == 0)
        return BAD_HLO(&parser->scanner, place,
                       "computation '%.200s' calls itself: recursion cannot be planned",
                       parser->word.at);
    if (id == SNUG_NONE)
        return undefined(parser, place, what);
    PUSH(parser->scratch, parser->ids, id);
    return SNUG_OK;
}

static snug_status read_shape(struct hlo_parser *parser, const struct shape **kept)
{
    parser->nodes.count = 0;
    TRY(snug_hlo_shape(parser->module->pool, &parser->scanner, &parser->nodes));
    if (kept)
        NEED(*kept = snug_copy(parser->module->pool, parser->nodes.at,
                               parser->nodes.count * sizeof **kept));
    return SNUG_OK;
}

static snug_status descend(struct hlo_parser *parser)
{
    if (++parser->depth > MAX_HLO_NESTING)
        return BAD_HLO(&parser->scanner, parser->scanner.at, "instructions nest more than %d deep",
                       MAX_HLO_NESTING);
    return SNUG_OK;
}

/* Numbers the instruction, and gives it its place in the computation. */
static snug_status add_instruction(struct hlo_parser *parser, struct name_scope *scope,
                                   struct instruction instruction)
{
    struct module *module = parser->module;
    if (module->instructions.count == MAX_COUNT)
        return BAD_HLO(&parser->scanner, instruction.place, "more than 2^26 instructions");
    instruction.position = (uint32_t)scope->instructions.count;
    PUSH(&scope->pool, scope->instructions, (uint32_t)module->instructions.count);
    PUSH(module->pool, module->instructions, instruction);
    return SNUG_OK;
}

/* Reads the index after a '#', and replaces the tuple on top of the stack with that element. As in
 * XLA, all mentions of one element are one instruction. */
static snug_status take_element(struct hlo_parser *parser, struct name_scope *scope)
{
    struct module *module = parser->module;
    struct instruction element = {
        .opcode = "get-tuple-element", .place = parser->scanner.at, .is_shorthand = true};
    const struct instruction *tuple = instruction_at(module, parser->ids.at[parser->ids.count - 1]);
    uint64_t index;
    uint32_t id;
    TRY(snug_hlo_number(&parser->scanner, &index));
    if (element_node(tuple->shape, index) == SNUG_NONE)
        return BAD_HLO(&parser->scanner, element.place, "'%.200s' has no element %" PRIu64,
                       tuple->name, index);
    scope->has_shorthand = true;
    element.number = (uint32_t)index;
    element.shape = tuple->shape + element_node(tuple->shape, index);
    NEED(element.name = snug_format(module->pool, "%s#%" PRIu64, tuple->name, index));
    TRY(keep_ids(parser, parser->ids.count - 1, &element.operands));
    TRY(snug_names_add(&scope->pool, &scope->names, element.name,
                       (uint32_t)module->instructions.count, &id));
    PUSH(parser->scratch, parser->ids, id == SNUG_NONE ? (uint32_t)module->instructions.count : id);
    return id == SNUG_NONE ? add_instruction(parser, scope, element) : SNUG_OK;
}

/* `written` is the shape before its name, or NULL. */
static snug_status push_named_operand(struct hlo_parser *parser, struct name_scope *scope,
                                      const struct shape *written)
{
    const char *place = parser->scanner.at;
    TRY(push_named(parser, &scope->names, "the operand"));
    while (take(&parser->scanner, '#'))
        TRY(take_element(parser, scope));
    const struct instruction *operand =
        instruction_at(parser->module, parser->ids.at[parser->ids.count - 1]);
    if (written && !snug_hlo_compatible(written, operand->shape))
        return BAD_HLO(&parser->scanner, place, "'%.200s' is defined with another shape: %s",
                       operand->name, snug_hlo_shape_text(operand->shape).text);
    return SNUG_OK;
}

static snug_status push_operand(struct hlo_parser *parser, struct name_scope *scope)
{
    struct scanner *scanner = &parser->scanner;
    const char *start = scanner->at;
    bool has_shape = snug_hlo_at_shape(scanner);
    if (has_shape)
        TRY(read_shape(parser, NULL));
    if (*scanner->at == '%' || *snug_hlo_skip_space(snug_hlo_skip_word(scanner->at)) != '(')
        return push_named_operand(parser, scope, has_shape ? parser->nodes.at : NULL);
    scanner->at = start;
    TRY(descend(parser));
    TRY(read_right_side(parser, scope, (struct instruction){.place = start}));
    parser->depth--;
    PUSH(parser->scratch, parser->ids, (uint32_t)parser->module->instructions.count - 1);
    return SNUG_OK;
}

static snug_status read_operands(struct hlo_parser *parser, struct name_scope *scope,
                                 struct instruction *instruction)
{
    struct scanner *scanner = &parser->scanner;
    size_t first = parser->ids.count;
    struct slice literal;
    uint64_t number = 0;
    if (*scanner->at == '(' && is_op(instruction, "constant"))
        return snug_hlo_value(scanner, NO_KEY, &literal);
    TRY(snug_hlo_expect(scanner, '('));
    if (is_op(instruction, "parameter")) {
        TRY(snug_hlo_number(scanner, &number));
        instruction->number = (uint32_t)MIN(number, MAX_COUNT);
        return snug_hlo_expect(scanner, ')');
    }
    instruction->operand_list.begin = scanner->last_end;
    while (!take(scanner, ')')) {
        if (parser->ids.count > first && !take(scanner, ','))
            return snug_hlo_expected(scanner, "',' or ')'");
        TRY(push_operand(parser, scope));
    }
    instruction->operand_list.end = scanner->last_end - 1;
    return keep_ids(parser, first, &instruction->operands);
}

static snug_status push_callee(struct hlo_parser *parser)
{
    if (*parser->scanner.at != '{')
        return push_named(parser, &parser->computations, "the computation");
    TRY(descend(parser));
    TRY(read_body(parser, "inline", true));
    parser->depth--;
    PUSH(parser->scratch, parser->ids, (uint32_t)parser->module->computations.count - 1);
    return SNUG_OK;
}

static snug_status push_predecessor(struct hlo_parser *parser, struct name_scope *scope)
{
    struct slice name;
    uint32_t id;
    TRY(snug_hlo_name(&parser->scanner, "a name", &name));
    TRY(look_up(parser, &scope->names, name, &id));
    if (id == SNUG_NONE)
        PUSH(&scope->pool, scope->unresolved, name);
    else
        PUSH(parser->scratch, parser->ids, id);
    while (id != SNUG_NONE && take(&parser->scanner, '#'))
        TRY(take_element(parser, scope));
    return SNUG_OK;
}

/* When XLA prints operands as %p#0, it omits the get-tuple-element, but control edges still name
 * it. It does no work, so such edges are dropped. Any other unknown name is an error. */
static snug_status check_unresolved(struct hlo_parser *parser, const struct name_scope *scope)
{
    for (size_t i = 0; i < scope->unresolved.count; i++) {
        uint32_t id;
        TRY(look_up(parser, &scope->names, scope->unresolved.at[i], &id));
        if (id != SNUG_NONE || !scope->has_shorthand)
            return undefined(parser, scope->unresolved.at[i].begin, "the instruction");
    }
    return SNUG_OK;
}

/* Reads a list of instructions, or of computations if `scope` is NULL. */
static snug_status read_list(struct hlo_parser *parser, struct name_scope *scope, struct ids *ids)
{
    size_t first = parser->ids.count;
    TRY(snug_hlo_expect(&parser->scanner, '{'));
    for (size_t count = 0; !take(&parser->scanner, '}'); count++) {
        if (count && !take(&parser->scanner, ','))
            return snug_hlo_expected(&parser->scanner, "',' or '}'");
        TRY(scope ? push_predecessor(parser, scope) : push_callee(parser));
    }
    return keep_ids(parser, first, ids);
}

/* Which of an instruction's two callees the key gives; -1 if none. */
static int callee_slot(struct slice key)
{
    static const struct {
        const char *key;
        int slot;
    } KEYS[] = {{"to_apply", 0},         {"calls", 0},
                {"condition", 0},        {"body", 1},
                {"true_computation", 0}, {"false_computation", 1},
                {"select", 0},           {"scatter", 1}};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (*key.begin == *KEYS[i].key && spells(key, KEYS[i].key))
            return KEYS[i].slot;
    return -1;
}

static snug_status read_attributes(struct hlo_parser *parser, struct name_scope *scope,
                                   struct instruction *instruction)
{
    struct scanner *scanner = &parser->scanner;
    uint32_t callees[2] = {SNUG_NONE, SNUG_NONE};
    uint64_t number = MAX_COUNT;
    instruction->attributes = (struct slice){scanner->last_end, scanner->last_end};
    /* Inside an operand list, a comma may as well lead to the next operand. */
    while (*scanner->at == ',' &&
           (instruction->name || *snug_hlo_skip_space(snug_hlo_skip_word(
                                     snug_hlo_skip_space(scanner->at + 1))) == '=')) {
        struct slice key, value;
        take(scanner, ',');
        TRY(snug_hlo_name(scanner, "an attribute", &key));
        TRY(snug_hlo_expect(scanner, '='));
        if (callee_slot(key) >= 0) {
            TRY(push_callee(parser));
            callees[callee_slot(key)] = parser->ids.at[--parser->ids.count];
        } else if (spells(key, "branch_computations") || spells(key, "called_computations")) {
            TRY(read_list(parser, NULL, &instruction->callees));
        } else if (spells(key, "control-predecessors")) {
            TRY(read_list(parser, scope, &instruction->control));
        } else {
            TRY(spells(key, "index") && is_op(instruction, "get-tuple-element")
                    ? snug_hlo_number(scanner, &number)
                    : snug_hlo_value(scanner, key, &value));
        }
        instruction->attributes.end = scanner->last_end;
    }
    if (!is_op(instruction, "parameter"))
        instruction->number = (uint32_t)MIN(number, MAX_COUNT);
    size_t first = parser->ids.count;
    for (size_t i = 0; i < 2 && callees[i] != SNUG_NONE; i++)
        PUSH(parser->scratch, parser->ids, callees[i]);
    return parser->ids.count > first ? keep_ids(parser, first, &instruction->callees) : SNUG_OK;
}

/* all-reduce-start and all-reduce-done also name the generic asynchronous form, whose start returns
 * ((operands), result). That form is renamed, so that the generic rules apply to it. */
static void rename_wrapped_all_reduce(const struct module *module, struct instruction *instruction)
{
    const struct shape *shape = instruction->shape;
    if (!instruction->operands.count)
        return;
    const struct instruction *first = operand_of(module, instruction, 0);
    if (is_op(instruction, "all-reduce-start") && !shape->type && shape->rank > 1 &&
        !shape[1].type && first->shape->type)
        instruction->opcode = "all-reduce-async-start";
    if (is_op(instruction, "all-reduce-done") && !snug_hlo_compatible(shape, first->shape) &&
        element_node(first->shape, 1) != SNUG_NONE)
        instruction->opcode = "all-reduce-async-done";
}

static snug_status read_right_side(struct hlo_parser *parser, struct name_scope *scope,
                                   struct instruction instruction)
{
    struct module *module = parser->module;
    if (snug_hlo_at_shape(&parser->scanner))
        TRY(read_shape(parser, &instruction.shape));
    TRY(keep_name(parser, "an opcode", &instruction.opcode));
    TRY(read_operands(parser, scope, &instruction));
    TRY(read_attributes(parser, scope, &instruction));
    if (instruction.name)
        instruction.statement.end = parser->scanner.last_end;
    else
        NEED(instruction.name = snug_format(module->pool, "%s.inline%zu", instruction.opcode,
                                            module->instructions.count));
    if (!instruction.shape)
        TRY(snug_hlo_infer_shape(module, &parser->scanner, &instruction));
    rename_wrapped_all_reduce(module, &instruction);
    return add_instruction(parser, scope, instruction);
}

static snug_status read_statement(struct hlo_parser *parser, struct name_scope *scope,
                                  struct computation *computation)
{
    struct scanner *scanner = &parser->scanner;
    struct instruction instruction = {.statement = {scanner->at, NULL}};
    uint32_t earlier;
    bool is_root = snug_hlo_take_word(scanner, "ROOT");
    instruction.place = scanner->at;
    if (is_root && computation->marks_root)
        return BAD_HLO(scanner, instruction.statement.begin, "computation '%s' has two roots",
                       computation->name);
    TRY(keep_name(parser, "an instruction or '}'", &instruction.name));
    TRY(snug_hlo_expect(scanner, '='));
    TRY(read_right_side(parser, scope, instruction));
    uint32_t id = (uint32_t)parser->module->instructions.count - 1;
    TRY(snug_names_add(&scope->pool, &scope->names, instruction.name, id, &earlier));
    if (earlier != SNUG_NONE)
        return BAD_HLO(scanner, instruction.place, "two instructions are named '%s'",
                       instruction.name);
    computation->root = is_root || !computation->marks_root ? id : computation->root;
    computation->marks_root |= is_root;
    return SNUG_OK;
}

static snug_status list_parameters(struct hlo_parser *parser, struct computation *computation)
{
    const struct module *module = parser->module;
    size_t count = 0;
    for (size_t i = 0; i < computation->instructions.count; i++)
        count += is_op(instruction_at(module, computation->instructions.at[i]), "parameter");
    uint32_t *parameters = snug_alloc_small(module->pool, count * sizeof *parameters);
    NEED(parameters);
    memset(parameters, 0xff, count * sizeof *parameters);
    for (size_t i = 0; i < computation->instructions.count; i++) {
        const struct instruction *instruction =
            instruction_at(module, computation->instructions.at[i]);
        if (!is_op(instruction, "parameter"))
            continue;
        if (instruction->number >= count || parameters[instruction->number] != SNUG_NONE)
            return BAD_HLO(&parser->scanner, instruction->place,
                           "the parameters of '%s' must be numbered 0 to %zu, each once",
                           computation->name, count - 1);
        parameters[instruction->number] = computation->instructions.at[i];
    }
    computation->parameters = (struct ids){parameters, count};
    return SNUG_OK;
}

/* A module may also be bare instructions, with no braces round them. */
static snug_status fill_scope(struct hlo_parser *parser, struct name_scope *scope,
                              struct computation *computation)
{
    struct scanner *scanner = &parser->scanner;
    char closer = take(scanner, '{') ? '}' : '\0';
    computation->body.begin = closer ? scanner->last_end : scanner->at;
    do
        TRY(read_statement(parser, scope, computation));
    while (*scanner->at != closer);
    TRY(check_unresolved(parser, scope));
    computation->body.end = scanner->at;
    if (closer)
        take(scanner, closer);
    computation->instructions.count = scope->instructions.count;
    NEED(computation->instructions.at = snug_copy(parser->module->pool, scope->instructions.at,
                                                  scope->instructions.count * sizeof(uint32_t)));
    return list_parameters(parser, computation);
}

static snug_status read_body(struct hlo_parser *parser, const char *name, bool is_inline)
{
    struct computation computation = {.name = name, .is_inline = is_inline};
    struct name_scope scope = {.pool = snug_pool(&parser->scratch->allocator)};
    snug_status status = fill_scope(parser, &scope, &computation);
    snug_pool_free(&scope.pool);
    TRY(status);
    PUSH(parser->module->pool, parser->module->computations, computation);
    return SNUG_OK;
}

static snug_status skip_attributes(struct scanner *scanner)
{
    for (struct slice key, value; take(scanner, ',');) {
        TRY(snug_hlo_name(scanner, "an attribute", &key));
        TRY(snug_hlo_expect(scanner, '='));
        TRY(snug_hlo_value(scanner, key, &value));
    }
    return SNUG_OK;
}

static snug_status skip_signature(struct hlo_parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    struct slice name;
    for (bool first = true; !take(scanner, ')'); first = false) {
        if (!first)
            TRY(snug_hlo_expect(scanner, ','));
        TRY(snug_hlo_name(scanner, "a parameter", &name));
        TRY(snug_hlo_expect(scanner, ':'));
        TRY(read_shape(parser, NULL));
    }
    if (!take(scanner, '-') || !take(scanner, '>'))
        return snug_hlo_expected(scanner, "'->'");
    return read_shape(parser, NULL);
}

static snug_status read_computation(struct hlo_parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    struct module *module = parser->module;
    const char *start = scanner->at;
    uint32_t earlier;
    bool is_entry = snug_hlo_take_word(scanner, "ENTRY");
    if (is_entry && module->entry != SNUG_NONE)
        return BAD_HLO(scanner, start, "the module has two ENTRY computations");
    TRY(keep_name(parser, "a computation", &parser->outermost));
    if (!module->computations.count && !is_entry &&
        (*scanner->at == '=' || strcmp(parser->outermost, "ROOT") == 0)) {
        scanner->at = start;
        return read_body(parser, "main", false);
    }
    if (take(scanner, '('))
        TRY(skip_signature(parser));
    TRY(*scanner->at == '{' ? read_body(parser, parser->outermost, false)
                            : snug_hlo_expected(scanner, "'{'"));
    TRY(snug_names_add(parser->scratch, &parser->computations, parser->outermost,
                       (uint32_t)module->computations.count - 1, &earlier));
    if (earlier != SNUG_NONE)
        return BAD_HLO(scanner, start, "two computations are named '%s'", parser->outermost);
    module->computations.at[module->computations.count - 1].start = start;
    module->entry = is_entry ? (uint32_t)module->computations.count - 1 : module->entry;
    return skip_attributes(scanner);
}

static snug_status read_tables(struct hlo_parser *parser)
{
    static const char *const TITLES[] = {"FileNames", "FunctionNames", "FileLocations",
                                         "StackFrames"};
    struct module *module = parser->module;
    slice_vec *tables[] = {&module->file_names, NULL, &module->file_locations,
                           &module->stack_frames};
    for (size_t i = 0; i < COUNT_OF(TITLES); i++) {
        for (bool is_there = snug_hlo_take_word(&parser->scanner, TITLES[i]);
             is_there && is_digit(*parser->scanner.at);) {
            struct slice row;
            uint64_t number;
            TRY(snug_hlo_number(&parser->scanner, &number));
            TRY(snug_hlo_value(&parser->scanner, NO_KEY, &row));
            if (tables[i] && number == tables[i]->count + 1)
                PUSH(module->pool, *tables[i], row);
        }
    }
    return SNUG_OK;
}

snug_status snug_hlo_parse(struct pool *scratch, struct module *module, snug_error *err)
{
    struct hlo_parser parser = {
        .scanner = {.text = &module->text, .err = err}, .scratch = scratch, .module = module};
    struct scanner *scanner = &parser.scanner;
    struct slice name;
    advance_to(scanner, module->text.begin);
    if (snug_hlo_take_word(scanner, "HloModule")) {
        TRY(snug_hlo_name(scanner, "the module's name", &name));
        TRY(skip_attributes(scanner));
        module->header = (struct slice){name.end, scanner->last_end};
    }
    module->entry = SNUG_NONE;
    TRY(read_tables(&parser));
    do
        TRY(read_computation(&parser));
    while (*scanner->at);
    if (module->entry == SNUG_NONE)
        module->entry = (uint32_t)module->computations.count - 1;
    return SNUG_OK;
}
