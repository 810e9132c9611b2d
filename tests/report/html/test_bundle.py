import re
from collections import Counter

from agentbench.report.html.bundle import ASSETS, script

DECLARED = re.compile(r"^(?:export )?(?:async )?(?:function|class|const|let) (\w+)", re.MULTILINE)
SOURCES = {path.name: path.read_text(encoding="utf-8") for path in ASSETS.glob("*.js")}


def test_every_module_is_in_the_script_and_no_name_hides_another():
    declared = Counter(name for source in SOURCES.values() for name in DECLARED.findall(source))
    assert [name for name, times in declared.items() if times > 1] == []
    assert sorted(DECLARED.findall(script())) == sorted(declared)


def test_each_module_imports_exactly_the_functions_that_it_calls():
    """The modules share a scope once they are joined, so a browser would notice neither fault."""
    exported = set(re.findall(r"^export (?:async )?\w+ (\w+)", "".join(SOURCES.values()), re.M))
    for name, source in SOURCES.items():
        imports = re.compile(r"^import \{([^}]*)\}.*\n", re.MULTILINE)
        imported = set(re.findall(r"\w+", " ".join(imports.findall(source))))
        body = imports.sub("", source)
        called = set(re.findall(r"(?<![\w.])(\w+)\(", body)) - set(DECLARED.findall(body))
        assert called & exported <= imported, name
        assert imported <= exported & set(re.findall(r"\w+", body)), name
