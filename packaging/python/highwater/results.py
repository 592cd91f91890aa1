# SPDX-License-Identifier: GPL-3.0-or-later
"""The types of the commands' JSON, whose keys the manual explains. An unknown value is None."""

from __future__ import annotations

from typing import Any, Dict, List, Literal, Optional, TypedDict

Object = Dict[str, Any]


class Site(TypedDict):
    function: str
    file: Optional[str]
    line: Optional[int]
    source: Optional[str]


class Sample(TypedDict):
    id: Optional[str]
    tokens: Optional[int]
    batch_tokens: Optional[int]
    times_typical: Optional[float]
    inferred: bool


class Evidence(TypedDict):
    kind: str
    basis: str
    text: str
    values: Object


class Advice(TypedDict):
    kind: str
    changes: List[str]
    demand_bytes: Optional[int]
    saves_bytes: Optional[int]
    fits: Optional[bool]
    basis: str
    loses_data: bool
    cost: Optional[str]
    slowdown: Optional[float]
    reach: Optional[float]
    setting: Optional[str]
    text: str
    code: Optional[str]


class Verdict(TypedDict):
    cause: str
    runner_up: Optional[str]
    confidence: Literal["high", "medium", "low"]
    headline: str
    evidence: List[str]
    advice: List[str]
    evidence_items: List[Evidence]
    advice_items: List[Advice]
    rank: Optional[int]
    device: Optional[int]
    step: Optional[int]
    phase: Optional[str]
    running: List[str]
    layer: Optional[int]
    sample: Optional[Sample]
    site: Optional[Site]
    request: Optional[Object]
    budget_bytes: Optional[Dict[str, int]]
    budget_capacity_bytes: Optional[int]
    budget_notes: List[str]
    sleeping_bytes: Optional[int]
    longest_that_fits: Optional[int]
    leak: Optional[Object]
    simulation: Optional[Object]


class Risk(TypedDict):
    at_risk: bool
    cause: Optional[str]
    earliest_step: Optional[int]
    likeliest_step: Optional[int]
    latest_step: Optional[int]
    earliest_seconds: Optional[float]
    latest_seconds: Optional[float]


class Failure(TypedDict):
    kind: str
    summary: str
    rank: Optional[int]
    device: Optional[int]
    step: Optional[int]
    latest_step: Optional[int]
    phase: Optional[str]
    requested_bytes: Optional[int]
    capacity_bytes: Optional[int]
    free_bytes: Optional[int]
    allocated_bytes: Optional[int]
    reserved_unallocated_bytes: Optional[int]


class Step(TypedDict):
    step: int
    complete: bool
    start_us: Optional[int]
    end_us: Optional[int]
    max_len: Optional[int]
    max_len_inferred: bool
    batch_tokens: Optional[int]
    retries: int
    peak_requested_bytes: int
    peak_allocated_bytes: int
    peak_reserved_bytes: int


class Device(TypedDict):
    rank: Optional[int]
    rank_inferred: bool
    device: int
    events: int
    peak_requested_bytes: int
    peak_allocated_bytes: int
    peak_reserved_bytes: int
    final_reserved_bytes: int
    sleeping_at_peak_bytes: Optional[int]
    steps_found_by: Optional[str]
    steps_numbered_by: Optional[str]
    steps: List[Step]
    sites: List[Object]


class Analysis(TypedDict):
    format: int
    verdict: Verdict
    risk: Optional[Risk]
    model: Optional[Object]
    waste: List[Object]
    failures: List[Failure]
    devices: List[Device]
    ranks: Optional[Object]
    logged_steps: List[Object]
    log: Optional[Object]
    warnings: List[str]
    warning_kinds: List[str]


class Comparison(TypedDict):
    format: int
    headline: str
    findings: List[str]
    caveats: List[str]
    peak_allocated_delta_bytes: Optional[int]
    peak_reserved_delta_bytes: Optional[int]
    step_time_ratio: Optional[float]
    gate: Optional[Object]
    base: Object
    head: Object
    changes: List[Any]
    changes_undone: List[Any]
    settings: List[Object]
    figures: List[Object]
    categories: List[Object]
    sites: List[Object]
    saved_for_backward: Optional[Object]
    phases: List[Object]
    offset: Optional[int]
    steps: List[Object]
    runs: List[Object]


class Fit(TypedDict):
    format: int
    fits: Optional[bool]
    headline: str
    rank: Optional[int]
    capacity_bytes: int
    headroom: float
    demand_bytes: int
    options: List[Object]
    batch_size: Optional[int]
    largest_batch: Optional[int]
    longest_that_fits: Optional[int]
    less_checkpointing: Optional[Object]
    notes: List[str]
    warnings: List[str]
