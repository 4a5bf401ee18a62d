"""Build with ``sphinx-build -W docs build/docs``."""

import skjam

project = "skjam"
release = skjam.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True}
# scikit-learn generates these, with links into its own manual.
autodoc_default_options["exclude-members"] = ", ".join(
    f"set_{method}_request" for method in ("fit", "predict", "score", "transform")
)
# Fields such as start and stop belong to several classes, and are described with each.
napoleon_custom_sections = [("Attributes", "params_style")]
