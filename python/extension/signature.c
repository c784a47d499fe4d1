/* Reads a function's signature, and matches a call's arguments to it. */
#include "invocation.h"

#include <string.h>

enum { SIGNATURE_BYTES = 512 };

/* PARAMETER_COUNT if there is none. */
static Parameter parameter_spelled(const char *function, const char *text, size_t length) {
    Parameter found = PARAMETER_COUNT;
    for (Parameter i = 0; i < PARAMETER_COUNT; i++) {
        const ParameterInfo *info = &parameters[i];
        if (strlen(info->spelling) != length || strncmp(info->spelling, text, length) != 0)
            continue;
        if (!info->function)
            found = i;
        else if (strcmp(info->function, function) == 0)
            return i;
    }
    return found;
}

/* Any other default is the library's own, which zero stands for. */
static PyObject *default_spelled(const char *text) {
    if (strncmp(text, "=None", strlen("=None")) == 0)
        return Py_None;
    return strncmp(text, "=True", strlen("=True")) == 0 ? Py_True : NULL;
}

bool signature_parse(const char *docstring, Signature *signature) {
    const char *at = strchr(docstring, '(');
    PyOS_snprintf(signature->name, sizeof signature->name, "%.*s", (int)(at - docstring),
                  docstring);
    for (bool positional = true; *at != ')'; at += strcspn(at, ",)")) {
        at += strspn(at, "(, ");
        if (*at == '/') {
            signature->unnamed_count = signature->count;
            continue;
        }
        if (*at == '*') {
            positional = false;
            continue;
        }
        const size_t length = strcspn(at, "=,)");
        const Parameter parameter = parameter_spelled(signature->name, at, length);
        if (parameter == PARAMETER_COUNT)
            return FAIL(PyExc_SystemError, "%s has a parameter that parameters.h lacks",
                        signature->name);
        signature->parameters[signature->count] = parameter;
        signature->defaults[signature->count++] = default_spelled(at + length);
        signature->positional_count += positional;
        signature->required_count += at[length] != '=';
    }
    return true;
}

/* PARAMETER_COUNT if there is none. Names written in source code are interned. */
static Parameter parameter_named(const Callable *callable, PyObject *keyword) {
    const Signature *signature = &callable->signature;
    const int first = callable->is_kernel ? 0 : signature->unnamed_count;
    for (int i = first; i < signature->count; i++)
        if (parameters[signature->parameters[i]].name == keyword)
            return signature->parameters[i];
    for (int i = first; i < signature->count; i++)
        if (PyUnicode_Compare(parameters[signature->parameters[i]].name, keyword) == 0)
            return signature->parameters[i];
    return PARAMETER_COUNT;
}

#define AS_PAIR(foreign, own) {foreign, own},
static const char *const NAME_PAIRS[][2] = {FOREIGN_NAMES(AS_PAIR)};

typedef struct SignatureText {
    char text[SIGNATURE_BYTES];
} SignatureText;

static SignatureText signature_text(const Callable *callable) {
    const char *docstring = callable->function->docstring;
    SignatureText line;
    PyOS_snprintf(line.text, sizeof line.text, "%.*s", (int)strcspn(docstring, "\n"), docstring);
    return line;
}

/* The keyword is often another library's name for an option. */
static bool refuse_keyword(const Callable *callable, PyObject *keyword) {
    const SignatureText line = signature_text(callable);
    const char *meant = NULL;
    for (size_t i = 0; i < sizeof NAME_PAIRS / sizeof *NAME_PAIRS; i++)
        if (PyUnicode_CompareWithASCIIString(keyword, NAME_PAIRS[i][0]) == 0 &&
            strstr(line.text, NAME_PAIRS[i][1]))
            meant = NAME_PAIRS[i][1];
    return FAIL(PyExc_TypeError, "got an unexpected keyword argument %R%s%s; the signature is %s",
                keyword, meant ? ", which here is called " : "", meant ? meant : "", line.text);
}

bool signature_bind(Invocation *call, PyObject *const *vector, Py_ssize_t positional_count,
                    PyObject *keywords) {
    const Signature *signature = &call->callable->signature;
    if (positional_count > signature->positional_count)
        return FAIL(PyExc_TypeError,
                    "takes at most %d positional argument%s, but got %zd; the signature is %s",
                    signature->positional_count, signature->positional_count == 1 ? "" : "s",
                    positional_count, signature_text(call->callable).text);
    for (Py_ssize_t i = 0; i < positional_count; i++)
        call->arguments[signature->parameters[i]] = vector[i];

    const Py_ssize_t keyword_count = keywords ? PyTuple_Size(keywords) : 0;
    for (Py_ssize_t i = 0; i < keyword_count; i++) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        const Parameter parameter = parameter_named(call->callable, keyword);
        if (parameter == PARAMETER_COUNT)
            return refuse_keyword(call->callable, keyword);
        if (call->arguments[parameter])
            return FAIL(PyExc_TypeError, "got multiple values for argument %R", keyword);
        call->arguments[parameter] = vector[positional_count + i];
    }

    for (int i = 0; i < signature->count; i++) {
        PyObject **argument = &call->arguments[signature->parameters[i]];
        if (!*argument && i < signature->required_count)
            return FAIL(PyExc_TypeError, "missing required argument %R",
                        parameters[signature->parameters[i]].name);
        if (!*argument)
            *argument = signature->defaults[i];
        if (*argument == Py_None && signature->defaults[i] == Py_None)
            *argument = NULL;
        if (*argument && signature->parameters[i] < ARRAY_PARAMETER_COUNT)
            call->arrays |= set_of(signature->parameters[i]);
    }
    return true;
}
