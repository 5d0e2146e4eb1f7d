"""A whole bench: each runtime at each horizon on each seed."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import product
from pathlib import Path

from milepost.bench.costs import Rates
from milepost.bench.episode import Episode, Outcome, play
from milepost.bench.meter import CHARS_PER_TOKEN, Allowance, Meter
from milepost.bench.options import Options
from milepost.bench.recording import Recording
from milepost.bench.repository import repository
from milepost.bench.results import Report, summarise
from milepost.bench.runtimes.compressed import load_compressor
from milepost.bench.scripted import ScriptedModel
from milepost.bench.warehouse import warehouse
from milepost.core.errors import InputError, MachineError, MilepostError
from milepost.steps.models import ApiModel, ModelError, habits_for, load_model
from milepost.steps.tools import compact
from milepost.store.digests import digest

ENVIRONMENTS = {
    "warehouse": warehouse(dense=False),
    "warehouse-dense": warehouse(dense=True),
    "repository": repository(release=False),
    "repository-release": repository(release=True),
}
SCRIPTED_PRICES = "anthropic:claude-sonnet-5-5"


class Bench:
    """Making one checks its input and calls no model."""

    def __init__(
        self,
        options: Options,
        env: Mapping[str, str],
        base_url: str | None = None,
        max_cost: float | None = None,
    ) -> None:
        self._options, self._base_url, self._max_cost = options, base_url, max_cost
        self._environment = ENVIRONMENTS[options.environment]
        self._check_scenario()
        self._model = self._load(env)
        self._prices = options.price_as or (SCRIPTED_PRICES if options.scripted else options.model)
        self._rates = Rates.of(self._prices)
        if not self._rates and (options.price_as or max_cost):
            raise InputError(f"No price is known for {self._prices}. Name a listed model with --price-as.")
        if "llmlingua" in options.runtimes:
            load_compressor(options.compressor)
        self._outcomes: dict[Episode, Outcome] = {}
        self.failure: MilepostError | None = None
        """Why the last run ended early."""

    def run(
        self,
        *,
        jobs: int = 1,
        folder: Path | None = None,
        stop: threading.Event | None = None,
        advance: Callable[[str], None] = lambda runtime: None,
    ) -> Report:
        """With the same `folder` again, no reply is paid for twice. Reports the results that are complete."""
        stop, self.failure = stop or threading.Event(), None
        allowance = Allowance(self._rates, self._max_cost, stop)
        episodes = [episode for cell in self._cells() for episode in cell]
        with ThreadPoolExecutor(jobs) as pool:
            futures = [pool.submit(self._play, episode, allowance, folder, advance) for episode in episodes]
            try:
                for future in as_completed(futures):
                    future.result()
            except MilepostError as error:
                self.failure = MachineError(str(error)) if isinstance(error, ModelError) else error
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                # At the cost limit, calls under way are paid for already, so they are left to be recorded.
                if not self.failure or self.failure.exit_status != 4:
                    stop.set()
        return self._report()

    def _cells(self) -> list[list[Episode]]:
        options = self._options
        seeds = range(options.seed, options.seed + options.seeds)
        cells = product(options.horizons, options.runtimes)
        return [[Episode(runtime, horizon, seed) for seed in seeds] for horizon, runtime in cells]

    def _play(
        self, episode: Episode, allowance: Allowance, folder: Path | None, advance: Callable[[str], None]
    ) -> None:
        options = self._options
        # The policy is asked as the model would be whose prices are taken, since that decides what is sent.
        policy = (options.reasoning, options.slips, options.slip_kinds, habits_for(self._prices))
        model = self._model or ScriptedModel(self._environment, episode.seed, *policy)
        meter = Meter(model, Recording(folder and self._recording_path(folder, episode)), allowance)
        tick = partial(advance, episode.runtime)
        self._outcomes[episode] = play(episode, self._environment, options, meter, tick)

    def _recording_path(self, folder: Path, episode: Episode) -> Path:
        """Named after all else that shapes a reply, so that none is replayed for another model."""
        options = self._options
        model = [options.model, self._base_url, options.temperature, options.max_output]
        policy = [options.reasoning, options.slips, options.slip_kinds]
        mark = digest(compact([model, policy]).encode(), 6)
        (folder / "replies").mkdir(parents=True, exist_ok=True)
        return folder / "replies" / f"{episode.runtime}-{episode.horizon}-{episode.seed}-{mark}.jsonl"

    def _report(self) -> Report:
        options, done = self._options, self._outcomes
        results = [
            summarise(
                cell[0].runtime, cell[0].horizon, [done[episode] for episode in cell], options, self._rates
            )
            for cell in self._cells()
            if all(episode in done for episode in cell)
        ]
        label = "Scripted policy, not a model's accuracy." if options.scripted else f"Model {options.model}."
        if any(result.tokens_estimated for result in results):
            label += f" Tokens are estimates, at {CHARS_PER_TOKEN} characters each."
        if self._model and self._model.dropped:
            label += f" Not sent, since the model rejects it: {', '.join(self._model.dropped)}."
        if self._rates:
            label += f" Costs are modelled at the prices of {self._prices}."
        stopped = str(self.failure) if self.failure else None
        return Report(
            label=label, scripted=options.scripted, options=options, results=results, stopped=stopped
        )

    def _load(self, env: Mapping[str, str]) -> ApiModel | None:
        options = self._options
        if options.scripted:
            return None
        if options.slips:
            raise InputError("--slips is for --model scripted. A real model makes its own.")
        return load_model(
            options.model, self._base_url, env, temperature=options.temperature, max_output=options.max_output
        )

    def _check_scenario(self) -> None:
        options, known = self._options, self._environment.scenarios
        if options.scenario is None:
            return
        if options.scenario not in known:
            raise InputError(
                f"{options.environment} has no scenario {options.scenario!r}. Use {', '.join(known)}."
            )
        if min(options.horizons) < known[options.scenario]:
            raise InputError(f"{options.scenario} needs a --horizon of at least {known[options.scenario]}.")
