"""Runs in processes of their own: killed, interrupted, and started by torchrun."""

import os
import signal
import subprocess
import sys

import numpy as np
from safetensors.numpy import load_file

from ibt_core import train
from ibt_core.runs.command import train_arguments
from ibt_core.runs.folder import Run

ONE_THREAD = {"OMP_NUM_THREADS": "1"}
EACH_RANK = """
import os, sys
from ibt_core.cli.main import main
from ibt_core.training.loop import Trainer
from safetensors.torch import save_file

fit = Trainer.fit

def fit_and_save(self, *arguments):
    first = self.batches.at(0).xyz
    fit(self, *arguments)
    save_file(self.network.state_dict() | {"first batch": first}, self.run.path / os.environ["RANK"])

Trainer.fit = fit_and_save
sys.exit(main())
"""
SIGNALLED = """
import os, sys
from ibt_core.cli.main import main
from ibt_core.training.loop import Trainer

step, at, number = Trainer._step, int(sys.argv[1]), int(sys.argv[2])

def step_and_signal(self, rate):
    loss = step(self, rate)
    if self.place.step == at:
        os.kill(os.getpid(), number)
    return loss

Trainer._step = step_and_signal
sys.exit(main(sys.argv[3:]))
"""


def run_until(step, arguments, number):
    """The exit code of an `ibt` that gets a signal at this step."""
    command = [sys.executable, "-c", SIGNALLED, str(step), str(int(number)), *arguments]
    return subprocess.run(command, env=os.environ | ONE_THREAD).returncode


def test_a_run_killed_and_resumed_ends_with_the_weights_of_one_left_alone(plants, tmp_path, tiny):
    choices = tiny | {"epochs": 8, "dropout": 0.3, "views": 0.3}
    alone, killed = train(plants, tmp_path / "alone", **choices), Run(tmp_path / "killed")
    arguments = [*train_arguments(plants, killed.path, choices), "--resume"]

    assert run_until(5, arguments, signal.SIGKILL) == -signal.SIGKILL
    assert killed.status().state == "interrupted"
    assert run_until(6, arguments, signal.SIGINT) == 130
    assert killed.status().state == "stopped"
    assert killed.status().fraction == 0.6
    train(plants, killed, resume=True)

    expected, got = load_file(alone.last), load_file(killed.last)
    assert [name for name in expected if not np.array_equal(expected[name], got[name])] == []
    losses = [
        [(record.step, record.loss) for record in run.records() if record.loss] for run in (alone, killed)
    ]
    assert losses[0] == losses[1]


def test_two_gloo_processes_train_one_model(plants, tmp_path, tiny):
    script, run = tmp_path / "each_rank.py", Run(tmp_path / "run")
    script.write_text(EACH_RANK)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    arguments = train_arguments(plants, run.path, tiny | {"batch_size": 2, "epochs": 2})
    subprocess.run(
        [*torchrun, "--nproc-per-node", "2", script, *arguments], check=True, env=os.environ | ONE_THREAD
    )

    first, second, saved = load_file(run.path / "0"), load_file(run.path / "1"), load_file(run.last)
    assert [name for name in first if not np.array_equal(first[name], second[name])] == ["first batch"]
    assert saved["parts.3.weight"].any()
    assert np.array_equal(saved["parts.3.weight"], second["parts.3.weight"])
    assert run.records()[-1].step == 3, "ten scans, four at a step"
