from benchmarks.contract import passes


def test_generated_requests_get_no_5xx_and_answers_that_fit_the_contract():
    assert passes(examples=5, seed=1, options=["--phases", "fuzzing"])
