#include "cpu/strings/bytes.h"

/* The length of the character that starts these `left` bytes, or 0 if there is none. Overlong
 * forms, surrogates and anything past U+10FFFF are none. */
static int character_length(const uint8_t *bytes, int64_t left) {
    static const uint32_t LEAST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const int length = __builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length == 0)
        return 1;
    if (length == 1 || length > 4 || length > left)
        return 0;
    uint32_t point = bytes[0] & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= LEAST[length] && point <= 0x10ffff && !is_surrogate ? length : 0;
}

bool tsf_is_utf8(tsf_string string) {
    for (int64_t at = 0, step = 0; at < string.length; at += step) {
        const int64_t left = string.length - at;
        const bool is_ascii = left >= 8 && !(load_bits(string.bytes + at, 8) & HIGH_BITS);
        step = is_ascii ? 8 : character_length((const uint8_t *)string.bytes + at, left);
        if (step == 0)
            return false;
    }
    return true;
}
