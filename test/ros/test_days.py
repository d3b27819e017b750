"""The rig left alone through two simulated days."""

from simulated_days import run_days


def test_two_days_and_nights_raise_no_false_event(outside, taught_site):
    days = run_days(outside, taught_site.site, taught_site.files, step=1.75)
    by_day = {state for hours, state in days.validity.items() if 6 < hours % 24 < 18}
    by_night = {state for hours, state in days.validity.items() if not 4 < hours % 24 < 20}
    assert by_day == {"ok"}
    assert by_night
    assert "ok" not in by_night
    assert days.false_events == []
    assert min(days.true_events["appeared"], days.true_events["left"]) > 8
    assert "Traceback" not in outside.log()
