/* Keys made to collide in the back end's hash must cost at most three times the probes of random
 * ones. */
#include <random>
#include <vector>

#include "check.h"
#include "cuda/dedupe/items.cuh"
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

static int64_t probes_to_dedupe(Keys keys) {
    auto length = (int64_t)keys.size();
    const tsf_tensor x = {
        keys.data(), {TSF_DEVICE_CUDA, 0}, 1, {TSF_TYPE_UINT, 64, 1}, &length, nullptr, 0};
    tsf_context *context = nullptr;
    CHECK_OK(nullptr, tsf_context_create(nullptr, &context));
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

static int64_t most_probes_allowed() {
    return 3 * probes_to_dedupe(make_keys(std::mt19937_64()));
}

TEST(cuda_keys_made_for_one_seed_are_ordinary_under_the_next) {
    const int64_t allowed = most_probes_allowed();
    uint64_t entropy[2];
    CHECK(getentropy(entropy, sizeof entropy) == 0);
    emulated_gpus.entropy--;
    const tsf::HashSeed leaked = {entropy[0] | 1, entropy[1] | 1};
    uint64_t candidate = 0;
    const Keys keys = make_keys([&] {
        while (tsf::hash_key(leaked, ++candidate, 0) >> 56 != 0)
            continue;
        return candidate;
    });
    CHECK(probes_to_dedupe(keys) > 30 * allowed);
    for (int call = 0; call < 20; call++)
        CHECK(probes_to_dedupe(keys) <= allowed);
}

TEST(cuda_keys_with_a_pattern_are_ordinary) {
    const int64_t allowed = most_probes_allowed();
    for (int shift = 0; shift <= 52; shift++) {
        uint64_t key = 0;
        CHECK(probes_to_dedupe(make_keys([&] { return key++ << shift; })) <= allowed);
    }
}
