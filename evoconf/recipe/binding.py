"""Binds a recipe's settings to its data. `validate` and `run` both do exactly this."""

import keyword
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evoconf.algorithms.auto import Auto
from evoconf.algorithms.auto.base import Budget
from evoconf.algorithms.base import Algorithm, Search
from evoconf.core.errors import Finding, RecipeError, under
from evoconf.core.evaluation import Offer, Runner
from evoconf.data.source import entry_to_recipe, load_entry
from evoconf.data.table import Table
from evoconf.formula.graph import BROKEN, Node
from evoconf.formula.handles import Options
from evoconf.genomes.genome import Genome
from evoconf.problem.goals import Goals, RecipeScope, Statement, Written
from evoconf.problem.problem import Problem
from evoconf.recipe.document import Document
from evoconf.recipe.model import Recipe, Tolerant
from evoconf.recipe.plugins import load_components
from evoconf.recipe.starts import encode_start, read_starts
from evoconf.termination.rules import StopRule
from evoconf.termination.settings import stop_rules

# Calls of the user's code, when the recipe sets no limit.
_DEFAULT_CALLS = {"python": 10_000}
_DEFAULT_SLOW_CALLS = 500


@dataclass(frozen=True)
class Assembly:
    """A recipe that is ready to run."""

    document: Document
    recipe: Recipe  # with every default filled in, except perhaps the seed
    problem: Problem
    search: Search
    rules: list[StopRule]
    reason: str | None  # why `auto` chose the algorithm, if it did
    notes: list[Finding]  # warnings, and things worth saying aloud

    def saved_recipe(self, seed: int) -> dict[str, Any]:
        """Plain data that runs the same from any folder."""
        folder, evaluate = self.document.folder, self.recipe.evaluate
        evaluate = evaluate and evaluate.moved(folder)
        saved = self.recipe.replace(seed=seed, data={}, evaluate=evaluate)
        data = {name: entry_to_recipe(entry, folder) for name, entry in self.recipe.data.items()}
        written = saved.model_dump(exclude_none=True) | {"data": data}
        return {key: value for key, value in written.items() if value not in ([], {})}


def assemble(document: Document) -> Assembly:
    load_components()
    recipe = document.parse(Recipe)
    try:
        return _assemble(document, recipe.replace(name=recipe.name or document.default_name))
    except RecipeError as error:
        raise RecipeError.of(document.locate(error.findings)) from None


def _assemble(document: Document, recipe: Recipe) -> Assembly:
    if isinstance(recipe.start, str):
        with under("start"):
            recipe = recipe.replace(start=read_starts(document.folder / recipe.start))
    data, mistakes, notes = {}, _name_mistakes(recipe), []
    for name, entry in recipe.data.items():
        try:
            with under("data", name):
                data[name] = load_entry(entry, document.folder)
        except RecipeError as error:
            mistakes += error.findings
    while True:  # dropping incomplete rows changes sizes, so everything is bound again
        problem, found = _bind_problem(recipe, data, document.folder)
        tables = {name: table for name, table in data.items() if isinstance(table, Table)}
        dropped = {name: note for name, table in tables.items() if (note := table.settle())}
        notes += [Finding(note, ("data", name), severity="note") for name, note in dropped.items()]
        if not dropped:
            break
    if mistakes or found:
        raise RecipeError.of(mistakes + found)

    limits = dict(recipe.termination)
    unlimited = not any(rule.is_budget for rule in stop_rules(limits))
    if unlimited and recipe.evaluate:
        limits["evaluations"] = _DEFAULT_CALLS.get(recipe.evaluate.type_name, _DEFAULT_SLOW_CALLS)
    algorithm, reason = recipe.algorithm, None
    with under("algorithm"):
        if isinstance(algorithm, Auto):
            pick = algorithm.pick(problem, Budget(limits.get("evaluations"), limits.get("seconds")))
            algorithm, reason = Algorithm.from_recipe(pick.settings), pick.reason
        algorithm.check(problem)
        algorithm = algorithm.resolve(problem)
        search = algorithm.bind(problem)
    if unlimited and not recipe.evaluate:
        limits = algorithm.default_limit(problem) | limits
    rules = stop_rules(limits)
    for rule in rules:
        if rule.one_objective_only and problem.several_objectives:
            message = f"'{rule.type_name}' needs a single objective"
            raise RecipeError(message, "termination", rule.type_name)
    recipe = recipe.replace(algorithm=algorithm, termination=limits)
    return Assembly(document, recipe, problem, search, rules, reason, document.locate(notes))


def _name_mistakes(recipe: Recipe) -> list[Finding]:
    outputs = getattr(recipe.evaluate, "outputs", ())
    sections: dict[tuple[str, ...], Any] = {
        ("data",): recipe.data,
        ("genome",): recipe.genome,
        ("define",): recipe.define,
    }
    mistakes = []
    owners: dict[str, str] = {}
    for section, names in (sections | {("evaluate", "outputs"): outputs}).items():
        for name in names:
            if not name.isidentifier() or keyword.iskeyword(name):
                message = f"'{name}' cannot be used in a formula; use letters, digits and _"
                mistakes.append(Finding(message, (*section, name), -1))
            elif name in owners:
                message = f"'{name}' is already a name under '{owners[name]}'"
                mistakes.append(Finding(message, (*section, name), -1))
            owners.setdefault(name, section[0])
    return mistakes


def _statement(recipe: Recipe) -> Statement:
    defines = {name: Written(name, f, ("define", name)) for name, f in recipe.define.items()}
    objectives, constraints = [], []
    for key, sign in (("minimize", 1), ("maximize", -1)):
        given = getattr(recipe, key)
        if isinstance(given, dict):
            objectives += [Written(name, f, (key, name), sign) for name, f in given.items()]
        elif given is not None:
            alone = recipe.minimize is None or recipe.maximize is None
            objectives.append(Written("objective" if alone else key, given, (key,), sign))
    listed = recipe.constraints
    for step, entry in listed.items() if isinstance(listed, dict) else enumerate(listed):
        formula = entry.formula if isinstance(entry, Tolerant) else entry
        name = step if isinstance(step, str) else " ".join(formula.split())
        tolerance = entry.tolerance if isinstance(entry, Tolerant) else None
        path = ("constraints", step, "formula")
        constraints.append(Written(name, formula, path, tolerance=tolerance))
    return Statement(defines, objectives, constraints)


def _bind_problem(
    recipe: Recipe, data: dict[str, Any], folder: Path
) -> tuple[Problem, list[Finding]]:
    statement, genome = _statement(recipe), Genome()
    scope = RecipeScope(statement, dict.fromkeys(recipe.data, BROKEN))
    for name, value in data.items():
        scope.add_data(name, value)
    scope.add_outputs(dict.fromkeys(getattr(recipe.evaluate, "outputs", ())))
    scope.later_fields = list(recipe.genome)
    for name, settings in recipe.genome.items():
        symbol: Any = BROKEN
        with scope.checking("genome", name):
            symbol = genome.add(name, settings, scope)
        scope.symbols[name] = symbol
        scope.later_fields.remove(name)
    complete = len(genome.fields) == len(recipe.genome)
    if not statement.objectives:
        defaults = [f.default_objective for f in genome.fields.values() if f.default_objective]
        if len(defaults) == 1:
            statement.objectives.append(Written("objective", defaults[0], ("genome",)))
        elif complete:
            scope.findings.append(Finding("the recipe needs 'minimize' or 'maximize'"))
    symbols = {name: scope.symbols[name] for name in (*recipe.data, *recipe.genome)}
    goals = scope.goals()
    problem = Problem(genome, goals, statement, symbols)
    if complete:
        for i, values in enumerate(recipe.start):
            with scope.checking("start", i):
                problem.starts.append(encode_start(dict(values), genome))  # type: ignore[arg-type]
    if recipe.evaluate and not scope.findings and len(data) == len(recipe.data):
        with scope.checking("evaluate"):
            runner: Runner = recipe.evaluate.bind(_offer(folder, data, genome, goals))
            problem = replace(problem, runner=runner)
    return problem, scope.findings


def _offer(folder: Path, data: dict[str, Any], genome: Genome, goals: Goals) -> Offer:
    defines = {}
    for name, symbol in goals.defines.items():
        if isinstance(symbol, Options) and not symbol.has_text():
            symbol = symbol.node()
        if isinstance(symbol, Node) and not symbol.pending:
            defines[name] = symbol
    constants = data | {name: n.value for name, n in defines.items() if n.value is not None}
    return Offer(
        folder,
        {name: field.shape for name, field in genome.fields.items()},
        {name: node.shape for name, node in defines.items() if node.value is None},
        {name: v.item() if getattr(v, "shape", None) == () else v for name, v in constants.items()},
    )
