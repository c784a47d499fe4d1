"""The interfaces keep every recorded fact. Deliberate changes show that the check can tell."""

import re

import pytest
from facts import (
    C_RECORD,
    PYTHON_RECORD,
    c_facts,
    function_facts,
    lost,
    public_headers,
    python_facts,
)

BROKEN = "These no longer hold, so programs would break. See docs/guarantees.md, Compatibility:\n"
GATHER_END = "} tsf_gather_options;"
APPEND_TO_GATHER = GATHER_END, f"tsf_scalar added; {GATHER_END}"


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_c_interface_has_only_grown(architecture):
    missing = lost(C_RECORD, c_facts(public_headers(), f"{architecture}-linux-gnu-gcc"))
    assert not missing, BROKEN + "\n".join(missing)


def test_python_interface_has_only_grown():
    missing = lost(PYTHON_RECORD, python_facts())
    assert not missing, BROKEN + "\n".join(missing)


def test_every_name_in_the_header_has_a_fact():
    header = public_headers()
    name = re.compile(r"\b(?:tsf_|TSF_|Arrow|ARROW_)\w+")
    declared = set(name.findall(re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)))
    assert declared == set(name.findall(" ".join(c_facts(header))))


def lost_by(*edits):
    """Each edit is a pattern, and what replaces its first match in the header."""
    header = public_headers()
    for pattern, replacement in edits:
        header, count = re.subn(pattern, replacement, header, count=1)
        assert count == 1, pattern
    return "\n".join(lost(C_RECORD, c_facts(header)))


@pytest.mark.parametrize(
    ("pattern", "replacement", "reported"),
    [
        (r"TSF_API .*tsf_version.*", "", "tsf_version:"),
        (r"int threads\)", "int64_t threads)", "tsf_context_set_threads:"),
        (r"size_t (tsf_context_end)", r"int \1", "tsf_context_end_workspace_query:"),
        (r"const (tsf_tensor \*buffer\))", r"\1", "tsf_output_into:"),
        (r"(tsf_output index), (tsf_output inverse)", r"\2, \1", "tsf_unique:"),
        (r"size_t index\)", "int index)", "tsf_task_fn:"),
        (r"size_t bytes, tsf_device", "size_t bytes, int, tsf_device", "tsf_allocator.allocate"),
        (r"TSF_MODE_GE = 5", "TSF_MODE_GE = 60", "TSF_MODE_GE = 5"),
        (r"TSF_REDUCE_MUL = 2,", "", "TSF_REDUCE_MUL"),
        (r"TSF_MAX_RANK 32", "TSF_MAX_RANK 64", "TSF_MAX_RANK 32"),
        (r"#define TSF_VERSION_PATCH.*", "", "TSF_VERSION_PATCH"),
        (r"double eps;", "int64_t added; double eps;", "tsf_nonzero_options.size at 16"),
        (r"double eps;", "int64_t eps;", "tsf_nonzero_options.eps"),
        (r"int32_t invert;", "int32_t negate;", "tsf_isin_options.invert"),
        (r"(int32_t target;)(.*\s*)(int32_t reduce;)", r"\3\2\1", "tsf_scatter_options.target"),
        (r"} tsf_output;", "void *added; } tsf_output;", "tsf_output has 24 bytes"),
        (r"} tsf_status_record;", "int64_t added; } tsf_status_record;", "tsf_status_record has"),
        (r"bytes\[16\]", "bytes[8]", "tsf_scalar.as.bytes"),
        (r"int64_t is_set;", "int64_t given;", "tsf_optional.is_set"),
        (r"ArrowArray \*chunks", "ArrowSchema *chunks", "tsf_arrow_column.chunks"),
        (r"null_count, offset", "offset, null_count", "ArrowArray.offset at 16"),
        (r"ARROW_FLAG_NULLABLE 2", "ARROW_FLAG_NULLABLE 8", "ARROW_FLAG_NULLABLE 2"),
    ],
)
def test_incompatible_change_to_the_header_is_caught(pattern, replacement, reported):
    assert reported in lost_by((pattern, replacement))


def test_appended_option_does_not_hide_a_change_beside_it():
    assert "tsf_gather_options.fill" in lost_by(
        (r"tsf_scalar (fill; */\* what a skipped)", r"tsf_output \1"), APPEND_TO_GATHER
    )


def test_option_that_leaves_padding_is_refused():
    with pytest.raises(RuntimeError, match="padded"):
        lost_by((GATHER_END, f"int32_t added; {GATHER_END}"))


@pytest.mark.parametrize(
    "edit",
    [
        (r"(TSF_API .*tsf_version.*)", r"\1\nTSF_API int tsf_added(void);"),
        (r"TSF_OK = 0,", "TSF_OK = 0, TSF_ERROR_ADDED = 99,"),
        (r"(#define TSF_MAX_RANK.*)", r"\1\n#define TSF_ADDED 1"),
        (r"TSF_VERSION_MINOR \d+", "TSF_VERSION_MINOR 99"),
        (r"int32_t reserved;", "int32_t added;"),
        (r"double real_value;", "double real_value; float added[2];"),
        APPEND_TO_GATHER,
    ],
)
def test_growth_of_the_header_passes(edit):
    assert not lost_by(edit)


@pytest.mark.parametrize(
    ("changed", "is_compatible"),
    [
        (lambda x, axis=0, *, fill=0, added=None: 0, True),
        (lambda x, axis=0, added=None, *, fill=0: 0, True),
        (lambda x, axis=0, fill=0: 0, True),
        (lambda x, axis=0, *, fill=0, added: 0, False),
        (lambda x, added=None, axis=0, *, fill=0: 0, False),
        (lambda x, axis=0: 0, False),
        (lambda x, axis=0, *, fill=-1: 0, False),
        (lambda x, axis, *, fill=0: 0, False),
        (lambda x, *, axis=0, fill=0: 0, False),
        (lambda x, /, axis=0, *, fill=0: 0, False),
        (lambda data, axis=0, *, fill=0: 0, False),
    ],
)
def test_change_to_a_python_signature(changed, is_compatible):
    before = set(function_facts("f", lambda x, axis=0, *, fill=0: 0))
    assert (before <= set(function_facts("f", changed))) == is_compatible
