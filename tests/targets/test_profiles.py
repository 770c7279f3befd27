"""Every probe, converted for every target at -O0, so that the runtime sees the form that the profile has judged."""

import pytest
from conversions import SUFFIXES, broken_promise, convert_for
from probes import PROBES
from runtimes import Runtime


@pytest.mark.parametrize("target", SUFFIXES)
def test_exit_code_0_means_that_it_runs_there(target, tmp_path):
    faults = []
    with Runtime(target) as runtime:
        for name, build in PROBES.items():
            model = build()
            conversion = convert_for(target, model, tmp_path, "-O0")
            if fault := broken_promise(runtime, model, conversion):
                faults.append(f"{name}: {fault}")
    assert not faults, "\n".join(faults)
