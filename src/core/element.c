#include "core/element.h"

#include <stdio.h>

/* DLPack's codes, in order. Later ones are narrower than a byte. */
static const char *const CODE_NAMES[] = {
    "int",
    "uint",
    "float",
    "opaque",
    "bfloat",
    "complex",
    "bool",
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
};

enum { CODE_COUNT = sizeof CODE_NAMES / sizeof *CODE_NAMES };

static Kind kind_of(tsf_dtype type) {
    if (type.lanes != 1 || type.bits > 64 || __builtin_popcount(type.bits) != 1)
        return KIND_PLAIN;
    switch (type.code) {
    case TSF_TYPE_INT:
        return KIND_SIGNED;
    case TSF_TYPE_UINT:
        return KIND_UNSIGNED;
    case TSF_TYPE_FLOAT:
        return type.bits >= 16 ? KIND_FLOAT : KIND_PLAIN;
    case TSF_TYPE_BFLOAT:
        return type.bits == 16 ? KIND_BFLOAT : KIND_PLAIN;
    case TSF_TYPE_BOOL:
        return type.bits == 8 ? KIND_BOOL : KIND_PLAIN;
    case TSF_TYPE_TIME:
        return KIND_TIME;
    default:
        return KIND_PLAIN;
    }
}

bool tsf_element_of(tsf_dtype type, Element *element) {
    const int width = type.bits / 8 * type.lanes;
    *element = (Element){kind_of(type), width};
    if (type.code == TSF_TYPE_TIME)
        return type.bits == 64 && type.lanes == 1;
    if (type.code == TSF_TYPE_TEXT)
        return (type.bits == 8 || type.bits == 32) && type.lanes > 0;
    if (type.code == TSF_TYPE_STRING || type.code == TSF_TYPE_BINARY)
        return type.bits == 128 && type.lanes == 1;
    return type.code < CODE_COUNT && type.bits % 8 == 0 && width >= 1;
}

TypeName tsf_type_name(tsf_dtype type) {
    static const char *const OWN_NAMES[] = {"time", "text", "string", "binary", "arrow"};
    TypeName name;
    int length = 0;
    if (type.code >= TSF_TYPE_TIME && type.code <= TSF_TYPE_ARROW)
        length = snprintf(name.text, sizeof name.text, "%s%d", OWN_NAMES[type.code - TSF_TYPE_TIME],
                          type.bits);
    else if (type.code >= CODE_COUNT)
        length = snprintf(name.text, sizeof name.text, "code %d of %d bits", type.code, type.bits);
    else if (type.code >= TSF_TYPE_BOOL && type.bits == 8)
        length = snprintf(name.text, sizeof name.text, "%s", CODE_NAMES[type.code]);
    else
        length = snprintf(name.text, sizeof name.text, "%s%d", CODE_NAMES[type.code], type.bits);
    if (type.lanes != 1)
        (void)snprintf(name.text + length, sizeof name.text - (size_t)length, "x%d", type.lanes);
    return name;
}
