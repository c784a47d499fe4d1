/* The public functions that only name or build a value. */
#include "tensift.h"

#define TEXT_OF(token) #token
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

const char *tsf_version(void) {
    return VERSION_TEXT(TSF_VERSION_MAJOR, TSF_VERSION_MINOR, TSF_VERSION_PATCH);
}

const char *tsf_status_text(tsf_status status) {
    static const char *const TEXTS[] = {
        [TSF_OK] = "success",
        [TSF_ERROR_TYPE] = "unsupported type",
        [TSF_ERROR_VALUE] = "invalid argument",
        [TSF_ERROR_INDEX] = "index out of range",
        [TSF_ERROR_MEMORY] = "out of memory",
        [TSF_ERROR_WORKSPACE] = "workspace too small",
        [TSF_ERROR_WOULD_WAIT] = "would wait during graph capture",
        [TSF_ERROR_DEVICE] = "device failure",
    };
    return (size_t)status < sizeof TEXTS / sizeof *TEXTS ? TEXTS[status] : "unknown status";
}

tsf_scalar tsf_signed(int64_t value) {
    return (tsf_scalar){.kind = TSF_SCALAR_SIGNED, .as.signed_value = value};
}

tsf_scalar tsf_unsigned(uint64_t value) {
    return (tsf_scalar){.kind = TSF_SCALAR_UNSIGNED, .as.unsigned_value = value};
}

tsf_scalar tsf_real(double value) {
    return (tsf_scalar){.kind = TSF_SCALAR_REAL, .as.real_value = value};
}

tsf_optional tsf_some(int64_t value) {
    return (tsf_optional){.is_set = TSF_SET, .value = value};
}

tsf_output tsf_output_into(const tsf_tensor *buffer) {
    return (tsf_output){.buffer = buffer};
}

tsf_output tsf_output_from(tsf_output_fn allocate, void *user) {
    return (tsf_output){.allocate = allocate, .user = user};
}

tsf_output tsf_output_none(void) {
    return (tsf_output){0};
}
