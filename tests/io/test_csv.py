from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skjam.io import read_recording

SAMPLES = (np.random.default_rng(0).integers(-999, 999, (12, 2)) @ [1, 1j] / 64).astype("c8")


def rows(template, samples=SAMPLES):
    return "".join(
        template.format(i=float(z.real), q=float(z.imag), k=k, t=k * 5e-7) + "\n"
        for k, z in enumerate(samples)
    )


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("csv"), count()

    def write(text, encoding="utf-8"):
        path = folder / f"{next(numbers)}.CSV"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    punctuation=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    columns=st.sampled_from(["i q", "q i", "t i q", "k t q i", "i q t"]),
    has_header=st.booleans(),
    title=st.sampled_from(["", "Capture 7, café\n", "\n\n", "# 2024\nRate: 2 MHz\n\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    padded=st.booleans(),
)
def test_ways_of_saving_combine(
    write, punctuation, columns, has_header, title, ending, encoding, padded
):
    separator, decimal = punctuation
    names, end = columns.split(), separator * padded
    body = rows(separator.join(f"{{{name}}}" for name in names) + end).replace(".", decimal)
    if has_header or columns not in ("i q", "t i q"):
        body = separator.join(names).upper() + end + "\n" + body
    path = write((title + body + end).replace("\n", ending), encoding)
    assert_array_equal(read_recording(path)[:], SAMPLES, strict=True)


FORMS = {
    "matlab": rows("{i}{q:+}i"),
    "matlab display": rows("   {i} + {q}i").replace("+ -", "- "),
    "matlab row": rows("{i}{q:+}i").replace("\n", ",")[:-1],
    "complex with decimal commas": "t;z\n" + rows("{t};{i}{q:+}i").replace(".", ","),
    "complex column with decimal commas": rows("{i}{q:+}i").replace(".", ","),
    "numpy complex": rows(" ({i:.18e}{q:+.18e}j)"),
    "numpy header": "# Q I\n" + rows("{q} {i}"),
    "two rows": rows("{i}").replace("\n", ",")[:-1] + "\n" + rows("{q}").replace("\n", ",")[:-1],
    "quoted commas": '"I","Q"\n' + rows('"{i}";"{q}"').replace(".", ",").replace(";", ","),
    "spaces after commas": "I, Q\n" + rows("{i}, {q}"),
    "aligned": rows("{i:14} {q:14}"),
    "long names": "Quadrature (V),In-phase (V)\n" + rows("{q},{i}"),
    "units row": "Im,Re\nV,V\n" + rows("{q},{i}"),
    "i as counter": "i,re,im\n" + rows("{k},{i},{q}"),
    "other columns": "when,label,IData,QData,mag\n" + rows("2024-01-01 12:00,a,{i},{q},1"),
    "r and i": "R,I\n" + rows("{i},{q}"),
    "coarse time": rows("{t:.6f},{i},{q}"),
    "unknown names": "ch1,ch2\n" + rows("{i},{q}"),
    "instrument preamble": "Points,12\nXDelta,1e-6\n" + rows("{i},{q}"),
    "excel": "sep=;\nTitle;;\n;;\n;I;Q\n" + rows(";{i};{q}") + ";;\n",
    "typographic minus": rows("{i},{q}").replace("-", "\u2212"),
    "brackets": "\n".join(
        f"{z.real},{z.imag if z.imag > 0 else f'({-z.imag})'}" for z in SAMPLES.tolist()
    ),
    "comments": rows("{i},{q}", SAMPLES[:6]) + "# gain changed\n" + rows("{i},{q}", SAMPLES[6:]),
    "long preamble under the header": "Q,I\nV,V\nch2,ch1\nfloat,float\n" + rows("{q},{i}"),
    "header with spaces": "Q I\n" + rows("{q}\t{i}"),
    "header with commas": "# t, Q, I\n" + rows("{t};{q};{i}"),
    "numpy header with a comma": "# Q,I\n" + rows("{q} {i}"),
    "R's row numbers": '"Q" "I"\n' + rows('"{k}" {q} {i}'),
    "title that names both": "Data I/Q\n" + rows("{i},{q}"),
    "title of three words": "Q and I\n" + rows("{t},{i},{q}"),
    "header that names both": "Data,I/Q\n" + rows("{i},{q}"),
    "line of blanks": rows("{i},{q}", SAMPLES[:6]) + " \t\n" + rows("{i},{q}", SAMPLES[6:]),
    "pandas": pd.DataFrame({0: SAMPLES.real, 1: SAMPLES.imag}, dtype=float).to_csv(),
    "pandas complex": pd.Series(SAMPLES, dtype=complex).to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(write, form):
    assert_array_equal(read_recording(write(FORMS[form]))[:], SAMPLES, strict=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n", [1 + 2j]),
        ("1,2\n3,4\n5,6", [1 + 2j, 3 + 4j, 5 + 6j]),
        ("I,Q\n1,nan\n3,4\n", [complex(1, np.nan), 3 + 4j]),
        ("1+2i\n3\n-4i\n5\n", [1 + 2j, 3, -4j, 5]),
        ("3\n1+0i\n", [3, 1]),
        ("0,0625\n-0,5\n1,5\n", [0.0625, -0.5, 1.5]),
        ("I;Q\n1;2\n" + "0;0\n" * 2500 + "0,5;1\n", [1 + 2j, *[0] * 2500, 0.5 + 1j]),
        ("time,volts\n0,0.5\n0.1,2\n0.2,1\n", [0.5, 2, 1]),
    ],
    ids=range(8),
)
def test_small_cases(write, text, expected):
    assert_array_equal(read_recording(write(text))[:], np.array(expected, "c8"))


def test_only_one_column_of_real_numbers_is_real(write):
    assert read_recording(write(rows("{i}"))).is_real
    assert not read_recording(write(rows("{i}+0i"))).is_real


@pytest.mark.parametrize(
    ("header", "template", "rate"),
    [
        ("time", "{t}", 2e6),
        ("Time (µs)", "{k}", 1e6),
        ("t_ms", "{k}", 1e3),
        ("time", "{k}", None),
        ("time", "{t:.6f}", None),
        ("time (ticks)", "{t}", None),
    ],
)
def test_sample_rate_from_time(write, header, template, rate):
    assert (
        read_recording(write(f"{header},I,Q\n" + rows(template + ",{i},{q}"))).sample_rate == rate
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I,Q\n1,2\n\n3,\n", "line 4, column Q: the cell is empty"),
        ("1,2\n3,4\n5", "line 3.*empty"),
        ("I,Q\n#N/A,2\n3,4\n5,6\n", "line 2.*#N/A"),
        ("I,Q\nn/a,n/a\n3,4\n5,6\n", "line 2.*n/a"),
        ("#DIV/0!,2\n3,4\n5,6\n", "line 1.*DIV"),
        ("1,oops\n3,4\n5,6\n", "line 1.*oops"),
        ("I,Q\n1,2\n3,4\nTotal,6\n", "line 4.*Total"),
        ("I,Q\n1,2\n3,4,5\n6,7\n8,9\n", "line 3 has more"),
        ("I,Q\n1,2\n3,4,5,6\n6,7\n8,9\n", "line 3"),
        ("I,Q\n" + rows("{i},{q}").replace(".", ","), "decimal mark"),
        ("t;I;Q\n0,5;1.234;567\n0,6;890;-2.345\n", "thousands"),
        ("0,1\n" + rows("{i:f},{q:f}"), "pandas"),
        ("magnitude,phase\n1,2\n5,4\n", "other than I and Q"),
        ("rho,theta\n1,2\n5,4\n", "other than I and Q"),
        ("ai,aq,bi,bq\n" + rows("{i},{q},{q},{i}"), "several pairs"),
        ("time,I,Q\n2,1,1\n1,1,1\n", "line 3.*backwards"),
        (rows("{t},{i}"), "may be time"),
        ("".join(f"{k + 9 * (k > 30)},{k % 3}\n" for k in range(64)), "may be time"),
        (rows("{i},{q},{i}"), "which columns"),
        ("I1,Q1,I2,Q2\n" + rows("{i},{q},{q},{i}"), "several pairs.*I2"),
        (3 * ("1," * 200 + "\n"), "over 128 columns"),
        ("I,Q\n", "no rows of numbers"),
        ("\1\2\3\4\0\0", "not text"),
    ],
    ids=range(23),
)
def test_refusals(write, refused, text, cause):
    refused(write(text), cause)


def test_arguments_settle_what_is_ambiguous(write):
    path = write("I1,Q1,I2,Q2\n" + rows("1,2,{i},{q}"))
    for key in "I2,Q2", "2,3":
        assert_array_equal(read_recording(path, key=key)[:], SAMPLES)
    assert read_recording(write("1,125;500\n12;2,250\n"), decimal=",")[0] == 1.125 + 500j


@pytest.mark.parametrize(
    "names",
    ["idata qdata", "IDATA QDATA", "rxi rxq", "Iout Qout", "yreal yimag", "inph quad", "R I"],
)
def test_i_and_q_are_told_within_a_word(write, names):
    i, q = names.split()
    for text in f"{i},{q}\n" + rows("{i},{q}"), f"{q},gain,{i}\n" + rows("{q},1,{i}"):
        assert_array_equal(read_recording(write(text))[:], SAMPLES)


def test_utf_16_is_refused_with_the_remedy(write, refused):
    refused(write(rows("{i}\t{q}"), "utf-16"), "UTF-16.*CSV UTF-8")


@pytest.mark.filterwarnings("error")
def test_only_empty_cells_between_samples_are_remarked_on(write):
    assert len(read_recording(write("I,Q\n,\n1,2\n\n3,inf\n,\n"))) == 2
    with pytest.warns(UserWarning, match="skipped 2 row.*line 3"):
        read_recording(
            write(pd.DataFrame({"I": [1, None, None, 2]}).eval("Q=I").to_csv(index=False))
        )
