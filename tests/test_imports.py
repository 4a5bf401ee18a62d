import ast
import subprocess
import sys
from pathlib import Path

import pytest

import skjam

ROOT = Path(skjam.__file__).parent
# What each part may import of skjam, besides itself and the shared checks.
ALLOWED = {
    "simulation": set(),
    "features": set(),
    "classifiers": set(),
    "metrics": set(),
    "nn": {"classifiers"},
    "datasets": {"simulation"},
    "io": set(),
    "pretrained": {"nn"},
    "scanning": {"classifiers", "features", "io", "pretrained", "simulation"},
    "pipelines": {"_paper_chain", "_pulse_chain", "classifiers", "nn", "scanning"},
    "_paper_chain": {"classifiers", "features", "scanning"},
    "_pulse_chain": {"classifiers", "features", "scanning"},
    "persistence": {"__version__", "_files"},
    "plot": {"_units", "features", "io"},
}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", ALLOWED)
def test_import_rules(part):
    paths = [*ROOT.glob(f"{part}/**/*.py"), *ROOT.glob(f"{part}.py")]
    modules = [module for path in paths for module in imported_modules(path)]
    used = {m[1] for m in modules if m[0] == "skjam" and len(m) > 1}
    assert used - {part, "_validation"} == ALLOWED[part]
    assert any(m[0] in ("torch", "skorch") for m in modules) == (part == "nn")
    assert not [m for m in modules if m[0] == "sklearn" and any(p[0] == "_" for p in m[1:-1])]


def test_import_is_lazy_and_the_emitter_chains_never_load_torch():
    program = """
import sys, skjam
assert "numpy" not in sys.modules
X, y = skjam.datasets.make_emitters(4, random_state=0)
for method in ("default", "paper"):
    skjam.make_emitter_pipeline(method).fit(X, y).predict(X)
skjam.separate_pulses(X[0])
skjam.scan(X.ravel(), skjam.make_emitter_pipeline().fit(X, y))
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_public_names_load_and_are_visible_to_type_checkers():
    declared = {module[-1] for module in imported_modules(ROOT / "__init__.py")}
    assert set(skjam.__all__) <= declared
    assert all(getattr(skjam, name).__name__.endswith(name) for name in skjam.__all__)
    with pytest.raises(AttributeError, match="Typo"):
        _ = skjam.Typo
