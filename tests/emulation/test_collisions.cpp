/* Keys made to collide in the back end's hash must cost at most three times the probes of random
 * ones. */
#include <algorithm>
#include <random>
#include <vector>

#include "check.h"
#include "cuda/dedupe/probe.cuh"
#include "emulation.h"

#include <sys/random.h>

using Keys = std::vector<uint64_t>;

constexpr size_t KEY_COUNT = 2000;

template <class Generator> static Keys make_keys(Generator next) {
    Keys keys(KEY_COUNT);
    for (uint64_t &key : keys)
        key = next();
    return keys;
}

/* Each goes through a different table. */
enum Path { TYPED, GENERIC };

/* Dedupes keys that are all distinct. */
static int64_t probes_to_dedupe(Keys keys, Path path) {
    auto length = (int64_t)keys.size();
    int64_t stride = path == TYPED ? 1 : -1;
    const tsf_tensor x = {path == TYPED ? &keys.front() : &keys.back(),
                          {TSF_DEVICE_CUDA, 0},
                          1,
                          {TSF_TYPE_UINT, 64, 1},
                          &length,
                          &stride,
                          0};
    tsf_context *context = nullptr;
    CHECK_OK(nullptr, tsf_context_create(nullptr, &context));
    tsf_context_tuning(context)->gpu_block_items = 1;
    tsf_context_tuning(context)->gpu_wave_items = length;
    const int64_t before = emulated_gpus.racing_loads;
    tsf_tensor values;
    const tsf_output none = tsf_output_none();
    CHECK_OK(context,
             tsf_unique(context, &x, nullptr, tsf_output_new(&values), none, none, none, none));
    CHECK_EQUAL(values.shape[0], length);
    tsf_tensor_free(context, &values);
    tsf_context_destroy(context);
    return emulated_gpus.racing_loads - before;
}

static int64_t most_probes_allowed(Path path) {
    return 3 * probes_to_dedupe(make_keys(std::mt19937_64()), path);
}

/* The seed that the back end will draw after so many others. */
static HashSeed leak_seed(uint32_t earlier) {
    uint64_t entropy[2];
    emulated_gpus.entropy += earlier;
    CHECK(getentropy(entropy, sizeof entropy) == 0);
    emulated_gpus.entropy -= earlier + 1;
    return {entropy[0] | 1, entropy[1] | 1};
}

/* Rising keys whose hashes start with eight zeros. */
static Keys make_colliding_keys(HashSeed seed, Path path) {
    uint64_t key = 0;
    return make_keys([&] {
        do
            key++;
        while ((path == TYPED ? hash_key(seed, key) : hash_element(seed, key, 0)) >> 56);
        return key;
    });
}

TEST(cuda_keys_made_for_one_seed_are_ordinary_under_the_next) {
    for (const Path path : {TYPED, GENERIC}) {
        const int64_t allowed = most_probes_allowed(path);
        const Keys keys = make_colliding_keys(leak_seed(0), path);
        CHECK(probes_to_dedupe(keys, path) > 30 * allowed);
        for (int call = 0; call < 20; call++)
            CHECK(probes_to_dedupe(keys, path) <= allowed);
    }
}

/* Such keys also make the survey's estimate far too low. */
TEST(cuda_table_that_fills_up_is_replaced) {
    for (const bool waits : {true, false}) {
        /* A call that cannot wait draws its table's seed before its survey's. */
        const HashSeed seed = leak_seed(waits ? 0 : 1);
        std::mt19937_64 generator;
        Keys keys;
        while (keys.size() < 10000) {
            const uint64_t key = generator();
            if (hash_key(seed, key) >> 63 == 0)
                keys.push_back(key);
        }
        auto length = (int64_t)keys.size();
        const tsf_tensor x = {
            keys.data(), {TSF_DEVICE_CUDA, 0}, 1, {TSF_TYPE_UINT, 64, 1}, &length, nullptr, 0};
        tsf_unique_options options = {};
        options.struct_size = sizeof options;
        options.order = TSF_ORDER_FIRST;
        options.size = waits ? tsf_optional{} : tsf_some(length);
        tsf_context *context = nullptr;
        CHECK_OK(nullptr, tsf_context_create(nullptr, &context));
        tsf_context_tuning(context)->gpu_wave_items = 1;
        const int64_t before = emulated_gpus.racing_loads;
        tsf_tensor values;
        const tsf_output none = tsf_output_none();
        CHECK_OK(context, tsf_unique(context, &x, &options, tsf_output_new(&values), none, none,
                                     none, none));
        CHECK(emulated_gpus.racing_loads - before > 100 * length); /* so it did fill up */
        CHECK_EQUAL(values.shape[0], length);
        CHECK(std::equal(keys.begin(), keys.end(), static_cast<const uint64_t *>(values.data)));
        tsf_tensor_free(context, &values);
        tsf_context_destroy(context);
    }
}

TEST(cuda_keys_with_a_pattern_are_ordinary) {
    for (const Path path : {TYPED, GENERIC}) {
        const int64_t allowed = most_probes_allowed(path);
        for (int shift = 0; shift <= 52; shift++) {
            uint64_t key = 0;
            CHECK(probes_to_dedupe(make_keys([&] { return key++ << shift; }), path) <= allowed);
        }
    }
}
