"""Searching past the nearest lines: other readings of the ink are tried, and the least costly is kept."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import numpy as np

from infra_gis.geometry.templates import TEMPLATES, accepted_names
from infra_gis.geometry.templates.parameters import PARAMETERS, Values
from infra_gis.sections.evidence import Evidence, match
from infra_gis.sections.guide import Guide, Placed
from infra_gis.sections.simplify import RARE, without_cantilevers
from infra_gis.sections.snap import STRETCH
from infra_gis.sections.solver import Fit
from infra_gis.sections.strokes import STEP

FAR = 12.0
NEAR = 1.0
"""Units within which each end of an edge looks for a better line, and within which a line is its own."""

DISTANCE_COST = 0.04
TILT_COST = 0.006
"""What a line's distance adds to its miss, on a logarithmic scale, and each unit between its two ends."""

LEAST_GAIN = (1.5, 0.04)
"""What another line must save: in all, and for each unit of its length."""

CORNERS = ((4.0, 4.0), (9.0, 9.0), (4.0, 12.0))
"""The heights and lengths in units at which a haunch that the trace lacks is tried."""

SEATS = {"haunch_height": "girders", "cantilever_haunch_height": "flange_thickness"}
"""What a section must have in order to have each of these haunches."""

STUB = 6.0
"""Units past a leaning web's own top within which a tip may be only its corner."""

ROUNDS = 4
TRIALS = 4
"""How often the best fit is changed, and how many trials are settled each time."""

PROMISING = 9.0
MOVED_EDGE = 20.0
"""What settling may save of a trial's cost, and what more where an edge has pulled others off their lines."""

BETTER = 0.7
"""How much less than the best fit a settled trial must cost."""


class Trial(NamedTuple):
    """A fit to try, a name by which it is not tried twice, and what its rough start adds to its cost."""

    name: Hashable
    fit: Fit
    roughness: float = 0.0


def _other_lines(fit: Fit, guide: Guide) -> Iterator[Trial]:
    """The fit with one edge moved, for each edge that has a better line within reach."""
    unit, edges = guide.strokes.unit, fit.edges()
    at = Evidence.on_edges(*edges, STRETCH)
    on, misses = match(at, *edges), guide.strokes.misses(at, FAR)
    middle = misses.shape[1] // 2
    here, steps = misses[:, middle - 1 : middle + 2].min(axis=1), np.arange(-middle, middle + 1)
    misses += DISTANCE_COST * np.log1p(np.square(STEP * steps / 1.5))
    pairs = np.stack(np.meshgrid(steps[::2], steps[::2])).reshape(2, -1)
    pairs, found = pairs[:, STEP * np.abs(pairs).max(axis=0) >= NEAR], []
    for edge in np.unique(on.edges):
        own = np.flatnonzero(on.edges == edge)
        least = max(LEAST_GAIN[0] / at.weights[own].sum(), LEAST_GAIN[1])
        if here[own].mean() - guide.usual < 1.4 * least:  # not even a perfect line would gain that
            continue
        first, last = pairs if len(own) > 1 else pairs[:, pairs[0] == pairs[1]]
        some = own[:: 1 + len(own) // 12]
        columns = np.rint(middle + first[:, None] + np.outer(last - first, on.shares[some])).astype(int)
        gains = (here[some] - misses[some, columns]).mean(axis=1) - TILT_COST * STEP * np.abs(last - first)
        if gains[best := gains.argmax()] > least:
            offsets = np.full(len(here), np.nan)
            offsets[own] = STEP * unit * (first[best] + (last[best] - first[best]) * on.shares[own])
            found.append((-gains[best] * at.weights[own].sum(), edge, offsets))
    loose = fit.under([rule for rule in fit.rules if "thickness" not in rule.name], fit.x)
    for _, edge, offsets in sorted(found)[: TRIALS + 1]:
        yield Trial((edge, round(np.nanmean(offsets))), loose.pushed(at, offsets), MOVED_EDGE)


def _changed(fit: Fit, values: dict[str, float], template: str | None = None) -> Fit:
    rules = [rule for rule in fit.rules if {rule.name, rule.other} <= {*values, None}]
    return Fit(template or fit.template, values, fit.origin, rules)


def _other_features(fit: Fit, unit: float) -> Iterator[Trial]:
    """The fit without each of its haunches, fillets and rare features, and with each haunch that it lacks."""
    p = Values(fit.values)
    for name in accepted_names(fit.template, p.count("girders")):
        needs, is_haunch = getattr(PARAMETERS.get(name), "needs", ()), name.endswith("haunch_height")
        sizes = [] if name in p or not is_haunch else [(unit * a, unit * b) for a, b in CORNERS]
        if name in p and (needs or name in RARE or name not in PARAMETERS):
            sizes = [(0.0, 0.0)]
        if name in SEATS and SEATS[name] not in p:
            continue
        for size in sizes:
            values = {other: p[other] for other in p if other not in (name, *needs)}
            values |= zip((name, *needs), size, strict=True) if size[0] else {}
            if name == "cantilever_haunch_height":
                values["flange_root_thickness"] = p["flange_root_thickness"] + size[0] - p[name]
            yield Trial((name, size), _changed(fit, values))


def _square_edges(fit: Fit) -> Iterator[Trial]:
    """A slab without cantilevers: one that only thins under its crossfall looks as if it had them."""
    p = Values(fit.values)
    if TEMPLATES[fit.template].webs == 0 and "flange_thickness" in p and "side_height" not in p:
        values = {name: p[name] for name in p if not name.startswith(("cantilever_", "flange_"))}
        values["bottom_width"] += p["cantilever_left"] + p["cantilever_right"]
        yield Trial("square", _changed(fit, values))


def _plain_webs(fit: Fit, unit: float) -> Iterator[Trial]:
    """A box without cantilevers: a trace rounds the sharp corner of a leaning web into a stub of one."""
    p = Values(fit.values)
    if TEMPLATES[fit.template].family != "box" or "web_taper" not in p or "flange_thickness" not in p:
        return
    taper = p["web_taper"] * p["depth"] / max(p["depth"] - p["flange_root_thickness"], unit)
    if max(p["cantilever_left"], p["cantilever_right"]) < taper - p["web_taper"] + STUB * unit:
        yield Trial("plain", _changed(fit, without_cantilevers(p) | {"web_taper": taper}))


def _precast(fit: Fit) -> Iterator[Trial]:
    """Boxes as U girders under a slab; a bulb T's haunches as top flanges, whose edges a trace rounds."""
    p = Values(fit.values)
    if fit.template == "box" and "girders" in p and "cell_top_haunch_height" not in p:
        yield Trial("troughs", _changed(fit, p, "u_girder_deck"))
    haunch = "haunch" if "girders" in p else "cantilever_haunch"
    height, length = p[f"{haunch}_height"], 0.85 * p[f"{haunch}_length"]
    if fit.template != "bulb_t" or not 0 < length < min(p["cantilever_left"], p["cantilever_right"]):
        return
    values = {name: value for name, value in p.items() if "haunch" not in name}
    root = p["flange_root_thickness"] - (p["cantilever_haunch_height"] or height / 2)
    values |= {"flange_root_thickness": root, "slab_thickness": p["slab_thickness"] or root}
    values |= {name: p[name] - length for name in ("cantilever_left", "cantilever_right")}
    values |= {"top_flange_width": p["web_width"] + 2 * length}
    values |= {"top_flange_thickness": height / 2, "top_flange_taper": height / 2}
    yield Trial("flanges", _changed(fit, values, "i_girder_deck"), np.inf)


def climb(best: Placed, is_sound: Callable[[Fit], bool]) -> list[Placed]:
    """Every sound fit that is met in changing one edge or feature at a time, while that lowers the cost."""
    guide, met, tried = best.guide, [best], set[Hashable]()
    for _ in range(ROUNDS):
        fit, before, unit = best.fit, best.cost, guide.strokes.unit
        trials = [*_other_lines(fit, guide), *_other_features(fit, unit), *_square_edges(fit), *_precast(fit)]
        trials += [*_plain_webs(fit, unit), Trial("again", fit.under(fit.rules, fit.x))]
        hopes = {
            trial: guide.cost(trial.fit) - trial.roughness for trial in trials if trial.name not in tried
        }
        tried |= {trial.name for trial, hope in hopes.items() if hope > before + PROMISING}
        for trial in sorted((one for one in hopes if one.name not in tried), key=hopes.__getitem__)[:TRIALS]:
            settled = guide.settle(trial.fit, held=True)
            if settled.cost > before - BETTER or trial.name == "again":
                tried.add(trial.name)
            if is_sound(settled.fit):
                met.append(settled)
        if (best := min(met, key=lambda one: one.cost)).cost > before - BETTER:
            break
    return met
