import pandas as pd
import pytest

from rlx.analysis.table_formats import to_csv, to_latex, to_markdown


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1"])
def test_csv_disarms_formulas_and_leaves_numbers_alone(name):
    assert to_csv(pd.DataFrame({"name": [name], "t": [-1.5]})) == f"name,t\n'{name},-1.5\n"


def test_markdown_keeps_markup_as_text():
    table = pd.DataFrame({"name": ["<b>x</b> |\n*a* [l](u) $x$"], "CI": ["[-1.00, 2.00]"]})
    assert to_markdown(table).splitlines() == [
        "| name | CI |",
        "| :-- | --: |",
        r"| &lt;b&gt;x&lt;/b&gt; \| \*a\* \[l\](u) \$x\$ | [-1.00, 2.00] |",
    ]


def test_latex_keeps_commands_as_text():
    table = pd.DataFrame({"name": [r"[a_b] & 5% \input{x} --y"], "t": ["-1.50"]})
    expected = r"{[}a\_b] \& 5\% \textbackslash{}input\{x\} -{}-y & $-$1.50 \\"
    assert expected in to_latex(table).splitlines()


def test_latex_sets_symbols_and_stacks_a_wide_table_above_its_notes():
    table = pd.DataFrame({"Env": ["x"], "λ=-1": ["-1.0 ± 0.5 ↑"], "b": ["[-2, -1]"]})
    text = to_latex(table, ["95% CI"], most_columns=1)
    assert r"Env & $\lambda$=$-$1 \\" in text
    assert r"x & $-$1.0 $\pm$ 0.5 $\uparrow$ \\" in text
    assert r"x & {[}$-$2, $-$1] \\" in text
    assert text.rindex("bottomrule") < text.index(r"95\% CI")
