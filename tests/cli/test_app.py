import re

import pytest

from lcspark.cli.learning.options import warn_if_no_better
from lcspark.evaluation.figures import Estimate, Figures


def test_the_version_is_shown_and_no_commands_summary_is_cut_short(run_cli):
    assert re.fullmatch(r"lcspark \d+\.\d+\.\d+\n", run_cli("--version")[1])
    assert "..." not in run_cli("--help")[1].partition("Commands:")[2]


@pytest.mark.parametrize(("command", "text"), [("train", "sweep = {}"), ("sweep", 'name = "plain"')])
def test_a_file_for_the_other_command_is_named_as_such(command, text, run_cli, tmp_path):
    (tmp_path / "settings.toml").write_text(text)
    code, _, err = run_cli(command, tmp_path / "settings.toml", "--lake", tmp_path)
    assert code == 2 and "[sweep] table" in err


@pytest.mark.parametrize(("caught", "rate", "warned"), [(0.7, 1, True), (0.6, 2, True), (0.8, 2, False), (0, 0, False)])
def test_a_model_that_is_no_better_than_the_bundled_one_is_said_to_be(caught, rate, warned, capsys):
    def figures(caught, rate):
        estimates = {"events_caught": Estimate(value=caught), "false_alarms_per_day": Estimate(value=rate)}
        return Figures(wells=5, losses=10, normal_days=3, coverage=1, estimates=estimates)

    warn_if_no_better({"new": figures(caught, rate), "bundled model": figures(0.7, 1)})
    assert bool(capsys.readouterr().err) == warned
