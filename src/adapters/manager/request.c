/* Records layers and their requests, and refuses at once whatever is wrong regardless of later
 * calls. */
#include <float.h>
#include <stdio.h>

#include "adapters/manager/manager.h"
#include "base/options.h"

static const struct {
    const char *name;
    uint32_t value, gradient;
} KINDS[] = {{"weight", SNUG_SPAN_FOREVER, SNUG_SPAN_BACKWARD},
             {"input", SNUG_SPAN_FORWARD | SNUG_SPAN_GRADIENT, SNUG_SPAN_DERIVATIVE},
             {"output", SNUG_SPAN_FORWARD, SNUG_SPAN_BACKWARD},
             {"scratch", SNUG_SPAN_ITERATION, SNUG_SPAN_BACKWARD}};

struct request_phrase {
    char text[320];
};

static struct request_phrase describe(const snug_manager *manager, snug_request_kind kind,
                                      const char *name, uint32_t layer)
{
    struct request_phrase phrase;
    const char *owner = manager->layers.at[layer].name;
    if (name)
        snprintf(phrase.text, sizeof phrase.text, "%s '%.140s' of layer '%.140s'", KINDS[kind].name,
                 name, owner);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s of layer '%.140s'", KINDS[kind].name, owner);
    return phrase;
}

static struct request_phrase describe_variable(const snug_manager *manager,
                                               const struct managed_variable *variable)
{
    return describe(manager, variable->kind, variable->name, variable->layer);
}

static struct request_phrase describe_shape(const int64_t *shape, size_t rank,
                                            uint32_t element_bytes)
{
    struct request_phrase phrase;
    char *end = phrase.text;
    for (size_t i = 0; i < rank && end - phrase.text < 100; i++)
        end += shape[i] == SNUG_BATCH ? snprintf(end, 32, "batch x ")
                                      : snprintf(end, 32, "%" PRId64 " x ", shape[i]);
    snprintf(end, 32, "%" PRIu32 " bytes", element_bytes);
    return phrase;
}

static snug_status require_room(const snug_manager *manager, snug_error *err)
{
    if (!manager)
        return BAD_INPUT(err, "the manager is NULL");
    return manager->layers.count + manager->uses.count < MAX_COUNT / 4
               ? SNUG_OK
               : BAD_INPUT(err, "more than 2^24 layers and requests");
}

static snug_status require_layer(const snug_manager *manager, uint32_t layer, snug_error *err)
{
    TRY(require_room(manager, err));
    return layer < manager->layers.count ? SNUG_OK
                                         : BAD_INPUT(err, "there is no layer %" PRIu32, layer);
}

static snug_status add_layer(snug_manager *manager, const snug_layer_spec *given, uint32_t *id,
                             snug_error *err)
{
    snug_layer_spec spec = SNUG_LAYER_SPEC_INIT;
    TRY(require_room(manager, err));
    TRY(snug_need_struct(&spec, given, "snug_layer_spec", err));
    uint32_t number = (uint32_t)manager->layers.count, last = SNUG_NONE - 1 - 2 * number, earlier;
    struct managed_layer layer = {.orders = {spec.forward == SNUG_NONE ? number : spec.forward,
                                             spec.gradient == SNUG_NONE ? last - 1 : spec.gradient,
                                             spec.derivative == SNUG_NONE ? last : spec.derivative},
                                  .is_frozen = spec.is_frozen,
                                  .runs_once = spec.runs_once,
                                  .flops = spec.flops};
    if (!spec.name || !*spec.name)
        return BAD_INPUT(err, "layer %" PRIu32 " has no name", number);
    TRY(snug_validate_name(spec.name, err));
    if (!(spec.flops >= 0 && spec.flops <= FLT_MAX))
        return BAD_INPUT(err, "layer '%s': its flops are negative or not finite", spec.name);
    for (snug_phase phase = SNUG_PHASE_GRADIENT; phase <= SNUG_PHASE_DERIVATIVE; phase++)
        if (layer.orders[phase] < layer.orders[SNUG_PHASE_FORWARD])
            return BAD_INPUT(
                err, "layer '%s': its %s, at %" PRIu32 ", comes before its forward, at %" PRIu32,
                spec.name, phase_name(phase), layer.orders[phase],
                layer.orders[SNUG_PHASE_FORWARD]);
    NEED(layer.name = snug_copy_text(&manager->pool, spec.name, strlen(spec.name)));
    RESERVE(&manager->pool, manager->layers, (size_t)number + 1);
    TRY(snug_names_add(&manager->pool, &manager->layer_names, layer.name, number, &earlier));
    if (earlier != SNUG_NONE)
        return BAD_INPUT(err, "layers %" PRIu32 " and %" PRIu32 " are both named '%s'", earlier,
                         number, spec.name);
    manager->layers.at[manager->layers.count++] = layer;
    if (id)
        *id = number;
    return SNUG_OK;
}

static snug_status validate_spans(const struct managed_variable *variable,
                                  const struct managed_use *use, snug_error *err)
{
    for (int part = SNUG_PART_VALUE; part <= SNUG_PART_GRADIENT; part++) {
        uint32_t span = use->spans[part];
        if (span > SNUG_SPAN_ITERATION && span != SNUG_SPAN_EPOCH && span != SNUG_SPAN_FOREVER)
            return BAD_INPUT(err, "there is no lifespan %" PRIu32, span);
        for (size_t i = 0; span == SNUG_SPAN_FOREVER && i < variable->rank; i++)
            if (variable->shape[i] == SNUG_BATCH)
                return BAD_INPUT(err, "its size depends on the batch, so it cannot live for "
                                      "ever: give it an epoch");
    }
    if (variable->kind == SNUG_REQUEST_WEIGHT && use->makes_gradient &&
        (variable->spans[SNUG_PART_VALUE] | use->spans[SNUG_PART_VALUE]) != SNUG_SPAN_FOREVER)
        return BAD_INPUT(err, "a weight that is trained must live for ever");
    return SNUG_OK;
}

/* The caller has reserved room in `uses`. */
static void record_use(snug_manager *manager, const struct managed_use *use)
{
    for (int part = 0; part < PARTS; part++)
        manager->variables.at[use->variable].spans[part] |= use->spans[part];
    manager->uses.at[manager->uses.count++] = *use;
}

static snug_status validate_request(const snug_request *request, snug_error *err)
{
    if (request->name && !*request->name)
        return BAD_INPUT(err, "its name is empty");
    TRY(snug_validate_name(request->name, err));
    if (request->rank > MAX_RANK || (request->rank && !request->shape))
        return BAD_INPUT(err, "its shape is NULL or has more than %d dimensions", MAX_RANK);
    for (size_t i = 0; i < request->rank; i++)
        if (request->shape[i] < 1 && request->shape[i] != SNUG_BATCH)
            return BAD_INPUT(err, "its dimension %zu is %" PRId64, i, request->shape[i]);
    if (!request->element_bytes)
        return BAD_INPUT(err, "its elements have no bytes");
    if (request->state_count && request->kind != SNUG_REQUEST_WEIGHT)
        return BAD_INPUT(err, "only a weight has an optimiser's state");
    if (request->source && request->kind > SNUG_REQUEST_INPUT)
        return BAD_INPUT(err, "only an input or a weight has a source");
    if (request->source && request->name)
        return BAD_INPUT(err, "it shares '%s', and takes no name of its own", request->source);
    return SNUG_OK;
}

static struct managed_use use_of(const snug_manager *manager, uint32_t layer,
                                 const snug_request *request)
{
    snug_request_kind kind = request->kind;
    bool is_weight = kind == SNUG_REQUEST_WEIGHT;
    struct managed_use use = {.layer = layer, .variable = (uint32_t)manager->variables.count};
    use.spans[SNUG_PART_VALUE] = (request->lifespan ? request->lifespan : KINDS[kind].value) |
                                 (kind == SNUG_REQUEST_OUTPUT ? SNUG_SPAN_FORWARD : 0);
    if (!request->has_gradient || (is_weight && manager->layers.at[layer].is_frozen))
        return use;
    use.makes_gradient = kind <= SNUG_REQUEST_INPUT;
    use.spans[SNUG_PART_GRADIENT] =
        (request->gradient_lifespan ? request->gradient_lifespan : KINDS[kind].gradient) |
        (is_weight ? SNUG_SPAN_GRADIENT : 0);
    return use;
}

static snug_status validate_orders(const snug_manager *manager,
                                   const struct managed_variable *output,
                                   const struct managed_use *use, snug_error *err)
{
    const uint32_t *reader = manager->layers.at[use->layer].orders,
                   *producer = manager->layers.at[output->layer].orders;
    if (reader[SNUG_PHASE_FORWARD] <= producer[SNUG_PHASE_FORWARD])
        return BAD_INPUT(err, "it would be read at %" PRIu32 ", but %s is written at %" PRIu32,
                         reader[SNUG_PHASE_FORWARD], describe_variable(manager, output).text,
                         producer[SNUG_PHASE_FORWARD]);
    uint32_t needed = MIN(producer[SNUG_PHASE_GRADIENT], producer[SNUG_PHASE_DERIVATIVE]);
    if (use->makes_gradient && output->has_gradient && reader[SNUG_PHASE_DERIVATIVE] >= needed)
        return BAD_INPUT(
            err, "its gradient would be written at %" PRIu32 ", but %s needs it at %" PRIu32,
            reader[SNUG_PHASE_DERIVATIVE], describe_variable(manager, output).text, needed);
    return SNUG_OK;
}

static bool has_shape(const struct managed_variable *variable, const snug_request *request)
{
    return request->rank == variable->rank && request->element_bytes == variable->element_bytes &&
           !memcmp(request->shape, variable->shape, request->rank * sizeof *request->shape);
}

static snug_status share_variable(snug_manager *manager, const snug_request *request,
                                  struct managed_use *use, snug_error *err)
{
    use->variable = snug_names_find(&manager->variable_names, request->source);
    if (use->variable == SNUG_NONE)
        return BAD_INPUT(err, "no layer has requested its source, '%s'", request->source);
    struct managed_variable *source = &manager->variables.at[use->variable];
    if (source->kind == SNUG_REQUEST_SCRATCH ||
        (source->kind == SNUG_REQUEST_WEIGHT) != (request->kind == SNUG_REQUEST_WEIGHT))
        return BAD_INPUT(err, "it cannot share %s", describe_variable(manager, source).text);
    if (request->shape && !has_shape(source, request))
        return BAD_INPUT(err, "it is %s, but %s is %s",
                         describe_shape(request->shape, request->rank, request->element_bytes).text,
                         describe_variable(manager, source).text,
                         describe_shape(source->shape, source->rank, source->element_bytes).text);
    if (request->state_count && request->state_count != source->state_count)
        return BAD_INPUT(err, "it has %" PRIu32 " copies of state, but %s has %" PRIu32,
                         request->state_count, describe_variable(manager, source).text,
                         source->state_count);
    if (source->kind == SNUG_REQUEST_OUTPUT)
        TRY(validate_orders(manager, source, use, err));
    TRY(validate_spans(source, use, err));
    source->is_source = true;
    return SNUG_OK;
}

static snug_status add_variable(snug_manager *manager, const snug_request *request,
                                const struct managed_use *use, snug_error *err)
{
    struct pool *pool = &manager->pool;
    struct managed_variable variable = {.kind = request->kind,
                                        .layer = use->layer,
                                        .rank = request->rank,
                                        .element_bytes = request->element_bytes,
                                        .state_count = request->state_count,
                                        .has_gradient = request->has_gradient,
                                        .spans[SNUG_PART_STATE] = SNUG_SPAN_FOREVER,
                                        .fixed_offsets = {SNUG_UNSET, SNUG_UNSET, SNUG_UNSET}};
    uint32_t earlier = SNUG_NONE;
    NEED(variable.shape = snug_copy(pool, request->shape, request->rank * sizeof *request->shape));
    TRY(validate_spans(&variable, use, err));
    RESERVE(pool, manager->variables, manager->variables.count + 1);
    if (request->name) {
        NEED(variable.name = snug_copy_text(pool, request->name, strlen(request->name)));
        TRY(snug_names_add(pool, &manager->variable_names, variable.name, use->variable, &earlier));
    }
    if (earlier != SNUG_NONE)
        return BAD_INPUT(err, "its name is taken by %s",
                         describe_variable(manager, &manager->variables.at[earlier]).text);
    manager->variables.at[manager->variables.count++] = variable;
    return SNUG_OK;
}

static snug_status add_request(snug_manager *manager, uint32_t layer, const snug_request *given,
                               uint32_t *id, snug_error *err)
{
    snug_request request = SNUG_REQUEST_INIT;
    TRY(require_layer(manager, layer, err));
    TRY(snug_need_struct(&request, given, "snug_request", err));
    if ((unsigned)request.kind >= COUNT_OF(KINDS))
        return BAD_INPUT(err, "layer '%s': there is no kind of request %u",
                         manager->layers.at[layer].name, (unsigned)request.kind);
    RESERVE(&manager->pool, manager->uses, manager->uses.count + 1);
    struct managed_use use = use_of(manager, layer, &request);
    snug_status status = validate_request(&request, err);
    if (status == SNUG_OK)
        status = request.source ? share_variable(manager, &request, &use, err)
                                : add_variable(manager, &request, &use, err);
    if (status != SNUG_OK) {
        snug_error_prefix(err, "%s: ", describe(manager, request.kind, request.name, layer).text);
        return status;
    }
    record_use(manager, &use);
    if (id)
        *id = use.variable;
    return SNUG_OK;
}

static snug_status extend(snug_manager *manager, const struct managed_use *use, snug_error *err)
{
    TRY(require_layer(manager, use->layer, err));
    if (use->variable >= manager->variables.count)
        return BAD_INPUT(err, "layer '%s': there is no variable %" PRIu32,
                         manager->layers.at[use->layer].name, use->variable);
    const struct managed_variable *variable = &manager->variables.at[use->variable];
    if (validate_spans(variable, use, err) != SNUG_OK) {
        snug_error_prefix(err, "%s: ", describe_variable(manager, variable).text);
        return SNUG_BAD_INPUT;
    }
    RESERVE(&manager->pool, manager->uses, manager->uses.count + 1);
    record_use(manager, use);
    return SNUG_OK;
}

snug_status snug_manager_add_layer(snug_manager *manager, const snug_layer_spec *spec,
                                   uint32_t *layer, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_layer(manager, spec, layer, &own), &own, err);
}

snug_status snug_manager_request(snug_manager *manager, uint32_t layer, const snug_request *request,
                                 uint32_t *variable, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_request(manager, layer, request, variable, &own), &own, err);
}

snug_status snug_manager_extend(snug_manager *manager, uint32_t layer, uint32_t variable,
                                uint32_t lifespan, uint32_t gradient_lifespan, snug_error *err)
{
    snug_error own = {0};
    struct managed_use use = {layer, variable, {lifespan, gradient_lifespan}, false};
    return snug_conclude(extend(manager, &use, &own), &own, err);
}
