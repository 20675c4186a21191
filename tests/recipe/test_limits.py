"""Past each limit a recipe is refused, by a process with little memory and processor time."""

import os

import pytest

resource = pytest.importorskip("resource")

BOOL = "genome: {x: bool}\n"
LAUGHS = "".join(f"  a{n}: &a{n} [{f'*a{n - 1}, ' * 10}]\n" for n in range(1, 12))
MERGES = "".join(f"  a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 10}]}}\n" for n in range(1, 12))
TOWER = "".join(f"  a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))
TREE = (
    "data: {{t: {{x: [1, 2], y: [1, 2]}}}}\ngenome: {{f: {{type: tree, table: t, target: y, {}}}}}"
)


def vector(length, rest):
    return f"genome: {{x: {{type: real, range: [0, 1], length: {length}}}}}\n{rest}"


PAST_THE_LIMIT = {
    "bytes": (lambda: BOOL + "#" * 2**24, "16 MB"),
    "aliases": (lambda: "data:\n  a0: &a0 1\n" + LAUGHS, "5,000,000 values"),
    "merges": (lambda: "data:\n  a0: &a0 {b: 1}\n" + MERGES, "5,000,000 values"),
    "nesting": (lambda: "data: " + "[" * 10**6, "nested over 100"),
    "nesting by aliases": (lambda: "data:\n  a0: &a0 1\n" + TOWER, "nested over 100"),
    "alias cycle": (lambda: "data: &a [*a]", "inside its own anchor"),
    "formula length": (lambda: BOOL + "minimize: x + " + "x" * 10**5, "100,000 characters"),
    "formula nesting": (lambda: BOOL + f"minimize: {'abs(' * 101}x{')' * 101}", "100 deep"),
    "formula signs": (lambda: BOOL + f"minimize: x * {'-' * 50_000}x", "100 deep"),
    "formula terms": (lambda: BOOL + "minimize: " + "+".join("x" * 2001), "2,000 terms"),
    "power tower": (lambda: BOOL + "minimize: x + 9**9**9", "not a finite number"),
    "genes": (lambda: vector(10**7 + 1, "minimize: sum(x)"), "10,000,000"),
    "members": (
        lambda: BOOL + "minimize: x\nalgorithm: {type: ga, population: 1000001}",
        "at most 1,000,000",
    ),
    "population memory": (
        lambda: vector(10**6, "minimize: sum(x)\nalgorithm: {type: ga, population: 1000}"),
        "GB of memory",
    ),
    "intermediate value": (lambda: vector(20_000, "minimize: sum(x[:, None] * x)"), "100,000,000"),
    "constant value": (lambda: BOOL + "minimize: x * sum(arange(1e12))", "100,000,000"),
    "tree depth": (lambda: TREE.format("max_depth: 101"), "at most 100"),
    "tree size": (lambda: TREE.format("max_size: 10001"), "at most 10,000"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("limit", PAST_THE_LIMIT)
def test_refusal(limit, cli, tmp_path):
    make, cause = PAST_THE_LIMIT[limit]
    (tmp_path / "r.yaml").write_text(make())
    # Each of BLAS's threads reserves address space.
    done = cli("run", "r.yaml", preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert done.returncode == 2, done.stderr[-2000:]
    assert done.stderr.startswith("r.yaml:")
    assert cause in done.stderr.splitlines()[0]
