#include "cpu/dedupe/key_reader.h"

#include "core/cast.h"

static int64_t buffer_words(int64_t parts) {
    return max_i64(2 * (int64_t)BLOCK, parts);
}

int64_t tsf_reader_scratch(const Call *call, int64_t count, int64_t parts) {
    const int64_t workers = min_i64(count, call->threads);
    return tsf_scratch_size(buffer_words(parts), 2 * workers * (int64_t)sizeof(uint64_t));
}

tsf_status tsf_reader_open(Call *call, const Slices *items, Element element, int64_t grain,
                           KeyReader *reader) {
    tsf_view_elements(&reader->source, items);
    reader->count = items->along.count;
    reader->parts = items->inner.count;
    reader->element = element;
    reader->workers =
        (int)min_i64(tsf_workers(call, reader->source.layout.count, grain), reader->count);
    reader->batch_length = batch_length(reader->parts);
    reader->copies = false;
    TRY_TAKE(call, reader->buffers, buffer_words(reader->parts),
             2 * (int64_t)reader->workers * (int64_t)sizeof(uint64_t));
    return TSF_OK;
}

/* Conversion goes through the widest type of the source's kind, which holds all its values. That
 * way each step has few enough forms to have a loop for each. */
static Element widest(Element element) {
    if (is_float(element))
        return (Element){KIND_FLOAT, 8};
    return element.width == 8 ? element : (Element){KIND_SIGNED, 8};
}

TSF_INLINE void widen_as(Element from, const char *restrict x, int64_t count, char *restrict out) {
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = load_bits(x + i * from.width, from.width);
        store_bits(out + i * 8, 8,
                   is_float(from)           ? double_to_bits((double)float_of(from, bits))
                   : from.kind == KIND_BOOL ? bits != 0
                                            : (uint64_t)element_index(from, bits));
    }
}

TSF_INLINE void widen(int width, Kind kind, const char *x, int64_t count, char *out) {
    TSF_ASSUME(width < 8);
    if (kind == KIND_SIGNED)
        widen_as((Element){KIND_SIGNED, width}, x, count, out);
    else if (kind == KIND_UNSIGNED)
        widen_as((Element){KIND_UNSIGNED, width}, x, count, out);
    else if (width == 1)
        widen_as((Element){KIND_BOOL, 1}, x, count, out);
    else
        widen_as((Element){kind == KIND_BFLOAT ? KIND_BFLOAT : KIND_FLOAT, width}, x, count, out);
}

typedef struct Narrowing {
    Element from;
    Kind to;
    const char *x;
    int64_t parts;
    char *out;
    KeyBatch *batch;
} Narrowing;

TSF_INLINE void narrow_parts(int64_t parts, Element from, Element to, Narrowing job) {
    const int count = job.batch->count;
    uint8_t *restrict is_absent = job.batch->is_absent;
    for (int64_t i = 0; i < count; i++) {
        bool is_exact = true;
        for (int64_t at = i * parts; at < (i + 1) * parts; at++) {
            uint64_t bits = 0;
            is_exact &= exact_cast(from, load_bits(job.x + at * 8, 8), to, &bits);
            store_bits(job.out + at * to.width, to.width, bits);
        }
        is_absent[i] = !is_exact;
    }
}

TSF_INLINE void narrow_to(Element to, Narrowing job) {
    if (job.from.kind == KIND_FLOAT)
        narrow_parts(1, (Element){KIND_FLOAT, 8}, to, job);
    else if (job.from.kind == KIND_SIGNED)
        narrow_parts(1, (Element){KIND_SIGNED, 8}, to, job);
    else
        narrow_parts(1, (Element){KIND_UNSIGNED, 8}, to, job);
}

TSF_INLINE void narrow(int width, Narrowing job) {
    if (job.parts == 1 && job.to == KIND_SIGNED)
        narrow_to((Element){KIND_SIGNED, width}, job);
    else if (job.parts == 1 && job.to == KIND_UNSIGNED)
        narrow_to((Element){KIND_UNSIGNED, width}, job);
    else if (job.parts == 1 && job.to == KIND_FLOAT && width >= 4)
        narrow_to((Element){KIND_FLOAT, width}, job);
    else
        narrow_parts(job.parts, job.from, (Element){job.to, width}, job);
}

void tsf_reader_read(const KeyReader *reader, Step step, KeyBatch *batch) {
    const int64_t bytes = buffer_words(reader->parts) * (int64_t)sizeof(uint64_t);
    char *first = reader->buffers + 2 * bytes * step.worker;
    char *second = first + bytes;
    const View *source = &reader->source;
    const int64_t begin = step.begin * reader->parts;
    const int64_t count = step.count * reader->parts;
    batch->keys = first;
    batch->count = step.count;
    batch->has_absent = false;
    memset(batch->is_absent, 0, (size_t)step.count);
    if (reader->copies || count == 0)
        tsf_copy_strided(source->data, source->element.width, &source->layout, begin, count, first);
    else
        batch->keys = read_view(source, begin, count, first);
    if (same_element(source->element, reader->element))
        return;
    if (source->element.width < 8) {
        WITH_WIDTH(source->element.width, widen, source->element.kind, batch->keys, count, second);
        batch->keys = second;
    }
    const Element wide = widest(source->element);
    if (same_element(wide, reader->element))
        return;
    char *out = batch->keys == first ? second : first;
    WITH_WIDTH(reader->element.width, narrow,
               (Narrowing){wide, reader->element.kind, batch->keys, reader->parts, out, batch});
    batch->keys = out;
    batch->has_absent = memchr(batch->is_absent, 1, (size_t)step.count) != NULL;
}
