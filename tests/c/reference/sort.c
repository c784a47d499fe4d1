#include <math.h>
#include <stdlib.h>

#include "reference/reference.h"

typedef struct Candidate {
    Number merit;
    int64_t position;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    if (a->merit > b->merit || (!isnan(a->merit) && isnan(b->merit)))
        return -1;
    if (a->merit < b->merit || (isnan(a->merit) && !isnan(b->merit)))
        return 1;
    return (a->position > b->position) - (a->position < b->position);
}

Outcome reference_top_k(const Case *call) {
    const Settings *settings = &call->settings;
    const Array *x = &call->inputs[0];
    const Split from =
        split_at(&x->shape, settings->axis.is_set ? settings->axis
                                                  : (tsf_optional){.is_set = TSF_SET, .value = -1});
    Split to = from;
    Shape shape = x->shape;
    shape.extent[to.axis] = to.along = call->op == OP_SORT ? from.along : settings->k;

    Array values = new_array(x->type, shape);
    Array indices = index_array(settings, shape, 0);
    Candidate *line = test_memory(from.along, sizeof(Candidate));
    for (int64_t outer = 0; outer < from.outer; outer++) {
        for (int64_t inner = 0; inner < from.inner; inner++) {
            for (int64_t i = 0; i < from.along; i++) {
                const Number value = number_at(x, split_position(from, outer, i, inner));
                line[i] = (Candidate){settings->smallest ? -value : value, i};
            }
            qsort(line, (size_t)from.along, sizeof(Candidate), compare_candidates);
            for (int64_t i = 0; i < to.along; i++) {
                const int64_t place = split_position(to, outer, i, inner);
                copy_element(&values, place, x,
                             split_position(from, outer, line[i].position, inner));
                set_number(&indices, place, line[i].position);
            }
        }
    }
    return (Outcome){.outputs = {values, indices}};
}

static bool goes_before(Number element, Number sought, bool right) {
    if (isnan(element) || isnan(sought))
        return isnan(sought) && (right || !isnan(element));
    return right ? element <= sought : element < sought;
}

Outcome reference_searchsorted(const Case *call) {
    const Array *sorted = &call->inputs[0];
    const Array *x = &call->inputs[1];
    Array positions = index_array(&call->settings, x->shape, 0);
    for (int64_t i = 0; i < x->count; i++) {
        const Number sought = number_at(x, i);
        int64_t low = 0;
        for (int64_t high = sorted->count; low < high;) {
            const int64_t middle = (low + high) / 2;
            if (goes_before(number_at(sorted, middle), sought, call->settings.right))
                low = middle + 1;
            else
                high = middle;
        }
        set_number(&positions, i, low);
    }
    return (Outcome){.outputs = {positions}};
}
