/* The specialists that have no Python binding: Highway's vqsort and Boost's hash tables. */
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

namespace {

using Numbers = boost::unordered_flat_map<int64_t, int64_t>;

/* TENSIFT_ISA=avx2 holds Highway to AVX2 too. Its better targets have the lower bits. */
__attribute__((constructor)) void limit_instruction_set() {
    const char *limit = std::getenv("TENSIFT_ISA");
    if (limit != nullptr && std::strcmp(limit, "avx2") == 0)
        hwy::DisableTargets(HWY_AVX2 - 1);
}

template <typename T> int64_t sorted_unique(const T *x, int64_t count, T *out) {
    std::copy_n(x, count, out);
    hwy::VQSort(out, count, hwy::SortAscending());
    return std::unique(out, out + count) - out;
}

/* Rises as a float that is not NaN falls. */
uint64_t falling_key(float value) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? bits : bits ^ INT32_MAX;
}

} // namespace

extern "C" {

int64_t unique_float32(const float *x, int64_t count, float *out) {
    return sorted_unique(x, count, out);
}

int64_t unique_int64(const int64_t *x, int64_t count, int64_t *out) {
    return sorted_unique(x, count, out);
}

/* `offsets` starts as zeros. */
void group_by(const int64_t *ids, int64_t count, int64_t groups, int64_t *order, int64_t *offsets) {
    for (int64_t i = 0; i < count; i++)
        order[i] = ids[i] << 32 | i;
    hwy::VQSort(order, count, hwy::SortAscending());
    for (int64_t i = 0; i < count; i++) {
        offsets[(order[i] >> 32) + 1] = i + 1;
        order[i] &= UINT32_MAX;
    }
    for (int64_t group = 0; group < groups; group++)
        offsets[group + 1] = std::max(offsets[group], offsets[group + 1]);
}

void top_k(const float *x, int64_t rows, int64_t length, int64_t k, float *values,
           int64_t *indices) {
    std::vector<uint64_t> words(length);
    for (int64_t row = 0; row < rows; row++, x += length) {
        for (int64_t i = 0; i < length; i++)
            words[i] = falling_key(x[i]) << 32 | i;
        hwy::VQPartialSort(words.data(), length, k, hwy::SortAscending());
        for (int64_t i = 0; i < k; i++) {
            *indices = static_cast<uint32_t>(words[i]);
            *values++ = x[*indices++];
        }
    }
}

Numbers *table_new() {
    return new Numbers;
}

void table_free(Numbers *table) {
    delete table;
}

void table_insert(Numbers *table, const int64_t *x, int64_t count, int64_t *ids) {
    for (int64_t i = 0; i < count; i++)
        ids[i] = table->try_emplace(x[i], table->size()).first->second;
}

void table_lookup(const Numbers *table, const int64_t *x, int64_t count, int64_t *ids) {
    for (int64_t i = 0; i < count; i++) {
        const auto found = table->find(x[i]);
        ids[i] = found == table->end() ? -1 : found->second;
    }
}

int64_t unique_first(const int64_t *x, int64_t count, int64_t room, int64_t *values,
                     int64_t *inverse) {
    Numbers table(room);
    for (int64_t i = 0; i < count; i++) {
        const auto [entry, is_new] = table.try_emplace(x[i], table.size());
        inverse[i] = entry->second;
        if (is_new)
            values[entry->second] = x[i];
    }
    return static_cast<int64_t>(table.size());
}

/* The distinct strings come back as Arrow holds them, in `starts` and `words`. */
int64_t unique_first_strings(const int32_t *offsets, const char *text, int64_t count, int64_t room,
                             int32_t *starts, char *words, int64_t *inverse) {
    boost::unordered_flat_map<std::string_view, int64_t> table(room);
    starts[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        const std::string_view word(text + offsets[i], offsets[i + 1] - offsets[i]);
        const auto [entry, is_new] = table.try_emplace(word, table.size());
        const int64_t id = inverse[i] = entry->second;
        if (is_new)
            starts[id + 1] =
                starts[id] + static_cast<int32_t>(word.copy(words + starts[id], word.size()));
    }
    return static_cast<int64_t>(table.size());
}

void isin(const int64_t *x, int64_t count, const int64_t *keys, int64_t key_count, bool *found) {
    boost::unordered_flat_set<int64_t> set(key_count);
    set.insert(keys, keys + key_count);
    for (int64_t i = 0; i < count; i++)
        found[i] = set.contains(x[i]);
}
}
