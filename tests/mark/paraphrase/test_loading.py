from types import SimpleNamespace

import pytest
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from ward_plugins.mark.devices import pretrained


@pytest.fixture(autouse=True)
def bars():
    """An example that another test imports turns them off for the whole process."""
    logging.enable_progress_bar()


def test_our_loads_show_no_bar_and_the_callers_own_still_do(folder, capsys):
    pretrained(AutoModelForCausalLM, folder)
    assert capsys.readouterr().err == ""
    AutoModelForCausalLM.from_pretrained(folder)
    assert "Loading weights" in capsys.readouterr().err


def test_a_download_keeps_its_bar(capsys):
    def download(name, **_):
        return list(logging.tqdm([name], desc="Fetching"))

    pretrained(SimpleNamespace(from_pretrained=download), "model")
    assert "Fetching" in capsys.readouterr().err
