/* Finds each line's k best, and then sorts those. If there are too few lines for the workers, each
 * is cut into pieces, and the best of the pieces' best are kept. */
#include "cpu/sort/order.h"
#include "cpu/top_k/candidates.h"

enum {
    ARRAYS = 4, /* the candidates' three, and the sort's words */
    /* A piece is at least this many times k. */
    PIECE_DEPTH = 8,
    PIECES_PER_WORKER = 4
};

typedef struct Filtering {
    const TopKProblem *problem;
    const Kernels *kernels;
    uint64_t *memory; /* for each worker, ARRAYS of `room` */
    int64_t room;
    int64_t pieces;   /* of each line */
    Candidates found; /* [lines, pieces, k], if there are several */
} Filtering;

/* The workers' arrays stay within a few times the input's elements, and the pieces' results within
 * a few times the elements kept. */
int64_t tsf_top_k_filtered_scratch(const Call *call, const TopKProblem *problem) {
    const int64_t k = problem->k;
    const int64_t elements = line_count(problem) * problem->x.along.count;
    const int64_t room = tsf_candidate_room(k, problem->x.along.count);
    const int64_t most = 2 * elements / call->threads < room ? 2 * elements : call->threads * room;
    const int64_t pieces = (int64_t)2 * PIECES_PER_WORKER * call->threads;
    const int64_t found = elements / PIECE_DEPTH / pieces < k ? elements / PIECE_DEPTH : pieces * k;
    return tsf_scratch_size(most, ARRAYS * sizeof(uint64_t)) +
           tsf_scratch_size(found, 3 * sizeof(uint64_t));
}

static Candidates candidates_of(const Filtering *filtering, int worker) {
    uint64_t *memory = filtering->memory + worker * filtering->room * ARRAYS;
    return (Candidates){memory, (int64_t *)memory + filtering->room, memory + 2 * filtering->room,
                        0};
}

static void read_digits(const DigitSource *source, const DigitRequest *request, uint64_t *digits) {
    const uint64_t *keys = source->owner;
    const int shift = (int)(source->key_bits - request->skipped - request->bits);
    const uint64_t mask = low_bits(request->bits);
    for (int i = 0; i < request->count; i++)
        digits[i] = keys[request->items ? request->items[i] : request->begin + i] >> shift & mask;
}

static void write_sorted(const Filtering *filtering, Line line, Candidates best, int worker) {
    const TopKProblem *problem = filtering->problem;
    /* Sorting a few extra candidates, up to a sorting network or two, is cheaper than selecting
     * first. */
    if (best.count > problem->k + filtering->kernels->sort->few_bytes / 4)
        (void)tsf_keep_best(filtering->kernels, &best, problem->k);
    const DigitSource source = {best.count, (int64_t)8 * problem->x.element.width, 0, read_digits,
                                best.keys};
    uint64_t *words = candidates_of(filtering, worker).spare + filtering->room;
    const uint64_t mask = low_bits(position_bits_for(best.count));
    (void)tsf_order_positions(NULL, &source,
                              (WordSort){filtering->kernels, (char *)words, (char *)best.spare,
                                         best.count, sizeof *words, best.count});
    for (int64_t begin = 0; begin < problem->k; begin += BLOCK) {
        const int count = block_length(begin, problem->k);
        int64_t places[BLOCK];
        for (int i = 0; i < count; i++)
            places[i] = best.places[words[begin + i] & mask];
        tsf_top_k_write(problem, &line, 1, (Ranks){(const char *)places, 1, 64, begin, count});
    }
}

static void filter_line(void *job, Step step) {
    const Filtering *filtering = job;
    const TopKProblem *problem = filtering->problem;
    const Line line = line_at(problem, step.index);
    Candidates best = candidates_of(filtering, step.worker);
    tsf_find_candidates(filtering->kernels, problem, line, 0, problem->x.along.count, &best);
    write_sorted(filtering, line, best, step.worker);
}

static void filter_piece(void *job, Step step) {
    const Filtering *filtering = job;
    const TopKProblem *problem = filtering->problem;
    const int64_t piece = step.index % filtering->pieces;
    const int64_t length = problem->x.along.count / filtering->pieces;
    const int64_t longer = problem->x.along.count % filtering->pieces;
    const int64_t begin = piece * length + min_i64(piece, longer);
    const size_t bytes = (size_t)problem->k * sizeof(uint64_t);
    Candidates best = candidates_of(filtering, step.worker);
    tsf_find_candidates(filtering->kernels, problem,
                        line_at(problem, step.index / filtering->pieces), begin,
                        begin + length + (piece < longer), &best);
    (void)tsf_keep_best(filtering->kernels, &best, problem->k);
    memcpy(filtering->found.keys + step.index * problem->k, best.keys, bytes);
    memcpy(filtering->found.places + step.index * problem->k, best.places, bytes);
}

static void merge_pieces(void *job, Step step) {
    const Filtering *filtering = job;
    const Candidates found = filtering->found;
    const int64_t count = filtering->pieces * filtering->problem->k;
    const int64_t first = step.index * count;
    Candidates best = {found.keys + first, found.places + first, found.spare + first, count};
    (void)tsf_keep_best(filtering->kernels, &best, filtering->problem->k);
    write_sorted(filtering, line_at(filtering->problem, step.index), best, step.worker);
}

tsf_status tsf_top_k_filtered(Call *call, const TopKProblem *problem, int workers) {
    const int64_t lines = line_count(problem);
    const int64_t length = problem->x.along.count;
    const int64_t k = problem->k;
    Filtering filtering = {problem, kernels_of(call), .pieces = 1};
    if (lines % workers != 0 && lines < (int64_t)PIECES_PER_WORKER * workers)
        filtering.pieces =
            clamp_i64(length / PIECE_DEPTH / k, 1, divide_up(workers, lines) * (lines > 1 ? 2 : 1));
    workers = (int)min_i64(workers, lines * filtering.pieces);
    filtering.room = tsf_candidate_room(k, divide_up(length, filtering.pieces));
    TRY_TAKE(call, filtering.memory, workers * filtering.room, ARRAYS * sizeof(uint64_t));
    if (filtering.pieces == 1) {
        tsf_for_each(call, workers, lines, 1, filter_line, &filtering);
        return TSF_OK;
    }
    const int64_t found = lines * filtering.pieces * k;
    TRY_TAKE(call, filtering.found.keys, found, 3 * sizeof(uint64_t));
    filtering.found.places = (int64_t *)filtering.found.keys + found;
    filtering.found.spare = filtering.found.keys + 2 * found;
    tsf_for_each(call, workers, lines * filtering.pieces, 1, filter_piece, &filtering);
    /* Choosing among candidates and sorting them takes several passes. */
    tsf_for_each(call, (int)min_i64(workers, tsf_workers(call, found, ITEM_GRAIN / 8)), lines, 1,
                 merge_pieces, &filtering);
    return TSF_OK;
}
