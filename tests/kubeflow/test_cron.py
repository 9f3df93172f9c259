import pytest

from prognotype.core.errors import InputError
from prognotype.kubeflow.client import six_fields


@pytest.mark.parametrize(
    ("five", "six"),
    [
        ("30 6 * * 1", "0 30 6 * * 1"),
        (" */15  0-6,22 1 JAN-mar * ", "0 */15 0-6,22 1 jan-mar *"),
        ("0 0 * * mon-fri", "0 0 0 * * mon-fri"),
        ("0 0 * * 7", "0 0 0 * * 0"),
        ("0 0 * * 5-7", "0 0 0 * * 0,5,6"),
    ],
)
def test_seconds_come_first_and_sunday_is_zero(five, six):
    assert six_fields(five) == six


@pytest.mark.parametrize(
    ("cron", "message"),
    [
        ("0 0 6 * * 1", "give five fields"),
        ("@daily", "give five fields"),
        ("60 6 * * *", "'60' is not a valid minute"),
        ("0 9-5 * * *", "not a valid hour"),
        ("0 6 0 * *", "not a valid day of month"),
        ("0 6 * mon *", "not a valid month"),
        ("*/0 6 * * *", "not a valid minute"),
        ("0 6 * * 1,", "not a valid day of week"),
    ],
)
def test_a_bad_schedule_names_its_field(cron, message):
    with pytest.raises(InputError, match=message):
        six_fields(cron)
