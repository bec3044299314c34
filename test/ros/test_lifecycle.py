"""The node's states and parameters, through its services."""

from dataclasses import fields

import psutil
from rcl_interfaces.srv import DescribeParameters
from recordings import COLOR
from ros.rig import shots

from gaze_msgs.msg import GazeEvent
from gaze_perception import Settings


def test_deactivating_ends_events_and_stops_output(rig):
    rig.start(moments := shots(6))
    rig.send(moments[:5])
    assert rig.change("deactivate")
    rig.wait(lambda: len(rig.events) == 2 and not rig.publishers[COLOR].get_subscription_count())
    start, end = rig.events
    assert (end.event_id, end.phase, end.end_reason) == (start.event_id, end.END, GazeEvent.LOST)
    rig.publish(moments[5])
    assert (rig.status()[0].message, len(rig.targets)) == ("Not active.", 5)


def test_a_transition_that_is_not_valid_is_refused(rig):
    rig.start(moments := shots(2))
    assert not any(map(rig.change, ("configure", "activate", "cleanup")))
    rig.send(moments)
    assert (rig.state(), len(rig.targets)) == ("active", 2)


def test_a_fixed_parameter_changes_after_a_cleanup_and_no_id_comes_again(rig):
    def ids():
        rig.send(moments)
        rig.wait(lambda: rig.events)
        last = rig.results[-1]
        return {last.gazes[0].person_id}, {x.id for x in last.objects}, {rig.events[0].event_id}

    rig.start(moments := shots(5))
    before = ids()
    assert "only while unconfigured" in rig.set(use_depth=False).reason
    rig.start(moments, use_depth=False)
    assert all(min(new) > max(old) for old, new in zip(before, ids(), strict=True))
    assert not rig.results[-1].gazes[0].has_depth


def test_a_cleanup_frees_the_model(rig):
    rig.start(moments := shots(2))
    rig.send(moments)
    memory = psutil.Process(rig.process.pid).memory_info
    before = memory().rss
    assert rig.change("deactivate") and rig.change("cleanup")
    assert before - memory().rss > 100e6


def test_a_failed_configure_names_its_cause_and_can_be_tried_again(rig):
    assert rig.state() == "unconfigured" or rig.change("cleanup")
    assert rig.set(regions_file="/no/such.yaml").successful
    assert (rig.change("configure"), rig.state()) == (False, "unconfigured")
    assert "Cannot read /no/such.yaml" in rig.warnings[-1]
    assert rig.set(regions_file="").successful and rig.change("configure")


def test_parameters_are_described_and_range_checked(rig):
    names = [x.name for x in fields(Settings)]
    found = rig.call(DescribeParameters, "describe_parameters", names=names).descriptors
    for entry, descriptor in zip(fields(Settings), found, strict=True):
        assert descriptor.description == entry.metadata["description"]
        ranges = (*descriptor.integer_range, *descriptor.floating_point_range)
        limits = next(((x.from_value, x.to_value) for x in ranges), None)
        assert limits == entry.metadata.get("range")
    for name, value in (("max_people", 0), ("head_threshold", 2), ("head_threshold", "high")):
        result = rig.set(**{name: value})
        assert not result.successful and name in result.reason


def test_a_threshold_takes_effect_on_the_next_frame(rig):
    rig.start(moments := shots(7), event_start_sec=9.0)
    rig.send(moments[:5])
    assert rig.set(event_start_sec=0).successful
    rig.send(moments[5:6])
    rig.wait(lambda: rig.events)
    assert rig.events[0].header.stamp == rig.targets[5].header.stamp
