#include "ops/cast.h"

#include "ops/parts.h"

/* The binary digits of an integer's magnitude, or of a float's significand. */
static int digits_of(Element element) {
    if (element.kind == KIND_BOOL)
        return 1;
    if (is_integer(element))
        return 8 * element.width - (element.kind == KIND_SIGNED);
    return __builtin_ctzll(infinity_bits(element)) + 1;
}

bool tsf_holds_every_value(Element to, Element from) {
    if (is_float(from))
        return is_float(to) &&
               (to.width > from.width || (to.width == from.width && to.kind == from.kind));
    const bool loses_sign = from.kind == KIND_SIGNED && to.kind != KIND_SIGNED && !is_float(to);
    return !loses_sign && digits_of(to) >= digits_of(from);
}

static bool is_number(const Input *input) {
    return is_real(input->view.element) || is_complex(input->type);
}

tsf_status tsf_check_cast(Call *call, const Input *from, const Input *to) {
    if (!is_number(from) || !is_number(to))
        return tsf_check_type(call, from->name, from->type, to->type);
    const Parts source = tsf_compared_parts(from->type);
    const Parts target = tsf_compared_parts(to->type);
    if (source.count <= target.count && tsf_holds_every_value(target.element, source.element))
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_TYPE,
                    "%s has type %s, but must have type %s, or one that casts to it exactly: "
                    "convert it first",
                    from->name, tsf_type_name(from->type).text, tsf_type_name(to->type).text);
}

void tsf_plan_cast(const Call *call, const Input *from, Element to, View *copy) {
    Layout copied;
    *copy = (View){NULL, to, {0}};
    tsf_plan_copy(call, &from->view.layout, &copy->layout, &copied);
}

tsf_status tsf_stage_cast(Call *call, const Input *from, tsf_dtype to, char **data) {
    const Parts source = tsf_compared_parts(from->type);
    const Parts target = tsf_compared_parts(to);
    Result cast;
    Stage stage;
    Layout copy;
    CastProblem problem = {
        .x = from->view, .spacing = target.count / source.count, .result = &cast};
    tsf_plan_copy(call, &from->view.layout, &copy, &problem.x.layout);
    TSF_TRY(tsf_stage_array(call, target.element, problem.x.layout.count * target.count, &cast));
    *data = cast.view.data;
    tsf_split_view(&problem.x, source);
    tsf_stage_begin(&stage, call);
    return tsf_stage_end(&stage, call->backend->cast(&stage.call, &problem));
}
