"""The direct timeline against a list of every state, made by stepping forward."""
import os
import random

import pytest

from harness import BUILD, run


@pytest.mark.parametrize("round_", range(2))
def test_random_journeys_end_where_stepping_says(build, record, round_):
    program = build("travel.c", "-no-pie", "-Wl,-z,now")
    symbols = {words[2]: "0x" + words[0] for line in run("nm", program).stdout.splitlines()
               if len(words := line.split()) == 3}
    seed = os.environ.get("SEED", random.randrange(1 << 30))
    print("SEED", seed)
    result = run(BUILD / "tests/tools/travel_check", record(program, round_).directory, seed, 250,
                 symbols["begin"], symbols["finish"], symbols["watched"])
    assert int(result.stdout.split()[0]) > 50000
