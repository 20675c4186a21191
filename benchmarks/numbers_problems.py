"""Published test problems as recipes, each with its best known value.

g01 to g24 are from the CEC 2006 report of Liang and others; the fits are NIST's Statistical
Reference Datasets. Equalities hold to 1e-6 here, so their optima are the exact ones.
"""

import re

import numpy as np


def real(low, high, length=None, **more):
    return {"type": "real", "range": [low, high], **({"length": length} if length else {}), **more}


def whole(low, high, length=None):
    return real(low, high, length) | {"type": "int"}


def problem(best, genome, minimize, *constraints, **more):
    """`x1` is short for `x[0]`."""

    def spelled(formula):
        return re.sub(r"\bx(\d+)\b", lambda match: f"x[{int(match[1]) - 1}]", formula)

    genome = {"x": genome} if "type" in genome else genome
    constraints = [spelled(constraint) for constraint in constraints]
    more["define"] = {name: spelled(text) for name, text in more.get("define", {}).items()}
    return best, {
        "genome": genome,
        "minimize": spelled(minimize),
        "constraints": constraints,
        **more,
    }


CONSTRAINED = {
    "g01": problem(
        -15,
        real(0, [1] * 9 + [100] * 3 + [1], 13),
        "5*sum(x[:4]) - 5*sum(x[:4]^2) - sum(x[4:])",
        *("2*x1 + 2*x2 + x10 + x11 <= 10", "2*x1 + 2*x3 + x10 + x12 <= 10"),
        *("2*x2 + 2*x3 + x11 + x12 <= 10", "x[9:12] <= 8*x[:3]"),
        "x[9:12] <= 2*x[3:9:2] + x[4:9:2]",
    ),
    "g03": problem(-1, real(0, 1, 10), "-10^5 * prod(x)", "sum(x^2) == 1"),
    "g04": problem(
        -30665.5386717833,
        real([78, 33, 27, 27, 27], [102, 45, 45, 45, 45], 5),
        "5.3578547*x3^2 + 0.8356891*x1*x5 + 37.293239*x1 - 40792.141",
        "0 <= 85.334407 + 0.0056858*x2*x5 + 0.0006262*x1*x4 - 0.0022053*x3*x5 <= 92",
        "90 <= 80.51249 + 0.0071317*x2*x5 + 0.0029955*x1*x2 + 0.0021813*x3^2 <= 110",
        "20 <= 9.300961 + 0.0047026*x3*x5 + 0.0012547*x1*x3 + 0.0019085*x3*x4 <= 25",
    ),
    "g05": problem(
        5126.4981096,
        real([0, 0, -0.55, -0.55], [1200, 1200, 0.55, 0.55], 4),
        "3*x1 + 1e-6*x1^3 + 2*x2 + 2e-6/3*x2^3",
        "abs(x3 - x4) <= 0.55",
        "1000*sin(-x3 - 0.25) + 1000*sin(-x4 - 0.25) + 894.8 - x1 == 0",
        "1000*sin(x3 - 0.25) + 1000*sin(x3 - x4 - 0.25) + 894.8 - x2 == 0",
        "1000*sin(x4 - 0.25) + 1000*sin(x4 - x3 - 0.25) + 1294.8 == 0",
    ),
    "g06": problem(
        -6961.81387558015,
        real([13, 0], 100, 2),
        "(x1 - 10)^3 + (x2 - 20)^3",
        *("(x1 - 5)^2 + (x2 - 5)^2 >= 100", "(x1 - 6)^2 + (x2 - 5)^2 <= 82.81"),
    ),
    "g07": problem(
        24.3062090681,
        real(-10, 10, 10),
        "x1^2 + x2^2 + x1*x2 - 14*x1 - 16*x2 + (x3 - 10)^2 + 4*(x4 - 5)^2 + (x5 - 3)^2"
        " + 2*(x6 - 1)^2 + 5*x7^2 + 7*(x8 - 11)^2 + 2*(x9 - 10)^2 + (x10 - 7)^2 + 45",
        *("4*x1 + 5*x2 - 3*x7 + 9*x8 <= 105", "10*x1 - 8*x2 - 17*x7 + 2*x8 <= 0"),
        "-8*x1 + 2*x2 + 5*x9 - 2*x10 <= 12",
        "3*(x1 - 2)^2 + 4*(x2 - 3)^2 + 2*x3^2 - 7*x4 <= 120",
        "5*x1^2 + 8*x2 + (x3 - 6)^2 - 2*x4 <= 40",
        "x1^2 + 2*(x2 - 2)^2 - 2*x1*x2 + 14*x5 - 6*x6 <= 0",
        "0.5*(x1 - 8)^2 + 2*(x2 - 4)^2 + 3*x5^2 - x6 <= 30",
        "-3*x1 + 6*x2 + 12*(x9 - 8)^2 - 7*x10 <= 0",
    ),
    "g08": problem(
        -0.0958250414180359,
        real(0, 10, 2),
        "-sin(2*pi*x1)^3 * sin(2*pi*x2) / (x1^3 * (x1 + x2))",
        *("x1^2 - x2 + 1 <= 0", "1 - x1 + (x2 - 4)^2 <= 0"),
    ),
    "g09": problem(
        680.630057374402,
        real(-10, 10, 7),
        "(x1 - 10)^2 + 5*(x2 - 12)^2 + x3^4 + 3*(x4 - 11)^2 + 10*x5^6 + 7*x6^2 + x7^4"
        " - 4*x6*x7 - 10*x6 - 8*x7",
        *("2*x1^2 + 3*x2^4 + x3 + 4*x4^2 + 5*x5 <= 127", "7*x1 + 3*x2 + 10*x3^2 + x4 - x5 <= 282"),
        "23*x1 + x2^2 + 6*x6^2 - 8*x7 <= 196",
        "4*x1^2 + x2^2 - 3*x1*x2 + 2*x3^2 + 5*x6 - 11*x7 <= 0",
    ),
    "g10": problem(
        7049.24802052867,
        real([100, 1000, 1000] + [10] * 5, [10000] * 3 + [1000] * 5, 8),
        "x1 + x2 + x3",
        *("0.0025*(x4 + x6) <= 1", "0.0025*(x5 + x7 - x4) <= 1", "0.01*(x8 - x5) <= 1"),
        "833.33252*x4 + 100*x1 - x1*x6 <= 83333.333",
        "1250*x5 + x2*x4 - 1250*x4 - x2*x7 <= 0",
        "1250000 + x3*x5 - 2500*x5 - x3*x8 <= 0",
    ),
    "g13": problem(
        0.0539498478,
        real([-2.3] * 2 + [-3.2] * 3, [2.3] * 2 + [3.2] * 3, 5),
        "exp(prod(x))",
        *("sum(x^2) - 10 == 0", "x2*x3 - 5*x4*x5 == 0", "x1^3 + x2^3 + 1 == 0"),
    ),
    "g24": problem(
        -5.50801327159536,
        real(0, [3, 4], 2),
        "-x1 - x2",
        "x2 <= 2*x1^4 - 8*x1^3 + 8*x1^2 + 2",
        "x2 <= 4*x1^4 - 32*x1^3 + 88*x1^2 - 96*x1 + 36",
    ),
    "spring": problem(
        0.0126652327883,
        real([0.05, 0.25, 2], [2, 1.3, 15], 3),
        "(x3 + 2) * x2 * x1^2",
        "x2^3 * x3 / (71785 * x1^4) >= 1",
        "(4*x2^2 - x1*x2) / (12566*(x2*x1^3 - x1^4)) + 1 / (5108*x1^2) <= 1",
        *("140.45*x1 / (x2^2 * x3) >= 1", "x1 + x2 <= 1.5"),
    ),
    "welded beam": problem(
        1.7248523086,
        real(0.1, [2, 10, 10, 2], 4),
        "1.10471*x1^2*x2 + 0.04811*x3*x4*(14 + x2)",
        "sqrt(direct^2 + direct*twist*x2/radius + twist^2) <= 13600",
        *("504000 / (x4*x3^2) <= 30000", "x1 <= x4", "x1 >= 0.125", "2.1952 / (x3^3*x4) <= 0.25"),
        "4.013*30e6*x3*x4^3/6/196 * (1 - x3/28*sqrt(30/48)) >= 6000",
        define={
            "direct": "6000 / (sqrt(2)*x1*x2)",
            "radius": "sqrt(x2^2 + (x1 + x3)^2) / 2",
            "twist": "6000*(14 + x2/2)*radius / (2*sqrt(2)*x1*x2*(x2^2/12 + (x1 + x3)^2/4))",
        },
    ),
    # The largest gap that ten points can keep in a unit square.
    "packing": problem(
        -0.421279543983903,
        {"u": real(0, 1, 10), "v": real(0, 1, 10), "gap": real(0, 1)},
        "-gap",
        "(u[i] - u[j])^2 + (v[i] - v[j])^2 >= gap^2",
        data=dict(zip("ij", np.triu_indices(10, 1), strict=True)),
    ),
}

MIXED = {
    "pressure vessel": problem(
        6059.714335048,
        {"t": real(0.0625, 6.1875, 2, step=0.0625), "r": real(10, 200), "l": real(10, 200)},
        "0.6224*t[0]*r*l + 1.7781*t[1]*r^2 + 3.1661*t[0]^2*l + 19.84*t[0]^2*r",
        *("t[0] >= 0.0193*r", "t[1] >= 0.00954*r", "pi*r^2*l + 4/3*pi*r^3 >= 1296000"),
    ),
    "gear train": problem(2.7008571488865e-12, whole(12, 60, 4), "(1/6.931 - x1*x2/(x3*x4))^2"),
    "speed reducer": problem(
        2994.4710661,
        {
            "x": real([2.6, 0.7, 7.3, 7.3, 2.9, 5], [3.6, 0.8, 8.3, 8.3, 3.9, 5.5], 6),
            "z": whole(17, 28),
        },
        "0.7854*x1*x2^2*(3.3333*z^2 + 14.9334*z - 43.0934) - 1.508*x1*(x5^2 + x6^2)"
        " + 7.4777*(x5^3 + x6^3) + 0.7854*(x3*x5^2 + x4*x6^2)",
        *("x1*x2^2*z >= 27", "x1*x2^2*z^2 >= 397.5", "1.93*x[2:4]^3 <= x2*z*x[4:]^4"),
        *("sqrt((745*x3/(x2*z))^2 + 16.9e6) <= 110*x5^3", "x2*z <= 40", "5 <= x1/x2 <= 12"),
        *(
            "sqrt((745*x4/(x2*z))^2 + 157.5e6) <= 85*x6^3",
            "1.5*x5 + 1.9 <= x3",
            "1.1*x6 + 1.9 <= x4",
        ),
    ),
    # Yuan and others, 1988.
    "synthesis": problem(
        4.5795824024,
        {"x": real(0, 10, 3), "y": {"type": "bool", "length": 4}},
        "(y[0] - 1)^2 + (y[1] - 2)^2 + (y[2] - 1)^2 - log(y[3] + 1) + sum((x - [1, 2, 3])^2)",
        *("sum(y[:3]) + sum(x) <= 5", "y[2] + sum(x^2) <= 5.5", "y[:3] + x <= [1.2, 1.8, 2.5]"),
        *("y[3] + x1 <= 1.2", "y[1] + x2^2 <= 1.64", "y[2] + x3^2 <= 4.25", "y[1] + x3^2 <= 4.64"),
    ),
    # Kocis and Grossmann, 1988.
    "equalities": problem(
        7.6671800688,
        {"x": real(0, 10, 2), "y": {"type": "bool", "length": 3}},
        "2*x1 + 3*x2 + 1.5*y[0] + 2*y[1] - 0.5*y[2]",
        *("x1^2 + y[0] == 1.25", "x2^1.5 + 1.5*y[1] == 3", "x1 + y[0] <= 1.6"),
        *("1.333*x2 + y[1] <= 3", "y[2] <= y[0] + y[1]"),
    ),
}

# Each parameter's range is the same guess: up to a round number far above all of them.
NIST = {
    "BoxBOD": ("b[0] * (1 - exp(-b[1]*x))", 2, 0, 1e4),
    "Chwirut2": ("exp(-b[0]*x) / (b[1] + b[2]*x)", 3, -100, 100),
    "DanWood": ("b[0] * x^b[1]", 2, -100, 100),
    "Eckerle4": ("b[0]/b[1] * exp(-0.5*((x - b[2])/b[1])^2)", 3, 0, 5e3),
    "MGH09": ("b[0] * (x^2 + x*b[1]) / (x^2 + x*b[2] + b[3])", 4, -100, 100),
    "Misra1a": ("b[0] * (1 - exp(-b[1]*x))", 2, 0, 1e4),
    "Rat43": ("b[0] / (1 + exp(b[1] - b[2]*x))^(1/b[3])", 4, 0, 1e4),
    "Thurber": (
        "(b[0] + b[1]*x + b[2]*x^2 + b[3]*x^3) / (1 + b[4]*x + b[5]*x^2 + b[6]*x^3)",
        7,
        -1e4,
        1e4,
    ),
}


def nist(folder):
    problems = {}
    for name, (model, size, low, high) in NIST.items():
        path = folder / f"{name}.dat"
        certified = float(re.search(r"Residual Sum of Squares:\s*(\S+)", path.read_text())[1])
        data = {
            "runs": {"type": "table", "path": str(path), "columns": ["y", "x"], "skip_rows": 60}
        }
        genome, objective = {"b": real(low, high, size)}, f"sum((runs.y - {model})^2)"
        problems[name] = problem(certified, genome, objective, data=data, define={"x": "runs.x"})
    return problems
