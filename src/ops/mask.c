#include "ops/mask.h"

#include <math.h>

#include "ops/parts.h"
#include "ops/scalar.h"

static const Element BOOL_ELEMENT = {KIND_BOOL, 1};

static tsf_status read_comparison(Call *call, const Input *input, int32_t mode, tsf_scalar value,
                                  double eps, Mask *mask) {
    if (eps > 0 && is_complex(input->type) && (mode == TSF_MODE_EQ || mode == TSF_MODE_NE))
        return TSF_FAIL(call, TSF_ERROR_TYPE,
                        "eps is for real floats, but %s has type %s: test its absolute value",
                        input->name, tsf_type_name(input->type).text);
    CompareProblem *comparison = &mask->comparison;
    Input stored = *input;
    mask->passes = (View){NULL, BOOL_ELEMENT, {0}};
    tsf_plan_copy(call, &input->view.layout, &mask->passes.layout, &stored.view.layout);
    tsf_read_items(&comparison->x, &stored, 0, stored.view.layout.rank);
    comparison->mode = (tsf_mode)mode;
    comparison->long_value = value.kind == TSF_SCALAR_ADDRESS ? value.as.address : NULL;
    mask->view = &mask->passes;
    mask->test = (RangeTest){.negate = true};
    return tsf_read_element(call, "value", value, input->type, &comparison->value);
}

tsf_status tsf_read_mask(Call *call, const Input *input, int32_t mode, tsf_scalar value, double eps,
                         Mask *mask) {
    TSF_TRY(tsf_check_range(call, "mode", mode, TSF_MODE_NE, TSF_MODE_GE));
    if (isnan(eps) || eps < 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "eps is %g, but must be 0 or more", eps);
    mask->view = &input->view;
    mask->is_staged = input->view.element.kind == KIND_PLAIN;
    return mask->is_staged ? read_comparison(call, input, mode, value, eps, mask)
                           : tsf_read_range_test(call, input, mode, value, eps, &mask->test);
}

tsf_status tsf_read_nonzero_mask(Call *call, const Input *input, double eps, Mask *mask) {
    return tsf_read_mask(call, input, TSF_MODE_NE, (tsf_scalar){0}, eps, mask);
}

static tsf_status compare(Call *call, CompareProblem *comparison, char **data) {
    Result passes;
    Stage stage;
    TSF_TRY(tsf_stage_array(call, BOOL_ELEMENT, comparison->x.along.count, &passes));
    *data = passes.view.data;
    comparison->passes = &passes;
    tsf_stage_begin(&stage, call);
    const tsf_status status = call->backend->compare(&stage.call, comparison);
    comparison->passes = NULL;
    return tsf_stage_end(&stage, status);
}

void tsf_start_select(SelectProblem *problem, const View *mask, int batch_dims) {
    const Layout *layout = &mask->layout;
    tsf_view_collapse(&problem->mask, mask);
    tsf_slices_of(&problem->data, mask, 0, layout->rank);
    problem->batches = extent_product(layout, 0, batch_dims);
    problem->length = extent_product(layout, batch_dims, layout->rank);
    problem->value_fill = (Fill){{0, 0}};
    problem->values = NULL;
    problem->coordinate_count = 0;
    problem->interleaved = false;
    problem->coordinate_fill = -1;
    problem->coordinates = NULL;
}

tsf_status tsf_solve_select(Call *call, SelectProblem *problem, Mask *mask) {
    problem->test = mask->test;
    if (mask->is_staged && tsf_dry_run_begin(call))
        TSF_TRY(tsf_dry_run_end(call, call->backend->select(call, problem)));
    if (mask->is_staged)
        TSF_TRY(compare(call, &mask->comparison, &problem->mask.data));
    return call->backend->select(call, problem);
}
