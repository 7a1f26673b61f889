"""What building a circuit would take, and what less than that would cost."""

from qpg_cli.config.circuit import Bounds
from qpg_cli.config.schema import Config
from qpg_cli.explanation.explanation import Explanation
from qpg_cli.explanation.parts import Demand, platforms_left
from qpg_cli.explanation.sensitivity import trial_count
from qpg_cli.explanation.squeezing_budget import Budget
from qpg_cli.optics.device import PLATFORMS
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.content import Cell, Section, Table, cell_text
from qpg_cli.reporting.hardware_figures import budget_figure, flaws_figure


def hardware_sections(explanation: Explanation, config: Config) -> list[Section]:
    sections = [Section("Bill of parts", [_verdict(explanation)], [_bill_table(explanation)])]
    sections.append(_budget_section(explanation, explanation.budget, config))
    if len(explanation.target) > 1:
        pictures = []
        if sum(damage.settings == "jitter" for damage in explanation.sensitivity) > 1:
            caption = "The largest error in a correlation, with flaws that training left out."
            pictures.append(picture("flaws", caption, flaws_figure(explanation)))
        sections.append(Section("Loss and noise", [], [_flaws_table(explanation)], pictures))
    return sections


def _verdict(explanation: Explanation) -> str:
    bill = explanation.bill
    if left := platforms_left(bill):
        unjudged = [demand.part for demand in bill if demand.platforms is None]
        verdict = f"This circuit is within the figures that the paper cites for {', '.join(left)}."
        return verdict + (f" It cites none for: {', '.join(unjudged)}." if unjudged else "")
    beyond = [demand.part for demand in bill if demand.platforms == ()]
    if not beyond:
        beyond = [d.part for d in bill if d.platforms and len(d.platforms) < len(PLATFORMS)]
    return (
        "None of the three platforms that the paper cites could build this circuit. "
        f"It is ruled out by: {', '.join(beyond)}."
    )


def _bill_table(explanation: Explanation) -> Table:
    rows = [
        (
            d.part,
            d.count,
            "" if d.value is None else f"{cell_text(d.value)} {d.unit}",
            d.cited,
            _rules_out(d),
        )
        for d in explanation.bill
    ]
    caption = (
        "Squeezing is at the source, and transmission is the share that training assumed: a "
        "platform that passes less spoils the fit. circuit.device trains for a platform."
    )
    return Table(
        "Bill of parts", ("Part", "Count", "Demand", "The paper cites", "Rules out"), rows, caption
    )


def _rules_out(demand: Demand) -> str:
    if demand.platforms is None:
        return "cannot say"
    if not demand.platforms:
        return "ALL"
    return ", ".join(name for name in PLATFORMS if name not in demand.platforms) or "none"


def _budget_section(explanation: Explanation, budget: Budget, config: Config) -> Section:
    if not budget.allowances:
        return Section("Less squeezing", [budget.method])
    paragraphs = []
    bounds = config.circuit.bounds
    if bounds.beamsplitter != Bounds().beamsplitter or (bounds.squeezing or (0,))[0]:
        paragraphs.append(
            "The figures for the squeezing allowed assume free beam splitters and no least "
            "squeezing, unlike this run's circuit.bounds."
        )
    limits, mse, kurtosis, likelihood = map(list, zip(*budget.allowances, strict=True))
    columns: dict[str, list[Cell]] = {
        "dB": limits,
        "MSE_full at most": [round(value, 20) for value in mse],
        "Excess kurtosis": kurtosis,
        "Log-likelihood, change a row": [None if v is None else round(v, 9) for v in likelihood],
        "Platform": [budget.hardware.get(db, "") for db in limits],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    caption = f"Training with the limit may do better. {budget.method}"
    if budget.exact_db is not None:
        caption += f" The direct solution, which is exact, takes {budget.exact_db:.2f} dB."
    if budget.excess_kurtosis is not None:
        caption += f" As trained, the assets' mean excess kurtosis is {budget.excess_kurtosis:.3g}."
    if explanation.model.circuit.is_lossy:
        caption += " The run's loss is included."
    caption += " Platforms are at their measured levels, unless the run allows for their loss."
    table = Table(
        "Squeezing allowed", list(shown), list(zip(*shown.values(), strict=True)), caption
    )
    caption = "What each limit on the squeezing leaves, with the levels of three platforms."
    figure = picture("hardware", caption, budget_figure(explanation, budget))
    return Section("Less squeezing", paragraphs, [table], [figure])


def _flaws_table(explanation: Explanation) -> Table:
    has_mesh = explanation.loss[0].place == "splitters"
    where = "in every column" if has_mesh else "on every source"
    names = {
        "angles": "fixed errors in all splitters' angles",
        "phases": f"fixed phase errors {where}",
        "jitter": f"phase jitter {where}",
        "splitters": "loss in each splitter",
        "detectors": "loss at each detector",
    }
    rows = [
        (names[kind], f"{amount:g} {unit}", mse_full, max_residual)
        for unit, damages in (("dB", explanation.loss), ("rad", explanation.sensitivity))
        for kind, amount, mse_full, max_residual in damages
    ]
    trials = trial_count(explanation.model.circuit.modes)
    caption = (
        f"Each flaw is added to the circuit as trained, whose MSE_full is "
        f"{explanation.mse_full:.2g}. Loss and jitter are exact. Fixed errors are normal, and "
        f"{f'averaged over {trials} draws' if trials > 1 else 'drawn once'}."
    )
    if explanation.flaws_are_partial:
        caption += " Gates before the last Kerr gate or subtraction are left perfect."
    return Table("Flaws", ("Flaw", "Size", "MSE_full", "Largest residual"), rows, caption)
