"""The training loop: the same one on a CPU, on a GPU, and in each process that `torchrun` starts."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from ibt_core.config import ModelCard
from ibt_core.nn import IBTNetwork, save_network
from ibt_core.progress import Progress, duration_text
from ibt_core.ranks import Ranks
from ibt_core.runs.events import Listener, Note, Record
from ibt_core.runs.folder import Run, RunConfig, State, Status
from ibt_core.runs.speed import Machine, remember_speed
from ibt_core.training.augmentation import augment
from ibt_core.training.batches import Batches
from ibt_core.training.checkpoints import Place, Resumed, save_resume
from ibt_core.training.examples import Example
from ibt_core.training.failures import Diverged
from ibt_core.training.losses import Objective
from ibt_core.training.optimisers import learning_rate, make_optimisers
from ibt_core.training.validation import Validator, clearly_worse

_LOSS_ROWS = 200
# Before this, BatchNorm's running statistics still describe the first weights' data, and must not be frozen.
_STEPS_TO_SETTLE = 50
# The class and up heads see one row for each scan. Normalised over fewer, trained ones give wild errors.
_SCANS_TO_NORMALISE = 8
_SMALLEST_BANK, _LARGEST_BANK = 8, 512
_SECONDS_BETWEEN_SAVES = 60.0
# When the budget is a time, a validation is skipped while they have taken more than this share of it.
_VALIDATION_SHARE = 0.06


@dataclass(eq=False)
class Trainer:
    run: Run
    config: RunConfig
    card: ModelCard
    network: IBTNetwork
    train: Sequence[Example]
    held_out: Sequence[Example]
    resumed: Resumed | None
    ranks: Ranks
    device: torch.device
    dtype: torch.dtype
    tell: Listener

    def __post_init__(self) -> None:
        self.settings = settings = self.config.settings
        self.place = self.resumed.place if self.resumed else Place()
        self.objective: nn.Module = Objective(self.network, self.card, settings).to(self.device)
        self.optimisers = make_optimisers(self.network, settings, self.dtype)
        if self.resumed:
            self.resumed.restore(self.optimisers)
        if self.ranks.size > 1:
            self.objective = DistributedDataParallel(self.objective)
        self.batches = Batches(self.train, settings, self.ranks)
        self.validator = Validator(self.network, self.card, self.train, self.held_out, self.ranks)

    @property
    def epoch(self) -> float:
        return self.place.seen / len(self.train)

    @property
    def fraction(self) -> float:
        """The share of the budget that is spent."""
        epochs, minutes = self.settings.epochs, self.settings.minutes
        return min(self.epoch / epochs if epochs else self.place.seconds / 60 / minutes, 1.0)

    def fit(self, keep_going: Callable[[], bool], progress: Progress) -> None:
        """Train until the budget is spent or `keep_going` says no. Its time is not counted."""
        settings, place = self.settings, self.place
        validations = self._validations()
        if not place.step:
            progress(0.0, "Validating")
            self._checkpoint()
        losses: list[float] = []
        saved_at, began, validating = place.seconds, replace(place), 0.0
        while self.fraction < 1 and self.ranks.agree(keep_going()):
            before, started = self.fraction, time.monotonic()
            rate = learning_rate(settings, before)
            losses.append(self._step(rate))
            # Every process follows the first one's clock, so that all take the same steps at the same rates.
            place.seconds += self.ranks.agree(time.monotonic() - started)
            left = duration_text(place.seconds * (1 / self.fraction - 1))
            progress(self.fraction, f"Epoch {math.ceil(self.epoch)}, {left} left")

            if self._passed(before, _LOSS_ROWS):
                self.tell(replace(self._record(), loss=sum(losses) / len(losses), learning_rate=rate))
                losses.clear()
            affordable = settings.epochs or validating <= _VALIDATION_SHARE * (place.seconds - began.seconds)
            if self.fraction < 1 and self._passed(before, validations) and affordable:
                started = time.monotonic()
                self._checkpoint()
                spent = self.ranks.agree(time.monotonic() - started)
                place.seconds += spent
                saved_at, validating = place.seconds, validating + spent
            elif self.ranks.first and place.seconds - saved_at > _SECONDS_BETWEEN_SAVES:
                self._save_resume()
                saved_at = place.seconds

        progress(self.fraction, "Saving the model")
        self._checkpoint(ending=True)
        if self.ranks.first and place.step - began.step >= 20:
            scans = (place.seen - began.seen) // self.ranks.size
            remember_speed(
                settings, Machine.here(self.device.type != "cpu"), scans, place.seconds - began.seconds
            )

    def _validations(self) -> int:
        """How many the run gets: more in a longer one, but a smaller share of its time."""
        epochs = self.settings.epochs
        if not epochs:
            return round(7 * max(self.settings.minutes, 0.2) ** 0.3)
        steps = epochs * len(self.train) // self.batches.size
        return max(min(steps // 25, 10 + epochs // 4), 4)

    def _step(self, rate: float) -> float:
        batch = augment(self.batches.at(self.place.seen).to(self.device), self.settings)
        self.network.train()
        for module in self._with_frozen_norms().modules():
            if isinstance(module, nn.BatchNorm1d):
                module.eval()
        with self._autocast():
            loss = self.objective(batch)
        loss.backward()
        # Gradients are the same in every process by now, so all of them stop together.
        gradients = [weight.grad for weight in self.network.parameters() if weight.grad is not None]
        if not nn.utils.get_total_norm(gradients).isfinite():
            raise Diverged
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group.get("boost", 1.0)
            optimiser.step()
            optimiser.zero_grad()
        self.place.step += 1
        self.place.seen += self.batches.size
        return loss.item()

    def _with_frozen_norms(self) -> nn.ModuleList:
        """The parts of the network whose BatchNorm uses its running statistics in the next step."""
        settings, network = self.settings, self.network
        settled = self.place.step >= _STEPS_TO_SETTLE or settings.frozen_norm == 1
        if settled and self.fraction >= 1 - settings.frozen_norm:
            return nn.ModuleList([network])
        if settings.start_from and settings.batch_size < _SCANS_TO_NORMALISE:
            return nn.ModuleList([network.classes, *([network.up] if network.config.up_head else [])])
        return nn.ModuleList()

    def _checkpoint(self, *, ending: bool = False) -> None:
        """Validate, and write the model files and the state to resume from."""
        place, run, finished = self.place, self.run, ending and self.fraction >= 1
        if self.ranks.size > 1:
            for statistics in self.network.buffers():
                torch.distributed.broadcast(statistics, 0)
        self._check_weights()
        # Only the last bank is worth much time, and then only a small share of the run's.
        bank_size = min(max(place.seen // 20 * finished, _SMALLEST_BANK), _LARGEST_BANK)
        with self._autocast():
            result = self.validator.validate(bank_size)
        # A few scans rank checkpoints badly, and later ones tend to be better. So a tie goes to the later.
        place.top_scores = max(place.top_scores or result.each, result.each, key=sum)
        is_best = not (self.held_out and clearly_worse(result.each, place.top_scores))
        place.best_score = result.score if is_best else place.best_score
        if not self.ranks.first:
            return
        measure = f"{self.config.score_name} {result.score:.1f} on {self.config.scored_on}"
        reached = {"epochs": round(self.epoch, 2), "steps": place.step, "seconds": round(place.seconds)}
        card = replace(self.card, training=self.card.training | reached | {"validation": measure})
        for path in [run.best] * is_best + [run.last]:
            save_network(path, self.network, card, result.bank)
        self.tell(replace(self._record(), score=result.score, class_score=result.class_score))
        self.tell(result.preview)
        if not finished:
            self._save_resume()
        state: State = "finished" if finished else "stopped" if ending else "running"
        run.write_status(Status(state, self.fraction, place.best_score))
        if finished:
            run.resume_file.unlink(missing_ok=True)
        self.tell(Note(f"Epoch {self.epoch:.1f}: {measure}" + "; kept as best" * is_best))

    def _save_resume(self) -> None:
        self._check_weights()
        save_resume(self.run.resume_file, self.card, self.place, self.network, self.optimisers)

    def _check_weights(self) -> None:
        if not all(tensor.isfinite().all() for tensor in self.network.state_dict().values()):
            raise Diverged

    def _passed(self, before: float, marks: int) -> bool:
        """Whether the last step passed one of `marks` evenly spaced marks in the budget."""
        return int(self.fraction * marks) > int(before * marks)

    def _record(self) -> Record:
        return Record(self.place.step, self.epoch, self.place.seconds, self.fraction)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)
