from tck.core.observations import Call, Evaluation, Event, Request
from tck.core.values import Opaque
from tck.release_gate.lines import behaviour

REQUEST = Request("f", "object", {})


def test_times_hosts_and_messages_leave_no_trace():
    def run(noise, number):
        return [
            Call("initialize", raised=noise, error_code="GENERAL", seconds=number),
            Call("leaks", [noise]),
            Event("error", sequence=number, at=number, message=noise, metadata={"at": noise}, flags_changed=[*noise]),
            Evaluation(REQUEST, Opaque("Struct", noise), error_message=noise, metadata={"host": noise}),
            Evaluation(REQUEST, raised=noise),
            Evaluation(REQUEST, dict.fromkeys(noise)),
        ]

    assert behaviour(run("h:1234", 1)) == behaviour(run("4321:h", 2))


def test_values_that_differ_never_share_a_line():
    values = [True, 1, 1.0, "1", [1, 2], [2, 1], ["a", "b"], ["a','b"], "x" * 99 + "a", "x" * 99 + "b", None]
    assert len({behaviour([Evaluation(REQUEST, value)])[0] for value in values}) == len(values)


def test_many_observations_stay_short_and_a_change_in_the_last_still_shows():
    many = [Evaluation(REQUEST, number) for number in range(500)]
    assert len(behaviour(many)) == 9
    assert behaviour(many) != behaviour([*many[:-1], Evaluation(REQUEST, -1)])
    assert behaviour(many[:1] * 500) == ["object f = 0 (500 times)"]
