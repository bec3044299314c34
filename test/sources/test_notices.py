from gaze_perception.notices import Notices


def test_a_problem_is_said_once_and_again_only_when_it_returns_much_later(caplog, monkeypatch):
    notices, said = Notices(), []
    for seconds, problem in ((0, "a"), (1, ""), (2, "a"), (100, "a"), (101, ""), (102, "a")):
        monkeypatch.setattr("gaze_perception.notices.time.monotonic", lambda x=seconds: x)
        notices.report("camera", problem)
        assert notices.current.get("camera", "") == problem
        said.append(len(caplog.messages))
    assert said == [1, 1, 1, 1, 1, 2]
