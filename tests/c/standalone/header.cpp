// The header compiles as C++, and its functions link from there.
#include <array>
#include <type_traits>

#include "tensift.h"

// Without a fixed underlying type, a code from a later library would be undefined behaviour.
static_assert(std::is_same<std::underlying_type<tsf_status>::type, int32_t>::value, "");

int main() {
    tsf_context *context = nullptr;
    if (tsf_context_create(nullptr, &context) != TSF_OK)
        return 1;
    std::array<float, 3> numbers{2, 0, 3};
    int64_t length = numbers.size();
    const tsf_device cpu{TSF_DEVICE_CPU, 0};
    const tsf_tensor x{numbers.data(), cpu, 1, {TSF_TYPE_FLOAT, 32, 1}, &length, nullptr, 0};
    if (!tsf_has_backend(x.device.device_type))
        return 1;
    int64_t count = 0;
    const tsf_tensor total{&count, cpu, 0, {TSF_TYPE_INT, 64, 1}, nullptr, nullptr, 0};
    const tsf_status status = tsf_count_nonzero(context, &x, nullptr, tsf_output_into(&total));
    tsf_context_destroy(context);
    return status == TSF_OK && count == 2 ? 0 : 1;
}
