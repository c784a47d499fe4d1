"""The public interfaces as facts, one to a line. Run as a program, it writes the records.

The facts are worded so that compatible growth only adds lines, and any other change loses one.
"""

import importlib
import inspect
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tensift

HERE = Path(__file__).parent
HEADERS = sorted((HERE.parents[1] / "include").glob("*.h"))
C_RECORD, PYTHON_RECORD = HERE / "c.txt", HERE / "python.txt"
MODULES = "tensift", "tensift.dask", "tensift.jax", "tensift.onnx", "tensift.torch"
MODULES += "tensift.torch_scatter", "tensift.torch_scatter.composite"
ARRAY_API_TUPLES = "unique_all", "unique_counts", "unique_inverse"


def public_headers() -> str:
    return "".join(header.read_text() for header in HEADERS)


def run(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def read_abi(header: str, compiler: str) -> Element:
    """abidw's account of a library made from the header alone, which so has no private types.

    The real one exports the same functions: the `exports` test sees to that.
    """
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    code = re.sub(r"^(TSF_API [^;]*);", r"\1 { __builtin_trap(); }", code, flags=re.MULTILINE)
    # Options hold enums as int32_t, so no function leads to those types.
    for name in sorted(set(re.findall(r"\btsf_\w+", code))):
        code += f"__typeof__({name}) *use_{name};\n"
    for name in re.findall(r"^struct (\w+) {", code, flags=re.MULTILINE):
        code += f"struct {name} *use_{name};\n"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "header.so")
        flags = "-std=c11", "-g", "-shared", "-fPIC", "-nostdlib", "-Werror=padded"
        run(compiler, *flags, "-o", library, "-xc", "-", stdin=code)
        return ElementTree.fromstring(run("abidw", library))


class Abi:
    """Puts abidw's XML into words. abidiff will not do: told to allow appended fields, it also
    overlooks other changes to the same struct."""

    def __init__(self, corpus: Element) -> None:
        self.corpus = corpus
        self.types = {node.get("id"): node for node in corpus.iterfind(".//*[@id]")}

    def type_of(self, node: Element) -> Element:
        return self.types[node.get("type-id")]

    def spell(self, node: Element) -> str:
        match node.tag:
            case "pointer-type-def":
                return f"{self.spell(self.type_of(node))} *"
            case "qualified-type-def":
                qualifiers = [word for word in ("const", "volatile") if node.get(word)]
                return " ".join([self.spell(self.type_of(node)), *qualifiers])
            case "array-type-def":
                return f"{self.spell(self.type_of(node))}[{node.find('subrange').get('length')}]"
            case "function-type" | "function-decl":
                # With their names, since two of one type could change places unseen.
                parameters = ", ".join(
                    f"{self.spell(self.type_of(parameter))} {parameter.get('name', '')}".strip()
                    for parameter in node.iterfind("parameter")
                )
                return f"{self.spell(self.type_of(node.find('return')))} ({parameters})"
            case "class-decl" if node.get("name").startswith("Arrow"):  # these have no typedef
                return f"struct {node.get('name')}"
            case "class-decl" | "union-decl" | "enum-decl":
                return node.tag.removesuffix("-decl").replace("class", "struct")
        return node.attrib["name"]

    def fields(self, name: str, node: Element, start: int = 0) -> Iterator[str]:
        for member in node.iterfind("data-member"):
            offset = start + int(member.get("layout-offset-in-bits", 0)) // 8
            field, kind = member[0].get("name"), self.type_of(member[0])
            if not field:  # an anonymous union's members are its parent's
                yield from self.fields(name, kind, offset)
            elif field != "reserved":
                yield f"{name}.{field} at {offset}: {self.spell(kind)}"
                yield from self.contents(f"{name}.{field}", kind)

    def contents(self, name: str, node: Element) -> Iterator[str]:
        if node.tag in ("class-decl", "union-decl") and node.get("size-in-bits"):
            # With no padding, a new field that moves no other is at the end, or was reserved.
            if not name.endswith("_options"):
                yield f"{name} has {int(node.get('size-in-bits')) // 8} bytes"
            yield from self.fields(name, node)
        for enumerator in node.iterfind("enumerator"):
            yield f"{name}.{enumerator.get('name')} = {enumerator.get('value')}"

    def facts(self) -> Iterator[str]:
        for node in self.corpus.iterfind(".//function-decl"):
            yield f"{node.get('name')}: {self.spell(node)}"
        for node in self.corpus.iterfind(".//typedef-decl"):
            if (name := node.get("name")).startswith("tsf_"):
                yield f"{name}: {self.spell(self.type_of(node))}"
                yield from self.contents(name, self.type_of(node))
        for node in self.corpus.iterfind(".//class-decl"):
            if (name := node.get("name")).startswith("Arrow"):
                yield from self.contents(name, node)


def c_facts(header: str, compiler: str = "gcc") -> set[str]:
    defined = run(compiler, "-dM", "-E", "-", stdin=header)
    macros = [line.strip() for line in re.findall(r"^#define (?:TSF|ARROW)_.*", defined, re.M)]
    # The version's numbers may change, but the macros must stay.
    macros = [re.sub(r"(TSF_VERSION_\w+) \d+$", r"\1", macro) for macro in macros]
    return {*macros, *Abi(read_abi(header, compiler)).facts()}


def function_facts(name: str, function: Callable[..., object]) -> Iterator[str]:
    parameters = inspect.signature(function).parameters.values()
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    yield f"{name} requires ({', '.join(required)})"
    for position, parameter in enumerate(parameters):
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} at position {position}"
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{name} takes {parameter.replace(annotation=parameter.empty)}"


def python_facts() -> set[str]:
    facts = {f"{module} is a module" for module in MODULES}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            facts.update(function_facts(f"{module.__name__}.{name}", getattr(module, name)))
    results = {name: getattr(tensift, name)([0]) for name in ARRAY_API_TUPLES}
    for name, result in (results | {"top_k": tensift.top_k([0], 1)}).items():
        facts.add(f"tensift.{name} returns ({', '.join(result._fields)})")
        kind = type(result)
        facts.add(f"tensift.{name}'s result is stored as {kind.__module__}.{kind.__name__}")
    with tensift.patch("numpy") as calls:
        for name in "taken", "left":
            facts.add(f"tensift.patch gives {name}, a {type(getattr(calls, name)).__name__}")
    table = tensift.KeyTable([0])
    for name in [
        *(name for name in dir(table) if not name.startswith("_")),
        "__len__",
        "__contains__",
    ]:
        if callable(member := getattr(table, name)):
            facts.update(function_facts(f"tensift.KeyTable.{name}", member))
        else:
            facts.add(f"tensift.KeyTable has {name}")
    return facts


def lost(record: Path, facts: set[str]) -> list[str]:
    return [line for line in record.read_text().splitlines() if line not in facts]


if __name__ == "__main__":
    for path, found in (C_RECORD, c_facts(public_headers())), (PYTHON_RECORD, python_facts()):
        path.write_text("".join(f"{fact}\n" for fact in sorted(found)))
