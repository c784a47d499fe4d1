#include <math.h>

#include "core/moments.h"
#include "ops/cast.h"
#include "ops/grouping.h"
#include "ops/parts.h"
#include "ops/picked_rows.h"
#include "ops/scalar.h"

typedef struct Reducing {
    tsf_segment_reduce_options options;
    const Input *data;
    const Input *indices; /* may be null, like `weights` */
    const Input *weights;
    Grouping grouping;
    Input result; /* only its name, type and element; for a count, those of the terms */
    tsf_dtype weight_type;
} Reducing;

static tsf_status default_type(Call *call, int32_t reduce, const Input *data, bool has_weights,
                               tsf_dtype *type) {
    const Element element = data->view.element;
    const bool is_whole = is_integer(element) || element.kind == KIND_BOOL;
    const bool divides = reduce == TSF_REDUCE_MEAN || is_spread((tsf_reduce)reduce);
    *type = is_whole && divides ? (tsf_dtype){TSF_TYPE_FLOAT, 64, 1} : data->type;
    if (element.kind == KIND_BOOL && reduce == TSF_REDUCE_ADD)
        return TSF_FAIL(call, TSF_ERROR_TYPE,
                        "data has type bool, whose sum needs a type: give dtype=int to count, or "
                        "reduce by \"max\" to ask whether any is true");
    if (is_integer(element) && element.width < 8 && !divides &&
        (has_weights || reduce == TSF_REDUCE_ADD || reduce == TSF_REDUCE_MUL))
        return TSF_FAIL(call, TSF_ERROR_TYPE,
                        "data has type %s, which the result may overflow: name the result's type, "
                        "by the option dtype or by a buffer",
                        tsf_type_name(data->type).text);
    return TSF_OK;
}

/* A conversion may round or wrap, as the arithmetic does, but may not drop fractions. */
static bool can_reduce_as(int32_t reduce, Element to, Element from) {
    if (!is_real(to) || !is_real(from))
        return false;
    if (reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX)
        return tsf_holds_every_value(to, from);
    return is_float(to) || (is_integer(to) && !is_float(from));
}

static tsf_status read_result_type(Call *call, Reducing *job, const tsf_tensor *buffer,
                                   tsf_reduce *reduce) {
    const int32_t given = job->options.reduce ? job->options.reduce : TSF_REDUCE_ADD;
    const Input *data = job->data;
    Input *result = &job->result;
    result->name = "result";
    result->type = job->options.dtype;
    if (given == TSF_REDUCE_COUNT)
        result->type = data->type;
    else if (same_type(result->type, NO_INDEX_TYPE) && buffer)
        result->type = buffer->dtype;
    else if (same_type(result->type, NO_INDEX_TYPE))
        TSF_TRY(default_type(call, given, data, job->options.weights != NULL, &result->type));
    const bool is_known = tsf_element_of(result->type, &result->view.element);
    *reduce = TSF_REDUCE_MEAN;
    if (same_type(result->type, data->type) && !is_integer(data->view.element))
        return given == TSF_REDUCE_MEAN && data->view.element.kind == KIND_TIME
                   ? TSF_OK
                   : tsf_read_reduce(call, given, TSF_REDUCE_STD, data, reduce);
    if (is_known && can_reduce_as(given, result->view.element, data->view.element))
        return tsf_read_reduce(call, given, TSF_REDUCE_STD, result, reduce);
    return TSF_FAIL(call, TSF_ERROR_TYPE,
                    "result has type %s, which does not suit data of type %s: convert the data",
                    tsf_type_name(result->type).text, tsf_type_name(data->type).text);
}

/* The input as the back end will see it. If its type is not `type`, it has no data yet. */
static const View *view_as(const Call *call, const Input *input, tsf_dtype type, View *copy) {
    if (same_type(input->type, type))
        return &input->view;
    Element element;
    (void)tsf_element_of(type, &element);
    tsf_plan_cast(call, input, element, copy);
    return copy;
}

static tsf_status read_terms(Call *call, Reducing *job, SegmentReduceProblem *problem) {
    const tsf_segment_reduce_options *options = &job->options;
    Grouping *grouping = &job->grouping;
    TSF_TRY(tsf_pick_rows(call, job->data, "indices", options->indices, &problem->rows,
                          &job->indices, &problem->terms));
    TSF_TRY(tsf_read_grouping(call, options->ids, options->offsets, options->num_segments,
                              job->indices ? job->indices : job->data, grouping));
    tsf_slices_of(&problem->rows.matrix, &job->data->view, 0, grouping->term_rank);
    problem->converted =
        same_type(job->data->type, job->result.type) ? (Element){0} : job->result.view.element;
    tsf_view_collapse(&problem->grouping, &grouping->list->view);
    problem->terms = grouping->terms;
    problem->segments = grouping->segments;
    problem->has_ids = grouping->has_ids;
    problem->must_end = grouping->must_end;
    return TSF_OK;
}

static tsf_status read_weight_type(Call *call, Reducing *job) {
    const Input *weights = job->weights;
    const bool widens = is_half(&job->result) && !same_type(weights->type, job->result.type);
    job->weight_type = widens ? FLOAT32 : job->result.type;
    const Element element = widens ? (Element){KIND_FLOAT, 4} : job->result.view.element;
    if (same_type(weights->type, job->data->type) ||
        tsf_holds_every_value(element, weights->view.element))
        return TSF_OK;
    /* Converted to integers, weights would lose their fractions or signs. */
    return TSF_FAIL(call, TSF_ERROR_TYPE,
                    "weights has type %s, which does not cast exactly to %s: %sgive a dtype that "
                    "holds it",
                    tsf_type_name(weights->type).text, tsf_type_name(job->weight_type).text,
                    is_float(element) ? "convert it, or " : "");
}

static tsf_status read_weights(Call *call, Reducing *job, SegmentReduceProblem *problem) {
    const Input *data = job->data;
    problem->heads = 0;
    if (!job->options.weights)
        return TSF_OK;
    if (!is_real(data->view.element))
        return TSF_FAIL(call, TSF_ERROR_TYPE, "data has type %s, but weights are for real numbers",
                        tsf_type_name(data->type).text);
    TSF_TRY(tsf_read_input(call, "weights", job->options.weights, ACCEPT_REALS, &job->weights));
    TSF_TRY(read_weight_type(call, job));
    const int term_rank = job->grouping.term_rank;
    const Layout *given = &job->weights->view.layout;
    const Layout *layout = &data->view.layout;
    int rank = given->rank;
    while (rank > term_rank && given->shape[rank - 1] == 1)
        rank--;
    const int ones = given->rank - rank;
    rank = (int)clamp_i64(rank, term_rank, layout->rank);
    Shape shape;
    shape_prefix(&shape, job->indices ? &job->indices->view.layout : layout, term_rank);
    shape_extend(&shape, layout, term_rank, rank);
    for (int i = 0; i < ones; i++)
        shape_append(&shape, 1);
    TSF_TRY(tsf_check_shape(call, "weights", given, &shape));
    View copy;
    tsf_view_collapse(&problem->weights, view_as(call, job->weights, job->weight_type, &copy));
    problem->heads = extent_product(layout, term_rank, rank);
    return TSF_OK;
}

static tsf_status read_statistics(Call *call, const Reducing *job, SegmentReduceProblem *problem) {
    const tsf_segment_reduce_options *options = &job->options;
    const Element element = job->result.view.element;
    if (options->skip_nan && is_complex(job->data->type))
        return TSF_FAIL(call, TSF_ERROR_TYPE,
                        "data has type %s, but skip_nan is for real numbers and times",
                        tsf_type_name(job->data->type).text);
    if (!isfinite(options->correction))
        return TSF_FAIL(call, TSF_ERROR_VALUE, "correction is %g, but must be finite",
                        options->correction);
    if (options->correction != 0 && !is_spread(problem->reduce))
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "correction is %g, but only a variance or a standard deviation has one",
                        options->correction);
    problem->correction = options->correction;
    problem->skips_nan = options->skip_nan && can_be_nan(element);
    const bool adds = problem->reduce == TSF_REDUCE_ADD || problem->reduce == TSF_REDUCE_MEAN ||
                      (problem->reduce == TSF_REDUCE_COUNT && problem->skips_nan);
    if (element.kind == KIND_TIME && adds && problem->terms > MOST_DURATIONS)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "there are %" PRId64 " terms, but at most 2^31 times can be added",
                        problem->terms);
    return TSF_OK;
}

static tsf_scalar fill_or_default(const Reducing *job, tsf_reduce reduce) {
    const bool needs_a_term =
        reduce == TSF_REDUCE_MEAN || reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX;
    if (job->options.fill.kind != TSF_SCALAR_UNSET)
        return job->options.fill;
    if (is_spread(reduce) ||
        (job->options.skip_nan && needs_a_term && is_float(job->result.view.element)))
        return tsf_real(NAN);
    return reduce == TSF_REDUCE_MUL ? tsf_signed(1) : job->options.fill;
}

static tsf_status add_reduced(Call *call, const Reducing *job, SegmentReduceProblem *problem,
                              tsf_output result, tsf_output positions) {
    const bool counts = problem->reduce == TSF_REDUCE_COUNT;
    const bool names_index_type = counts && !same_type(job->options.dtype, NO_INDEX_TYPE);
    Shape shape;
    const Layout *layout = &job->data->view.layout;
    shape_extend(shape_vector(&shape, problem->segments), layout, job->grouping.term_rank,
                 layout->rank);
    TSF_TRY(
        counts
            ? tsf_add_index_result(call, "result", result, problem->terms, &shape, &problem->result)
            : tsf_add_result(call, "result", result, job->result.type, &shape, &problem->result));
    TSF_TRY(tsf_add_index_result(call, "positions", positions, problem->terms - 1, &shape,
                                 &problem->positions));
    if (problem->positions && problem->reduce != TSF_REDUCE_MIN &&
        problem->reduce != TSF_REDUCE_MAX)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "only a min or a max has positions");
    TSF_TRY(
        tsf_settle_results(call, names_index_type ? job->options.dtype : job->options.index_dtype));
    const tsf_dtype type = problem->result ? problem->result->type
                           : counts        ? (tsf_dtype){TSF_TYPE_INT, 64, 1}
                                           : job->result.type;
    problem->fill_width = type.bits / 8;
    return tsf_read_fill(call, "fill", fill_or_default(job, problem->reduce), type, &problem->fill);
}

/* A count that skips no NaN takes data of any type, whose rows become one byte, repeated. */
static void ignore_values(SegmentReduceProblem *problem) {
    Slices *matrix = &problem->rows.matrix;
    matrix->element = (Element){KIND_UNSIGNED, 1};
    memset(matrix->along.stride, 0, sizeof matrix->along.stride);
    if (matrix->inner.count > 1)
        memset(matrix->inner.stride, 0, sizeof matrix->inner.stride);
    problem->heads = 0;
}

static tsf_status stage_weights(Call *call, const Reducing *job, SegmentReduceProblem *problem) {
    if (problem->heads == 0 || same_type(job->weights->type, job->weight_type))
        return TSF_OK;
    if (tsf_dry_run_begin(call))
        TSF_TRY(tsf_dry_run_end(call, call->backend->segment_reduce(call, problem)));
    return tsf_stage_cast(call, job->weights, job->weight_type, &problem->weights.data);
}

static tsf_status segment_reduce(Call *call, const tsf_tensor *data,
                                 const tsf_segment_reduce_options *given, tsf_output result,
                                 tsf_output positions) {
    Reducing job;
    SegmentReduceProblem problem;
    job.weights = NULL;
    TSF_TRY(tsf_read_options(call, &job.options, sizeof job.options, given));
    problem.any_order = job.options.any_order != 0;
    TSF_TRY(tsf_read_skip(call, job.options.out_of_range, &problem.skip));
    TSF_TRY(tsf_read_input(call, "data", data, ACCEPT_ANY, &job.data));
    TSF_TRY(read_result_type(call, &job, result.buffer, &problem.reduce));
    TSF_TRY(read_terms(call, &job, &problem));
    TSF_TRY(read_weights(call, &job, &problem));
    TSF_TRY(read_statistics(call, &job, &problem));
    TSF_TRY(add_reduced(call, &job, &problem, result, positions));
    if (problem.reduce == TSF_REDUCE_COUNT && !problem.skips_nan) {
        ignore_values(&problem);
    } else if (is_complex(job.data->type)) {
        const Parts parts = tsf_compared_parts(job.data->type);
        tsf_split_slices(&problem.rows.matrix, parts);
        tsf_split_result(problem.result, parts);
    }
    TSF_TRY(stage_weights(call, &job, &problem));

    const tsf_status status = call->backend->segment_reduce(call, &problem);
    if (call->fault.kind == TSF_FAULT_NONE)
        return status;
    if (call->fault.argument == 1)
        tsf_explain_index(call, job.indices, problem.rows.matrix.along.count, "rows");
    else
        tsf_explain_grouping(call, &job.grouping);
    return status;
}

tsf_status tsf_segment_reduce(tsf_context *context, const tsf_tensor *data,
                              const tsf_segment_reduce_options *options, tsf_output result,
                              tsf_output positions) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "segment_reduce"));
    return tsf_call_end(&call, segment_reduce(&call, data, options, result, positions));
}
